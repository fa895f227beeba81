/* A dense copy of an event's call tree. The graph of each row walks much of the tree, and all of
 * them share one copy. A job makes it, while the caller sums up the rows. */
#ifndef REPORT_HISTOGRAM_GRAPH_CALLS_H
#define REPORT_HISTOGRAM_GRAPH_CALLS_H

#include "os/job.h"
#include "report/histogram/call_labels.h"
#include "report/histogram/histogram.h"

#define NO_CALL UINT32_MAX

/* The callees of each call are adjacent. */
struct graph_call {
	struct weight total;
	uint32_t frame;	 /* the source frame's id; unused in a root */
	uint32_t caller; /* NO_CALL in a root */
	uint32_t first_callee, callee_count;
};

/* All zeros is unused, and may be released. */
struct graph_calls {
	const struct event_profile *event;
	size_t count, frame_count;
	struct job job;
	struct call_labels labels; /* a graph adds those that it lacks */

	/* Valid after graph_calls_await(). */
	struct graph_call *items;
	uint32_t *index_by_call;      /* by call.id */
	struct source_frame **frames; /* by id; NULL for a frame that no call has */
};

/* `calls` must not move afterwards. */
void graph_calls_init(struct graph_calls *calls, const struct profile *profile,
		      const struct event_profile *event, const struct histogram_options *rows,
		      enum call_key key);
void graph_calls_deinit(struct graph_calls *calls);
void graph_calls_await(struct graph_calls *calls);
/* Labels every call. Building a graph then changes nothing here, so jobs may do it. */
void graph_calls_label_all(struct graph_calls *calls);

#endif
