#include "session/timeline/live_dumps.h"

void live_dumps_deinit(struct live_dumps *live)
{
	table_deinit(&live->ends);
	arena_deinit(&live->arena);
}

/* An exit or exec. Those of one pid form a list, with the latest first. */
struct end {
	uint64_t time;
	struct end *earlier;
};

static void add_end(struct live_dumps *live, uint32_t pid, uint64_t time)
{
	struct end *first = table_get(&live->ends, pid, 0), **link = &first;

	while (*link && (*link)->time > time)
		link = &(*link)->earlier;
	*link = arena_copy(&live->arena, &(struct end){time, *link}, sizeof(**link));
	table_put(&live->ends, pid, 0, first);
}

void live_dumps_note_end(struct live_dumps *live, const struct record *record)
{
	if (record->type != PERF_RECORD_EXIT &&
	    !(record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC))
		return;
	struct cursor in = cursor_over(record->body, live->catalog->target.swap);
	uint32_t pid = cursor_u32(&in);

	cursor_u32(&in);
	if (record->type == PERF_RECORD_COMM || cursor_u32(&in) == pid)
		add_end(live, pid, record->time);
}

uint64_t live_dumps_next_end(const struct live_dumps *live, uint32_t pid, uint64_t time)
{
	uint64_t next = UINT64_MAX;

	for (const struct end *end = table_get(&live->ends, pid, 0); end && end->time >= time;
	     end = end->earlier)
		next = end->time;
	return next;
}

static void follow(struct live_dumps *live, struct jit_source *source, bool is_last)
{
	jit_catalog_follow(live->catalog, source, is_last);
	jit_timeline_resume(live->timeline, source);
	source->followed_in = live->round + 1;
}

const struct jit_dump *live_dumps_catch_up(struct live_dumps *live, const struct process *process,
					   uint64_t time)
{
	struct jit_source *source = jit_timeline_source_of(live->timeline, process);

	if (!source || !source->growing || jit_timeline_reaches(live->timeline, source, time))
		return NULL;
	bool has_ended = live_dumps_next_end(live, process->pid, time) != UINT64_MAX;

	if (source->followed_in <= live->round)
		follow(live, source, false);
	/* The recorder writes read code in the same round as its samples, so that never lags. */
	if (has_ended || source->is_read_code)
		return NULL;
	return jit_timeline_reaches(live->timeline, source, time) ? NULL : source->dump;
}

void live_dumps_finish(struct live_dumps *live)
{
	live->catalog->live = false;
	for (size_t i = 0; i < live->catalog->sources.count; i++) {
		if (live->catalog->sources.items[i]->growing)
			follow(live, live->catalog->sources.items[i], true);
	}
}

static bool words_have_unnamed_code(struct span words, const struct address_lookup *lookup,
				    bool swap)
{
	struct cursor in = cursor_over(words, swap);
	bool is_found = false;

	while (!is_found && cursor_left(&in)) {
		uint64_t address = cursor_u64(&in);

		is_found = lookup_is_unnamed_code(lookup, address) &&
			   lookup_is_unnamed_code(lookup, address - 1);
	}
	return is_found;
}

bool sample_has_unnamed_code(const struct sample *sample, const struct address_lookup *lookup,
			     bool swap)
{
	return lookup_is_unnamed_code(lookup, sample->ip) ||
	       words_have_unnamed_code(sample->callchain, lookup, swap) ||
	       words_have_unnamed_code(sample->branches, lookup, swap);
}
