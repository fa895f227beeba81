/* The shapes of code that V8 emits for AArch64, and the rule expected before each instruction. */
#include <stdlib.h>

#include "agent/v8/describe/frames.h"
#include "tests/agent/rules.h"
#include "tests/support/unit.h"

static const char *name;

static int as_named(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	return frames_describe(&v8_aarch64, name, (struct span){code->start, code->length}, cfi);
}

static int as_function(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	return frames_describe_function(&v8_aarch64, (struct span){code->start, code->length}, cfi);
}

/* A pool of constants and an exit to the deoptimiser follow the return. */
static void a_function_is_searched_for_its_exits(void **state)
{
	static const struct step steps[] = {
		{"a9bf7bfd", A64_ENTRY},		/* stp x29, x30, [sp, #-16]! */
		{"910003fd", "sp+16 [cfa-8] [cfa-16]"}, /* mov x29, sp */
		{"d63f0200", A64_LINKED},		/* blr x16 */
		{"910003bf", A64_LINKED},		/* mov sp, x29 */
		{"a8c17bfd", A64_LINKED},		/* ldp x29, x30, [sp], #16 */
		{"8b306fff", A64_ENTRY},		/* add sp, sp, x16, lsl #3 */
		{"d65f03c0", A64_ENTRY},		/* ret */
		{"5800007f", A64_LINKED},		/* ldr xzr, .+12 */
		{"d63f03e0", A64_LINKED},		/* blr xzr */
		{"d503201f", A64_LINKED},		/* nop */
		{"97fffc00", A64_LINKED},		/* bl .-4096 */
		{NULL, NULL},
	};

	(void)state;
	expect_aarch64_rules(steps, as_function);
}

static void a_handler_builds_a_frame_only_to_call(void **state)
{
	static const struct step steps[] = {
		{"b4000140", A64_ENTRY},		/* cbz x0, .+40 */
		{"a9be43ff", A64_ENTRY},		/* stp xzr, x16, [sp, #-32]! */
		{"a9017bfd", "sp+32 x30+0 x29+0"},	/* stp x29, x30, [sp, #16] */
		{"910043fd", "sp+32 [cfa-8] [cfa-16]"}, /* add x29, sp, #16 */
		{"d10083ff", A64_LINKED},		/* sub sp, sp, #32 */
		{"94000400", A64_LINKED},		/* bl .+4096 */
		{"a9407bbd", A64_LINKED},		/* ldp x29, x30, [x29] */
		{"aa0203f1", "sp+64 x30+0 x29+0"},	/* mov x17, x2 */
		{"910103ff", "sp+64 x30+0 x29+0"},	/* add sp, sp, #64 */
		{"d61f0220", A64_ENTRY},		/* br x17 */
		{"d65f03c0", A64_ENTRY},		/* ret */
		{NULL, NULL},
	};

	(void)state;
	name = "BytecodeHandler:Add";
	expect_aarch64_rules(steps, as_named);
}

static void a_write_barrier_saves_only_the_link_register(void **state)
{
	static const struct step steps[] = {
		{"a9bf7ffe", A64_ENTRY},	      /* stp x30, xzr, [sp, #-16]! */
		{"94000400", "sp+16 [cfa-16] x29+0"}, /* bl .+4096 */
		{"a8c17ffe", "sp+16 [cfa-16] x29+0"}, /* ldp x30, xzr, [sp], #16 */
		{"cb2c6fff", A64_ENTRY},	      /* sub sp, sp, x12, lsl #3 */
		{"d61f0220", A64_ENTRY},	      /* br x17 */
		{NULL, NULL},
	};

	(void)state;
	name = "Builtin:ResumeGeneratorTrampoline";
	expect_aarch64_rules(steps, as_named);
}

