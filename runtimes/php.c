/* PHP, with the JIT of its opcode cache. */
#include "agent/common/imports.h"
#include "runtimes/descriptor/runtime.h"

#include <dlfcn.h>

#include "runtimes/setup/diverted_files.h"

#define SETTING "opcache.jit_debug"
/* PHP looks this up when it has loaded an extension, and before it starts it. */
#define EXTENSION_ENTRY "zend_extension_entry"

enum {
	DEBUG_TEXT_MAP = 16,
	DEBUG_DUMP = 32,
};

static int (*real_on_modify)(void *entry, void *value, size_t offset, void *globals, void *unused,
			     int stage);
static void (*real_get_configuration)(void *call, void *result);

/* Where the JIT keeps the setting's number. PHP gives these to the setting's handler. */
static size_t flags_offset;
static void *flags_globals;
static void *(*thread_globals)(int id, void *thread); /* only in a thread-safe build */

static intptr_t added_flag;

static intptr_t *debug_flags(void)
{
	char *globals =
		thread_globals ? thread_globals(*(int *)flags_globals, NULL) : flags_globals;

	return (void *)(globals + flags_offset);
}

/* The program can reach the number through these two only. Neither sees the added flag. */
static int on_modify(void *entry, void *value, size_t offset, void *globals, void *unused,
		     int stage)
{
	if (!added_flag) {
		flags_offset = offset;
		flags_globals = globals;
		return real_on_modify(entry, value, offset, globals, unused, stage);
	}
	*debug_flags() &= ~added_flag;
	int result = real_on_modify(entry, value, offset, globals, unused, stage);

	*debug_flags() |= added_flag;
	return result;
}

static void get_configuration(void *call, void *result)
{
	if (added_flag)
		*debug_flags() &= ~added_flag;
	real_get_configuration(call, result);
	if (added_flag)
		*debug_flags() |= added_flag;
}

/* No symbol leads to the cache's tables of settings and functions. */
static void wrap_cache(const void *in_cache)
{
	if (real_on_modify)
		return;
	real_on_modify = import_replace_in_table(SETTING, on_modify, in_cache);
	if (real_on_modify)
		real_get_configuration = import_replace_in_table("opcache_get_configuration",
								 get_configuration, in_cache);
}

/* Before PHP 8.5, the cache is a library of its own. Other look-ups end in a tail call, because
 * RTLD_NEXT depends on the return address. */
static void *dlsym_for_php(void *handle, const char *name)
{
	if (strcmp(name, EXTENSION_ENTRY) != 0)
		return dlsym(handle, name);
	void *entry = dlsym(handle, name);

	if (entry)
		wrap_cache(entry);
	return entry;
}

/* The cache calls this when the settings have been read, before it starts its JIT. */
static int after_startup(void)
{
	if (!flags_globals || !real_get_configuration ||
	    *debug_flags() & (DEBUG_TEXT_MAP | DEBUG_DUMP) || !setup_begin())
		return 0;
	setup_divert_files(real_on_modify, SETUP_TEXT_MAP);
	added_flag = DEBUG_TEXT_MAP;
	*debug_flags() |= added_flag;
	return 0;
}

/* PHP's dump is not used. Its code is from before traces are linked, and each record names the
 * worker that compiled it, although all workers share the code. */
static void start(void)
{
	int (**callback)(void) = (void *)setup_find_export("zend_post_startup_cb");

	if (!callback || *callback || !import_redirect("dlsym", dlsym_for_php, callback))
		return;
	thread_globals = setup_find_export("ts_resource_ex");
	wrap_cache(callback);
	*callback = after_startup;
}

const struct runtime_setup php_setup = {
	.summary = "its JIT, if that is on, is told " SETTING "=16",
	.start = start,
	.unmet = "it is a module of another program",
};

/* "7$f$12": a trace's number, its function and its first line. */
static bool parse_php_trace(struct slice text, struct name_builder *to)
{
	const char *first = slice_find(text, "$"), *last = slice_find_last(text, "$");

	return first != last && parse_plain_name((struct slice){first + 1, last}, to);
}

/* clang-format off */
static const struct name_form forms[] = {
	{"JIT$$", "", NULL, STUB},
	{"JIT$", "", parse_plain_name, UNTIERED},
	{"TRACE-", "", parse_php_trace, UNTIERED},
	{0},
};
/* clang-format on */

/* clang-format off */
static const struct name_form native_forms[] = {
	{"execute_ex", "", parse_empty_name, ANY_FUNCTION},
	{"ZEND_", "_HANDLER", NULL, INTERPRETER},
	{0},
};
/* clang-format on */

static const struct folding_rules folding = {
	.libraries =
		PATTERNS("opcache.so", "libpcre2-8.so*", "libonig.so*", "libz.so*", "libssl.so*",
			 "libcrypto.so*", "libxml2.so*", "libsqlite3.so*", "libicu*.so*"),
	.work[WORK_START_UP].symbols = PATTERNS("php_module_startup", "php_module_shutdown"),
	.work[WORK_BYTECODE_COMPILER].symbols =
		PATTERNS("compile_file", "zend_compile*", "zend_optimize_script"),
	.work[WORK_COMPILER].symbols =
		PATTERNS("zend_jit_script", "zend_jit_op_array", "zend_jit_compile_*_trace"),
	.work[WORK_GC].symbols = PATTERNS("zend_gc_collect_cycles"),
};

const struct runtime php_runtime = {
	.name = "PHP",
	.files = {"php", "php[0-9-]*", "libphp*.so"},
	.setup = &php_setup,
	.names = {.generated = forms, .native = native_forms},
	.folding = &folding,
	.fixes[CAUSE_NO_DUMP] = "run php with -d " SETTING "=16",
	.fixes[CAUSE_INTERPRETED] = "run php with -d opcache.enable_cli=1 -d opcache.jit=tracing "
				    "-d opcache.jit_buffer_size=32M, which gives hot code names",
	.code_memory = "/* (deleted)",
	.shares_frame_of = "execute_ex",
};
