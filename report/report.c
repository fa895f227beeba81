#include "report/report.h"

#include <inttypes.h>

#include "base/text.h"

static void print_heading(const struct event_profile *event, struct buffer *out)
{
	uint64_t samples = event->total.samples;
	const char *unit = " KMG";

	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	buffer_printf(out, "# Samples: %" PRIu64 "%c of event '", samples, *unit);
	text_escape(out, event->event->name);
	buffer_printf(out, "'\n# Event count (approx.): %" PRIu64 "\n#\n", event->total.period);
}

static struct error *print_table(struct profile *profile, const struct event_profile *event,
				 const struct report_options *options, struct output *out)
{
	const char *separator = options->columns.separator ? options->columns.separator : ";";
	struct histogram histogram;
	struct call_tree tree;
	struct columns columns;
	struct error *err = NULL;

	histogram_init(&histogram, profile, event, &options->rows);
	call_tree_init(&tree, &histogram, &options->graph.tree);
	columns_init(&columns, &histogram, &options->columns);
	if (options->headings) {
		print_heading(event, &out->text);
		columns_print_titles(&columns, &out->text);
	}
	for (size_t i = 0; !err && i < histogram.rows.count; i++) {
		const struct row *row = histogram.rows.items[i];

		if (percent_of(row->period, event->total.period) < options->percent_limit)
			break;
		columns_print_row(&columns, row, &out->text);
		if (row->paths.count)
			err = call_graph_print(&tree, row, &options->graph, separator, out);
		if (!err)
			err = output_flush_if_full(out);
		if (!err)
			err = observer_progress(profile->observer, "writing the report", i,
						histogram.rows.count);
	}
	buffer_text(&out->text, "\n\n");
	call_tree_deinit(&tree);
	histogram_deinit(&histogram);
	return err;
}

struct error *report_print(struct session *session, const struct stack_options *stacks,
			   const struct report_options *options, struct output *out)
{
	AUTO(profile_deinit) struct profile profile = {0};
	struct profile_options needs = histogram_needs(&options->rows);
	struct error *err = profile_init(&profile, session, stacks, &needs);
	bool empty = true;

	if (!err && options->headings)
		buffer_printf(&out->text, "#\n# Total Lost Samples: %" PRIu64 "\n#\n",
			      profile.lost_samples);
	for (size_t i = 0; !err && i < profile.event_count; i++) {
		if (profile.events[i].total.samples) {
			err = print_table(&profile, &profile.events[i], options, out);
			empty = false;
		}
	}
	if (!err && empty)
		observer_warn(profile.observer,
			      "%s: the recording has no samples; record for longer, or more often",
			      session_recording(session)->path);
	return err;
}
