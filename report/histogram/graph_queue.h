/* Builds the call graphs of a histogram's rows ahead, in jobs, and hands them out in order. */
#ifndef REPORT_HISTOGRAM_GRAPH_QUEUE_H
#define REPORT_HISTOGRAM_GRAPH_QUEUE_H

#include "report/histogram/call_graph.h"

/* The queue serves the first `row_count` rows. */
struct graph_queue *graph_queue_create(const struct histogram *histogram, size_t row_count,
				       struct graph_calls *calls,
				       const struct call_graph_options *options);
void graph_queue_destroy(struct graph_queue *queue);

/* Call it for each row that has paths, in order. The graph is valid until the next call. */
const struct call_graph *graph_queue_take(struct graph_queue *queue, const struct row *row);

#endif
