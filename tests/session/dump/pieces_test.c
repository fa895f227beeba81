/* Patches and parts in a dump that grows, and is shrunk as `top` does. */
#include <stdio.h>
#include <unistd.h>

#include "cfi/derive.h"
#include "jitdump.h"
#include "session/dump/function_list.h"
#include "tests/support/unit.h"

#define ADDRESS(index) (UINT64_C(0x1000) * (index))

static FILE *records, *side;

static void load(uint64_t index, const char name[2], uint64_t part_of, uint64_t tier)
{
	struct jitdump_code_kind_record kind = {JITDUMP_INLINES_CODE_KIND, sizeof(kind) + 1, index,
						part_of, tier};
	struct jitdump_load_record record = {{JITDUMP_CODE_LOAD, sizeof(record) + 6, 1},
					     .code_addr = ADDRESS(index),
					     .code_size = 4,
					     .code_index = index};

	fwrite(&kind, sizeof(kind), 1, side);
	fputc(0, side);
	fwrite(&record, sizeof(record), 1, records);
	fwrite(name, 2, 1, records);
	fputs("....", records);
}

static void patch(uint64_t index, uint32_t offset, char byte)
{
	struct jitdump_patch_trailer trailer = {JITDUMP_PATCH_MAGIC, offset, 1};
	struct jitdump_move_record record = {
		{JITDUMP_CODE_MOVE, sizeof(record) + sizeof(trailer) + 1, 1},
		.old_code_addr = ADDRESS(index),
		.new_code_addr = ADDRESS(index),
		.code_size = 4,
		.code_index = index};

	fwrite(&record, sizeof(record), 1, records);
	fwrite(&trailer, sizeof(trailer), 1, records);
	fputc(byte, records);
}

static void follow(struct jit_dump *dump)
{
	size_t first = jit_dump_count(dump);

	fflush(NULL);
	assert_null(jit_dump_follow(dump, false));
	jit_dump_link_parts(dump, first);
}

static void assert_code(struct jit_dump *dump, size_t number, const char *bytes)
{
	assert_memory_equal(jit_function_code(jit_dump_function(dump, number)).data, bytes, 4);
}

static void patches_and_parts_outlast_shrinking(void **state)
{
	char folder[] = "/tmp/pieces-XXXXXX";
	const struct observer silent = {0};
	struct jitdump_file_header header = {JITDUMP_MAGIC, 1, sizeof(header), .pid = 1};
	struct jitdump_inlines_header side_header = {JITDUMP_INLINES_MAGIC, 1, sizeof(side_header),
						     .pid = 1};

	(void)state;
	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *path = format_string("%s/jit-1.dump", folder);
	AUTO_FREE char *side_path = format_string("%s/jit-1.inlines", folder);
	struct jit_dump *dump =
		jit_dump_create_growing(path, (struct target){.arch = arch_of_host()}, &silent);

	records = fopen(path, "w");
	side = fopen(side_path, "w");
	assert_true(records && side);
	fwrite(&header, sizeof(header), 1, records);
	fwrite(&side_header, sizeof(side_header), 1, side);
	load(1, "f", 0, JITDUMP_TIER_OPTIMISED);
	patch(1, 0, 'a');
	follow(dump);
	load(2, "c", 1, 0);
	follow(dump);
	assert_string_equal(jit_dump_function(dump, 2)->name, "f");
	patch(1, 1, 'b');
	patch(1, 2, 'c');
	follow(dump);

	const struct jit_function *kept[] = {jit_dump_function(dump, 2), jit_dump_function(dump, 3),
					     jit_dump_function(dump, 4)};

	jit_dump_keep(dump, kept, COUNT_OF(kept), SIZE_MAX);
	jit_dump_link_parts(dump, 0);
	patch(1, 3, 'd');
	follow(dump);
	assert_code(dump, 3, "abcd");
	assert_code(dump, 1, "ab..");
	assert_code(dump, 2, "abc.");
	assert_int_equal(jit_dump_function(dump, 3)->patch->number, 4);
	struct derive_input part = jit_function_derive_input(jit_dump_function(dump, 0));

	assert_int_equal(jit_function_kind(jit_dump_function(dump, 0)).tier,
			 JITDUMP_TIER_OPTIMISED);
	assert_memory_equal(part.owner.code.data, "....", 4);
	assert_memory_equal(part.owner.patched.data, "abcd", 4);
	jit_dump_destroy(dump);
	assert_false(fclose(records) | fclose(side) | unlink(path) | unlink(side_path) |
		     rmdir(folder));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(patches_and_parts_outlast_shrinking)};

	return RUN_TESTS(tests, argc, argv);
}
