/* The build ids of the mapped binaries, read when each is first seen. All zeros is an empty set. */
#ifndef RECORD_BUILD_IDS_H
#define RECORD_BUILD_IDS_H

#include "base/buffer.h"
#include "session/perfdata/record.h"

struct build_ids {
	struct interner seen;
	struct buffer entries; /* of FEATURE_BUILD_ID; each is also a record */
};

void build_ids_deinit(struct build_ids *ids);
void build_ids_note(struct build_ids *ids, const struct record *record,
		    const struct mmap_record *mmap);

#endif
