/* A copy-on-write B-tree with reference counts. Nodes are never merged, only freed when they are
 * empty, so the height depends on how many ranges were ever in the map. A function that takes a
 * node takes over the caller's reference. */
#include "session/space/range_map.h"

#include <string.h>

#include "base/memory.h"
#include "session/space/mapping.h"

#define WIDTH 16

struct range_node {
	uint32_t owners;
	uint16_t count;
	bool is_leaf;
	/* In ascending order. The bounds of a branch enclose everything below it. */
	union entry {
		struct range range;
		struct {
			uint64_t start, end;
			struct range_node *child;
		};
	} entries[WIDTH];
};

static struct range_node *create(bool is_leaf, const union entry *entries, size_t count)
{
	struct range_node *node = reallocate(NULL, 1, sizeof(*node));

	node->owners = 1;
	node->count = count;
	node->is_leaf = is_leaf;
	memcpy(node->entries, entries, count * sizeof(*entries));
	return node;
}

static void release(struct range_node *node)
{
	if (!node || --node->owners)
		return;
	for (size_t i = 0; !node->is_leaf && i < node->count; i++)
		release(node->entries[i].child);
	free(node);
}

/* Returns a node that the caller alone owns, and so may change. */
static struct range_node *unshare(struct range_node *node)
{
	if (node->owners == 1)
		return node;
	node->owners--;
	for (size_t i = 0; !node->is_leaf && i < node->count; i++)
		node->entries[i].child->owners++;
	return create(node->is_leaf, node->entries, node->count);
}

static union entry branch_to(struct range_node *child)
{
	return (union entry){.start = child->entries[0].start,
			     .end = child->entries[child->count - 1].end,
			     .child = child};
}

/* The first entry that ends after the address, or the count. */
static size_t position_of(const struct range_node *node, uint64_t address)
{
	size_t before = 0;

	for (size_t i = 0; i < node->count; i++)
		before += node->entries[i].end <= address;
	return before;
}

/* Removes [start, end). No range may extend beyond it on both sides. Only a root can end up
 * empty. */
static struct range_node *cut(struct range_node *node, uint64_t start, uint64_t end)
{
	size_t kept = position_of(node, start);

	node = unshare(node);
	for (size_t i = kept; i < node->count; i++) {
		union entry entry = node->entries[i];

		if (entry.start >= start && entry.end <= end) {
			release(node->is_leaf ? NULL : entry.child);
			continue;
		}
		if (entry.start < end && !node->is_leaf)
			entry = branch_to(cut(entry.child, start, end));
		else if (entry.start < start)
			entry.end = start;
		else if (entry.start < end)
			entry.start = end;
		node->entries[kept++] = entry;
	}
	node->count = kept;
	return node;
}

/* If the node is full, splits it and returns the new node with the upper entries; otherwise
 * NULL. */
static struct range_node *add_entry(struct range_node *node, size_t at, union entry entry)
{
	struct range_node *upper = NULL;

	if (node->count == WIDTH) {
		/* Splitting near the end keeps nodes nearly full when addresses ascend. */
		node->count = at == WIDTH ? WIDTH - 2 : WIDTH / 2;
		upper = create(node->is_leaf, node->entries + node->count, WIDTH - node->count);
		if (at > node->count) {
			at -= node->count;
			node = upper;
		}
	}
	memmove(node->entries + at + 1, node->entries + at, (node->count++ - at) * sizeof(entry));
	node->entries[at] = entry;
	return upper;
}

/* `range` must overlap no other, and `node` must not be shared. Returns as add_entry() does. */
static struct range_node *insert(struct range_node *node, struct range range)
{
	size_t at = position_of(node, range.start);

	if (node->is_leaf)
		return add_entry(node, at, (union entry){.range = range});
	at -= at == node->count;
	struct range_node *child = unshare(node->entries[at].child);
	struct range_node *upper = insert(child, range);

	node->entries[at] = branch_to(child);
	return upper ? add_entry(node, at + 1, branch_to(upper)) : NULL;
}

static void add_range(struct range_map *map, struct range range)
{
	if (!range.mapping)
		return;
	if (!map->root) {
		map->root = create(true, &(union entry){.range = range}, 1);
		return;
	}
	map->root = unshare(map->root);
	struct range_node *upper = insert(map->root, range);

	if (upper)
		map->root =
			create(false, (union entry[]){branch_to(map->root), branch_to(upper)}, 2);
}

struct range_map range_map_copy(const struct range_map *map)
{
	if (map->root)
		map->root->owners++;
	return *map;
}

void range_map_deinit(struct range_map *map)
{
	release(map->root);
	map->root = NULL;
}

bool range_map_set(struct range_map *map, struct range range)
{
	const struct range *first = range_map_first(map, range.start, range.end);
	struct range after = {0};
	bool overlaps = first;

	if (first && first->start < range.start && first->end > range.end)
		after = (struct range){range.end, first->end, first->mapping};
	if (overlaps)
		map->root = cut(map->root, range.start, max_u64(range.end, after.end));
	if (overlaps && !map->root->count)
		range_map_deinit(map);
	add_range(map, after);
	if (range.start < range.end)
		add_range(map, range);
	return overlaps;
}

const struct range *range_map_first(const struct range_map *map, uint64_t start, uint64_t end)
{
	for (const struct range_node *node = start < end ? map->root : NULL; node;) {
		size_t at = position_of(node, start);

		if (at == node->count || node->entries[at].start >= end)
			break;
		if (node->is_leaf)
			return &node->entries[at].range;
		node = node->entries[at].child;
	}
	return NULL;
}

uint64_t range_map_end(const struct range_map *map)
{
	return map->root ? map->root->entries[map->root->count - 1].end : 0;
}

bool range_map_has_file(const struct range_map *map, uint64_t start, uint64_t end)
{
	for (const struct range *range; (range = range_map_first(map, start, end));
	     start = range->end) {
		if (range->mapping->kind == MAPPING_FILE)
			return true;
	}
	return false;
}
