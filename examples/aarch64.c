/* The accumulator is x0, and x29 is a scratch register. A pushed value takes 16 bytes. */
#include "examples/codegen.h"

#include <string.h>

#define SCRATCH 29
#define CALLEE 16
#define JUMP 0x14000000u /* b */

static void push_x0(struct generator *g)
{
	jitdump_cfi_grow(g->code.cfi, emit_u32(g, 0xf81f0fe0), 16); /* str x0, [sp, #-16]! */
	g->pushed++;
}

static void pop_into(struct generator *g, int reg)
{
	jitdump_cfi_grow(g->code.cfi, emit_u32(g, 0xf84107e0 | reg), -16); /* ldr reg, [sp], #16 */
	g->pushed--;
}

static void access_variable(struct generator *g, enum opcode direction, int reg, int64_t variable)
{
	uint32_t opcode = direction == OP_LOAD ? 0xf94003e0 : 0xf90003e0;

	emit_u32(g, opcode | (2 * g->pushed + variable) << 10 | reg); /* ldr, str reg, [sp, #n] */
}

static void set_register(struct generator *g, int reg, uint64_t value)
{
	emit_u32(g, 0xd2800000 | (value & 0xffff) << 5 | reg); /* movz */
	for (uint32_t part = 1; (value >>= 16); part++)
		emit_u32(g, 0xf2800000 | part << 21 | (value & 0xffff) << 5 | reg); /* movk */
}

static void fetch_entry(struct generator *g, int reg, const struct function *callee)
{
	set_register(g, reg, (uintptr_t)&callee->entry);
	emit_u32(g, 0xf9400000 | reg << 5 | reg); /* ldr reg, [reg] */
}

static void prologue(struct generator *g)
{
	struct jitdump_cfi *cfi = g->code.cfi;
	uint32_t at = emit_u32(g, 0xa9bf7bfd); /* stp x29, x30, [sp, #-16]! */

	jitdump_cfi_push(cfi, at, JITDUMP_REG_FP);
	jitdump_cfi_save(cfi, at, JITDUMP_REG_RA, 8);
	set_register(g, SCRATCH, 0);
	at = emit_u32(g, 0xd10003ff | frame_bytes(g) << 10); /* sub sp, sp, #n */
	jitdump_cfi_grow(cfi, at, frame_bytes(g));
	for (int i = 0; i < g->function->parameter_count; i++)
		access_variable(g, OP_STORE, i, i);
}

static void epilogue(struct generator *g)
{
	struct jitdump_cfi *cfi = g->code.cfi;

	jitdump_cfi_remember(cfi);
	uint32_t at = emit_u32(g, 0x910003ff | frame_bytes(g) << 10); /* add sp, sp, #n */
	jitdump_cfi_grow(cfi, at, -frame_bytes(g));
	jitdump_cfi_clear_frame(cfi, emit_u32(g, 0xa8c17bfd)); /* ldp x29, x30, [sp], #16 */
	jitdump_cfi_recall(cfi, emit_u32(g, 0xd65f03c0));      /* ret */
}

static void binary(struct generator *g, enum opcode code)
{
	/* "add x0, x29, x0" and its kin, then "cset x0, eq" and its kin */
	static const uint32_t instructions[] = {
		[OP_ADD] = 0x8b0003a0,	     [OP_SUBTRACT] = 0xcb0003a0, [OP_MULTIPLY] = 0x9b007fa0,
		[OP_AND] = 0x8a0003a0,	     [OP_XOR] = 0xca0003a0,	 [OP_EQUAL] = 0x9a9f17e0,
		[OP_NOT_EQUAL] = 0x9a9f07e0, [OP_LESS] = 0x9a9fa7e0,	 [OP_GREATER] = 0x9a9fd7e0,
	};

	pop_into(g, SCRATCH);
	if (code >= OP_EQUAL)
		emit_u32(g, 0xeb0003bf); /* cmp x29, x0 */
	emit_u32(g, instructions[code]);
}

static void operation(struct generator *g, const struct op *op)
{
	switch (op->code) {
	case OP_CONSTANT:
		set_register(g, 0, op->value);
		break;
	case OP_ADDRESS:
		fetch_entry(g, 0, op->callee);
		break;
	case OP_LOAD:
	case OP_STORE:
		access_variable(g, op->code, 0, op->value);
		break;
	case OP_PUSH:
		push_x0(g);
		break;
	case OP_POP:
		pop_into(g, 0);
		break;
	case OP_CALL:
		for (int i = op->callee->parameter_count - 1; i >= 0; i--)
			pop_into(g, i);
		fetch_entry(g, CALLEE, op->callee);
		emit_u32(g, 0xd63f0000 | CALLEE << 5); /* blr */
		break;
	case OP_RETURN:
		epilogue(g);
		break;
	case OP_LABEL:
		break;
	case OP_JUMP_IF_ZERO:
		emit_u32(g, 0xb5000040); /* cbnz x0, past the jump */
		emit_u32(g, JUMP);
		break;
	case OP_JUMP:
		emit_u32(g, JUMP);
		break;
	default:
		binary(g, op->code);
	}
}

static void patch_jump(uint8_t *end, int32_t distance)
{
	uint32_t jump = JUMP | ((distance / 4 + 1) & 0x3ffffff);

	memcpy(end - sizeof(jump), &jump, sizeof(jump));
}

const struct back_end aarch64_back_end = {prologue, operation, patch_jump};
