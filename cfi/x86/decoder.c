/* Describes an x86-64 instruction by where it sends control, and by its effects on the frame. */
#include "cfi/x86/decoder.h"

#include <elf.h>

#include "base/arch.h"
#include "cfi/x86/writes.h"

/* DWARF's numbers. */
enum {
	RBP = X86_64_FP,
	RSP = X86_64_SP,
};

#define WORD 8

/* The operations that the reg field selects in the opcodes 81 and 83. */
enum arithmetic {
	ADD = 0,
	OR = 1,
	AND = 4,
	SUB = 5,
	CMP = 7,
};

static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

/* The analysis does not follow APX's registers. */
static uint8_t dwarf_number(unsigned number)
{
	return number < COUNT_OF(dwarf_numbers) ? dwarf_numbers[number] : NO_REGISTER;
}

static bool is_wide(const struct x86_instruction *in)
{
	return in->prefixes & X86_PREFIX_WIDE;
}

/* The register of an address that is only a register plus a displacement, or NO_REGISTER. */
static uint8_t plain_base(const struct x86_instruction *in)
{
	if (in->has_index || in->prefixes & (X86_PREFIX_FS_OR_GS | X86_PREFIX_ADDRESS_SIZE))
		return NO_REGISTER;
	return dwarf_number(in->base);
}

static bool is_16_bits(const struct x86_instruction *in)
{
	return in->prefixes & X86_PREFIX_66 && !is_wide(in);
}

static void describe_push(const struct x86_instruction *in, uint8_t value, struct instruction *out)
{
	int size = is_16_bits(in) ? 2 : WORD;

	add_store(out, size == WORD ? value : NO_REGISTER, RSP, -size, size);
	add_set(out, RSP, RSP, -size);
}

static void describe_pop(const struct x86_instruction *in, uint8_t value, struct instruction *out)
{
	if (is_16_bits(in)) {
		out->clobbers = 1u << RSP | (value == NO_REGISTER ? 0 : 1u << value);
		return;
	}
	if (value != NO_REGISTER)
		add_load(out, value, RSP, 0);
	if (value != RSP)
		add_set(out, RSP, RSP, WORD);
}

/* The functions below return false if the instruction is not of a form that the analysis follows.
 * They take 64-bit instructions. */

static bool describe_move(const struct x86_instruction *in, struct instruction *out)
{
	uint8_t reg = dwarf_number(in->reg), rm = dwarf_number(in->rm), base = plain_base(in);
	bool to_rm = in->opcode == 0x89;

	if (reg == NO_REGISTER || (rm == NO_REGISTER && base == NO_REGISTER))
		return false;
	if (rm != NO_REGISTER) {
		add_set(out, to_rm ? rm : reg, to_rm ? reg : rm, 0);
		out->uses_frame = out->effects[0].value == RSP && out->effects[0].base == RBP;
	} else if (to_rm) {
		add_store(out, reg, base, in->displacement, WORD);
	} else if (in->opcode == 0x8d) {
		add_set(out, reg, base, in->displacement);
	} else {
		add_load(out, reg, base, in->displacement);
	}
	return true;
}

static bool describe_comparison(uint8_t left, uint8_t right, struct instruction *out)
{
	if (left == RSP || right == RSP)
		add_comparison(out, left == RSP ? right : left);
	return true;
}

static bool describe_arithmetic(enum arithmetic operation, uint8_t target, int64_t constant,
				struct instruction *out)
{
	if (operation == CMP)
		return describe_comparison(target, NO_REGISTER, out);
	if (target != NO_REGISTER && (operation == ADD || operation == SUB))
		add_set(out, target, target, operation == ADD ? constant : -constant);
	else if (target == RSP && operation == AND && constant < 0)
		add_alignment(out, (int32_t)constant);
	return out->effect_count;
}

static bool describe_wide(const struct x86_instruction *in, struct instruction *out)
{
	switch (in->opcode) {
	case 0x05: /* add and sub, with rax */
	case 0x2d:
		return describe_arithmetic(in->opcode >> 3, dwarf_number(X86_RAX), in->immediate,
					   out);
	case 0x39:
	case 0x3b:
		return describe_comparison(dwarf_number(in->reg), dwarf_number(in->rm), out);
	case 0x81:
	case 0x83:
		return describe_arithmetic(in->reg & 7, dwarf_number(in->rm), in->immediate, out);
	case 0x89: /* mov, lea */
	case 0x8b:
	case 0x8d:
		return describe_move(in, out);
	default:
		return false;
	}
}

/* Compilers `or` a word on the stack with zero as a fence or a probe, which changes nothing. */
static bool is_or(const struct x86_instruction *in)
{
	return in->map == X86_MAP_ONE_BYTE &&
	       (in->opcode >> 3 == OR || (in->opcode >> 2 == 0x80 >> 2 && (in->reg & 7) == OR));
}

