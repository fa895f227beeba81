/* QEMU puts each TranslationBlock in its code buffer, on a cache line shortly before the block's
 * code. The structure begins with the guest's address, and has the code's address and size. So it
 * is recognised by a pointer to just after itself. */
#include "runtimes/qemu/blocks.h"

#include "base/cursor.h"

enum {
	LINE = 64,
	SMALLEST_HEADER = 2 * LINE,
	LARGEST_HEADER = 4 * LINE,
	LARGEST_CODE = UINT16_MAX,
	PAGE = 4096,
	/* Before QEMU 8.1, a 32-bit guest has addresses of 32 bits in the structure. */
	CODE_FIELD_32 = 24,
	CODE_FIELD = 32,
};

static bool read_header(const uint8_t *line, uint64_t address, struct translated_block *block)
{
	for (size_t field = CODE_FIELD_32; field <= CODE_FIELD; field += sizeof(uint64_t)) {
		struct cursor in = cursor_over((struct span){line, LINE}, false);
		uint64_t guest = field == CODE_FIELD ? cursor_u64(&in) : cursor_u32(&in);

		in = cursor_over((struct span){line + field, LINE - field}, false);
		uint64_t code = cursor_u64(&in), size = cursor_u64(&in);

		if (code - address - SMALLEST_HEADER <= LARGEST_HEADER - SMALLEST_HEADER &&
		    !(code % LINE) && size && size <= LARGEST_CODE) {
			*block = (struct translated_block){{code, size}, guest};
			return true;
		}
	}
	return false;
}

static bool find(const struct remote_memory *memory, uint64_t start, uint64_t address,
		 struct translated_block *block)
{
	uint8_t bytes[PAGE];

	for (uint64_t page = address - address % PAGE;
	     page >= start && page && address - page < LARGEST_CODE + LARGEST_HEADER + PAGE &&
	     remote_read(memory, page, bytes, PAGE);
	     page -= PAGE) {
		for (size_t line = min_u64(address - page, PAGE - 1) / LINE + 1; line--;) {
			if (read_header(bytes + line * LINE, page + line * LINE, block))
				return address - block->code.address < block->code.size;
		}
	}
	return false;
}

static bool find_first(const struct remote_memory *memory, uint64_t start,
		       struct translated_block *block)
{
	uint8_t bytes[PAGE];

	if (!remote_read(memory, start, bytes, PAGE))
		return false;
	for (size_t at = 0; at < PAGE; at += LINE) {
		if (read_header(bytes + at, start + at, block))
			return true;
	}
	return false;
}

const struct block_finder qemu_block_finder = {
	.find = find,
	.find_first = find_first,
	.prefix = QEMU_GUEST_PREFIX,
#ifdef __x86_64__
	/* The prologue at the start of the buffer pushes rbp, rbx and r12 to r15, and then leaves
	 * room for arguments and spills. */
	.frame = &(const struct fixed_frame){1216, 6, {6, 3, 12, 13, 14, 15}},
#endif
};
