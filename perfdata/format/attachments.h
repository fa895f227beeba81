/* Attachments are named byte streams inside a recording, such as its dumps. Each is a series of
 * compressed chunks, in records that other readers skip. perfdata/write/attachment_writer.h makes
 * them.
 *
 * A mapped recording has all its attachments from the start. In a pipe and in a live session, they
 * appear and grow as their records arrive, and their chunks are kept in a temporary spill file. */
#ifndef PERFDATA_FORMAT_ATTACHMENTS_H
#define PERFDATA_FORMAT_ATTACHMENTS_H

#include "base/buffer.h"
#include "base/table.h"
#include "os/file.h"

struct record;
struct recording;

struct attachment_chunk {
	uint64_t time;
	uint64_t offset; /* of its bytes in the attachment */
	uint32_t size;	 /* less than unpacked_size if the attachment was truncated here */
	uint32_t unpacked_size, packed_size;
	uint64_t packed_at;	 /* in the recording's file, or in the spill file */
	struct attachment *base; /* NULL unless the chunk is a difference */
	uint32_t base_offset;
	bool checks_base; /* the frame repeats the fields that precede it */
};

struct attachment {
	char *name;
	uint64_t number; /* from 1 */
	uint64_t size;
	ARRAY(struct attachment_chunk) chunks; /* at least one */
	struct attachments *owner;
	bool is_cut; /* the attachment ends early, at a damaged chunk */
	/* Of a base: its first chunks, as far as differences have needed them. */
	struct buffer unpacked;
	size_t unpacked_chunks;
};

/* All zeros is an empty set. */
struct attachments {
	ARRAY(struct attachment *) all; /* in the order in which they began */
	uint64_t count;			/* including those that were pruned */
	uint64_t size_of_bases;
	struct table by_name;
	const char *path;
	const struct mapped_file *file; /* holds the chunks; if NULL, the spill file does */
	bool is_announced;		/* attachment_announce() has marked the recording */
	bool has_spill_file;
	int spill_fd;
	uint64_t spill_size;
};

void attachments_deinit(struct attachments *attachments);
/* Finds a mapped recording's attachments from the headers of its records. Nothing is unpacked. */
void attachments_index(struct recording *recording, const struct observer *observer);
bool record_is_attachment(const struct record *record);
/* For a recording that is not mapped: stores the record if it is an attachment's chunk. */
struct error *attachments_absorb(struct recording *recording, const struct record *record);
/* Drops the attachments that `is_wanted` refuses, and frees their room. Bases always stay. */
void attachments_prune(struct attachments *attachments,
		       bool (*is_wanted)(void *context, const struct attachment *attachment),
		       void *context);

/* Frees the unpacked bytes of the bases, until they are needed again. */
void attachments_forget_bases(struct attachments *attachments);

/* Returns NULL if there is none. The attachment lasts as long as the recording, unless it is
 * pruned. */
const struct attachment *attachment_find(const struct attachments *attachments, const char *name);

/* A stat for the attachment: owned by root, on device 0, and as old as the recording. */
struct stat attachment_status(const struct attachment *attachment);

/* For a mapped recording, any thread may call these two. At a damaged chunk they return an error,
 * and still yield the bytes before it. */

/* Appends the bytes from `start` up to `end` or to the attachment's end. */
struct error *attachment_read(const struct attachment *attachment, uint64_t start, uint64_t end,
			      struct buffer *out);
/* Maps the attachment's bytes. With `follows`, `file` starts as all zeros and each call adds the
 * new bytes, as in mapped_file_follow(). */
struct error *attachment_map(const struct attachment *attachment, bool follows,
			     struct mapped_file *file);

#endif
