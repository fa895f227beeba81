#include "agent/v8/engine/machine.h"

#include <elf.h>

/* mov ebx, SIZE; mov r12, BYTECODE; call BaselineOutOfLinePrologue */
static size_t x86_64_baseline_prologue(struct span code)
{
	const size_t size = 20 + 1;
	bool is_usual = code.size >= size && code.data[0] == 0xbb && code.data[5] == 0x49 &&
			code.data[6] == 0xbc && code.data[15] == 0xe8;

	return is_usual ? size : 0;
}

const struct v8_machine v8_x86_64 = {
	.elf_machine = EM_X86_64,
	.frame_exits = {{4, 2, {0x48, 0x8b, 0xe5, 0x5d}},  /* mov rsp, rbp; pop rbp */
			{4, 2, {0x48, 0x8b, 0x6d, 0x00}}}, /* mov rbp, [rbp] */
	.builtin_builds_record = true,
	.baseline_prologue = x86_64_baseline_prologue,
	.builtin_padding = 1,
};

static size_t aarch64_baseline_prologue(struct span code)
{
	static const struct code_pattern enter = {8, 0, {A64_PUSH_RECORD, A64_MOVE_SP_TO_FP}};
	const size_t size = 8 + 4;

	return code.size >= size && pattern_is_at(&enter, code, 0) ? size : 0;
}

const struct v8_machine v8_aarch64 = {
	.elf_machine = EM_AARCH64,
	.frame_exits = {{4, 0, {A64_MOVE_FP_TO_SP}},
			{4, 1, {A64(0xa9407bbdu)}}}, /* ldp x29, x30, [x29] */
	.baseline_prologue = aarch64_baseline_prologue,
	.builtin_padding = 4,
};

#if defined(__x86_64__)
const struct v8_machine *const v8_host = &v8_x86_64;
#elif defined(__AARCH64EL__)
const struct v8_machine *const v8_host = &v8_aarch64;
#else
const struct v8_machine *const v8_host = NULL;
#endif
