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

/* After a flush, an old header may survive in the padding of a new one. Its first word is then one
 * of the new header's links: a pointer into the buffer, or null, with a flag in its lowest bit. */
static bool read_header(const uint8_t *line, uint64_t address, struct memory_range buffer,
			struct translated_block *block)
{
	struct cursor in = cursor_over((struct span){line, LINE}, false);
	uint64_t first = cursor_u64(&in);

	if (first <= 1 || first - buffer.address < buffer.size)
		return false;
	for (size_t field = CODE_FIELD_32; field <= CODE_FIELD; field += sizeof(uint64_t)) {
		in = cursor_over((struct span){line + field, LINE - field}, false);
		uint64_t code = cursor_u64(&in), size = cursor_u64(&in);

		if (code - address - SMALLEST_HEADER <= LARGEST_HEADER - SMALLEST_HEADER &&
		    !(code % LINE) && size && size <= LARGEST_CODE) {
			bool is_narrow = field == CODE_FIELD_32;

			*block = (struct translated_block){
				{code, size}, is_narrow ? (uint32_t)first : first, is_narrow};
			return true;
		}
	}
	return false;
}

static bool find(const struct remote_memory *memory, struct memory_range buffer, uint64_t address,
		 struct translated_block *block)
{
	uint8_t bytes[PAGE];

	for (uint64_t page = address - address % PAGE;
	     page >= buffer.address && page &&
	     address - page < LARGEST_CODE + LARGEST_HEADER + PAGE &&
	     remote_read(memory, page, bytes, PAGE);
	     page -= PAGE) {
		for (size_t line = min_u64(address - page, PAGE - 1) / LINE + 1; line--;) {
			if (read_header(bytes + line * LINE, page + line * LINE, buffer, block))
				return address - block->code.address < block->code.size;
		}
	}
	return false;
}

static bool find_first(const struct remote_memory *memory, struct memory_range buffer,
		       struct translated_block *block)
{
	uint8_t bytes[PAGE];

	if (!remote_read(memory, buffer.address, bytes, PAGE))
		return false;
	for (size_t at = 0; at < PAGE; at += LINE) {
		if (read_header(bytes + at, buffer.address + at, buffer, block))
			return true;
	}
	return false;
}

const struct block_finder qemu_block_finder = {
	.find = find,
	.find_first = find_first,
	.offset_option = "-B",
	.offset_variable = "QEMU_GUEST_BASE",
	.prefix = QEMU_GUEST_PREFIX,
#ifdef __x86_64__
	/* The prologue at the start of the buffer pushes rbp, rbx and r12 to r15, and then leaves
	 * room for arguments and spills. */
	.frame = &(const struct fixed_frame){1216, 6, {6, 3, 12, 13, 14, 15}},
#endif
};
