/* The input is a dump, and then its side file if it has one. */
#include "tests/fuzz/harness.h"

void fuzz(struct span input)
{
	fuzz_write_file(DUMP_NAME, fuzz_next_file(&input));
	if (input.size)
		fuzz_write_file(SIDE_FILE_NAME, input);
	fuzz_dump();
}
