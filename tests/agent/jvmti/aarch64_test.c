/* The JVMTI agent on the shapes of code that HotSpot generates for AArch64. */
#include <errno.h>
#include <stdlib.h>

#include "agent/jvmti/describe/frames.h"
#include "tests/agent/rules.h"
#include "tests/support/unit.h"

#define INTERPRETED "[x29-8] [x29+8] [x29+0]"

static int32_t frame_size;

/* The interpreter has one codelet, which is all of the code. This takes the place of hotspot.c. */
bool hotspot_next_codelet(const struct hotspot *vm, const void *code, size_t size,
			  struct codelet *codelet)
{
	bool is_first = !codelet->end;

	(void)vm, (void)code;
	*codelet = (struct codelet){0, size, ORDINARY_ENTRY};
	return is_first;
}

static int as_stub(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	struct jitdump_code named = *code;

	named.name = "stub";
	return frames_of_stub(&hotspot_aarch64, &named, cfi);
}

static int as_interpreter(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	return frames_of_interpreter(&hotspot_aarch64, code, NULL, cfi, NULL, NULL);
}

static int as_method(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	struct nmethod method = {.frame_size = frame_size,
				 .osr_entry = NO_OFFSET,
				 .frame_complete = 8,
				 .stubs = NO_OFFSET};

	return frames_of_method(&hotspot_aarch64, code, &method, cfi);
}

/* The poll's stub follows a call that never returns, and only an exception leads to the last exit.
 */
static void a_compiled_method_may_use_x29_for_anything(void **state)
{
	static const struct step steps[] = {
		{"d10103ff", A64_ENTRY},		/* sub sp, sp, #64 */
		{"a9037bfd", "sp+64 x30+0 x29+0"},	/* stp x29, x30, [sp, #48] */
		{"aa0103fd", "sp+64 [cfa-8] [cfa-16]"}, /* mov x29, x1 */
		{"b40000c1", "sp+64 [cfa-8] [cfa-16]"}, /* cbz x1, .+24 */
		{"a9437bfd", "sp+64 [cfa-8] [cfa-16]"}, /* ldp x29, x30, [sp, #48] */
		{"910103ff", "sp+64 [cfa-8] [cfa-16]"}, /* add sp, sp, #64 */
		{"eb2863ff", A64_ENTRY},		/* cmp sp, x8 */
		{"54000068", A64_ENTRY},		/* b.hi .+12 */
		{"d65f03c0", A64_ENTRY},		/* ret */
		{"94000400", "sp+64 [cfa-8] [cfa-16]"}, /* bl .+4096 */
		{"14000400", A64_ENTRY},		/* b .+4096 */
		{"f941eb80", "sp+64 [cfa-8] [cfa-16]"}, /* ldr x0, [x28, #976] */
		{"a9437bfd", "sp+64 [cfa-8] [cfa-16]"}, /* ldp x29, x30, [sp, #48] */
		{"910103ff", "sp+64 [cfa-8] [cfa-16]"}, /* add sp, sp, #64 */
		{"14000400", A64_ENTRY},		/* b .+4096 */
		{"d5033fdf", "sp+64 [cfa-8] [cfa-16]"}, /* isb */
		{NULL, NULL},
	};

	(void)state;
	frame_size = 64;
	expect_aarch64_rules(steps, as_method);
}

static void a_large_frame_is_built_in_two_steps(void **state)
{
	static const struct step steps[] = {
		{"a9bf7bfd", A64_ENTRY},		 /* stp x29, x30, [sp, #-16]! */
		{"d10803ff", "sp+16 [cfa-8] [cfa-16]"},	 /* sub sp, sp, #512 */
		{"14000400", "sp+528 [cfa-8] [cfa-16]"}, /* b .+4096 */
		{"910803ff", "sp+528 [cfa-8] [cfa-16]"}, /* add sp, sp, #512 */
		{"a8c17bfd", "sp+16 [cfa-8] [cfa-16]"},	 /* ldp x29, x30, [sp], #16 */
		{"d65f03c0", A64_ENTRY},		 /* ret */
		{NULL, NULL},
	};

	(void)state;
	frame_size = 528;
	expect_aarch64_rules(steps, as_method);
}

static void the_size_of_a_huge_frame_passes_through_a_register(void **state)
{
	static const struct step steps[] = {
		{"a9bf7bfd", A64_ENTRY},		  /* stp x29, x30, [sp, #-16]! */
		{"d2820008", "sp+16 [cfa-8] [cfa-16]"},	  /* mov x8, #4096 */
		{"cb2863ff", "sp+16 [cfa-8] [cfa-16]"},	  /* sub sp, sp, x8 */
		{"14000400", "sp+4112 [cfa-8] [cfa-16]"}, /* b .+4096 */
		{"d2820008", "sp+4112 [cfa-8] [cfa-16]"}, /* mov x8, #4096 */
		{"8b2863ff", "sp+4112 [cfa-8] [cfa-16]"}, /* add sp, sp, x8 */
		{"a8c17bfd", "sp+16 [cfa-8] [cfa-16]"},	  /* ldp x29, x30, [sp], #16 */
		{"d65f03c0", A64_ENTRY},		  /* ret */
		{NULL, NULL},
	};

	(void)state;
	frame_size = 4112;
	expect_aarch64_rules(steps, as_method);
}

