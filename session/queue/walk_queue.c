/* The batches form a ring. One is being filled; those before it are with the workers, or wait to be
 * received. When the ring is full, the session's thread walks batches too. */
#include "session/queue/walk_queue.h"

#include "os/job.h"
#include "os/speculation.h"

enum {
	/* A batch is handed out when it reaches either limit. */
	BATCH_ENTRIES = 256,
	BATCH_BYTES = 1 << 20,
	BATCHES_PER_JOB = 3,
	/* It bounds memory. One thread cannot fill and receive batches for more workers anyway. */
	MAX_BATCHES = 24,
	/* A change to a map that a snapshot shares copies some nodes. With more changes than this
	 * for each sample, that costs more than the walks. */
	MAX_CHANGES = 4,
};

struct slot {
	struct batch batch;
	struct job job;
	struct walk_queue *queue;
	uint64_t number; /* counts the batches */
	char apart[CACHE_LINE];
};

struct worker {
	struct stack_walker *walker; /* NULL until the thread first walks */
	uint64_t latest;	     /* the number of the last batch that it walked */
};

struct walk_queue {
	struct stack_walker *walker;
	const struct observer *observer;
	struct walk_receiver receiver;
	struct worker *workers; /* by job_thread_number() */
	struct slot *slots;	/* NULL if samples are received at once */
	size_t worker_count, slot_count;
	char apart[CACHE_LINE];

	uint64_t oldest, filling; /* numbers of batches */
	const struct record *record;
	bool is_paused, is_receiving;
	bool has_failed;
	/* The samples are judged in windows, by how often mappings changed meanwhile. */
	uint64_t window_samples, window_start, latest_change;
	bool avoids_snapshots;
	struct error *error; /* the receiver's, until it has been returned */
};

struct walk_queue *walk_queue_create(struct stack_walker *walker, struct walk_receiver receiver,
				     const struct observer *observer, bool at_once)
{
	struct walk_queue *queue = allocate(1, sizeof(*queue));

	*queue = (struct walk_queue){.walker = walker, .observer = observer, .receiver = receiver};
	if (at_once || jobs_count() == 1 || !stack_walker_can_fork(walker))
		return queue;
	queue->worker_count = jobs_count();
	queue->workers = allocate(queue->worker_count, sizeof(*queue->workers));
	queue->slot_count = min_u64(BATCHES_PER_JOB * jobs_count(), MAX_BATCHES);
	queue->slots = allocate(queue->slot_count, sizeof(*queue->slots));
	return queue;
}

static void free_slots(struct walk_queue *queue)
{
	for (size_t i = 0; i < queue->slot_count; i++) {
		job_abandon(&queue->slots[i].job);
		batch_deinit(&queue->slots[i].batch);
	}
	free(queue->slots);
	queue->slots = NULL;
	queue->slot_count = 0;
}

void walk_queue_destroy(struct walk_queue *queue)
{
	if (!queue)
		return;
	free_slots(queue);
	for (size_t i = 0; i < queue->worker_count; i++)
		stack_walker_destroy(queue->workers[i].walker);
	free(queue->workers);
	error_destroy(queue->error);
	free(queue);
}

static struct slot *slot_of(const struct walk_queue *queue, uint64_t number)
{
	return &queue->slots[number % queue->slot_count];
}

/* The calling thread's walker, ready for the batch of that number. */
static struct stack_walker *walker_for(struct walk_queue *queue, uint64_t number, bool goes_back)
{
	struct worker *worker = &queue->workers[job_thread_number()];

	if (!worker->walker)
		worker->walker = stack_walker_fork(queue->walker);
	else if (goes_back || number < worker->latest)
		stack_walker_go_back(worker->walker);
	worker->latest = number;
	return worker->walker;
}

static void walk_slot(void *context)
{
	struct slot *slot = context;

	batch_walk(&slot->batch, walker_for(slot->queue, slot->number, false));
}

static void pause_workers(void *context)
{
	struct walk_queue *queue = context;

	if (queue->is_paused)
		return;
	/* From the newest, so that no worker begins a batch while this waits for another. */
	for (uint64_t number = queue->filling; number-- > queue->oldest;)
		job_abandon(&slot_of(queue, number)->job);
	queue->is_paused = true;
}

static void resume(struct walk_queue *queue)
{
	for (uint64_t number = queue->oldest; queue->is_paused && number < queue->filling;
	     number++) {
		struct slot *slot = slot_of(queue, number);

		if (!slot->batch.results.count)
			job_start(&slot->job, walk_slot, slot);
	}
	queue->is_paused = false;
}

