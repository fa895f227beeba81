/* The JVMTI agent's rules, at every instruction of sequences that samples seldom land in. */
#include <stdlib.h>

#include "agent/jvmti/describe/frames.h"
#include "tests/agent/rules.h"
#include "tests/support/unit.h"

/* The interpreter has one codelet, which is all of the code. This takes the place of hotspot.c. */
bool hotspot_next_codelet(const struct hotspot *vm, const void *code, size_t size,
			  struct codelet *codelet)
{
	bool is_first = !codelet->end;

	(void)vm, (void)code;
	*codelet = (struct codelet){0, size, "method entry point"};
	return is_first;
}

static int as_stub(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	struct jitdump_code named = *code;

	named.name = "stub";
	return frames_of_stub(&hotspot_x86_64, &named, cfi);
}

static int as_interpreter(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	return frames_of_interpreter(&hotspot_x86_64, code, NULL, cfi, NULL, NULL);
}

static int as_exception_blob(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	struct jitdump_code named = *code;

	named.name = "ExceptionBlob";
	return frames_of_stub(&hotspot_x86_64, &named, cfi);
}

static int as_method(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	struct nmethod method = {
		.frame_size = 32, .osr_entry = NO_OFFSET, .frame_complete = 12, .stubs = NO_OFFSET};

	return frames_of_method(&hotspot_x86_64, code, &method, cfi);
}

static void a_compiled_method_is_followed_into_its_poll_stub(void **state)
{
	static const struct step steps[] = {
		{"48 81 ec 18 00 00 00", ENTRY},	    /* sub rsp, 24 */
		{"48 89 6c 24 10", "rsp+32 [cfa-8] rbp+0"}, /* mov [rsp+16], rbp */
		{"8b ee", "rsp+32 [cfa-8] [cfa-16]"},	    /* mov ebp, esi */
		{"b4 01", "rsp+32 [cfa-8] [cfa-16]"},	    /* mov ah, 1 */
		{"ff 34 24", "rsp+32 [cfa-8] [cfa-16]"},    /* push [rsp] */
		{"8f 44 24 08", "rsp+40 [cfa-8] [cfa-16]"}, /* pop [rsp+8] */
		{"48 83 c4 10", "rsp+32 [cfa-8] [cfa-16]"}, /* add rsp, 16 */
		{"5d", "rsp+16 [cfa-8] [cfa-16]"},	    /* pop rbp */
		{"49 3b a7 40 03 00 00", ENTRY},	    /* cmp rsp, [r15+0x340] */
		{"77 01", ENTRY},			    /* ja stub */
		{"c3", ENTRY},				    /* ret */
		{"e9 00 10 00 00", ENTRY},		    /* stub: jmp elsewhere */
		{NULL, NULL},
	};

	(void)state;
	expect_rules(steps, 0, as_method);
}

/* C2's string intrinsics move rsp on one path only, and then pop the old value. */
static void a_method_may_pop_its_stack_pointer(void **state)
{
	static const struct step steps[] = {
		{"48 81 ec 18 00 00 00", ENTRY},	    /* sub rsp, 24 */
		{"48 89 6c 24 10", "rsp+32 [cfa-8] rbp+0"}, /* mov [rsp+16], rbp */
		{"48 8b cc", "rsp+32 [cfa-8] [cfa-16]"},    /* mov rcx, rsp */
		{"76 04", "rsp+32 [cfa-8] [cfa-16]"},	    /* jbe past the next */
		{"48 83 ec 10", "rsp+32 [cfa-8] [cfa-16]"}, /* sub rsp, 16 */
		{"51", "rsp+32 [cfa-8] [cfa-16]"},	    /* push rcx */
		{"31 c9", "rsp+40 [cfa-8] [cfa-16]"},	    /* xor ecx, ecx */
		{"5c", "rsp+40 [cfa-8] [cfa-16]"},	    /* pop rsp */
		{"85 db", "rsp+32 [cfa-8] [cfa-16]"},	    /* test ebx, ebx */
		{NULL, NULL},
	};

	(void)state;
	expect_rules(steps, 0, as_method);
}

