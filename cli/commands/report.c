#include "report/histogram/report.h"
#include "cli/commands/command.h"
#include "cli/options/input.h"
#include "cli/options/interactive.h"
#include "cli/options/sort.h"
#include "perfdata/read/hybrid.h"
#include "report/jit/report.h"
#include "report/modes/mode.h"
#include "report/profile/event_choice.h"
#include "report/raw/stats.h"
#include "report/summary/summary.h"
#include "session/catalog/catalog.h"
#include "tui/browser/browser.h"

enum order {
	ORDER_DEFAULT,
	ORDER_CALLER,
	ORDER_CALLEE,
};

struct arguments {
	struct input input;
	struct interactive_options interactive;
	struct report_options settings;
	enum order order;
	int percentage;
	bool grouped, group_named;
	bool summary, browses, stats, jit, inverted, graph_asked;
	bool branches, branches_named, memory;
	const char *sort_text;
	const struct report_mode *mode; /* NULL without -b and --mem-mode */
};

/* As in perf, a word may be abbreviated, and means the first word that it fits. Returns `count` if
 * it fits none. */
static size_t find_word(const char *const *words, size_t count, const char *beginning)
{
	size_t i = 0;

	while (i < count && strncmp(words[i], beginning, strlen(beginning)) != 0)
		i++;
	return i;
}

static struct error *parse_sort(const char *text, void *context)
{
	struct arguments *args = context;
	struct sort_order *order = &args->settings.rows.order;

	args->sort_text = text;
	if (*text != '+')
		order->count = 0;
	return sort_order_parse(order, KEY_IN_REPORT, text + (*text == '+'));
}

static bool set_graph_word(struct arguments *args, const char *word)
{
	static const char *const styles[] = {
		[GRAPH_TREE] = "graph",
		[GRAPH_FLAT] = "flat",
		[GRAPH_FOLDED] = "folded",
		[GRAPH_NONE] = "none",
		"fractal",
	};
	static const char *const orders[] = {"caller", "callee"};
	static const char *const keys[] = {"function", "srcline", "address"};
	static const char *const values[] = {"percent", "period", "count"};
	struct call_graph_text_options *graph = &args->settings.graph;
	size_t style = find_word(styles, COUNT_OF(styles), word);
	size_t direction = find_word(orders, COUNT_OF(orders), word);
	size_t key = find_word(keys, COUNT_OF(keys), word);
	size_t value = find_word(values, COUNT_OF(values), word);

	if (style < COUNT_OF(styles)) {
		graph->tree.relative = style > GRAPH_NONE;
		graph->style = graph->tree.relative ? GRAPH_TREE : style;
	} else if (direction < COUNT_OF(orders)) {
		args->order = ORDER_CALLER + direction;
	} else if (key < COUNT_OF(keys)) {
		graph->tree.key = key;
	} else if (value < COUNT_OF(values)) {
		graph->value = value;
	} else {
		return false;
	}
	return true;
}

static struct error *parse_graph(const char *text, void *context)
{
	struct arguments *args = context;
	AUTO_FREE char *list = format_string("%s", text);
	struct error *err = NULL;
	size_t numbers = 0;
	char *rest;

	args->graph_asked = true;
	for (char *word = strtok_r(list, ",", &rest); word && !err;
	     word = strtok_r(NULL, ",", &rest)) {
		if (set_graph_word(args, word))
			continue;
		if (!strchr("0123456789.", *word) || numbers == 2)
			err = error_create("'%s' is not supported", word);
		else if (numbers++)
			err = parse_count(word, &args->settings.graph.limit);
		else
			err = parse_percentage(word, &args->settings.graph.tree.threshold);
	}
	return err;
}

static struct error *parse_limit(const char *text, void *context)
{
	struct arguments *args = context;
	struct error *err = parse_percentage(text, &args->settings.percent_limit);

	args->settings.graph.tree.threshold = args->settings.percent_limit;
	return err;
}

