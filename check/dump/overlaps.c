/* Follows the mappings that perf's inject would make. Each extends `mapped_size` past its code. */
#include <inttypes.h>

#include "check/dump/check.h"
#include "session/space/mapping.h"
#include "session/space/range_map.h"

struct placed {
	struct mapping code; /* first, so that a range's mapping can be cast to this struct */
	uint64_t tail_end;
	const struct jit_function *function;
};

struct perf_mappings {
	struct range_map code, tails;
};

static const struct placed *first_in(const struct range_map *map, uint64_t start, uint64_t end)
{
	const struct range *range = range_map_first(map, start, end);

	return range ? (const struct placed *)range->mapping : NULL;
}

/* A function that is partly overwritten is taken to be dead as a whole. */
static void retire(struct perf_mappings *view, uint64_t start, uint64_t end)
{
	for (const struct placed *old; (old = first_in(&view->code, start, end));) {
		range_map_set(&view->code, (struct range){old->code.start, old->code.end, NULL});
		if (first_in(&view->tails, old->code.end, old->tail_end) == old)
			range_map_set(&view->tails,
				      (struct range){old->code.end, old->tail_end, NULL});
	}
}

static void place(struct perf_mappings *view, const struct placed *placed,
		  struct findings *findings)
{
	const struct jit_function *function = placed->function;
	uint64_t start = placed->code.start, end = placed->code.end;

	retire(view, start, end);
	const struct placed *below = first_in(&view->tails, start, end);
	const struct placed *above = first_in(&view->code, end, placed->tail_end);

	if (below)
		found(findings, RULE_OVERLAP, function->record_offset,
		      "%s at 0x%" PRIx64 " lies on the tables of %s", function->name, start,
		      below->function->name);
	if (above)
		found(findings, RULE_OVERLAP, function->record_offset,
		      "the tables of %s lie on %s at 0x%" PRIx64, function->name,
		      above->function->name, above->code.start);
	range_map_set(&view->code, (struct range){start, end, &placed->code});
	range_map_set(&view->tails, (struct range){start, end, NULL});
	range_map_set(&view->tails, (struct range){end, placed->tail_end, &placed->code});
}

void check_overlaps(const struct lone_dump *lone, struct findings *findings)
{
	AUTO(arena_deinit) struct arena arena = {0};
	struct jit_reader reader = lone->reader;
	struct perf_mappings view = {0};
	struct jit_record record;
	uint64_t mapped_size = 0;

	while (jit_reader_next(&reader, &record) < JIT_READ_BROKEN) {
		const struct jit_function *function = lone_dump_owner(lone, &record);

		if (record.id == JITDUMP_UNWINDING_INFO)
			mapped_size = record.fault
					      ? 0
					      : min_u64(record.unwinding.mapped_size, UINT32_MAX);
		if (!function || function->record_offset != record.offset || function->is_patch)
			continue;
		if (record.id == JITDUMP_CODE_MOVE)
			retire(&view, record.move.old_address, record.move.old_address + 1);
		struct placed *placed = arena_allocate(&arena, sizeof(*placed));

		placed->function = function;
		placed->code.start = function->address;
		placed->code.end = placed->tail_end = function->address + function->code.size;
		if (mapped_size)
			placed->tail_end = function->address +
					   JITDUMP_TABLES_OFFSET(function->code.size) + mapped_size;
		place(&view, placed, findings);
		mapped_size = 0;
	}
	range_map_deinit(&view.code);
	range_map_deinit(&view.tails);
}
