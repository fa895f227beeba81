#include "session/timeline/timeline.h"

#include "session/image/common/demangle.h"

/* How many future loads are searched for the function that a sample is already in. */
#define LOOK_AHEAD 256

struct dump_cursor {
	struct jit_source *source;
	struct process *process;
	struct dump_cursor *earlier; /* the previous cursor of the same dump */
	uint32_t tid;
	bool timed;    /* the dump's times can be compared with the recording's */
	bool owner;    /* the process has the pid in the dump's name */
	bool idle;     /* it has no more functions, and is not in the heap */
	bool missed;   /* the process ran unnamed code before the first function was due */
	size_t next;   /* the first function that is not loaded yet */
	uint64_t due;  /* when that function is due; it never decreases */
	size_t number; /* in the order of creation, to break ties in the heap */
};

/* The keys of `cursors` are (source, process), (source, LATEST_CURSOR), (source, OWNER_CURSOR) and
 * (process, LATEST_CURSOR). */
enum {
	LATEST_CURSOR = 1,
	OWNER_CURSOR
};

void jit_timeline_deinit(struct jit_timeline *timeline)
{
	free(timeline->heap.items);
	table_deinit(&timeline->cursors);
	table_deinit(&timeline->loaded_early);
	arena_deinit(&timeline->arena);
}

static void report_clock(struct jit_timeline *timeline, const struct jit_source *source)
{
	if (!timeline->clock_reported)
		observer_warn(timeline->observer,
			      "%s: %s, so an address that several functions of %s used gets the "
			      "last one's name, marked" JIT_AMBIGUOUS_MARK "; %s",
			      timeline->clock->recording->path, source->match.cause, source->path,
			      source->match.remedy);
	timeline->clock_reported = true;
}

static uint64_t time_of(const struct jit_timeline *timeline, const struct jit_source *source,
			size_t function)
{
	uint64_t time = jit_source_outline(source, function).time;

	return source->untimed ? time : dump_clock_time(timeline->clock, &source->match, time);
}

static void schedule(struct jit_timeline *timeline, struct dump_cursor *cursor)
{
	cursor->idle = cursor->next >= cursor->source->codes.count;
	if (cursor->idle)
		return;
	cursor->timed = !cursor->source->untimed;
	cursor->process->untimed |= !cursor->timed;
	if (cursor->timed)
		cursor->due = max_u64(cursor->due, time_of(timeline, cursor->source, cursor->next));
	else
		report_clock(timeline, cursor->source);
	heap_push(&timeline->heap, (struct heap_item){cursor->due, cursor->number, cursor});
}

void jit_timeline_resume(struct jit_timeline *timeline, const struct jit_source *source)
{
	for (struct dump_cursor *cursor =
		     table_get(&timeline->cursors, (uintptr_t)source, LATEST_CURSOR);
	     cursor; cursor = cursor->earlier) {
		if (cursor->idle)
			schedule(timeline, cursor);
	}
}

struct jit_source *jit_timeline_source_of(const struct jit_timeline *timeline,
					  const struct process *process)
{
	const struct dump_cursor *cursor =
		table_get(&timeline->cursors, (uintptr_t)process, LATEST_CURSOR);

	if (!cursor)
		cursor = table_get(&timeline->cursors, (uintptr_t)process->ancestor, LATEST_CURSOR);
	return cursor ? cursor->source : NULL;
}

bool jit_timeline_reaches(const struct jit_timeline *timeline, const struct jit_source *source,
			  uint64_t time)
{
	return source->codes.count && time_of(timeline, source, source->codes.count - 1) >= time;
}

/* A program that creates its dump again, under the same pid, destroys the previous program's
 * dump. */
static void report_overwritten(const struct jit_timeline *timeline, struct dump_cursor *earlier,
			       const struct process *process)
{
	if (!earlier->missed || earlier->next || earlier->process->ancestor == process->ancestor)
		return;
	earlier->source->state = SOURCE_OTHER_RUN;
	observer_warn(
		timeline->observer,
		"%s: a later program with the same pid wrote over it, so the functions of the "
		"earlier one have no names; give each its own folder for dumps",
		earlier->source->path);
}

static void enlist(struct jit_timeline *timeline, struct dump_cursor *cursor)
{
	uintptr_t key = (uintptr_t)cursor->source;

	table_put(&timeline->cursors, key, (uintptr_t)cursor->process, cursor);
	table_put(&timeline->cursors, key, LATEST_CURSOR, cursor);
	table_put(&timeline->cursors, (uintptr_t)cursor->process, LATEST_CURSOR, cursor);
	if (cursor->owner)
		table_put(&timeline->cursors, key, OWNER_CURSOR, cursor);
	schedule(timeline, cursor);
}

