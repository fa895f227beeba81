#include "report/profile.h"

#include "report/filter.h"

/* The ids of the stack's frames follow it. It has no padding. */
struct stack_key {
	struct task task;
	uint32_t event, leaf;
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

static struct interned *intern_stack(struct profile *profile, const struct stack_key *key,
				     struct stack stack)
{
	profile->key.size = 0;
	buffer_bytes(&profile->key, key, sizeof(*key));
	uint8_t *ids = buffer_extend(&profile->key, stack.depth * sizeof(uint32_t));

	for (size_t i = 0; i < stack.depth; i++) {
		uint32_t id = stack.frames[i]->id;

		memcpy(ids + i * sizeof(id), &id, sizeof(id));
	}
	return intern(&profile->stacks, profile->key.data, profile->key.size);
}

static struct profile_stack *expand_stack(struct profile *profile, struct stack stack)
{
	size_t depth = 0;

	for (size_t i = 0; i < stack.depth; i++)
		depth += places_of_call(&profile->places, stack.frames[i])->count;
	struct profile_stack *expanded = arena_allocate(
		&profile->arena, sizeof(*expanded) + depth * sizeof(*expanded->places));

	for (size_t i = 0; i < stack.depth; i++) {
		const struct place_list *list = places_of_call(&profile->places, stack.frames[i]);

		for (size_t j = 0; j < list->count; j++)
			expanded->places[expanded->depth++] = &list->items[j];
	}
	return expanded;
}

static struct error *add_sample(void *context, const struct sample *sample, struct thread *thread)
{
	struct profile *profile = context;
	struct event_profile *event = &profile->events[sample->event->index];
	const struct frame *leaf = stack_leaf(profile->places.walker, sample, thread);
	struct stack_key key = {task_of(&profile->options, sample, thread->comm),
				sample->event->index, leaf->id};
	struct weight weight = {sample->period, 1};
	struct stack stack = {0};

	if (profile->options.stacks && event_has_stacks(sample->event))
		stack = stack_walk(profile->places.walker, sample, thread);
	struct interned *entry = intern_stack(profile, &key, stack);
	struct profile_stack *known = entry->value;

	if (!known) {
		entry->value = known = expand_stack(profile, stack);
		known->task =
			(const void *)intern(&profile->tasks, &key.task, sizeof(key.task))->key;
		known->leaf = places_of_sample(&profile->places, leaf);
		known->index = event->stacks.count;
		array_push(&event->stacks, known);
	}
	if (profile->options.timeline)
		array_push(&event->samples,
			   ((struct timed_sample){sample->time, sample->period, known}));
	if (!profile->last_time || sample->time < profile->first_time)
		profile->first_time = sample->time;
	profile->last_time = max_u64(profile->last_time, sample->time);
	weight_add(&known->weight, weight);
	weight_add(&event->total, weight);
	note_names(profile, sample, thread->comm);
	return NULL;
}

static void add_to_total(void *context, const struct sample *sample)
{
	struct profile *profile = context;

	weight_add(&profile->events[sample->event->index].total,
		   (struct weight){sample->period, 1});
}

static void add_compilation(void *context, const struct mapping *mapping)
{
	struct profile *profile = context;
	const struct frame *entry = stack_entry_of(profile->places.walker, mapping);

	array_push(&profile->compilations,
		   ((struct compilation){mapping, places_of_leaf(&profile->places, entry)}));
}

struct error *profile_init(struct profile *profile, struct session *session,
			   const struct stack_options *stacks,
			   const struct profile_options *options)
{
	const struct recording *recording = session_recording(session);
	struct sample_reader reader = {
		.context = profile,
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
	if (!err)
		err = filter_run(session, &profile->places, &reader);
	profile->lost_samples = session_lost_samples(session);
	interner_deinit(&profile->stacks);
	return err;
}

void profile_deinit(struct profile *profile)
{
	for (size_t i = 0; i < profile->event_count; i++) {
		free(profile->events[i].stacks.items);
		free(profile->events[i].samples.items);
	}
	free(profile->compilations.items);
	free(profile->events);
	places_deinit(&profile->places);
	interner_deinit(&profile->tasks);
	table_deinit(&profile->thread_names);
	table_deinit(&profile->process_names);
	buffer_deinit(&profile->key);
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
