/* Describes AArch64's data processing. Of most of it, only the register that it writes matters. */
#include "cfi/aarch64/encoding.h"

static bool is_wide(uint32_t word)
{
	return a64_bit(word, 31);
}

static void clobber_if_allocated(uint32_t word, bool is_allocated, struct instruction *out)
{
	if (is_allocated)
		a64_clobber(out, a64_rd(word));
	else
		out->control = CONTROL_INVALID;
}

/* Rd may be the stack pointer, unless the instruction sets the flags. */
static void clobber_register_or_sp(uint32_t word, bool sets_flags, struct instruction *out)
{
	if (!sets_flags || a64_rd(word) != A64_ZR)
		out->clobbers = 1u << a64_rd(word);
}

static void describe_add_immediate(uint32_t word, struct instruction *out)
{
	int32_t constant = (int32_t)a64_bits(word, 21, 10) << (a64_bit(word, 22) ? 12 : 0);
	bool sets_flags = a64_bit(word, 29);
	uint8_t rd = a64_rd(word), rn = a64_rn(word);

	if (!is_wide(word) || (sets_flags && rd == A64_ZR)) {
		clobber_register_or_sp(word, sets_flags, out);
		return;
	}
	add_set(out, rd, rn, a64_bit(word, 30) ? -constant : constant);
	out->uses_frame = rd == AARCH64_SP && rn == AARCH64_FP;
}

static void describe_logical_immediate(uint32_t word, struct instruction *out)
{
	enum {
		AND = 0,
		ANDS = 3
	};
	unsigned operation = a64_bits(word, 30, 29), rotation = a64_bits(word, 21, 16);
	/* The mask is a run of ones that is rotated to the top. */
	bool clears_low_bits = a64_bit(word, 22) && a64_bits(word, 15, 10) + 1 == rotation;

	if (!is_wide(word) && a64_bit(word, 22))
		out->control = CONTROL_INVALID;
	else if (operation == AND && a64_rd(word) == AARCH64_SP && clears_low_bits && rotation > 40)
		add_alignment(out, -(1 << (64 - rotation)));
	else
		clobber_register_or_sp(word, operation == ANDS, out);
}

void a64_describe_immediate_operation(uint32_t word, struct instruction *out)
{
	unsigned opc = a64_bits(word, 30, 29);
	bool sizes_match = is_wide(word) == a64_bit(word, 22);

	switch (a64_bits(word, 25, 23)) {
	case 2:
		describe_add_immediate(word, out);
		break;
	case 3: /* addg and subg; min and max */
		clobber_register_or_sp(word, a64_bit(word, 22), out);
		break;
	case 4:
		describe_logical_immediate(word, out);
		break;
	case 5: /* movn, movz, movk */
		clobber_if_allocated(word, opc != 1 && (is_wide(word) || !a64_bit(word, 22)), out);
		break;
	case 6: /* bit fields */
		clobber_if_allocated(word, opc != 3 && sizes_match, out);
		break;
	case 7: /* extr; autiasppc and autibsppc, whose Rd is 31 */
		clobber_if_allocated(word, opc ? word >> 22 == 0x3ce : sizes_match, out);
		break;
	default: /* adr, adrp */
		a64_clobber(out, a64_rd(word));
	}
}

static void describe_add_extended(uint32_t word, struct instruction *out)
{
	bool compares_sp = (word & 0xffe0ffff) == 0xeb2063ff;

	if (a64_bits(word, 23, 22) || a64_bits(word, 12, 10) > 4)
		out->control = CONTROL_INVALID;
	else if (compares_sp && a64_rm(word) != A64_ZR)
		add_comparison(out, a64_rm(word));
	else
		clobber_register_or_sp(word, a64_bit(word, 29), out);
}

static void describe_shifted(uint32_t word, struct instruction *out)
{
	bool is_move = (word & 0xffe0ffe0) == 0xaa0003e0;

	if (is_move && a64_rd(word) != A64_ZR && a64_rm(word) != A64_ZR)
		add_set(out, a64_rd(word), a64_rm(word), 0);
	else
		clobber_if_allocated(word, is_wide(word) || !a64_bit(word, 15), out);
}

void a64_describe_register_operation(uint32_t word, struct instruction *out)
{
	unsigned group = a64_bits(word, 24, 21);

	if (!a64_bit(word, 28)) {
		if (a64_bit(word, 24) && a64_bit(word, 21))
			describe_add_extended(word, out);
		else
			describe_shifted(word, out);
		return;
	}
	/* Signing a pointer, or checking or stripping its code, leaves the address that it stands
	 * for. The unwinder strips every return address. */
	bool authenticates = word >> 16 == 0xdac1;
	/* ccmp and ccmn; rmif and setf */
	bool sets_only_flags = group == 2 || (group == 0 && a64_bits(word, 11, 10));

	if (!authenticates && !sets_only_flags)
		clobber_if_allocated(word, group >= 8 || group % 2 == 0, out);
}

void a64_describe_simd_operation(uint32_t word, struct instruction *out)
{
	unsigned opcode = a64_bits(word, 18, 16);
	bool converts = (word & 0x7f20fc00) == 0x1e200000 || (word & 0x7f200000) == 0x1e000000;
	bool moves_element = (word & 0xbfe0ec00) == 0x0e002c00; /* smov, umov */

	/* The other conversions are scvtf, ucvtf, and fmov from a general register. */
	if (moves_element || (converts && opcode != 2 && opcode != 3 && opcode != 7))
		a64_clobber(out, a64_rd(word));
}

void a64_describe_sve_operation(uint32_t word, struct instruction *out)
{
	static const struct {
		uint32_t mask, bits;
	} writers[] = {
		{0xffa0f000, 0x04a05000}, /* rdvl */
		{0xff20e000, 0x0420e000}, /* cntb, incb and the like */
		{0xff2ee000, 0x0520a000}, /* lasta, clasta */
		{0xff38c000, 0x25208000}, /* cntp */
		{0xff38f800, 0x25288800}, /* incp */
	};

	if ((word & 0xffa0f000) == 0x04205000) /* addvl, addpl */
		out->clobbers = 1u << a64_rd(word);
	for (size_t i = 0; i < COUNT_OF(writers); i++) {
		if ((word & writers[i].mask) == writers[i].bits)
			a64_clobber(out, a64_rd(word));
	}
}
