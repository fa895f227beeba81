/* What a runtime's name for some code says: which source function it is, and how it was made. */
#ifndef REPORT_TIER_H
#define REPORT_TIER_H

#include "report/places.h"

enum tier {
	TIER_INTERPRETED,
	TIER_BASELINE,
	TIER_OPTIMISED,
	TIER_JIT, /* generated code whose name tells no tier */
	TIER_STUB,
	TIER_NATIVE,
	TIER_KERNEL,
	TIER_UNKNOWN, /* nothing names it, and no file holds it */
	TIER_COUNT,
};

/* "interpreted", "baseline", "optimised", "jit", "stub", "native", "kernel" or "unknown". */
const char *tier_name(enum tier tier);

/* An inlined call has the tier of the code that holds it. */
enum tier place_tier(struct places *places, struct place *place);
/* The one name of all the compiled versions of a source function, and of its inlined copies; for
 * other code, its symbol. NULL if not known. Equal names are equal pointers. */
const char *place_source_function(struct places *places, struct place *place);

#endif
