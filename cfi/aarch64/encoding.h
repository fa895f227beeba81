/* The fields of an A64 instruction, under the names that Arm's manual gives them. */
#ifndef CFI_AARCH64_ENCODING_H
#define CFI_AARCH64_ENCODING_H

#include "base/arch.h"
#include "cfi/analysis/instruction.h"

#define A64_LENGTH 4

/* Instructions and DWARF number the registers alike. In most fields, 31 is the zero register. */
#define A64_ZR 31

/* Instructions are little-endian even where data is not. */
static inline uint32_t a64_word_at(struct span code, size_t offset)
{
	const uint8_t *at = code.data + offset;

	return at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline uint32_t a64_bits(uint32_t word, unsigned high, unsigned low)
{
	return word >> low & ((2u << (high - low)) - 1);
}

static inline int32_t a64_signed_bits(uint32_t word, unsigned high, unsigned low)
{
	return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

static inline bool a64_bit(uint32_t word, unsigned number)
{
	return word >> number & 1;
}

/* Also Rt, in a load or a store. */
static inline uint8_t a64_rd(uint32_t word)
{
	return a64_bits(word, 4, 0);
}

static inline uint8_t a64_rn(uint32_t word)
{
	return a64_bits(word, 9, 5);
}

/* Also Rs, in an atomic instruction. */
static inline uint8_t a64_rm(uint32_t word)
{
	return a64_bits(word, 20, 16);
}

/* For a field in which 31 is the zero register. */
static inline void a64_clobber(struct instruction *out, unsigned number)
{
	if (number < A64_ZR)
		out->clobbers |= 1u << number;
}

/* `distance` counts instructions from this one. */
static inline void a64_set_target(struct instruction *out, int32_t distance)
{
	out->target = (distance - 1) * A64_LENGTH;
}

/* Each describes one of the manual's top-level groups. `out` is an instruction with CONTROL_NEXT
 * and no effects. */
void a64_describe_load_or_store(uint32_t word, struct instruction *out);
void a64_describe_immediate_operation(uint32_t word, struct instruction *out);
void a64_describe_register_operation(uint32_t word, struct instruction *out);
void a64_describe_simd_operation(uint32_t word, struct instruction *out);
void a64_describe_sve_operation(uint32_t word, struct instruction *out);

#endif
