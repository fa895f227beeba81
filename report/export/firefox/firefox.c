/* Writes version 49 of the Firefox Profiler's processed format. The profiler upgrades it when it
 * loads the file. */
#include <inttypes.h>

#include "report/export/firefox/tables.h"
#include "report/frames/tier.h"

#define PROCESSED_VERSION 49
#define GECKO_VERSION 24

struct track_sample {
	uint64_t time;	/* at first as recorded, and later from the profile's start */
	uint32_t index; /* in the event's samples */
	uint32_t stack; /* its index in the event, and later its row in the thread's tables */
};

/* One thread's samples, compilations and events. */
struct track {
	const struct task *task; /* the task of the thread's last sample */
	bool merges_stacks;	 /* see struct thread_tables */
	ARRAY(struct track_sample) samples;
	ARRAY(const struct mapping *) compilations;
	ARRAY(const struct jit_event *) events;
};

struct firefox {
	struct export_job *job;
	struct array_writer writer;
	struct libs libs;
	ARRAY(struct track *) tracks;
	struct table by_thread, by_process;
	uint64_t first, last; /* the times of the first and last samples */

	/* By profile_stack.index. */
	struct known_stack {
		struct track *track;
		int64_t row; /* the stack's row in its thread's tables; -1 until it has one */
	} * stacks;
	uint32_t *call_rows;
	frame_row_array frame_rows;
	uint32_t threads_written;
	struct arena arena;
};

static void firefox_deinit(struct firefox *firefox)
{
	array_writer_deinit(&firefox->writer);
	for (size_t i = 0; i < firefox->tracks.count; i++) {
		free(firefox->tracks.items[i]->samples.items);
		free(firefox->tracks.items[i]->compilations.items);
		free(firefox->tracks.items[i]->events.items);
	}
	free(firefox->tracks.items);
	free(firefox->stacks);
	free(firefox->call_rows);
	free(firefox->frame_rows.items);
	libs_deinit(&firefox->libs);
	table_deinit(&firefox->by_thread);
	table_deinit(&firefox->by_process);
	arena_deinit(&firefox->arena);
}

static struct track *track_of(struct firefox *firefox, const struct task *task)
{
	struct track *track = table_get(&firefox->by_thread, task->pid, task->tid);

	if (track)
		return track;
	track = arena_allocate(&firefox->arena, sizeof(*track));
	array_push(&firefox->tracks, track);
	table_put(&firefox->by_thread, task->pid, task->tid, track);
	if (task->pid == task->tid || !table_get(&firefox->by_process, task->pid, 0))
		table_put(&firefox->by_process, task->pid, 0, track);
	return track;
}

static void note_time(struct firefox *firefox, uint64_t time)
{
	firefox->first = min_u64(firefox->first, time);
	firefox->last = max_u64(firefox->last, time);
}

static void sort_samples(struct firefox *firefox)
{
	const struct event_profile *event = firefox->job->event;

	firefox->stacks = allocate(event->stacks.count + 1, sizeof(*firefox->stacks));

	firefox->call_rows = allocate(event->calls.count, sizeof(*firefox->call_rows));
	for (size_t i = 0; i < event->stacks.count; i++) {
		const struct profile_stack *stack = event->stacks.items[i];
		struct track *track = track_of(firefox, stack->task);

		track->merges_stacks |= !export_begins_at_leaf(stack) ||
					(track->task && track->task != stack->task);
		track->task = stack->task;
		firefox->stacks[i] = (struct known_stack){track, -1};
	}
	for (size_t i = 0; i < event->samples.count; i++) {
		const struct timed_sample *sample = &event->samples.items[i];
		uint32_t stack = sample->stack->index;
		struct track *track = firefox->stacks[stack].track;

		if (track->merges_stacks)
			track->task = sample->stack->task;
		array_push(&track->samples, (struct track_sample){sample->time, i, stack});
		note_time(firefox, sample->time);
	}
}

/* Gives each compilation to its thread's track or, if that thread has no samples, to a track of the
 * same process. */
static void sort_compilations(struct firefox *firefox)
{
	const struct profile *profile = firefox->job->profile;
	AUTO(table_deinit) struct table seen = {0};

	for (size_t i = 0; i < profile->compilations.count; i++) {
		const struct mapping *mapping = profile->compilations.items[i];
		struct track *track = table_get(&firefox->by_thread, mapping->pid, mapping->tid);

		if (!track)
			track = table_get(&firefox->by_process, mapping->pid, 0);
		if (track && (mapping->kind == MAPPING_JIT || export_is_new_code(&seen, mapping)))
			array_push(&track->compilations, mapping);
	}
}

/* An event that has no thread with samples goes to its process's busiest thread. A JVM's first
 * thread is idle, and the profiler hides such tracks. */
