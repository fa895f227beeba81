#include "tui/top/accumulator.h"

#include <stdio.h>

#define NEARBY_BYTES 1024

/* The rows that a frame counts for. */
struct frame_rows {
	size_t count, levels;
	/* First the row in each of the view's levels that gets self time, and then those of
	 * inlining callers. */
	struct top_row *rows[];
};

static void forget_frame_rows(struct accumulator *accumulator)
{
	interner_deinit(&accumulator->rows_by_frame);
	accumulator->rows_by_frame = (struct interner){0};
}

void accumulator_deinit(struct accumulator *accumulator)
{
	top_rows_deinit(&accumulator->all_rows);
	free(accumulator->unnamed.items);
	table_deinit(&accumulator->unnamed_by_block);
	forget_frame_rows(accumulator);
}

static struct top_row *row_of(struct accumulator *accumulator, uint32_t level,
			      const struct sample_owner *owner, struct source_frame *frame,
			      uint64_t address)
{
	level_print_cells(&accumulator->levels->items[level], owner, frame, address,
			  &accumulator->all_rows.set);
	return top_rows_get(&accumulator->all_rows, owner->event, level);
}

static struct frame_rows *create_frame_rows(struct accumulator *accumulator,
					    const struct sample_owner *owner,
					    const struct frame *frame, uint64_t address)
{
	const struct source_frame_list none = {NULL, 1};
	const struct source_frame_list *calls =
		frame ? source_frames_of_call(accumulator->frames, frame) : &none;
	size_t levels = accumulator->levels->count;
	struct frame_rows *frame_rows = arena_allocate(
		&accumulator->rows_by_frame.arena,
		sizeof(*frame_rows) + levels * calls->count * sizeof(*frame_rows->rows));

	for (size_t i = 0; i < levels; i++)
		frame_rows->count += accumulator->levels->items[i].view == owner->view;
	for (size_t i = 0; i < levels; i++) {
		if (accumulator->levels->items[i].view != owner->view)
			continue;
		bool inlined = level_shows_inlined(&accumulator->levels->items[i]);
		struct source_frame *own =
			inlined || !frame ? calls->items
					  : source_frame_of_leaf(accumulator->frames, frame);

		frame_rows->rows[frame_rows->levels++] =
			row_of(accumulator, i, owner, own, address);
		for (size_t j = 1; inlined && j < calls->count; j++)
			frame_rows->rows[frame_rows->count++] =
				row_of(accumulator, i, owner, own + j, 0);
	}
	return frame_rows;
}

/* If `frame` is NULL, returns the placeholder rows for `address`. */
static const struct frame_rows *frame_rows_of(struct accumulator *accumulator,
					      const struct sample_owner *owner,
					      const struct frame *frame, uint64_t address)
{
	struct __attribute__((packed)) {
		struct sample_owner owner;
		uint64_t frame, address;
	} key = {*owner, (uintptr_t)frame, frame ? 0 : address};
	struct interned *known = intern(&accumulator->rows_by_frame, &key, sizeof(key));

	if (!known->value)
		known->value = create_frame_rows(accumulator, owner, frame, address);
	return known->value;
}

/* A row that occurs twice in a stack gets its total only once. */
static void add_to_rows(struct accumulator *accumulator, const struct frame_rows *frame_rows,
			struct fading_weight weight, double factor)
{
	for (size_t i = 0; i < frame_rows->count; i++) {
		struct top_row *row = frame_rows->rows[i];
		struct fading_weight part = weight;

		if (i >= frame_rows->levels)
			part.self = part.self_samples = 0;
		if (row->stamp == accumulator->stamp)
			part.total = part.total_samples = 0;
		row->stamp = accumulator->stamp;
		fading_weight_add(&row->weight, part, factor);
	}
}

static void add_unnamed(struct accumulator *accumulator, struct unnamed_address unnamed)
{
	uint64_t block = unnamed.address / NEARBY_BYTES;

	unnamed.next = index_get(&accumulator->unnamed_by_block, unnamed.pid, block);
	for (int64_t i = unnamed.next; i >= 0; i = accumulator->unnamed.items[i].next) {
		struct unnamed_address *other = &accumulator->unnamed.items[i];

		if (other->address == unnamed.address &&
		    !memcmp(&other->owner, &unnamed.owner, sizeof(unnamed.owner))) {
			fading_weight_add(&other->weight, unnamed.weight, 1);
			return;
		}
	}
	index_put(&accumulator->unnamed_by_block, unnamed.pid, block, accumulator->unnamed.count);
	array_push(&accumulator->unnamed, unnamed);
}

static bool awaits_name(struct accumulator *accumulator, const struct frame *frame)
{
	return frame->mapping && frame->mapping->kind == MAPPING_MEMORY &&
	       !source_frame_symbol(source_frame_of_leaf(accumulator->frames, frame));
}

/* Only the user's levels, of which one is the first, can have keys of the task. */
static struct sample_owner owner_of(const struct accumulator *accumulator,
				    const struct sample *sample, const struct thread *thread)
{
	unsigned needs = sort_order_needs(&accumulator->levels->items[0].order);
	struct sample_owner owner = {
		.event = sample->event->index,
		.pid = needs & NEED_PID ? sample->pid : 0,
		.tid = needs & NEED_TID ? sample->tid : 0,
		.cpu = needs & NEED_CPU ? sample->cpu : 0,
	};

	if (needs & (NEED_TID | NEED_COMM))
		snprintf(owner.comm, sizeof(owner.comm), "%s",
			 needs & NEED_TID || !thread->pool ? thread->comm : thread->pool);
	return owner;
}

