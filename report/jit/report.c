#include "report/jit/report.h"

#include <inttypes.h>

#include "base/text.h"
#include "os/file.h"
#include "report/jit/events.h"
#include "report/jit/statistics.h"

#define MAX_ROWS 20
#define HOT_PERCENT 0.5
#define MAX_RUNS 8

struct page {
	struct jit_statistics statistics;
	const struct event_profile *event;
	double hot_percent;
	struct buffer *out;
};

static double share_of(const struct page *page, struct weight weight)
{
	return percent_of(weight.period, page->event->total.period);
}

static void print_gaps(const struct page *page)
{
	if (page->statistics.dso_without_dump) {
		buffer_text(page->out, "# Incomplete: the dump behind ");
		text_escape(page->out, path_base(page->statistics.dso_without_dump));
		buffer_text(page->out,
			    " is missing or was replaced, so only the\n"
			    "# functions that inject wrote are known. Time by tier is whole; other "
			    "figures are lower\n"
			    "# bounds. Name the dump's folder with --jit-dir.\n#\n");
	}
	if (page->statistics.from_text_map)
		buffer_text(page->out,
			    "# Incomplete: some code is named by a text map, which records no "
			    "compilations, so figures\n"
			    "# other than time by tier are lower bounds. Have the runtime write a "
			    "dump.\n#\n");
}

static void print_tiers(const struct page *page)
{
	buffer_text(page->out, "# Time by tier\n#\n# Overhead     Samples  Tier\n");
	for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
		struct weight weight = page->statistics.tiers[tier].weight;

		if (weight.samples || (tier != TIER_JIT && tier < TIER_UNKNOWN))
			buffer_printf(page->out, "%9.2f%%  %10" PRIu64 "  %s\n",
				      share_of(page, weight), weight.samples, tier_name(tier));
	}
}

static void print_name(const struct page *page, const struct compiled_function *function)
{
	text_escape(page->out, function->name);
	if (page->statistics.several_processes)
		buffer_printf(page->out, " (pid %" PRId32 ")", (int32_t)function->pid);
}

static const char *compiler_of(const struct code_kind *kind)
{
	return kind->maker ? kind->maker : tier_name(kind->tier);
}

/* Appends the function's versions, as "Ignition, Sparkplug, TurboFan x3". */
static void print_history(const struct compiled_function *function, struct buffer *out)
{
	const struct code_version *const *versions = function->versions.items;

	for (size_t first = 0, end = 0, runs = 0; first < function->versions.count; first = end) {
		const char *maker = compiler_of(&versions[first]->name->kind);

		if (runs++ == MAX_RUNS) {
			buffer_text(out, ", ...");
			break;
		}
		while (end < function->versions.count &&
		       !strcmp(compiler_of(&versions[end]->name->kind), maker))
			end++;
		buffer_printf(out, "%s%s", first ? ", " : "", maker);
		if (end - first > 1)
			buffer_printf(out, " x%zu", end - first);
	}
}

static int compare_weights(const void *left, const void *right)
{
	const struct compiled_function *a = *(struct compiled_function *const *)left;
	const struct compiled_function *b = *(struct compiled_function *const *)right;
	int order = compare_u64(b->weight.period, a->weight.period);

	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : compare_u64(a->pid, b->pid);
}

static int compare_compilations(const void *left, const void *right)
{
	int order = compare_u64((*(struct compiled_function *const *)right)->compilations,
				(*(struct compiled_function *const *)left)->compilations);

	return order ? order : compare_weights(left, right);
}

static void print_rest(size_t rows, struct buffer *out)
{
	if (!rows)
		buffer_text(out, "# (none)\n");
	if (rows > MAX_ROWS)
		buffer_printf(out, "# (and %zu more)\n", rows - MAX_ROWS);
}