static void define_options(struct option_set *set, void *context)
{
	struct arguments *args = context;
	const struct option options[] = {
		{"sort",
		 sort_keys_help(set, "", KEY_IN_REPORT,
				"\n(default: comm,dso,symbol; +KEY adds to that)"),
		 's', "KEY,...", .parse = parse_sort, .context = args, .is_layout = true},
		{"children", "count a sample for its callers too (default)",
		 .flag = &args->settings.rows.children, .is_layout = true},
		{"call-graph",
		 "graph, fractal, flat, folded or none; the least\n"
		 "percentage to show, then the most branches; caller\n"
		 "or callee; function, srcline or address; percent,\n"
		 "period or count (default: graph,0.5,function,percent,\n"
		 "and caller, but callee under --no-children)",
		 'g', "WORD,...", .implied = "graph,0.5,caller,function,percent", .negated = "none",
		 .parse = parse_graph, .context = args, .is_layout = true},
		{"inverted", "the same as -g caller", 'G', .flag = &args->inverted,
		 .is_layout = true},
		{"percent-limit", "leave out rows and branches below this", 0, "PERCENT",
		 .parse = parse_limit, .context = args, .is_layout = true},
		{"percentage", "of all samples (default), or of those that pass\nthe filters", 0,
		 "absolute|relative", .choice = &args->percentage, .is_layout = true},
		{"group",
		 "one table for each group of events (default);\nif none was recorded, one for all "
		 "events",
		 .flag = &args->grouped, .given = &args->group_named, .is_layout = true},
		{"show-nr-samples", "add a column of sample counts", 'n',
		 .flag = &args->settings.columns.samples, .is_layout = true},
		{"show-total-period", "add a column of periods",
		 .flag = &args->settings.columns.period, .is_layout = true},
		{"field-separator", "put this between columns", 't', "TEXT",
		 .text = &args->settings.columns.separator, .is_layout = true},
		{"summary",
		 "print one screen that sums up the program (the\ndefault in a pipe, with no "
		 "layout option)",
		 .flag = &args->summary},
		{"jit", "show time by tier, and what was compiled, instead", .flag = &args->jit},
		{"branch-stack",
		 sort_keys_help(set, "show the recorded branches instead; further keys:\n",
				KEY_IN_BRANCHES, ""),
		 'b', .flag = &args->branches, .given = &args->branches_named},
		{"mem-mode",
		 sort_keys_help(set, "show accesses to memory by latency instead;\nfurther keys:\n",
				KEY_IN_MEMORY, ""),
		 .flag = &args->memory},
		{"stats", "count the records of each type instead", .flag = &args->stats},
		{0},
	};

	*args = (struct arguments){
		.input = input_defaults(),
		.settings.rows = {.order = {{&comm_key, &dso_key, &symbol_key}, 3},
				  .children = true},
		.settings.graph.tree.threshold = 0.5,
		.grouped = true,
	};
	options_add(set, options);
	interactive_add_options(set, &args->interactive);
	input_add_options(set, &args->input);
	input_add_stack_options(set, &args->input);
	input_add_header_options(set, &args->input);
	view_add_option(set, &args->input.view,
			"program, but machine with\n--stdio or another of perf's layout options");
	measure_add_options(set, &args->input.measure);
	input_add_itrace_option(set, &args->input);
	filters_add_options(set, &args->input.filter, USUAL_FILTER_LETTERS);
}

/* The mode that the last of the modes' own keys belongs to, or NULL if there is no such key. */
static const struct report_mode *mode_of_keys(const struct sort_order *order)
{
	for (size_t i = order->count; i--;) {
		if (!(order->keys[i]->views & KEY_IN_REPORT))
			return order->keys[i]->views & KEY_IN_MEMORY ? &memory_mode : &branch_mode;
	}
	return NULL;
}

