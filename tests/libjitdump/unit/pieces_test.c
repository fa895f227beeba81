/* The records of tiers, parts, patches and events, and writers that wait to be asked. */
#include "tests/libjitdump/unit/fixture.h"

#include <sys/stat.h>

/* Copies the start of the side file's record at `*offset`, moves on, and returns what follows. */
static const char *next_side_record(size_t *offset, void *record, size_t size)
{
	const struct file *side = read_file(own_path(JITDUMP_INLINES_SUFFIX));
	const uint8_t *start = side->bytes + sizeof(struct jitdump_inlines_header) + *offset;
	uint32_t total_size;

	assert_true(start + size <= side->bytes + side->size);
	memcpy(record, start, size);
	memcpy(&total_size, start + sizeof(uint32_t), sizeof(total_size));
	*offset += total_size;
	return (const char *)start + size;
}

static void a_patch_is_a_move_with_bytes(void **state)
{
	struct jitdump_writer *writer = open_writer(0);
	struct jitdump_move_record move;
	struct jitdump_patch_trailer patch;

	(void)state;
	assert_int_equal(jitdump_patch_code(writer, arena, 0, 1, NULL), -ENOENT);
	assert_ok(write_plain(writer, "f", 0));
	assert_int_equal(jitdump_patch_code(writer, arena, CODE_LENGTH - 1, 2, NULL), -EINVAL);
	assert_int_equal(jitdump_patch_code(writer, arena, SIZE_MAX, 2, NULL), -EINVAL);
	assert_int_equal(jitdump_patch_code(writer, arena, 0, 2, (void *)8), -EFAULT);
	assert_ok(jitdump_patch_code(writer, arena, CODE_LENGTH - 3, 3, "new"));
	assert_string_equal(own_dump()->kinds, "LM");
	const uint8_t *rest = get_record(own_dump(), 1, &move, sizeof(move));

	memcpy(&patch, rest, sizeof(patch));
	assert_int_equal(move.header.total_size, sizeof(move) + sizeof(patch) + 3);
	assert_true(move.old_code_addr == (uintptr_t)arena &&
		    move.new_code_addr == (uintptr_t)arena);
	assert_int_equal(move.code_size, CODE_LENGTH);
	assert_true(patch.magic == JITDUMP_PATCH_MAGIC && patch.offset == CODE_LENGTH - 3);
	assert_memory_equal(rest + sizeof(patch), "new", patch.length);
	jitdump_set_enabled(writer, 0);
	assert_ok(jitdump_patch_code(writer, arena, 0, 1, NULL));
	jitdump_set_enabled(writer, 1);
	assert_int_equal(jitdump_patch_code(writer, arena, 0, 1, NULL), -ENOENT);
	assert_ok(jitdump_close(writer));
}

static void a_part_names_its_function(void **state)
{
	struct jitdump_writer *writer = open_writer(0);
	struct jitdump_code hot = plain_code("f", 0), cold = plain_code("f", 1),
			    colder = plain_code("f", 2);
	struct jitdump_code_kind_record kind;
	size_t offset = 0;

	(void)state;
	hot.tier = JITDUMP_TIER_MIDDLE;
	hot.tier_name = "trace";
	cold.part_of = hot.start;
	colder.part_of = cold.start;
	assert_ok(jitdump_write_code(writer, &hot));
	assert_ok(jitdump_write_code(writer, &cold));
	assert_ok(jitdump_write_code(writer, &colder));
	assert_string_equal(next_side_record(&offset, &kind, sizeof(kind)), "trace");
	assert_true(kind.tier == JITDUMP_TIER_MIDDLE && !kind.part_of);
	for (size_t i = 1; i <= 2; i++) {
		next_side_record(&offset, &kind, sizeof(kind));
		assert_int_equal(kind.code_index, index_of(own_dump(), i));
		assert_int_equal(kind.part_of, index_of(own_dump(), 0));
	}
	assert_ok(jitdump_close(writer));
}

static void a_part_without_its_function_is_still_named(void **state)
{
	struct jitdump_writer *writer = open_writer(0);
	struct jitdump_code cold = plain_code("f", 1);

	(void)state;
	cold.part_of = arena;
	assert_int_equal(jitdump_write_code(writer, &cold), -ENOENT);
	assert_ok(jitdump_patch_code(writer, cold.start, 0, 1, NULL));
	assert_string_equal(own_dump()->kinds, "LM");
	assert_int_equal(access(own_path(JITDUMP_INLINES_SUFFIX), F_OK), -1);
	assert_ok(jitdump_close(writer));
}

