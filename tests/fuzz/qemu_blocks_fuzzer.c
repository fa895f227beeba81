/* The input is QEMU's code buffer, from BASE on. A block that is found must hold the address. */
#include "runtimes/qemu/blocks.h"
#include "tests/fuzz/harness.h"

#define BASE 0x10000
#define STEP 200

void fuzz(struct span input)
{
	struct fuzz_memory process = fuzz_memory_of(input, BASE);
	struct memory_range code = {BASE, align_up(input.size, 4096)};
	struct translated_block block;

	if (qemu_block_finder.find_first(&process.memory, code, &block))
		assert(block.code.address > BASE && block.code.size);
	for (uint64_t address = BASE; address < BASE + code.size; address += STEP) {
		if (qemu_block_finder.find(&process.memory, code, address, &block))
			assert(block.code.address > BASE && block.code.size <= UINT16_MAX &&
			       address - block.code.address < block.code.size);
	}
}