static struct error *check(void *context)
{
	struct arguments *args = context;
	const struct report_mode *implied = mode_of_keys(&args->settings.rows.order);

	/* As in perf, a key of branches needs no -b. */
	args->branches |= implied == &branch_mode && !args->branches_named && !args->memory;
	if ((args->jit || args->branches) &&
	    view_or(&args->input.view, VIEW_MACHINE) == VIEW_PROGRAM)
		return error_create(
			"-b and --jit are about machine code; leave out --view program");
	if ((args->jit || args->branches || args->memory) &&
	    (args->input.measure.measure == MEASURE_WAIT ||
	     args->input.measure.measure == MEASURE_WALL))
		return error_create("-b, --mem-mode and --jit are about running code; leave out "
				    "--measure");
	if (args->summary &&
	    (args->input.view.has_layout || args->jit || args->branches || args->memory ||
	     view_or(&args->input.view, VIEW_PROGRAM) == VIEW_MACHINE))
		return error_create("--summary has one layout, in the program view; leave it out "
				    "to choose another");
	if (!args->branches && !args->memory)
		return implied ? error_create("--sort %s needs %s", args->sort_text,
					      implied == &memory_mode ? "--mem-mode" : "-b")
			       : NULL;
	if (args->branches + args->memory + args->jit > 1)
		return error_create("-b, --mem-mode and --jit exclude each other");
	if ((args->graph_asked && args->settings.graph.style != GRAPH_NONE) || args->inverted ||
	    (args->group_named && args->grouped))
		return error_create("-g, -G and --group do not go with -b or --mem-mode");
	args->mode = args->branches ? &branch_mode : &memory_mode;
	return mode_parse_keys(args->mode, args->sort_text, &args->settings.rows.order);
}

static bool has_stacks(const struct recording *recording)
{
	for (size_t i = 0; i < recording->event_count; i++) {
		if (event_has_stacks(&recording->events[i]))
			return true;
	}
	return false;
}

/* Passes on the view's result. */
static struct error *hint_at_waiting(struct session *session, struct error *err)
{
	AUTO_FREE char *hint = err || verbosity.quiet ? NULL : off_cpu_hint(session);

	if (hint)
		err = output_flush(terminal_output());
	if (hint && !err)
		terminal_say("hint: %s", hint);
	return err;
}

static struct error *print_with_hint(struct arguments *args, struct session *session,
				     const struct stack_options *stacks, struct output *out)
{
	struct quality quality = {0};
	struct error *err = report_print(session, stacks, &args->settings, out,
					 verbosity.quiet ? NULL : &quality);
	AUTO_FREE char *hint = quality_hint(quality, session_recording(session)->name);

	if (hint && !err)
		err = output_flush(out);
	if (hint && !err)
		terminal_say("hint: %s", hint);
	return err;
}

static struct error *show(struct browser *browser, const char *recording)
{
	struct profile *profile = browser_profile(browser);
	/* The program view shows its doubts above the rows. */
	AUTO_FREE char *hint = profile->frames.view == VIEW_MACHINE
				       ? quality_hint(quality_estimate(profile), recording)
				       : NULL;
	struct error *err = interactive_open();

	if (err)
		return err;
	if (hint && !verbosity.quiet)
		terminal_say("hint: %s", hint);
	browser_run(browser);
	interactive_close();
	return NULL;
}

static struct error *browse(struct arguments *args, struct session *session,
			    const struct stack_options *stacks)
{
	const struct session_options *input = session_jit_catalog(session)->options;
	struct annotate_options annotating = {
		.source = true,
		.search = {.symfs = input->search.symfs, .recording = input->input}};
	struct browser *browser;
	struct error *err = browser_create(session, stacks, &args->settings, &annotating, &browser);

	if (!err && browser_has_samples(browser))
		err = show(browser, session_recording(session)->name);
	else if (!err)
		warn_if_no_samples(session);
	browser_destroy(browser);
	return err;
}

