/* Parses the name of a piece of code, using the name forms in the runtimes' descriptors. */
#ifndef RUNTIMES_DESCRIPTOR_CODE_NAME_H
#define RUNTIMES_DESCRIPTOR_CODE_NAME_H

#include "runtimes/descriptor/runtime.h"

struct code_producer {
	bool is_generated;
	const struct runtime *runtime; /* of the process that generated the code, or NULL */
	bool states_kind; /* the JIT has said what `kind` the code is, whatever its name */
	struct code_kind kind;
};

/* Appends two NUL-terminated strings: the source function's name, and that name without its
 * location or parameters. Sets `origin->runtime` to the runtime that has such names, if one has. */
struct code_kind code_name_read(const char *name, struct code_producer *origin, struct buffer *out);

#endif
