#include "report/histogram/call_graph.h"

/* While a node is being split: the sum of the node's paths that continue to one label. */
struct call_branch {
	struct weight weight;
	size_t next_path;
	uint32_t label;
};

/* How many paths ahead a loop prefetches. */
#define AHEAD 8

/* A row that has this share of the event has a graph that is worth a job. */
#define HEAVY_SHARE 0.001

struct detached_call {
	struct weight weight;
	uint32_t call, copy; /* as for call_at() */
	uint32_t callee_count;
};

void call_graph_init(struct call_graph *tree, const struct histogram *histogram,
		     struct graph_calls *calls, const struct call_graph_options *options)
{
	*tree = (struct call_graph){.histogram = histogram, .calls = calls, .options = options};
}

void call_graph_deinit(struct call_graph *tree)
{
	free(tree->nodes.items);
	free(tree->branch_by_label);
	free(tree->branches.items);
	free(tree->copies.items);
	free(tree->detached_by_call);
	free(tree->detached.items);
	free(tree->heads.items);
	free(tree->paths.items);
	free(tree->deeper_paths.items);
	arena_deinit(&tree->node_arena);
}

/* The indexes after those of the shared calls stand for the graph's own copies. */
static const struct graph_call *call_at(const struct call_graph *tree, size_t index)
{
	size_t shared = tree->calls->count;

	return index < shared ? &tree->calls->items[index] : &tree->copies.items[index - shared];
}

static uint32_t label_of(struct call_graph *tree, const struct graph_path *path)
{
	int64_t label = call_labels_find(&tree->calls->labels, path->frame);

	return label >= 0 ? label
			  : call_labels_add(&tree->calls->labels, tree->calls->frames[path->frame]);
}

static int compare_branches(const void *left, const void *right, void *context)
{
	const struct call_label *labels = context;
	const struct call_branch *a = left, *b = right;
	int order = compare_u64(b->weight.period, a->weight.period);

	if (!order)
		order = strcmp(labels[a->label].text, labels[b->label].text);
	return order ? order : compare_u64(a->label, b->label);
}

static bool reaches(const struct call_graph *tree, uint64_t period, uint64_t whole)
{
	return (double)period * 100 >= (double)whole * tree->options->threshold;
}

bool call_graph_shows(const struct call_graph *tree, uint64_t period)
{
	return reaches(tree, period, tree->histogram->event->total.period);
}

static bool has_branches(const struct call_graph *tree, const struct row *row)
{
	return tree->options->relative || call_graph_shows(tree, row->in_paths.period);
}

bool call_graph_is_heavy(const struct call_graph *tree, const struct row *row)
{
	double whole = (double)tree->histogram->event->total.period;

	return row->paths.count && has_branches(tree, row) &&
	       (double)row->in_paths.period >= whole * HEAVY_SHARE;
}

bool call_graph_is_inlined_in_row(const struct call_graph *tree, const struct call_graph_node *node,
				  const struct row *row)
{
	/* Under the key function, an inlined call's samples go to a row of its own. */
	return node->frame->inlined && !row_frame(row)->inlined &&
	       !histogram_sorts_by(tree->histogram, &function_key);
}

static void add_head(struct call_graph *tree, uint32_t call, struct weight weight)
{
	array_push(&tree->heads, ((struct graph_path){call, call_at(tree, call)->frame, weight}));
}

/* The call's total without the whole paths that were detached from it. */
static struct weight remaining_weight(const struct call_graph *tree, size_t call)
{
	uint32_t number = call < tree->calls->count ? tree->detached_by_call[call] : 0;
	struct weight total = call_at(tree, call)->total;

	return number ? weight_less(total, tree->detached.items[number - 1].weight) : total;
}

/* Moves a path one call onwards, and adds the results to `heads`: its caller, or each of its
 * callees. */
static void advance(struct call_graph *tree, struct graph_path path)
{
	const struct graph_call *call = call_at(tree, path.call);

	if (!tree->histogram->options->callers_first) {
		if (call->caller != NO_CALL && call_at(tree, call->caller)->caller != NO_CALL)
			add_head(tree, call->caller, path.weight);
		return;
	}
	for (size_t i = call->first_callee; i < call->first_callee + call->callee_count; i++) {
		struct weight weight = remaining_weight(tree, i);

		if (weight.samples)
			add_head(tree, i, weight);
	}
}