/* Passes a batch to the receiver. What the workers did not walk, or gave up on, is walked now. */
static void receive_batch(struct walk_queue *queue, uint64_t number)
{
	struct batch *batch = &slot_of(queue, number)->batch;
	struct stack_walker *walker = NULL;

	queue->is_receiving = true;
	speculation_set_stopper(pause_workers, queue);
	/* cppcheck-suppress invalidLifetime ; an error owns its message */
	for (size_t i = 0; i < batch->entries.count && !queue->has_failed; i++) {
		unsigned wants = batch->entries.items[i].wants;
		struct walked walked;

		if (!batch_get(batch, i, &walked)) {
			pause_workers(queue);
			if (!walker)
				walker = walker_for(queue, number, batch->results.count);
			walk_sample(walker, wants, &walked);
		}
		if (wants & WALK_NOTHING_BUT_WARN)
			observer_warn(queue->observer, "%s", (const char *)walked.note.data);
		else
			queue->error = queue->receiver.receive(queue->receiver.context, &walked);
		queue->has_failed = queue->error;
	}
	speculation_set_stopper(NULL, NULL);
	queue->is_receiving = false;
	batch_clear(batch);
}

static void receive_oldest(struct walk_queue *queue)
{
	resume(queue);
	job_await_helping(&slot_of(queue, queue->oldest)->job);
	receive_batch(queue, queue->oldest++);
}

static void hand_out(struct walk_queue *queue)
{
	resume(queue);
	struct slot *slot = slot_of(queue, queue->filling);

	slot->queue = queue;
	slot->number = queue->filling++;
	job_start(&slot->job, walk_slot, slot);
	while (queue->filling - queue->oldest == queue->slot_count ||
	       (queue->oldest < queue->filling &&
		!job_is_busy(&slot_of(queue, queue->oldest)->job)))
		receive_oldest(queue);
	resume(queue);
}

static struct error *take_error(struct walk_queue *queue)
{
	struct error *err = queue->error;

	queue->error = NULL;
	return err;
}

/* Call it after each sample. */
static void judge_changes(struct walk_queue *queue, const struct process *process)
{
	queue->latest_change = max_u64(queue->latest_change, process->latest_change);
	if (++queue->window_samples < BATCH_ENTRIES)
		return;
	queue->avoids_snapshots =
		queue->latest_change - queue->window_start > MAX_CHANGES * queue->window_samples;
	queue->window_start = queue->latest_change;
	queue->window_samples = 0;
	if (queue->avoids_snapshots)
		walk_queue_drain(queue);
}

struct error *walk_queue_add(struct walk_queue *queue, const struct sample *sample,
			     const struct thread *thread, unsigned wants, struct span note)
{
	if (!queue->slots || queue->avoids_snapshots) {
		struct walked walked = {.sample = sample, .thread = thread, .note = note};

		if (sample) {
			walk_sample(queue->walker, wants, &walked);
			judge_changes(queue, thread->process);
		}
		/* cppcheck-suppress returnDanglingLifetime ; an error owns its message */
		return queue->receiver.receive(queue->receiver.context, &walked);
	}
	struct batch *batch = &slot_of(queue, queue->filling)->batch;

	batch_add(batch, queue->record, sample, thread, wants, note);
	if (batch->entries.count >= BATCH_ENTRIES || batch->size >= BATCH_BYTES)
		hand_out(queue);
	if (sample)
		judge_changes(queue, thread->process);
	return take_error(queue);
}

void walk_queue_set_record(struct walk_queue *queue, const struct record *record)
{
	if (queue)
		queue->record = record;
}

static bool is_empty(const struct walk_queue *queue)
{
	return !queue || !queue->slots ||
	       (queue->oldest == queue->filling &&
		!slot_of(queue, queue->filling)->batch.entries.count);
}

bool walk_queue_defer_warning(struct walk_queue *queue, const char *message)
{
	if (is_empty(queue) || queue->is_receiving)
		return false;
	batch_add(&slot_of(queue, queue->filling)->batch, NULL, NULL, NULL, WALK_NOTHING_BUT_WARN,
		  (struct span){(const uint8_t *)message, strlen(message) + 1});
	return true;
}

void walk_queue_drain(struct walk_queue *queue)
{
	if (is_empty(queue))
		return;
	while (queue->oldest < queue->filling)
		receive_oldest(queue);
	receive_batch(queue, queue->filling);
}

struct error *walk_queue_finish(struct walk_queue *queue)
{
	if (!queue)
		return NULL;
	walk_queue_drain(queue);
	free_slots(queue);
	return take_error(queue);
}
