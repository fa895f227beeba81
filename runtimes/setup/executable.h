/* Whether the set-up library can be preloaded into a program, as told by the program's file. These
 * calls are safe after vfork() and in a signal handler. */
#ifndef RUNTIMES_SETUP_EXECUTABLE_H
#define RUNTIMES_SETUP_EXECUTABLE_H

#include <stdbool.h>

enum executable_kind {
	EXECUTABLE_ORDINARY,   /* it loads the library, and starts programs through the C library */
	EXECUTABLE_WITH_ASAN,  /* the same, but AddressSanitizer expects to be its first library */
	EXECUTABLE_STATIC,     /* or written in Go; our library cannot see what it starts */
	EXECUTABLE_FOREIGN,    /* it is for another processor or word size, or is not ELF */
	EXECUTABLE_OTHER_LIBC, /* it does not use glibc 2.34 or later */
	EXECUTABLE_LOADER,     /* it is the dynamic loader, run by hand */
	EXECUTABLE_PRIVILEGED, /* it is set-user-ID or has capabilities, so LD_PRELOAD is ignored */
	EXECUTABLE_UNREADABLE,
	EXECUTABLE_MISSING,
};

struct executable {
	enum executable_kind kind;
	bool has_libjitdump; /* is linked into the file itself, or is a library that it needs */
};

/* For a script, these tell of its interpreter. */
struct executable executable_read(const char *path);

static inline enum executable_kind executable_kind(const char *path)
{
	return executable_read(path).kind;
}

#endif
