#include "session/timeline/side_replay.h"

#include "session/timeline/released_code.h"

/* How far one process has come in one side file. */
struct side_cursor {
	struct jit_source *source;
	struct process *process;
	struct side_cursor *later; /* the same process's cursor for a newer dump */
	struct side_event next;	   /* the first event that is not applied yet, if `has_next` */
	size_t offset;		   /* just after `next` */
	uint64_t followed_in;	   /* one more than the round in which the file was last read */
	bool has_next, is_announced;
};

void side_replay_deinit(struct side_replay *replay)
{
	free(replay->all.items);
	table_deinit(&replay->by_process);
	contained_threads_deinit(&replay->contained);
	arena_deinit(&replay->arena);
}

static struct side_cursor *first_cursor(const struct side_replay *replay,
					const struct process *process)
{
	return process->has_side_files ? table_get(&replay->by_process, (uintptr_t)process, 0)
				       : NULL;
}

/* One dump may be found both on disk and in the recording. Applying its moves twice would lose the
 * names of the functions that moved. */
static bool is_same_dump(const struct jit_source *a, const struct jit_source *b)
{
	uint64_t created = jit_dump_creation_time(a->dump);

	return a == b ||
	       (a->pid == b->pid && created && created == jit_dump_creation_time(b->dump));
}

static bool has_cursor(const struct side_replay *replay, const struct process *process,
		       const struct jit_source *source)
{
	for (const struct side_cursor *cursor = first_cursor(replay, process); cursor;
	     cursor = cursor->later) {
		if (is_same_dump(cursor->source, source))
			return true;
	}
	return false;
}

static uint64_t creation_time(const struct side_cursor *cursor)
{
	return jit_dump_creation_time(cursor->source->dump);
}

static void enlist(struct side_replay *replay, struct side_cursor cursor)
{
	struct side_cursor *first = first_cursor(replay, cursor.process), **link = &first;

	if (has_cursor(replay, cursor.process, cursor.source))
		return;
	/* A growing dump may have no header yet. It then counts as the newest. */
	while (*link && (!creation_time(&cursor) || creation_time(*link) <= creation_time(&cursor)))
		link = &(*link)->later;
	cursor.later = *link;
	*link = arena_copy(&replay->arena, &cursor, sizeof(cursor));
	array_push(&replay->all, *link);
	table_put(&replay->by_process, (uintptr_t)cursor.process, 0, first);
	cursor.process->has_side_files = true;
}

void side_replay_attach(struct side_replay *replay, struct jit_source *source,
			struct process *process)
{
	if (source->growing || jit_dump_has_side_events(source->dump))
		enlist(replay, (struct side_cursor){source, .process = process});
}

static bool read_next(struct side_cursor *cursor)
{
	if (!cursor->has_next)
		cursor->has_next = jit_dump_next_side_event(cursor->source->dump, &cursor->offset,
							    &cursor->next);
	return cursor->has_next;
}

/* A side file is not buffered, so one reading in each round finds every event before that round's
 * records. */
static bool has_record(const struct side_replay *replay, struct side_cursor *cursor)
{
	if (read_next(cursor))
		return true;
	if (!cursor->source->growing || cursor->followed_in > replay->live->round)
		return false;
	cursor->followed_in = replay->live->round + 1;
	jit_dump_follow_side_file(cursor->source->dump);
	return read_next(cursor);
}

static uint64_t recorded_time(const struct side_replay *replay, const struct jit_source *source,
			      uint64_t time)
{
	return source->untimed
		       ? 0
		       : dump_clock_time(&replay->live->catalog->clock, &source->match, time);
}

static uint64_t time_of_next(const struct side_replay *replay, const struct side_cursor *cursor)
{
	return recorded_time(replay, cursor->source, cursor->next.time);
}

/* A child that was forked before the recording began has its parent's marker. The parent's events
 * stop applying to the child when the child starts its own dump, or when the recording starts. */
static bool parent_has_diverged(const struct side_replay *replay, const struct side_cursor *cursor,
				uint64_t time)
{
	const struct side_cursor *later = cursor->later;

	if (cursor->process->pid == cursor->source->pid)
		return false;
	if (later && later->source->pid != cursor->source->pid &&
	    cursor->next.time > creation_time(later))
		return true;
	const struct process *owner =
		space_find_process(cursor->process->space, cursor->source->pid);

	return time > replay->live->timeline->start && owner &&
	       has_cursor(replay, owner, cursor->source);
}

