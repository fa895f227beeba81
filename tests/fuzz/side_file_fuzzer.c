/* The input is a side file. It gets a dump that its header matches. */
#include <elf.h>

#include "jitdump_format.h"
#include "tests/fuzz/harness.h"

#define FUNCTIONS 4
#define CODE_SIZE 1024

void fuzz(struct span input)
{
	AUTO(buffer_deinit) struct buffer dump = {0};
	struct cursor in = cursor_over(input, false);

	in.swap = dump.swap = cursor_u32(&in) == JITDUMP_INLINES_MAGIC_SWAPPED;
	cursor_u64(&in); /* the version and the size */
	uint32_t pid = cursor_u32(&in);

	fuzz_add_header(&dump, EM_X86_64, pid, cursor_u64(&in));
	for (size_t i = 0; i < FUNCTIONS; i++)
		fuzz_add_load(&dump, i, CODE_SIZE);
	fuzz_write_file(DUMP_NAME, buffer_span(&dump));
	fuzz_write_file(SIDE_FILE_NAME, input);
	fuzz_dump();
}
