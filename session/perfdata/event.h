/* The attributes of a recorded event. */
#ifndef SESSION_PERFDATA_EVENT_H
#define SESSION_PERFDATA_EVENT_H

#include "session/perfdata/recording.h"

/* Fills `attr` from `raw_attr`. */
void event_decode_attr(struct event *event, bool swap);
/* A name for a recording that describes no events; allocated. */
char *event_default_name(const struct perf_event_attr *attr);

#endif
