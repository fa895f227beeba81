/* Each mistake is explained by naming its field. */
#include "tests/libjitdump/unit/fixture.h"

#include <pthread.h>

static struct jitdump_writer *writer;

static int open_in_new_folder(void **state)
{
	return enter_new_folder(state) || jitdump_open(NULL, &writer);
}

static int close_writer(void **state)
{
	(void)state;
	return jitdump_close(writer);
}

static void assert_explained(int error, int expected, const char *part)
{
	assert_int_equal(error, expected);
	if (!strstr(jitdump_explain(error), part))
		fail_msg("'%s' lacks '%s'", jitdump_explain(error), part);
}

#define assert_code(expected, change, part)                                                        \
	do {                                                                                       \
		struct jitdump_code code = plain_code("f", 0);                                     \
		change;                                                                            \
		assert_explained(jitdump_write_code(writer, &code), expected, part);               \
	} while (0)

static void fields_of_code(void **state)
{
	const struct jitdump_line lines[] = {{0, 1, 0, "a"}, {8, 2, 0, NULL}, {4, 3, 0, NULL}};
	const struct jitdump_range ranges[] = {{0, 8}, {4, 8}};
	const struct jitdump_inlined_call calls[] = {{"g", NULL, 0, 0, ranges, 2},
						     {"h", NULL, 0, 1, ranges, 1}};

	(void)state;
	assert_code(-EINVAL, code.size = 0, "jitdump_code.size is 0");
	assert_code(-EINVAL, code.name = NULL, "jitdump_code.name is NULL");
	assert_code(-EINVAL, code.start = NULL, "jitdump_code.start is NULL");
	assert_code(-EINVAL, code.length = 1 << 30, "jitdump_code.length is 1073741824");
	assert_code(-EINVAL, code.line_count = 1, "jitdump_code.lines is NULL");
	assert_code(-EINVAL, (code.lines = lines, code.line_count = 3),
		    "lines[2].offset is 4, below");
	assert_code(-EINVAL, (code.lines = lines, code.line_count = 2, code.length = 8),
		    "lines[1].offset is 8, not below");
	assert_code(-EINVAL, (code.lines = lines + 1, code.line_count = 1),
		    "lines[0].file is NULL");
	assert_code(-EINVAL, (code.inlined_calls = calls, code.inlined_call_count = 1),
		    "inlined_calls[0].ranges[1] begins before");
	assert_code(-EINVAL, (code.inlined_calls = calls + 1, code.inlined_call_count = 1),
		    "inlined_calls[0].parent is 1");
	assert_code(-EINVAL, (code.eh_frame = arena, code.flags = JITDUMP_CODE_FRAME_POINTER),
		    "more than one of cfi");
	assert_code(-EINVAL, code.eh_frame = arena, "eh_frame has no FDE");
	assert_code(-EINVAL, code.tier_name = "trace", "tier_name is set");
	assert_code(-EINVAL, code.part_of = code.start, "part_of");
	assert_code(-E2BIG, code.tier = 99, "jitdump_code.tier is 99");
	assert_code(-E2BIG, code.flags = 0x40, "jitdump_code.flags has 0x40");
	assert_string_equal(own_dump()->kinds, "");
}

static void the_first_impossible_step(void **state)
{
	struct jitdump_cfi *cfi;

	(void)state;
	assert_ok(jitdump_cfi_create(JITDUMP_ARCH_X86_64, &cfi));
	jitdump_cfi_grow(cfi, 8, 16);
	jitdump_cfi_grow(cfi, 12, -64);
	jitdump_cfi_recall(cfi, 4);
	assert_code(-EINVAL, code.name = NULL, "name");
	assert_code(-EINVAL, code.cfi = cfi, "step at offset 12 shrinks the stack");
	jitdump_cfi_reset(cfi);
	jitdump_cfi_grow(cfi, CODE_LENGTH + 1, 16);
	assert_code(-EINVAL, code.cfi = cfi, "step at offset 51 is beyond the length of 50");
	jitdump_cfi_destroy(cfi);
}

static void fields_of_other_calls(void **state)
{
	struct jitdump_interpreter interpreter = {sizeof(interpreter), arena, 8,
						  .position = {JITDUMP_IN_SLOT, 99, 0}};
	struct jitdump_bytecode bytecode = {.size = sizeof(bytecode)};
	struct jitdump_source_map map = {sizeof(map), "a.js", .text_size = 4};
	struct jitdump_event event = {.size = sizeof(event)};

	(void)state;
	assert_explained(jitdump_write_interpreter(writer, &interpreter), -EINVAL,
			 "position.reg is 99");
	assert_explained(jitdump_write_bytecode(writer, &bytecode), -EINVAL,
			 "jitdump_bytecode.name");
	assert_explained(jitdump_write_source_map(writer, &map), -EINVAL,
			 "jitdump_source_map.text is");
	assert_explained(jitdump_move_code(writer, arena, NULL), -EINVAL, "to is NULL");
	assert_explained(jitdump_write_event(writer, &event), -EINVAL, "jitdump_event.name");
	event.kind = JITDUMP_EVENT_GC;
	event.end = UINT64_MAX;
	assert_explained(jitdump_write_event(writer, &event), -EINVAL, "jitdump_event.end");
	event.end = jitdump_now(writer);
	event.start = event.end + 1;
	assert_explained(jitdump_write_event(writer, &event), -EINVAL, "jitdump_event.start");
	assert_string_equal(jitdump_explain(-ENOSPC), jitdump_strerror(-ENOSPC));
	assert_string_equal(jitdump_explain(0), "success");
}

static void a_missing_function_is_no_missing_folder(void **state)
{
	struct jitdump_options options = {.size = sizeof(options), .dir = "absent"};

	(void)state;
	assert_code(-ENOENT, code.part_of = (void *)0x10, "jitdump_code.part_of is 0x10, where no");
	assert_explained(jitdump_move_code(writer, (void *)0x20, arena), -ENOENT, "from is 0x20");
	assert_explained(jitdump_patch_code(writer, (void *)0x30, 0, 1, "x"), -ENOENT,
			 "start is 0x30");
	assert_ok(jitdump_close(writer));
	assert_explained(jitdump_open(&options, &writer), -ENOENT, "the folder does not exist");
}

static void *fail_otherwise(void *unused)
{
	jitdump_name_thread(writer, 0, "");
	return unused;
}

static void each_thread_has_its_own(void **state)
{
	pthread_t thread;
	int error = jitdump_write_code(writer, NULL);

	(void)state;
	assert_ok(pthread_create(&thread, NULL, fail_otherwise, NULL));
	assert_ok(pthread_join(thread, NULL));
	assert_explained(error, -EINVAL, "jitdump_code is NULL");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(fields_of_code, open_in_new_folder, close_writer),
		cmocka_unit_test_setup_teardown(the_first_impossible_step, open_in_new_folder,
						close_writer),
		cmocka_unit_test_setup_teardown(fields_of_other_calls, open_in_new_folder,
						close_writer),
		cmocka_unit_test_setup_teardown(a_missing_function_is_no_missing_folder,
						open_in_new_folder, close_writer),
		cmocka_unit_test_setup_teardown(each_thread_has_its_own, open_in_new_folder,
						close_writer),
	};

	return RUN_TESTS(tests, argc, argv);
}
