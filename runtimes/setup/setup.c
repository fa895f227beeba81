#include "runtimes/setup/setup.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtimes/setup/exports.h"
#include "runtimes/setup/file_bytes.h"

static const char *recorders_folder;
static char **process_arguments;

void setup_init(const char *folder, char **arguments)
{
	recorders_folder = folder;
	process_arguments = arguments;
}

const char *setup_folder(void)
{
	return recorders_folder;
}

bool setup_begin(void)
{
	if (!recorders_folder || !setup_folder_is_live(recorders_folder) ||
	    access(recorders_folder, W_OK))
		return false;
	if (setup_largest_file() != RLIM_INFINITY)
		setup_note("the size of its files is limited, and a dump could end it; raise "
			   "'ulimit -f'");
	return setup_largest_file() == RLIM_INFINITY;
}

bool setup_can_map_dumps(void)
{
	setup_path path;
	bool can_map = setup_find_copy(recorders_folder, SETUP_LIBRARY, path);

	if (!can_map)
		setup_note("it cannot map a dump in the recorder's folder; set TMPDIR to a folder "
			   "that is not mounted noexec");
	return can_map;
}

void setup_claim(const char *runtime)
{
	setup_log(recorders_folder, SETUP_LOG_CLAIM, runtime);
}

void setup_note(const char *text)
{
	setup_log(recorders_folder, SETUP_LOG_NOTE, text);
}

/* pthread_atfork() is not in libc.so. It is a wrapper of this that the linker adds. */
extern int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
			     void *library);

void setup_on_fork(void (*in_child)(void))
{
	__register_atfork(NULL, NULL, in_child, NULL);
}

void *setup_load_agent(const char *name, const char *symbol)
{
	setup_path path;

	if (!setup_find_installed(recorders_folder, name, path) &&
	    !setup_find_copy(recorders_folder, name, path)) {
		snprintf(path, sizeof(path), "%s is not installed; build it with make", name);
		setup_note(path);
		return NULL;
	}
	void *agent = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	void *function = agent ? dlsym(agent, symbol) : NULL;
	const char *failure = dlerror();

	if (!function && failure)
		setup_note(failure);
	return function;
}

char *const *setup_arguments(void)
{
	return process_arguments;
}

bool setup_has_argument(const char *pattern, const char *next)
{
	for (char **word = process_arguments; *word; word++) {
		if (!fnmatch(pattern, *word, 0) &&
		    (!next || (word[1] && !fnmatch(next, word[1], 0))))
			return true;
	}
	return false;
}

bool setup_program_is(const char *pattern)
{
	char path[PATH_MAX];
	ssize_t length = readlink(SETUP_PROGRAM_FILE, path, sizeof(path) - 1);

	path[length > 0 ? length : 0] = '\0';
	return !fnmatch(pattern, basename(path), 0);
}

const void *setup_find_export(const char *symbol)
{
	return exports_find(_r_debug.r_map, symbol);
}

bool setup_caller_is_in(const void *caller, const char *pattern)
{
	Dl_info info;

	return dladdr(caller, &info) && !fnmatch(pattern, basename(info.dli_fname), 0);
}

static int matches(struct dl_phdr_info *library, size_t size, void *pattern)
{
	(void)size;
	return !fnmatch(pattern, basename(library->dlpi_name), 0);
}

bool setup_has_library(const char *pattern)
{
	return dl_iterate_phdr(matches, (void *)pattern);
}

bool setup_file_holds(const char *path, const char *text)
{
	struct file_bytes file;

	if (!file_bytes_map(path, &file))
		return false;
	bool holds = file_bytes_contain(file, text, strlen(text));

	file_bytes_unmap(file);
	return holds;
}
