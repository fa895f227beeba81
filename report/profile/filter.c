#include "report/profile/filter.h"

#include <fnmatch.h>

#include "report/frames/program_view.h"
#include "report/frames/tier.h"
#include "session/catalog/catalog.h"
#include "session/search/dump_names.h"

struct run {
	const struct filter_options *options;
	const struct sample_reader *reader;
	struct session *session;
	struct source_frames *frames;
	struct ranges times;
	struct table accepted_names;	/* caches accepts_name() */
	struct table sampled_processes; /* by pid; filled only if chooses_threads() */
	uint64_t seen, taken;
};

bool filters_by_code(const struct filter_options *options)
{
	return options->dsos.count || options->symbols.count;
}

/* A text map's names also select those of its functions that have DSOs of their own. */
static bool is_in_chosen_map(const struct names *dsos, const struct mapping *mapping)
{
	if (!mapping || mapping->kind != MAPPING_JIT || !jit_code_is_from_text_map(mapping->code))
		return false;
	AUTO_FREE char *short_name = text_map_short_name(mapping->code->source->pid);
	AUTO_FREE char *path = text_map_usual_path(mapping->code->source->pid);

	return names_allow(dsos, short_name) || names_allow(dsos, path);
}

static bool matches_dsos_and_symbols(struct source_frame *frame)
{
	const struct filter_options *options = frame->owner->filter;
	struct image *image = frame->physical->image;

	if (frame->machine && filter_accepts_frame(frame->machine))
		return true;
	if (!names_allow(&options->dsos, source_frame_dso(frame)) &&
	    !(image && names_allow(&options->dsos, image_path(image))) &&
	    !is_in_chosen_map(&options->dsos, frame->physical->mapping))
		return false;
	if (!options->symbols.count || names_allow(&options->symbols, source_frame_symbol(frame)))
		return true;
	const struct code_name *name = source_frame_code_name(frame);

	return name && (names_allow(&options->symbols, name->function) ||
			names_allow(&options->symbols, name->bare));
}

bool filter_accepts_frame(struct source_frame *frame)
{
	if (!filters_by_code(frame->owner->filter))
		return true;
	if (!frame->has_filter_cached) {
		frame->passes_filter = matches_dsos_and_symbols(frame);
		frame->has_filter_cached = true;
	}
	return frame->passes_filter;
}

static bool accepts_any(struct source_frames *frames, struct stack stack)
{
	for (size_t i = 0; i < stack.depth; i++) {
		const struct source_frame_list *list =
			source_frames_of_call(frames, stack.frames[i]);

		for (size_t j = 0; j < list->count; j++) {
			if (filter_accepts_frame(&list->items[j]))
				return true;
		}
	}
	return false;
}

/* The program view also accepts what the machine view does, so that a folded file or function can
 * still choose samples. */
static bool accepts_code(const struct run *run, const struct sample *sample,
			 const struct thread *thread)
{
	struct source_frames *frames = run->frames;
	const struct frame *leaf = stack_leaf(frames->walker, sample, thread);
	bool callers_match = run->reader->callers_match && event_has_stacks(sample->event);

	if (filter_accepts_frame(source_frame_of_sample(frames, leaf)) ||
	    (callers_match && accepts_any(frames, stack_walk(frames->walker, sample, thread))))
		return true;
	if (frames->view == VIEW_MACHINE)
		return false;
	struct stack folded = view_stack(frames, sample, thread);

	folded.depth = callers_match ? folded.depth : 1;
	return accepts_any(frames, folded);
}

/* The part of a wait that lies in a range of --time. */
static struct sample part_in(const struct sample *wait, struct interval times)
{
	struct sample part = *wait;
	uint64_t last = min_u64(wait->time + wait->period - 1, times.last);

	part.time = max_u64(wait->time, times.first);
	part.period = last >= part.time ? last - part.time + 1 : 0;
	return part;
}

static bool accepts_time_and_cpu(const struct run *run, const struct sample *sample)
{
	bool is_in_time = ranges_allow(&run->times, sample->time);

	for (size_t i = 0; sample->is_wait && i < run->times.count; i++)
		is_in_time |= part_in(sample, run->times.items[i]).period > 0;
	return is_in_time && ranges_allow(&run->options->cpus, sample->cpu);
}

