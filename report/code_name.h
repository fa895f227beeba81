/* The runtimes' names for their code, taken apart. It knows text only. */
#ifndef REPORT_CODE_NAME_H
#define REPORT_CODE_NAME_H

#include "base/buffer.h"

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

enum code_role {
	CODE_RUNTIME,	   /* the runtime's own, or anything that no JIT made */
	CODE_ANY_FUNCTION, /* an interpreter's frame, which stands for a function it does not name
			    */
	CODE_FRAGMENT,	   /* goes with a version of a function, and is none itself */
	CODE_ONLY,	   /* a version, where no higher tier is known */
	CODE_LOWER,	   /* a version below the runtime's top tier */
	CODE_TOP,
};

enum code_origin {
	ORIGIN_FILE,
	ORIGIN_JIT,
	ORIGIN_JVM, /* whose stubs have no common mark: they are whatever is no method */
};

struct code_kind {
	enum tier tier;
	enum code_role role;
	const char *maker; /* "Maglev", "C2"; NULL if the name does not tell */
};

/* Appends the source function's name and a NUL, then that name without its place or parameters
 * and a NUL. */
struct code_kind code_name_read(const char *name, enum code_origin origin, struct buffer *out);

#endif