void jit_timeline_backdate(struct jit_timeline *timeline, const struct process *process,
			   uint64_t now)
{
	const struct dump_cursor *own = jit_timeline_cursor_of(timeline, process);

	if (!own || own->source->late)
		return;
	struct jit_source *source = own->source;
	heap scheduled = timeline->heap;
	size_t first = 0;

	for (const struct dump_cursor *cursor =
		     table_get(&timeline->cursors, (uintptr_t)source, LATEST_CURSOR);
	     cursor; cursor = cursor->earlier)
		first = max_u64(first, cursor->next);
	jit_source_backdate(source, first);
	timeline->heap = (heap){0};
	for (size_t i = 0; i < scheduled.count; i++) {
		struct dump_cursor *cursor = scheduled.items[i].value;

		if (cursor->source == source)
			cursor->due = min_u64(cursor->due, now);
		schedule(timeline, cursor);
	}
	free(scheduled.items);
}

void jit_timeline_attach(struct jit_timeline *timeline, struct jit_source *source,
			 const struct thread *thread, uint64_t time)
{
	uintptr_t key = (uintptr_t)source;

	jit_timeline_resume(timeline, source);
	if (table_get(&timeline->cursors, key, (uintptr_t)thread->process))
		return;
	struct dump_cursor *latest = table_get(&timeline->cursors, key, LATEST_CURSOR);
	struct dump_cursor *cursor = arena_allocate(&timeline->arena, sizeof(*cursor));

	*cursor = (struct dump_cursor){
		.source = source,
		.process = thread->process,
		.earlier = latest,
		.tid = thread->tid,
		.owner = thread->pid == source->pid,
		.due = time,
		.number = timeline->cursors.count,
	};
	if (latest)
		report_overwritten(timeline, latest, thread->process);
	/* After an exec or a reuse of the pid, skip the functions that the previous program
	 * loaded. */
	if (latest && latest->process->ended && latest->timed)
		cursor->next = latest->next;
	enlist(timeline, cursor);
	if (thread->process->reports_code_late)
		jit_timeline_backdate(timeline, thread->process, time);
	timeline->attached(timeline->context, source, thread->process);
}

/* A child that was forked before the recording began has its parent's marker. It gets the parent's
 * code from before the recording, but none that the parent compiles later. */
static bool parent_has_diverged(const struct jit_timeline *timeline,
				const struct dump_cursor *cursor)
{
	if (cursor->owner || !cursor->timed || cursor->due <= timeline->start)
		return false;
	const struct dump_cursor *owner =
		table_get(&timeline->cursors, (uintptr_t)cursor->source, OWNER_CURSOR);

	return owner && !owner->process->ended;
}

/* The pid in a dump's record is from the writer's PID namespace, and is sometimes garbage. It is
 * used only if it names a forked relative, which writes to the dump that it inherited. */
static struct due_code load_of(const struct dump_cursor *cursor, size_t function)
{
	struct due_code load = {cursor->source, function, cursor->process, cursor->tid,
				cursor->due};
	uint32_t pid = jit_source_outline(cursor->source, function).pid;

	if (cursor->owner && pid != cursor->process->pid) {
		struct process *writer = space_find_process(cursor->process->space, pid);

		if (writer && writer->ancestor == cursor->process->ancestor) {
			load.process = writer;
			load.tid = pid;
		}
	}
	return load;
}

struct dump_cursor *jit_timeline_cursor_of(const struct jit_timeline *timeline,
					   const struct process *process)
{
	return table_get(&timeline->cursors, (uintptr_t)process, LATEST_CURSOR);
}

struct jit_source *jit_timeline_used_up(const struct jit_timeline *timeline,
					const struct process *process)
{
	const struct dump_cursor *own = jit_timeline_cursor_of(timeline, process);

	return own && own->idle && !own->earlier &&
			       own == table_get(&timeline->cursors, (uintptr_t)own->source,
						LATEST_CURSOR)
		       ? own->source
		       : NULL;
}

bool jit_timeline_expects(const struct dump_cursor *cursor, uint64_t time)
{
	return !cursor->idle && cursor->timed && (cursor->due <= time || !cursor->next);
}

static bool overlap(struct jit_outline a, struct jit_outline b)
{
	return a.address < b.address + b.size && b.address < a.address + a.size;
}

static bool was_loaded_early(const struct jit_timeline *timeline, const struct dump_cursor *cursor,
			     size_t function)
{
	const struct jit_code *code = cursor->source->codes.items[function];

	return code && table_get(&timeline->loaded_early, (uintptr_t)cursor, (uintptr_t)code);
}

/* Whether a function may be loaded early. It must not overtake an earlier load at the same
 * addresses. */
static bool may_overtake(const struct jit_timeline *timeline, const struct dump_cursor *cursor,
			 size_t function)
{
	struct jit_outline wanted = jit_source_outline(cursor->source, function);

	for (size_t i = cursor->next; i < function; i++) {
		if (overlap(jit_source_outline(cursor->source, i), wanted))
			return false;
	}
	return !wanted.has_moved && load_of(cursor, function).process == cursor->process &&
	       !parent_has_diverged(timeline, cursor) &&
	       !was_loaded_early(timeline, cursor, function);
}

