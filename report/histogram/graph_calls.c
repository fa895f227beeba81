#include "report/histogram/graph_calls.h"

static void copy_calls(void *context)
{
	struct graph_calls *copy = context;
	struct call *const *calls = copy->event->calls.items;
	AUTO_FREE uint32_t *callee_counts = allocate(copy->count, sizeof(*callee_counts));
	uint32_t *indexes = copy->index_by_call = allocate(copy->count, sizeof(*indexes));
	struct graph_call *items = copy->items = allocate_large(copy->count * sizeof(*items));
	uint32_t next = 0;

	copy->frames = allocate(copy->frame_count, sizeof(*copy->frames));
	/* Until a call has been copied, its entry in `indexes` holds its caller's id. */
	for (size_t i = 0; i < copy->count; i++) {
		indexes[i] = calls[i]->caller ? calls[i]->caller->id : NO_CALL;
		if (calls[i]->caller)
			callee_counts[indexes[i]]++;
	}
	for (size_t i = 0; i < copy->count; i++) {
		uint32_t caller = indexes[i] == NO_CALL ? NO_CALL : indexes[indexes[i]];
		struct source_frame *frame = calls[i]->frame;

		indexes[i] = caller == NO_CALL
				     ? next++
				     : items[caller].first_callee + items[caller].callee_count++;
		items[indexes[i]] = (struct graph_call){calls[i]->total, frame ? frame->id : 0,
							caller, next, 0};
		next += callee_counts[i];
		if (frame)
			copy->frames[frame->id] = frame;
	}
}

void graph_calls_init(struct graph_calls *calls, const struct profile *profile,
		      const struct event_profile *event, const struct histogram_options *rows,
		      enum call_key key)
{
	*calls = (struct graph_calls){
		.event = event,
		.count = event->calls.count,
		.frame_count = profile->frames.count,
		.labels = {.key = key, .merges_tiers = sort_order_has(&rows->order, &function_key)},
	};
	job_start(&calls->job, copy_calls, calls);
}

void graph_calls_deinit(struct graph_calls *calls)
{
	job_abandon(&calls->job);
	free(calls->items);
	free(calls->index_by_call);
	free(calls->frames);
	call_labels_deinit(&calls->labels);
}

void graph_calls_await(struct graph_calls *calls)
{
	job_await(&calls->job);
}

void graph_calls_label_all(struct graph_calls *calls)
{
	graph_calls_await(calls);
	for (size_t i = 0; i < calls->frame_count; i++) {
		if (calls->frames[i])
			call_labels_add(&calls->labels, calls->frames[i]);
	}
}
