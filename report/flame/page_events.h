/* The page's data about the runtimes' events. page/events.js reads it. */
#ifndef REPORT_FLAME_PAGE_EVENTS_H
#define REPORT_FLAME_PAGE_EVENTS_H

#include "report/flame/page_table.h"
#include "report/frames/jit_events.h"
#include "report/output/json.h"

/* Adds members to the open object, and the table "events". `origin` is in microseconds. */
void page_events_put(const struct jit_events *events, uint64_t origin, struct json *json,
		     struct page_tables *tables);

#endif
