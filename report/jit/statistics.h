/* The figures of `report --jit`: what a recording's JITs compiled, and how much of it was
 * sampled. */
#ifndef REPORT_JIT_STATISTICS_H
#define REPORT_JIT_STATISTICS_H

#include "report/frames/tier.h"
#include "report/profile/profile.h"

/* One piece of JIT code, including its parts and its moved and patched copies. */
struct code_version {
	const struct code_name *name;
	struct compiled_function *function;
	uint64_t size;
	bool sampled;
};

/* One source function in one process. */
struct compiled_function {
	const char *name;
	uint32_t pid;
	ARRAY(const struct code_version *) versions; /* by time */
	size_t compilations; /* the number of versions that are not interpreted */
	/* The highest tier reached; NULL for the runtime's own code. */
	const struct code_kind *best;
	/* Its own samples, and those in the stubs and bytecode handlers that it called. */
	struct weight weight;
};

struct tier_statistics {
	struct weight weight;
	uint64_t made, made_bytes, sampled, sampled_bytes;
};

struct jit_statistics {
	struct tier_statistics tiers[TIER_COUNT];
	ARRAY(struct compiled_function *) functions;
	bool several_processes;
	const char *dso_without_dump; /* the path of a DSO whose dump is gone, or NULL */
	bool from_text_map; /* some sampled code has a name, but no record of its compilation */

	struct source_frames *frames;
	struct table code_by_image, code_by_load, function_by_name;
	struct table bytecode_by_name; /* and pid */
	ARRAY(struct code_version *) codes;
	struct arena arena;
};

/* What jit_statistics_init() needs of its profile. */
#define JIT_STATISTICS_NEEDS (NEED_PID | NEED_NAMES | NEED_STACKS | NEED_COMPILATIONS)

void jit_statistics_init(struct jit_statistics *statistics, struct profile *profile,
			 const struct event_profile *event);
void jit_statistics_deinit(struct jit_statistics *statistics);

#endif
