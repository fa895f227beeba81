/*
 * The accumulator is rax. rbp is a scratch register, as in many optimising JITs, so nothing but CFI
 * can unwind this code. Each instruction that moves rsp is wrapped in the step that describes it.
 */
#include "examples/codegen.h"

#include <string.h>

#define EMIT(generator, ...)                                                                       \
	emit_bytes(generator, (const uint8_t[]){__VA_ARGS__},                                      \
		   sizeof((const uint8_t[]){__VA_ARGS__}))

/* Numbers in instructions. */
enum {
	RAX = 0,
	RCX = 1,
	RDX = 2,
	RBP = 5,
	RSI = 6,
	RDI = 7
};

static const int argument_registers[MAX_PARAMETERS] = {RDI, RSI, RDX, RCX};

static void push(struct generator *g, int reg)
{
	jitdump_cfi_grow(g->code.cfi, EMIT(g, 0x50 + reg), 8);
	g->pushed++;
}

static void pop(struct generator *g, int reg)
{
	jitdump_cfi_grow(g->code.cfi, EMIT(g, 0x58 + reg), -8);
	g->pushed--;
}

static void grow_stack(struct generator *g, int32_t bytes)
{
	EMIT(g, 0x48, 0x81, 0xec); /* sub rsp, bytes */
	jitdump_cfi_grow(g->code.cfi, emit_u32(g, bytes), bytes);
}

static void move_variable(struct generator *g, enum opcode direction, int reg, int64_t variable)
{
	/* mov reg, [rsp + offset], or the reverse */
	EMIT(g, 0x48, direction == OP_LOAD ? 0x8b : 0x89, 0x84 | reg << 3, 0x24);
	emit_u32(g, 8 * (g->pushed + variable));
}

static void load_constant(struct generator *g, int64_t value)
{
	EMIT(g, 0x48, 0xb8); /* mov rax, value */
	emit_bytes(g, &value, sizeof(value));
}

static void load_entry(struct generator *g, const struct function *callee)
{
	load_constant(g, (intptr_t)&callee->entry);
	EMIT(g, 0x48, 0x8b, 0x00); /* mov rax, [rax] */
}

static void prologue(struct generator *g)
{
	jitdump_cfi_push(g->code.cfi, EMIT(g, 0x55), JITDUMP_X86_RBP); /* push rbp */
	EMIT(g, 0x31, 0xed);					       /* xor ebp, ebp */
	grow_stack(g, frame_bytes(g));
	for (int i = 0; i < g->function->parameter_count; i++)
		move_variable(g, OP_STORE, argument_registers[i], i);
}

/* Each `return` has an epilogue of its own, and the code after it has the frame again. */
static void epilogue(struct generator *g)
{
	jitdump_cfi_remember(g->code.cfi);
	grow_stack(g, -frame_bytes(g));
	jitdump_cfi_pop(g->code.cfi, EMIT(g, 0x5d), JITDUMP_X86_RBP); /* pop rbp */
	jitdump_cfi_recall(g->code.cfi, EMIT(g, 0xc3));		      /* ret */
}

static void call(struct generator *g, const struct function *callee)
{
	for (int i = callee->parameter_count - 1; i >= 0; i--)
		pop(g, argument_registers[i]);
	bool misaligned = g->pushed % 2;
	if (misaligned)
		push(g, RAX);
	load_entry(g, callee);
	EMIT(g, 0xff, 0xd0); /* call rax */
	if (misaligned)
		pop(g, RBP);
}

static void binary(struct generator *g, enum opcode code)
{
	static const uint8_t opcodes[] = {
		[OP_ADD] = 0x01,   [OP_SUBTRACT] = 0x29,  [OP_AND] = 0x21,  [OP_XOR] = 0x31,
		[OP_EQUAL] = 0x94, [OP_NOT_EQUAL] = 0x95, [OP_LESS] = 0x9c, [OP_GREATER] = 0x9f,
	};

	EMIT(g, 0x48, 0x89, 0xc5); /* mov rbp, rax */
	pop(g, RAX);
	if (code == OP_MULTIPLY) {
		EMIT(g, 0x48, 0x0f, 0xaf, 0xc5); /* imul rax, rbp */
	} else if (code < OP_EQUAL) {
		EMIT(g, 0x48, opcodes[code], 0xe8); /* add rax, rbp, and its kin */
	} else {
		EMIT(g, 0x48, 0x39, 0xe8);	    /* cmp rax, rbp */
		EMIT(g, 0x0f, opcodes[code], 0xc0); /* sete al, and its kin */
		EMIT(g, 0x0f, 0xb6, 0xc0);	    /* movzx eax, al */
	}
}

static void operation(struct generator *g, const struct op *op)
{
	switch (op->code) {
	case OP_CONSTANT:
		load_constant(g, op->value);
		break;
	case OP_ADDRESS:
		load_entry(g, op->callee);
		break;
	case OP_LOAD:
	case OP_STORE:
		move_variable(g, op->code, RAX, op->value);
		break;
	case OP_PUSH:
		push(g, RAX);
		break;
	case OP_POP:
		pop(g, RAX);
		break;
	case OP_CALL:
		call(g, op->callee);
		break;
	case OP_RETURN:
		epilogue(g);
		break;
	case OP_LABEL:
		break;
	case OP_JUMP:
		EMIT(g, 0xe9, 0, 0, 0, 0); /* jmp */
		break;
	case OP_JUMP_IF_ZERO:
		EMIT(g, 0x48, 0x85, 0xc0);	 /* test rax, rax */
		EMIT(g, 0x0f, 0x84, 0, 0, 0, 0); /* jz */
		break;
	default:
		binary(g, op->code);
	}
}

static void patch_jump(uint8_t *end, int32_t distance)
{
	memcpy(end - sizeof(distance), &distance, sizeof(distance));
}

const struct back_end x86_64_back_end = {prologue, operation, patch_jump};
