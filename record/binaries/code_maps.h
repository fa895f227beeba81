/* Tracks where each process has mapped the code of each binary, and which pages of that code the
 * samples touch. */
#ifndef RECORD_BINARIES_CODE_MAPS_H
#define RECORD_BINARIES_CODE_MAPS_H

#include "record/binaries/copy.h"

/* A binary, with the number of mappings that lead to it. */
struct mapped_binary {
	struct binary_copy copy;
	size_t mappings;
};

/* All zeros is an empty set. */
struct code_maps {
	struct table by_pid;
	const struct arch *arch; /* the host's; NULL until it is first needed */
	ARRAY(struct code_map *) exiting;
};

void code_maps_deinit(struct code_maps *maps);

/* Call the next three in the time order of the records. */
void code_maps_add(struct code_maps *maps, const struct mmap_record *mmap,
		   struct mapped_binary *binary);
/* Takes any record, and acts on forks, execs and exits. */
void code_maps_follow(struct code_maps *maps, const struct record *record);
/* Marks the pages that any word of the sample points into, since a view may look up any of them.
 * `number` counts the samples from 1. */
void code_maps_touch(struct code_maps *maps, const struct sample *sample, uint64_t number);

/* Drops the mappings of processes that are gone. */
void code_maps_sweep(struct code_maps *maps);
/* The parent's pid, or 0 if it is not known. */
uint32_t code_maps_parent(const struct code_maps *maps, uint32_t pid);

#endif
