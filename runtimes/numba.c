/* Numba, and any other user of llvmlite. The LLVM in llvmlite cannot write a dump, so an agent
 * does. */
#include "agent/gdb/agent.h"
#include "runtimes/descriptor/runtime.h"

#include <ctype.h>
#include <errno.h>

#define LIBRARY "libllvmlite*.so"

static void *real_finalize, *real_function_address, *real_global_address, *real_dispose;

/* llvmlite holds a lock around each of its calls, so these never overlap. */
static void describe_new_code(const void *library)
{
	static gdb_agent_update *update;
	static bool has_begun;
	int saved_errno = errno;

	if (!has_begun && setup_begin())
		update = setup_load_agent(GDB_AGENT, GDB_AGENT_UPDATE);
	has_begun = true;
	if (update) {
		const char *folder = setup_folder_is_live(setup_folder()) ? setup_folder() : NULL;
		const char *failure = update(folder, library);

		if (failure)
			setup_note(failure);
		if (failure || !folder)
			update = NULL;
	}
	errno = saved_errno;
}

static void call_with_engine(void *real, void *engine)
{
	((void (*)(void *))real)(engine);
	describe_new_code(real);
}

/* To look a symbol up compiles the module that defines it. */
static uint64_t look_up(void *real, void *engine, const char *name)
{
	uint64_t address = ((uint64_t(*)(void *, const char *))real)(engine, name);

	describe_new_code(real);
	return address;
}

static void finalize(void *engine)
{
	call_with_engine(real_finalize, engine);
}

static void dispose(void *engine)
{
	call_with_engine(real_dispose, engine);
}

static uint64_t function_address(void *engine, const char *name)
{
	return look_up(real_function_address, engine, name);
}

static uint64_t global_address(void *engine, const char *name)
{
	return look_up(real_global_address, engine, name);
}

const struct runtime_setup numba_setup = {
	.summary = GDB_AGENT " is loaded when llvmlite first compiles",
	.entries = {{"LLVMPY_FinalizeObject", LIBRARY, finalize, &real_finalize},
		    {"LLVMPY_DisposeExecutionEngine", LIBRARY, dispose, &real_dispose},
		    {"LLVMPY_GetFunctionAddress", LIBRARY, function_address,
		     &real_function_address},
		    {"LLVMPY_GetGlobalValueAddress", LIBRARY, global_address,
		     &real_global_address}},
	.unmet = "it does not compile with llvmlite's MCJIT",
};

/* "app::f[abi:v1][abi:c8tJ...](long long)". The tags count definitions and encode the options. Each
 * signature is a version of the same function. */
static bool parse_numba(struct slice text, struct name_builder *to)
{
	const char *tags = slice_find(text, "[abi:v");

	return tags && parse_plain_name((struct slice){text.start, tags}, to);
}

/* Removes a mangled identifier, which is its length and then its text. */
static bool take_identifier(struct slice *text, struct slice *identifier)
{
	const char *at = text->start;
	ptrdiff_t length = 0;

	while (at < text->end && isdigit((uint8_t)*at) && length < text->end - at)
		length = length * 10 + (*at++ - '0');
	if (!length || length > text->end - at)
		return false;
	*identifier = (struct slice){at, at + length};
	text->start = identifier->end;
	return true;
}

/* "3app1fB2v1...": the loop of a ufunc, into which its function is inlined. The body of a parallel
 * loop has no name but its tag, which counts definitions. */
static bool parse_ufunc(struct slice text, struct name_builder *to)
{
	struct slice rest = text, part, tag;

	while (take_identifier(&rest, &part))
		continue;
	if (rest.start == text.start || !slice_take_prefix(&rest, "B") ||
	    !take_identifier(&rest, &tag))
		return false;
	if (slice_find(text, "__numba_parfor_gufunc_")) {
		buffer_printf(to->out, "(parallel loop %.*s)", (int)(tag.end - tag.start),
			      tag.start);
	} else {
		for (const char *separator = ""; take_identifier(&text, &part); separator = "::")
			buffer_printf(to->out, "%s%.*s", separator, (int)(part.end - part.start),
				      part.start);
	}
	to->bare_end = to->out->size;
	return true;
}

static bool is_wrapper(struct slice text, struct name_builder *to)
{
	(void)to;
	return slice_find(text, "[abi:v");
}

/* clang-format off */
static const struct name_form forms[] = {
	{"cpython::", "", is_wrapper, STUB},
	{"cfunc._Z", "", NULL, STUB},
	{"__gufunc__._ZN", "", parse_ufunc, UNTIERED},
	{"__ufunc__._ZN", "", parse_ufunc, UNTIERED},
	{"NRT_", "", NULL, STUB},
	{"", "", parse_numba, UNTIERED},
	{0},
};
/* clang-format on */

static const struct folding_rules folding = {
	.libraries = PATTERNS("*/numba/*.so", "libLLVM*.so*"),
	.functions = PATTERNS("numba::*"),
	.work[WORK_COMPILER].files = PATTERNS(LIBRARY, "libLLVM*.so*"),
	.work[WORK_COMPILER].functions = PATTERNS("* */numba/core/dispatcher.py*"),
	.work[WORK_PROFILER].files = PATTERNS(GDB_AGENT),
};

const struct runtime numba_runtime = {
	.name = "Numba",
	.files = {LIBRARY},
	.agent = GDB_AGENT,
	.loads_agent_late = true,
	.setup = &numba_setup,
	.names.generated = forms,
	.folding = &folding,
	.fixes[CAUSE_NO_DUMP] = "start Python under jitperf record",
	.code_memory = "//anon",
};
