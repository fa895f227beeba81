/* A thread's markers: one for each compilation, and then one for each of the runtime's events. */
#ifndef REPORT_EXPORT_FIREFOX_MARKERS_H
#define REPORT_EXPORT_FIREFOX_MARKERS_H

#include "report/export/firefox/column_table.h"
#include "report/frames/tier.h"

#define MARKER_TITLE "Compile"
/* The category of the runtime's events follows those of the tiers. */
#define EVENT_CATEGORY TIER_COUNT

struct marker {
	const char *name;
	const struct mapping *mapping;
	uint64_t time, size;
	enum tier tier;
};

struct event_marker {
	const struct jit_event *event;
	uint64_t start, end;
	const char *title;
	int64_t title_row; /* in the thread's strings */
};

/* All zeros is an empty list. Add the markers, start them, set the rows, and write them. */
struct markers {
	ARRAY(struct marker) list;
	ARRAY(struct event_marker) events;
	/* In the thread's strings: the title's row, and that of the first name, which the other
	 * names follow. */
	int64_t title_row, first_name_row;

	struct marker_job *jobs;
	size_t job_count;
	struct column_table table;
};

void markers_deinit(struct markers *markers);
/* `time` counts from the profile's start. */
void markers_add(struct markers *markers, const struct mapping *mapping, uint64_t time);
/* So do `start` and `end`. */
void markers_add_event(struct markers *markers, const struct jit_event *event, uint64_t start,
		       uint64_t end);
/* Starts to read the tiers from the names, in the background. */
void markers_start(struct markers *markers);
/* Adds "markers" to the thread's object, which is open. */
void markers_write(struct markers *markers, struct array_writer *writer);

/* The JSON array that describes the markers. */
extern const char marker_schema[];

#endif
