#include "report/profile/profile.h"

#include "report/profile/call_tree_builder.h"
#include "report/profile/filter.h"
#include "report/profile/program_tree.h"

struct run {
	struct profile *profile;
	const struct profile_options *options;
	struct call_tree_builder *builder;
	struct walk_queue *queue;
	bool shows_inlined_calls;
};

static struct error *add_sample(void *context, const struct sample *sample, struct thread *thread)
{
	const struct run *run = context;
	unsigned wants = WALK_LEAF | (run->shows_inlined_calls ? WALK_SOURCES : 0);

	if (run->options->needs & NEED_STACKS && event_has_stacks(sample->event))
		wants |= WALK_STACK;
	return walk_queue_add(run->queue, sample, thread, wants, (struct span){0});
}

static struct error *add_walked(void *context, const struct walked *walked)
{
	const struct run *run = context;
	struct fold_state begin = {0};

	if (run->options->needs & NEED_BOTH_VIEWS)
		begin = fold_begin(run->profile->frames.program, walked->thread);
	call_tree_builder_add(run->builder, walked->sample, walked->thread, begin, walked->leaf,
			      walked->stack);
	if (run->options->on_sample)
		run->options->on_sample(run->options->context, walked->sample, walked->thread);
	return NULL;
}

static void add_to_total(void *context, const struct sample *sample)
{
	struct profile *profile = ((struct run *)context)->profile;

	weight_add(&profile->events[sample->event->index].total,
		   (struct weight){sample->period, 1});
}

static void add_compilation(void *context, const struct mapping *mapping)
{
	struct profile *profile = ((struct run *)context)->profile;
	struct genelf_kind kind = image_jit_kind(mapping->image);

	if (kind.is_patched)
		return;
	if (kind.is_part)
		array_push(&profile->parts, mapping);
	else
		array_push(&profile->compilations, mapping);
}

/* Finding only the leaves costs less than the snapshots that other threads would need. */
static bool walks_stacks(const struct profile *profile)
{
	for (size_t i = 0; i < profile->event_count; i++) {
		if (event_has_stacks(profile->events[i].event))
			return profile->needs & NEED_STACKS;
	}
	return false;
}

static struct error *read_samples(struct profile *profile, struct session *session,
				  const struct profile_options *options)
{
	struct run run = {
		.profile = profile,
		.options = options,
		.builder = call_tree_builder_create(profile),
		.shows_inlined_calls = profile->frames.inlines &&
				       options->needs & (NEED_STACKS | NEED_INLINED_LEAVES),
	};
	struct sample_reader reader = {
		.context = &run,
		.on_sample = add_sample,
		.on_rejected = options->absolute ? add_to_total : NULL,
		.on_jit_load = options->needs & NEED_COMPILATIONS ? add_compilation : NULL,
		.jit_events = options->needs & NEED_COMPILATIONS ? &profile->jit_events : NULL,
		.wants_unsampled = true,
		.skips_names = !(options->needs & NEED_NAMES),
		.callers_match = options->callers_match,
	};

	run.queue = session_create_walk_queue(
		session, profile->frames.walker, (struct walk_receiver){&run, add_walked},
		!walks_stacks(profile) || filters_by_code(profile->frames.filter));
	if (!options->on_sample && !reader.on_jit_load)
		session_free_exited_code(session);
	struct error *err = filter_run(session, &profile->frames, &reader);

	profile->lost_samples = session_lost_samples(session);
	if (!err) {
		stack_walker_finish(profile->frames.walker);
		if (!options->on_sample)
			session_forget_functions(session);
		call_tree_builder_finish(run.builder);
		image_store_release(session_images(session));
	}
	call_tree_builder_destroy(run.builder);
	return err;
}

struct error *profile_init(struct profile *profile, struct session *session,
			   const struct stack_options *stacks,
			   const struct profile_options *options)
{
	const struct recording *recording = session_recording(session);
	struct profile_options widened = *options;

	if (stacks->view == VIEW_PROGRAM || widened.needs & NEED_BOTH_VIEWS)
		widened.needs |= NEED_BOTH_VIEWS | NEED_NAMES | NEED_STACKS;
	*profile = (struct profile){
		.observer = session_observer(session),
		.needs = widened.needs,
		.events = allocate(recording->event_count, sizeof(*profile->events)),
		.event_count = recording->event_count,
	};
	profile->views[VIEW_MACHINE] = profile->events;
	for (size_t i = 0; i < profile->event_count; i++)
		profile->events[i].event = &recording->events[i];
	struct error *err = source_frames_init(&profile->frames, session, stacks);

	if (err)
		return err;
	profile->frames.inlined_leaves = widened.needs & NEED_INLINED_LEAVES;
	if (!(widened.needs & NEED_NAMES) && !profile->frames.filter->symbols.count)
		profile->frames.inlines = false;
	err = read_samples(profile, session, &widened);
	if (!err)
		profile_choose_view(profile, stacks->view);
	return err;
}

static struct event_profile *events_in(struct profile *profile, enum view view)
{
	if (!profile->views[view]) {
		profile->views[view] = allocate(profile->event_count, sizeof(*profile->events));
		for (size_t i = 0; i < profile->event_count; i++)
			program_tree_build(profile, &profile->views[VIEW_MACHINE][i],
					   &profile->views[view][i]);
	}
	return profile->views[view];
}

const struct event_profile *profile_event_in(struct profile *profile,
					     const struct event_profile *event, enum view view)
{
	return &events_in(profile, view)[event->event - profile->events->event];
}

void profile_choose_view(struct profile *profile, enum view view)
{
	profile->events = events_in(profile, view);
	profile->frames.view = view;
}

static void free_events(struct event_profile *events, size_t count)
{
	for (size_t i = 0; events && i < count; i++) {
		free(events[i].stacks.items);
		free(events[i].calls.items);
		free(events[i].call_block);
		free(events[i].samples.items);
	}
	free(events);
}

void profile_deinit(struct profile *profile)
{
	for (size_t view = 0; view < VIEW_COUNT; view++)
		free_events(profile->views[view], profile->event_count);
	free(profile->compilations.items);
	free(profile->parts.items);
	jit_events_deinit(&profile->jit_events);
	source_frames_deinit(&profile->frames);
	interner_deinit(&profile->tasks);
	task_names_deinit(&profile->names);
	arena_deinit(&profile->arena);
}

void profile_choose_leaves(struct profile *profile, bool inlined_leaves)
{
	profile->frames.inlined_leaves = inlined_leaves;
	for (size_t i = 0; i < profile->event_count; i++) {
		const struct event_profile *event = &profile->views[VIEW_MACHINE][i];

		for (size_t j = 0; j < event->stacks.count; j++) {
			struct profile_stack *stack = event->stacks.items[j];

			stack->leaf =
				source_frame_of_sample(&profile->frames, stack->leaf->physical);
		}
	}
}