/* Its caller has built the frame record, unlike on x86-64. */
static void the_baseline_prologue_returns_to_its_function(void **state)
{
	static const struct step steps[] = {
		{"a9bf6fe1", A64_ENTRY},	   /* stp x1, x27, [sp, #-16]! */
		{"d65f03c0", "sp+16 x30+0 x29+0"}, /* ret */
		{NULL, NULL},
	};

	(void)state;
	name = "Builtin:BaselineOutOfLinePrologue";
	expect_aarch64_rules(steps, as_named);
}

/* No jump leads to the handler of exceptions in the middle. */
static void cpp_gets_its_exact_stack_pointer_back(void **state)
{
	static const struct step steps[] = {
		{"14000001", A64_ENTRY},		  /* b .+4 */
		{"a9bf53f3", A64_ENTRY},		  /* stp x19, x20, [sp, #-16]! */
		{"a9bf7bfd", "sp+16 x30+0 x29+0"},	  /* stp x29, x30, [sp, #-16]! */
		{"910003fd", "sp+32 [cfa-24] [cfa-32]"},  /* mov x29, sp */
		{"14000002", "x29+32 [cfa-24] [cfa-32]"}, /* b .+8 */
		{"f9400340", "x29+32 [cfa-24] [cfa-32]"}, /* ldr x0, [x26] */
		{"d63f0200", "x29+32 [cfa-24] [cfa-32]"}, /* blr x16 */
		{"a8c17bfd", "x29+32 [cfa-24] [cfa-32]"}, /* ldp x29, x30, [sp], #16 */
		{"a8c153f3", "sp+16 x30+0 x29+0"},	  /* ldp x19, x20, [sp], #16 */
		{"d65f03c0", A64_ENTRY},		  /* ret */
		{NULL, NULL},
	};

	(void)state;
	name = "Builtin:JSRunMicrotasksEntry";
	expect_aarch64_rules(steps, as_named);
	name = "RegExp:a+";
	expect_aarch64_rules(steps, as_named);
}

static void code_that_inherits_a_frame_has_it_from_the_start(void **state)
{
	static const struct step steps[] = {
		{"f85d83ae", A64_LINKED}, /* ldur x14, [x29, #-40] */
		{"910003bf", A64_LINKED}, /* mov sp, x29 */
		{"a8c17bfd", A64_LINKED}, /* ldp x29, x30, [sp], #16 */
		{"d65f03c0", A64_ENTRY},  /* ret */
		{NULL, NULL},
	};

	(void)state;
	name = "Builtin:BaselineLeaveFrame";
	expect_aarch64_rules(steps, as_named);
}

static void any_bytes_give_valid_cfi(void **state)
{
	static uint8_t tables[65536];
	struct jitdump_cfi *cfi;
	uint64_t seed = 1;

	(void)state;
	assert_int_equal(jitdump_cfi_create(JITDUMP_ARCH_AARCH64, &cfi), 0);
	for (int round = 0; round < 3000; round++) {
		size_t length = 4 * (1 + next_random(&seed) % (round % 100 ? 32 : 1024));
		size_t size = sizeof(tables);
		uint8_t *code = malloc(length);

		random_aarch64_code(&seed, code, length);
		name = round % 3 ? "Stub:random" : "Builtin:JSEntry";
		assert_int_equal(
			as_named(&(struct jitdump_code){.start = code, .length = length}, cfi), 0);
		assert_int_equal(jitdump_cfi_encode(cfi, length, tables, &size), 0);
		free(code);
	}
	jitdump_cfi_destroy(cfi);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_is_searched_for_its_exits),
		cmocka_unit_test(a_handler_builds_a_frame_only_to_call),
		cmocka_unit_test(a_write_barrier_saves_only_the_link_register),
		cmocka_unit_test(the_baseline_prologue_returns_to_its_function),
		cmocka_unit_test(cpp_gets_its_exact_stack_pointer_back),
		cmocka_unit_test(code_that_inherits_a_frame_has_it_from_the_start),
		cmocka_unit_test(any_bytes_give_valid_cfi),
	};

	return RUN_TESTS(tests, argc, argv);
}
