/* Runs the descriptors' set-up in a recorded process: before main(), when a variable is asked for,
 * and when a runtime's entry point is looked up. */
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/common/imports.h"
#include "runtimes/preload/next.h"
#include "runtimes/preload/proc_environ.h"
#include "runtimes/setup/handover.h"
#include "runtimes/setup/launch.h"
#include "runtimes/setup/setup.h"

#define IF_PRESENT __attribute__((weak, visibility("hidden")))
#define RUNTIME(name) extern const struct runtime_setup name##_setup IF_PRESENT;
RUNTIMES
#undef RUNTIME

#define RUNTIME(name) &name##_setup,
static const struct runtime_setup *const setups[] = {RUNTIMES};

#define FOR_EACH_SETUP(setup)                                                                      \
	for (size_t setup##_index = 0; setup##_index < sizeof(setups) / sizeof(*setups);           \
	     setup##_index++)                                                                      \
		if (((setup) = setups[setup##_index]))

#define FOR_EACH_ENTRY(entry, setup)                                                               \
	for (const struct setup_entry *(entry) = (setup)->entries;                                 \
	     (entry) < (setup)->entries + SETUP_MAX_ENTRIES && (entry)->symbol; (entry)++)

/* The library is linked against no version of glibc, so any version can load it. But before 2.34,
 * libc.so lacks functions that it calls. MemorySanitizer would take the library's stack for
 * uninitialised. */
static bool can_work_here(void)
{
	return strverscmp(gnu_get_libc_version(), "2.34") >= 0 && !setup_find_export("__msan_init");
}

/* Returns false for a symbol of the same name in another library, or in a second copy of the
 * runtime. */
static bool wraps(const struct setup_entry *entry, void *real)
{
	Dl_info found;

	if (!real || !dladdr(real, &found) ||
	    fnmatch(entry->library, basename(found.dli_fname), 0) != 0 ||
	    (*entry->real && *entry->real != real))
		return false;
	*entry->real = real;
	return true;
}

static void start_setups(void)
{
	const struct runtime_setup *setup;

	FOR_EACH_SETUP(setup)
	{
		if (setup->start)
			setup->start();
		/* For a host that is linked against the runtime. */
		FOR_EACH_ENTRY(entry, setup)
		{
			if (wraps(entry, exports_find(_r_debug.r_map, entry->symbol)))
				import_redirect(entry->symbol, entry->wrapper, NULL);
		}
	}
}

/* The program may be rebuilt or removed as soon as it has ended. */
static void hand_over_program(void)
{
	setup_path path;
	ssize_t length = readlink("/proc/self/exe", path, sizeof(path) - 1);

	path[length > 0 ? length : 0] = '\0';
	handover_file(setup_folder(), path);
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	static setup_path folder;
	int saved_errno = errno;

	/* If the user preloads the C library itself, the C library's constructor runs after this
	 * one. */
	bool has_libc_started = __environ;

	(void)count;
	if (!has_libc_started)
		__environ = environment;
	if (!launch_read_folder(folder))
		return;
	bool works = has_libc_started && can_work_here();

	if (!works || !launch_must_pass_on())
		launch_remove_traces(has_libc_started && __environ == environment);
	if (works) {
		proc_environ_trim();
		setup_init(folder, arguments);
		hand_over_program();
		start_setups();
	}
	errno = saved_errno;
}

REPLACEMENT char *getenv(const char *name)
{
	const char *value = NEXT(getenv)(name);
	const struct runtime_setup *setup;

	if (!setup_folder())
		return (char *)value;
	int saved_errno = errno;

	FOR_EACH_SETUP(setup)
	{
		if (setup->answer)
			value = setup->answer(name, value, __builtin_return_address(0));
	}
	errno = saved_errno;
	return (char *)value;
}

static __attribute__((noinline)) void *find_wrapper(void *handle, const char *name)
{
	const struct runtime_setup *setup;

	if (!setup_folder() || handle == RTLD_NEXT)
		return NULL;
	FOR_EACH_SETUP(setup)
	{
		FOR_EACH_ENTRY(entry, setup)
		{
			if (same_text(name, entry->symbol) &&
			    wraps(entry, NEXT(dlsym)(handle, name)))
				return entry->wrapper;
		}
	}
	return NULL;
}

/* RTLD_NEXT and RTLD_DEFAULT depend on the return address, so the last call must be a tail call.
 * mk/descriptors.mk sets the compiler's flags for that. */
REPLACEMENT void *dlsym(void *restrict handle, const char *restrict name)
{
	void *wrapper = find_wrapper(handle, name);

	if (wrapper)
		return wrapper;
	return NEXT(dlsym)(handle, name);
}

static __attribute__((noinline)) void hand_over_library(const char *path)
{
	int saved_errno = errno;

	if (path && setup_folder())
		handover_file(setup_folder(), path);
	errno = saved_errno;
}

/* The search path and the namespace depend on the return address, so this ends in a tail call
 * too. */
REPLACEMENT void *dlopen(const char *file, int mode)
{
	hand_over_library(file);
	return NEXT(dlopen)(file, mode);
}