static bool is_repeated(const struct stack *stack, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (stack->frames[i] == stack->frames[index])
			return true;
	}
	return false;
}

static void add_stack(struct accumulator *accumulator, struct sample_owner owner, uint32_t pid,
		      struct stack stack, struct fading_weight weight)
{
	accumulator->stamp++;
	for (size_t i = 0; i < stack.depth; i++) {
		const struct frame *frame = stack.frames[i];
		uint64_t address = stack.addresses[i] - (frame->shown_position - frame->position);
		bool is_unnamed = awaits_name(accumulator, frame);

		add_to_rows(accumulator,
			    frame_rows_of(accumulator, &owner, is_unnamed ? NULL : frame, address),
			    weight, 1);
		if (is_unnamed && !is_repeated(&stack, i))
			add_unnamed(accumulator, (struct unnamed_address){owner, pid, address,
									  .weight = weight});
		weight.self = weight.self_samples = 0;
	}
}

void accumulator_add(struct accumulator *accumulator, const struct sample *sample,
		     const struct thread *thread)
{
	struct sample_owner owner = owner_of(accumulator, sample, thread);
	struct stack stack = stack_walk(accumulator->frames->walker, sample, thread);
	struct fading_weight weight = {(double)sample->period, (double)sample->period, 1, 1};

	fading_weight_add(top_rows_of_event(&accumulator->all_rows, owner.event), weight, 1);
	owner.view = VIEW_MACHINE;
	if (levels_have_view(accumulator->levels, owner.view))
		add_stack(accumulator, owner, sample->pid, stack, weight);
	owner.view = VIEW_PROGRAM;
	if (levels_have_view(accumulator->levels, owner.view))
		add_stack(accumulator, owner, sample->pid,
			  fold_stack(accumulator->frames, stack,
				     stack_leaf(accumulator->frames->walker, sample, thread),
				     sample, thread),
			  weight);
}

void accumulator_fade(struct accumulator *accumulator, double factor)
{
	struct top_rows faded = top_rows_faded(&accumulator->all_rows, factor);
	AUTO_FREE struct unnamed_address *unnamed = accumulator->unnamed.items;
	size_t count = accumulator->unnamed.count;

	forget_frame_rows(accumulator);
	top_rows_deinit(&accumulator->all_rows);
	accumulator->all_rows = faded;
	table_deinit(&accumulator->unnamed_by_block);
	accumulator->unnamed_by_block = (struct table){0};
	memset(&accumulator->unnamed, 0, sizeof(accumulator->unnamed));
	for (size_t i = 0; i < count; i++) {
		if (fading_weight_fade(&unnamed[i].weight, factor))
			add_unnamed(accumulator, unnamed[i]);
	}
}

/* The callers are no longer known, so the runtime's own code cannot count for them. */
static const struct frame *fold_alone(struct program_view *view, const struct frame *frame)
{
	struct fold_state state = {.has_started = true};
	const source_frame_array *added = fold_frame(view, &state, frame);

	if (!added->count)
		added = fold_end(view, &state);
	return added->items[added->count - 1]->physical;
}

static void move_to_function(struct accumulator *accumulator, struct unnamed_address *unnamed,
			     const struct mapping *mapping)
{
	if (!mapping || unnamed->weight.total_samples <= 0)
		return;
	struct code_position code_position = {(uintptr_t)mapping->image,
					      mapping_position(mapping, unnamed->address), mapping};
	const struct frame *frame = stack_frame(accumulator->frames->walker, &code_position);

	if (mapping->kind == MAPPING_FILE || awaits_name(accumulator, frame))
		return;
	if (unnamed->owner.view == VIEW_PROGRAM)
		frame = fold_alone(accumulator->frames->program, frame);
	accumulator->stamp++;
	add_to_rows(accumulator,
		    frame_rows_of(accumulator, &unnamed->owner, NULL, unnamed->address),
		    unnamed->weight, -1);
	accumulator->stamp++;
	add_to_rows(accumulator, frame_rows_of(accumulator, &unnamed->owner, frame, 0),
		    unnamed->weight, 1);
	unnamed->weight = (struct fading_weight){0};
}

void accumulator_on_jit_load(struct accumulator *accumulator, const struct mapping *mapping,
			     uint32_t pid)
{
	for (uint64_t block = mapping->start / NEARBY_BYTES;
	     accumulator->unnamed.count && block <= mapping->end / NEARBY_BYTES; block++) {
		for (int64_t i = index_get(&accumulator->unnamed_by_block, pid, block); i >= 0;
		     i = accumulator->unnamed.items[i].next) {
			struct unnamed_address *unnamed = &accumulator->unnamed.items[i];

			if (unnamed->address >= mapping->start && unnamed->address < mapping->end)
				move_to_function(accumulator, unnamed, mapping);
		}
	}
}

void accumulator_on_compaction(struct accumulator *accumulator, struct session *session)
{
	forget_frame_rows(accumulator);
	for (size_t i = 0; i < accumulator->unnamed.count; i++) {
		struct unnamed_address *unnamed = &accumulator->unnamed.items[i];
		struct process *process = session_find_process(session, unnamed->pid);

		if (process)
			move_to_function(accumulator, unnamed,
					 process_mapping_at(process, unnamed->address));
	}
}
