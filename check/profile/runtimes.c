#include "check/profile/runtimes.h"

#include <fnmatch.h>

#include "base/file.h"

#define DOTNET_STUBS "DOTNET_PerfMapStubGranularity=2"
#define PYTHON_DUMP "run python 3.13 or newer with -X perf_jit"
#define PYTHON_EXIT                                                                                \
	"a forked child must end by sys.exit(); os._exit(), which multiprocessing calls, loses "   \
	"its last records"
#define ERLANG_STACKS "its built-in functions run on a stack of their own; -g finds their callers"
#define NODE_FRAMES "--interpreted-frames-native-stack"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): each string has its designator */
const struct known_runtime known_runtimes[] = {
	{
		.name = "Node",
		.files = {"node", "nodejs", "libnode.so*"},
		.fixes[CAUSE_NO_DUMP] =
			"run node with --perf-prof --perf-prof-unwinding-info " NODE_FRAMES,
		.fixes[CAUSE_INTERPRETED] = "run node with " NODE_FRAMES,
		.fixes[CAUSE_DUMP_CUT_OFF] = "a kill loses the last records of --perf-prof; run "
					     "node with -r PATH/jitdump-v8.js instead",
		.interpreter = "Builtin*InterpreterEntryTrampoline",
		.interpreted = "*:~*",
	},
	{
		.name = "JVM",
		.files = {"libjvm.so"},
		.fixes[CAUSE_NO_DUMP] = "run java with -agentpath:PATH/libjitdump-jvmti.so",
		.fixes[CAUSE_FRAME_POINTERS] = "run java with -XX:+PreserveFramePointer",
	},
	{
		.name = "CPython",
		.files = {"python3*", "libpython3*"},
		.fixes[CAUSE_NO_DUMP] = PYTHON_DUMP,
		.fixes[CAUSE_INTERPRETED] = PYTHON_DUMP,
		.fixes[CAUSE_DUMP_EMPTY] = PYTHON_EXIT,
		.fixes[CAUSE_DUMP_CUT_OFF] = PYTHON_EXIT,
		.fixes[CAUSE_FRAME_POINTERS] = PYTHON_DUMP ", and record with --call-graph dwarf",
		.interpreter = "_PyEval_EvalFrameDefault",
		.interpreted = "py::*",
	},
	{
		.name = ".NET",
		.files = {"libcoreclr.so"},
		.fixes[CAUSE_NO_DUMP] = "set DOTNET_PerfMapEnabled=1 " DOTNET_STUBS,
		.fixes[CAUSE_DUMP_CUT_OFF] = "set " DOTNET_STUBS,
		.fixes[CAUSE_BINARY_MISSING] = "if it is a .dll, set DOTNET_ReadyToRun=0",
	},
	{
		.name = "Erlang",
		.files = {"beam.smp", "beam.*.smp"},
		.fixes[CAUSE_NO_DUMP] = "run erl with +JPperf true",
		.fixes[CAUSE_NO_RULE] = ERLANG_STACKS,
		.fixes[CAUSE_SHORT_COPY] = ERLANG_STACKS,
	},
	{
		.name = "Julia",
		.files = {"libjulia.so*", "libjulia-internal.so*"},
		.fixes[CAUSE_NO_DUMP] = "set ENABLE_JITPROFILING=1",
	},
	{
		.name = "LLVM",
		.files = {"lli", "lli-[0-9]*"},
		.fixes[CAUSE_NO_DUMP] =
			"run lli with --jit-kind=mcjit, from an LLVM built with LLVM_USE_PERF",
	},
	{
		.name = "PHP",
		.files = {"php", "php[0-9-]*", "libphp*.so"},
		.fixes[CAUSE_NO_DUMP] = "run php with -d opcache.jit_debug=32",
		.fixes[CAUSE_NO_RULE] = "nothing helps, as its functions jump to one another and "
					"leave no caller on the stack",
	},
	{
		.name = "Wasmtime",
		.files = {"wasmtime"},
		.fixes[CAUSE_NO_DUMP] = "run wasmtime with --profile=jitdump",
	},
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

const size_t known_runtime_count = COUNT_OF(known_runtimes);

uint32_t runtimes_of_file(const char *path)
{
	const char *name = path_base(path);

	for (size_t i = 0; i < known_runtime_count; i++) {
		for (const char *const *file = known_runtimes[i].files; *file; file++) {
			if (!fnmatch(*file, name, 0))
				return UINT32_C(1) << i;
		}
	}
	return 0;
}
