#include "session/queue/batch.h"

#include "os/speculation.h"
#include "perfdata/fields/outer_chain.h"
#include "session/space/snapshot.h"

/* How many bytes of the next stack are prefetched. */
#define STACK_FRONT 1024

void batch_clear(struct batch *batch)
{
	for (size_t i = 0; i < batch->entries.count; i++) {
		if (batch->entries.items[i].has_sample)
			snapshot_release(batch->entries.items[i].thread.process);
	}
	for (size_t i = 0; i < batch->held.count; i++)
		record_bytes_release(batch->held.items[i]);
	arena_reset(&batch->copies);
	batch->entries.count = batch->held.count = batch->size = 0;
	batch->results.count = batch->positions.count = 0;
}

void batch_deinit(struct batch *batch)
{
	batch_clear(batch);
	arena_deinit(&batch->copies);
	free(batch->entries.items);
	free(batch->held.items);
	free(batch->results.items);
	free(batch->positions.items);
}

static struct span copy(struct batch *batch, struct span bytes)
{
	batch->size += bytes.size;
	return (struct span){arena_copy(&batch->copies, bytes.data, bytes.size), bytes.size};
}

/* Returns the bytes of the record that will last as long as the batch. */
static struct span hold(struct batch *batch, const struct record *record)
{
	if (!record || (!record->stays && !record->owner))
		return (struct span){0};
	batch->size += record->bytes.size;
	if (record->owner &&
	    (!batch->held.count || batch->held.items[batch->held.count - 1] != record->owner))
		array_push(&batch->held, record_bytes_hold(record->owner));
	return record->bytes;
}

static struct span keep(struct batch *batch, struct span lasting, struct span bytes)
{
	return !bytes.size || (uintptr_t)bytes.data - (uintptr_t)lasting.data < lasting.size
		       ? bytes
		       : copy(batch, bytes);
}

static const struct read_stack *copy_read_stack(struct batch *batch, const struct read_stack *read)
{
	struct read_stack *kept = arena_copy(&batch->copies, read, sizeof(*read));
	size_t runs = read->runs.count * sizeof(*read->runs.items);
	size_t frames = read->frames.count * sizeof(*read->frames.items);

	kept->runs.items = arena_copy(&batch->copies, read->runs.items, runs);
	kept->frames.items = arena_copy(&batch->copies, read->frames.items, frames);
	batch->size += runs + frames;
	return kept;
}

static void keep_sample(struct batch *batch, struct span lasting, struct sample *sample)
{
	sample->callchain = keep(batch, lasting, sample->callchain);
	sample->branches = keep(batch, lasting, sample->branches);
	sample->registers = keep(batch, lasting, sample->registers);
	sample->stack = keep(batch, lasting, sample->stack);
	sample->stack_padding = keep(batch, lasting, outer_chain_bytes(sample));
	sample->branch_counters = sample->counters = sample->raw = sample->interrupt_registers =
		sample->aux = (struct span){0};
	if (sample->read_stack)
		sample->read_stack = copy_read_stack(batch, sample->read_stack);
}

void batch_add(struct batch *batch, const struct record *record, const struct sample *sample,
	       const struct thread *thread, unsigned wants, struct span note)
{
	batch->entries.items = array_room(batch->entries.items, batch->entries.count,
					  &batch->entries.capacity, sizeof(struct batch_entry));
	struct batch_entry *entry = &batch->entries.items[batch->entries.count++];

	entry->note = copy(batch, note);
	entry->wants = wants;
	entry->has_sample = sample;
	if (!sample)
		return;
	entry->sample = *sample;
	entry->thread = *thread;
	entry->thread.process = snapshot_take(thread->process);
	keep_sample(batch, hold(batch, record), &entry->sample);
}

void walk_sample(struct stack_walker *walker, unsigned wants, struct walked *walked)
{
	if (wants & WALK_LEAF)
		walked->leaf = stack_leaf_position(walker, walked->sample, walked->thread);
	if (wants & WALK_SOURCES && code_position_image(&walked->leaf))
		image_expect_sources(code_position_image(&walked->leaf));
	if (wants & WALK_STACK)
		walked->stack = stack_walk_raw(walker, walked->sample, walked->thread);
}

static struct batch_result walk_entry(struct batch *batch, const struct batch_entry *entry,
				      struct stack_walker *walker)
{
	struct walked walked = {.sample = &entry->sample, .thread = &entry->thread};
	size_t first = batch->positions.count;

	speculation_begin();
	walk_sample(walker, entry->wants, &walked);
	if (!speculation_end())
		return (struct batch_result){0};
	for (size_t i = 0; i < walked.stack.depth; i++)
		array_push(&batch->positions, walked.stack.code_positions[i]);
	return (struct batch_result){walked.leaf, first, walked.stack.depth, walked.stack.end,
				     true};
}

/* Another core has written the sample, or none has read it yet. */
static void prefetch_entry(const struct batch_entry *entry)
{
	const struct sample *sample = &entry->sample;

	for (size_t at = 0; at < sizeof(*entry); at += CACHE_LINE)
		__builtin_prefetch((const char *)(entry + 1) + at);
	if (!entry->has_sample)
		return;
	__builtin_prefetch(sample->callchain.data);
	for (size_t at = 0; at < sample->registers.size; at += CACHE_LINE)
		__builtin_prefetch(sample->registers.data + at);
	for (size_t at = 0; at < min_u64(sample->stack.size, STACK_FRONT); at += CACHE_LINE)
		__builtin_prefetch(sample->stack.data + at);
}

void batch_walk(struct batch *batch, struct stack_walker *walker)
{
	for (size_t i = 0; i < batch->entries.count; i++) {
		const struct batch_entry *entry = &batch->entries.items[i];
		struct batch_result result = {0};

		if (i + 1 < batch->entries.count)
			prefetch_entry(entry + 1);
		if (entry->has_sample)
			result = walk_entry(batch, entry, walker);
		array_push(&batch->results, result);
	}
}

/* Another core has written the stack, and its reader may begin at either end. */
static void prefetch_stack(const struct batch *batch, const struct batch_result *result)
{
	for (size_t i = 0; i < result->depth; i += CACHE_LINE / sizeof(struct code_position))
		__builtin_prefetch(&batch->positions.items[result->first + i]);
}

bool batch_get(const struct batch *batch, size_t index, struct walked *walked)
{
	const struct batch_entry *entry = &batch->entries.items[index];

	*walked = (struct walked){.note = entry->note};
	if (!entry->has_sample)
		return true;
	walked->sample = &entry->sample;
	walked->thread = &entry->thread;
	if (index >= batch->results.count || !batch->results.items[index].is_valid)
		return false;
	const struct batch_result *result = &batch->results.items[index];

	if (index + 1 < batch->results.count)
		prefetch_stack(batch, result + 1);
	walked->leaf = result->leaf;
	walked->stack =
		(struct raw_stack){result->depth ? batch->positions.items + result->first : NULL,
				   result->depth, result->end};
	return true;
}
