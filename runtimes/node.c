/* Node, and the names that V8 gives to code in any program that embeds it. */
#include "runtimes/attach/inspector.h"
#include "runtimes/descriptor/runtime.h"

#define AGENT "jitdump-v8.node"

/* Starts the agent before Node's main(). No JavaScript is loaded and no option is set, so the
 * program has nothing to see or to pass on to its children. Deno and Bun imitate Node's interface
 * for addons, but do not export node::Start(). */
static void start_agent(void)
{
	if (!setup_find_export("_ZN4node5StartEiPPc") || !setup_begin())
		return;
	const char *(*start)(const char *folder) =
		setup_load_agent(AGENT, "jitdump_v8_start_recorded");
	const char *failure = start ? start(setup_folder()) : NULL;

	if (failure)
		setup_note(failure);
}

const struct runtime_setup node_setup = {
	.summary = AGENT " is loaded before Node starts",
	.start = start_agent,
	.unmet = "it cannot write to the recorder's folder, or does not export Node's functions",
};

/* "f app.js:2:18". Both parts may hold spaces, as "get size /my app/a.js:1:1" does. */
static bool parse_v8(struct slice text, struct name_builder *to)
{
	slice_take_prefix(&text, "'");
	const char *split = slice_find(text, " /");

	if (!split)
		split = slice_find(text, " file:");
	return name_append_split(to, text, split ? split : slice_find_last(text, " "));
}

/* "f-3", of which 3 is the function's index in its module. */
static bool parse_wasm(struct slice text, struct name_builder *to)
{
	struct slice name = text;

	return slice_take_number(&name, "-") && name_append_split(to, text, name.end);
}

static bool is_wasm_wrapper(struct slice text, struct name_builder *to)
{
	(void)to;
	return slice_take_prefix(&text, "wasm-to-") || slice_take_prefix(&text, "js-to-") ||
	       slice_take_prefix(&text, "c-wasm-entry");
}

/* V8 runs a builtin either from its binary or from a copy, and the dump has another name for the
 * copy. Returns NULL for any other symbol. */
static char *builtin_as_dumped(const char *symbol)
{
	struct slice name = {symbol, symbol + strlen(symbol)};

	if (!slice_take_prefix(&name, "Builtins_"))
		return NULL;
	if (!slice_take_suffix(&name, "Handler"))
		return format_string("Builtin:%s", name.start);
	struct slice code = name;

	if (!slice_take_suffix(&code, "ExtraWide"))
		slice_take_suffix(&code, "Wide");
	return format_string("BytecodeHandler:%.*s%s%.*s", (int)(code.end - code.start), code.start,
			     code.start < code.end && code.end < name.end ? "." : "",
			     (int)(name.end - code.end), code.end);
}

/* The forms of what follows one of function_tags. A function that cannot be optimised has no tier
 * mark. */
/* clang-format off */
static const struct name_form function_forms[] = {
	{"", "", is_wasm_wrapper, STUB},
	{"", "-liftoff", parse_wasm, BASELINE("Liftoff")},
	{"", "-turbofan", parse_wasm, TOP("TurboFan")},
	{"~", "", parse_v8, INTERPRETED("Ignition")},
	{"^", "", parse_v8, BASELINE("Sparkplug")},
	{"+", "", parse_v8, MIDDLE("Maglev")},
	{"o+", "", parse_v8, MIDDLE("Maglev OSR")},
	{"*", "", parse_v8, TOP("TurboFan")},
	{"o*", "", parse_v8, TOP("TurboFan OSR")},
	{"", "", parse_v8, INTERPRETED("Ignition")},
	{0},
};
/* clang-format on */

/* clang-format off */
static const struct name_form forms[] = {
	{"BytecodeHandler:", "", NULL, INTERPRETER},
	{"Builtin:InterpreterEnt", "", NULL, ANY_FUNCTION},
	{"Builtin:Interpreter", "", NULL, INTERPRETER},
	{"Builtin:", "", NULL, STUB},
	{"Stub:", "", NULL, STUB},
	{"Handler:", "", NULL, STUB},
	{"Callback:", "", NULL, STUB},
	{"RegExp:", "", NULL, UNTIERED},
	{"RegExp.<", "", NULL, UNTIERED},
	{"RegExp.>", "", NULL, UNTIERED},
	{"", "", is_wasm_wrapper, STUB},
	{0},
};
/* clang-format on */

static const char *const function_tags[] = {
	"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:", NULL,
};

static const struct wait_rule waits[] = {
	{WAITS_IN_POLL, WAIT_CHILD,
	 .functions = PATTERNS("node::SyncProcessRunner::*", "spawnSync node:*child_process*")},
	/* Atomics.wait(). Without JavaScript's names, its stack looks like an idle thread's. */
	{WAITS_IN_FUTEX, WAIT_LOCK, .functions = PATTERNS("*FutexEmulation::Wait*")},
	{WAITS_IN_POLL, WAIT_IDLE, .functions = PATTERNS("*DelayedTaskScheduler*")},
	{WAIT_BIT(WAIT_PIPE) | WAIT_BIT(WAIT_OTHER), WAIT_CHILD, .functions = PATTERNS("uv_spawn")},
	{0},
};