static void sort_events(struct firefox *firefox)
{
	const struct jit_events *events = &firefox->job->profile->jit_events;
	AUTO(table_deinit) struct table busiest = {0};

	for (size_t i = 0; i < firefox->tracks.count; i++) {
		struct track *track = firefox->tracks.items[i];
		const struct track *other = table_get(&busiest, track->task->pid, 0);

		if (!other || track->samples.count > other->samples.count)
			table_put(&busiest, track->task->pid, 0, track);
	}
	for (size_t i = 0; i < events->list.count; i++) {
		const struct jit_event *event = &events->list.items[i];
		struct track *track = table_get(&firefox->by_thread, event->pid, event->tid);

		if (!track)
			track = table_get(&busiest, event->pid, 0);
		if (track)
			array_push(&track->events, event);
	}
}

/* Code may have been compiled long before the recording began. Its marker is then put at the
 * start. */
static uint64_t since_start(const struct firefox *firefox, uint64_t time)
{
	return time > firefox->first ? time - firefox->first : 0;
}

enum {
	SAMPLE_STACK,
	SAMPLE_TIME,
	SAMPLE_PERIOD,
	SAMPLE_MICROSECONDS,
};

struct sample_source {
	const struct track *track;
	const struct event_profile *event;
};

static int64_t sample_cell(const void *context, size_t row, unsigned cell)
{
	const struct sample_source *source = context;
	const struct track_sample *sample = &source->track->samples.items[row];

	if (cell == SAMPLE_STACK)
		return sample->stack;
	if (cell == SAMPLE_TIME)
		return (int64_t)sample->time;
	const struct timed_sample *timed = &source->event->samples.items[sample->index];
	int64_t period = min_u64(timed->period, INT64_MAX);

	if (cell == SAMPLE_PERIOD)
		return period;
	return timed->stack->is_wait ? 0 : period / 1000;
}

static void add_samples(struct firefox *firefox, const struct track *track,
			struct thread_tables *tables)
{
	struct profile_stack *const *stacks = firefox->job->event->stacks.items;
	uint64_t time = 0;

	for (size_t i = 0; i < track->samples.count; i++) {
		struct track_sample *sample = &track->samples.items[i];
		struct known_stack *known = &firefox->stacks[sample->stack];

		if (known->row < 0)
			known->row = thread_tables_add_stack(tables, stacks[sample->stack]);
		sample->stack = known->row;
		/* The profiler needs times in order, even if a damaged recording's are not. */
		sample->time = time = max_u64(time, since_start(firefox, sample->time));
	}
}

static struct error *write_tables(struct firefox *firefox, const struct track *track,
				  struct thread_tables *tables)
{
	const struct export_job *job = firefox->job;
	bool is_time = job->event->event->is_elapsed_time && job->options->weight != WEIGHT_SAMPLES;
	bool weighs = is_time || job->options->weight == WEIGHT_PERIOD;
	const struct column columns[] = {
		{"stack", .cell = SAMPLE_STACK},
		{"time", .cell = SAMPLE_TIME, .form = CELL_MILLISECONDS},
		{"weight", .cell = SAMPLE_PERIOD, .constant = weighs ? NULL : "1",
		 .form = is_time ? CELL_MILLISECONDS : 0},
		{event_attr_is_clock(&job->event->event->attr) ? "threadCPUDelta" : NULL,
		 .cell = SAMPLE_MICROSECONDS},
		{0},
	};
	struct sample_source source = {track, job->event};
	struct column_table samples = {
		.rows = track->samples.count, .cell_of = sample_cell, .context = &source};
	struct json *json = &firefox->writer.json;

	json_open(json, "samples", '{');
	json_string(json, "weightType", is_time ? "tracing-ms" : "samples");
	column_table_write(&firefox->writer, &samples, columns);
	json_close(json, '}');
	return thread_tables_write(tables, &firefox->writer);
}

static struct error *write_thread(struct firefox *firefox, const struct track *track)
{
	AUTO(thread_tables_deinit)
	struct thread_tables tables = {.libs = &firefox->libs,
				       .number = ++firefox->threads_written,
				       .frame_rows = &firefox->frame_rows,
				       .call_rows = firefox->call_rows,
				       .merges_stacks = track->merges_stacks};
	const struct task *task = track->task;
	struct json *json = &firefox->writer.json;
	AUTO_FREE char *pid = format_string("%d", (int)task->pid);

	for (size_t i = 0; i < track->compilations.count; i++) {
		const struct mapping *mapping = track->compilations.items[i];

		markers_add(&tables.markers, mapping, since_start(firefox, mapping->time));
	}
	for (size_t i = 0; i < track->events.count; i++) {
		const struct jit_event *event = track->events.items[i];

		markers_add_event(&tables.markers, event, since_start(firefox, event->start),
				  since_start(firefox, event->end));
	}
	markers_start(&tables.markers);
	add_samples(firefox, track, &tables);
	json_open(json, NULL, '{');
	json_string(json, "name", export_thread_name(firefox->job, task));
	json_string(json, "processName", export_process_name(firefox->job, task->pid));
	json_string(json, "pid", pid);
	json_int(json, "tid", (int)task->tid);
	json_bool(json, "isMainThread", task->pid == task->tid);
	json_literal(json, NULL,
		     "\"processType\":\"default\",\"processStartupTime\":0,"
		     "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
		     "\"pausedRanges\":[]");
	json_bool(json, "showMarkersInTimeline", track->events.count);
	struct error *err = write_tables(firefox, track, &tables);

