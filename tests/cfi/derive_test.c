/* Each test is a function, as a list of instructions with the CFA that is expected before each. */
#include <elf.h>
#include <stdio.h>

#include "base/buffer.h"
#include "tests/cfi/rows.h"
#include "tests/support/unit.h"

#define CALL "e800100000"
#define JUMP_OUT "e900100000"
#define DECLINED "declined"
#define JIT false
#define NATIVE true

struct line {
	const char *hex;
	const char *cfa; /* NULL for any */
};

static const struct arch *x86_64(void)
{
	return arch_for_machine(EM_X86_64);
}

static void add_hex(struct buffer *code, const char *hex)
{
	for (; *hex; hex += 2)
		buffer_uint(code, strtoul((char[]){hex[0], hex[1], 0}, NULL, 16), 1);
}

static char *cfa_text(const struct derived_rule *rule)
{
	const char *name = rule->cfa.base == 7 ? "sp" : rule->cfa.base == 6 ? "bp" : "other";

	if (derived_rule_declines(rule))
		return format_string(DECLINED);
	return format_string("%s%s%+d", rule->cfa.kind == LOCATION_AT_REGISTER ? "*" : "", name,
			     rule->cfa.offset);
}

/* Gives the rule at the start. */
static struct derived_rule check_lines(bool is_native, const struct line *lines, size_t count)
{
	AUTO(buffer_deinit) struct buffer code = {0};
	derived_rows rows = {0};

	for (size_t i = 0; i < count; i++)
		add_hex(&code, lines[i].hex);
	derive_rows(&(struct derive_input){x86_64(), buffer_span(&code), .is_native = is_native},
		    &rows);
	for (size_t i = 0, offset = 0; i < count; offset += strlen(lines[i++].hex) / 2) {
		AUTO_FREE char *found = cfa_text(derived_rule_at(&rows, offset));

		if (lines[i].cfa && strcmp(found, lines[i].cfa) != 0)
			fail_msg("line %zu, %s: %s for %s", i, lines[i].hex, found, lines[i].cfa);
	}
	struct derived_rule first = rows.items[0].rule;

	free(rows.items);
	return first;
}

#define check(is_native, ...)                                                                      \
	check_lines(is_native, (const struct line[]){__VA_ARGS__},                                 \
		    COUNT_OF(((const struct line[]){__VA_ARGS__})))

static void each_exit_has_its_own_epilogue(void **state)
{
	(void)state;
	check(JIT, {"55", "sp+8"}, {"4889e5", "sp+16"}, {"7402", "bp+16"}, {"c9", "bp+16"},
	      {"c3", "sp+8"}, {"50", "bp+16"}, {"c9", "bp+16"}, {JUMP_OUT, "sp+8"});
}

/* The part lies 0x40 after the start of its function. */
static void assert_part_starts_with(const char *cfa, const char *function, const char *patched,
				    const char *part)
{
	AUTO(buffer_deinit) struct buffer owner = {0}, changed = {0}, code = {0};
	derived_rows rows = {0};

	add_hex(&owner, function);
	add_hex(&changed, patched);
	add_hex(&code, part);
	derive_rows(
		&(struct derive_input){x86_64(), buffer_span(&code),
				       .owner = {buffer_span(&owner), buffer_span(&changed), 0x40}},
		&rows);
	AUTO_FREE char *found = cfa_text(&rows.items[0].rule);

	free(rows.items);
	assert_string_equal(found, cfa);
}

static void a_part_runs_in_its_functions_frame(void **state)
{
	(void)state;
	/* push; push; jz part; pop; pop; ret. The part leaves for other code. */
	assert_part_starts_with("sp+24", "5350743c585bc3", "", JUMP_OUT);
	/* The jump is patched in. */
	assert_part_starts_with("sp+16",
				"536690"
				"50" CALL "585bc3",
				"53eb3d"
				"50" CALL "585bc3",
				JUMP_OUT);
	/* No jump can be seen, but the part returns, or jumps back to the first pop. */
	assert_part_starts_with("sp+24", "53506690585bc3", "", "585bc3");
	assert_part_starts_with("sp+24", "53506690585bc3", "", "ebc2");
	/* The entry has been patched away since. */
	assert_part_starts_with("sp+24", "5350743c585bc3", "eb7e743c585bc3", JUMP_OUT);
	/* Another part directly follows the function. */
	assert_part_starts_with("sp+16", "537404743b5bc3", "", JUMP_OUT);
}

static void a_call_need_not_return(void **state)
{
	(void)state;
	check(NATIVE, {"7406", "sp+8"}, {"50", "sp+8"}, {CALL, "sp+16"}, {"31c0", "sp+8"},
	      {"c3", "sp+8"});
}

