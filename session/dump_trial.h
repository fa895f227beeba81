/* A file that is opened to see whether it is the dump that is wanted. Its warnings are held back
 * until it is taken. */
#ifndef SESSION_DUMP_TRIAL_H
#define SESSION_DUMP_TRIAL_H

#include "session/catalog.h"
#include "session/dump_search.h"

struct trial {
	const struct candidate *candidate;
	struct jit_dump *dump; /* NULL after an error, and once it is taken */
	struct error *error;
	struct clock_match match;
	struct observer observer;
	struct buffer warnings; /* each with a NUL */
};

/* `mapped_at` is as for dump_clock_match(). */
struct trial *trial_create(const struct jit_catalog *catalog, const struct candidate *candidate,
			   uint64_t mapped_at);
void trial_destroy(struct trial *trial);
/* Gives the dump to the source, and passes on the warnings or the error. */
void trial_take(struct trial *trial, struct jit_catalog *catalog, struct jit_source *source);

#endif
