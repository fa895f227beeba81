/* A treap whose nodes count their owners. Functions that take a tree take over that reference. */
#include "session/space/range_map.h"

#include "base/table.h"

struct range_node {
	struct range range;
	struct range_node *low, *high;
	uint32_t priority, owners;
};

static struct range_node *retain(struct range_node *node)
{
	if (node)
		node->owners++;
	return node;
}

static void release(struct range_node *node)
{
	if (!node || --node->owners)
		return;
	release(node->low);
	release(node->high);
	free(node);
}

/* Gives a node that the caller alone owns, and so may change. */
static struct range_node *unshare(struct range_node *node)
{
	if (node->owners == 1)
		return node;
	struct range_node *copy = allocate(1, sizeof(*copy));

	*copy = (struct range_node){node->range, retain(node->low), retain(node->high),
				    node->priority, 1};
	node->owners--;
	return copy;
}

/* Parts the ranges that start below `address` from the others. */
static void split(struct range_node *node, uint64_t address, struct range_node **low,
		  struct range_node **high)
{
	while (node) {
		node = unshare(node);
		if (node->range.start < address) {
			*low = node;
			low = &node->high;
			node = node->high;
		} else {
			*high = node;
			high = &node->low;
			node = node->low;
		}
	}
	*low = *high = NULL;
}

static struct range_node *join(struct range_node *low, struct range_node *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = unshare(low);
		low->high = join(low->high, high);
		return low;
	}
	high = unshare(high);
	high->low = join(low, high->low);
	return high;
}

static struct range_node *append(struct range_node *tree, struct range range)
{
	if (!range.mapping || range.start >= range.end)
		return tree;
	struct range_node *node = allocate(1, sizeof(*node));

	node->range = range;
	node->priority = hash_pair(hash_pair(range.start, 0), 0);
	node->owners = 1;
	return join(tree, node);
}

struct range_map range_map_copy(const struct range_map *map)
{
	return (struct range_map){retain(map->root)};
}

void range_map_deinit(struct range_map *map)
{
	release(map->root);
	map->root = NULL;
}

void range_map_set(struct range_map *map, struct range range)
{
	if (range.start >= range.end)
		return;
	const struct range *first = range_map_first(map, range.start, range.end);

	if (!first && !range.mapping)
		return;
	const struct range *last = first ? range_map_first(map, range.end - 1, range.end) : NULL;
	struct range before = {range.start, range.start, NULL}, after = {0};
	struct range_node *low, *covered, *high;

	if (first && first->start < range.start)
		before = (struct range){first->start, range.start, first->mapping};
	if (last)
		after = (struct range){range.end, last->end, last->mapping};
	split(map->root, before.start, &low, &high);
	if (first) {
		split(high, range.end, &covered, &high);
		release(covered);
	}
	map->root = join(append(append(append(low, before), range), after), high);
}

const struct range *range_map_first(const struct range_map *map, uint64_t start, uint64_t end)
{
	const struct range *found = NULL;

	for (const struct range_node *node = map->root; node;) {
		if (node->range.end <= start) {
			node = node->high;
			continue;
		}
		found = &node->range;
		if (found->start <= start)
			break;
		node = node->low;
	}
	return found && found->start < end && start < end ? found : NULL;
}