static void describe_writes(const struct x86_instruction *in, struct instruction *out)
{
	struct x86_writes writes = x86_writes_of(in);

	for (uint32_t left = (uint16_t)writes.registers; left; left &= left - 1)
		out->clobbers |= 1u << dwarf_numbers[__builtin_ctz(left)];
	if (writes.memory_size && plain_base(in) != NO_REGISTER && !is_or(in))
		add_store(out, NO_REGISTER, plain_base(in), in->displacement, writes.memory_size);
}

static void describe_data_flow(const struct x86_instruction *in, struct instruction *out)
{
	out->uses_frame = in->base == X86_RBP && !(in->prefixes & X86_PREFIX_ADDRESS_SIZE);
	switch (in->map << 8 | in->opcode) {
	case 0x50 ... 0x57:
		describe_push(in, dwarf_number(in->rm), out);
		return;
	case 0x68: /* constants, the flags, fs and gs */
	case 0x6a:
	case 0x9c:
	case 0x1a0:
	case 0x1a8:
		describe_push(in, NO_REGISTER, out);
		return;
	case 0xff:
		if ((in->reg & 7) != 6)
			break;
		describe_push(in, dwarf_number(in->rm), out);
		return;
	case 0x58 ... 0x5f:
	case 0x8f:
		describe_pop(in, dwarf_number(in->rm), out);
		return;
	case 0x9d:
	case 0x1a1:
	case 0x1a9:
		describe_pop(in, NO_REGISTER, out);
		return;
	case 0xc9: /* leave */
		add_set(out, RSP, RBP, WORD);
		add_load(out, RBP, RBP, 0);
		out->uses_frame = true;
		return;
	default:
		if (in->map == X86_MAP_ONE_BYTE && is_wide(in) && describe_wide(in, out))
			return;
	}
	describe_writes(in, out);
}

static bool may_be_locked(const struct x86_instruction *in)
{
	unsigned operation = in->reg & 7;

	switch (in->map << 8 | in->opcode) {
	case 0x00 ... 0x37:
		return !(in->opcode & 6);
	case 0x80 ... 0x83:
		return operation != CMP;
	case 0xf6 ... 0xf7:
		return operation == 2 || operation == 3;
	case 0xfe ... 0xff:
		return operation < 2;
	case 0x86 ... 0x87:
	case 0x1ab ... 0x1c7: /* bit tests, cmpxchg and xadd are among these */
		return true;
	default:
		return false;
	}
}

static enum control valid_if(bool condition)
{
	return condition ? CONTROL_NEXT : CONTROL_INVALID;
}

static enum control control_of_ff(const struct x86_instruction *in)
{
	switch (in->reg & 7) {
	case 2:
		return CONTROL_CALL;
	case 4:
		return in->scale == 3 ? CONTROL_TABLE : CONTROL_INDIRECT;
	default:
		return valid_if((in->reg & 7) < 2 || (in->reg & 7) == 6);
	}
}

/* Privileged instructions, port I/O and far transfers count as invalid. No program has them, but
 * data that is read as code soon does. */
static inline __attribute__((always_inline)) enum control
control_of(const struct x86_instruction *in)
{
	unsigned operation = in->reg & 7;

	if (in->prefixes & X86_PREFIX_VEX)
		return CONTROL_NEXT;
	if (in->prefixes & X86_PREFIX_LOCK)
		return valid_if(in->rm == X86_NO_REGISTER && may_be_locked(in));
	switch (in->map << 8 | in->opcode) {
	case 0x75:
	case 0x185:
		return CONTROL_BRANCH_UNEQUAL;
	case 0x70 ... 0x74:
	case 0x76 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x184:
	case 0x186 ... 0x18f:
		return CONTROL_BRANCH;
	case 0xe9:
	case 0xeb:
		return CONTROL_JUMP;
	case 0xe8:
		return CONTROL_CALL;
	case 0xc2 ... 0xc3:
		return CONTROL_RETURN;
	case 0xff:
		return control_of_ff(in);
	case 0x90: /* nop, unless it is pause or exchanges r8 */
		return in->rm == X86_RAX && !(in->prefixes & X86_PREFIX_F3) ? CONTROL_PADDING
									    : CONTROL_NEXT;
	case 0x11f:
		return CONTROL_PADDING;
	case 0xcc: /* int3, hlt, ud2, ud1, ud0 */
	case 0xf4:
	case 0x10b:
	case 0x1b9:
	case 0x1ff:
		return CONTROL_TRAP;
	case 0x6c ... 0x6f:
	case 0xca ... 0xcb:
	case 0xcf:
	case 0xe4 ... 0xe7:
	case 0xec ... 0xef:
	case 0x106 ... 0x109:
	case 0x120 ... 0x123:
	case 0x130:
	case 0x132:
	case 0x134 ... 0x135:
		return CONTROL_INVALID;
	case 0x8c: /* there are six segment registers, and cs cannot be loaded */
	case 0x8e:
		return valid_if(operation < 6 && (in->opcode == 0x8c || operation != 1));
	case 0x8d:
		return valid_if(in->rm == X86_NO_REGISTER);
	case 0x8f:
		return valid_if(operation == 0);
	case 0xc6 ... 0xc7: /* mov; xabort, xbegin */
		if (operation == 7 && in->rm == X86_RAX)
			return in->opcode == 0xc7 ? CONTROL_BRANCH : CONTROL_NEXT;
		return valid_if(operation == 0);
	case 0xfe:
		return valid_if(operation < 2);
	default:
		return CONTROL_NEXT;
	}
}

