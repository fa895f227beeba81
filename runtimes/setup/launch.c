#include "runtimes/setup/launch.h"

#include <alloca.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jitdump_format.h"
#include "runtimes/setup/executable.h"
#include "runtimes/setup/path_search.h"

#define FOLDER_ENTRY LAUNCH_FOLDER_VARIABLE "="
#define PRELOAD_ENTRY "LD_PRELOAD="
/* Without ASAN_OPTION, AddressSanitizer aborts a program in which it is not the first library. The
 * quotes tell our option apart from the same option of the user's. */
#define ASAN_ENTRY "ASAN_OPTIONS="
#define ASAN_OPTION "verify_asan_link_order='no'"
#define RECORDER_ENTRY JITDUMP_RECORDER_VARIABLE "="
#define ADDED_ENTRIES 4

/* A static program passes LD_PRELOAD on to any kind of program. glibc's loader expands $PLATFORM,
 * so a 32-bit program gets an empty 32-bit library. musl's loader does not expand it, finds no such
 * file, and stays silent. */
#define ANY_PLATFORM "-$PLATFORM.so"

/* The caller's stack may be small, so a larger environment gets a mapping. */
#define MOST_ON_STACK 4096

/* After vfork() and exec, the mapping stays in the parent, whose next launch removes it. */
static _Thread_local struct {
	void *start;
	size_t size;
} mapping __attribute__((tls_model("initial-exec")));

static void unmap(void)
{
	if (mapping.size)
		munmap(mapping.start, mapping.size);
	mapping.size = 0;
}

static void *map(size_t size)
{
	unmap();
	mapping.start =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mapping.size = mapping.start == MAP_FAILED ? 0 : size;
	return mapping.start;
}

static bool has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* The loader obeys the last of several entries. */
static char **find_entry(char *const *environment, const char *prefix)
{
	char *const *found = NULL;

	for (; environment && *environment; environment++)
		found = has_prefix(*environment, prefix) ? environment : found;
	return (char **)found;
}

static const char *value_of(char *const *environment, const char *prefix, const char *otherwise)
{
	char **entry = find_entry(environment, prefix);

	return entry ? *entry + strlen(prefix) : otherwise;
}

static struct executable executable_on_path(const char *name)
{
	struct path_search search = path_search_begin(value_of(__environ, "PATH=", NULL), name);
	struct executable found = {.kind = EXECUTABLE_MISSING};
	char path[1024];

	while (found.kind == EXECUTABLE_MISSING && path_search_next(&search, path, sizeof(path))) {
		if (!*path)
			return (struct executable){.kind = EXECUTABLE_UNREADABLE};
		if (!access(path, X_OK))
			found = executable_read(path);
	}
	return found;
}

static struct executable executable_of(const struct launch *launch)
{
	if (launch->searches && !strchr(launch->file, '/'))
		return executable_on_path(launch->file);
	return executable_read(launch->file);
}

static bool find_installed(const char *folder, const char *link, setup_path library)
{
	return setup_find_installed(folder, link, library) && !strpbrk(library, " :$");
}

/* A static program may outlive the recorder's folder, so it is given only the installed library. */
static bool find_for_static(const char *folder, setup_path library)
{
	if (!find_installed(folder, SETUP_FOR_STATIC, library) ||
	    strlen(library) + sizeof(ANY_PLATFORM) > SETUP_PATH_SIZE)
		return false;
	stpcpy(strrchr(library, '.'), ANY_PLATFORM);
	return true;
}

/* Leaves the environment alone if a recorder inside the recording has set its own folder, or if the
 * loader would list our library, as it does for ldd and LD_DEBUG. */
static bool is_left_alone(char *const *environment)
{
	return find_entry(environment, FOLDER_ENTRY) ||
	       find_entry(environment, "LD_TRACE_LOADED_OBJECTS=") ||
	       *value_of(environment, "LD_DEBUG=", "");
}

static bool choose_library(const char *folder, const struct launch *launch,
			   enum executable_kind kind, setup_path library)
{
	switch (kind) {
	case EXECUTABLE_ORDINARY:
	case EXECUTABLE_WITH_ASAN:
		return setup_folder_is_live(folder) &&
		       (find_installed(folder, SETUP_LIBRARY, library) ||
			setup_find_copy(folder, SETUP_LIBRARY, library));
	case EXECUTABLE_STATIC:
		return setup_folder_is_live(folder) && find_for_static(folder, library);
	case EXECUTABLE_PRIVILEGED:
		if (setup_folder_is_live(folder))
			setup_log(folder, SETUP_LOG_PRIVILEGED, launch->file);
		return false;
	default:
		return false;
	}
}

/* Adds `word` to a variable's list, building the new entry in `text`. Returns the byte after that
 * entry. */
static char *add_word(char **environment, const char *prefix, const char *word, char *text)
{
	char **entry = find_entry(environment, prefix);
	char *end = entry ? stpcpy(stpcpy(text, *entry), ":") : stpcpy(text, prefix);

	if (!entry) {
		for (entry = environment; *entry;)
			entry++;
		entry[1] = NULL;
	}
	*entry = text;
	return stpcpy(end, word) + 1;
}