static bool matches_comms(const struct names *comms, const char *name)
{
	for (size_t i = 0; i < comms->count; i++) {
		if (!strcmp(comms->items[i], name) || !fnmatch(comms->items[i], name, 0))
			return true;
	}
	return false;
}

/* A thread goes by its runtime's name for it, the kernel's, and its pool's. */
static bool accepts_name(struct run *run, const struct thread *thread)
{
	const struct names *comms = &run->options->comms;
	uintptr_t name = (uintptr_t)thread->comm, kernel_name = (uintptr_t)thread->kernel_comm;

	if (!comms->count)
		return true;
	int64_t known = index_get(&run->accepted_names, name, kernel_name);

	if (known >= 0)
		return known;
	return index_put(&run->accepted_names, name, kernel_name,
			 matches_comms(comms, thread->comm) ||
				 matches_comms(comms, thread->kernel_comm) ||
				 (thread->pool && names_allow(comms, thread->pool)));
}

static bool accepts_thread(struct run *run, const struct sample *sample,
			   const struct thread *thread)
{
	const struct filter_options *options = run->options;

	return ranges_allow(&options->pids, sample->pid) &&
	       ranges_allow(&options->tids, sample->tid) && accepts_name(run, thread);
}

static bool chooses_threads(const struct filter_options *options)
{
	return options->tids.count || options->comms.count;
}

static bool chooses(void *context, const struct sample *sample, const struct thread *thread)
{
	struct run *run = context;

	return accepts_time_and_cpu(run, sample) && accepts_thread(run, sample, thread);
}

static struct error *filter_sample(void *context, const struct sample *sample,
				   struct thread *thread)
{
	struct run *run = context;
	const struct filter_options *options = run->options;
	const struct sample_reader *reader = run->reader;

	run->seen++;
	if (!accepts_time_and_cpu(run, sample))
		return NULL;
	if (accepts_thread(run, sample, thread) &&
	    (!filters_by_code(options) || reader->filters_code_itself ||
	     accepts_code(run, sample, thread))) {
		run->taken++;
		if (reader->jit_events && chooses_threads(options))
			table_put(&run->sampled_processes, sample->pid, 0, run);
		return reader->on_sample(reader->context, sample, thread);
	}
	if (reader->on_rejected)
		reader->on_rejected(reader->context, sample);
	return NULL;
}

static struct error *filter_time(void *context, const struct sample *sample, struct thread *thread)
{
	struct run *run = context;
	struct error *err = NULL;

	if (!sample->is_wait || !run->times.count || !accepts_time_and_cpu(run, sample))
		return filter_sample(run, sample, thread);
	/* The ranges are sorted, but may overlap. */
	for (uint64_t i = 0, done = 0; !err && i < run->times.count; i++) {
		struct interval times = run->times.items[i];
		struct sample part =
			part_in(sample, (struct interval){max_u64(times.first, done), times.last});

		if (!part.period)
			continue;
		err = filter_sample(run, &part, thread);
		done = part.time + part.period;
	}
	/* cppcheck-suppress returnDanglingLifetime ; an error owns its message */
	return err;
}

static void filter_load(void *context, const struct mapping *mapping, struct process *process)
{
	struct run *run = context;
	bool generated = mapping->kind == MAPPING_JIT || mapping->kind == MAPPING_BYTECODE ||
			 (mapping->kind == MAPPING_FILE && mapping->executable &&
			  image_is_jit(mapping->image));

	(void)process;
	if (generated && ranges_allow(&run->times, mapping->time) &&
	    ranges_allow(&run->options->pids, mapping->pid))
		run->reader->on_jit_load(run->reader->context, mapping);
}

/* An event of all threads passes if one of them does, which is known only at the end. */
static void filter_jit_event(void *context, const struct jit_event *event)
{
	struct run *run = context;
	const struct filter_options *options = run->options;
	bool passes = ranges_allow(&options->pids, event->pid);

	if (passes && event->tid && chooses_threads(options))
		passes = ranges_allow(&options->tids, event->tid) &&
			 accepts_name(run, session_thread(run->session, event->pid, event->tid));
	if (passes)
		jit_events_add(run->reader->jit_events, event);
}

static void finish_jit_events(const struct run *run)
{
	struct jit_event_choice choice = {
		&run->times, chooses_threads(run->options) ? &run->sampled_processes : NULL};

	jit_events_finish(run->reader->jit_events, run->session, run->frames, choice);
}

