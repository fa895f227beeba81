#include "agent/v8/engine/positions.h"

enum {
	IS_EXTERNAL = 1, /* a position in C++ or WebAssembly */
	CHARACTER_SHIFT = 1,
	CHARACTER_BITS = 30,
	CALL_SHIFT = CHARACTER_SHIFT + CHARACTER_BITS,
	CALL_BITS = 16,
	PREFIX_COUNT = 2, /* the first bytecodes, Wide and ExtraWide */
};

struct source_position source_position_unpack(uint64_t packed)
{
	uint32_t character = packed >> CHARACTER_SHIFT & ((1u << CHARACTER_BITS) - 1);

	return (struct source_position){packed & IS_EXTERNAL ? NO_CHARACTER : character - 1,
					packed >> CALL_SHIFT & ((1u << CALL_BITS) - 1)};
}

/* Takes a number in LEB128 from the front of `bytes`. */
static bool take_number(struct span *bytes, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; bytes->size && shift < 64; shift += 7) {
		uint8_t byte = *bytes->data++;

		bytes->size--;
		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/*
 * An entry is two differences from the previous entry. The offset's has flags in its lowest bits,
 * and the position's has its sign there. Offsets start at -1, which stands for the function's
 * entry, and comes out as 0.
 */
bool positions_decode(struct span table, unsigned flag_bits, size_t length,
		      position_list *positions)
{
	uint64_t offset_plus_one = 0, packed = 0;

	for (positions->count = 0; table.size;) {
		uint64_t advance, change;

		if (!take_number(&table, &advance) || !take_number(&table, &change))
			return false;
		offset_plus_one += advance >> flag_bits;
		packed += change & 1 ? ~(change >> 1) : change >> 1;
		if (offset_plus_one > length + 1 || packed >> (CALL_SHIFT + CALL_BITS))
			return false;
		struct position position = {offset_plus_one ? offset_plus_one - 1 : 0,
					    source_position_unpack(packed)};

		if (position.offset < length && !array_try_push(positions, position))
			return false;
	}
	return true;
}

/* With its prefix. 0 if the bytecode is not valid. */
static size_t size_of_bytecode(struct span bytecode, size_t at, struct bytecode_sizes sizes)
{
	size_t scale = bytecode.data[at] < PREFIX_COUNT ? bytecode.data[at] + 1 : 0;
	size_t prefix = scale ? 1 : 0;

	if (at + prefix >= bytecode.size || bytecode.data[at + prefix] >= sizes.count)
		return 0;
	return prefix + sizes.sizes[scale * sizes.count + bytecode.data[at + prefix]];
}

/* The table holds the size of the prologue, and then that of each bytecode's code. The prologue
 * belongs to the first position, which is the function's entry. */
bool positions_move_to_baseline(position_list *positions, const struct baseline_code *code,
				struct bytecode_sizes sizes)
{
	struct span table = code->offsets;
	size_t at = 0, next = 1;
	uint64_t offset;

	if (!take_number(&table, &offset))
		return false;
	if (positions->count)
		positions->items[0].offset = 0;
	while (at < code->bytecode.size) {
		size_t size = size_of_bytecode(code->bytecode, at, sizes);
		uint64_t advance;

		if (!size || !take_number(&table, &advance) || advance > code->length ||
		    offset > code->length - advance)
			return false;
		if (offset == code->length)
			positions->count = min_u64(positions->count, next);
		for (at += size; next < positions->count && positions->items[next].offset < at;)
			positions->items[next++].offset = offset;
		offset += advance;
	}
	return at == code->bytecode.size && !table.size;
}
