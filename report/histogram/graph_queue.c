/* The slots form a ring. Each builds one graph at a time, and starts on a later row once its graph
 * has been used. */
#include "report/histogram/graph_queue.h"

/* Each slot has its own paths, so this bounds memory. */
#define MAX_SLOTS 4

struct slot {
	struct call_graph graph;
	const struct row *row; /* NULL if no row was left for it */
	struct job job;
	char apart[CACHE_LINE];
};

struct graph_queue {
	const struct histogram *histogram;
	size_t row_count, next_row;
	struct call_graph own; /* for the rows that get no job */
	struct slot slots[MAX_SLOTS];
	size_t slot_count, oldest;
	struct slot *taken; /* the slot whose graph is in use, or NULL */
};

static void build_graph(void *context)
{
	struct slot *slot = context;

	call_graph_build(&slot->graph, slot->row);
}

/* Returns NULL after the last row that is worth a job. */
static const struct row *next_heavy_row(struct graph_queue *queue)
{
	while (queue->next_row < queue->row_count) {
		const struct row *row = queue->histogram->rows.items[queue->next_row++];

		if (call_graph_is_heavy(&queue->own, row))
			return row;
	}
	return NULL;
}

static void start_slot(struct graph_queue *queue, struct slot *slot)
{
	slot->row = next_heavy_row(queue);
	if (slot->row)
		job_start(&slot->job, build_graph, slot);
}

struct graph_queue *graph_queue_create(const struct histogram *histogram, size_t row_count,
				       struct graph_calls *calls,
				       const struct call_graph_options *options)
{
	struct graph_queue *queue = allocate(1, sizeof(*queue));

	queue->histogram = histogram;
	queue->row_count = row_count;
	call_graph_init(&queue->own, histogram, calls, options);
	/* Other labels need lines, which would take too long to look up for every call. */
	if (!histogram->options->paths || options->key != CALL_KEY_FUNCTION)
		return queue;
	/* With one job too, as the order of the labels breaks ties. */
	graph_calls_label_all(calls);
	if (jobs_count() > 1)
		queue->slot_count = min_u64(jobs_count() + 1, MAX_SLOTS);
	for (size_t i = 0; i < queue->slot_count; i++) {
		call_graph_init(&queue->slots[i].graph, histogram, calls, options);
		start_slot(queue, &queue->slots[i]);
	}
	return queue;
}

void graph_queue_destroy(struct graph_queue *queue)
{
	for (size_t i = 0; i < queue->slot_count; i++) {
		job_abandon(&queue->slots[i].job);
		call_graph_deinit(&queue->slots[i].graph);
	}
	call_graph_deinit(&queue->own);
	free(queue);
}

const struct call_graph *graph_queue_take(struct graph_queue *queue, const struct row *row)
{
	struct slot *slot = &queue->slots[queue->oldest];

	if (queue->taken)
		start_slot(queue, queue->taken);
	queue->taken = NULL;
	if (slot->row != row) {
		call_graph_build(&queue->own, row);
		return &queue->own;
	}
	job_await_helping(&slot->job);
	queue->taken = slot;
	queue->oldest = (queue->oldest + 1) % queue->slot_count;
	return &slot->graph;
}