static void advance_all(struct call_graph *tree, const struct graph_path *paths, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * AHEAD < count) {
			size_t callee = call_at(tree, paths[i + AHEAD].call)->first_callee;

			__builtin_prefetch(call_at(tree, paths[i + 2 * AHEAD].call));
			if (callee < tree->calls->count) {
				__builtin_prefetch(&tree->calls->items[callee]);
				__builtin_prefetch(&tree->detached_by_call[callee]);
			}
		}
		advance(tree, paths[i]);
	}
}

/* Adds the branch if it is missing. */
static struct call_branch *branch_of(struct call_graph *tree, uint32_t label)
{
	uint32_t *number = &tree->branch_by_label[label];

	if (!*number) {
		array_push(&tree->branches, (struct call_branch){.label = label});
		*number = tree->branches.count;
	}
	return &tree->branches.items[*number - 1];
}

/* Groups `heads` by label into `branches`. Each one's `next_path` is left holding its number of
 * paths. */
static void weigh_branches(struct call_graph *tree, struct call_graph_node *node)
{
	tree->branches.count = 0;
	node->self = node->total;
	for (size_t i = 0; i < tree->heads.count; i++) {
		const struct graph_path *path = &tree->heads.items[i];
		struct call_branch *branch = branch_of(tree, label_of(tree, path));

		branch->next_path++;
		weight_add(&branch->weight, path->weight);
		node->self = weight_less(node->self, path->weight);
	}
}

static struct call_graph_node *add_node(struct call_graph *tree,
					const struct call_graph_node *contents)
{
	struct call_graph_node *node = arena_copy(&tree->node_arena, contents, sizeof(*node));

	array_push(&tree->nodes, node);
	return node;
}

static void keep_heavy_branches(struct call_graph *tree, uint64_t whole)
{
	struct call_branch *branches = tree->branches.items;
	size_t kept = 0;

	for (size_t i = 0; i < tree->branches.count; i++) {
		tree->branch_by_label[branches[i].label] = 0;
		if (reaches(tree, branches[i].weight.period, whole))
			branches[kept++] = branches[i];
	}
	tree->branches.count = kept;
	if (kept > 1)
		qsort_r(branches, kept, sizeof(*branches), compare_branches,
			tree->calls->labels.all.items);
	for (size_t i = 0; i < kept; i++)
		tree->branch_by_label[branches[i].label] = i + 1;
}

/* Adds a child for each branch that reaches the threshold, and reserves room for its paths in
 * `deeper_paths`. */
static void add_children(struct call_graph *tree, struct call_graph_node *node)
{
	uint64_t whole = tree->options->relative ? node->total.period - node->self.period
						 : tree->histogram->event->total.period;
	struct call_graph_node **link = &node->first_child;
	uint64_t rank = node->rank;

	keep_heavy_branches(tree, whole);
	for (size_t i = 0; i < tree->branches.count; i++) {
		struct call_branch *branch = &tree->branches.items[i];
		const struct call_label *label = &tree->calls->labels.all.items[branch->label];
		struct call_graph_node child = {
			.label = label->text,
			.frame = label->frame,
			.total = branch->weight,
			.sole = branch->weight.samples == node->total.samples,
			.parent = node,
			.rank = rank,
			.first_path = tree->deeper_paths.count,
			.path_count = branch->next_path,
		};

		*link = add_node(tree, &child);
		link = &(*link)->next;
		branch->next_path = child.first_path;
		rank += child.total.samples;
		for (size_t j = 0; j < child.path_count; j++)
			array_push(&tree->deeper_paths, (struct graph_path){0});
	}
}

/* Gives the node its children, and distributes `heads` among them. */
static void split(struct call_graph *tree, struct call_graph_node *node)
{
	weigh_branches(tree, node);
	add_children(tree, node);
	for (size_t i = 0; node->first_child && i < tree->heads.count; i++) {
		struct graph_path path = tree->heads.items[i];
		uint32_t number = tree->branch_by_label[label_of(tree, &path)];

		if (number)
			tree->deeper_paths.items[tree->branches.items[number - 1].next_path++] =
				path;
	}
	for (size_t i = 0; i < tree->branches.count; i++)
		tree->branch_by_label[tree->branches.items[i].label] = 0;
	tree->heads.count = 0;
}

static void split_level_by_level(struct call_graph *tree)
{
	split(tree, tree->nodes.items[0]);
	for (size_t i = 1; i < tree->nodes.count;) {
		__typeof__(tree->paths) spare = tree->paths;

		tree->paths = tree->deeper_paths;
		tree->deeper_paths = spare;
		tree->deeper_paths.count = 0;
		for (size_t end = tree->nodes.count; i < end; i++) {
			struct call_graph_node *node = tree->nodes.items[i];

			advance_all(tree, tree->paths.items + node->first_path, node->path_count);
			split(tree, node);
		}
	}
	tree->deeper_paths.count = 0;
}

