#include "session/perfdata/scan.h"

#include <inttypes.h>
#include <zstd.h>

#include "session/perfdata/pipe.h"

enum {
	/* How many bytes of mapped records are touched before they leave resident memory. */
	WINDOW_SIZE = 16 << 20,
	UNPACK_STEP = 512 << 10,
	/* perf packs at most one ring buffer into a record, and real data shrinks far less. */
	MAX_UNPACKED = 256 << 20,
};

/* All the compressed records of a file are one zstd stream, and a record may span them. */
struct unpacker {
	ZSTD_DCtx *decoder;
	struct buffer bytes;
	bool failed;
};

static void unpacker_deinit(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->decoder);
	buffer_deinit(&unpacker->bytes);
}

void scan_deinit(struct scan *scan)
{
	segment_store_deinit(&scan->store);
	free(scan->parts);
}

static void touch(struct scan *scan, struct segment *segment, const struct record *record)
{
	if (!segment->touched.end || record->offset < segment->touched.start)
		segment->touched.start = record->offset;
	segment->touched.end = max_u64(segment->touched.end, record->offset + record->bytes.size);
	scan->touched += record->bytes.size;
	if (scan->touched < WINDOW_SIZE)
		return;
	for (size_t i = 0; i < scan->recording->parts.count; i++) {
		struct segment *part = &scan->parts[i];

		mapped_file_release(part->file, part->touched.start, part->touched.end);
		part->touched.end = 0;
	}
	scan->touched = 0;
}

bool scan_read(struct scan *scan, struct segment *segment, size_t at, struct record *record)
{
	if (!record_read(scan->recording,
			 (struct span){segment->bytes.data + at, segment->bytes.size - at}, record))
		return false;
	record->path = segment->path;
	record->offset = segment->offset + (segment->unpacked ? 0 : at);
	record->unpacked = segment->unpacked;
	record->stays = segment->file;
	if (segment->file)
		touch(scan, segment, record);
	return true;
}

static struct error *unpack(struct scan *scan, struct unpacker *unpacker,
			    const struct record *outer);

/* `unpacker` is NULL for bytes that were unpacked. Sets `end` to the end of the whole records. */
static struct error *scan_segment(struct scan *scan, struct unpacker *unpacker,
				  struct segment *segment, size_t *end)
{
	struct error *err = NULL;
	struct record record;

	for (*end = 0; !err && scan_read(scan, segment, *end, &record); *end += record.bytes.size) {
		if (scan->recording->is_pipe)
			pipe_absorb(scan->recording, &record);
		err = scan->take(scan->context, &record, segment, *end);
		if (!err && unpacker && record_is_compressed(&record))
			err = unpack(scan, unpacker, &record);
	}
	return err;
}

/* Takes the whole records out of the buffer and scans them. Sets `is_stuck` if no further bytes
 * could make a record of the rest. */
static struct error *scan_buffer(struct scan *scan, struct unpacker *unpacker, struct buffer *bytes,
				 const char *path, uint64_t offset, bool *is_stuck)
{
	size_t size = 0;
	uint64_t next;

	while ((next = record_size((struct span){bytes->data + size, bytes->size - size},
				   scan->recording->target.swap)) &&
	       next <= bytes->size - size)
		size += next;
	*is_stuck = !next || next > MAX_RECORD_SIZE;
	if (!size)
		return NULL;
	struct segment *segment = segment_cut(&scan->store, bytes, size);

	segment->path = path;
	segment->offset = offset;
	segment->unpacked = !unpacker;
	struct error *err = scan_segment(scan, unpacker, segment, &size);

	if (!err && segment->users > 1)
		err = segment_shelve(&scan->store, segment);
	segment_release(&scan->store, segment);
	return err;
}

static struct span packed_bytes(const struct record *outer, bool swap)
{
	struct cursor in = cursor_over(outer->body, swap);

	return outer->type == RECORD_COMPRESSED2 ? cursor_bytes(&in, cursor_u64(&in)) : outer->body;
}

