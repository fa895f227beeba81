#include "session/timeline/unnamed_code.h"

#include "os/clock.h"
#include "session/catalog/read_code.h"
#include "session/timeline/reused_lines.h"

/* The longest delay from when code first runs until its runtime reports it. */
#define LONGEST_DELAY (100 * NS_PER_MS)
/* While the recording is being made, a dump may still appear, so the search repeats this often. */
#define SEARCH_INTERVAL (500 * NS_PER_MS)
#define MAX_ATTEMPTS 12
/* Code that is not reported yet is very new, so only this many entries of a call chain are
 * checked. */
#define NEAREST_CALLERS 8

static uint64_t first_unnamed(const struct address_lookup *lookup, struct span words, size_t limit,
			      bool swap)
{
	for (struct cursor in = cursor_over(words, swap); cursor_left(&in) >= 8 && limit; limit--) {
		uint64_t word = cursor_u64(&in);

		/* Addresses above INT64_MAX are the kernel's. A return address can lie just after
		 * its function, so the byte before it is checked too. */
		if (word <= INT64_MAX && lookup_is_unnamed_code(lookup, word) &&
		    lookup_is_unnamed_code(lookup, word - 1))
			return word - 1;
	}
	return 0;
}

static uint64_t unnamed_in(const struct sample *sample, const struct address_lookup *lookup,
			   size_t depth, bool swap)
{
	if (lookup_is_unnamed_code(lookup, sample->ip))
		return sample->ip;
	uint64_t address = first_unnamed(lookup, sample->callchain, depth, swap);

	return address ? address : first_unnamed(lookup, sample->branches, SIZE_MAX, swap);
}

/* The state of the search for one process's dump. */
struct dump_search {
	bool has_candidates, has_read_map, has_read_code;
	unsigned attempts, forks;
	uint64_t resumes_at;
	uint64_t attachments_seen; /* their number at the last search for read code */
};

void unnamed_code_deinit(struct unnamed_code *unnamed)
{
	unmarked_deinit(&unnamed->unmarked);
	table_deinit(&unnamed->searches);
	arena_deinit(&unnamed->arena);
}

static struct dump_search *search_of(struct unnamed_code *unnamed, const struct process *process)
{
	struct dump_search *search = table_get(&unnamed->searches, (uintptr_t)process, 0);

	if (!search) {
		search = arena_allocate(&unnamed->arena, sizeof(*search));
		table_put(&unnamed->searches, (uintptr_t)process, 0, search);
	}
	return search;
}

static struct jit_source *search_for_read_code(struct unnamed_code *unnamed,
					       const struct process *process)
{
	struct jit_catalog *catalog = unnamed->live->catalog;
	struct dump_search *search = search_of(unnamed, process);
	uint64_t count = catalog->clock.recording->attachments.count;

	if (process->has_jit_files || search->has_read_code || search->attachments_seen == count)
		return NULL;
	search->attachments_seen = count;
	struct jit_source *source = source_of_read_code(catalog, process->pid, process->born);

	search->has_read_code = source;
	return source;
}

static struct jit_source *search_for_dump(struct unnamed_code *unnamed, const struct sample *sample,
					  struct process *process)
{
	const struct jit_catalog *catalog = unnamed->live->catalog;
	struct dump_search *search = search_of(unnamed, process);

	if (process->has_jit_files || sample->time < search->resumes_at)
		return NULL;
	if (!search->has_read_map) {
		struct jit_source *source = source_of_reused_lines(unnamed->live->catalog, process);

		search->has_read_map = true;
		if (source)
			return source;
	}
	search->has_candidates =
		search->has_candidates || unmarked_may_have(&unnamed->unmarked, process);
	if (!search->has_candidates) {
		search->resumes_at = catalog->live ? sample->time + SEARCH_INTERVAL : UINT64_MAX;
		return NULL;
	}
	struct address_lookup lookup = address_lookup_for(unnamed->mappings, process);
	uint64_t address = unnamed_in(sample, &lookup, SIZE_MAX, catalog->target.swap);

	if (!address)
		address = first_unnamed(&lookup, sample->stack, SIZE_MAX, catalog->target.swap);
	if (!address)
		return NULL;
	/* The address may be in a stub that no dump has, so try again with later samples, at
	 * growing intervals. */
	search->attempts++;
	search->resumes_at = search->attempts < MAX_ATTEMPTS
				     ? sample->time + (NS_PER_MS << search->attempts) / 4
				     : UINT64_MAX;
	return unmarked_find(&unnamed->unmarked, process, address);
}

bool unnamed_code_resolve(struct unnamed_code *unnamed, const struct sample *sample,
			  const struct thread *thread)
{
	struct jit_timeline *timeline = unnamed->live->timeline;
	struct process *process = thread->process;
	struct dump_cursor *cursor = jit_timeline_cursor_of(timeline, process);

	if (!cursor) {
		struct jit_source *source = search_for_read_code(unnamed, process);

		if (!source)
			source = search_for_dump(unnamed, sample, process);
		if (source && source->dump)
			jit_timeline_attach(timeline, source, thread, sample->time);
		return source;
	}
	uint64_t horizon = sample->time + LONGEST_DELAY;

	if (!jit_timeline_expects(cursor, horizon))
		return false;
	struct address_lookup lookup = address_lookup_for(unnamed->mappings, process);
	uint64_t address =
		unnamed_in(sample, &lookup, NEAREST_CALLERS, unnamed->live->catalog->target.swap);

	if (!address)
		return false;
	horizon = min_u64(horizon, live_dumps_next_end(unnamed->live, process->pid, sample->time));
	return jit_timeline_load_early(timeline, cursor, address, sample->time, horizon);
}

bool unnamed_code_before_fork(struct unnamed_code *unnamed, const struct thread *thread,
			      uint64_t time)
{
	struct jit_timeline *timeline = unnamed->live->timeline;
	struct process *process = thread->process;

	if (process->has_jit_files || jit_timeline_cursor_of(timeline, process) ||
	    search_of(unnamed, process)->forks++ >= MAX_ATTEMPTS ||
	    !unmarked_may_have(&unnamed->unmarked, process))
		return false;
	struct jit_source *source = unmarked_find(&unnamed->unmarked, process, 0);

	if (source && source->dump)
		jit_timeline_attach(timeline, source, thread, time);
	return source;
}