static struct error *filter_record(void *context, const struct record *record)
{
	struct run *run = context;
	const struct filter_options *options = run->options;

	if (record->type == PERF_RECORD_SAMPLE)
		return NULL;
	struct record_task origin = record_task(session_recording(run->session), record);
	bool passes = ranges_allow(&run->times, record->time) &&
		      ranges_allow(&options->cpus, origin.cpu) &&
		      ranges_allow(&options->pids, origin.pid) &&
		      ranges_allow(&options->tids, origin.tid);

	if (passes && options->comms.count)
		passes = accepts_name(run, session_thread(run->session, origin.pid, origin.tid));
	run->reader->on_record(run->reader->context, record, passes);
	return NULL;
}

static struct error *require(const struct recording *recording, uint64_t field, const char *option,
			     const char *remedy)
{
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct event *event = &recording->events[i];

		if (!(event->attr.sample_type & field) && !event_is_dummy(event))
			return error_create("%s: the samples of '%s' lack what --%s needs; record "
					    "with %s",
					    recording->path, event->name, option, remedy);
	}
	return NULL;
}

/* Converts shares of the recording into times. A slice excludes its last nanosecond, which belongs
 * to the next slice, unless the recording ends there. */
static struct interval slice_of(struct interval shares, uint64_t first, uint64_t last)
{
	long double unit = (long double)(last - first) / WHOLE_TIME;
	struct interval times = {first + (uint64_t)(unit * shares.first + 0.5L),
				 first + (uint64_t)(unit * shares.last + 0.5L)};

	times.last -= times.last > times.first && times.last != last;
	return times;
}

static int compare_intervals(const void *left, const void *right)
{
	return compare_u64(((const struct interval *)left)->first,
			   ((const struct interval *)right)->first);
}

static struct error *resolve_times(struct run *run, const struct recording *recording)
{
	const struct filter_options *options = run->options;
	struct cursor in = recording_feature(recording, FEATURE_SAMPLE_TIME);
	uint64_t first = cursor_u64(&in), last = cursor_u64(&in);

	if (options->times_are_shares && (!last || last < first))
		return error_create("%s: it does not say when its samples begin and end; give "
				    "--time in seconds, or record a file with --timestamp-boundary",
				    recording->path);
	for (size_t i = 0; i < options->times.count; i++) {
		struct interval given = options->times.items[i];

		array_push(&run->times,
			   options->times_are_shares ? slice_of(given, first, last) : given);
	}
	array_sort(&run->times, compare_intervals);
	return run->times.count ? require(recording, PERF_SAMPLE_TIME, "time", "--timestamp")
				: NULL;
}

struct error *filter_run(struct session *session, struct source_frames *frames,
			 const struct sample_reader *reader)
{
	const struct recording *recording = session_recording(session);
	struct run run = {
		.options = frames->filter, .reader = reader, .session = session, .frames = frames};
	struct session_consumer consumer = {
		.context = &run, .sample = filter_sample, .by_counter = true};
	struct error *err = resolve_times(&run, recording);

	consumer.chooses = chooses;
	if (session_time_event(session))
		consumer.sample = filter_time;
	if (reader->wants_unsampled)
		consumer.unsampled = filter_sample;
	if (reader->on_record)
		consumer.done = filter_record;
	if (reader->on_jit_load)
		consumer.mapping = consumer.bytecode = filter_load;
	if (reader->jit_events)
		consumer.jit_event = filter_jit_event;
	if (!err && run.options->cpus.count && session_time_event(session))
		err = error_create("%s: a waiting thread is on no CPU; add --measure cpu to --cpu",
				   recording->path);
	if (!err && run.options->cpus.count)
		err = require(recording, PERF_SAMPLE_CPU, "cpu", "--sample-cpu");
	if (!reader->skips_names || run.options->symbols.count)
		session_expect_symbols(session);
	if (!err)
		err = session_run(session, &consumer);
	if (!err && reader->jit_events)
		finish_jit_events(&run);
	if (!err && run.seen && !run.taken)
		observer_warn(session_observer(session),
			      "%s: no sample passes the filters; compare them with what `jitperf "
			      "script` shows",
			      recording->path);
	table_deinit(&run.accepted_names);
	table_deinit(&run.sampled_processes);
	free(run.times.items);
	return err;
}