static void print_recompiled(struct page *page)
{
	size_t rows = 0;

	array_sort(&page->statistics.functions, compare_compilations);
	buffer_text(page->out, "\n# Functions recompiled most often\n#\n"
			       "# Compiled  Overhead  Function: its versions\n");
	for (size_t i = 0; i < page->statistics.functions.count; i++) {
		const struct compiled_function *function = page->statistics.functions.items[i];

		if (function->compilations < 2 || rows++ >= MAX_ROWS)
			continue;
		buffer_printf(page->out, "%10zu  %7.2f%%  ", function->compilations,
			      share_of(page, function->weight));
		print_name(page, function);
		buffer_text(page->out, ": ");
		print_history(function, page->out);
		buffer_text(page->out, "\n");
	}
	print_rest(rows, page->out);
}

static void print_stuck(struct page *page)
{
	size_t rows = 0;

	array_sort(&page->statistics.functions, compare_weights);
	buffer_text(page->out, "\n# Hot functions that never reached the top tier\n#\n"
			       "# Overhead  Tier         Compiler            Function\n");
	for (size_t i = 0; i < page->statistics.functions.count; i++) {
		const struct compiled_function *function = page->statistics.functions.items[i];

		if (!function->weight.samples || !function->best ||
		    function->best->role != CODE_LOWER ||
		    share_of(page, function->weight) < page->hot_percent || rows++ >= MAX_ROWS)
			continue;
		buffer_printf(page->out, "%9.2f%%  %-11s  %-18s  ",
			      share_of(page, function->weight), tier_name(function->best->tier),
			      compiler_of(function->best));
		print_name(page, function);
		buffer_text(page->out, "\n");
	}
	print_rest(rows, page->out);
}

static void print_sizes(const struct tier_statistics *tier, const char *name, struct buffer *out)
{
	buffer_printf(out,
		      "%10" PRIu64 "  %12" PRIu64 "  %8" PRIu64 "  %12" PRIu64 "  %7.2f%%  %s\n",
		      tier->made, tier->made_bytes, tier->sampled, tier->sampled_bytes,
		      percent_of(tier->sampled_bytes, tier->made_bytes), name);
}

static void print_code(const struct page *page)
{
	struct tier_statistics total = {0};

	buffer_text(page->out,
		    "\n# Code bytes generated, and those of versions that were sampled\n#\n"
		    "# Versions         Bytes   Sampled         Bytes     Share  Tier\n");
	for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
		const struct tier_statistics *row = &page->statistics.tiers[tier];

		if (row->made)
			print_sizes(row, tier_name(tier), page->out);
		total.made += row->made;
		total.made_bytes += row->made_bytes;
		total.sampled += row->sampled;
		total.sampled_bytes += row->sampled_bytes;
	}
	print_sizes(&total, "total", page->out);
}

static void print_page(struct profile *profile, const struct event_profile *event,
		       double percent_limit, struct buffer *out)
{
	struct page page = {.event = event, .out = out};

	page.hot_percent = percent_limit > 0 ? percent_limit : HOT_PERCENT;
	jit_statistics_init(&page.statistics, profile, event);
	buffer_printf(out, "# Samples: %" PRIu64 " of event '", event->total.samples);
	text_escape(out, event->event->name);
	buffer_text(out, "'\n#\n");
	print_gaps(&page);
	print_tiers(&page);
	print_recompiled(&page);
	print_stuck(&page);
	print_code(&page);
	jit_report_print_events(&profile->jit_events, MAX_ROWS, out);
	buffer_text(out, "\n");
	jit_statistics_deinit(&page.statistics);
}

struct error *jit_report_print(struct session *session, const struct stack_options *stacks,
			       const struct report_options *options, struct output *out)
{
	AUTO(profile_deinit) struct profile profile = {0};
	struct profile_options needs = {JIT_STATISTICS_NEEDS, .absolute = !options->relative};
	struct stack_options real_frames = *stacks;
	size_t pages = 0;

	real_frames.inlines = false;
	session_restore_dumps(session);
	struct error *err = profile_init(&profile, session, &real_frames, &needs);

	for (size_t i = 0; !err && i < profile.event_count; i++) {
		/* If no event has samples, one page is still printed, to show what was compiled. */
		if (!profile.events[i].total.samples && (pages || i + 1 < profile.event_count))
			continue;
		print_page(&profile, &profile.events[i], options->percent_limit, &out->text);
		pages++;
	}
	return err;
}
