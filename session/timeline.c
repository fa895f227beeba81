#include "session/timeline.h"

/* One dump, as one process sees it. */
struct feed {
	struct jit_source *source;
	struct process *process;
	struct feed *earlier; /* of the same dump */
	uint32_t tid;
	bool timed;    /* the dump's times can be compared with the recording's */
	bool owner;    /* the process is the one in the dump's name */
	bool idle;     /* it has run out of functions, and is not in the heap */
	size_t next;   /* the first function that is not loaded yet */
	uint64_t due;  /* when it is; never goes back */
	size_t number; /* among the feeds, which settles ties */
};

/* The table of feeds has (source, process), (source, one of these) and (process, LATEST_FEED). */
enum {
	LATEST_FEED = 1,
	OWNER_FEED
};

void jit_timeline_deinit(struct jit_timeline *timeline)
{
	free(timeline->heap.items);
	table_deinit(&timeline->feeds);
	arena_deinit(&timeline->arena);
}

static bool clocks_agree(struct jit_timeline *timeline, const struct jit_dump *dump)
{
	const struct recording *recording = timeline->recording;
	const struct perf_event_attr *attr = &recording->events[0].attr;
	const char *cause = "its times are not CLOCK_MONOTONIC", *remedy = "record with -k 1";

	if (!attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME)) {
		cause = "it has no times";
		remedy = "record with -T -k 1";
	} else if (jit_dump_counts_cycles(dump)) {
		if (timeline->cycles.multiplier)
			return true;
		cause = "it cannot convert the cycle counter";
		remedy = "record with -k 1, and with JITDUMP_USE_ARCH_TIMESTAMP unset";
	} else if (recording_is_monotonic(recording)) {
		return true;
	}
	if (!timeline->clock_reported)
		observer_warn(timeline->observer,
			      "%s: %s, so an address that several functions of %s used gets the "
			      "last one's name; %s",
			      recording->path, cause, jit_dump_path(dump), remedy);
	timeline->clock_reported = true;
	return false;
}

static uint64_t time_of(const struct jit_timeline *timeline, const struct jit_source *source,
			size_t function)
{
	uint64_t time = source->codes.items[function]->function->time;

	return jit_dump_counts_cycles(source->dump) ? cycle_clock_time(&timeline->cycles, time)
						    : time;
}

static void schedule(struct jit_timeline *timeline, struct feed *feed)
{
	feed->idle = feed->next == feed->source->codes.count;
	if (feed->idle)
		return;
	feed->timed = feed->timed || clocks_agree(timeline, feed->source->dump);
	feed->source->untimed = !feed->timed;
	if (feed->timed)
		feed->due = max_u64(feed->due, time_of(timeline, feed->source, feed->next));
	heap_push(&timeline->heap, (struct heap_item){feed->due, feed->number, feed});
}

void jit_timeline_resume(struct jit_timeline *timeline, const struct jit_source *source)
{
	for (struct feed *feed = table_get(&timeline->feeds, (uintptr_t)source, LATEST_FEED); feed;
	     feed = feed->earlier) {
		if (feed->idle)
			schedule(timeline, feed);
	}
}

struct jit_source *jit_timeline_source_of(const struct jit_timeline *timeline,
					  const struct process *process)
{
	const struct feed *feed = table_get(&timeline->feeds, (uintptr_t)process, LATEST_FEED);

	if (!feed)
		feed = table_get(&timeline->feeds, (uintptr_t)process->ancestor, LATEST_FEED);
	return feed ? feed->source : NULL;
}

bool jit_timeline_reaches(const struct jit_timeline *timeline, const struct jit_source *source,
			  uint64_t time)
{
	return source->codes.count && time_of(timeline, source, source->codes.count - 1) >= time;
}

void jit_timeline_attach(struct jit_timeline *timeline, struct jit_source *source,
			 const struct thread *thread, uint64_t time)
{
	uintptr_t key = (uintptr_t)source;

	jit_timeline_resume(timeline, source);
	if (table_get(&timeline->feeds, key, (uintptr_t)thread->process))
		return;
	struct feed *latest = table_get(&timeline->feeds, key, LATEST_FEED);
	struct feed *feed = arena_allocate(&timeline->arena, sizeof(*feed));

	*feed = (struct feed){
		.source = source,
		.process = thread->process,
		.earlier = latest,
		.tid = thread->tid,
		.owner = thread->pid == source->pid,
		.due = time,
		.number = timeline->feeds.count,
	};
	/* After exec or a reuse of the pid, what the earlier program loaded is not this one's. */
	if (latest && latest->process->ended && latest->timed)
		feed->next = latest->next;
	table_put(&timeline->feeds, key, (uintptr_t)thread->process, feed);
	table_put(&timeline->feeds, key, LATEST_FEED, feed);
	table_put(&timeline->feeds, (uintptr_t)thread->process, LATEST_FEED, feed);
	if (feed->owner)
		table_put(&timeline->feeds, key, OWNER_FEED, feed);
	schedule(timeline, feed);
}

/* A child that was forked before the recording began shows its parent's marker. It has the code
 * from back then, but none of what the parent compiles later. */
static bool is_outgrown(const struct jit_timeline *timeline, const struct feed *feed)
{
	if (feed->owner || !feed->timed || feed->due <= timeline->start)
		return false;
	const struct feed *owner = table_get(&timeline->feeds, (uintptr_t)feed->source, OWNER_FEED);

	return owner && !owner->process->ended;
}

/* A record's ids are those of the writer's PID namespace, and at times garbage. They count only
 * where they name the process itself, or a child that writes to the dump which it inherited. */
static struct due_code load_of(const struct feed *feed)
{
	struct due_code load = {feed->source->codes.items[feed->next], feed->process, feed->tid,
				feed->due};
	uint32_t pid = load.code->function->pid;

	if (feed->owner && pid != feed->process->pid) {
		struct process *writer = space_find_process(feed->process->space, pid);

		if (writer && writer->ancestor == feed->process->ancestor) {
			load.process = writer;
			load.tid = pid;
		}
	}
	return load;
}

bool jit_timeline_next(struct jit_timeline *timeline, uint64_t now, struct due_code *load)
{
	if (!timeline->start)
		timeline->start = now;
	while (timeline->heap.count && timeline->heap.items[0].key <= now) {
		struct feed *feed = heap_pop(&timeline->heap);

		if (feed->process->ended || is_outgrown(timeline, feed))
			continue;
		*load = load_of(feed);
		feed->next++;
		schedule(timeline, feed);
		return true;
	}
	return false;
}

void jit_timeline_report_unused(const struct jit_timeline *timeline)
{
	for (size_t i = 0; timeline->start && i < timeline->heap.count; i++) {
		const struct feed *feed = timeline->heap.items[i].value;

		if (!feed->next && feed->timed && !feed->process->ended)
			observer_warn(
				timeline->observer,
				"%s: all its functions are younger than the recording, so it "
				"is from another run or uses another clock; record again, and "
				"keep the dump with the recording",
				jit_dump_path(feed->source->dump));
	}
}
