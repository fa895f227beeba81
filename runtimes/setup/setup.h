/* How a descriptor turns on its runtime's dump. This code runs inside the recorded process, in the
 * library that `record` preloads. It may use the C library and the calls below, but nothing of
 * base/. It must print nothing and leave nothing that the program can see. */
#ifndef RUNTIMES_SETUP_SETUP_H
#define RUNTIMES_SETUP_SETUP_H

#include <stdbool.h>
#include <stddef.h>

#include "runtimes/setup/recorder_dir.h"

#define SETUP_MAX_ENTRIES 4
#define SETUP_PROGRAM_FILE "/proc/self/exe"

/* A function of a runtime's library that is called to start the runtime, or a part of it. */
struct setup_entry {
	const char *symbol;
	const char *library; /* a pattern for its base name */
	void *wrapper;	     /* the host calls this in its place */
	void **real;	     /* set before the wrapper is called */
};

/* Every hook is optional. Hooks are called in every recorded process, so each must first check that
 * its runtime is there. */
struct runtime_setup {
	const char *summary; /* what set-up does, for `record -v` */
	const char *unmet;   /* why a process of this runtime may not have been set up */

	/* Runs before main(). */
	void (*start)(void);
	/* Filters getenv(): `value` is the variable's real value or NULL, and the result is what
	 * getenv() returns. The environment is not changed, so the program and its children do not
	 * see the answer. `caller` is an address in the code that asks. */
	const char *(*answer)(const char *variable, const char *value, const void *caller);
	struct setup_entry entries[SETUP_MAX_ENTRIES];
};

/* For the preloaded library's constructor. The arguments must last. A NULL folder ends all set-up.
 */
void setup_init(const char *folder, char **arguments);
/* The recorder's folder, or NULL if this process is not recorded. */
const char *setup_folder(void);

/* Call it before anything is turned on. False if the recording has ended, or this process cannot
 * write to the recorder's folder. */
bool setup_begin(void);
/* Whether a dump in the recorder's folder can be mapped as code. If not, it logs a note. */
bool setup_can_map_dumps(void);
/* Tells the recorder that set-up has turned on the runtime's built-in writer, so the next dump of
 * this process is the recorder's to remove. `runtime` is the descriptor's name. */
void setup_claim(const char *runtime);
/* Tells the recorder why this process has no names. */
void setup_note(const char *text);
/* Registers a function to be called in each child that this process forks. */
void setup_on_fork(void (*in_child)(void));
/* Loads an agent and returns one of its functions. On failure it logs a note and returns NULL. */
void *setup_load_agent(const char *name, const char *symbol);

/* The process's arguments, from its name to a NULL. */
char *const *setup_arguments(void);
/* Whether an argument matches the pattern, and the one after it matches `next` unless that is NULL.
 */
bool setup_has_argument(const char *pattern, const char *next);
/* Whether the base name of the executable matches, whatever link it was started through. */
bool setup_program_is(const char *pattern);
/* The address of a symbol that the program or a loaded library exports, or NULL. */
const void *setup_find_export(const char *symbol);
/* Whether the binary that contains `caller` has a base name that matches. */
bool setup_caller_is_in(const void *caller, const char *pattern);
/* Whether a library whose base name matches the pattern is loaded. */
bool setup_has_library(const char *pattern);
bool setup_file_holds(const char *path, const char *text);

#endif
