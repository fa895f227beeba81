/* Builds the call graph of one row from its paths, and leaves out the branches below a threshold.
 * Neither this code nor its users may recurse, since a graph is as deep as the deepest stack. */
#ifndef REPORT_HISTOGRAM_CALL_GRAPH_H
#define REPORT_HISTOGRAM_CALL_GRAPH_H

#include "report/histogram/graph_calls.h"
#include "report/histogram/histogram.h"

struct call_graph_options {
	enum call_key key;
	double threshold; /* in percent */
	/* The threshold is a share of a node and its siblings together, not of the event. */
	bool relative;
};

struct call_graph_node {
	const char *label;	    /* escaped; NULL in the root */
	struct source_frame *frame; /* one of the frames that have this label */
	struct weight total;
	struct weight self; /* the paths that end here */
	bool sole;	    /* all of the parent's paths continue to this node */
	struct call_graph_node *parent, *first_child, *next; /* the heaviest child comes first */

	/* The samples that a preorder walk passes before this node; it breaks ties. */
	uint64_t rank;
	size_t first_path, path_count;
};

/* As struct path, with an index in `call_graph.calls`, or after those in `call_graph.copies`. */
struct graph_path {
	uint32_t call;
	uint32_t frame; /* the id of the call's frame */
	struct weight weight;
};

/* Builds the graphs of one histogram's rows, one at a time. */
struct call_graph {
	const struct histogram *histogram;
	const struct call_graph_options *options;
	ARRAY(struct call_graph_node *) nodes; /* the current graph; parents come before children */

	ARRAY(struct call_branch) branches;
	uint32_t *branch_by_label; /* the index in `branches` plus 1, or 0 */
	struct graph_calls *calls;
	ARRAY(struct detached_call) detached; /* see detach_whole_paths() */
	ARRAY(struct graph_call) copies;      /* of the detached calls */
	uint32_t *detached_by_call; /* by index in `calls`: the index in `detached` plus 1, or 0 */
	/* The paths of the node that is being split, moved one call onwards. */
	ARRAY(struct graph_path) heads;
	/* The paths of the nodes in the current level, and in the next. */
	ARRAY(struct graph_path) paths, deeper_paths;
	struct arena node_arena;
};

void call_graph_init(struct call_graph *tree, const struct histogram *histogram,
		     struct graph_calls *calls, const struct call_graph_options *options);
void call_graph_deinit(struct call_graph *tree);

/* Returns the root, which stands for the row itself. The graph is valid until the next call. */
const struct call_graph_node *call_graph_build(struct call_graph *tree, const struct row *row);
/* Whether the row's graph is worth a job. */
bool call_graph_is_heavy(const struct call_graph *tree, const struct row *row);
/* Whether `node`, a child of the root, is a call that was inlined into the row's symbol. Such a
 * node must be shown, since the row names only the function that holds the code. */
bool call_graph_is_inlined_in_row(const struct call_graph *tree, const struct call_graph_node *node,
				  const struct row *row);
/* Whether `period`, as a share of the event, reaches the threshold. */
bool call_graph_shows(const struct call_graph *tree, uint64_t period);

#endif
