/* Events that the kernel knows by number. */
#ifndef RECORD_EVENTS_NAMES_H
#define RECORD_EVENTS_NAMES_H

#include <linux/perf_event.h>
#include <stdbool.h>

/* Sets type and config for a hardware, software, cache or raw (r1a8) event. */
bool event_by_name(const char *name, struct perf_event_attr *attr);

#endif
