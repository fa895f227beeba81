#include "report/call_tree.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/tier.h"

/* One for each set of places that count as the same. */
struct call_label {
	const char *text;
	size_t order;
	/* While a node is being split: its paths that go on to this label. */
	struct weight weight;
	size_t next_path;
	bool kept;
};

void call_tree_init(struct call_tree *tree, const struct histogram *histogram,
		    const struct call_tree_options *options)
{
	size_t stacks = histogram->event->stacks.count;

	*tree = (struct call_tree){.histogram = histogram, .options = options};
	tree->label_by_place =
		allocate(histogram->profile->places.count, sizeof(*tree->label_by_place));
	tree->paths = allocate(stacks, sizeof(*tree->paths));
	tree->sorted = allocate(stacks, sizeof(*tree->sorted));
}

void call_tree_deinit(struct call_tree *tree)
{
	free(tree->nodes.items);
	free(tree->label_by_place);
	free(tree->branches.items);
	free(tree->paths);
	free(tree->sorted);
	interner_deinit(&tree->labels);
	buffer_deinit(&tree->scratch);
	arena_deinit(&tree->label_arena);
	arena_deinit(&tree->node_arena);
}

/* The label's text, and after its NUL whatever else tells it from others. */
static void format_label(struct call_tree *tree, struct place *place, struct buffer *out)
{
	struct places *places = &tree->histogram->profile->places;
	bool merged = histogram_sorts_by(tree->histogram->options, SORT_FUNCTION);
	const char *function = (merged ? place_source_function : place_function)(places, place);
	enum call_key key = tree->options->key;

	if (function)
		text_escape(out, function);
	else
		buffer_printf(out, "%#" PRIx64, place->frame->shown_position);
	if (function &&
	    (key == CALL_KEY_ADDRESS || (key == CALL_KEY_SRCLINE && place_source(place)))) {
		buffer_text(out, " ");
		place_print_line(out, place);
	}
	buffer_string(out, place->inlined && !merged ? " (inlined)" : "");
	if (!function || key == CALL_KEY_ADDRESS) {
		buffer_uint(out, (uintptr_t)place->frame->image, 8);
		buffer_uint(out, place->frame->shown_position, 8);
	}
}

static struct call_label *create_label(struct call_tree *tree, struct place *place)
{
	tree->scratch.size = 0;
	format_label(tree, place, &tree->scratch);
	struct interned *entry = intern(&tree->labels, tree->scratch.data, tree->scratch.size);
	struct call_label label = {.text = entry->key, .order = tree->labels.table.count};

	if (!entry->value)
		entry->value = arena_copy(&tree->label_arena, &label, sizeof(label));
	return entry->value;
}

/* NULL at the path's end. */
static struct call_label *label_of(struct call_tree *tree, struct path path)
{
	struct place *place = path_head(tree->histogram, path);

	if (place && !tree->label_by_place[place->id])
		tree->label_by_place[place->id] = create_label(tree, place);
	return place ? tree->label_by_place[place->id] : NULL;
}

static int compare_branches(const void *left, const void *right)
{
	const struct call_label *a = *(struct call_label *const *)left;
	const struct call_label *b = *(struct call_label *const *)right;
	int order = compare_u64(b->weight.period, a->weight.period);

	if (!order)
		order = strcmp(a->text, b->text);
	return order ? order : compare_u64(a->order, b->order);
}

static bool reaches(const struct call_tree *tree, uint64_t period, uint64_t whole)
{
	return (double)period * 100 >= (double)whole * tree->options->threshold;
}

bool call_tree_shows(const struct call_tree *tree, uint64_t period)
{
	return reaches(tree, period, tree->histogram->event->total.period);
}

/* Leaves the number of each branch's paths in its `next_path`. */
static void weigh_branches(struct call_tree *tree, struct call_node *node)
{
	tree->branches.count = 0;
	for (size_t i = 0; i < node->path_count; i++) {
		struct path path = tree->paths[node->first_path + i];
		struct call_label *label = label_of(tree, path);

		if (label && !label->next_path++)
			array_push(&tree->branches, label);
		weight_add(label ? &label->weight : &node->self,
			   path_stack(tree->histogram, path)->weight);
	}
	array_sort(&tree->branches, compare_branches);
}

static struct call_node *add_node(struct call_tree *tree, const struct call_node *contents)
{
	struct call_node *node = arena_copy(&tree->node_arena, contents, sizeof(*node));

	array_push(&tree->nodes, node);
	return node;
}

/* Gives the end of the children's paths, which follow each other within the node's. */
static size_t add_children(struct call_tree *tree, struct call_node *node)
{
	uint64_t whole = tree->options->relative ? node->total.period - node->self.period
						 : tree->histogram->event->total.period;
	struct call_node **link = &node->first_child;
	size_t end = node->first_path;

	for (size_t i = 0; i < tree->branches.count; i++) {
		struct call_label *label = tree->branches.items[i];
		struct call_node child = {
			.label = label->text,
			.total = label->weight,
			.sole = label->next_path == node->path_count,
			.parent = node,
			.first_path = end,
			.path_count = label->next_path,
		};

		label->kept = reaches(tree, label->weight.period, whole);
		if (!label->kept)
			continue;
		*link = add_node(tree, &child);
		link = &(*link)->next;
		label->next_path = end;
		end += child.path_count;
	}
	return end;
}

/* Hands the node's paths on to its children, each one place shorter. */
static void split(struct call_tree *tree, struct call_node *node)
{
	weigh_branches(tree, node);
	size_t first = node->first_path, end = add_children(tree, node);

	for (size_t i = first; end > first && i < first + node->path_count; i++) {
		struct path path = tree->paths[i];
		struct call_label *label = label_of(tree, path);

		if (label && label->kept)
			tree->sorted[label->next_path++] =
				(struct path){path.stack, path.skipped + 1};
	}
	memcpy(tree->paths + first, tree->sorted + first, (end - first) * sizeof(*tree->paths));
	for (size_t i = 0; i < tree->branches.count; i++) {
		tree->branches.items[i]->weight = (struct weight){0};
		tree->branches.items[i]->next_path = 0;
	}
}

const struct call_node *call_tree_build(struct call_tree *tree, const struct row *row)
{
	struct call_node root = {.path_count = row->paths.count};

	arena_deinit(&tree->node_arena);
	tree->nodes.count = 0;
	for (size_t i = 0; i < row->paths.count; i++) {
		tree->paths[i] = row->paths.items[i];
		weight_add(&root.total, path_stack(tree->histogram, tree->paths[i])->weight);
	}
	add_node(tree, &root);
	if (tree->options->relative || call_tree_shows(tree, root.total.period)) {
		for (size_t i = 0; i < tree->nodes.count; i++)
			split(tree, tree->nodes.items[i]);
	}
	return tree->nodes.items[0];
}
