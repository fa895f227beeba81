/* The tables of `report --jit` about the runtimes' events. */
#ifndef REPORT_JIT_EVENTS_H
#define REPORT_JIT_EVENTS_H

#include "report/frames/jit_events.h"

/* Prints nothing if there are no events. `max_rows` holds for each kind of event. */
void jit_report_print_events(const struct jit_events *events, size_t max_rows, struct buffer *out);

#endif
