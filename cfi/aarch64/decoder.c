/* Describes an AArch64 instruction by where it sends control, and by its effects on the frame. */
#include "cfi/aarch64/decoder.h"

#include <elf.h>

#include "cfi/aarch64/encoding.h"

/* How many instructions may lie between one that sets a register and one that uses it. */
#define MAX_LOOK_BACK 32
#define MAX_FRAME (1 << 26)
#define NOP 0xd503201f

static void describe_direct(enum control control, int32_t distance, struct instruction *out)
{
	out->control = control;
	out->has_target = true;
	out->may_be_unfilled = !distance;
	a64_set_target(out, distance);
}

static enum control control_of_condition(unsigned condition)
{
	enum {
		NOT_EQUAL = 1,
		ALWAYS = 14
	};

	if (condition >= ALWAYS)
		return CONTROL_JUMP;
	return condition == NOT_EQUAL ? CONTROL_BRANCH_UNEQUAL : CONTROL_BRANCH;
}

/* br, blr and ret, with or without authentication. */
static enum control control_of_indirect(uint32_t word)
{
	bool authenticates = a64_bits(word, 15, 11) == 1;

	if (a64_rm(word) != 31 || (!authenticates && word & 0x0100fc1f))
		return CONTROL_INVALID;
	switch (a64_bits(word, 23, 21)) {
	case 0:
		return a64_rn(word) == AARCH64_LR ? CONTROL_RETURN : CONTROL_INDIRECT;
	case 1: /* V8 guards a literal pool with a call to the zero register */
		return a64_rn(word) == A64_ZR ? CONTROL_TRAP : CONTROL_CALL;
	case 2:
		return CONTROL_RETURN;
	default:
		return CONTROL_INVALID;
	}
}

static void describe_exception(uint32_t word, struct instruction *out)
{
	switch (word & 0xffe0001f) {
	case 0xd4000001: /* svc */
		a64_clobber(out, 0);
		break;
	case 0xd4200000: /* brk, hlt, and dcps1, with which HotSpot stops */
	case 0xd4400000:
	case 0xd4a00001:
		out->control = CONTROL_TRAP;
		break;
	default:
		out->control = CONTROL_INVALID;
	}
}

/* The hints include paciasp and autiasp, which leave the address that x30 stands for. */
static void describe_system(uint32_t word, struct instruction *out)
{
	if (word == NOP)
		out->control = CONTROL_PADDING;
	else if (a64_bit(word, 23))
		out->control = CONTROL_INVALID;
	else if (a64_bit(word, 21)) /* mrs */
		a64_clobber(out, a64_rd(word));
}

static void describe_control(uint32_t word, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		describe_direct(a64_bit(word, 31) ? CONTROL_CALL : CONTROL_JUMP,
				a64_signed_bits(word, 25, 0), out);
	else if ((word & 0x7c000000) == 0x34000000) /* cbz and cbnz; tbz and tbnz */
		describe_direct(CONTROL_BRANCH,
				a64_signed_bits(word, a64_bit(word, 25) ? 18 : 23, 5), out);
	else if (word >> 24 == 0x54)
		describe_direct(control_of_condition(a64_bits(word, 3, 0)),
				a64_signed_bits(word, 23, 5), out);
	else if (word >> 24 == 0xd4)
		describe_exception(word, out);
	else if (word >> 24 == 0xd5)
		describe_system(word, out);
	else
		out->control =
			word >> 25 == 0xd6 >> 1 ? control_of_indirect(word) : CONTROL_INVALID;
}

/* Describes an instruction by itself, whatever comes before it. */
static void describe_word(uint32_t word, struct instruction *out)
{
	clear_instruction(out);
	out->length = A64_LENGTH;
	out->control = CONTROL_NEXT;
	switch (a64_bits(word, 28, 25)) {
	case 0x0: /* udf; and with the top bit, the matrix extension */
		if (!a64_bit(word, 31))
			out->control = word && word <= UINT16_MAX ? CONTROL_TRAP : CONTROL_INVALID;
		break;
	case 0x1:
	case 0x3:
		out->control = CONTROL_INVALID;
		break;
	case 0x2:
		a64_describe_sve_operation(word, out);
		break;
	case 0x8:
	case 0x9:
		a64_describe_immediate_operation(word, out);
		break;
	case 0xa:
	case 0xb:
		describe_control(word, out);
		break;
	case 0x5:
	case 0xd:
		a64_describe_register_operation(word, out);
		break;
	case 0x7:
	case 0xf:
		a64_describe_simd_operation(word, out);
		break;
	default:
		a64_describe_load_or_store(word, out);
	}
}

static bool writes_register(const struct instruction *instruction, unsigned number)
{
	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind <= EFFECT_LOAD && effect->value == number)
			return true;
	}
	return instruction->clobbers >> number & 1;
}

/* Returns the last instruction of `before` that writes a register, and shortens `before` to the
 * code ahead of that one. Returns 0 if the straight line does not lead back to any. */
