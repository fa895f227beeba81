/* The records of a recording, and their fields. */
#ifndef PERFDATA_FORMAT_RECORD_H
#define PERFDATA_FORMAT_RECORD_H

#include "base/buffer.h"
#include "perfdata/format/recording.h"

#define RECORD_HEADER_SIZE 8
#define MAX_RECORD_SIZE (1 << 30) /* with its payload, when it is read into memory */
#define MMAP_IDENTITY_SIZE 24	  /* device and inode, or a build id */
#define DELETED_MARK " (deleted)" /* the kernel adds it to the path of a mapping */
#define KERNEL_NAME "[kernel.kallsyms]"
#define UNKNOWN_ID UINT32_MAX /* a pid, tid or CPU that was not recorded */

/* Newer than some of the kernel headers that we build with. */
enum {
	FORMAT_LOST = 1 << 4,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
	MMAP_HAS_BUILD_ID = 1 << 14,
};

/* Allocated bytes of records, which last until their last user releases them. One thread counts. */
struct record_bytes {
	size_t users;
	void *data;
};

static inline struct record_bytes *record_bytes_hold(struct record_bytes *bytes)
{
	bytes->users++;
	return bytes;
}

void record_bytes_release(struct record_bytes *bytes);

struct record {
	uint32_t type;
	uint16_t misc;
	struct span
		bytes;	  /* as written: with the header, and any payload that follows the record */
	struct span body; /* for a sample, includes a deferred call chain */
	const struct event *event; /* NULL for perf's own records, and for an unknown id */
	uint64_t time;		   /* 0 if it has none */

	uint64_t number; /* the record's position in the recording, from 0 */
	const char *path;
	uint64_t offset; /* in that file; for a compressed record, that of its container */
	bool unpacked;
	bool stays; /* the bytes last as long as the recording, not only for the call */
	struct record_bytes *owner; /* otherwise holding this, if it is not NULL, keeps them */
};

static inline bool record_is_trace(const struct record *record)
{
	return record->type == RECORD_AUXTRACE_INFO || record->type == RECORD_AUXTRACE;
}

static inline bool record_is_compressed(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

/* Spans hold words in the recording's byte order. */
struct sample {
	const struct event *event;
	const struct event *trigger; /* if made from a counter: the event whose sample held it */
	uint16_t cpumode;
	bool is_unsampled; /* stands for CPU time that was not sampled, and has no stack */
	uint8_t unsampled_cause;
	bool is_wait;		 /* stands for time in which its thread was off the CPU */
	bool has_borrowed_stack; /* it is a wait whose stack was read at another time */
	uint32_t pid, tid, cpu;
	uint64_t ip, time, period;
	struct span callchain; /* addresses and PERF_CONTEXT_* marks */
	struct span branches;  /* from, to and flags */
	struct span branch_counters;
	uint64_t register_abi;
	struct span registers; /* the user's, as attr.sample_regs_user lists them */
	struct span stack;
	struct span stack_padding; /* the rest of its field; see outer_chain.h */

	uint64_t addr, id, stream_id;
	struct span counters; /* laid out as attr.read_format says: see sample_counter() */
	struct span raw;      /* with its padding */
	uint64_t hw_idx;
	uint64_t weight; /* with PERF_SAMPLE_WEIGHT_STRUCT: 32, 16 and 16 bits, from the lowest */
	uint64_t data_src, transaction;
	uint64_t interrupt_register_abi;
	struct span interrupt_registers; /* as attr.sample_regs_intr lists them */
	uint64_t phys_addr, cgroup, data_page_size, code_page_size;
	struct span aux;
	const struct intel_pt_sample *intel_pt; /* only in a sample that was made from a trace */
	const struct read_stack *read_stack; /* the frames that the recorder read for it, or NULL */
	const struct resolved_stack *resolved; /* its stack, if that has been walked; or NULL */
};

/* The attributes that say how the sample's fields were recorded. */
static inline const struct perf_event_attr *sample_attr(const struct sample *sample)
{
	return sample->trigger ? &sample->trigger->attr : &sample->event->attr;
}

/* What PERF_SAMPLE_READ holds of one event. Fields that attr.read_format lacks are 0. */
struct counter {
	uint64_t value, id, lost;
};

struct mmap_record {
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t protection, flags;
	uint64_t device, inode; /* 0 if not recorded; the device is good only for comparing */
	uint64_t generation;	/* of the inode; 0 if not recorded */
	uint64_t fingerprint;	/* see session/image/load/identity.h; 0 if not recorded */
	struct build_id id;
	const char *path;
};

/* The size of the record that `bytes` begin with, or a lower bound if too few bytes are there. 0 if
 * the header is invalid. */
uint64_t record_size(struct span bytes, bool swap);
/* Moves the complete records out of the buffer, into memory that the caller frees. Sets `is_stuck`
 * if the rest can never become a valid record. */
struct span records_cut(struct buffer *bytes, bool swap, bool *is_stuck);
/* Reads the header, event and time of the record that `bytes` begin with. Returns false if the
 * record is incomplete. */
bool record_read(const struct recording *recording, struct span bytes, struct record *record);

/* The task and CPU of a record other than a sample. A field that was not recorded is UNKNOWN_ID. */
struct record_task {
	uint32_t pid, tid, cpu;
};
struct record_task record_task(const struct recording *recording, const struct record *record);

/* These return false if the fields run past the record. */
bool record_parse_sample(const struct recording *recording, const struct record *record,
			 struct sample *sample);
bool record_parse_mmap(const struct recording *recording, const struct record *record,
		       struct mmap_record *mmap);

/* Whether the path is one of the kernel's names for anonymous memory. */
bool mmap_is_memory(const struct mmap_record *mmap);

/* The stack pointer in user space, or 0 if it was not recorded. */
uint64_t sample_stack_pointer(struct target target, const struct sample *sample);
/* The same for the register with this DWARF number. */
uint64_t sample_register(struct target target, const struct sample *sample, unsigned number);

/* Returns false if the sample has no counter of that index. */
bool sample_counter(const struct recording *recording, const struct sample *sample, size_t index,
		    struct counter *counter);

#endif