/* Lists the call and those of its callers that `detached` lacks, callers first, and returns the
 * call's entry. */
static struct detached_call *detach(struct call_graph *tree, uint32_t wanted)
{
	const struct graph_call *calls = tree->calls->items;
	uint32_t *numbers = tree->detached_by_call;
	size_t first = tree->detached.count;

	for (uint32_t i = wanted; i != NO_CALL && !numbers[i]; i = calls[i].caller)
		array_push(&tree->detached, (struct detached_call){.call = i});
	struct detached_call *listed = tree->detached.items;

	for (size_t i = first, j = tree->detached.count; i + 1 < j; i++) {
		struct detached_call outer = listed[--j];

		listed[j] = listed[i];
		listed[i] = outer;
	}
	for (size_t i = first; i < tree->detached.count; i++)
		numbers[listed[i].call] = i + 1;
	return &listed[numbers[wanted] - 1];
}

static struct detached_call *detached_caller(const struct call_graph *tree,
					     const struct detached_call *callee)
{
	uint32_t caller = tree->calls->items[callee->call].caller;

	return caller == NO_CALL ? NULL : &tree->detached.items[tree->detached_by_call[caller] - 1];
}

/* Puts a copy of each detached call in `copies`, with the detached weight. */
static void copy_detached(struct call_graph *tree)
{
	size_t next = tree->calls->count;

	for (size_t i = 0; i < tree->detached.count; i++)
		array_push(&tree->copies, (struct graph_call){0});
	for (size_t i = 0; i < tree->detached.count; i++) {
		struct detached_call *each = &tree->detached.items[i];
		struct detached_call *caller = detached_caller(tree, each);

		each->copy =
			caller ? call_at(tree, caller->copy)->first_callee + --caller->callee_count
			       : next++;
		struct graph_call *copy = &tree->copies.items[each->copy - tree->calls->count];

		*copy = tree->calls->items[each->call];
		copy->total = each->weight;
		copy->first_callee = next;
		copy->callee_count = each->callee_count;
		next += each->callee_count;
	}
}

/* With callers first, a whole path is shown from the root, and must not also count below the row's
 * own calls. So its weight is moved into a copy of its calls, until restore_whole_paths(). */
static void detach_whole_paths(struct call_graph *tree, const struct row *row)
{
	for (size_t i = 0; i < row->paths.count; i++) {
		const struct path *path = &row->paths.items[i];

		if (path->whole)
			weight_add(
				&detach(tree, tree->calls->index_by_call[path->call->id])->weight,
				path->weight);
	}
	for (size_t i = tree->detached.count; i--;) {
		const struct detached_call *each = &tree->detached.items[i];
		struct detached_call *caller = detached_caller(tree, each);

		if (caller) {
			weight_add(&caller->weight, each->weight);
			caller->callee_count++;
		}
	}
	copy_detached(tree);
	for (size_t i = tree->detached.count; i--;) {
		if (!detached_caller(tree, &tree->detached.items[i]))
			advance(tree, (struct graph_path){.call = tree->detached.items[i].copy});
	}
}

static void restore_whole_paths(struct call_graph *tree)
{
	for (size_t i = 0; i < tree->detached.count; i++)
		tree->detached_by_call[tree->detached.items[i].call] = 0;
	tree->copies.count = tree->detached.count = 0;
}

const struct call_graph_node *call_graph_build(struct call_graph *tree, const struct row *row)
{
	bool callers_first = tree->histogram->options->callers_first;

	arena_deinit(&tree->node_arena);
	tree->nodes.count = 0;
	const struct call_graph_node *root =
		add_node(tree, &(struct call_graph_node){.total = row->in_paths});

	if (!has_branches(tree, row))
		return root;
	if (!tree->branch_by_label) {
		graph_calls_await(tree->calls);
		tree->branch_by_label =
			allocate(tree->calls->frame_count, sizeof(*tree->branch_by_label));
		tree->detached_by_call =
			allocate(tree->calls->count, sizeof(*tree->detached_by_call));
	}
	if (callers_first)
		detach_whole_paths(tree, row);
	for (size_t i = 0; i < row->paths.count; i++) {
		const struct path *path = &row->paths.items[i];

		if (!callers_first || !path->whole)
			add_head(tree, tree->calls->index_by_call[path->call->id], path->weight);
	}
	split_level_by_level(tree);
	restore_whole_paths(tree);
	return root;
}
