#include "report/profile/stack_merger.h"

#include "os/job.h"

enum {
	/* A thread's next stack usually shares most of its last one, which is kept in a slot that
	 * the thread's id selects. */
	SLOTS = 256,
	CHUNK_BYTES = 128 << 10,
	AHEAD = 8, /* how many positions ahead a loop prefetches */
};

struct last_stack {
	struct task task;
	const struct event *event;
	const struct task *interned_task;
	ARRAY(struct code_position) positions; /* outermost first */
};

/* The same stack as the jobs know it. */
struct last_nodes {
	const struct task *task;
	uint32_t event;
	ARRAY(uint32_t) nodes; /* starting with the root */
};

struct waiting_sample {
	const struct task *task;
	uint64_t time, period;
	uint32_t event, slot;
	uint32_t shared; /* its outermost frames that are those of the slot's last stack */
	uint32_t added;	 /* its positions in the chunk: the other frames, and then the leaf */
	struct fold_state begin;
	enum stack_end end;
	bool is_wait;
};

struct chunk {
	ARRAY(struct waiting_sample) samples;
	ARRAY(struct code_position) positions;
};

/* What belongs to the job while it runs. */
struct merging {
	struct profile *profile;
	struct position_tree *trees;
	struct chunk chunk;
	ARRAY(uint32_t) indexes; /* of the chunk's positions in their trees */
	struct table roots;	 /* by task and event */
	struct last_nodes last[SLOTS];
};

struct stack_merger {
	struct profile *profile;
	struct chunk filling;
	struct last_stack last[SLOTS];
	struct job job;
	struct merging merging;
};

struct stack_merger *stack_merger_create(struct profile *profile, struct position_tree *trees)
{
	struct stack_merger *merger = allocate(1, sizeof(*merger));

	merger->profile = merger->merging.profile = profile;
	merger->merging.trees = trees;
	return merger;
}

/* These look-ups do not depend on each other, so their cache misses overlap. */
static void intern_positions(struct merging *merging)
{
	const struct chunk *chunk = &merging->chunk;
	const struct code_position *positions = chunk->positions.items;

	merging->indexes.count = 0;
	for (size_t i = 0, at = 0; i < chunk->samples.count; i++) {
		struct position_tree *tree = &merging->trees[chunk->samples.items[i].event];

		for (size_t end = at + chunk->samples.items[i].added; at < end; at++) {
			if (at + AHEAD < chunk->positions.count)
				position_tree_prefetch(tree, &positions[at + AHEAD]);
			array_push(&merging->indexes, position_tree_intern(tree, &positions[at]));
		}
	}
}

static uint32_t root_of(struct merging *merging, const struct waiting_sample *sample)
{
	uintptr_t key = (uintptr_t)sample->task;
	int64_t root = index_get(&merging->roots, key, sample->event);

	return root >= 0 ? root
			 : index_put(&merging->roots, key, sample->event,
				     position_tree_add_root(&merging->trees[sample->event]));
}

/* Returns the number of the sample's leaf. */
static uint32_t follow_stack(struct merging *merging, const struct waiting_sample *sample,
			     const uint32_t *positions)
{
	struct position_tree *tree = &merging->trees[sample->event];
	struct last_nodes *last = &merging->last[sample->slot];

	if (last->task != sample->task || last->event != sample->event) {
		last->task = sample->task;
		last->event = sample->event;
		last->nodes.count = 0;
		array_push(&last->nodes, root_of(merging, sample));
	}
	uint32_t node = last->nodes.items[sample->shared];

	last->nodes.count = sample->shared + 1;
	for (size_t i = 0; i + 1 < sample->added; i++) {
		node = position_tree_child(tree, node, positions[i], false);
		array_push(&last->nodes, node);
	}
	node = position_tree_child(tree, node, positions[sample->added - 1], true);
	return tree->nodes.items[node].link;
}

