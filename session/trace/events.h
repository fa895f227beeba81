/* The events whose samples are made from a trace. */
#ifndef SESSION_TRACE_EVENTS_H
#define SESSION_TRACE_EVENTS_H

#include "session/trace/options.h"
#include "session/trace/setup.h"
#include "session/trace/step.h"

/* NULL where none is wanted. */
struct trace_events {
	const struct event *instructions, *branches, *transactions;
	const struct event *notices[STEP_PSB + 1]; /* by the kind of step */
	const struct event *pebs; /* the first whose samples the processor puts into the trace */
};

/* Appends them to the recording's events, which move. */
struct trace_events trace_events_add(struct recording *recording, const struct trace_setup *setup,
				     const struct trace_options *options);

#endif
