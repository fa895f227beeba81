/* Wasmtime. */
#include "runtimes/descriptor/runtime.h"

static const struct folding_rules folding = {
	.function_stubs = PATTERNS("*_stub"), /* its own are called trampolines */
	.work[WORK_COMPILER].symbols = PATTERNS("*cranelift*", "*regalloc2::*"),
};

const struct runtime wasmtime_runtime = {
	.name = "Wasmtime",
	.files = {"wasmtime"},
	.frames = FRAMES_KEPT,
	.folding = &folding,
	.fixes[CAUSE_NO_DUMP] =
		"run wasmtime with --profile=jitdump, in a folder that it can write to",
};
