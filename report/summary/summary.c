#include "report/summary/summary.h"

#include <inttypes.h>

#include "base/text.h"
#include "os/clock.h"
#include "report/frames/tier.h"
#include "report/histogram/histogram.h"
#include "report/profile/event_choice.h"
#include "report/summary/cells.h"
#include "report/summary/hottest_lines.h"
#include "report/summary/overview.h"
#include "report/summary/thread_tables.h"

#define WIDTH 80
#define MOST_FUNCTIONS 12
#define LONGEST_NAME 48

static bool counts_time(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

static void print_title(const struct event_profile *event, const char *recording,
			struct buffer *out)
{
	uint64_t shown = 0;

	for (size_t i = 0; i < event->stacks.count; i++)
		shown += event->stacks.items[i]->weight.samples;
	text_escape(out, recording);
	buffer_printf(out, ": %" PRIu64 " sample%s of ", event->total.samples,
		      plural(event->total.samples));
	text_escape(out, event->event->name);
	if (counts_time(event->event) && event->total.period)
		buffer_printf(out, ", %.2f s of CPU time", (double)event->total.period / NS_PER_S);
	if (shown != event->total.samples)
		buffer_printf(out, "; the filters keep %" PRIu64, shown);
	buffer_text(out, "\n\n");
}

static void print_time_title(const struct event_profile *event, const char *recording,
			     struct buffer *out)
{
	uint64_t shown = 0;

	for (size_t i = 0; i < event->stacks.count; i++)
		shown += event->stacks.items[i]->weight.period;
	text_escape(out, recording);
	buffer_printf(out, ": %.2f s of %s, summed over the threads",
		      (double)event->total.period / NS_PER_S,
		      strcmp(event->event->name, WALL_EVENT_NAME) ? "waiting" : "wall time");
	if (shown != event->total.period)
		buffer_printf(out, "; the filters keep %.2f s", (double)shown / NS_PER_S);
	buffer_text(out, "\n\n");
}

static int compare_self(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	int order = compare_u64(b->shares->self.period, a->shares->self.period);

	if (!order)
		order = compare_u64(b->shares->self.samples, a->shares->self.samples);
	if (!order)
		order = compare_u64(b->shares->period, a->shares->period);
	return order ? order : strcmp(row_cell(a, 0), row_cell(b, 0));
}

static void print_rows(const struct event_profile *event, const struct row *const *rows,
		       size_t count, struct buffer *out)
{
	bool has_totals = event_has_stacks(event->event) && event->total.period;
	struct buffer names[MOST_FUNCTIONS] = {0};
	size_t width = strlen("Function");
	AUTO(hottest_lines_deinit) struct hottest_lines lines;

	hottest_lines_init(&lines, event);
	for (size_t i = 0; i < count; i++) {
		print_function_name(&names[i], row_frame(rows[i]), LONGEST_NAME);
		buffer_string(&names[i], "");
		width = max_u64(width, count_characters((const char *)names[i].data));
	}
	buffer_text(out, has_totals ? "  Self   Total" : "  Self");
	print_padded(out, "Function", width);
	buffer_text(out, HOTTEST_LINE_TITLE "\n");
	for (size_t i = 0; i < count; i++) {
		const struct share *share = rows[i]->shares;

		buffer_printf(out, "%5.1f%%", weight_percent(share->self, event->total));
		if (has_totals)
			buffer_printf(out, "  %5.1f%%",
				      percent_of(share->period, event->total.period));
		print_padded(out, (const char *)names[i].data, width);
		hottest_lines_print(&lines, row_frame(rows[i]), out);
		while (out->data[out->size - 1] == ' ')
			out->size--;
		buffer_text(out, "\n");
		buffer_deinit(&names[i]);
	}
}

/* Whether a runtime's [kernel] frame, or one of its functions, is in the profile. */
static bool has_runtime(const struct histogram *histogram)
{
	for (size_t i = 0; i < histogram->rows.count; i++) {
		const struct source_frame *frame = row_frame(histogram->rows.items[i]);

		if (frame->work == WORK_KERNEL || frame_is_generated(frame->physical))
			return true;
	}
	return false;
}

static void print_functions(struct profile *profile, const struct event_profile *event,
			    struct buffer *out)
{
	const struct histogram_options options = {{{&function_key}, 1}, .children = true};
	AUTO(histogram_deinit) struct histogram histogram;
	const struct row *hottest[MOST_FUNCTIONS];
	size_t count = 0;

	histogram_init(&histogram, profile, event, 1, &options);
	array_sort(&histogram.rows, compare_self);
	/* A script that launches a runtime has kernel frames, which are not the program's. */
	bool lists_kernel = !has_runtime(&histogram);

	for (size_t i = 0; count < MOST_FUNCTIONS && i < histogram.rows.count; i++) {
		const struct row *row = histogram.rows.items[i];

		if (row_frame(row)->machine && row->shares->self.samples &&
		    (lists_kernel || !row_frame(row)->physical->kernel) &&
		    (!count ||
		     weight_percent(row->shares->self, event->total) >= LEAST_PRINTED_PERCENT))
			hottest[count++] = row;
	}
	if (count)
		print_rows(event, hottest, count, out);
	else
		buffer_text(out, "No sample is in a function of the program.\n");
}

static void print_screen(struct profile *profile, const struct event_profile *event,
			 struct session *session, struct buffer *out)
{
	const char *recording = session_recording(session)->name;
	bool is_time = event->event->is_elapsed_time;

	(is_time ? print_time_title : print_title)(event, recording, out);
	overview_print_time(profile, event, WIDTH, out);
	overview_print_threads(event, WIDTH, out);
	overview_print_idle(session, WIDTH, out);
	overview_print_doubts(profile, event, recording, WIDTH, out);
	buffer_text(out, "\n");
	if (is_time)
		thread_tables_print(event, out);
	else
		print_functions(profile, event, out);
	buffer_text(out, "\n");
}

struct error *summary_print(struct session *session, const struct stack_options *stacks,
			    struct buffer *out)
{
	AUTO(profile_deinit) struct profile profile = {0};
	struct profile_options needs = {OVERVIEW_NEEDS, .callers_match = true, .absolute = true};
	struct error *err = profile_init(&profile, session, stacks, &needs);
	size_t start = out->size;

	if (err)
		return err;
	for (size_t i = 0; i < profile.event_count; i++) {
		if (profile.events[i].stacks.count)
			print_screen(&profile, &profile.events[i], session, out);
	}
	if (out->size > start)
		buffer_text(out, "For callers, add --view program --stdio. For every frame, add "
				 "--stdio.\n");
	warn_if_no_samples(session);
	return NULL;
}