/* Deno shares these. Each runtime's own modules are its builtins, as much as V8's are. */
const struct folding_rules v8_folding = {
	.libraries = PATTERNS("libuv.so*", "libv8*.so*", "libicu*.so*", "libz.so*", "libzstd.so*",
			      "libbrotli*.so*", "libcares.so*", "libnghttp[23].so*",
			      "libllhttp.so*", "libada.so*", "libsimd*.so*", "libssl.so*",
			      "libcrypto.so*", "libsqlite3.so*"),
	.functions = PATTERNS("* node:*", "* ext:*", "* internal/*.js:*",
			      "* /usr/share/nodejs/cjs-module-lexer/*", "RegExp:*", "RegExp.[<>]*"),
	.waits = waits,
	.has_idle_threads = true,
	.work[WORK_EVENT_LOOP].symbols = PATTERNS("uv_run", "*RunMicrotasks"),
	.work[WORK_EVENT_LOOP].functions =
		PATTERNS("* node:internal/process/task_queues:*", "* node:internal/timers:*"),
	.work[WORK_START_UP].symbols = PATTERNS(
		"node::InitializeOncePerProcess*", "node::NewIsolate", "node::CreateEnvironment",
		"node::FreeEnvironment", "node::NodeMainInstance::CreateMainEnvironment",
		"v8::internal::Isolate::Deinit"),
	.work[WORK_START_UP].functions = PATTERNS("* node:internal/process/pre_execution:*"),
	.work[WORK_MODULE_LOADING].functions =
		PATTERNS("* node:internal/modules/*", "*compileForInternalLoader node:*"),
	.work[WORK_BYTECODE_COMPILER].symbols =
		PATTERNS("v8::internal::Compiler::Compile", "v8::internal::Compiler::Get*",
			 "v8::internal::Compiler::CollectSourcePositions",
			 "v8::internal::Runtime_CompileLazy", "v8::internal::Pars*",
			 "v8::internal::PreParser*", "v8::internal::Scanner::*",
			 "v8::internal::interpreter::BytecodeGenerator::*",
			 "v8::internal::CodeSerializer::*"),
	.work[WORK_COMPILER].symbols = PATTERNS(
		"v8::internal::compiler::*", "v8::internal::maglev::*", "v8::internal::baseline::*",
		"v8::internal::Compiler::*Optimized*", "v8::internal::Compiler::*Baseline",
		"v8::internal::Compiler::Finalize*CompilationJob", "v8::internal::Optimi*Compil*",
		"v8::internal::TieringManager::*", "v8::internal::Deoptimizer::*",
		"v8::internal::RegExpImpl::Compile*", "v8::internal::wasm::*Compil*"),
	.work[WORK_GC].symbols = PATTERNS(
		"v8::internal::Heap::Collect*", "v8::internal::Heap::PerformGarbageCollection",
		"v8::internal::*Scaveng*", "v8::internal::*MarkCompact*",
		"v8::internal::MinorMarkSweep*", "v8::internal::*Marking*::Step",
		"v8::internal::IncrementalMarking*", "v8::internal::ConcurrentMarking*",
		"v8::internal::*MarkingVisitor*", "v8::internal::*Sweeper*",
		"v8::internal::*Evacuat*", "v8::internal::PointersUpdatingJob*",
		"v8::internal::*Unmapper*", "v8::internal::MinorGCJob*", "cppgc::*"),
	.work[WORK_PROFILER].files = PATTERNS(AGENT),
};

const struct runtime node_runtime = {
	.name = "Node",
	.files = {"node", "nodejs", "libnode.so*", AGENT},
	.frames = FRAMES_KEPT,
	.entered_with_link = PATTERNS("BytecodeHandler:*", "Builtin:*"),
	.agent = AGENT,
	.setup = &node_setup,
	.attach = inspector_load_agent,
	.attach_opens_port = true,
	.names = {.generated = forms,
		  .tags = function_tags,
		  .tagged = function_forms,
		  .as_dumped = builtin_as_dumped},
	.folding = &v8_folding,
	.fixes[CAUSE_NO_DUMP] = "run node with -r PATH/jitdump-v8.js, or with --perf-prof",
	.fixes[CAUSE_INTERPRETED] =
		"our agent names them only with --call-graph dwarf; under -g or "
		"--perf-prof, run node with --interpreted-frames-native-stack",
	.fixes[CAUSE_DUMP_CUT_OFF] = "a kill loses the last records of --perf-prof; run node with "
				     "-r PATH/jitdump-v8.js instead",
};
