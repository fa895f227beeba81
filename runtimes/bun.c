/* Bun, and the names that JavaScriptCore gives to code in any program that embeds it. */
#include "runtimes/descriptor/runtime.h"
#include "runtimes/setup/diverted_files.h"

#define SWITCH "JSC_useJITDump"

/* JavaScriptCore asks for each of its options. Bun then applies those that begin with BUN_. Bun is
 * recognised by that prefix, since `bun build --compile` gives it any name. */
static const char *answer(const char *variable, const char *value, const void *caller)
{
	static bool was_asked;

	if (strcmp(variable, SWITCH) != 0 || was_asked)
		return value;
	was_asked = true;
	if (value || getenv("BUN_" SWITCH) || !setup_file_holds(SETUP_PROGRAM_FILE, "BUN_JSC_") ||
	    !setup_begin())
		return value;
	setup_divert_files(caller, SETUP_DUMP);
	return "1";
}

const struct runtime_setup bun_setup = {
	.summary = "it is told " SWITCH "=1",
	.answer = answer,
	.unmet = "its own settings turn the dump off",
};

/* "f#Dw8RD6", where the hash is of the function's source. It is all that tells two functions of one
 * name apart, so it stays as a detail. Other builds give "f (app.js:2:18)". */
static bool parse_jsc(struct slice text, struct name_builder *to)
{
	const char *hash = slice_find_last(text, "#");

	if (hash && text.end - hash == sizeof("#Dw8RD6") - 1 && !slice_find(text, " ("))
		return name_append_split(to, text, hash);
	return parse_name_with_location(text, to);
}

/* clang-format off */
static const struct name_form forms[] = {
	{"JSC-Baseline: ", "", parse_jsc, BASELINE("Baseline")},
	{"JSC-DFG: ", "", parse_jsc, MIDDLE("DFG")},
	{"JSC-FTL: ", "", parse_jsc, TOP("FTL")},
	{"JSC-", "", NULL, STUB},
	{0},
};
/* clang-format on */

static const struct folding_rules folding = {
	.functions = PATTERNS("* node:*", "* internal:*", "* bun:*"),
	.work[WORK_COMPILER].symbols = PATTERNS("JSC::DFG::Plan::*", "JSC::B3::*",
						"JSC::FTL::compile*", "JSC::JIT::compile*"),
	.work[WORK_COMPILER].threads = PATTERNS("JITWorker", "JIT Worklist*"),
	.work[WORK_GC].symbols =
		PATTERNS("JSC::Heap::collect*", "JSC::Heap::run*Phase", "JSC::SlotVisitor::*"),
	.work[WORK_GC].threads = PATTERNS("HeapHelper", "Heap Helper*"),
};

const struct runtime bun_runtime = {
	.name = "Bun",
	.files = {"bun"},
	.setup = &bun_setup,
	.frames = FRAMES_KEPT,
	.starts_deep = true,
	.code_memory = "//anon",
	.names.generated = forms,
	.folding = &folding,
	.fixes[CAUSE_NO_DUMP] = "set BUN_JSC_useJITDump=1",
};
