/* The process's dump, which all threads write, and which may be closed and opened again. */
#ifndef AGENT_V8_DESCRIBE_DUMP_H
#define AGENT_V8_DESCRIBE_DUMP_H

#include <jitdump.h>
#include <stdbool.h>

/* Calls of these two must not overlap. `dir` may be NULL. dump_open() returns 0 or a negative errno
 * value, which is -EBUSY if V8 writes a dump itself. */
int dump_open(const char *dir);
void dump_close(void);

/* 0 while the dump is closed, and a new number each time that it is opened. */
unsigned dump_generation(void);

/* Keeps the dump open until dump_release(). The result is NULL, which libjitdump takes for a writer
 * that is turned off, if that generation has ended. Call no function of V8 meanwhile. */
struct jitdump_writer *dump_acquire(unsigned generation);
void dump_release(void);

/* Does nothing if that generation has ended. It includes dump_check(). */
void dump_write_event(unsigned generation, const struct jitdump_event *event);

/* Tells the user, once, if `error` is not 0. */
void dump_check(int error);

#endif
