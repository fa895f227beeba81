#include "report/jit/events.h"

#include <inttypes.h>

#include "base/text.h"
#include "os/file.h"
#include "report/profile/weight.h"

#define MAX_REASONS 3
#define NS_PER_MILLISECOND 1e6

/* Events that have the same key. */
struct event_group {
	const struct jit_event *first;
	const char *label;
	uint64_t count, total, longest;
	ARRAY(struct event_group *)
	parts; /* for a function: its deoptimisations by reason and line */
};

struct event_groups {
	ARRAY(struct event_group *) list;
	struct table by_key;
	struct arena arena;
};

static void groups_deinit(struct event_groups *groups)
{
	for (size_t i = 0; i < groups->list.count; i++)
		free(groups->list.items[i]->parts.items);
	free(groups->list.items);
	table_deinit(&groups->by_key);
	arena_deinit(&groups->arena);
}

/* The key is the label's pointer together with `owner`. */
static struct event_group *add_to(struct event_groups *groups, uint64_t owner, const char *label,
				  const struct jit_event *event)
{
	struct event_group *group = table_get(&groups->by_key, owner, (uintptr_t)label);

	if (!group) {
		group = arena_allocate(&groups->arena, sizeof(*group));
		*group = (struct event_group){.first = event, .label = label};
		table_put(&groups->by_key, owner, (uintptr_t)label, group);
		array_push(&groups->list, group);
	}
	group->count++;
	group->total += event->end - event->start;
	group->longest = max_u64(group->longest, event->end - event->start);
	return group;
}

static int compare_counts(const void *left, const void *right)
{
	const struct event_group *a = *(struct event_group *const *)left,
				 *b = *(struct event_group *const *)right;
	int order = compare_u64(b->count, a->count);

	order = order ? order : strcmp(a->label, b->label);
	return order ? order : compare_u64(a->first->pid, b->first->pid);
}

/* A JIT's own kinds come last. */
static int compare_totals(const void *left, const void *right)
{
	const struct event_group *a = *(struct event_group *const *)left,
				 *b = *(struct event_group *const *)right;
	int order = compare_u64(a->first->kind - UINT64_C(1), b->first->kind - UINT64_C(1));

	order = order ? order : compare_u64(b->total, a->total);
	return order ? order : compare_counts(left, right);
}

static void print_total(const struct event_group *group, uint64_t elapsed, struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer title = {0};
	double total = (double)group->total / NS_PER_MILLISECOND;

	buffer_printf(out, "%10" PRIu64 "  ", group->count);
	if (group->total)
		buffer_printf(out, "%12.3f  %7.2f%%  %9.3f  %10.3f  ", total,
			      percent_of(group->total, elapsed), total / (double)group->count,
			      (double)group->longest / NS_PER_MILLISECOND);
	else
		buffer_printf(out, "%12s  %8s  %9s  %10s  ", "-", "-", "-", "-");
	jit_event_title(group->first, &title);
	buffer_string(&title, "");
	text_escape(out, (const char *)title.data);
	buffer_text(out, "\n");
}

static void print_rest(size_t rows, size_t max_rows, struct buffer *out)
{
	if (rows > max_rows)
		buffer_printf(out, "# (and %zu more)\n", rows - max_rows);
}

static void print_totals(const struct jit_events *events, size_t max_rows, struct buffer *out)
{
	AUTO(groups_deinit) struct event_groups groups = {0};

	for (size_t i = 0; i < events->list.count; i++) {
		const struct jit_event *event = &events->list.items[i];

		add_to(&groups, event->kind, event->name, event);
	}
	array_sort(&groups.list, compare_totals);
	buffer_printf(out,
		      "\n# Events that the runtime reported, in %.3f s\n#\n"
		      "#    Count      Total ms     Share    Mean ms  Longest ms  Event\n",
		      (double)events->elapsed / NS_PER_MILLISECOND / 1000);
	for (size_t first = 0, end = 0; first < groups.list.count; first = end) {
		struct event_group *const *all = groups.list.items;

		for (; end < groups.list.count && all[end]->first->kind == all[first]->first->kind;
		     end++) {
			if (end - first < max_rows)
				print_total(all[end], events->elapsed, out);
		}
		print_rest(end - first, max_rows, out);
	}
}

/* Returns the event's name, followed by its line or else by its detail. */
static const char *reason_of(const struct jit_event *event, struct interner *reasons)
{
	AUTO(buffer_deinit) struct buffer text = {0};

	buffer_text(&text, event->name);
	if (*event->name && (event->file || *event->detail))
		buffer_text(&text, " ");
	if (event->file)
		buffer_printf(&text, "at %s:%" PRIu32, path_base(event->file), event->line);
	buffer_string(&text, event->file ? "" : event->detail);
	return intern_string(reasons, (const char *)text.data);
}

/* Appends ": wrong map at a.js:12 x3, not a Smi", or nothing if no event has a reason. */
static void print_reasons(struct event_group *function, struct buffer *out)
{
	array_sort(&function->parts, compare_counts);
	for (size_t i = 0; i < function->parts.count; i++) {
		const struct event_group *reason = function->parts.items[i];

		buffer_text(out, i ? ", " : ": ");
		if (i == MAX_REASONS) {
			buffer_text(out, "...");
			break;
		}
		text_escape(out, reason->label);
		if (reason->count > 1)
			buffer_printf(out, " x%" PRIu64, reason->count);
	}
}

static void print_deoptimised(const struct jit_events *events, size_t max_rows, struct buffer *out)
{
	AUTO(groups_deinit) struct event_groups functions = {0}, reasons = {0};
	AUTO(interner_deinit) struct interner texts = {0};
	bool several_processes = false;

	for (size_t i = 0; i < events->list.count; i++) {
		const struct jit_event *event = &events->list.items[i];

		if (event->kind != JITDUMP_EVENT_DEOPTIMISATION || !*event->function)
			continue;
		struct event_group *function =
			add_to(&functions, event->pid, event->function, event);
		const char *text = reason_of(event, &texts);
		struct event_group *reason =
			*text ? add_to(&reasons, (uintptr_t)function, text, event) : NULL;

		if (reason && reason->count == 1)
			array_push(&function->parts, reason);
		several_processes |= event->pid != functions.list.items[0]->first->pid;
	}
	if (!functions.list.count)
		return;
	array_sort(&functions.list, compare_counts);
	buffer_text(out,
		    "\n# Functions deoptimised most often\n#\n#    Count  Function: reasons\n");
	for (size_t i = 0; i < functions.list.count && i < max_rows; i++) {
		struct event_group *function = functions.list.items[i];

		buffer_printf(out, "%10" PRIu64 "  ", function->count);
		text_escape(out, function->label);
		if (several_processes)
			buffer_printf(out, " (pid %" PRId32 ")", (int32_t)function->first->pid);
		print_reasons(function, out);
		buffer_text(out, "\n");
	}
	print_rest(functions.list.count, max_rows, out);
}

void jit_report_print_events(const struct jit_events *events, size_t max_rows, struct buffer *out)
{
	if (!events->list.count)
		return;
	print_totals(events, max_rows, out);
	print_deoptimised(events, max_rows, out);
}
