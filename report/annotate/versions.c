#include "report/annotate/versions.h"

#include "session/catalog/catalog.h"

/* The version and instruction that a sampled frame counts for. Both are NULL if it has no
 * symbol. */
struct frame_hit {
	struct version *version;
	struct hit *hit;
};

static void snapshot_deinit(struct space_snapshot *snapshot)
{
	range_map_deinit(&snapshot->mappings);
	range_map_deinit(&snapshot->functions);
}

static struct space_snapshot snapshot_of(const struct process *process)
{
	return (struct space_snapshot){range_map_copy(&process->mappings),
				       range_map_copy(&process->functions), process->latest_change};
}

const struct mapping *snapshot_mapping_at(const struct space_snapshot *snapshot, uint64_t address)
{
	const struct range *range = range_map_first(&snapshot->functions, address, address + 1);

	if (!range)
		range = range_map_first(&snapshot->mappings, address, address + 1);
	return range_mapping(range);
}

const struct jit_function *version_function(const struct version *version)
{
	return version->mapping->code ? version->mapping->code->function : NULL;
}

static void version_deinit(struct version *version)
{
	snapshot_deinit(&version->first);
	snapshot_deinit(&version->last);
	free(version->hits.items);
	free(version->pieces.items);
}

void versions_deinit(struct versions *versions)
{
	for (size_t i = 0; i < versions->all.count; i++)
		version_deinit(versions->all.items[i]);
	for (size_t i = 0; i < versions->pieces.count; i++)
		version_deinit(versions->pieces.items[i]);
	free(versions->pieces.items);
	free(versions->all.items);
	free(versions->totals.items);
	table_deinit(&versions->hits_by_frame);
	interner_deinit(&versions->by_code);
	arena_deinit(&versions->arena);
}

static struct version *version_of(struct versions *versions, const struct version *sampled,
				  const struct process *process)
{
	const struct jit_code *code = sampled->mapping->code;
	uint64_t key[] = {
		sampled->event->index,
		code ? (uintptr_t)code->function->dump : (uintptr_t)sampled->frame->physical->image,
		code ? code->function->load_offset : sampled->start,
		code && code->function->patch ? (uintptr_t)jit_function_code(code->function).data
					      : 0,
	};
	struct interned *known = intern(&versions->by_code, key, sizeof(key));

	if (!known->value) {
		struct version *version = arena_copy(&versions->arena, sampled, sizeof(*sampled));

		version->first = snapshot_of(process);
		version->order = versions->all.count;
		array_push(&versions->all, version);
		known->value = version;
	}
	return known->value;
}

static struct hit *hit_at(struct versions *versions, struct version *version, uint64_t offset)
{
	uint64_t key[] = {(uintptr_t)version, offset};
	struct interned *known = intern(&versions->by_code, key, sizeof(key));

	if (!known->value) {
		known->value = arena_copy(&versions->arena, &(struct hit){.offset = offset},
					  sizeof(struct hit));
		array_push(&version->hits, known->value);
	}
	return known->value;
}

static struct frame_hit locate(struct versions *versions, const struct frame *physical,
			       uint64_t address, const struct sample *sample,
			       const struct thread *thread)
{
	const struct mapping *mapping =
		physical->kernel ? session_kernel_mapping_at(versions->session, address)
				 : process_mapping_at(thread->process, address);
	struct symbol symbol;

	/* A sample that was held comes after its process has changed. */
	if (sample->resolved || (physical->mapping && physical->mapping->kind == MAPPING_BYTECODE))
		mapping = physical->mapping;
	if (!mapping || !physical->image ||
	    !image_symbol(physical->image, physical->position, &symbol))
		return (struct frame_hit){0};
	struct source_frame *frame = source_frame_of_leaf(versions->frames, physical);
	struct version sampled = {
		.name = source_frame_symbol(frame),
		.event = sample->event,
		.frame = frame,
		.start = symbol.start,
		.size = symbol.size,
		.mapping = mapping,
		.pid = sample->pid,
	};
	struct version *version = version_of(versions, &sampled, thread->process);

	return (struct frame_hit){version,
				  hit_at(versions, version, physical->position - symbol.start)};
}

