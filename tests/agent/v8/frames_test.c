/* The shapes of code that V8 emits, and the rule expected before each instruction. */
#include <stdlib.h>

#include "agent/v8/describe/frames.h"
#include "tests/agent/rules.h"
#include "tests/support/unit.h"

static int describe(const struct jitdump_code *code, struct jitdump_cfi *cfi)
{
	return frames_describe(&v8_x86_64, "Stub:test", (struct span){code->start, code->length},
			       cfi);
}

#define EXPECT(...) expect_rules((const struct step[]){__VA_ARGS__, {0}}, 0, describe)

static void prologue_and_epilogue_have_no_frame(void **state)
{
	(void)state;
	EXPECT({"55", ENTRY},				/* push rbp */
	       {"48 89 e5", "rsp+16 [cfa-8] [cfa-16]"}, /* mov rbp, rsp */
	       {"74 07", LINKED},			/* je past the ret */
	       {"48 8b e5", LINKED},			/* mov rsp, rbp */
	       {"5d", LINKED},				/* pop rbp */
	       {"c2 08 00", ENTRY},			/* ret 8 */
	       {"c9", LINKED},				/* leave */
	       {"c3", ENTRY},				/* ret */
	       {"c9", LINKED});
}

static void return_address_is_followed_through_a_register(void **state)
{
	(void)state;
	EXPECT({"41 5c", ENTRY},		     /* pop r12 */
	       {"48 8d 24 cc", "rsp+0 r12+0 rbp+0"}, /* lea rsp, [rsp + rcx * 8] */
	       {"41 54", "rsp+0 r12+0 rbp+0"},	     /* push r12 */
	       {"59", ENTRY},			     /* pop rcx */
	       {"31 c9", "rsp+0 rcx+0 rbp+0"},	     /* xor ecx, ecx */
	       {"c3", LINKED});
}

static void tail_call_gives_up_the_frame_with_rbp(void **state)
{
	(void)state;
	EXPECT({"55", ENTRY},				/* push rbp */
	       {"48 89 e5", "rsp+16 [cfa-8] [cfa-16]"}, /* mov rbp, rsp */
	       {"48 83 ec 10", LINKED},			/* sub rsp, 16 */
	       {"48 8b 6d 00", LINKED},			/* mov rbp, [rbp] */
	       {"4d 89 dc", "rsp+32 [cfa-8] rbp+0"},	/* mov r12, r11 */
	       {"48 83 c4 18", "rsp+32 [cfa-8] rbp+0"}, /* add rsp, 24 */
	       {"ff e1", ENTRY});			/* jmp rcx */
}

static void first_call_builds_the_frame(void **state)
{
	(void)state;
	EXPECT({"e8 00 10 00 00", ENTRY}, {"50", LINKED}, {"cc", LINKED});
}

static void write_barrier_builds_none(void **state)
{
	(void)state;
	EXPECT({"48 83 ec 10", ENTRY},			   /* sub rsp, 16 */
	       {"e8 00 10 00 00", "rsp+24 [cfa-8] rbp+0"}, /* call */
	       {"48 83 c4 10", "rsp+24 [cfa-8] rbp+0"},	   /* add rsp, 16 */
	       {"ff e1", ENTRY});			   /* jmp rcx */
}

static void code_that_inherits_a_frame_has_it_from_the_start(void **state)
{
	(void)state;
	EXPECT({"90", LINKED}, {"c9", LINKED}, {"c3", ENTRY});
	/* Also where the depth is unknown: je; push rax; leave. */
	EXPECT({"74 01", LINKED}, {"50", LINKED}, {"c9", LINKED});
}

static void doubt_falls_back_on_the_frame_pointer(void **state)
{
	(void)state;
	/* A loop that pushes, an aligned stack, and a return address that is overwritten. */
	EXPECT({"50", LINKED}, {"75 fd", LINKED}, {"c3", LINKED});
	EXPECT({"48 83 e4 f0", ENTRY}, {"c3", LINKED});
	EXPECT({"48 89 04 24", ENTRY}, {"c3", LINKED});
	/* A jump over a call that builds a frame. */
	EXPECT({"74 02", ENTRY}, {"ff d0", ENTRY}, {"cc", LINKED});
}

/* No jump leads to the second exit, as none does to an exception handler's. */
static void large_code_is_searched_for_its_exits(void **state)
{
	static const struct step steps[] = {
		{"55", ENTRY},				 /* push rbp */
		{"48 89 e5", "rsp+16 [cfa-8] [cfa-16]"}, /* mov rbp, rsp */
		{"50", LINKED},				 /* push rax */
		{"48 8b e5", LINKED},			 /* mov rsp, rbp */
		{"5d", LINKED},				 /* pop rbp */
		{"c3", ENTRY},				 /* ret */
		{"31 c0", LINKED},			 /* xor eax, eax */
		{"48 8b 6d 00", LINKED},		 /* mov rbp, [rbp] */
		{"48 83 c4 18", "rsp+32 [cfa-8] rbp+0"}, /* add rsp, 24 */
		{"ff e1", ENTRY},			 /* jmp rcx */
		{"cc", LINKED},
		{NULL, NULL},
	};

	(void)state;
	expect_rules(steps, 3000, describe);
}

static void any_bytes_give_valid_cfi(void **state)
{
	(void)state;
	static const uint8_t frequent[] = {0x50, 0x55, 0x59, 0x5c, 0x5d, 0x74, 0xfa, 0x02, 0xc9};
	struct jitdump_cfi *cfi;
	uint64_t seed = 1;

	assert_int_equal(jitdump_cfi_create(JITDUMP_ARCH_X86_64, &cfi), 0);
	for (int round = 0; round < 20000; round++) {
		uint32_t length = 1 + next_random(&seed) % (round % 100 ? 64 : 4096);
		uint8_t *code = malloc(length), tables[65536];
		size_t size = sizeof(tables);

		for (uint32_t i = 0; i < length; i++) {
			uint64_t random = next_random(&seed);

			code[i] = random >> 63 ? frequent[random % sizeof(frequent)] : random;
		}
		assert_int_equal(frames_describe(&v8_x86_64, "Stub:random",
						 (struct span){code, length}, cfi),
				 0);
		assert_int_equal(jitdump_cfi_encode(cfi, length, tables, &size), 0);
		free(code);
	}
	jitdump_cfi_destroy(cfi);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prologue_and_epilogue_have_no_frame),
		cmocka_unit_test(return_address_is_followed_through_a_register),
		cmocka_unit_test(tail_call_gives_up_the_frame_with_rbp),
		cmocka_unit_test(first_call_builds_the_frame),
		cmocka_unit_test(write_barrier_builds_none),
		cmocka_unit_test(code_that_inherits_a_frame_has_it_from_the_start),
		cmocka_unit_test(doubt_falls_back_on_the_frame_pointer),
		cmocka_unit_test(large_code_is_searched_for_its_exits),
		cmocka_unit_test(any_bytes_give_valid_cfi),
	};

	return RUN_TESTS(tests, argc, argv);
}
