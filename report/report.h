/* Where the time went, as the tables of `perf report --stdio`: one for each event. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "report/call_graph.h"
#include "report/columns.h"

struct report_options {
	struct histogram_options rows;
	struct column_options columns;
	struct graph_options graph;
	double percent_limit; /* lighter rows are left out */
	bool headings;
};

/* Runs the session. */
struct error *report_print(struct session *session, const struct stack_options *stacks,
			   const struct report_options *options, struct output *out);

#endif