void versions_count(struct versions *versions, const struct sample *sample)
{
	while (versions->totals.count <= sample->event->index)
		array_push(&versions->totals, (struct weight){0});
	weight_add(&versions->totals.items[sample->event->index],
		   (struct weight){sample->period, 1});
}

/* Returns NULL if the frame is in no function. */
static struct hit *add_hit(struct versions *versions, const struct frame *frame, uint64_t address,
			   const struct sample *sample, const struct thread *thread)
{
	struct frame_hit *found =
		table_get(&versions->hits_by_frame, frame->id, sample->event->index);
	struct weight weight = {sample->period, 1};

	if (!found) {
		found = arena_allocate(&versions->arena, sizeof(*found));
		*found = locate(versions, frame, address, sample, thread);
		table_put(&versions->hits_by_frame, frame->id, sample->event->index, found);
	}
	struct version *version = found->version;

	if (!version)
		return NULL;
	weight_add(&version->weight, weight);
	weight_add(&found->hit->weight, weight);
	if (version->mapping->kind != MAPPING_KERNEL && version->pid == sample->pid &&
	    version->last.change != thread->process->latest_change) {
		snapshot_deinit(&version->last);
		version->last = snapshot_of(thread->process);
	}
	return found->hit;
}

static void add_call(struct versions *versions, const struct frame *frame, uint64_t address,
		     const struct sample *sample, const struct thread *thread)
{
	struct hit *hit = add_hit(versions, frame, address, sample, thread);

	if (hit)
		hit->is_call = true;
}

static void add_innermost_call(struct versions *versions, struct stack machine,
			       const struct sample *sample, const struct thread *thread)
{
	struct stack stack =
		fold_stack(versions->frames, machine,
			   stack_leaf(versions->frames->walker, sample, thread), sample, thread);

	for (size_t i = 0; i < stack.depth; i++) {
		struct source_frame *frame =
			source_frame_of_leaf(versions->frames, stack.frames[i]);

		if (frame_is_programs_own(frame)) {
			add_call(versions, frame->machine->physical, stack.addresses[i], sample,
				 thread);
			return;
		}
	}
}

/* A wait has no instruction of its own, so it counts for calls that lead to it. */
static void add_wait(struct versions *versions, const struct sample *sample,
		     const struct thread *thread)
{
	struct stack stack = stack_walk(versions->frames->walker, sample, thread);
	AUTO(table_deinit) struct table counted = {0};

	versions_count(versions, sample);
	if (versions->only_innermost_calls) {
		add_innermost_call(versions, stack, sample, thread);
		return;
	}
	for (size_t i = 1; i < stack.depth; i++) {
		const struct frame *frame = stack.frames[i];
		struct symbol symbol;

		if (frame->kernel || frame->is_mark || !frame->image ||
		    !image_symbol(frame->image, frame->position, &symbol) ||
		    table_get(&counted, (uintptr_t)frame->image, symbol.start))
			continue;
		table_put(&counted, (uintptr_t)frame->image, symbol.start, versions);
		add_call(versions, frame, stack.addresses[i], sample, thread);
	}
}

void versions_add_folded(struct versions *versions, const struct sample *sample,
			 const struct thread *thread)
{
	if (sample->is_wait) {
		add_wait(versions, sample, thread);
		return;
	}
	struct stack stack = view_stack(versions->frames, sample, thread);
	const struct source_frame *leaf = source_frame_of_leaf(versions->frames, stack.frames[0]);

	versions_count(versions, sample);
	if (!leaf->machine)
		return;
	const struct frame *frame = leaf->machine->physical;
	uint64_t address = stack.addresses[0] - (frame->shown_position - frame->position);
	struct hit *hit = add_hit(versions, frame, address, sample, thread);

	if (hit && frame != stack_leaf(versions->frames->walker, sample, thread))
		hit->is_call = true;
}

