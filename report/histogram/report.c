#include "report/histogram/report.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/histogram/graph_queue.h"
#include "report/profile/event_choice.h"

struct weight report_total(const struct event_profile *leader, size_t members)
{
	struct weight total = {0};

	for (size_t i = 0; i < members; i++)
		weight_add(&total, leader[i].total);
	return total;
}

void report_print_names(const struct event_profile *leader, size_t members, struct buffer *out)
{
	const char *group = members > 1 ? leader->event->group.name : NULL;

	if (group) {
		text_escape(out, group);
		buffer_text(out, " { ");
	}
	for (size_t i = 0; i < members; i++) {
		buffer_text(out, i ? ", " : "");
		text_escape(out, leader[i].event->name);
	}
	buffer_text(out, group ? " }" : "");
}

void report_print_count(uint64_t samples, size_t events, struct buffer *out)
{
	const char *unit = " KMG";

	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	buffer_printf(out, "# Samples: %" PRIu64 "%c of event%s '", samples, *unit, plural(events));
}

static void print_heading(const struct event_profile *leader, size_t members, const char *times,
			  struct buffer *out)
{
	struct weight total = report_total(leader, members);

	report_print_count(total.samples, members, out);
	report_print_names(leader, members, out);
	buffer_text(out, "'");
	if (times)
		buffer_printf(out, " (time slices: %s)", times);
	buffer_printf(out, "\n# Event count (approx.): %" PRIu64 "\n#\n", total.period);
}

static void print_preface(const struct profile *profile, const struct histogram_options *rows,
			  struct buffer *out)
{
	for (size_t i = 0; i < rows->order.count; i++) {
		const struct sort_key *key = rows->order.keys[i];
		const char *value = columns_sole_value(profile->frames.filter, key);

		if (!value)
			continue;
		buffer_printf(out, "# %s: ", key->name);
		text_escape(out, value);
		buffer_text(out, "\n");
	}
	buffer_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", profile->lost_samples);
}

size_t report_table_width(const struct profile *profile, size_t first, enum grouping grouping)
{
	bool recorded = false;

	if (grouping == GROUP_NEVER)
		return 1;
	for (size_t i = 0; !recorded && grouping == GROUP_ALWAYS && i < profile->event_count; i++)
		recorded = profile->events[i].event->group.name != NULL;
	return grouping == GROUP_ALWAYS && !recorded ? profile->event_count
						     : profile->events[first].event->group.size;
}

static size_t count_shown_rows(const struct histogram *histogram, double percent_limit)
{
	size_t count = 0;

	while (count < histogram->rows.count &&
	       percent_of(histogram->rows.items[count]->shares[0].period,
			  histogram->event->total.period) >= percent_limit)
		count++;
	return count;
}

static struct error *print_table(struct profile *profile, const struct event_profile *event,
				 size_t members, const struct report_options *options,
				 struct output *out)
{
	const char *separator = options->columns.separator ? options->columns.separator : ";";
	struct histogram histogram;
	struct graph_calls calls = {0};
	struct columns columns;
	struct error *err = NULL;

	if (options->rows.paths)
		graph_calls_init(&calls, profile, event, &options->rows, options->graph.tree.key);
	histogram_init(&histogram, profile, event, members, &options->rows);
	columns_init(&columns, &histogram, &options->columns);
	columns_measure(&columns);
	if (options->headings) {
		print_heading(event, members, profile->frames.filter->times_text, &out->text);
		text_table_print_titles(&columns.table, &out->text);
	}
	size_t shown = count_shown_rows(&histogram, options->percent_limit);
	struct graph_queue *graphs =
		graph_queue_create(&histogram, shown, &calls, &options->graph.tree);

	for (size_t i = 0; !err && i < shown; i++) {
		const struct row *row = histogram.rows.items[i];

		columns_add_row(&columns, row);
		text_table_print_row(&columns.table, &out->text);
		if (row->paths.count)
			err = call_graph_print(graph_queue_take(graphs, row), row, &options->graph,
					       separator, out);
		if (!err)
			err = output_flush_if_full(out);
		if (!err)
			err = observer_progress(profile->observer, "writing the report", i,
						histogram.rows.count);
	}
	buffer_text(&out->text, "\n\n");
	columns_deinit(&columns);
	graph_queue_destroy(graphs);
	graph_calls_deinit(&calls);
	histogram_deinit(&histogram);
	return err;
}

struct error *report_print(struct session *session, const struct stack_options *stacks,
			   const struct report_options *options, struct output *out,
			   struct quality *quality)
{
	AUTO(profile_deinit) struct profile profile = {0};
	struct profile_options needs = histogram_needs(&options->rows);

	needs.absolute = !options->relative;
	struct error *err = profile_init(&profile, session, stacks, &needs);

	if (!err && options->headings)
		print_preface(&profile, &options->rows, &out->text);
	for (size_t i = 0, members; !err && i < profile.event_count; i += members) {
		members = report_table_width(&profile, i, options->grouping);
		if (report_total(&profile.events[i], members).samples)
			err = print_table(&profile, &profile.events[i], members, options, out);
	}
	if (!err && quality)
		*quality = quality_estimate(&profile);
	if (!err)
		warn_if_no_samples(session);
	return err;
}