bool jit_timeline_load_early(struct jit_timeline *timeline, struct dump_cursor *cursor,
			     uint64_t address, uint64_t now, uint64_t horizon)
{
	struct jit_source *source = cursor->source;
	size_t end = min_u64(source->codes.count, cursor->next + LOOK_AHEAD);

	cursor->missed |= !cursor->next;
	for (size_t i = cursor->next; i < end && time_of(timeline, source, i) < horizon; i++) {
		struct jit_outline function = jit_source_outline(source, i);

		if (address - function.address >= function.size)
			continue;
		if (!may_overtake(timeline, cursor, i))
			return false;
		table_put(&timeline->loaded_early, (uintptr_t)cursor,
			  (uintptr_t)jit_source_code(source, i), cursor);
		timeline->early = load_of(cursor, i);
		timeline->early.time = now;
		return true;
	}
	return false;
}

/* Without times, a sample at a reused address may have been in the earlier function, so the later
 * one is marked ambiguous. */
static void mark_if_reused(struct jit_source *source, const struct due_code *load)
{
	struct jit_function *function = jit_source_code(source, load->number)->function;
	uint64_t at = function->address, end = at + function->code.size;
	const struct range *range;

	for (; !function->is_ambiguous &&
	       (range = range_map_first(&load->process->functions, at, end));
	     at = range->end) {
		const struct mapping *mapping = range_mapping(range);
		const struct jit_function *earlier = mapping->code->function;

		if (mapping->pid != load->process->pid || earlier->is_from_text_map ||
		    !strcmp(earlier->name, function->name))
			continue;
		AUTO_FREE char *plain = demangle(function->name);

		jit_function_mark_ambiguous(function, plain ? plain : function->name);
		source->ambiguous++;
	}
}

bool jit_timeline_next(struct jit_timeline *timeline, uint64_t now, struct due_code *load)
{
	if (!timeline->start)
		timeline->start = now;
	if (timeline->early.source) {
		*load = timeline->early;
		timeline->early.source = NULL;
		return true;
	}
	while (timeline->heap.count && timeline->heap.items[0].key <= now) {
		struct dump_cursor *cursor = heap_pop(&timeline->heap);

		if (cursor->process->ended || parent_has_diverged(timeline, cursor))
			continue;
		bool is_loaded = was_loaded_early(timeline, cursor, cursor->next);

		*load = load_of(cursor, cursor->next++);
		if (!cursor->timed)
			mark_if_reused(cursor->source, load);
		schedule(timeline, cursor);
		if (!is_loaded)
			return true;
	}
	return false;
}

void jit_timeline_report_unused(const struct jit_timeline *timeline)
{
	for (size_t i = 0; timeline->start && i < timeline->heap.count; i++) {
		const struct dump_cursor *cursor = timeline->heap.items[i].value;

		if (cursor->next || !cursor->timed || cursor->process->ended ||
		    cursor->source->unmarked || was_loaded_early(timeline, cursor, 0))
			continue;
		cursor->source->state = SOURCE_OTHER_RUN;
		observer_warn(timeline->observer,
			      "%s: all its functions are younger than the recording, so it is from "
			      "another run or uses another clock; record again, and keep the dump "
			      "with the recording",
			      cursor->source->path);
	}
}

static struct process *successor_of(const struct jit_timeline *timeline,
				    const struct dump_cursor *cursor,
				    const struct table *new_processes)
{
	return cursor->process->ended || parent_has_diverged(timeline, cursor)
		       ? NULL
		       : table_get(new_processes, (uintptr_t)cursor->process, 0);
}

size_t jit_timeline_first_due(const struct jit_timeline *timeline, const struct jit_source *source,
			      const struct table *new_processes)
{
	size_t first = SIZE_MAX;

	for (const struct dump_cursor *cursor =
		     table_get(&timeline->cursors, (uintptr_t)source, LATEST_CURSOR);
	     cursor; cursor = cursor->earlier) {
		if (successor_of(timeline, cursor, new_processes))
			first = min_u64(first, cursor->next);
	}
	return first;
}

void jit_timeline_adopt(struct jit_timeline *timeline, struct jit_source *source,
			const struct jit_timeline *old, const struct jit_source *old_source,
			const struct table *new_processes)
{
	timeline->start = old->start;
	for (const struct dump_cursor *each =
		     table_get(&old->cursors, (uintptr_t)old_source, LATEST_CURSOR);
	     each; each = each->earlier) {
		struct process *successor = successor_of(old, each, new_processes);

		if (!successor)
			continue;
		struct dump_cursor *cursor = arena_copy(&timeline->arena, each, sizeof(*each));

		cursor->source = source;
		cursor->process = successor;
		cursor->earlier = table_get(&timeline->cursors, (uintptr_t)source, LATEST_CURSOR);
		cursor->next = source->codes.count - (old_source->codes.count - each->next);
		cursor->number = timeline->cursors.count;
		cursor->missed = false;
		enlist(timeline, cursor);
	}
}
