#include "report/histogram/call_graph_text.h"

#include "base/text.h"

#define TREE_MARGIN 12
#define LEVEL_WIDTH 11

/* The branches of one node, while they are being printed. */
struct level {
	const struct call_graph_node *next;
	size_t printed;
	uint64_t whole;	    /* the period that stands for 100% at this level */
	struct weight rest; /* the weight that has not been printed yet */
};

struct printer {
	const struct call_graph *tree;
	const struct row *row;
	const struct call_graph_text_options *options;
	struct output *out;
	struct buffer margin; /* the bars of the levels above */
	ARRAY(struct level) levels;
	ARRAY(const struct call_graph_node *) ends, path;
};

static void printer_deinit(struct printer *printer)
{
	buffer_deinit(&printer->margin);
	free(printer->levels.items);
	free(printer->ends.items);
	free(printer->path.items);
}

static uint64_t event_period(const struct printer *printer)
{
	return printer->tree->histogram->event->total.period;
}

static void print_value(const struct printer *printer, struct weight weight, uint64_t whole)
{
	enum graph_value value = printer->options->value;
	struct buffer *out = &printer->out->text;

	if (value == GRAPH_PERCENT)
		put_percent(out, percent_of(weight.period, whole));
	else
		put_number(out, value == GRAPH_PERIOD ? weight.period : weight.samples, 10, 0, ' ');
}

static void print_margin(const struct printer *printer)
{
	buffer_bytes(&printer->out->text, printer->margin.data, printer->margin.size);
}

static void print_line(const struct printer *printer, const char *text)
{
	buffer_text(&printer->out->text, text);
	buffer_text(&printer->out->text, "\n");
}

static const struct call_graph_node *sole_child(const struct call_graph_node *node)
{
	return node->first_child && node->first_child->sole ? node->first_child : NULL;
}

static void enter_level(struct printer *printer, const struct call_graph_node *node, uint64_t whole)
{
	struct weight rest = node->total;

	/* In a fractal graph, perf shows the first level as shares of the row, and deeper levels as
	 * shares of the siblings together. */
	if (printer->levels.count) {
		rest.period -= node->self.period;
		rest.samples -= node->self.samples;
	}
	if (printer->options->tree.relative)
		whole = rest.period;
	array_push(&printer->levels, (struct level){node->first_child, 0, whole, rest});
}

/* Prints the node's label, and below it the chain of calls that follows without a fork. Then enters
 * the level of the next fork. */
static void print_run(struct printer *printer, const struct call_graph_node *node)
{
	print_line(printer, node->label);
	while (sole_child(node)) {
		node = node->first_child;
		print_margin(printer);
		print_line(printer, node->label);
	}
	enter_level(printer, node, event_period(printer));
}

static void print_fork(const struct printer *printer, bool last, struct weight weight,
		       uint64_t whole)
{
	print_margin(printer);
	buffer_text(&printer->out->text, last ? " --" : "|--");
	print_value(printer, weight, whole);
	buffer_text(&printer->out->text, "--");
}

static bool has_remainder(const struct printer *printer, const struct level *level)
{
	return printer->options->tree.relative && level->printed && level->rest.period;
}

static void print_branch(struct printer *printer, struct level *level)
{
	const struct call_graph_node *node = level->next;

	level->next = ++level->printed == printer->options->limit ? NULL : node->next;
	level->rest.period -= node->total.period;
	level->rest.samples -= node->total.samples;
	bool last = !node->next && !has_remainder(printer, level);

	print_margin(printer);
	print_line(printer, "|          ");
	print_fork(printer, last, node->total, level->whole);
	buffer_text(&printer->margin, last ? " " : "|");
	buffer_fill(&printer->margin, ' ', LEVEL_WIDTH - 1);
	print_run(printer, node);
}

static void leave_level(struct printer *printer, const struct level *level)
{
	if (has_remainder(printer, level)) {
		print_fork(printer, true, level->rest, level->whole);
		print_line(printer, "[...]");
	}
	if (--printer->levels.count)
		printer->margin.size -= LEVEL_WIDTH;
}

