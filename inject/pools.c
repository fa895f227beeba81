#include "inject/pools.h"

#define POOL_SIZE (256 << 10)
/* The functions of one region share a pool, which lies near enough for the lowest of them. */
#define REGION_SIZE (GENELF_MAX_DISTANCE / 8)

/* What is left of a pool. */
struct pool {
	uint64_t start, end;
	enum ground ground;
};

/* The addresses that a function's tables may have, and how many they take. */
struct need {
	const struct process *process;
	uint64_t lowest, limit, size;
};

void pools_deinit(struct pools *pools)
{
	range_map_deinit(&pools->taken);
	table_deinit(&pools->latest);
	arena_deinit(&pools->arena);
}

static const struct range *first_block(const struct process *process, uint64_t start, uint64_t end,
				       enum ground ground)
{
	const struct range *range;

	while ((range = range_map_first(&process->mappings, start, end)) &&
	       !blocks_tables(range->mapping, ground))
		start = range->end;
	return range;
}

bool has_room(const struct process *process, uint64_t start, uint64_t size, enum ground ground)
{
	return !first_block(process, start, start + size, ground) &&
	       !range_map_first(&process->functions, start, start + size);
}

/* The highest room for a pool, since the kernel maps downwards from below the stack; or 0. */
static uint64_t find_room(const struct pools *pools, struct need need, enum ground ground)
{
	uint64_t found = 0;

	for (uint64_t from = need.lowest; from < need.limit;) {
		struct range next = {need.limit, need.limit, NULL};
		const struct range *range = range_map_first(&pools->taken, from, next.start);

		next = range ? *range : next;
		range = first_block(need.process, from, next.start, ground);
		next = range ? *range : next;
		uint64_t start = (next.start - need.size) & ~(uint64_t)7;

		if (next.start >= need.size && start >= from &&
		    !range_map_first(&need.process->functions, start, start + need.size))
			found = start;
		from = next.end;
	}
	return found;
}

static struct pool *open_pool(struct pools *pools, struct need need, const struct mapping *function)
{
	need.size = max_u64(need.size, POOL_SIZE);
	need.limit = min_u64(need.limit, function->start + GENELF_MAX_DISTANCE - REGION_SIZE);
	for (enum ground ground = GROUND_FREE; ground < GROUND_COUNT; ground++) {
		uint64_t start = find_room(pools, need, ground);
		struct pool pool = {start, start + need.size, ground};

		if (start) {
			range_map_set(&pools->taken, (struct range){start, pool.end, function});
			return arena_copy(&pools->arena, &pool, sizeof(pool));
		}
	}
	return NULL;
}

static bool serves(const struct pool *pool, struct need need)
{
	return pool && pool->start >= need.lowest &&
	       pool->start + need.size <= min_u64(pool->end, need.limit) &&
	       has_room(need.process, pool->start, need.size, pool->ground);
}

struct tables pools_place(struct pools *pools, const struct process *process,
			  const struct mapping *function, uint64_t limit, enum ground *ground)
{
	/* Not directly behind the code, where the file would be the adjacent one. */
	struct need need = {process, function->end + 8,
			    min_u64(function->start + GENELF_MAX_DISTANCE, limit),
			    align_up(tables_size(function->code), 8)};
	uint64_t region = function->start / REGION_SIZE, family = (uintptr_t)process->ancestor;
	struct pool *pool = table_get(&pools->latest, region, family);

	if (!serves(pool, need))
		pool = table_get(&pools->latest, region, 0);
	if (!serves(pool, need))
		pool = open_pool(pools, need, function);
	if (!pool)
		return (struct tables){TABLES_UNMAPPED, 0};
	table_put(&pools->latest, region, family, pool);
	table_put(&pools->latest, region, 0, pool);
	*ground = pool->ground;
	pool->start += need.size;
	return (struct tables){TABLES_DISTANT, pool->start - need.size};
}
