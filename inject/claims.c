#include "inject/claims.h"

static int compare_addresses(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_starts(const void *a, const void *b)
{
	return compare_u64(((const struct claim *)a)->start, ((const struct claim *)b)->start);
}

static int compare_firsts(const void *a, const void *b)
{
	return compare_u64(((const struct claim *)a)->first, ((const struct claim *)b)->first);
}

static int compare_lasts(const void *a, const void *b)
{
	return compare_u64((*(const struct claim *const *)a)->last,
			   (*(const struct claim *const *)b)->last);
}

/* The address space, cut wherever a wanted claim starts or ends. Cell i starts at edges[i]. */
struct cells {
	uint64_t *edges;
	uint64_t *free_from; /* the moment after the last one of any claim that was entered */
	size_t count;
};

static struct cells cells_for(const claim_array *wanted)
{
	size_t ends = 2 * wanted->count;
	struct cells cells = {allocate(ends + 1, sizeof(uint64_t)),
			      allocate(ends + 1, sizeof(uint64_t)), 1};

	for (size_t i = 0; i < wanted->count; i++) {
		cells.edges[2 * i + 1] = wanted->items[i].start;
		cells.edges[2 * i + 2] = wanted->items[i].end;
	}
	qsort(cells.edges + 1, ends, sizeof(uint64_t), compare_addresses);
	for (size_t i = 1; i <= ends; i++) {
		if (cells.edges[i] != cells.edges[cells.count - 1])
			cells.edges[cells.count++] = cells.edges[i];
	}
	return cells;
}

static size_t cell_at(const struct cells *cells, uint64_t address)
{
	size_t low = 0;

	for (size_t high = cells->count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		*(cells->edges[middle] <= address ? &low : &high) = middle;
	}
	return low;
}

static void enter(struct cells *cells, const struct claim *claim)
{
	uint64_t free_from = claim->last == FOREVER ? FOREVER : claim->last + 1;

	for (size_t i = cell_at(cells, claim->start);
	     i < cells->count && cells->edges[i] < claim->end; i++)
		cells->free_from[i] = max_u64(cells->free_from[i], free_from);
}

static bool is_held(const struct cells *cells, const struct claim *claim)
{
	for (size_t i = cell_at(cells, claim->start);
	     i < cells->count && cells->edges[i] < claim->end; i++) {
		if (cells->free_from[i] > claim->first)
			return true;
	}
	return false;
}

/* A sweep through time, so that one address used a million times costs a million steps: at a wanted
 * claim's last moment, all claims that have begun are entered, and one clashes if it had not ended
 * by the wanted one's first. */
void claims_find_clashes(const claim_array *wanted, claim_array *held, bool *clashes)
{
	AUTO_FREE const struct claim **by_last = allocate(wanted->count, sizeof(*by_last));
	struct cells cells = cells_for(wanted);
	size_t entered = 0;

	for (size_t i = 0; i < wanted->count; i++)
		by_last[i] = &wanted->items[i];
	qsort(by_last, wanted->count, sizeof(*by_last), compare_lasts);
	array_sort(held, compare_firsts);
	for (size_t i = 0; i < wanted->count; i++) {
		for (; entered < held->count && held->items[entered].first <= by_last[i]->last;
		     entered++)
			enter(&cells, &held->items[entered]);
		clashes[by_last[i] - wanted->items] = is_held(&cells, by_last[i]);
	}
	free(cells.edges);
	free(cells.free_from);
}

struct gap_finder gap_finder_over(claim_array *taken, uint64_t limit)
{
	array_sort(taken, compare_starts);
	return (struct gap_finder){.taken = taken, .limit = limit};
}

uint64_t gap_finder_take(struct gap_finder *finder, uint64_t lowest, uint64_t highest,
			 uint64_t size)
{
	for (finder->from = max_u64(finder->from, lowest); finder->from < finder->limit;
	     finder->next++) {
		uint64_t address = align_up(finder->from, 8);

		if (address > highest || address + size > finder->limit)
			break;
		if (finder->next == finder->taken->count ||
		    address + size <= finder->taken->items[finder->next].start) {
			finder->from = address + size;
			return address;
		}
		finder->from = max_u64(finder->from, finder->taken->items[finder->next].end);
	}
	return 0;
}
