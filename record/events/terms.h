/* What stands between an event's slashes, and after its colon. */
#ifndef RECORD_EVENTS_TERMS_H
#define RECORD_EVENTS_TERMS_H

#include "record/events/event.h"

/* "period=1000,call-graph=fp". `pmu` is NULL for an event that was not named by its PMU. */
struct error *terms_apply(struct chosen_event *event, const char *pmu, const char *terms);
/* "upp" */
struct error *modifiers_apply(struct chosen_event *event, const char *modifiers);

#endif
