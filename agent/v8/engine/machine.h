/* What V8's generated code looks like on each architecture. */
#ifndef AGENT_V8_ENGINE_MACHINE_H
#define AGENT_V8_ENGINE_MACHINE_H

#include "agent/common/code_pattern.h"

struct v8_machine {
	uint16_t elf_machine;
	/* V8's compilers leave a frame in only two ways: to return, and for a tail call. */
	struct code_pattern frame_exits[2];
	/* Baseline and Liftoff code call a builtin that builds their frame record. */
	bool builtin_builds_record;
	/* The size of the usual prologue of baseline code with the start of the next instruction,
	 * or 0 if the code begins in another way. */
	size_t (*baseline_prologue)(struct span code);
	/* The least padding before a builtin. */
	uint8_t builtin_padding;
};

extern const struct v8_machine v8_x86_64, v8_aarch64;

/* NULL on other architectures. */
extern const struct v8_machine *const v8_host;

#endif
