#include "report/frames/jit_events.h"

#include "report/frames/tier.h"

void jit_events_deinit(struct jit_events *events)
{
	free(events->list.items);
	interner_deinit(&events->strings);
}

void jit_events_add(struct jit_events *events, const struct jit_event *event)
{
	struct jit_event copy = *event;

	copy.name = intern_string(&events->strings, event->name);
	copy.function = intern_string(&events->strings, event->function);
	copy.detail = intern_string(&events->strings, event->detail);
	array_push(&events->list, copy);
}

/* A range includes its last nanosecond, but a span does not. */
static uint64_t end_of(struct interval range, uint64_t limit)
{
	return range.last < limit ? range.last + 1 : limit;
}

/* Returns false if no range has any of the event. A span keeps the gaps between ranges. */
static bool cut_to(struct jit_event *event, const struct ranges *times)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (size_t i = 0; i < times->count; i++) {
		struct interval range = times->items[i];

		if (event->start > range.last ||
		    (event->start < range.first && event->end <= range.first))
			continue;
		start = min_u64(start, max_u64(event->start, range.first));
		end = max_u64(end, end_of(range, event->end));
	}
	event->start = start;
	event->end = end;
	return start <= end;
}

static uint64_t time_in(const struct ranges *times, struct time_span whole)
{
	uint64_t sum = 0, done = whole.first;

	for (size_t i = 0; i < times->count; i++) {
		uint64_t start = max_u64(done, times->items[i].first);
		uint64_t end = end_of(times->items[i], whole.last);

		sum += end > start ? end - start : 0;
		done = max_u64(done, end);
	}
	return times->count ? sum : whole.last - whole.first;
}

/* A function's first address stands for all of it, and so has no line. */
static void name_code(struct jit_events *events, struct source_frames *frames,
		      struct jit_event *event)
{
	const struct mapping *code = event->code;
	const char *function = source_frame_merged_function(source_frame_of_entry(frames, code));
	const struct source_location *source;

	event->function = intern_string(&events->strings, function);
	if (event->address != code->start &&
	    image_sources(code->image, mapping_position(code, event->address), &source) &&
	    source->file && source->line) {
		event->file = intern_string(&events->strings, source->file);
		event->line = source->line;
	}
}

static int compare_events(const void *left, const void *right)
{
	const struct jit_event *a = left, *b = right;
	int order = compare_u64(a->start, b->start);

	order = order ? order : compare_u64(b->end, a->end);
	order = order ? order : compare_u64(a->pid, b->pid);
	order = order ? order : compare_u64(a->tid, b->tid);
	return order ? order : strcmp(a->name, b->name);
}

void jit_events_finish(struct jit_events *events, struct session *session,
		       struct source_frames *frames, struct jit_event_choice choice)
{
	struct time_span whole = session_time_span(session);
	size_t kept = 0;

	for (size_t i = 0; i < events->list.count; i++) {
		struct jit_event event = events->list.items[i];

		if (event.end < whole.first || event.start > whole.last ||
		    (!event.tid && choice.processes &&
		     !table_get(choice.processes, event.pid, 0)) ||
		    (choice.times->count && !cut_to(&event, choice.times)))
			continue;
		if (event.code)
			name_code(events, frames, &event);
		events->list.items[kept++] = event;
	}
	events->list.count = kept;
	array_sort(&events->list, compare_events);
	events->elapsed = time_in(choice.times, whole);
}

void jit_event_title(const struct jit_event *event, struct buffer *out)
{
	if (event->kind != JITDUMP_EVENT_OTHER || !*event->name)
		buffer_printf(out, "%s%s", jit_event_kind_name(event->kind),
			      *event->name ? ": " : "");
	buffer_text(out, event->name);
}
