/* The tree is built in two steps. While samples arrive, their stacks are merged in a tree of code
 * positions. call_tree_builder_finish() then makes a call of each position, gives it its frame, and
 * inserts the inlined calls. */
#include "report/profile/call_tree_builder.h"

#include "os/job.h"
#include "report/profile/stack_merger.h"

#define NODES_PER_JOB 65536

/* What a position of a tree stands for. */
struct named_position {
	const struct frame *frame;
	bool is_call, is_leaf; /* what its nodes are */
	struct source_frame_list list;
	struct source_frame *leaf;
};

struct call_tree_builder {
	bool has_unsampled; /* samples for unsampled time arrive last, whatever their time */
	struct profile *profile;
	struct stack_merger *merger;
	struct position_tree *trees;   /* by event */
	struct named_position **named; /* by event and position */
};

struct call_tree_builder *call_tree_builder_create(struct profile *profile)
{
	struct call_tree_builder *builder = allocate(1, sizeof(*builder));

	builder->profile = profile;
	builder->trees = allocate(profile->event_count, sizeof(*builder->trees));
	builder->named = allocate(profile->event_count, sizeof(*builder->named));
	builder->merger = stack_merger_create(profile, builder->trees);
	return builder;
}

void call_tree_builder_destroy(struct call_tree_builder *builder)
{
	stack_merger_destroy(builder->merger);
	for (size_t i = 0; i < builder->profile->event_count; i++) {
		position_tree_deinit(&builder->trees[i]);
		free(builder->named[i]);
	}
	free(builder->trees);
	free(builder->named);
	free(builder);
}

struct call *call_tree_add_call(struct profile *profile, struct event_profile *event,
				struct call *caller)
{
	struct call *call = arena_allocate(&profile->arena, sizeof(*call));

	call->caller = caller;
	call->id = event->calls.count;
	array_push(&event->calls, call);
	return call;
}

static void note_sample(struct profile *profile, const struct task *task, uint64_t time)
{
	task_names_note(&profile->names, task, profile->needs);
	if (!profile->last_time || time < profile->first_time)
		profile->first_time = time;
	profile->last_time = max_u64(profile->last_time, time);
}

void call_tree_builder_add(struct call_tree_builder *builder, const struct sample *sample,
			   const struct thread *thread, struct fold_state begin,
			   struct code_position leaf, struct raw_stack stack)
{
	struct profile *profile = builder->profile;
	struct task task = {thread->comm, sample->pid, sample->tid,
			    profile->needs & NEED_CPU ? sample->cpu : 0, thread->pool};

	stack_merger_add(builder->merger, sample, &task, begin, leaf, stack);
	builder->has_unsampled |= sample->is_unsampled;
	note_sample(profile, &task, sample->time);
}

/* Turns the positions of either the calls or the leaves into frames, and asks for their names. */
static void intern_frames(struct profile *profile, const struct position_tree *tree,
			  struct named_position *named, bool leaves)
{
	struct source_frames *owner = &profile->frames;
	bool wants_inlines = owner->inlines && (!leaves || owner->inlined_leaves);

	for (size_t i = 0; i < tree->positions.count; i++) {
		if (!(leaves ? named[i].is_leaf : named[i].is_call))
			continue;
		if (!named[i].frame)
			named[i].frame = stack_frame(owner->walker, &tree->positions.items[i]);
		if (profile->needs & NEED_NAMES)
			naming_add(&owner->naming, named[i].frame, wants_inlines);
	}
}

static void note_uses(const struct position_tree *tree, struct named_position *named)
{
	for (size_t i = 0; i < tree->nodes.count; i++) {
		struct position_node node = tree->nodes.items[i];

		if (node.is_leaf)
			named[node.position].is_leaf = true;
		else if (node.parent != NO_NODE)
			named[node.position].is_call = true;
	}
}

static void name_frames(struct call_tree_builder *builder)
{
	struct profile *profile = builder->profile;
	struct naming *naming = &profile->frames.naming;

	for (size_t i = 0; i < profile->event_count; i++) {
		struct position_tree *tree = &builder->trees[i];

		position_tree_finish(tree);
		builder->named[i] = allocate(tree->positions.count, sizeof(**builder->named));
		note_uses(tree, builder->named[i]);
		intern_frames(profile, tree, builder->named[i], false);
		intern_frames(profile, tree, builder->named[i], true);
		position_tree_forget_positions(tree);
	}
	naming->wants_lines = profile->needs & NEED_LINES;
	naming->wants_parts = profile->needs & NEED_BOTH_VIEWS;
	naming_run(naming);
}