	json_close(json, '}');
	return err;
}

static void put_category(struct json *json, const char *name, const char *colour)
{
	json_open(json, NULL, '{');
	json_string(json, "name", name);
	json_string(json, "color", colour);
	json_literal(json, "subcategories", "[\"Other\"]");
	json_close(json, '}');
}

static void put_categories(struct json *json)
{
	/* The profiler requires a grey category, which it uses as the default. */
	static const char *const colours[TIER_COUNT] = {
		[TIER_INTERPRETED] = "red",   [TIER_BASELINE] = "blue", [TIER_OPTIMISED] = "green",
		[TIER_JIT] = "purple",	      [TIER_STUB] = "brown",	[TIER_NATIVE] = "yellow",
		[TIER_KERNEL] = "orange",     [TIER_UNKNOWN] = "grey",	[TIER_UNSAMPLED] = "grey",
		[TIER_WAITING] = "lightblue",
	};

	json_open(json, "categories", '[');
	for (enum tier tier = 0; tier < TIER_COUNT; tier++)
		put_category(json, tier_name(tier), colours[tier]);
	put_category(json, "runtime events", "magenta");
	json_close(json, ']');
}

/* The sampling interval in nanoseconds. An event that is sampled by count has none, and gets one
 * millisecond. */
static uint64_t interval_of(const struct event_profile *event)
{
	const struct perf_event_attr *attr = &event->event->attr;

	if (attr->freq && attr->sample_freq)
		return max_u64(1, 1000000000 / attr->sample_freq);
	return event_attr_is_clock(attr) && !event->event->is_elapsed_time ? export_period(event)
									   : 1000000;
}

static void put_meta(struct firefox *firefox, const struct recording *recording)
{
	const struct export_job *job = firefox->job;
	struct json *json = &firefox->writer.json;
	struct cursor release = recording_feature(recording, FEATURE_OS_RELEASE);
	AUTO_FREE char *system = format_string("Linux %s", feature_string(&release));

	json_open(json, "meta", '{');
	json_uint(json, "version", GECKO_VERSION);
	json_uint(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_string(json, "product", job->title);
	json_string(json, "oscpu", system);
	put_milliseconds(json_value(json, "interval"), interval_of(job->event));
	put_milliseconds(json_value(json, "startTime"),
			 export_date(recording, firefox->first, firefox->last));
	json_uint(json, "stackwalk", event_has_stacks(job->event->event));
	put_categories(json);
	json_literal(json, "markerSchema", marker_schema);
	json_literal(json, NULL,
		     "\"processType\":0,\"importedFrom\":\"jitperf\","
		     "\"debug\":false,\"symbolicated\":true,\"usesOnlyOneStackType\":false,"
		     "\"doesNotUseFrameImplementation\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		     "\"extensions\":{\"length\":0,\"baseURL\":[],\"id\":[],\"name\":[]},"
		     "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
		     "\"threadCPUDelta\":\"\\u00b5s\"}");
	json_close(json, '}');
}

static struct error *write_firefox(struct export_job *job)
{
	AUTO(firefox_deinit)
	struct firefox firefox = {.job = job,
				  .writer = {.job = job, .json.out = &job->text},
				  .libs.frames = &job->profile->frames};
	const struct recording *recording = session_recording(job->session);
	struct json *json = &firefox.writer.json;
	struct error *err = NULL;

	firefox.first = job->event->samples.count ? UINT64_MAX : 0;
	sort_samples(&firefox);
	sort_compilations(&firefox);
	sort_events(&firefox);
	json_open(json, NULL, '{');
	put_meta(&firefox, recording);
	json_open(json, "threads", '[');
	for (size_t i = 0; !err && i < firefox.tracks.count; i++)
		err = write_thread(&firefox, firefox.tracks.items[i]);
	json_close(json, ']');
	libs_write(&firefox.libs, recording->target.arch, json);
	json_literal(json, NULL, "\"pages\":[],\"profilerOverhead\":[],\"counters\":[]");
	json_close(json, '}');
	buffer_text(&job->text, "\n");
	return err;
}

const struct export_format firefox_format = {
	.name = "firefox",
	.endings = ".json .json.gz",
	.needs = NEED_COMM | NEED_PID | NEED_TID | NEED_STACKS | NEED_TIMELINE | NEED_COMPILATIONS |
		 NEED_LINES,
	.write = write_firefox,
};