/* `library` is NULL if none is to be preloaded. With `tells_libjitdump`, the variable that the
 * library would answer for is set. */
static int start_extended(const char *folder, const char *library, bool may_meet_asan,
			  bool tells_libjitdump, const struct launch *launch,
			  char *const *environment)
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	size_t list_size = (count + ADDED_ENTRIES + 1) * sizeof(char *);
	size_t size = list_size +
		      sizeof(FOLDER_ENTRY PRELOAD_ENTRY ASAN_ENTRY ASAN_OPTION RECORDER_ENTRY) +
		      2 * ADDED_ENTRIES + 2 * strlen(folder) + (library ? strlen(library) : 0) +
		      strlen(value_of(environment, PRELOAD_ENTRY, "")) +
		      strlen(value_of(environment, ASAN_ENTRY, ""));
	/* cppcheck-suppress allocaCalled ; malloc() is not safe after vfork() */
	char **extended = size <= MOST_ON_STACK ? alloca(size) : map(size);

	if (extended == MAP_FAILED)
		return launch->start(launch, environment);
	for (size_t i = 0; i < count; i++)
		extended[i] = environment[i];
	extended[count] = NULL;
	char *text = (char *)extended + list_size;

	if (tells_libjitdump)
		text = add_word(extended, RECORDER_ENTRY, folder, text);
	if (library) {
		text = add_word(extended, PRELOAD_ENTRY, library, text);
		if (may_meet_asan)
			text = add_word(extended, ASAN_ENTRY, ASAN_OPTION, text);
		add_word(extended, FOLDER_ENTRY, folder, text);
	}
	int failure = launch->start(launch, extended);

	unmap();
	return failure == E2BIG ? launch->start(launch, environment) : failure;
}

int launch_program(const char *folder, const struct launch *launch, char *const *environment)
{
	int saved_errno = errno, cancel_state;
	setup_path library;

	/* open() and close() are cancellation points, and exec is not. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	struct executable program = folder && launch->file && !is_left_alone(environment)
					    ? executable_of(launch)
					    : (struct executable){.kind = EXECUTABLE_MISSING};
	bool preloads = choose_library(folder, launch, program.kind, library);
	bool tells_libjitdump =
		program.has_libjitdump &&
		(program.kind == EXECUTABLE_STATIC || program.kind == EXECUTABLE_OTHER_LIBC) &&
		!find_entry(environment, RECORDER_ENTRY) && setup_folder_is_live(folder);

	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	if (!preloads && !tells_libjitdump)
		return launch->start(launch, environment);
	return start_extended(folder, preloads ? library : NULL,
			      program.kind != EXECUTABLE_ORDINARY, tells_libjitdump, launch,
			      environment);
}

/* A program may look for the auxiliary vector after the end of the initial environment, so that end
 * must not move. The entries before `entry` move up instead, and the slot that is left at the front
 * repeats an entry. */
static void remove_entry(char **entry, bool is_initial)
{
	static char empty[] = "";

	if (is_initial) {
		memset(*entry, 0, strlen(*entry));
		memmove(__environ + 1, __environ, (entry - __environ) * sizeof(*entry));
		*__environ = __environ[1] ? __environ[1] : empty;
		__environ++;
	} else {
		while ((entry[0] = entry[1]))
			entry++;
	}
}

/* Undoes add_word() for the last word that holds `mark`. A launcher may have added more since. */
static void remove_word(const char *prefix, const char *mark, bool is_initial)
{
	char **entry = find_entry(__environ, prefix);
	char *value = entry ? *entry + strlen(prefix) : NULL, *start = NULL;

	for (char *at = value; at && (at = strstr(at, mark)); at++)
		start = at;
	if (!start)
		return;
	char *end = start + strcspn(start, ": ,");

	while (start > value && !strchr(": ", start[-1]))
		start--;
	if (start == value && !*end) {
		remove_entry(entry, is_initial);
		return;
	}
	if (start > value)
		start--;
	else
		end++;
	size_t size = strlen(end) + 1;

	memmove(start, end, size);
	memset(start + size, 0, end - start);
}

bool launch_read_folder(setup_path folder)
{
	const char *value = value_of(__environ, FOLDER_ENTRY, NULL);

	return value && strlen(value) < SETUP_PATH_SIZE && stpcpy(folder, value);
}

bool launch_must_pass_on(void)
{
	return strstr(value_of(__environ, PRELOAD_ENTRY, ""), SETUP_LIBRARY_STEM ANY_PLATFORM) &&
	       executable_kind("/proc/self/exe") == EXECUTABLE_STATIC;
}

void launch_remove_traces(bool is_initial)
{
	remove_entry(find_entry(__environ, FOLDER_ENTRY), is_initial);
	remove_word(ASAN_ENTRY, ASAN_OPTION, is_initial);
	remove_word(PRELOAD_ENTRY, SETUP_LIBRARY_STEM, is_initial);
}
