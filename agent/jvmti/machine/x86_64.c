#include <elf.h>

#include "agent/jvmti/machine/machine.h"
#include "jitdump.h"

enum opcode {
	PUSH_RBX = 0x53,
	PUSH_RBP = 0x55,
	POP_RBP = 0x5d,
	LEAVE = 0xc9,
	INT3 = 0xcc,
	HLT = 0xf4,
};

/* add rsp, N; pop rbp */
static struct code_pattern epilogue(int32_t frame_size)
{
	uint32_t n = frame_size - 16;

	if (n <= INT8_MAX)
		return (struct code_pattern){5, 4, {0x48, 0x83, 0xc4, n, POP_RBP}};
	return (struct code_pattern){
		8, 7, {0x48, 0x81, 0xc4, n, n >> 8, n >> 16, n >> 24, POP_RBP}};
}

/* mov rbx, METHOD; jmp ADAPTER */
static bool is_call_stub(struct span code, size_t offset)
{
	const size_t move_length = 10, length = 15;
	const uint8_t *at = code.data + offset;

	return length <= code.size - offset && at[0] == 0x48 && at[1] == 0xbb &&
	       at[move_length] == 0xe9;
}

static int callers_sp_register(struct span entry)
{
	(void)entry;
	return JITDUMP_X86_R13;
}

/* The offset just after the first place from `start` on at which the code has the bytes, or 0. */
static size_t find_end(struct span code, size_t start, const uint8_t *bytes, size_t size)
{
	const uint8_t *at = memmem(code.data + start, code.size - start, bytes, size);

	return at ? at + size - code.data : 0;
}

static size_t find_method_stored(struct span entry, const struct metadata *layout)
{
	const uint8_t body = layout->const_method.address_or_offset,
		      size = layout->const_method_size,
		      constants = layout->constants.address_or_offset;
	/* clang-format off */
	const uint8_t older[] = {
		0x55, 0x48, 0x8b, 0xec, /* push rbp; mov rbp, rsp */
		0x41, 0x55,             /* push r13 */
		0x68, 0, 0, 0, 0,       /* push 0 */
		0x4c, 0x8b, 0x6b, body, /* mov r13, [rbx+body] */
		0x4d, 0x8d, 0x6d, size, /* lea r13, [r13+size] */
		0x53,                   /* push rbx */
	}, newer[] = {
		0x55, 0x48, 0x8b, 0xec,
		0x41, 0x55,
		0x48, 0x8b, 0x43, body,      /* mov rax, [rbx+body] */
		0x4c, 0x8d, 0x68, size,      /* lea r13, [rax+size] */
		0x48, 0x8b, 0x40, constants, /* mov rax, [rax+constants] */
		0x68, 0, 0, 0, 0,
		0x53,
	};
	/* clang-format on */
	size_t end = find_end(entry, 0, older, sizeof(older));

	return end ? end : find_end(entry, 0, newer, sizeof(newer));
}

/* The instructions that store the method also compute the position. */
static bool computes_position(struct span entry, const struct metadata *layout)
{
	return find_method_stored(entry, layout);
}

/* `mov [rbp+SLOT], r13`, with no `mov rdi, r15` after it */
static struct position_store find_position_saved(struct span invoke)
{
	static const uint8_t store[] = {0x4c, 0x89, 0x6d}, pass_thread[] = {0x49, 0x8b, 0xff};
	size_t at = 0;

	while ((at = find_end(invoke, at, store, sizeof(store))) &&
	       at + sizeof(pass_thread) < invoke.size) {
		if (memcmp(invoke.data + at + 1, pass_thread, sizeof(pass_thread)) != 0)
			return (struct position_store){at + 1, (int8_t)invoke.data[at]};
	}
	return (struct position_store){0};
}

const struct hotspot_machine hotspot_x86_64 = {
	.elf_machine = EM_X86_64,
	.enter = {1, 0, {PUSH_RBP}},
	.leave = {1, 0, {LEAVE}},
	.fillers = {{1, 0, {0}}, {1, 0, {INT3}}, {1, 0, {HLT}}},
	.epilogue = epilogue,
	.is_call_stub = is_call_stub,
	.loop_safepoint = {1, 0, {PUSH_RBX}},
	.load_throwing_pc = {3, 2, {0x49, 0x8b, 0x97}}, /* mov rdx, [r15+OFFSET] */
	.throwing_pc_register = JITDUMP_X86_RDX,
	.method_register = JITDUMP_X86_RBX,
	.position_register = JITDUMP_X86_R13,
	.callers_sp_register = callers_sp_register,
	.find_method_stored = find_method_stored,
	.computes_position = computes_position,
	.find_position_saved = find_position_saved,
};