static struct span tail_of(struct span code, size_t length)
{
	return (struct span){code.data + code.size - length, length};
}

/* Whether the code ends by adding two registers. Compilers do that just before they jump through a
 * table of relative addresses. */
static bool ends_in_addition(struct span code)
{
	struct x86_instruction in;

	return code.size >= 3 && x86_split(tail_of(code, 3), &in) && is_wide(&in) &&
	       in.map == X86_MAP_ONE_BYTE && (in.opcode == 0x01 || in.opcode == 0x03) &&
	       in.rm != X86_NO_REGISTER;
}

/* If the code ends by loading a plausible frame size into the register, that size. Otherwise 0. */
static int64_t size_just_loaded(struct span code, unsigned number)
{
	enum {
		SHORTEST = 5,
		LONGEST = 10,
		MAX_FRAME = 1 << 24
	};

	for (size_t length = SHORTEST; length <= min_u64(code.size, LONGEST); length++) {
		struct x86_instruction in;

		if (x86_split(tail_of(code, length), &in) && in.length == length &&
		    in.map == X86_MAP_ONE_BYTE && control_of(&in) == CONTROL_NEXT &&
		    (in.opcode == 0xc7 || in.opcode >> 3 == 0xb8 >> 3) && in.rm == number &&
		    !is_16_bits(&in) && (uint64_t)in.immediate < MAX_FRAME &&
		    in.immediate % WORD == 0)
			return in.immediate;
	}
	return 0;
}

/* A frame's size may pass through a register, as in LLVM's "mov $N,%eax; call probe;
 * sub %rax,%rsp". `before` is the code that precedes the instruction, which writes rsp. */
static void follow_sized_frame(struct span before, const struct x86_instruction *in,
			       struct instruction *out)
{
	enum {
		CALL = 0xe8,
		CALL_LENGTH = 5
	};
	unsigned operation = in->opcode >> 3, source = in->opcode & 2 ? in->rm : in->reg;

	if (in->map != X86_MAP_ONE_BYTE || !is_wide(in) || !(in->opcode & 1) ||
	    (operation != ADD && operation != SUB) || source == X86_NO_REGISTER)
		return;
	int64_t size = size_just_loaded(before, source);

	if (!size && before.size > CALL_LENGTH && before.data[before.size - CALL_LENGTH] == CALL)
		size = size_just_loaded((struct span){before.data, before.size - CALL_LENGTH},
					source);
	if (!size)
		return;
	out->clobbers = 0;
	add_set(out, RSP, RSP, operation == ADD ? size : -size);
}

static void decode(struct span code, size_t offset, struct instruction *out)
{
	struct span before = {code.data, offset}, rest = tail_of(code, code.size - offset);
	struct x86_instruction in;

	clear_instruction(out);
	/* Two zeros are an instruction, but only code that was never filled in has it. */
	if ((rest.size > 1 && !rest.data[0] && !rest.data[1]) || !x86_split(rest, &in))
		return;
	out->length = in.length;
	out->control = control_of(&in);
	if (out->control == CONTROL_NEXT) {
		describe_data_flow(&in, out);
		if (out->clobbers == 1u << RSP)
			follow_sized_frame(before, &in, out);
	} else if (out->control == CONTROL_INDIRECT) {
		if (ends_in_addition(before))
			out->control = CONTROL_TABLE;
	} else if (out->control >= CONTROL_CALL && out->control <= CONTROL_JUMP) {
		out->has_target = in.opcode != 0xff;
		out->target = (int32_t)in.immediate;
		out->may_be_unfilled = !out->target && in.length > 2;
	}
}

/* Prefixes come first, so the opcode and what follows it are a call by themselves. */
static bool ends_in_call(struct span code)
{
	enum {
		DIRECT = 0xe8,
		INDIRECT = 0xff,
		LONGEST = 7
	};

	for (size_t length = 2; length <= min_u64(code.size, LONGEST); length++) {
		struct span tail = tail_of(code, length);
		struct x86_instruction in;

		if ((tail.data[0] == DIRECT || tail.data[0] == INDIRECT) && x86_split(tail, &in) &&
		    in.length == length && control_of(&in) == CONTROL_CALL)
			return true;
	}
	return false;
}

const struct decoder x86_64_decoder = {
	.elf_machine = EM_X86_64,
	.instruction_alignment = 1,
	.call_alignment = 16,
	.decode = decode,
	.ends_in_call = ends_in_call,
};
