/* The runtimes' events that pass a view's filters: collections, deoptimisations and the like. */
#ifndef REPORT_FRAMES_JIT_EVENTS_H
#define REPORT_FRAMES_JIT_EVENTS_H

#include "report/frames/source_frames.h"

/* All zeros is an empty list. */
struct jit_events {
	/* Once finished, they are in order of their start, and those with `code` have its source
	 * function, file and line. Equal strings are equal pointers. */
	ARRAY(struct jit_event) list;
	uint64_t elapsed; /* the nanoseconds of the recording that lie in --time */

	struct interner strings;
};

/* What the filters chose. */
struct jit_event_choice {
	const struct ranges *times; /* sorted */
	/* By pid, the processes in which a thread was chosen; NULL if all threads were. */
	const struct table *processes;
};

void jit_events_deinit(struct jit_events *events);
/* Copies the event and its strings. */
void jit_events_add(struct jit_events *events, const struct jit_event *event);
/* Call it after the session has run. It drops what lies outside the recording or the choice, and
 * cuts spans to the chosen times. */
void jit_events_finish(struct jit_events *events, struct session *session,
		       struct source_frames *frames, struct jit_event_choice choice);

/* Appends "GC: scavenge", or only the name of an event of a JIT's own kind. It is not escaped. */
void jit_event_title(const struct jit_event *event, struct buffer *out);

#endif