/* The call's first stack stays first. */
static void attach_stack(struct profile_stack *stack, struct call *call)
{
	struct profile_stack **link =
		call->first_stack ? &call->first_stack->next : &call->first_stack;

	stack->innermost = call;
	stack->next = *link;
	*link = stack;
}

static void expand_frames(struct source_frames *frames, struct named_position *named, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (named[i].is_call)
			named[i].list = *source_frames_of_call(frames, named[i].frame);
	}
	for (size_t i = 0; i < count; i++) {
		if (named[i].is_leaf)
			named[i].leaf = source_frame_of_sample(frames, named[i].frame);
	}
}

/* Each node but a leaf becomes one call, or several if some were inlined. */
struct call_plan {
	const struct position_node *nodes;
	const struct named_position *named;
	struct planned_node {
		uint32_t innermost, depth; /* the id and depth of its last call */
	} * planned;
	struct call *calls;
	struct call **pointers;
};

/* Returns the number of calls. */
static size_t plan_calls(struct call_plan *plan, size_t node_count)
{
	size_t count = 0;

	for (size_t i = 0; i < node_count; i++) {
		struct position_node node = plan->nodes[i];

		if (node.parent == NO_NODE) {
			plan->planned[i] = (struct planned_node){count++, 0};
		} else if (!node.is_leaf) {
			size_t added = plan->named[node.position].list.count;

			count += added;
			plan->planned[i] = (struct planned_node){
				count - 1, plan->planned[node.parent].depth + added};
		}
	}
	return count;
}

static struct call *put_call(const struct call_plan *plan, struct call call)
{
	plan->calls[call.id] = call;
	return plan->pointers[call.id] = &plan->calls[call.id];
}

static void make_calls(void *context, size_t first, size_t end)
{
	const struct call_plan *plan = context;

	for (size_t i = first; i < end; i++) {
		struct position_node node = plan->nodes[i];
		struct planned_node last = plan->planned[i];

		if (node.parent == NO_NODE) {
			put_call(plan, (struct call){.id = last.innermost});
		} else if (!node.is_leaf) {
			struct source_frame_list list = plan->named[node.position].list;
			struct call *caller = &plan->calls[plan->planned[node.parent].innermost];

			for (size_t j = list.count; j--;)
				caller = put_call(plan, (struct call){.frame = &list.items[j],
								      .caller = caller,
								      .id = last.innermost - j,
								      .depth = last.depth - j});
		}
	}
}

static void finish_event(struct event_profile *event, const struct position_tree *tree,
			 const struct named_position *named)
{
	const struct position_node *nodes = tree->nodes.items;
	AUTO_FREE struct planned_node *planned = allocate(tree->nodes.count, sizeof(*planned));
	struct call_plan plan = {nodes, named, .planned = planned};
	size_t count = plan_calls(&plan, tree->nodes.count);

	event->call_block = plan.calls = allocate_large(count * sizeof(*plan.calls));
	event->calls.items = plan.pointers = allocate(count, sizeof(*plan.pointers));
	event->calls.count = event->calls.capacity = count;
	jobs_for_ranges(tree->nodes.count, NODES_PER_JOB, make_calls, &plan);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		if (!nodes[i].is_leaf)
			continue;
		struct profile_stack *stack = event->stacks.items[nodes[i].link];

		attach_stack(stack, &plan.calls[planned[nodes[i].parent].innermost]);
		stack->leaf = named[nodes[i].position].leaf;
		weight_add(&event->total, stack->weight);
	}
	call_tree_add_up(event);
}

void call_tree_add_up(struct event_profile *event)
{
	for (size_t i = 0; i < event->stacks.count; i++)
		weight_add(&event->stacks.items[i]->innermost->total,
			   event->stacks.items[i]->weight);
	for (size_t i = event->calls.count; i--;) {
		struct call *call = event->calls.items[i];

		if (!call->caller)
			continue;
		weight_add(&call->caller->total, call->total);
		call->next = call->caller->first_callee;
		call->caller->first_callee = call;
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct timed_sample *a = left, *b = right;
	int order = compare_u64(a->time, b->time);

	return order ? order : compare_u64(a->stack->index, b->stack->index);
}

void call_tree_builder_finish(struct call_tree_builder *builder)
{
	stack_merger_destroy(builder->merger);
	builder->merger = NULL;
	name_frames(builder);
	for (size_t i = 0; i < builder->profile->event_count; i++) {
		struct event_profile *event = &builder->profile->events[i];

		expand_frames(&builder->profile->frames, builder->named[i],
			      builder->trees[i].positions.count);
		finish_event(event, &builder->trees[i], builder->named[i]);
		if (builder->has_unsampled)
			array_sort(&event->samples, compare_times);
	}
}
