/* Questions about sets of claims on addresses. */
#ifndef INJECT_CLAIMS_H
#define INJECT_CLAIMS_H

#include "inject/plan.h"

typedef ARRAY(struct claim) claim_array;

/* Sets clashes[i] if wanted[i] shares an address and a moment with one of `held`, which it sorts.
 */
void claims_find_clashes(const claim_array *wanted, claim_array *held, bool *clashes);

/* Hands out addresses that none of some claims ever has, going upwards. */
struct gap_finder {
	const claim_array *taken;
	size_t next;
	uint64_t from, limit;
};

/* Sorts `taken`, which must not change while the finder is used. */
struct gap_finder gap_finder_over(claim_array *taken, uint64_t limit);
/* A multiple of 8 in [lowest, highest] with `size` free bytes, or 0. Neither bound may be less than
 * in the call before. */
uint64_t gap_finder_take(struct gap_finder *finder, uint64_t lowest, uint64_t highest,
			 uint64_t size);

#endif