static void count_sample(struct profile *profile, const struct waiting_sample *sample,
			 uint32_t leaf)
{
	struct event_profile *event = &profile->events[sample->event];

	if (leaf == event->stacks.count)
		array_push(&event->stacks,
			   arena_allocate(&profile->arena, sizeof(struct profile_stack)));
	struct profile_stack *same = event->stacks.items[leaf];

	same->index = leaf;
	same->task = sample->task;
	same->end = sample->end;
	same->is_wait = sample->is_wait;
	same->begin = sample->begin;
	weight_add(&same->weight, (struct weight){sample->period, 1});
	if (profile->needs & NEED_TIMELINE)
		array_push(&event->samples,
			   (struct timed_sample){sample->time, sample->period, same});
}

static void merge_chunk(void *context)
{
	struct merging *merging = context;
	struct chunk *chunk = &merging->chunk;

	intern_positions(merging);
	for (size_t i = 0, at = 0; i < chunk->samples.count; i++) {
		const struct waiting_sample *sample = &chunk->samples.items[i];

		count_sample(merging->profile, sample,
			     follow_stack(merging, sample, merging->indexes.items + at));
		at += sample->added;
	}
	chunk->samples.count = chunk->positions.count = 0;
}

static void hand_over(struct stack_merger *merger)
{
	job_await(&merger->job);
	struct chunk empty = merger->merging.chunk;

	merger->merging.chunk = merger->filling;
	merger->filling = empty;
	job_start_first(&merger->job, merge_chunk, &merger->merging);
}

static void chunk_deinit(struct chunk *chunk)
{
	free(chunk->samples.items);
	free(chunk->positions.items);
}

void stack_merger_destroy(struct stack_merger *merger)
{
	if (!merger)
		return;
	hand_over(merger);
	job_await(&merger->job);
	for (size_t i = 0; i < SLOTS; i++) {
		free(merger->last[i].positions.items);
		free(merger->merging.last[i].nodes.items);
	}
	chunk_deinit(&merger->filling);
	chunk_deinit(&merger->merging.chunk);
	free(merger->merging.indexes.items);
	table_deinit(&merger->merging.roots);
	free(merger);
}

/* Makes `stack` the last one, and returns how many of the outermost frames were kept. */
static size_t replace_last(struct last_stack *last, struct raw_stack stack)
{
	size_t most = min_u64(stack.depth, last->positions.count), shared = 0;

	while (shared < most &&
	       code_position_equal(&last->positions.items[shared],
				   &stack.code_positions[stack.depth - 1 - shared]))
		shared++;
	last->positions.count = shared;
	for (size_t i = stack.depth - shared; i--;)
		array_push(&last->positions, stack.code_positions[i]);
	return shared;
}

void stack_merger_add(struct stack_merger *merger, const struct sample *sample,
		      const struct task *task, struct fold_state begin, struct code_position leaf,
		      struct raw_stack stack)
{
	struct profile *profile = merger->profile;
	struct chunk *chunk = &merger->filling;
	uint32_t slot = (task->tid + 7 * sample->event->index) % SLOTS;
	struct last_stack *last = &merger->last[slot];

	if (last->event != sample->event || memcmp(&last->task, task, sizeof(*task)) != 0) {
		last->task = *task;
		last->event = sample->event;
		last->interned_task = task_intern(&profile->tasks, task, profile->needs);
		last->positions.count = 0;
	}
	size_t shared = replace_last(last, stack);

	for (size_t i = shared; i < stack.depth; i++)
		array_push(&chunk->positions, last->positions.items[i]);
	array_push(&chunk->positions, leaf);
	array_push(&chunk->samples, (struct waiting_sample){
					    .task = last->interned_task,
					    .time = sample->time,
					    .period = sample->period,
					    .event = sample->event->index,
					    .slot = slot,
					    .shared = shared,
					    .added = stack.depth - shared + 1,
					    .begin = begin,
					    .end = stack.end,
					    .is_wait = sample->is_wait,
				    });
	if (chunk->samples.count * sizeof(*chunk->samples.items) +
		    chunk->positions.count * sizeof(*chunk->positions.items) >=
	    CHUNK_BYTES)
		hand_over(merger);
}
