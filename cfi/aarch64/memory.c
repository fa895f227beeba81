/* Describes AArch64's loads and stores. */
#include "cfi/aarch64/encoding.h"

/* The same two bits choose this in the forms for one register and for a pair. */
enum indexing {
	POST_INDEX = 1,
	PRE_INDEX = 3,
};

/* A load or a store of one register or two, at a base register plus a constant. */
struct transfer {
	uint8_t registers[2], count;
	uint8_t size; /* of each, in memory */
	bool is_load, is_vector;
	unsigned indexing;
	int32_t offset;
};

static void transfer_register(const struct transfer *transfer, size_t index, uint8_t base,
			      struct instruction *out)
{
	uint8_t number = transfer->registers[index];
	bool is_whole = !transfer->is_vector && transfer->size == 8 && number != A64_ZR;
	int32_t offset = (transfer->indexing == POST_INDEX ? 0 : transfer->offset) +
			 (int32_t)index * transfer->size;

	if (!transfer->is_load)
		add_store(out, is_whole ? number : NO_REGISTER, base, offset, transfer->size);
	else if (is_whole)
		add_load(out, number, base, offset);
	else if (!transfer->is_vector)
		a64_clobber(out, number);
}

static void describe_transfer(const struct transfer *transfer, uint8_t base,
			      struct instruction *out)
{
	/* Effects apply in turn, so a load that replaces its own base must come last. */
	bool is_reversed = transfer->is_load && transfer->registers[0] == base;

	for (size_t i = 0; i < transfer->count; i++)
		transfer_register(transfer, is_reversed ? transfer->count - 1 - i : i, base, out);
	if (transfer->indexing == POST_INDEX || transfer->indexing == PRE_INDEX)
		add_set(out, base, base, transfer->offset);
}

static void describe_pair(uint32_t word, struct instruction *out)
{
	unsigned opc = a64_bits(word, 31, 30);
	bool is_vector = a64_bit(word, 26), is_load = a64_bit(word, 22);
	bool sets_tag = !is_vector && !is_load && opc == 1; /* stgp */
	uint8_t size = is_vector ? 4 << opc : opc == 2 || sets_tag ? 8 : 4;
	struct transfer transfer = {
		.registers = {a64_rd(word), (uint8_t)a64_bits(word, 14, 10)},
		.count = 2,
		.size = size,
		.is_load = is_load,
		.is_vector = is_vector,
		.indexing = a64_bits(word, 24, 23),
		.offset = a64_signed_bits(word, 21, 15) * (sets_tag ? 16 : size),
	};

	if (opc == 3)
		out->control = CONTROL_INVALID;
	else
		describe_transfer(&transfer, a64_rn(word), out);
}

/* Atomic operations, loads that authenticate their base, and offsets in a register. */
static void describe_computed(uint32_t word, const struct transfer *transfer,
			      struct instruction *out)
{
	bool has_index = a64_bits(word, 11, 10) == 2;

	if (has_index ? !a64_bit(word, 14) : transfer->is_vector)
		out->control = CONTROL_INVALID;
	else if (!has_index || (transfer->is_load && !transfer->is_vector && transfer->count))
		a64_clobber(out, a64_rd(word));
	if (a64_bits(word, 11, 10) == PRE_INDEX)
		out->clobbers |= 1u << a64_rn(word);
}

static void describe_single(uint32_t word, struct instruction *out)
{
	unsigned scale = a64_bits(word, 31, 30), opc = a64_bits(word, 23, 22);
	bool is_vector = a64_bit(word, 26), is_prefetch = !is_vector && scale == 3 && opc == 2;
	bool is_allocated = is_vector ? opc < 2 || !scale : opc < 3 || scale < 2;
	struct transfer transfer = {
		.registers = {a64_rd(word)},
		.count = !is_prefetch,
		.size = (uint8_t)(is_vector && opc >= 2 ? 16 : 1 << scale),
		.is_load = (is_vector ? opc & 1 : opc) != 0,
		.is_vector = is_vector,
	};

	if (!a64_bit(word, 24) && a64_bit(word, 21)) {
		describe_computed(word, &transfer, out);
		return;
	}
	if (a64_bit(word, 24)) {
		transfer.offset = (int32_t)a64_bits(word, 21, 10) * transfer.size;
	} else {
		transfer.offset = a64_signed_bits(word, 20, 12);
		transfer.indexing = a64_bits(word, 11, 10);
	}
	if (is_allocated)
		describe_transfer(&transfer, a64_rn(word), out);
	else
		out->control = CONTROL_INVALID;
}

