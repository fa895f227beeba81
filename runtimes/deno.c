/* Deno. Its code has V8's names, which node.c reads. */
#include "runtimes/deno/emitted_scripts.h"
#include "runtimes/descriptor/runtime.h"
#include "runtimes/setup/diverted_files.h"

#include <stdio.h>

#define NAME "Deno"
#define SWITCH "DENO_V8_FLAGS"
#define FLAGS "--perf-prof,--interpreted-frames-native-stack"
/* --perf-prof also turns on V8's log, which would go to the current folder. */
#define NO_LOG "--logfile=" SETUP_DISCARDED_FILE ",--no-logfile-per-isolate"

static bool user_mentions(const char *word, const char *variable)
{
	char pattern[64];

	snprintf(pattern, sizeof(pattern), "--v8-flags=*%s*", word);
	return strstr(variable, word) || setup_has_argument(pattern, NULL);
}

/* With these, the user has chosen a dump or a log, our flags contradict theirs, or V8 prints the
 * value of each flag. */
static bool user_has_chosen(const char *variable)
{
	static const char *const words[] = {"prof",  "-log",	    "jitless",
					    "-lite", "interpreted", "contradict",
					    "help",  "flag-values", "flag_values"};

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (user_mentions(words[i], variable))
			return true;
	}
	return false;
}

/* Deno would take our answer for a value that the environment has, and so ignore the file's. */
static bool is_in_env_file(void)
{
	for (char *const *word = setup_arguments(); *word; word++) {
		const char *file = strchr(*word, '=');

		if (!strncmp(*word, "--env", strlen("--env")) &&
		    setup_file_holds(file ? file + 1 : ".env", SWITCH))
			return true;
	}
	return false;
}

/* Deno asks once, before it starts V8. Any later question is the program's. */
static const char *answer(const char *variable, const char *value, const void *caller)
{
	static bool was_asked;
	const char *own = value ? value : "";
	char *flags;

	if (strcmp(variable, SWITCH) != 0 || was_asked)
		return value;
	was_asked = true;
	if (!setup_program_is("deno*") || user_has_chosen(own) || is_in_env_file() ||
	    !setup_begin() || asprintf(&flags, FLAGS "," NO_LOG "%s%s", *own ? "," : "", own) < 0)
		return value;
	setup_divert_files(caller, SETUP_DUMP);
	deno_copy_source_maps(caller);
	return flags;
}

const struct runtime_setup deno_setup = {
	.summary = "it is told " SWITCH "=" FLAGS,
	.answer = answer,
	.unmet = "its own V8 flags choose a profiler, a log or no JIT, or are in an --env-file",
};

const struct runtime deno_runtime = {
	.name = NAME,
	.files = {"deno"},
	.frames = FRAMES_KEPT,
	.code_memory = "//anon",
	.setup = &deno_setup,
	.folding = &v8_folding,
	.fixes[CAUSE_NO_DUMP] =
		"set " SWITCH "=--perf-prof, and run it in a folder that it can write to",
};
