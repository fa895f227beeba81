/* Tracepoints, as tracefs describes them. */
#ifndef RECORD_EVENTS_TRACEPOINTS_H
#define RECORD_EVENTS_TRACEPOINTS_H

#include "record/events/event.h"

/* Appends an event for each tracepoint that matches; both parts may have wildcards. */
struct error *tracepoints_add(event_list *events, const char *system, const char *name);
/* The body of FEATURE_TRACING_DATA; nothing if no event is a tracepoint. */
void tracepoints_describe(const event_list *events, struct buffer *out);

#endif
