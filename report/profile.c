#include "report/profile.h"

#include "report/filter.h"

enum {
	TRAILS = 64
};

/* The latest stack of some thread, most of which its next one is likely to share. */
struct trail {
	struct task key;
	const struct event_profile *event;
	const struct task *task;
	struct call *root;
	ARRAY(struct step {
		const struct frame *frame;
		struct call *call;
	})
	steps; /* outermost first */
};

/* While samples come, a call stands for a frame; its inlined calls are added at the end. */
struct gatherer {
	struct profile *profile;
	struct table roots;  /* by task and event */
	struct table calls;  /* by caller and frame, but for each caller's first */
	struct table stacks; /* by call and leaf, but for each call's first */
	struct trail trails[TRAILS];
};

static void note_names(struct profile *profile, const struct sample *sample, const char *comm)
{
	if (profile->options.tid)
		table_put(&profile->thread_names, sample->tid, 0, (void *)comm);
	if (profile->options.pid &&
	    (sample->pid == sample->tid || !profile_process_name(profile, sample->pid)))
		table_put(&profile->process_names, sample->pid, 0, (void *)comm);
}

static struct task task_of(const struct profile_options *options, const struct sample *sample,
			   const char *comm)
{
	return (struct task){
		.comm = options->comm ? comm : NULL,
		.pid = options->pid ? sample->pid : 0,
		.tid = options->tid ? sample->tid : 0,
		.cpu = options->cpu ? sample->cpu : 0,
	};
}

static struct call *add_call(struct profile *profile, struct event_profile *event,
			     struct call *caller, struct place *place)
{
	struct call *call = arena_allocate(&profile->arena, sizeof(*call));

	call->place = place;
	call->caller = caller;
	array_push(&event->calls, call);
	return call;
}

static struct trail *trail_of(struct gatherer *gatherer, struct event_profile *event,
			      const struct sample *sample, const char *comm)
{
	struct profile *profile = gatherer->profile;
	struct trail *trail = &gatherer->trails[(sample->tid + 7 * sample->event->index) % TRAILS];
	struct task key = task_of(&profile->options, sample, comm);

	if (trail->event == event && !memcmp(&trail->key, &key, sizeof(key)))
		return trail;
	trail->key = key;
	trail->event = event;
	trail->task = (const void *)intern(&profile->tasks, &key, sizeof(key))->key;
	trail->root = table_get(&gatherer->roots, (uintptr_t)trail->task, (uintptr_t)event);
	trail->steps.count = 0;
	if (!trail->root) {
		trail->root = add_call(profile, event, NULL, NULL);
		table_put(&gatherer->roots, (uintptr_t)trail->task, (uintptr_t)event, trail->root);
	}
	return trail;
}

static void expect_inlined_calls(const struct profile *profile, const struct frame *frame)
{
	const struct places *places = &profile->places;

	if (frame->image && places->inlines && (profile->options.stacks || places->inlined_leaves))
		image_expect_sources(frame->image);
}

static struct call *callee_of(struct gatherer *gatherer, struct event_profile *event,
			      struct call *caller, const struct frame *frame)
{
	struct call *first = caller->first_callee, *call = first;

	if (first && first->frame != frame)
		call = table_get(&gatherer->calls, (uintptr_t)caller, (uintptr_t)frame);
	if (call)
		return call;
	call = add_call(gatherer->profile, event, caller, NULL);
	call->frame = frame;
	expect_inlined_calls(gatherer->profile, frame);
	if (first)
		table_put(&gatherer->calls, (uintptr_t)caller, (uintptr_t)frame, call);
	else
		caller->first_callee = call;
	return call;
}

static struct call *follow(struct gatherer *gatherer, struct event_profile *event,
			   struct trail *trail, struct stack stack)
{
	size_t most = min_u64(stack.depth, trail->steps.count), same = 0;

	while (same < most &&
	       trail->steps.items[same].frame == stack.frames[stack.depth - 1 - same])
		same++;
	struct call *call = same ? trail->steps.items[same - 1].call : trail->root;

	trail->steps.count = same;
	for (size_t i = stack.depth - same; i--;) {
		call = callee_of(gatherer, event, call, stack.frames[i]);
		array_push(&trail->steps, ((struct step){stack.frames[i], call}));
	}
	return call;
}

static struct profile_stack *stack_at(struct gatherer *gatherer, struct event_profile *event,
				      struct call *call, const struct frame *leaf)
{
	struct profile_stack *first = call->first_stack, *stack = first;

	if (first && first->sampled != leaf)
		stack = table_get(&gatherer->stacks, (uintptr_t)call, (uintptr_t)leaf);
	if (stack)
		return stack;
	stack = arena_allocate(&gatherer->profile->arena, sizeof(*stack));
	stack->sampled = leaf;
	expect_inlined_calls(gatherer->profile, leaf);
	stack->innermost = call;
	stack->index = event->stacks.count;
	array_push(&event->stacks, stack);
	if (!first)
		return call->first_stack = stack;
	stack->next = first->next;
	first->next = stack;
	table_put(&gatherer->stacks, (uintptr_t)call, (uintptr_t)leaf, stack);
	return stack;
}

static struct error *add_sample(void *context, const struct sample *sample, struct thread *thread)
{
	struct gatherer *gatherer = context;
	struct profile *profile = gatherer->profile;
	struct event_profile *event = &profile->events[sample->event->index];
	struct trail *trail = trail_of(gatherer, event, sample, thread->comm);
	const struct frame *leaf = stack_leaf(profile->places.walker, sample, thread);
	struct weight weight = {sample->period, 1};
	struct stack walked = {0};

