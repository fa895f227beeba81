/* PHP, with the JIT of its opcode cache. */
#include "runtimes/descriptor/runtime.h"

#include <link.h>
#include <stdio.h>

#include "runtimes/setup/diverted_files.h"

#define SETTING "opcache.jit_debug"

enum {
	DEBUG_TEXT_MAP = 16,
	DEBUG_DUMP = 32,
	STAGE_STARTUP = 1,
};

/* These layouts have been the same since PHP 7. */
struct zend_string {
	uint32_t references, type;
	uintptr_t hash;
	size_t length;
	char text[24];
};

struct zend_ini_entry {
	struct zend_string *name;
	void *unused[15];
};

struct zend_ini_entry_def {
	const char *name;
	int (*on_modify)(struct zend_ini_entry *entry, struct zend_string *value, void *first,
			 void *second, void *third, int stage);
	void *arguments[3];
};

static bool is_in_segment(const struct dl_phdr_info *object, uintptr_t address, size_t size,
			  uint32_t flag)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & flag &&
		    segment->p_memsz >= size &&
		    address - object->dlpi_addr - segment->p_vaddr <= segment->p_memsz - size)
			return true;
	}
	return false;
}

/* The cache is a library of its own, or a part of the program. No symbol leads to its table of
 * settings, so its data is searched for the setting's name and handler. */
static int find_definition(struct dl_phdr_info *object, size_t size, void *result)
{
	(void)size;
	if (*object->dlpi_name && strcmp(basename(object->dlpi_name), "opcache.so") != 0)
		return 0;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		for (uintptr_t at = (start + sizeof(at) - 1) & -sizeof(at);
		     segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		     at + sizeof(struct zend_ini_entry_def) <= start + segment->p_filesz;
		     at += sizeof(at)) {
			/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			const struct zend_ini_entry_def *found = (const void *)at;

			if (found->name &&
			    is_in_segment(object, (uintptr_t)found->name, sizeof(SETTING), PF_R) &&
			    !memcmp(found->name, SETTING, sizeof(SETTING)) &&
			    is_in_segment(object, (uintptr_t)found->on_modify, 1, PF_X)) {
				*(const struct zend_ini_entry_def **)result = found;
				return 1;
			}
		}
	}
	return 0;
}

/* The cache calls this when the settings have been read, before it starts its JIT. Only the
 * setting's handler gets the new value, so ini_get() still gives the old one. */
static int after_startup(void)
{
	intptr_t (*number_of)(const char *name, size_t length, int original) =
		setup_find_export("zend_ini_long");
	const char *(*text_of)(const char *name, size_t length, int original) =
		setup_find_export("zend_ini_string");
	const struct zend_ini_entry_def *definition = NULL;

	if (!number_of || !text_of || !text_of(SETTING, strlen(SETTING), 0))
		return 0;
	intptr_t flags = number_of(SETTING, strlen(SETTING), 0);

	if (flags & (DEBUG_TEXT_MAP | DEBUG_DUMP) ||
	    !dl_iterate_phdr(find_definition, &definition) || !setup_begin())
		return 0;
	struct zend_string name = {1, .length = strlen(SETTING), .text = SETTING},
			   value = {.references = 1};

	value.length =
		snprintf(value.text, sizeof(value.text), "%ld", (long)flags | DEBUG_TEXT_MAP);
	setup_divert_files(definition, SETUP_TEXT_MAP);
	definition->on_modify(&(struct zend_ini_entry){.name = &name}, &value,
			      definition->arguments[0], definition->arguments[1],
			      definition->arguments[2], STAGE_STARTUP);
	return 0;
}

/* PHP's dump is not used. Its code is from before traces are linked, and each record names the
 * worker that compiled it, although all workers share the code. */
static void start(void)
{
	int (**callback)(void) = (void *)setup_find_export("zend_post_startup_cb");

	if (callback && !*callback)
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
	.code_memory = "/* (deleted)",
	.shares_frame_of = "execute_ex",
};
