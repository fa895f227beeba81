/* What a mapping record stands for. */
#ifndef SESSION_MMAP_H
#define SESSION_MMAP_H

#include "session/session.h"

/* Fills in everything but the mapping's place in the session. */
struct mapping mapping_from_record(struct recording *recording, struct image_store *images,
				   const struct record *record, const struct mmap_record *mmap);

#endif
