/* Prints a row's call graph in the styles of perf's -g. */
#ifndef REPORT_HISTOGRAM_CALL_GRAPH_TEXT_H
#define REPORT_HISTOGRAM_CALL_GRAPH_TEXT_H

#include "report/histogram/call_graph.h"
#include "report/output/output.h"

enum graph_style {
	GRAPH_TREE, /* "graph", or "fractal" if `tree.relative` is set */
	GRAPH_FLAT,
	GRAPH_FOLDED,
	GRAPH_NONE,
};

enum graph_value {
	GRAPH_PERCENT,
	GRAPH_PERIOD,
	GRAPH_COUNT,
};

struct call_graph_text_options {
	enum graph_style style;
	enum graph_value value;
	size_t limit; /* the most branches of a node, or paths of a row; 0 for no limit */
	struct call_graph_options tree;
};

/* `tree` holds the row's graph. `separator` goes between the frames of a folded path. */
struct error *call_graph_print(const struct call_graph *tree, const struct row *row,
			       const struct call_graph_text_options *options, const char *separator,
			       struct output *out);

#endif
