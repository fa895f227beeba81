/* The dumps that an injected recording's DSOs were made from. Such a recording has lost its
 * markers, and maps only the functions that were needed. */
#ifndef SESSION_ORIGINS_H
#define SESSION_ORIGINS_H

#include "session/timeline.h"

/* All zeros but for the first two fields is an empty set. */
struct jit_origins {
	struct jit_catalog *catalog;
	struct jit_timeline *timeline;
	struct table tried; /* by pid and process */
	struct table found; /* the sources that fit */
};

void jit_origins_deinit(struct jit_origins *origins);

/* If the mapping is of a JIT function's DSO whose dump is still there, feeds all of that dump to
 * the process and gives true: the mapping is then of no use. */
bool jit_origins_replace(struct jit_origins *origins, const struct mmap_record *mmap,
			 const struct thread *thread);

#endif