static void cases_and_data_lie_behind_a_table_jump(void **state)
{
	(void)state;
	check(JIT, {"53", "sp+8"}, {"ff24c500100000", "sp+16"}, {"0000000000000000", NULL},
	      {"5b", "sp+16"}, {"c3", "sp+8"}, {"31c0", "sp+16"}, {JUMP_OUT, "sp+16"});
}

/* Read from its start, each of these data swallows the block's first bytes, or pushes. */
static void data_that_reads_as_code_hides_no_block(void **state)
{
	static const char *const data[] = {"5555555555555555", "48b8", "68656c6c6f2050555348"};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(data); i++)
		check(JIT, {"53", "sp+8"}, {"ffe0", "sp+16"}, {data[i], NULL}, {"90", NULL},
		      {"4883ec20", NULL}, {"b9204e0000", "sp+48"}, {CALL, "sp+48"},
		      {"4883c420", "sp+48"}, {"5b", "sp+16"}, {"c3", "sp+8"});
}

static void a_size_may_pass_through_a_register(void **state)
{
	(void)state;
	check(JIT, {"b808200000", "sp+8"}, {CALL, "sp+8"}, {"4829c4", "sp+8"}, {CALL, "sp+8208"},
	      {"49c7c308200000", "sp+8208"}, {"4c01dc", "sp+8208"}, {"c3", "sp+8"});
	check(JIT, {"b908200000", "sp+8"}, {"4829c4", "sp+8"}, {"90", DECLINED}, {JUMP_OUT, NULL});
}

static void a_handler_has_the_frame_of_a_call(void **state)
{
	(void)state;
	check(NATIVE, {"53", "sp+8"}, {CALL, "sp+16"}, {"5b", "sp+16"}, {"ffe0", "sp+8"},
	      {"4889c7", "sp+16"}, {JUMP_OUT, "sp+16"});
}

static void a_realigned_frame_keeps_the_old_stack_pointer(void **state)
{
	(void)state;
	check(JIT, {"4889e0", "sp+8"}, {"4883e4c0", "sp+8"}, {"50", "other+8"}, {CALL, "*sp+0"},
	      {"488b2424", "*sp+0"}, {"c3", "sp+8"});
}

static void a_probing_loop_ends_at_its_goal(void **state)
{
	(void)state;
	check(NATIVE, {"4c8d9c2400c0ffff", "sp+8"}, {"4881ec00100000", "other+16392"},
	      {"48830c2400", NULL}, {"4c39dc", NULL}, {"75ef", NULL},
	      {"4881c400400000", "sp+16392"}, {"c3", "sp+8"});
}

static void paths_that_disagree_are_declined(void **state)
{
	(void)state;
	check(JIT, {"7401", "sp+8"}, {"50", "sp+8"}, {"31c0", DECLINED}, {"c3", "sp+8"});
}

static void a_callee_may_pop_its_arguments(void **state)
{
	(void)state;
	check(JIT, {"55", "sp+8"}, {"4889e5", "sp+16"}, {"50", "bp+16"}, {CALL, "bp+16"},
	      {"5d", "bp+16"}, {"31c0", DECLINED}, {"c3", "sp+8"});
}

static void on_stack_replacement_inherits_a_frame(void **state)
{
	(void)state;
	struct derived_rule first =
		check(JIT, {"488b4500", "sp+48"}, {"50", "sp+48"}, {CALL, "sp+56"},
		      {"4883c428", "sp+56"}, {"5d", "sp+16"}, {"c3", "sp+8"});

	assert_int_equal(first.columns[2].kind, LOCATION_AT_CFA);
	assert_int_equal(first.columns[2].offset, -16);
}

static void a_call_may_build_the_frame(void **state)
{
	(void)state;
	check(JIT, {"bb08000000", "sp+8"}, {CALL, DECLINED}, {"31c0", DECLINED}, {CALL, DECLINED},
	      {JUMP_OUT, DECLINED});
	/* Not if the code then saves the frame pointer itself, as HotSpot's does. */
	check(JIT, {CALL, "sp+8"}, {"55", "sp+8"}, {"4883ec20", "sp+16"}, {CALL, "sp+48"},
	      {JUMP_OUT, "sp+48"});
}

static void a_borrowed_frame_is_left_to_the_frame_pointer(void **state)
{
	(void)state;
	check(JIT, {"488b45f0", DECLINED}, {"c9", DECLINED}, {"31c0", "sp+8"}, {"c3", "sp+8"});
}