/* If all paths begin with the same calls, those are printed once, as a trunk without a
 * percentage. */
static void print_trunk(struct printer *printer, const struct call_graph_node *root)
{
	const struct call_graph_node *trunk = sole_child(root);

	/* If the row's first key is the symbol, the row itself serves as the trunk's first line. */
	if (trunk && printer->tree->histogram->options->order.keys[0] == &symbol_key &&
	    !call_graph_is_inlined_in_row(printer->tree, trunk, printer->row)) {
		root = trunk;
		trunk = sole_child(root);
	}
	buffer_fill(&printer->margin, ' ', TREE_MARGIN);
	if (!trunk) {
		enter_level(printer, root, event_period(printer));
		return;
	}
	print_margin(printer);
	print_line(printer, "|");
	print_margin(printer);
	buffer_text(&printer->out->text, "---");
	buffer_text(&printer->margin, "   ");
	print_run(printer, trunk);
}

static struct error *print_tree(struct printer *printer, const struct call_graph_node *root)
{
	size_t start = printer->out->text.size;
	struct error *err = NULL;

	print_trunk(printer, root);
	if (printer->out->text.size == start && !printer->levels.items[0].next)
		return NULL;
	while (!err && printer->levels.count) {
		struct level *level = &printer->levels.items[printer->levels.count - 1];

		if (level->next)
			print_branch(printer, level);
		else
			leave_level(printer, level);
		err = output_flush_if_full(printer->out);
	}
	print_line(printer, "");
	return err;
}

static void print_path(struct printer *printer, const struct call_graph_node *end,
		       const char *separator)
{
	struct buffer *out = &printer->out->text;
	bool folded = printer->options->style == GRAPH_FOLDED;

	printer->path.count = 0;
	for (const struct call_graph_node *node = end; node->parent; node = node->parent)
		array_push(&printer->path, node);
	buffer_text(out, folded ? "" : "           ");
	print_value(printer, end->self, event_period(printer));
	for (size_t i = printer->path.count; i--;) {
		bool first = i + 1 == printer->path.count;

		buffer_text(out, !folded ? "\n                " : first ? " " : separator);
		size_t start = out->size;

		buffer_text(out, printer->path.items[i]->label);
		if (folded)
			text_hide_separator(out, start, separator);
	}
	buffer_text(out, folded ? "\n" : "\n\n");
}

static int compare_ends(const void *left, const void *right)
{
	const struct call_graph_node *a = *(const struct call_graph_node *const *)left;
	const struct call_graph_node *b = *(const struct call_graph_node *const *)right;
	int order = compare_u64(b->self.period, a->self.period);

	if (!order)
		order = compare_u64(a->rank, b->rank);
	return order ? order : compare_u64(b->total.samples, a->total.samples);
}

static struct error *print_paths(struct printer *printer, const char *separator)
{
	const struct call_graph *tree = printer->tree;
	struct error *err = NULL;

	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct call_graph_node *node = tree->nodes.items[i];

		if (node->self.samples && call_graph_shows(tree, node->self.period))
			array_push(&printer->ends, node);
	}
	array_sort(&printer->ends, compare_ends);
	if (printer->options->limit)
		printer->ends.count = min_u64(printer->ends.count, printer->options->limit);
	for (size_t i = 0; !err && i < printer->ends.count; i++) {
		print_path(printer, printer->ends.items[i], separator);
		err = output_flush_if_full(printer->out);
	}
	return err;
}

struct error *call_graph_print(const struct call_graph *tree, const struct row *row,
			       const struct call_graph_text_options *options, const char *separator,
			       struct output *out)
{
	AUTO(printer_deinit)
	struct printer printer = {.tree = tree, .row = row, .options = options, .out = out};

	if (options->style == GRAPH_TREE)
		return print_tree(&printer, tree->nodes.items[0]);
	return print_paths(&printer, separator);
}