static void apply_event(struct side_replay *replay, struct process *process,
			const struct side_event *event, uint64_t time)
{
	const struct session_consumer *consumer = replay->consumer;
	struct interpreted_function *function =
		interpreters_apply(&process->interpreters, event, replay->images, &replay->arena);

	process->snapshot = NULL;
	if (!function)
		return;
	function->mapping.pid = function->mapping.tid = process->pid;
	function->mapping.time = time;
	image_note_process(function->mapping.image, process->pid);
	if (consumer->bytecode)
		consumer->bytecode(consumer->context, &function->mapping, process);
}

static void apply_to_interpreters(struct side_replay *replay, struct side_cursor *cursor,
				  uint64_t time)
{
	cursor->process->interpreters.untimed |= cursor->source->untimed;
	if (cursor->next.fault)
		jit_dump_report_event_fault(cursor->source->dump, &cursor->next);
	apply_event(replay, cursor->process, &cursor->next, time);
}

void side_replay_add_function(struct side_replay *replay, struct process *process,
			      struct jit_bytecode bytecode, uint64_t time)
{
	struct side_event event = {.id = JITDUMP_INLINES_BYTECODE,
				   .engine = ENGINE_OF_READ_FRAMES,
				   .bytecode = bytecode};

	if (interpreters_find(&process->interpreters, event.engine, bytecode.value))
		return;
	jit_bytecode_detach(&event.bytecode, &replay->arena);
	replay->bytes_read += sizeof(event) + strlen(bytecode.name) + bytecode.lines.bytes.size;
	apply_event(replay, process, &event, time);
}

/* A forked child may have its parent's dump, but the events in it are not the child's. */
static void deliver_written_event(struct side_replay *replay, const struct side_cursor *cursor)
{
	const struct jit_source *source = cursor->source;
	const struct process *process = cursor->process;
	const struct written_event *written = &cursor->next.written;

	if (!replay->consumer->jit_event || source->untimed ||
	    (source->pid != process->pid && source->mapped_by != process->pid))
		return;
	const struct mapping *code =
		written->address ? process_mapping_at(process, written->address) : NULL;
	struct jit_event event = {
		.start = recorded_time(replay, source, cursor->next.start),
		.kind = written->kind,
		.pid = process->pid,
		.tid = recorded_tid(source, process, written->tid, &replay->contained),
		.name = written->name,
		.function = written->function,
		.detail = written->detail,
		.address = written->address,
		.code = code && code->kind == MAPPING_JIT ? code : NULL,
	};

	event.end = max_u64(event.start, recorded_time(replay, source, written->end));
	if (event.end >= replay->live->timeline->start)
		replay->consumer->jit_event(replay->consumer->context, &event);
}

static bool is_release(const struct side_event *record)
{
	return record->id == JITDUMP_INLINES_CODE_RELEASE && !record->fault;
}

/* Without times, all functions are loaded at once, so releases are ignored: they would remove every
 * name. */
static void apply_next(struct side_replay *replay, struct side_cursor *cursor, uint64_t now)
{
	cursor->has_next = false;
	replay->bytes_read += cursor->offset - cursor->next.offset;
	if (is_release(&cursor->next)) {
		if (!cursor->source->untimed)
			release_code(replay->images, replay->consumer, cursor->process,
				     &cursor->next, now);
	} else if (jit_is_source_name(cursor->next.id) && !cursor->next.fault) {
		if (cursor->next.id == JITDUMP_INLINES_THREAD_NAME)
			thread_name_apply(cursor->source, cursor->process, &cursor->next);
	} else if (cursor->next.id == JITDUMP_INLINES_EVENT && !cursor->next.fault) {
		deliver_written_event(replay, cursor);
	} else if (replay->wants_interpreters && jit_dump_has_interpreters(cursor->source->dump)) {
		apply_to_interpreters(replay, cursor, time_of_next(replay, cursor));
	} else if (cursor->next.id == JITDUMP_INLINES_EVENT && replay->consumer->jit_event) {
		jit_dump_report_event_fault(cursor->source->dump, &cursor->next);
	}
}

static void announce(const struct side_replay *replay, struct side_cursor *cursor, uint64_t now)
{
	const struct session_consumer *consumer = replay->consumer;
	uint32_t pid = cursor->process->pid;

	if (cursor->is_announced || !jit_dump_outlives_inject(cursor->source->dump))
		return;
	if (consumer->interpreter)
		consumer->interpreter(consumer->context, cursor->source,
				      &(struct mapping){.pid = pid, .tid = pid, .time = now});
	cursor->is_announced = true;
}

/* The function that is about to be loaded, or all zeros. */
struct loading {
	const struct jit_source *source;
	uint64_t time; /* by the dump's clock */
};

/* Whether the next event must wait. Functions from before the marker are all loaded at the marker's
 * time, so a release that is due may refer to a function that is not loaded yet. */
static bool must_follow(const struct side_cursor *cursor, struct loading loading)
{
	return loading.source == cursor->source && is_release(&cursor->next) &&
	       cursor->next.time >= loading.time;
}

