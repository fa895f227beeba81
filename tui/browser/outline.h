/* A histogram's rows, each with a tree of its callers or callees that can be opened and closed. */
#ifndef TUI_BROWSER_OUTLINE_H
#define TUI_BROWSER_OUTLINE_H

#include "report/histogram/call_graph.h"

/* A row, or a call below it. A row's nodes are stored in one array, in preorder. */
struct outline_node {
	const struct row *row;
	const struct call_graph_node *call; /* NULL for the row itself */
	size_t size; /* the number of nodes in its subtree, itself included */
	size_t indent;
	/* A call that has all its parent's samples opens and closes with the parent. This is the
	 * distance back to the node that heads such a chain, or 0. */
	size_t from_head;
	bool is_open;
};

struct outline_row {
	const struct row *row;
	struct outline_node *nodes; /* holds only the row's own node until it is first opened */
	size_t rank;		    /* the row's index in the histogram */
	bool is_grown;
	bool is_hidden;
};

struct outline_line {
	struct outline_row *owner;
	size_t index; /* in `owner->nodes` */
};

struct outline {
	struct histogram histogram;
	struct call_graph_options tree_options;
	struct graph_calls calls;
	struct call_graph tree;
	double threshold; /* lighter calls are left out; in percent of their row */
	ARRAY(struct outline_row) rows;
	ARRAY(struct outline_line) lines; /* the visible ones */
	struct arena arena;
};

static inline struct outline_node *outline_node_at(struct outline_line line)
{
	return &line.owner->nodes[line.index];
}

/* The outline must not move, and the options must outlive it. Call outline_list() next. */
void outline_init(struct outline *outline, struct profile *profile,
		  const struct event_profile *event, size_t members,
		  const struct histogram_options *rows, const struct call_graph_options *trees);
void outline_deinit(struct outline *outline);

/* Brings `lines` up to date. */
void outline_list(struct outline *outline);
void outline_sort(struct outline *outline, bool by_self);

bool outline_can_open(const struct outline *outline, struct outline_line line);
/* Opens or closes a line and, with `deep`, everything below it. Returns the line that heads its
 * chain. */
struct outline_line outline_fold(struct outline *outline, struct outline_line line, bool open,
				 bool deep);

#endif