static uint32_t last_write(struct span *before, unsigned number)
{
	for (size_t i = 0; i < MAX_LOOK_BACK && before->size >= A64_LENGTH; i++) {
		struct instruction instruction;

		before->size -= A64_LENGTH;
		uint32_t word = a64_word_at(*before, before->size);

		describe_word(word, &instruction);
		if (instruction.control >= CONTROL_JUMP || instruction.control == CONTROL_CALL)
			break;
		if (writes_register(&instruction, number))
			return word;
	}
	return 0;
}

/* The immediate of a logical instruction, if it does not repeat within the register. Otherwise 0.
 */
static uint64_t logical_immediate(uint32_t word)
{
	unsigned width = a64_bit(word, 31) ? 64 : 32, ones = a64_bits(word, 15, 10) + 1;
	unsigned rotation = a64_bits(word, 21, 16) % width;

	if (a64_bit(word, 22) != (width == 64) || ones >= width)
		return 0;
	uint64_t run = (UINT64_C(1) << ones) - 1;

	return run >> rotation | run << (width - rotation) % width;
}

/* The constant that the code before an instruction has put in a register, or 0 if there is none.
 * It may be built in four parts. */
static int64_t constant_in(struct span before, unsigned number)
{
	uint64_t known = 0, value = 0;

	for (size_t parts = 0; parts < 4; parts++) {
		uint32_t word = last_write(&before, number);
		unsigned shift = 16 * a64_bits(word, 22, 21);
		uint64_t part = (uint64_t)a64_bits(word, 20, 5) << shift;

		if (!a64_bit(word, 31))
			known |= UINT64_MAX << 32;
		switch (word & 0x7f800000) {
		case 0x12800000: /* movn */
			return (int64_t)(value | (~part & ~known));
		case 0x52800000: /* movz */
			return (int64_t)(value | (part & ~known));
		case 0x32000000: /* orr */
			part = a64_rn(word) == A64_ZR ? logical_immediate(word) : 0;
			return part ? (int64_t)(value | (part & ~known)) : 0;
		case 0x72800000: /* movk */
			value |= part & ~known;
			known |= (uint64_t)UINT16_MAX << shift;
			break;
		default:
			return 0;
		}
	}
	return 0;
}

/* An immediate has 12 bits, so a larger frame's size passes through a register, as in
 * "mov x12, #N; sub sp, sp, x12". The instruction writes the stack or frame pointer. */
static void follow_sized_frame(struct span before, uint32_t word, struct instruction *out)
{
	bool adds = (word & 0xbfe07c00) == 0x8b206000,
	     post_indexes = (word & 0xbfa00000) == 0x0c800000;

	if ((!adds && !post_indexes) || a64_rm(word) == A64_ZR)
		return;
	int64_t size = constant_in(before, a64_rm(word));

	if (!size || size <= -MAX_FRAME || size >= MAX_FRAME)
		return;
	out->clobbers = 0;
	add_set(out, adds ? a64_rd(word) : a64_rn(word), a64_rn(word),
		adds && a64_bit(word, 30) ? -size : size);
}

/* Whether a register holds a base plus an entry of a table, or an entry that is an address. */
static bool holds_case(struct span before, unsigned number)
{
	uint32_t word = last_write(&before, number);

	return word >> 24 == 0x8b || (word & 0xffe01c00) == 0xf8601800;
}

/* For erratum 843419 of the Cortex-A53, linkers move a load or a store that is the second or third
 * instruction after an adrp into a veneer, and put a jump in its place. */
static bool follows_adrp(struct span before)
{
	for (size_t back = 2 * A64_LENGTH; back <= min_u64(before.size, 3 * A64_LENGTH);
	     back += A64_LENGTH) {
		if ((a64_word_at(before, before.size - back) & 0x9f000000) == 0x90000000)
			return true;
	}
	return false;
}

static void decode(struct span code, size_t offset, struct instruction *out)
{
	struct span before = {code.data, offset};

	if (offset % A64_LENGTH || code.size - offset < A64_LENGTH) {
		clear_instruction(out);
		return;
	}
	uint32_t word = a64_word_at(code, offset);

	describe_word(word, out);
	if (out->clobbers & (1u << AARCH64_SP | 1u << AARCH64_FP))
		follow_sized_frame(before, word, out);
	else if (out->control == CONTROL_INDIRECT && holds_case(before, a64_rn(word)))
		out->control = CONTROL_TABLE;
	else if (out->control == CONTROL_JUMP)
		out->may_come_back = follows_adrp(before);
}

static bool ends_in_call(struct span code)
{
	struct instruction last;

	if (code.size < A64_LENGTH)
		return false;
	describe_word(a64_word_at(code, code.size - A64_LENGTH), &last);
	return last.control == CONTROL_CALL;
}

const struct decoder aarch64_decoder = {
	.elf_machine = EM_AARCH64,
	.instruction_alignment = A64_LENGTH,
	.call_alignment = 16,
	.decode = decode,
	.ends_in_call = ends_in_call,
};
