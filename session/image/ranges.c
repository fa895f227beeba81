#include "session/image/ranges.h"

enum {
	DIGIT_BITS = 10,
	DIGITS = 1 << DIGIT_BITS
};

void ranges_deinit(struct ranges *ranges)
{
	free(ranges->items);
	*ranges = (struct ranges){0};
}

void ranges_reserve(struct ranges *ranges, size_t more)
{
	if (more <= ranges->capacity - ranges->count)
		return;
	ranges->capacity = ranges->count + more;
	ranges->items = reallocate(ranges->items, ranges->capacity, sizeof(*ranges->items));
}

static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift)
{
	uint32_t places[DIGITS] = {0}, total = 0;

	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		total += places[digit];
		places[digit] = total - places[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
}

void ranges_sort(struct ranges *ranges)
{
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < ranges->count; i++) {
		varying |= ranges->items[i].start ^ ranges->items[i - 1].start;
		sorted &= ranges->items[i].start >= ranges->items[i - 1].start;
	}
	if (sorted)
		return;
	struct range *spare = allocate(ranges->count, sizeof(*spare));

	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		struct range *from = ranges->items;

		if ((varying >> shift) % DIGITS == 0)
			continue;
		sort_by_digit(from, spare, ranges->count, shift);
		ranges->items = spare;
		spare = from;
	}
	ranges->capacity = ranges->count;
	free(spare);
}

static const struct range *covering(const struct range *range, uint64_t address)
{
	while (!range_covers(range, address)) {
		if (!range->outer)
			return NULL;
		range -= range->outer;
	}
	return range;
}

void ranges_link(struct ranges *ranges)
{
	for (size_t i = 1; i < ranges->count; i++) {
		struct range *range = &ranges->items[i];
		const struct range *outer = covering(range - 1, range->start);

		range->outer = outer ? range - outer : 0;
	}
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? covering(&ranges->items[low - 1], address) : NULL;
}

const struct range *range_next(const struct range *range, uint64_t address)
{
	return range->outer ? covering(range - range->outer, address) : NULL;
}