static struct error *view(struct session *session, const struct stack_options *stacks,
			  void *context)
{
	struct arguments *args = context;
	const struct recording *recording = session_recording(session);
	struct histogram_options *rows = &args->settings.rows;
	struct output *out = terminal_output();

	if (args->stats)
		return stats_print(session, &out->text);
	struct error *err = input_decode_trace(&args->input, session, ITRACE_FOR_PROFILES);

	if (err)
		return err;
	hybrid_join_events(session_recording(session), NULL);
	err = input_measure(&args->input, session,
			    args->jit || args->mode ? MEASURE_EVENTS : MEASURE_USUAL);
	if (err)
		return err;
	args->settings.relative = args->percentage;
	if (args->jit)
		return jit_report_print(session, stacks, &args->settings, out);
	if (args->summary)
		return hint_at_waiting(session, summary_print(session, stacks, &out->text));
	rows->paths = args->settings.graph.style != GRAPH_NONE;
	rows->callers_first =
		args->inverted || (args->order ? args->order == ORDER_CALLER : rows->children);
	if (!has_stacks(recording)) {
		if (args->graph_asked && rows->paths)
			return error_create("%s: the samples have no stacks for -g to show; record "
					    "with -g or --call-graph dwarf",
					    recording->path);
		rows->children = rows->paths = false;
	}
	args->settings.grouping = !args->grouped      ? GROUP_NEVER
				  : args->group_named ? GROUP_ALWAYS
						      : GROUP_AS_RECORDED;
	args->settings.has_layout = args->input.view.has_layout;
	if (args->browses)
		return hint_at_waiting(session, browse(args, session, stacks));
	args->settings.headings = !verbosity.quiet;
	if (args->settings.headings && !input_header_wanted(&args->input))
		buffer_text(&out->text, "# To display the perf.data header info, please use "
					"--header/--header-only options.\n#\n");
	if (args->mode)
		return mode_print(args->mode, session, stacks, &args->settings, out);
	return hint_at_waiting(session, print_with_hint(args, session, stacks, out));
}

static struct error *run(void *context)
{
	struct arguments *args = context;
	bool needs_text = args->stats || args->mode || args->jit ||
			  input_header_wanted(&args->input) || args->settings.columns.separator ||
			  args->settings.graph.style == GRAPH_FLAT ||
			  args->settings.graph.style == GRAPH_FOLDED;
	struct view_options *chosen = &args->input.view;

	/* As in perf, -q leaves out a table's headings. */
	chosen->has_layout |= !args->summary && (needs_text || verbosity.quiet);
	args->input.stacks.view = view_for_table(chosen);
	args->browses = !needs_text && !args->summary && interactive_is_wanted(&args->interactive);
	args->summary |=
		!args->browses && !chosen->has_layout && args->input.stacks.view == VIEW_PROGRAM;
	args->input.omits_idle_note = args->summary || args->browses;
	if (args->browses)
		interactive_listen();
	return input_view(&args->input, view, args);
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the time went, by function and by caller",
	.synopsis = "[-i FILE] [OPTIONS]",
	.unsupported =
		" -F --fields -M --disassembler-style -m --modules -p --parent"
		" -T --threads -U --hide-unresolved -w --column-widths -x --exclude-other"
		" --asm-raw --branch-history --demangle --demangle-kernel --disable-order"
		" --full-source-path --group-sort-idx --gtk --hierarchy --ignore-callees"
		" --ignore-vmlinux --mmaps --ns --objdump --percent-type"
		" --prefix --prefix-strip --pretty --raw-trace --samples --show-cpu-utilization"
		" --show-on-off-events --show-ref-call-graph --skip-empty --socket-filter --source"
		" --stdio-color --stitch-lbr --switch-off --switch-on --symbol-filter --tasks"
		" --time-quantum --total-cycles ",
	.arguments_size = sizeof(struct arguments),
	.define_options = define_options,
	.check = check,
	.run = run,
};
