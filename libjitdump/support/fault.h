/* Remembers, for each thread, which of the caller's arguments was wrong. */
#ifndef LIBJITDUMP_SUPPORT_FAULT_H
#define LIBJITDUMP_SUPPORT_FAULT_H

#include "libjitdump/support/internal.h"

/* The text begins with the argument or field, and has no full stop. */
JD_INTERNAL void jd_note_fault(int error, const char *format, ...)
	__attribute__((cold, format(printf, 2, 3)));
/* Returns `error`, which is 0 or a system call's, and keeps an earlier text from being taken for
 * it. */
JD_INTERNAL int jd_system_error(int error);
/* The thread's last text, if it was noted for this error. Otherwise NULL. */
JD_INTERNAL const char *jd_last_fault(int error);

/* These take the arguments of printf(), and give the value for the call to return. */
#define JD_INVALID(...) (jd_note_fault(-EINVAL, __VA_ARGS__), -EINVAL)
#define JD_MISSING(...) (jd_note_fault(-ENOENT, __VA_ARGS__), -ENOENT)
#define JD_UNKNOWN(...) (jd_note_fault(-E2BIG, __VA_ARGS__), -E2BIG)

#endif
