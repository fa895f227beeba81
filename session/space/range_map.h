/* Disjoint address ranges, each with a mapping. Every operation takes logarithmic time, and a copy
 * constant time: copies share their nodes until one of them changes, which keeps fork cheap. */
#ifndef SESSION_SPACE_RANGE_MAP_H
#define SESSION_SPACE_RANGE_MAP_H

#include <stdbool.h>
#include <stdint.h>

struct range {
	uint64_t start, end;
	const struct mapping *mapping;
};

/* All zeros is an empty map. */
struct range_map {
	struct range_node *root;
};

struct range_map range_map_copy(const struct range_map *map);
void range_map_deinit(struct range_map *map);

/* Removes whatever `range` overlaps, and then inserts it unless its mapping is NULL. Returns
 * whether it overlapped anything. */
bool range_map_set(struct range_map *map, struct range range);
/* The lowest range that overlaps [start, end), or NULL. Valid until the map changes. */
const struct range *range_map_first(const struct range_map *map, uint64_t start, uint64_t end);

/* No range ends above this. It is 0 for an empty map. */
uint64_t range_map_end(const struct range_map *map);

bool range_map_has_file(const struct range_map *map, uint64_t start, uint64_t end);

#endif
