#include "session/live.h"

void live_dumps_deinit(struct live_dumps *live)
{
	table_deinit(&live->ends);
	arena_deinit(&live->arena);
}

void live_dumps_foresee(struct live_dumps *live, const struct record *record)
{
	struct cursor in = cursor_over(record->body, live->catalog->target.swap);
	uint32_t pid = cursor_u32(&in);

	cursor_u32(&in);
	if ((record->type == PERF_RECORD_EXIT && cursor_u32(&in) == pid) ||
	    (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		const uint64_t *known = table_get(&live->ends, pid, 0);

		if (!known || *known < record->time)
			table_put(&live->ends, pid, 0,
				  arena_copy(&live->arena, &record->time, sizeof(record->time)));
	}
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
	const uint64_t *end = table_get(&live->ends, process->pid, 0);
	bool has_ended = end && *end >= time;

	if (source->followed_in <= live->round)
		follow(live, source, false);
	return has_ended || jit_timeline_reaches(live->timeline, source, time) ? NULL
									       : source->dump;
}

void live_dumps_finish(struct live_dumps *live)
{
	live->catalog->live = false;
	for (size_t i = 0; i < live->catalog->sources.count; i++) {
		if (live->catalog->sources.items[i]->growing)
			follow(live, live->catalog->sources.items[i], true);
	}
}

static bool is_unknown_code(struct process *process, uint64_t address)
{
	const struct mapping *mapping = process_mapping_at(process, address);

	return mapping && mapping->kind == MAPPING_MEMORY && mapping->executable;
}

bool sample_meets_unknown_code(const struct sample *sample, struct process *process, bool swap)
{
	struct cursor chain = cursor_over(sample->callchain, swap);
	bool is_met = is_unknown_code(process, sample->ip);

	while (!is_met && cursor_left(&chain)) {
		uint64_t address = cursor_u64(&chain);

		is_met = is_unknown_code(process, address) && is_unknown_code(process, address - 1);
	}
	return is_met;
}
