/* Finds the address ranges that cover an address. Ranges may nest and overlap. */
#ifndef SESSION_IMAGE_RANGES_H
#define SESSION_IMAGE_RANGES_H

#include <stdbool.h>

#include "base/memory.h"

#define RANGES_MAX (1U << 27)

struct range {
	uint64_t start;
	const void *value;
	uint32_t size;
	uint32_t flags : 5;  /* the caller's */
	uint32_t outer : 27; /* how far back the nearest range is that covers `start`; 0: none */
};

/* All zeros is an empty set. Add, sort, link, and then look up. */
struct ranges {
	struct range *items;
	size_t count, capacity;
};

void ranges_deinit(struct ranges *ranges);
void ranges_reserve(struct ranges *ranges, size_t more);

/* A range is cut at 4 GiB. */
static inline void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size,
			      const void *value, unsigned flags)
{
	if (ranges->count < RANGES_MAX)
		array_push(ranges, (struct range){.start = start,
						  .value = value,
						  .size = min_u64(size, UINT32_MAX),
						  .flags = flags});
}

/* Orders by start; ranges that start together stay in the order in which they were added. */
void ranges_sort(struct ranges *ranges);
void ranges_link(struct ranges *ranges);

static inline bool range_covers(const struct range *range, uint64_t address)
{
	return address - range->start < range->size;
}

/* These give the ranges that cover an address, from the last in order to the first, then NULL. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
const struct range *range_next(const struct range *range, uint64_t address);

#endif