	if (profile->options.stacks && event_has_stacks(sample->event))
		walked = stack_walk(profile->places.walker, sample, thread);
	struct profile_stack *stack =
		stack_at(gatherer, event, follow(gatherer, event, trail, walked), leaf);

	stack->task = trail->task;
	stack->end = walked.end;
	if (profile->options.timeline)
		array_push(&event->samples,
			   ((struct timed_sample){sample->time, sample->period, stack}));
	if (!profile->last_time || sample->time < profile->first_time)
		profile->first_time = sample->time;
	profile->last_time = max_u64(profile->last_time, sample->time);
	weight_add(&stack->weight, weight);
	weight_add(&event->total, weight);
	note_names(profile, sample, thread->comm);
	return NULL;
}

static void add_to_total(void *context, const struct sample *sample)
{
	struct profile *profile = ((struct gatherer *)context)->profile;

	weight_add(&profile->events[sample->event->index].total,
		   (struct weight){sample->period, 1});
}

static void add_compilation(void *context, const struct mapping *mapping)
{
	struct profile *profile = ((struct gatherer *)context)->profile;
	const struct frame *entry = stack_entry_of(profile->places.walker, mapping);

	array_push(&profile->compilations,
		   ((struct compilation){mapping, places_of_leaf(&profile->places, entry)}));
}

static void gatherer_deinit(struct gatherer *gatherer)
{
	table_deinit(&gatherer->roots);
	table_deinit(&gatherer->calls);
	table_deinit(&gatherer->stacks);
	for (size_t i = 0; i < TRAILS; i++)
		free(gatherer->trails[i].steps.items);
}

/* A frame's call becomes that of its innermost place, and the others are put before it. */
static void add_inlined_calls(struct profile *profile, struct event_profile *event)
{
	AUTO_FREE struct call **of_frames = event->calls.items;
	size_t count = event->calls.count;

	memset(&event->calls, 0, sizeof(event->calls));
	for (size_t i = 0; i < count; i++) {
		struct call *call = of_frames[i];

		if (call->caller) {
			const struct place_list *list =
				places_of_call(&profile->places, call->frame);

			for (size_t j = list->count; --j;)
				call->caller =
					add_call(profile, event, call->caller, &list->items[j]);
			call->place = list->items;
		}
		array_push(&event->calls, call);
	}
}

static void finish_tree(struct profile *profile, struct event_profile *event)
{
	add_inlined_calls(profile, event);
	for (size_t i = 0; i < event->calls.count; i++) {
		struct call *call = event->calls.items[i];

		call->id = i;
		call->first_callee = NULL;
		call->depth = call->caller ? call->caller->depth + 1 : 0;
	}
	for (size_t i = 0; i < event->stacks.count; i++) {
		struct profile_stack *stack = event->stacks.items[i];

		stack->leaf = places_of_sample(&profile->places, stack->sampled);
		weight_add(&stack->innermost->total, stack->weight);
		stack->places = arena_allocate(&profile->arena,
					       stack->innermost->depth * sizeof(*stack->places));
		for (const struct call *call = stack->innermost; call->depth; call = call->caller)
			stack->places[stack->depth++] = call->place;
	}
	for (size_t i = event->calls.count; i--;) {
		struct call *call = event->calls.items[i];

		if (!call->caller)
			continue;
		weight_add(&call->caller->total, call->total);
		call->next = call->caller->first_callee;
		call->caller->first_callee = call;
	}
}

struct error *profile_init(struct profile *profile, struct session *session,
			   const struct stack_options *stacks,
			   const struct profile_options *options)
{
	const struct recording *recording = session_recording(session);
	struct gatherer gatherer = {.profile = profile};
	struct sample_reader reader = {
		.context = &gatherer,
		.take = add_sample,
		.pass_over = options->absolute ? add_to_total : NULL,
		.load = options->compilations ? add_compilation : NULL,
		.nameless = options->nameless,
		.callers = options->callers,
	};

	*profile = (struct profile){.options = *options, .event_count = recording->event_count};
	profile->observer = session_observer(session);
	profile->events = allocate(profile->event_count, sizeof(*profile->events));
	for (size_t i = 0; i < profile->event_count; i++)
		profile->events[i].event = &recording->events[i];
	struct error *err = places_init(&profile->places, session, stacks);

	profile->places.inlined_leaves = options->inlined_leaves;
	if (options->nameless && !err && !profile->places.filter->symbols.count)
		profile->places.inlines = false;
	if (!err && !options->unread)
		err = filter_run(session, &profile->places, &reader);
	profile->lost_samples = session_lost_samples(session);
	gatherer_deinit(&gatherer);
	for (size_t i = 0; !err && i < profile->event_count; i++)
		finish_tree(profile, &profile->events[i]);
	return err;
}

void profile_deinit(struct profile *profile)
{
	for (size_t i = 0; i < profile->event_count; i++) {
		free(profile->events[i].stacks.items);
		free(profile->events[i].calls.items);
		free(profile->events[i].samples.items);
	}
	free(profile->compilations.items);
	free(profile->events);
	places_deinit(&profile->places);
	interner_deinit(&profile->tasks);
	table_deinit(&profile->thread_names);
	table_deinit(&profile->process_names);

	arena_deinit(&profile->arena);
}

const char *profile_thread_name(const struct profile *profile, uint32_t tid)
{
	return table_get(&profile->thread_names, tid, 0);
}

const char *profile_process_name(const struct profile *profile, uint32_t pid)
{
	return table_get(&profile->process_names, pid, 0);
}
