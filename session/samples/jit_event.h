/* What a runtime reports of its own work, such as a collection. */
#ifndef SESSION_SAMPLES_JIT_EVENT_H
#define SESSION_SAMPLES_JIT_EVENT_H

#include "session/dump/side_event.h"
#include "session/space/mapping.h"

/* A span of time, or a mark if `start` equals `end`. The strings are empty if not given. */
struct jit_event {
	uint64_t start, end; /* on the recording's clock */
	enum jitdump_event_kind kind;
	uint32_t pid;
	uint32_t tid; /* 0 if it concerns all threads, or if its thread is not known */
	const char *name, *function, *detail;
	uint64_t address;
	const struct mapping *code; /* the JIT function at that address, or NULL */
	/* The source of that address. The session leaves these for a view to fill in. */
	const char *file; /* NULL if not known */
	uint32_t line;
};

#endif
