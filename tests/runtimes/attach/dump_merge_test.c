#include <unistd.h>

#include "base/buffer.h"
#include "os/file.h"
#include "runtimes/attach/common/dump_merge.h"
#include "tests/support/unit.h"

#define HEADER_WORDS 5
#define LOAD_WORDS 7

/* A header, an optional load that has no fields, and a load of 8 bytes at `address`. */
static int dump_with(bool empty_load, uint64_t address)
{
	AUTO(buffer_deinit) struct buffer dump = {0};

	buffer_uint(&dump, 0, 8);
	buffer_uint(&dump, 8 * HEADER_WORDS, 4);
	buffer_fill(&dump, 0, 8 * HEADER_WORDS - dump.size);
	for (int words = empty_load ? 2 : LOAD_WORDS; words <= LOAD_WORDS;
	     words += LOAD_WORDS - 2) {
		const uint64_t fields[] = {9, 0, address, address, 8, 1};

		buffer_uint(&dump, 0, 4);
		buffer_uint(&dump, 8 * words, 4);
		buffer_bytes(&dump, fields, 8 * (words - 1));
	}
	return memory_file("dump", buffer_span(&dump));
}

static void a_load_without_fields_is_not_new_code(void **state)
{
	int first = dump_with(false, 0x1000), second = dump_with(true, 0x2000);

	(void)state;
	assert_null(dump_merge(first, second, "dump"));
	assert_int_equal(lseek(first, 0, SEEK_END), 8 * (HEADER_WORDS + 2 * LOAD_WORDS));
	close(first);
	close(second);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_load_without_fields_is_not_new_code),
	};

	return RUN_TESTS(tests, argc, argv);
}