static void the_exception_blob_keeps_its_caller_to_the_end(void **state)
{
	static const struct step steps[] = {
		{"52", "rsp+0 rdx+0 rbp+0"},		       /* push rdx */
		{"5a", ENTRY},				       /* pop rdx */
		{"49 8b 97 d8 03 00 00", "rsp+0 rdx+0 rbp+0"}, /* mov rdx, [r15+0x3d8] */
		{"49 c7 87 d0 03 00 00 00 00 00 00", "rsp+0 rdx+0 rbp+0"}, /* mov [r15+0x3d0], 0 */
		{"41 ff e0", "rsp+0 rdx+0 rbp+0"},			   /* jmp r8 */
		{NULL, NULL},
	};

	(void)state;
	expect_rules(steps, 0, as_exception_blob);
}

static void an_adapter_may_keep_only_a_copy_of_the_return_address(void **state)
{
	static const struct step steps[] = {
		{"48 8b 04 24", ENTRY},			/* mov rax, [rsp] */
		{"4c 8b dc", ENTRY},			/* mov r11, rsp */
		{"48 83 e4 f0", ENTRY},			/* and rsp, -16 */
		{"50", "r11+8 [cfa-8] rbp+0"},		/* push rax */
		{"4c 8b 5b 40", "r11+8 [cfa-8] rbp+0"}, /* mov r11, [rbx+64] */
		{"48 8b c3", "rsp+8 [rsp+0] rbp+0"},	/* mov rax, rbx */
		{"41 ff e3", "rsp+8 [rsp+0] rbp+0"},	/* jmp r11 */
		{NULL, NULL},
	};

	(void)state;
	expect_rules(steps, 0, as_stub);
}

static void an_adapter_moves_the_return_address(void **state)
{
	static const struct step steps[] = {
		{"58", ENTRY},			       /* pop rax */
		{"4c 8b ec", "rsp+0 rax+0 rbp+0"},     /* mov r13, rsp */
		{"48 83 ec 20", "rsp+0 rax+0 rbp+0"},  /* sub rsp, 32 */
		{"48 89 04 24", "rsp+32 rax+0 rbp+0"}, /* mov [rsp], rax */
		{"ff e1", "rsp+32 [cfa-32] rbp+0"},    /* jmp rcx */
		{NULL, NULL},
	};

	(void)state;
	expect_rules(steps, 0, as_stub);
}

static void an_interpreted_frame_keeps_its_callers_stack_pointer(void **state)
{
	static const struct step steps[] = {
		{"58", "r13+0 [rsp+0] rbp+0"},		    /* pop rax */
		{"6a 00", "r13+0 rax+0 rbp+0"},		    /* again: push 0 */
		{"7f fc", "r13+0 rax+0 rbp+0"},		    /* jg again */
		{"50", "r13+0 rax+0 rbp+0"},		    /* push rax */
		{"55", "r13+0 [rsp+0] rbp+0"},		    /* push rbp */
		{"48 8b ec", "r13+0 [rsp+8] [rsp+0]"},	    /* mov rbp, rsp */
		{"41 55", "r13+0 [rbp+8] [rbp+0]"},	    /* push r13 */
		{"45 33 ed", "[rbp-8] [rbp+8] [rbp+0]"},    /* xor r13d, r13d */
		{"33 c0", "[rbp-8] [rbp+8] [rbp+0]"},	    /* xor eax, eax */
		{"48 8b 5d f8", "[rbp-8] [rbp+8] [rbp+0]"}, /* mov rbx, [rbp-8] */
		{"c9", "[rbp-8] [rbp+8] [rbp+0]"},	    /* leave */
		{"41 5d", "rbx+0 [rsp+0] rbp+0"},	    /* pop r13 */
		{"48 8b e3", "rbx+0 r13+0 rbp+0"},	    /* mov rsp, rbx */
		{"41 ff e5", "rsp+0 r13+0 rbp+0"},	    /* jmp r13 */
		{NULL, NULL},
	};

	(void)state;
	expect_rules(steps, 0, as_interpreter);
}