static struct error *unpack(struct scan *scan, struct unpacker *unpacker,
			    const struct record *outer)
{
	struct span packed = packed_bytes(outer, scan->recording->target.swap);
	ZSTD_inBuffer in = {packed.data, packed.size, 0};
	struct error *err = NULL;
	uint64_t total = 0;

	if (!unpacker->decoder)
		unpacker->decoder = ZSTD_createDCtx();
	for (bool more = true; more && !err && !unpacker->failed;) {
		buffer_reserve(&unpacker->bytes, UNPACK_STEP);
		ZSTD_outBuffer out = {unpacker->bytes.data + unpacker->bytes.size, UNPACK_STEP, 0};
		size_t status = ZSTD_decompressStream(unpacker->decoder, &out, &in);

		total += out.pos;
		if (total > MAX_UNPACKED)
			return error_create("%s: the compressed record at offset %" PRIu64
					    " holds more than the limit of %d MiB; record with a "
					    "smaller -m, or without -z",
					    outer->path, outer->offset, MAX_UNPACKED >> 20);
		unpacker->bytes.size += out.pos;
		err = scan_buffer(scan, NULL, &unpacker->bytes, outer->path, outer->offset,
				  &unpacker->failed);
		unpacker->failed |= ZSTD_isError(status) || (!packed.data && outer->body.size);
		if (unpacker->failed)
			observer_warn(scan->observer,
				      "%s: the compressed record at offset %" PRIu64
				      " is damaged, so it and the later compressed ones are left "
				      "out; record it again",
				      outer->path, outer->offset);
		more = in.pos < in.size || out.pos == out.size;
	}
	return err;
}

static void report_rest(const struct scan *scan, const struct unpacker *unpacker, const char *path,
			uint64_t offset, struct span rest)
{
	if (rest.size)
		observer_warn(scan->observer,
			      "%s: the record at offset %" PRIu64
			      " %s, so only the whole records before it are used; record it again",
			      path, offset,
			      record_size(rest, scan->recording->target.swap)
				      ? "is cut off"
				      : "has an impossible size");
	else if (unpacker->bytes.size && !unpacker->failed)
		observer_warn(scan->observer,
			      "%s: the last compressed record is cut off, and is left out; record "
			      "it again",
			      path);
}

static struct error *scan_part(struct scan *scan, struct segment *part)
{
	AUTO(unpacker_deinit) struct unpacker unpacker = {0};
	size_t end;

	if (!part->bytes.size)
		return NULL;
	struct error *err = scan_segment(scan, &unpacker, part, &end);

	if (!err && !(part == scan->parts && scan->recording->cut_off))
		report_rest(scan, &unpacker, part->path, part->offset + end,
			    (struct span){part->bytes.data + end, part->bytes.size - end});
	return err;
}

static struct error *scan_stream(struct scan *scan)
{
	AUTO(unpacker_deinit) struct unpacker unpacker = {0};
	struct recording *recording = scan->recording;
	struct stream *stream = &recording->stream;
	uint64_t offset = PIPE_HEADER_SIZE;
	struct error *err = NULL;

	for (bool is_stuck = false; !err;) {
		size_t before = stream->bytes.size;

		err = scan_buffer(scan, &unpacker, &stream->bytes, recording->path, offset,
				  &is_stuck);
		offset += before - stream->bytes.size;
		if (err || is_stuck || stream->ended)
			break;
		err = stream_read(stream, recording->path, scan->observer);
	}
	if (!err)
		report_rest(scan, &unpacker, recording->path, offset, buffer_span(&stream->bytes));
	return err;
}

struct error *scan_run(struct scan *scan)
{
	const struct recording *recording = scan->recording;
	struct error *err = NULL;

	if (recording->stream.is_open)
		return scan_stream(scan);
	scan->parts = allocate(recording->parts.count, sizeof(*scan->parts));
	for (size_t i = 0; i < recording->parts.count; i++) {
		const struct part *part = &recording->parts.items[i];

		scan->parts[i] = (struct segment){part->records, part->path, part->offset,
						  .file = part->file};
	}
	for (size_t i = 0; !err && i < recording->parts.count; i++)
		err = scan_part(scan, &scan->parts[i]);
	return err;
}
