/* Groups samples by the piece of code that they fell in, with a weight for each instruction. */
#ifndef REPORT_ANNOTATE_VERSIONS_H
#define REPORT_ANNOTATE_VERSIONS_H

#include "report/profile/profile.h"

struct hit {
	uint64_t offset;
	struct weight weight;
	bool is_call; /* the offset lies inside a call, so it may not begin an instruction */
};

/* What a process had mapped at one time. */
struct space_snapshot {
	struct range_map mappings, functions;
	uint64_t change;
};

/* One native function, or one compiled version of a JIT function including its moved copies. Each
 * event has its own.
 *
 * Code that is split or patched has pieces: one for each part, and for each content that the part
 * had. A piece is a version itself. The hits are then only in the pieces. */
struct version {
	const char *name;
	const struct event *event;
	struct source_frame *frame; /* the frame of its first sample */
	uint64_t start, size;	    /* those of its symbol in the frame's image */
	const struct mapping *mapping;
	uint32_t pid;
	struct weight weight;
	ARRAY(struct hit *) hits;
	struct space_snapshot first, last; /* the process at the version's first and last samples */
	size_t order;
	ARRAY(struct version *) pieces; /* by part, and then heaviest first */
};

/* Set the first two fields, and leave the rest zero. */
struct versions {
	struct source_frames *frames;
	struct session *session;
	/* A wait counts only for the innermost of the program's own functions, not once for each
	 * function on its stack. */
	bool only_innermost_calls;
	ARRAY(struct version *) all;	/* until versions_sort(), it has the pieces */
	ARRAY(struct version *) pieces; /* those that versions_sort() has joined */
	ARRAY(struct weight) totals;	/* by event; they include samples that no symbol covers */
	struct table hits_by_frame;
	struct interner by_code;
	struct arena arena;
};

void versions_deinit(struct versions *versions);
/* Call it while the session is at this sample. A sample in an interpreter counts both for the
 * interpreter's code and for the interpreted function. */
void versions_add(struct versions *versions, const struct sample *sample,
		  const struct thread *thread);
/* Adds a sample to the totals alone. */
void versions_count(struct versions *versions, const struct sample *sample);
/* The same in the program view: a sample in folded code counts for the call that led there. */
void versions_add_folded(struct versions *versions, const struct sample *sample,
			 const struct thread *thread);
/* Call it once. Joins the pieces, and sorts the versions by event and then heaviest first, and each
 * version's hits by address. */
void versions_sort(struct versions *versions);

/* NULL unless the version is from a dump. */
const struct jit_function *version_function(const struct version *version);

/* NULL if nothing was mapped at `address`. */
const struct mapping *snapshot_mapping_at(const struct space_snapshot *snapshot, uint64_t address);

#endif