static void replay_until(struct side_replay *replay, struct process *process, uint64_t now,
			 struct loading loading)
{
	for (struct side_cursor *cursor = first_cursor(replay, process); cursor;
	     cursor = cursor->later) {
		while (has_record(replay, cursor)) {
			uint64_t time = time_of_next(replay, cursor);

			announce(replay, cursor, now);
			if (time > now || parent_has_diverged(replay, cursor, time) ||
			    must_follow(cursor, loading))
				break;
			apply_next(replay, cursor, now);
		}
	}
}

void side_replay_until(struct side_replay *replay, struct process *process, uint64_t now)
{
	replay_until(replay, process, now, (struct loading){0});
}

void side_replay_before_load(struct side_replay *replay, const struct due_code *load)
{
	struct loading loading = {load->source,
				  jit_source_outline(load->source, load->number).time};

	replay_until(replay, load->process, load->time, loading);
}

void side_replay_name_thread(struct side_replay *replay, struct thread *thread)
{
	for (const struct side_cursor *cursor = first_cursor(replay, thread->process);
	     cursor && !thread->pool; cursor = cursor->later) {
		if (source_names_threads(cursor->source, thread->process))
			thread_name_complete(cursor->source, thread, &replay->contained);
	}
}

void side_replay_finish(struct side_replay *replay)
{
	for (size_t i = 0; i < replay->all.count; i++) {
		struct process *process = replay->all.items[i]->process;

		if (!process->ended)
			side_replay_until(replay, process, UINT64_MAX);
	}
}

static const char *name_at(const struct mapping *mapping, uint64_t address)
{
	struct symbol symbol;

	return image_symbol(mapping->image, mapping_position(mapping, address), &symbol)
		       ? symbol.name
		       : NULL;
}

/* Whether `mapping` really replaces the code at the address. The same code is often announced
 * again: a file whose protection changes, a function that is written twice, or part of a file that
 * a dump also describes. */
static bool is_other_code(const struct mapping *old, const struct mapping *mapping,
			  uint64_t address)
{
	if (!old || old->kind == MAPPING_MEMORY || old->image == mapping->image ||
	    (image_is_jit(mapping->image) && !image_is_jit(old->image)))
		return false;
	const char *old_name = name_at(old, address), *name = name_at(mapping, address);

	return old_name && name && strcmp(old_name, name) != 0;
}

void side_replay_before_mapping(struct side_replay *replay, struct process *process,
				const struct mapping *mapping)
{
	struct interpreters *interpreters = &process->interpreters;
	const struct jit_code *code = mapping->code;
	const struct range *found;

	replay_until(replay, process, mapping->time,
		     code ? (struct loading){code->source, code->function->time}
			  : (struct loading){0});
	if (mapping->kind == MAPPING_MEMORY || !mapping->executable)
		return;
	for (uint64_t at = mapping->start;
	     (found = range_map_first(&interpreters->code, at, mapping->end));) {
		struct range range = *found;
		uint64_t address = max_u64(range.start, at);
		/* Functions from before the dump's marker are all loaded at the marker's time. */
		bool is_older = mapping->code &&
				mapping->code->function->time <= interpreter_of(found)->time;

		if (!is_older &&
		    is_other_code(process_mapping_at(process, address), mapping, address))
			range_map_set(&interpreters->code,
				      (struct range){range.start, range.end, NULL});
		at = range.end;
	}
}

static struct process *successor_of(const struct side_cursor *cursor,
				    const struct jit_source *source,
				    const struct table *new_processes)
{
	return cursor->source == source && !cursor->process->ended
		       ? table_get(new_processes, (uintptr_t)cursor->process, 0)
		       : NULL;
}

static size_t first_due(const struct side_cursor *cursor)
{
	return cursor->has_next ? cursor->next.offset : cursor->offset;
}

size_t side_replay_first_due(const struct side_replay *replay, const struct jit_source *source,
			     const struct table *new_processes)
{
	size_t first = SIZE_MAX;

	for (size_t i = 0; i < replay->all.count; i++) {
		if (successor_of(replay->all.items[i], source, new_processes))
			first = min_u64(first, first_due(replay->all.items[i]));
	}
	return first;
}

void side_replay_adopt(struct side_replay *replay, struct jit_source *source,
		       const struct side_replay *old, const struct jit_source *old_source,
		       const struct table *new_processes)
{
	for (size_t i = 0; i < old->all.count; i++) {
		const struct side_cursor *cursor = old->all.items[i];
		struct process *successor = successor_of(cursor, old_source, new_processes);

		if (successor)
			enlist(replay, (struct side_cursor){source, successor,
							    .offset = first_due(cursor)});
	}
}