/* The rule of a call must hold once the call has overwritten x30. */
static void a_stub_may_keep_its_return_address_in_a_register(void **state)
{
	static const struct step steps[] = {
		{"aa1e03f3", A64_ENTRY},	   /* mov x19, x30 */
		{"a9bf33e8", A64_ENTRY},	   /* stp x8, x12, [sp, #-16]! */
		{"d63f0100", "sp+16 x19+0 x29+0"}, /* blr x8 */
		{"a8c133e8", "sp+16 x19+0 x29+0"}, /* ldp x8, x12, [sp], #16 */
		{"d61f0260", "sp+0 x19+0 x29+0"},  /* br x19 */
		{NULL, NULL},
	};

	(void)state;
	expect_aarch64_rules(steps, as_stub);
}

static void the_deoptimiser_replaces_the_frame_of_its_caller(void **state)
{
	static const struct step steps[] = {
		{"a9bf7bfd", A64_ENTRY},		/* stp x29, x30, [sp, #-16]! */
		{"910043ff", "sp+16 [cfa-8] [cfa-16]"}, /* add sp, sp, #16 */
		{"8b2263ff", A64_ENTRY},		/* add sp, sp, x2 */
		{"a8c17bfd", A64_ENTRY},		/* ldp x29, x30, [sp], #16 */
		{"cb2163ff", A64_ENTRY},		/* sub sp, sp, x1 */
		{"f940005e", A64_ENTRY},		/* ldr x30, [x2] */
		{"a9bf7bfd", "lost"},			/* stp x29, x30, [sp, #-16]! */
		{"910003fd", "lost"},			/* mov x29, sp */
		{"d63f0100", A64_LINKED},		/* blr x8 */
		{"910003bf", A64_LINKED},		/* mov sp, x29 */
		{"a8c17bfd", A64_LINKED},		/* ldp x29, x30, [sp], #16 */
		{"d65f03c0", A64_ENTRY},		/* ret */
		{NULL, NULL},
	};

	(void)state;
	expect_aarch64_rules(steps, as_stub);
}

/* The record in the middle only keeps x30 during a barrier. */
static void an_interpreted_frame_keeps_its_callers_stack_pointer(void **state)
{
	static const struct step steps[] = {
		{"927ced1f", "x19+0 x30+0 x29+0"},     /* and sp, x8, #-16 */
		{"a9ba5be8", "x19+0 x30+0 x29+0"},     /* stp x8, x22, [sp, #-96]! */
		{"a90333e8", "x19+0 x30+0 x29+0"},     /* stp x8, x12, [sp, #48] */
		{"a9057bfd", "x19+0 x30+0 x29+0"},     /* stp x29, x30, [sp, #80] */
		{"910143fd", "x19+0 [sp+88] [sp+80]"}, /* add x29, sp, #80 */
		{"a9044fff", "x19+0 [x29+8] [x29+0]"}, /* stp xzr, x19, [sp, #64] */
		{"9100011f", INTERPRETED},	       /* mov sp, x8 */
		{"d2800013", INTERPRETED},	       /* mov x19, #0 */
		{"d63f0100", INTERPRETED},	       /* blr x8 */
		{"a9bf7bfd", INTERPRETED},	       /* stp x29, x30, [sp, #-16]! */
		{"910003fd", INTERPRETED},	       /* mov x29, sp */
		{"910003bf", "lost"},		       /* mov sp, x29 */
		{"a8c17bfd", "lost"},		       /* ldp x29, x30, [sp], #16 */
		{"f85f83a9", INTERPRETED},	       /* ldur x9, [x29, #-8] */
		{"910003bf", INTERPRETED},	       /* mov sp, x29 */
		{"a8c17bfd", "x9+0 [x29+8] [x29+0]"},  /* ldp x29, x30, [sp], #16 */
		{"aa0903f4", "x9+0 x30+0 x29+0"},      /* mov x20, x9 */
		{"927cee9f", "x20+0 x30+0 x29+0"},     /* and sp, x20, #-16 */
		{"d65f03c0", "x20+0 x30+0 x29+0"},     /* ret */
		{NULL, NULL},
	};

	(void)state;
	expect_aarch64_rules(steps, as_interpreter);
}