static void a_stub_may_align_its_stack_and_reuse_rbp(void **state)
{
	static const struct step steps[] = {
		{"55", ENTRY},					  /* push rbp */
		{"48 8b ec", "rsp+16 [cfa-8] [cfa-16]"},	  /* mov rbp, rsp */
		{"48 83 e4 e0", "rbp+16 [cfa-8] [cfa-16]"},	  /* and rsp, -32 */
		{"55", "rbp+16 [cfa-8] [cfa-16]"},		  /* push rbp */
		{"c4 e3 fb f0 ea 29", "rbp+16 [cfa-8] [cfa-16]"}, /* rorx rbp, rdx, 41 */
		{"5d", "[rsp+0] [cfa-8] [cfa-16]"},		  /* pop rbp */
		{"c9", "rbp+16 [cfa-8] [cfa-16]"},		  /* leave */
		{"c3", ENTRY},					  /* ret */
		{NULL, NULL},
	};

	(void)state;
	expect_rules(steps, 0, as_stub);
}

/* Tables of constants are reported as stubs too. The bytes lean towards those that move stacks. */
static void any_bytes_give_cfi_that_the_library_accepts(void **state)
{
	static const uint8_t common[] = {0x48, 0x48, 0x4c, 0x8b, 0x89, 0x8d, 0x81,
					 0x83, 0xec, 0xc4, 0xe4, 0xe5, 0x24, 0x6c,
					 0x55, 0x5d, 0x50, 0x58, 0xc9, 0x74};
	struct jitdump_cfi *cfi;
	uint64_t seed = 1;

	(void)state;
	assert_int_equal(jitdump_cfi_create(JITDUMP_ARCH_X86_64, &cfi), 0);
	for (int round = 0; round < 3000; round++) {
		size_t size = 1 + next_random(&seed) % 600;
		uint8_t *bytes = malloc(size);
		struct jitdump_code code = {.name = "stub", .start = bytes, .length = size};
		struct nmethod method = {.frame_size = next_random(&seed) % 40 * 8,
					 .verified_entry = next_random(&seed) % size,
					 .osr_entry = NO_OFFSET,
					 .frame_complete = next_random(&seed) % size,
					 .stubs = round % 2 ? NO_OFFSET : size / 2};

		for (size_t i = 0; i < size; i++) {
			uint64_t random = next_random(&seed);

			bytes[i] =
				random % 4 ? common[(random >> 8) % sizeof(common)] : random >> 8;
		}
		assert_int_equal(frames_of_stub(&hotspot_x86_64, &code, cfi), 0);
		jitdump_cfi_reset(cfi);
		assert_int_equal(frames_of_method(&hotspot_x86_64, &code, &method, cfi), 0);
		jitdump_cfi_reset(cfi);
		free(bytes);
	}
	jitdump_cfi_destroy(cfi);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_compiled_method_is_followed_into_its_poll_stub),
		cmocka_unit_test(a_method_may_pop_its_stack_pointer),
		cmocka_unit_test(the_exception_blob_keeps_its_caller_to_the_end),
		cmocka_unit_test(an_adapter_may_keep_only_a_copy_of_the_return_address),
		cmocka_unit_test(an_adapter_moves_the_return_address),
		cmocka_unit_test(an_interpreted_frame_keeps_its_callers_stack_pointer),
		cmocka_unit_test(a_stub_may_align_its_stack_and_reuse_rbp),
		cmocka_unit_test(any_bytes_give_cfi_that_the_library_accepts),
	};

	return RUN_TESTS(tests, argc, argv);
}
