/* PostgreSQL, which compiles the expressions of costly queries with LLVM. */
#include "agent/common/imports.h"
#include "runtimes/descriptor/runtime.h"

#include <dlfcn.h>

#define PROVIDER "llvmjit.so"
#define SWITCH "jit_profiling_support"

static void *real_init;
static bool is_turned_on;

/* Creates LLVM's writer, of which there is only one. An LLVM without perf support has none, and the
 * server would crash if it were told to use it. */
static bool start_writer(void)
{
	Dl_info file;
	void *provider =
		dladdr(real_init, &file) ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *(*create)(void) = provider ? dlsym(provider, "LLVMCreatePerfJITEventListener") : NULL;

	dlerror();
	return create && create();
}

/* Only the provider's reference to the setting is changed, so SHOW and pg_settings still say "off".
 * LLVM prints an error if it cannot map its dump. */
static void init_provider(void *callbacks)
{
	static bool on = true;
	const bool *setting = setup_find_export(SWITCH);

	if (setting && !*setting && setup_begin() && setup_can_map_dumps()) {
		is_turned_on = true;
		if (start_writer())
			import_redirect(SWITCH, &on, real_init);
	}
	((void (*)(void *))real_init)(callbacks);
}

static const char *answer(const char *variable, const char *value, const void *caller)
{
	if (is_turned_on && !strcmp(variable, "JITDUMPDIR") &&
	    (setup_caller_is_in(caller, "libLLVM*") || setup_caller_is_in(caller, PROVIDER)))
		return setup_folder();
	return value;
}

const struct runtime_setup postgresql_setup = {
	.summary = "its JIT is told " SWITCH "=on",
	.answer = answer,
	.entries = {{"_PG_jit_provider_init", PROVIDER, init_provider, &real_init}},
	.unmet = "its LLVM is built without perf support",
};

/* "3_1", the numbers of the query's module and of the function in it. They say nothing of the
 * query, and change with each execution, so all functions of a kind are one. */
static bool is_numbered(struct slice text)
{
	return slice_take_number(&text, "_") && slice_take_number(&text, "") &&
	       text.start == text.end;
}

static bool parse_expression(struct slice text, struct name_builder *to)
{
	return is_numbered(text) &&
	       parse_plain_name((struct slice){text.start - strlen("evalexpr_"), text.start - 1},
				to);
}

static bool parse_deform(struct slice text, struct name_builder *to)
{
	return is_numbered(text) &&
	       parse_plain_name((struct slice){text.start - strlen("deform_"), text.start - 1}, to);
}

/* clang-format off */
static const struct name_form forms[] = {
	{"evalexpr_", "", parse_expression, UNTIERED},
	{"deform_", "", parse_deform, UNTIERED},
	{0},
};
/* clang-format on */

/* The server itself is not folded: its executor is what a query runs. */
static const struct folding_rules folding = {
	.libraries = PATTERNS("libLLVM*.so*"),
	.work[WORK_COMPILER].files = PATTERNS(PROVIDER, "libLLVM*.so*"),
};

const struct runtime postgresql_runtime = {
	.name = "PostgreSQL",
	.files = {PROVIDER},
	.setup = &postgresql_setup,
	.names.own = forms,
	.folding = &folding,
	.fixes[CAUSE_NO_DUMP] = "set " SWITCH "=on",
};
