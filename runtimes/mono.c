/* Mono, as the program `mono` runs it. */
#include "runtimes/descriptor/runtime.h"

#include <stdio.h>

#include "runtimes/setup/diverted_files.h"

#define FLAG "--jitmap"

/* main() asks for this variable once, and puts its words before the arguments. Later requests are
 * the program's. */
static const char *answer(const char *variable, const char *value, const void *caller)
{
	static bool was_asked;
	char *options;

	if (was_asked || strcmp(variable, "MONO_ENV_OPTIONS") != 0 ||
	    !setup_caller_is_in(caller, "mono*"))
		return value;
	was_asked = true;
	if (setup_has_argument(FLAG, NULL) || (value && strstr(value, FLAG)) ||
	    !setup_find_export("mono_main") || !setup_begin() ||
	    asprintf(&options, FLAG " %s", value ? value : "") < 0)
		return value;
	setup_divert_files(caller, SETUP_FRESH_TEXT_MAP);
	return options;
}

const struct runtime_setup mono_setup = {
	.summary = "it is given " FLAG,
	.answer = answer,
	.unmet = "it is embedded in another program",
};

/* "Space.Type:f (int,string)". A type may have spaces only among its generic arguments. */
static bool parse_mono(struct slice text, struct name_builder *to)
{
	const char *open = slice_find(text, " (");
	struct slice head = {text.start, open};
	const char *colon = open ? slice_find(head, ":") : NULL;

	if (!colon || colon == text.start || text.end[-1] != ')' || slice_find(head, "::") ||
	    slice_find((struct slice){open, text.end}, ":"))
		return false;
	name_append_bare(to, text.start, open);
	name_append(to, open + 1, text.end);
	return true;
}

/* Wrappers that hold code which the program has built, such as a compiled expression. */
/* clang-format off */
static const struct name_form forms[] = {
	{"(wrapper dynamic-method) ", "", parse_mono, UNTIERED},
	{"(wrapper ", "", NULL, STUB},
	{0},
};
/* clang-format on */

/* Its trampolines have no common prefix, so any name that is not a method's is taken for one. */
/* clang-format off */
static const struct name_form own_forms[] = {
	{"", "", parse_mono, UNTIERED},
	{"", "", NULL, STUB},
	{0},
};
/* clang-format on */

/* As in "App/<Main>c__AnonStorey0:<>m__0" and "App/<>c__DisplayClass3_0:<Main>b__0". .NET's
 * descriptor has these prefixes, but for the first. */
static const struct serial_prefix serial_prefixes[] = {
	{"AnonStorey", false}, {"__Iterator", false}, {"__async", false}, {0}};

static const struct folding_rules folding = {
	.libraries = PATTERNS("libmono-native.so*", "libMonoPosixHelper.so", "libz.so*"),
	.work[WORK_START_UP].symbols = PATTERNS("mini_init", "mini_cleanup", "mono_runtime_init*"),
	.work[WORK_CLASS_LOADING].symbols =
		PATTERNS("mono_class_init*", "mono_class_setup_*", "mono_class_create_*",
			 "mono_assembly_request_*", "mono_assembly_open*"),
	.work[WORK_COMPILER].symbols = PATTERNS("mini_method_compile", "mono_jit_compile_method*",
						"generic_trampoline_jit"),
	.work[WORK_GC].symbols = PATTERNS("sgen_perform_collection*", "sgen_ensure_free_space",
					  "mono_gc_collect", "GC_collect_or_expand"),
	.work[WORK_GC].threads = PATTERNS("SGen worker"),
};

const struct runtime mono_runtime = {
	.name = "Mono",
	.files = {"mono", "mono-sgen", "mono-boehm", "libmono[sb]*-2.0.so*"},
	.setup = &mono_setup,
	.names = {.generated = forms, .own = own_forms, .serial_prefixes = serial_prefixes},
	.folding = &folding,
	.fixes[CAUSE_NO_DUMP] = "run mono with " FLAG,
	.code_memory = "//anon",
};