void versions_add(struct versions *versions, const struct sample *sample,
		  const struct thread *thread)
{
	if (sample->is_wait) {
		add_wait(versions, sample, thread);
		return;
	}
	struct stack_walker *walker = versions->frames->walker;
	struct code_position instruction = stack_instruction_position(walker, sample, thread);
	struct code_position leaf = stack_leaf_position(walker, sample, thread);

	versions_count(versions, sample);
	add_hit(versions, stack_frame(walker, &instruction), sample->ip, sample, thread);
	if (!code_position_equal(&leaf, &instruction))
		add_hit(versions, stack_frame(walker, &leaf), sample->ip, sample, thread);
}

static int compare_versions(const void *left, const void *right)
{
	const struct version *a = *(struct version *const *)left;
	const struct version *b = *(struct version *const *)right;
	int order = compare_u64(a->event->index, b->event->index);

	if (!order)
		order = compare_u64(b->weight.period, a->weight.period);
	return order ? order : compare_u64(a->order, b->order);
}

static int compare_hits(const void *left, const void *right)
{
	return compare_u64((*(struct hit *const *)left)->offset,
			   (*(struct hit *const *)right)->offset);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct version *a = *(struct version *const *)left;
	const struct version *b = *(struct version *const *)right;
	int order = compare_u64(version_function(a)->load_offset, version_function(b)->load_offset);

	return order ? order : compare_versions(left, right);
}

/* Gives a joined version the looks of its first piece, and the size of its parts together. */
static void finish_joined(struct version *joined)
{
	array_sort(&joined->pieces, compare_pieces);
	const struct version *first = joined->pieces.items[0];

	joined->frame = first->frame;
	joined->mapping = first->mapping;
	joined->start = first->start;
	for (size_t i = 0; i < joined->pieces.count; i++) {
		const struct version *piece = joined->pieces.items[i];

		if (!i || version_function(piece)->load_offset !=
				  version_function(joined->pieces.items[i - 1])->load_offset)
			joined->size += piece->size;
	}
}

/* With its second piece, `whole` moves what it has been to a first piece. */
static void join_piece(struct versions *versions, struct version *whole, struct version *piece)
{
	if (!whole->pieces.count) {
		struct version *first = arena_copy(&versions->arena, whole, sizeof(*whole));

		*whole = (struct version){first->name, first->event, .pid = first->pid,
					  .weight = first->weight, .order = first->order};
		array_push(&whole->pieces, first);
		array_push(&versions->pieces, first);
	}
	weight_add(&whole->weight, piece->weight);
	array_push(&whole->pieces, piece);
	array_push(&versions->pieces, piece);
}

static void join_pieces(struct versions *versions)
{
	size_t kept = 0;

	for (size_t i = 0; i < versions->all.count; i++) {
		struct version *version = versions->all.items[i];
		const struct jit_function *function = version_function(version);
		struct interned *known = NULL;

		if (function) {
			const struct jit_function *owner = jit_function_owner(function);
			uint64_t key[] = {version->event->index, (uintptr_t)function->dump,
					  (owner ? owner : function)->load_offset};

			known = intern(&versions->by_code, key, sizeof(key));
		}
		if (known && known->value) {
			join_piece(versions, known->value, version);
			continue;
		}
		if (known)
			known->value = version;
		versions->all.items[kept++] = version;
	}
	versions->all.count = kept;
}

void versions_sort(struct versions *versions)
{
	for (size_t i = 0; i < versions->all.count; i++)
		array_sort(&versions->all.items[i]->hits, compare_hits);
	join_pieces(versions);
	for (size_t i = 0; i < versions->all.count; i++) {
		if (versions->all.items[i]->pieces.count)
			finish_joined(versions->all.items[i]);
	}
	array_sort(&versions->all, compare_versions);
}