static void a_stub_has_no_frame_beyond_its_data(void **state)
{
	(void)state;
	check(JIT, {CALL, "sp+8"}, {"9090", NULL}, {"00000000004b480300", NULL}, {"eb06", "sp+8"},
	      {"90", NULL}, {CALL, "sp+8"});
}

static void threaded_code_is_declined(void **state)
{
	(void)state;
	check(JIT, {"7405", DECLINED}, {CALL, DECLINED}, {"4d8b3e", DECLINED},
	      {"41ff27", DECLINED});
	check(JIT, {"ffe0", NULL}, {"488b45f0", DECLINED}, {"ffe0", DECLINED}, {"58", DECLINED},
	      {"ffe0", DECLINED});
}

static void a_fragment_is_declined(void **state)
{
	(void)state;
	check(NATIVE, {"4889df", DECLINED}, {CALL, DECLINED});
	check(NATIVE, {"31db", DECLINED}, {JUMP_OUT, DECLINED});
}

static void bytes_that_are_no_code_are_declined(void **state)
{
	(void)state;
	check(JIT, {"0000", DECLINED}, {"0000", DECLINED});
	check(JIT, {"50", DECLINED}, {"00000000", DECLINED});
	check(JIT, {"622e534f2d4b0000", DECLINED});
	check(JIT, {"9090", DECLINED});
}

static bool may_return(const char *before, const char *after)
{
	AUTO(buffer_deinit) struct buffer first = {0}, second = {0};

	add_hex(&first, before);
	add_hex(&second, after);
	return derive_may_return_to(x86_64(), buffer_span(&first), buffer_span(&second));
}

static void a_return_address_follows_a_call(void **state)
{
	static const char *const calls[] = {CALL,	   "41ffd3",	   "ff5008",
					    "42ff14e0",	   "ff1500100000", "ff942400100000",
					    "000000000000" /* not known */};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		assert_true(may_return(calls[i], ""));
	assert_false(may_return(CALL "90", ""));
	assert_false(may_return("90ffe0", "c3"));
	assert_true(may_return("90ffe0", CALL));
}

static void derive_repeated(const char *start, const char *hex, size_t size)
{
	AUTO(buffer_deinit) struct buffer code = {0};
	derived_rows rows = {0};

	for (add_hex(&code, start); code.size < size;)
		add_hex(&code, hex);
	derive_rows(&(struct derive_input){x86_64(), buffer_span(&code), .is_native = JIT}, &rows);
	assert_int_equal(rows.items[0].offset, 0);
	assert_true(code.size <= DERIVE_MAX_CODE || derived_nothing(&rows));
	free(rows.items);
}

/* Work that grew with the square of the size would outlast the test's time limit. */
static void hostile_code_takes_bounded_work(void **state)
{
	(void)state;
	derive_repeated("", "5075fd", 1 << 17);
	derive_repeated("53ffe0", "58eb01cc", 1 << 17);
	derive_repeated("53ffe0", "90e8faffffff", 1 << 17);
	derive_repeated("", "c3c3c3c3c3c3c3c3", DERIVE_MAX_CODE + 1);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_exit_has_its_own_epilogue),
		cmocka_unit_test(a_part_runs_in_its_functions_frame),
		cmocka_unit_test(a_call_need_not_return),
		cmocka_unit_test(cases_and_data_lie_behind_a_table_jump),
		cmocka_unit_test(data_that_reads_as_code_hides_no_block),
		cmocka_unit_test(a_size_may_pass_through_a_register),
		cmocka_unit_test(a_handler_has_the_frame_of_a_call),
		cmocka_unit_test(a_realigned_frame_keeps_the_old_stack_pointer),
		cmocka_unit_test(a_probing_loop_ends_at_its_goal),
		cmocka_unit_test(paths_that_disagree_are_declined),
		cmocka_unit_test(a_callee_may_pop_its_arguments),
		cmocka_unit_test(on_stack_replacement_inherits_a_frame),
		cmocka_unit_test(a_call_may_build_the_frame),
		cmocka_unit_test(a_borrowed_frame_is_left_to_the_frame_pointer),
		cmocka_unit_test(a_stub_has_no_frame_beyond_its_data),
		cmocka_unit_test(threaded_code_is_declined),
		cmocka_unit_test(a_fragment_is_declined),
		cmocka_unit_test(bytes_that_are_no_code_are_declined),
		cmocka_unit_test(a_return_address_follows_a_call),
		cmocka_unit_test(hostile_code_takes_bounded_work),
	};

	return RUN_TESTS(tests, argc, argv);
}
