#include "tui/browser/outline.h"

#include "report/profile/weight.h"

void outline_init(struct outline *outline, struct profile *profile,
		  const struct event_profile *event, size_t members,
		  const struct histogram_options *rows, const struct call_graph_options *trees)
{
	*outline = (struct outline){.tree_options.key = trees->key, .threshold = trees->threshold};
	graph_calls_init(&outline->calls, profile, event, rows, trees->key);
	histogram_init(&outline->histogram, profile, event, members, rows);
	call_graph_init(&outline->tree, &outline->histogram, &outline->calls,
			&outline->tree_options);
	for (size_t i = 0; i < outline->histogram.rows.count; i++) {
		struct outline_node own = {.row = outline->histogram.rows.items[i], .size = 1};
		struct outline_row row = {own.row, arena_copy(&outline->arena, &own, sizeof(own)),
					  .rank = i};

		array_push(&outline->rows, row);
	}
}

void outline_deinit(struct outline *outline)
{
	call_graph_deinit(&outline->tree);
	graph_calls_deinit(&outline->calls);
	histogram_deinit(&outline->histogram);
	free(outline->rows.items);
	free(outline->lines.items);
	arena_deinit(&outline->arena);
}

void outline_list(struct outline *outline)
{
	outline->lines.count = 0;
	for (size_t i = 0; i < outline->rows.count; i++) {
		struct outline_row *row = &outline->rows.items[i];

		for (size_t j = 0; !row->is_hidden && j < row->nodes->size;) {
			const struct outline_node *node = &row->nodes[j];

			array_push(&outline->lines, ((struct outline_line){row, j}));
			j += node->is_open || node->from_head ? 1 : node->size;
		}
	}
}

static int compare_ranks(const void *left, const void *right)
{
	const struct outline_row *a = left, *b = right;

	return compare_u64(a->rank, b->rank);
}

static int compare_selves(const void *left, const void *right)
{
	const struct outline_row *a = left, *b = right;
	int order = compare_u64(b->row->shares->self.period, a->row->shares->self.period);

	return order ? order : compare_ranks(a, b);
}

void outline_sort(struct outline *outline, bool by_self)
{
	array_sort(&outline->rows, by_self ? compare_selves : compare_ranks);
}

/* When callees are shown, the stacks that end in the row are left out, since they would be shown
 * from their outermost frame. */
static bool takes_path(const struct outline *outline, const struct path *path)
{
	return !path->whole || !outline->histogram.options->callers_first;
}

static bool is_one_function(const struct outline *outline)
{
	return histogram_sorts_by(&outline->histogram, &symbol_key) ||
	       histogram_sorts_by(&outline->histogram, &function_key);
}

bool outline_can_open(const struct outline *outline, struct outline_line line)
{
	const struct row *row = line.owner->row;

	if (line.owner->is_grown)
		return outline_node_at(line)->size > 1 && !outline_node_at(line)->from_head;
	for (size_t i = 0; i < row->paths.count; i++) {
		const struct path *path = &row->paths.items[i];

		if (takes_path(outline, path) && (outline->histogram.options->callers_first ||
						  path->call->depth > is_one_function(outline)))
			return true;
	}
	return false;
}

/* Builds the row's call graph, and returns the node whose children go directly below the row. */
static const struct call_graph_node *build_tree(struct outline *outline, const struct row *row)
{
	struct row part = {.in_paths = row->in_paths};

	for (size_t i = 0; i < row->paths.count; i++) {
		if (takes_path(outline, &row->paths.items[i]))
			array_push(&part.paths, row->paths.items[i]);
	}
	outline->tree_options.threshold =
		outline->threshold / 100 *
		percent_of(row->in_paths.period, outline->histogram.event->total.period);
	const struct call_graph_node *root = call_graph_build(&outline->tree, &part);
	const struct call_graph_node *first = root->first_child;

	free(part.paths.items);
	if (!first || first->next || !is_one_function(outline))
		return root;
	return call_graph_is_inlined_in_row(&outline->tree, first, row) ? root : first;
}

static struct outline_node node_for(struct outline *outline, const struct call_graph_node *node,
				    const struct outline_node *parent)
{
	bool is_link = node->sole && parent->call;

	return (struct outline_node){
		.row = parent->row,
		.call = arena_copy(&outline->arena, node, sizeof(*node)),
		.indent = parent->indent + !is_link,
		.from_head = is_link ? parent->from_head + 1 : 0,
	};
}

static void grow(struct outline *outline, struct outline_row *row)
{
	const struct call_graph_node *root = build_tree(outline, row->row), *node = root;
	struct outline_node *nodes =
		arena_allocate(&outline->arena, outline->tree.nodes.count * sizeof(*nodes));
	AUTO_FREE size_t *open = allocate(outline->tree.nodes.count, sizeof(*open));
	size_t count = 1, depth = 0;

	nodes[0] = row->nodes[0];
	for (;;) {
		if (node->first_child) {
			node = node->first_child;
			depth++;
		} else {
			for (; node != root && !node->next; node = node->parent, depth--)
				nodes[open[depth]].size = count - open[depth];
			nodes[open[depth]].size = count - open[depth];
			if (node == root)
				break;
			node = node->next;
		}
		open[depth] = count;
		nodes[count++] = node_for(outline, node, &nodes[open[depth - 1]]);
	}
	row->nodes = nodes;
	row->is_grown = true;
}

struct outline_line outline_fold(struct outline *outline, struct outline_line line, bool open,
				 bool deep)
{
	if (open && !line.owner->is_grown)
		grow(outline, line.owner);
	line.index -= outline_node_at(line)->from_head;
	struct outline_node *head = outline_node_at(line);

	for (size_t i = 0; i < (deep ? head->size : 1); i++)
		head[i].is_open = open;
	return line;
}
