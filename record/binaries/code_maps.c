#include "record/binaries/code_maps.h"

#include <errno.h>
#include <signal.h>

#define REGION_BITS 16
#define REGIONS 16384

struct code_range {
	uint64_t start, end, offset;
	struct mapped_binary *binary;
};

struct code_map {
	uint32_t pid, parent;
	bool is_exiting;
	ARRAY(struct code_range) ranges; /* sorted, without overlaps */
	uint8_t *regions; /* one bit for each region with code; rules out most stack words */
};

static void clear(struct code_map *map)
{
	for (size_t i = 0; i < map->ranges.count; i++)
		map->ranges.items[i].binary->mappings--;
	free(map->ranges.items);
	free(map->regions);
	*map = (struct code_map){.pid = map->pid, .parent = map->parent};
}

void code_maps_deinit(struct code_maps *maps)
{
	for (size_t i = 0; i < maps->by_pid.capacity; i++) {
		if (maps->by_pid.slots[i].value)
			clear(maps->by_pid.slots[i].value);
		free(maps->by_pid.slots[i].value);
	}
	table_deinit(&maps->by_pid);
	free(maps->exiting.items);
}

static struct code_map *map_of(struct code_maps *maps, uint32_t pid)
{
	struct code_map *map = table_get(&maps->by_pid, pid, 0);

	if (!map) {
		map = allocate(1, sizeof(*map));
		map->pid = pid;
		table_put(&maps->by_pid, pid, 0, map);
	}
	return map;
}

/* The index of the first range that ends above the address. */
static size_t first_above(const struct code_map *map, uint64_t address)
{
	size_t low = 0, high = map->ranges.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (map->ranges.items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static void mark_regions(struct code_map *map, struct code_range range)
{
	uint64_t first = range.start >> REGION_BITS;
	uint64_t count = min_u64((range.end >> REGION_BITS) - first + 1, REGIONS);

	if (!map->regions)
		map->regions = allocate(REGIONS / 8, 1);
	for (uint64_t region = first; region < first + count; region++)
		map->regions[region % REGIONS / 8] |= 1 << region % 8;
}

/* The new range replaces the ranges that it overlaps, and merges with those that continue it. */
static void insert(struct code_map *map, struct code_range range)
{
	size_t first = first_above(map, range.start), end = first;

	for (; end < map->ranges.count && map->ranges.items[end].start < range.end; end++) {
		const struct code_range *old = &map->ranges.items[end];

		old->binary->mappings--;
		if (old->binary != range.binary ||
		    old->start - old->offset != range.start - range.offset)
			continue;
		range.start = min_u64(range.start, old->start);
		range.offset = min_u64(range.offset, old->offset);
		range.end = max_u64(range.end, old->end);
	}
	size_t later = map->ranges.count - end;

	array_push(&map->ranges, range);
	memmove(map->ranges.items + first + 1, map->ranges.items + end, later * sizeof(range));
	map->ranges.items[first] = range;
	map->ranges.count = first + 1 + later;
	range.binary->mappings++;
	mark_regions(map, range);
}

void code_maps_add(struct code_maps *maps, const struct mmap_record *mmap,
		   struct mapped_binary *binary)
{
	binary_copy_expect(&binary->copy, mmap->offset + mmap->size);
	insert(map_of(maps, mmap->pid),
	       (struct code_range){mmap->start, mmap->start + mmap->size, mmap->offset, binary});
}

static void inherit(struct code_map *child, const struct code_map *parent)
{
	clear(child);
	child->parent = parent->pid;
	for (size_t i = 0; i < parent->ranges.count; i++)
		insert(child, parent->ranges.items[i]);
}

void code_maps_follow(struct code_maps *maps, const struct record *record)
{
	struct cursor in = cursor_over(record->body, false);
	uint32_t pid = cursor_u32(&in), parent = cursor_u32(&in), tid = cursor_u32(&in);

	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		clear(map_of(maps, pid));
	} else if (record->type == PERF_RECORD_FORK && pid != parent) {
		inherit(map_of(maps, pid), map_of(maps, parent));
	} else if (record->type == PERF_RECORD_EXIT && pid == tid) {
		struct code_map *map = map_of(maps, pid);

		map->is_exiting = true;
		array_push(&maps->exiting, map);
	}
}

static inline void touch(const struct code_map *map, uint64_t address, uint64_t number)
{
	uint64_t region = address >> REGION_BITS;

	if (!(map->regions[region % REGIONS / 8] >> region % 8 & 1) || !region)
		return;
	size_t index = first_above(map, address);
	const struct code_range *range = &map->ranges.items[index];

	if (index < map->ranges.count && range->start <= address)
		binary_copy_touch(&range->binary->copy, address - range->start + range->offset,
				  number);
}

static void touch_words(const struct code_map *map, struct span words, uint64_t mask,
			uint64_t number)
{
	uint64_t word;

	for (size_t at = 0; at + sizeof(word) <= words.size; at += sizeof(word)) {
		memcpy(&word, words.data + at, sizeof(word));
		touch(map, word & mask, number);
	}
}

void code_maps_touch(struct code_maps *maps, const struct sample *sample, uint64_t number)
{
	const struct code_map *map = table_get(&maps->by_pid, sample->pid, 0);

	if (!map || !map->regions)
		return;
	if (!maps->arch)
		maps->arch = arch_of_host();
	uint64_t mask = arch_code_mask(maps->arch, map->ranges.items[map->ranges.count - 1].end);

	touch(map, sample->ip, number);
	touch_words(map, sample->callchain, mask, number);
	touch_words(map, sample->stack_padding, mask, number);
	touch_words(map, sample->branches, mask, number);
	touch_words(map, sample->registers, mask, number);
	if (sample->register_abi != PERF_SAMPLE_REGS_ABI_32) {
		touch_words(map, sample->stack, mask, number);
		return;
	}
	for (struct cursor in = cursor_over(sample->stack, false); cursor_left(&in) >= 4;)
		touch(map, cursor_u32(&in), number);
}

/* A process outlives its main thread if it has other threads. */
void code_maps_sweep(struct code_maps *maps)
{
	size_t left = 0;

	for (size_t i = 0; i < maps->exiting.count; i++) {
		struct code_map *map = maps->exiting.items[i];

		if (map->is_exiting && kill((pid_t)map->pid, 0) && errno == ESRCH)
			clear(map);
		if (map->is_exiting)
			maps->exiting.items[left++] = map;
	}
	maps->exiting.count = left;
}

uint32_t code_maps_parent(const struct code_maps *maps, uint32_t pid)
{
	const struct code_map *map = table_get(&maps->by_pid, pid, 0);

	return map ? map->parent : 0;
}
