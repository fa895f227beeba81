/* Finds addresses for distant tables when only the past is known. A search walks all the mappings
 * within reach, so it sets a pool aside that serves many functions. */
#ifndef INJECT_POOLS_H
#define INJECT_POOLS_H

#include "inject/injection.h"

/* All zeros is the start. */
struct pools {
	struct range_map taken; /* by any pool of any process, since processes can share a dump */
	struct table latest;	/* by the region of the code and the family of processes, or 0 */
	struct arena arena;
};

void pools_deinit(struct pools *pools);

/* Gives a place below `limit` and what it lies on, or TABLES_UNMAPPED. */
struct tables pools_place(struct pools *pools, const struct process *process,
			  const struct mapping *function, uint64_t limit, enum ground *ground);

/* Whether tables at these addresses would hide nothing but such ground. */
bool has_room(const struct process *process, uint64_t start, uint64_t size, enum ground ground);

#endif
