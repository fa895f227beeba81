/* The records of a recording, and their fields. */
#ifndef SESSION_PERFDATA_RECORD_H
#define SESSION_PERFDATA_RECORD_H

#include "session/perfdata/recording.h"

#define RECORD_HEADER_SIZE 8
#define MMAP_IDENTITY_SIZE 24	  /* device and inode, or a build id */
#define DELETED_MARK " (deleted)" /* the kernel adds it to the path of a mapping */
#define UNKNOWN_ID UINT32_MAX	  /* a pid, tid or CPU that was not recorded */

struct record {
	uint32_t type;
	uint16_t misc;
	uint64_t offset; /* in the file */
	uint64_t size;	 /* with the header, and with any payload that follows the record */
	struct span body;
	const struct event *event; /* NULL for a tool's record, and for an id that no event has */
	uint64_t time;		   /* 0 if it has none */
};

/* Spans hold words in the recording's byte order. */
struct sample {
	const struct event *event;
	uint16_t cpumode;
	uint32_t pid, tid, cpu;
	uint64_t ip, time, period;
	struct span callchain; /* addresses and PERF_CONTEXT_* marks */
	struct span branches;  /* from, to and flags */
	uint64_t register_abi;
	struct span registers; /* the user's, as attr.sample_regs_user lists them */
	struct span stack;
};

struct mmap_record {
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t protection, flags;
	struct build_id id;
	const char *path;
};

/* Reads the record at an offset in the data section. Gives false if it does not fit there. */
bool record_read(const struct recording *recording, uint64_t offset, struct record *record);

/* These give false if the fields run past the record. */
bool record_parse_sample(const struct recording *recording, const struct record *record,
			 struct sample *sample);
bool record_parse_mmap(const struct recording *recording, const struct record *record,
		       struct mmap_record *mmap);

#endif
