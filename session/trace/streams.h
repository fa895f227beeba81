/* The trace of each CPU or thread, put together from the pieces in a recording. libipt wants it
 * unbroken, so it is copied to a temporary file, of which only what is being decoded is resident.
 */
#ifndef SESSION_TRACE_STREAMS_H
#define SESSION_TRACE_STREAMS_H

#include "session/trace/setup.h"

/* Bytes between which none are missing. */
struct stretch {
	uint64_t start, size; /* in the temporary file */
	uint64_t offset;      /* in the stream, as the recording counts */
	uint64_t reference;   /* the time stamp counter when it was saved */
	bool ends_in_loss;
};

struct trace_stream {
	uint32_t cpu, tid; /* either may be UNKNOWN_ID */
	ARRAY(struct stretch) stretches;

	/* While they are put together: */
	ARRAY(struct trace_piece) pieces;
	ARRAY(uint64_t) losses; /* the offsets at which the kernel's buffer was full */
};

/* All zeros is an empty set. */
struct trace_streams {
	ARRAY(struct trace_stream *) all;
	struct table by_owner;
	bool per_cpu, has_file;
	int fd;
	uint64_t size;
	struct mapped_file file;
};

/* Goes through the whole recording. A pipe is read to its end, and is a file from then on. */
struct error *trace_streams_gather(struct trace_streams *streams, struct recording *recording,
				   const struct trace_setup *setup,
				   const struct observer *observer);
void trace_streams_deinit(struct trace_streams *streams);

static inline struct span stretch_bytes(const struct trace_streams *streams,
					const struct stretch *stretch)
{
	return (struct span){streams->file.bytes.data + stretch->start, stretch->size};
}

#endif
