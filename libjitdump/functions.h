/* What a writer keeps about each live function, by start address, for moves and releases. */
#ifndef LIBJITDUMP_FUNCTIONS_H
#define LIBJITDUMP_FUNCTIONS_H

#include "libjitdump/unwind/registration.h"

struct jd_function {
	uintptr_t start;
	uint64_t index; /* its code_index; 0 if it was not written */
	uint64_t owner; /* in a part: the code_index of its function */
	char *name;	/* kept for the perf map only */
	struct jd_registration *registration;
	uint32_t length;
	uint32_t next; /* the position of the next function in the same bucket */
};

/* A hash table with chaining. `items` has no gaps, and a link is a position in it that counts
 * from 1. All zeros is empty. */
struct jd_functions {
	struct jd_function *items;
	uint32_t *buckets;
	uint32_t count;
	uint32_t capacity; /* of both arrays; a power of two */
};

/* Pointers to functions last until the next call that changes the table. */
JD_INTERNAL struct jd_function *jd_functions_find(const struct jd_functions *table,
						  uintptr_t start);
/* Adds a blank function, which replaces any that started there. NULL if there is no memory. */
JD_INTERNAL struct jd_function *jd_functions_add(struct jd_functions *table, uintptr_t start);
/* Also moves the registration. Drops any function at `to`, even if there is none at `from`. */
JD_INTERNAL struct jd_function *jd_functions_move(struct jd_functions *table, uintptr_t from,
						  uintptr_t to);
JD_INTERNAL void jd_functions_remove(struct jd_functions *table, uintptr_t start);
JD_INTERNAL void jd_functions_deinit(struct jd_functions *table);

#endif
