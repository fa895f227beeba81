/* Finds and opens the exact file behind a mapping, and identifies its build. */
#ifndef RECORD_BINARIES_FINDER_H
#define RECORD_BINARIES_FINDER_H

#include "record/binaries/code_maps.h"
#include "record/binaries/handover_receiver.h"

struct finder {
	const struct code_maps *maps;
	struct handover_receiver receiver;
	struct interner known; /* earlier results, by build id and path, or else by inode */
	struct arena arena;
};

struct found_file {
	int fd;		    /* -1 if none was found */
	bool is_installed;  /* and the recorder can reach it by the recorded path */
	bool was_rewritten; /* only a newer file was found, which may have the same build id */
	uint64_t mtime;	    /* when it was found; 0 for a copy from memory */
};

void finder_deinit(struct finder *finder);

/* Fills in the fingerprint and any build id, if the mapping is of a binary that can be identified.
 * `mapped_at` is in nanoseconds since 1970. */
void finder_identify(struct finder *finder, struct mmap_record *mmap, uint64_t mapped_at);
/* For a mapping that has a fingerprint. The caller closes the file. */
struct found_file finder_open(struct finder *finder, const struct mmap_record *mmap,
			      uint64_t mapped_at);

#endif