/* How each release builds the frame of an ordinary method, up to the caller's stack pointer. */
static const struct {
	int callers_sp;
	size_t const_method_size;
	const char *words;
} entries[] = {
	/* Java 8 */
	{13, 48,
	 "d10143f4 f9400588 9100c116 a9bb5bf4 f9400988 b4000048 91040108 a90233e8 "
	 "f940059a f940075a f9400b5a a9016bf8 a9047bfd 910103fd a90337ff"},
	/* Java 17 */
	{13, 48,
	 "d10183f4 f9400588 9100c116 a9ba5bf4 f9400988 b4000048 9104e108 a90333e8 "
	 "f940058a f940054a f9400d4a f940394a f940014a a9027fea f940059a f940075a "
	 "f9400b5a a9016bf8 a9057bfd 910143fd a90437ff"},
	/* Java 25 */
	{19, 56,
	 "f9400585 d10183f4 9100e0b6 92800128 a9ba5be8 f9400988 b4000048 91034108 "
	 "a90333e8 a9057bfd 910143fd f94004ab f940097a cb1d0308 d343fd08 a9016be8 "
	 "a9044fff"},
};

static void the_interpreters_frame_is_proved_by_its_entry(void **state)
{
	const struct hotspot_machine *machine = &hotspot_aarch64;
	uint8_t bytes[256];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(entries); i++) {
		struct span entry = {bytes, assemble(entries[i].words, 4, bytes)};
		struct metadata layout = {.const_method.address_or_offset = 8,
					  .const_method_size = entries[i].const_method_size};

		assert_int_equal(machine->callers_sp_register(entry), entries[i].callers_sp);
		assert_int_equal(machine->find_method_stored(entry, &layout), entry.size);
		assert_true(machine->computes_position(entry, &layout));
		layout.const_method_size += 8;
		assert_false(machine->computes_position(entry, &layout));
		for (entry.size--; entry.size; entry.size--)
			assert_int_equal(machine->callers_sp_register(entry), -1);
	}
}

/* The method lies one slot too low. */
static void an_unknown_interpreter_gets_no_cfi(void **state)
{
	uint8_t bytes[64];
	struct jitdump_code code = {.start = bytes};
	struct jitdump_cfi *cfi;

	(void)state;
	code.length = assemble("a90323ec a9057bfd 910143fd a9044fff", 4, bytes);
	assert_int_equal(jitdump_cfi_create(JITDUMP_ARCH_AARCH64, &cfi), 0);
	assert_int_equal(as_interpreter(&code, cfi), -ENOTSUP);
	jitdump_cfi_destroy(cfi);
}

/* stur x22, [x29, #-72]; mov x0, x28; ldr x12, [x2]; stur x22, [x29, #-72]; ldrb w9, [x2, #20] */
static void a_call_of_the_jvm_does_not_count_as_saving_the_position(void **state)
{
	uint8_t bytes[64];
	struct span invoke = {bytes,
			      assemble("f81b83b6 aa1c03e0 f940004c f81b83b6 39405049", 4, bytes)};
	struct position_store store = hotspot_aarch64.find_position_saved(invoke);

	(void)state;
	assert_int_equal(store.end, 16);
	assert_int_equal(store.slot, -72);
}

static void any_bytes_give_cfi_that_the_library_accepts(void **state)
{
	struct jitdump_cfi *cfi;
	uint64_t seed = 1;

	(void)state;
	assert_int_equal(jitdump_cfi_create(JITDUMP_ARCH_AARCH64, &cfi), 0);
	for (int round = 0; round < 1000; round++) {
		size_t size = 4 * (1 + next_random(&seed) % 100);
		uint8_t *bytes = malloc(size);
		struct jitdump_code code = {.start = bytes, .length = size};

		random_aarch64_code(&seed, bytes, size);
		frame_size = next_random(&seed) % 40 * 16;
		assert_int_equal(as_stub(&code, cfi), 0);
		jitdump_cfi_reset(cfi);
		assert_int_equal(as_method(&code, cfi), 0);
		jitdump_cfi_reset(cfi);
		int error = as_interpreter(&code, cfi);

		assert_true(!error || error == -ENOTSUP);
		jitdump_cfi_reset(cfi);
		free(bytes);
	}
	jitdump_cfi_destroy(cfi);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_compiled_method_may_use_x29_for_anything),
		cmocka_unit_test(a_large_frame_is_built_in_two_steps),
		cmocka_unit_test(the_size_of_a_huge_frame_passes_through_a_register),
		cmocka_unit_test(a_stub_may_keep_its_return_address_in_a_register),
		cmocka_unit_test(the_deoptimiser_replaces_the_frame_of_its_caller),
		cmocka_unit_test(an_interpreted_frame_keeps_its_callers_stack_pointer),
		cmocka_unit_test(the_interpreters_frame_is_proved_by_its_entry),
		cmocka_unit_test(an_unknown_interpreter_gets_no_cfi),
		cmocka_unit_test(a_call_of_the_jvm_does_not_count_as_saving_the_position),
		cmocka_unit_test(any_bytes_give_cfi_that_the_library_accepts),
	};

	return RUN_TESTS(tests, argc, argv);
}