static void a_struct_without_a_tier_makes_no_side_file(void **state)
{
	struct jitdump_writer *writer = open_writer(0);
	struct jitdump_code code = plain_code("f", 0);

	(void)state;
	code.size = offsetof(struct jitdump_code, tier);
	code.tier = 99;
	assert_ok(jitdump_write_code(writer, &code));
	assert_int_equal(access(own_path(JITDUMP_INLINES_SUFFIX), F_OK), -1);
	assert_ok(jitdump_close(writer));
}

static void marks_and_spans(void **state)
{
	struct jitdump_writer *writer = open_writer(0);
	struct jitdump_event mark = {sizeof(mark), JITDUMP_EVENT_DEOPTIMISATION, .address = arena,
				     .detail = "why"};
	struct jitdump_event span = {sizeof(span), .name = "pause", .start = jitdump_now(writer),
				     .flags = JITDUMP_EVENT_ALL_THREADS};
	struct jitdump_event_record record;
	size_t offset = 0;

	(void)state;
	assert_ok(jitdump_write_event(writer, &mark));
	assert_ok(jitdump_write_event(writer, &span));
	assert_memory_equal(next_side_record(&offset, &record, sizeof(record)), "\0\0why", 6);
	assert_true(record.start == record.end && record.end == record.header.timestamp);
	assert_true(record.address == (uintptr_t)arena && record.tid == (uint32_t)getpid());
	assert_string_equal(next_side_record(&offset, &record, sizeof(record)), "pause");
	assert_true(record.start == span.start && record.end >= span.start && !record.tid);
	assert_int_equal(jitdump_now(NULL), 0);
	assert_ok(jitdump_close(writer));
}

static void no_file_until_asked(void **state)
{
	struct jitdump_writer *writer = open_writer(JITDUMP_IF_PROFILED);
	char path[256];

	(void)state;
	assert_false(jitdump_is_enabled(writer));
	assert_ok(write_plain(writer, "unseen", 0));
	assert_int_equal(jitdump_get_path(writer, path, sizeof(path)), -ENOENT);
	assert_ok(jitdump_close(open_writer(JITDUMP_IF_PROFILED)));
	assert_int_equal(access(own_path(JITDUMP_FILE_SUFFIX), F_OK), -1);
	jitdump_set_enabled(writer, 1);
	assert_ok(write_plain(writer, "seen", 0));
	assert_ok(jitdump_close(writer));
	assert_string_equal(own_dump()->kinds, "LC");
}

static void writing_ends_with_the_recorder(void **state)
{
	char path[4096];

	(void)state;
	assert_ok(mkdir("recorder", 0700));
	assert_ok(setenv(JITDUMP_RECORDER_VARIABLE, "recorder", 1));
	struct jitdump_writer *writer = open_writer(JITDUMP_IF_PROFILED);

	assert_ok(unsetenv(JITDUMP_RECORDER_VARIABLE));
	for (int i = 0; i < 300; i++)
		assert_ok(write_plain(writer, "f", 0));
	assert_true(jitdump_is_enabled(writer));
	assert_ok(jitdump_get_path(writer, path, sizeof(path)));
	assert_ok(unlink(path));
	assert_ok(rmdir("recorder"));
	for (int i = 0; i < 256; i++)
		assert_ok(write_plain(writer, "f", 0));
	assert_false(jitdump_is_enabled(writer));
	assert_ok(jitdump_close(writer));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_patch_is_a_move_with_bytes, enter_new_folder),
		cmocka_unit_test_setup(a_part_names_its_function, enter_new_folder),
		cmocka_unit_test_setup(a_part_without_its_function_is_still_named,
				       enter_new_folder),
		cmocka_unit_test_setup(a_struct_without_a_tier_makes_no_side_file,
				       enter_new_folder),
		cmocka_unit_test_setup(marks_and_spans, enter_new_folder),
		cmocka_unit_test_setup(no_file_until_asked, enter_new_folder),
		cmocka_unit_test_setup(writing_ends_with_the_recorder, enter_new_folder),
	};

	return RUN_TESTS(tests, argc, argv);
}
