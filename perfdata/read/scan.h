/* Yields the records of a recording of any form in file order, with compressed records unpacked. */
#ifndef PERFDATA_READ_SCAN_H
#define PERFDATA_READ_SCAN_H

#include "os/job.h"
#include "perfdata/format/record.h"
#include "perfdata/read/segment.h"

struct scan {
	struct recording *recording;
	const struct observer *observer;
	/* Called for each record, which lies at offset `at` in the segment. To read the record
	 * again later, the callback increments `segment->users`. */
	struct error *(*take)(void *context, struct record *record, struct segment *segment,
			      size_t at);
	void *context;

	struct segment_store store;
	struct segment *parts; /* one for each of the recording's */
	struct paging {
		const struct mapped_file *file;
		struct file_part released, expected; /* what the job unmaps, and faults in */
		struct job job;
	} paging;
	uint64_t touched; /* how many bytes were read since pages were last released */
	uint64_t windows; /* how often they have been */
	bool has_traces;  /* a scan skips their bytes, so it maps no pages ahead */
	/* Offsets in a single mapped file: how far it has been read, the end of its last round, and
	 * the end of the round before, up to which all records have been passed on. */
	uint64_t furthest, last_round, settled;
};

/* Damage ends the reading of a file with a warning, not an error. */
struct error *scan_run(struct scan *scan);
void scan_deinit(struct scan *scan);

/* Reads the record at `at`; gives false if there is no whole one. */
bool scan_read(struct scan *scan, struct segment *segment, size_t at, struct record *record);

#endif