static void describe_literal(uint32_t word, struct instruction *out)
{
	unsigned opc = a64_bits(word, 31, 30);
	bool is_vector = a64_bit(word, 26);

	if (opc == 3) { /* a prefetch */
		out->control = is_vector ? CONTROL_INVALID : CONTROL_NEXT;
		return;
	}
	/* V8 begins a literal pool with a load into the zero register, which never runs. */
	if (!is_vector && a64_rd(word) == A64_ZR) {
		out->control = CONTROL_TRAP;
		return;
	}
	if (!is_vector)
		a64_clobber(out, a64_rd(word));
	out->loads_literal = true;
	a64_set_target(out, a64_signed_bits(word, 23, 5));
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void describe_exclusive(uint32_t word, struct instruction *out)
{
	bool is_ordered = a64_bit(word, 23), is_pair = a64_bit(word, 21);

	if (a64_bit(word, 24)) {
		out->control = CONTROL_INVALID;
	} else if (is_pair && (is_ordered || !a64_bit(word, 31))) { /* cas, casp */
		a64_clobber(out, a64_rm(word));
		a64_clobber(out, a64_rm(word) + !is_ordered);
	} else if (a64_bit(word, 22)) {
		a64_clobber(out, a64_rd(word));
		a64_clobber(out, is_pair ? a64_bits(word, 14, 10) : a64_rd(word));
	} else if (!is_ordered) {
		a64_clobber(out, a64_rm(word));
	}
}

/* ld1 to ld4, and st1 to st4. HotSpot saves the vector registers with them. */
static void describe_structures(uint32_t word, struct instruction *out)
{
	static const uint8_t register_counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
	int size = register_counts[a64_bits(word, 15, 12)] * (a64_bit(word, 30) ? 16 : 8);
	bool is_post_indexed = a64_bit(word, 23), is_one_element = a64_bit(word, 24);
	uint8_t base = a64_rn(word);

	if (a64_bit(word, 31) || (!is_post_indexed && a64_rm(word)) || (!is_one_element && !size))
		out->control = CONTROL_INVALID;
	else if (is_post_indexed && (is_one_element || a64_rm(word) != A64_ZR))
		out->clobbers = 1u << base;
	else if (is_post_indexed)
		add_set(out, base, base, size);
}

/* Memory tags, the instructions that copy and set memory, and ldapur and stlur. */
static void describe_extension(uint32_t word, struct instruction *out)
{
	unsigned form = a64_bits(word, 11, 10);
	uint8_t base = a64_rn(word);

	if (a64_bit(word, 21)) {
		if (word >> 24 != 0xd9)
			out->control = CONTROL_INVALID;
		else if (form == POST_INDEX || form == PRE_INDEX)
			add_set(out, base, base, a64_signed_bits(word, 20, 12) * 16);
		else if (!form && a64_bit(word, 22))
			a64_clobber(out, a64_rd(word));
	} else if (form == 1) {
		a64_clobber(out, a64_rd(word));
		a64_clobber(out, base);
		if (a64_bits(word, 23, 22) != 3)
			a64_clobber(out, a64_rm(word));
	} else if (!a64_bit(word, 26) && a64_bits(word, 23, 22)) {
		a64_clobber(out, a64_rd(word));
	}
}

void a64_describe_load_or_store(uint32_t word, struct instruction *out)
{
	switch (a64_bits(word, 29, 28)) {
	case 0:
		if (a64_bit(word, 26))
			describe_structures(word, out);
		else
			describe_exclusive(word, out);
		break;
	case 1:
		if (!a64_bit(word, 24)) {
			describe_literal(word, out);
			return;
		}
		describe_extension(word, out);
		break;
	case 2:
		describe_pair(word, out);
		break;
	default:
		describe_single(word, out);
	}
	out->uses_frame = a64_rn(word) == AARCH64_FP;
}
