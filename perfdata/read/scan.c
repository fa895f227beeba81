#include "perfdata/read/scan.h"

#include <inttypes.h>

#include "perfdata/format/pipe.h"
#include "perfdata/read/unpacker.h"

enum {
	/* After this many bytes of mapped records have been touched, they are dropped from resident
	 * memory, unless they still wait for their round. Most records are touched twice. */
	WINDOW_SIZE = 8 << 20,
	/* How much may stay for that reason. */
	MAX_WAITING = 24 << 20,
	/* Other threads may still be reading this much of what has been passed on. */
	IN_USE = 4 << 20,
};

/* The state of reading one file or stream. */
struct scan_input {
	struct unpacker *unpacker; /* NULL until a record is compressed */
	bool is_damaged;	   /* if set, later compressed records are skipped */
};

static void source_deinit(struct scan_input *source)
{
	unpacker_destroy(source->unpacker);
}

void scan_deinit(struct scan *scan)
{
	job_abandon(&scan->paging.job);
	for (size_t i = 0; scan->parts && i < scan->recording->parts.count; i++)
		mapped_file_release(scan->parts[i].file, 0, UINT64_MAX);
	segment_store_deinit(&scan->store);
	free(scan->parts);
}

static void release_pages(const struct paging *paging)
{
	mapped_file_release(paging->file, paging->released.start, paging->released.end);
}

static void turn_pages(void *context)
{
	const struct paging *paging = context;

	mapped_file_expect(paging->file, paging->expected.start, paging->expected.end);
	release_pages(paging);
}

static uint64_t back_from(uint64_t offset, uint64_t distance)
{
	return offset - min_u64(offset, distance);
}

/* Where the records begin that will be read again soon. Without rounds, none will. */
static uint64_t first_waiting(const struct scan *scan)
{
	if (!scan->last_round || scan->recording->parts.count > 1)
		return UINT64_MAX;
	return max_u64(back_from(scan->settled, IN_USE), back_from(scan->furthest, MAX_WAITING));
}

/* How far to go over pages that were released before. Workers that lag bring some back, and a page
 * fault also maps its neighbours. Every second window goes twice as far, every fourth four times,
 * and so on, so no page stays for long, and the cost hardly grows with the file. */
static uint64_t sweep(const struct scan *scan)
{
	return (scan->windows & -scan->windows) * 2 * WINDOW_SIZE;
}

/* Releases the pages behind the reader. Mapping pages ahead helps only if another thread does it,
 * and only when a single file is read. */
static void move_window(struct scan *scan, struct segment *part)
{
	struct paging *paging = &scan->paging;
	uint64_t end = min_u64(part->touched.end, first_waiting(scan));

	if (job_abandon(&paging->job))
		release_pages(paging);
	paging->file = part->file;
	paging->released = (struct file_part){back_from(part->touched.start, sweep(scan)), end};
	if (scan->recording->parts.count == 1 && jobs_count() > 1 && !scan->has_traces)
		paging->expected = (struct file_part){max_u64(paging->expected.end, scan->furthest),
						      scan->furthest + WINDOW_SIZE};
	job_start_first(&paging->job, turn_pages, paging);
	if (end == part->touched.end)
		part->touched.end = 0;
	else
		part->touched.start = end;
}

static void touch(struct scan *scan, struct segment *segment, const struct record *record)
{
	if (!segment->touched.end || record->offset < segment->touched.start)
		segment->touched.start = record->offset;
	segment->touched.end = max_u64(segment->touched.end, record->offset + record->bytes.size);
	scan->furthest = max_u64(scan->furthest, segment->touched.end);
	scan->touched += record->bytes.size;
	scan->has_traces |= record->type == RECORD_AUXTRACE;
	if (scan->touched < WINDOW_SIZE)
		return;
	scan->windows++;
	for (size_t i = 0; i < scan->recording->parts.count; i++)
		move_window(scan, &scan->parts[i]);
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
	record->owner = segment->owner;
	if (segment->file)
		touch(scan, segment, record);
	return true;
}

static struct error *unpack(struct scan *scan, struct scan_input *source,
			    const struct record *outer, struct span from);

/* Samples with stack copies all have one size, so the position of later ones can be guessed. */
static void prefetch_ahead(const struct record *record)
{
	__builtin_prefetch((const void *)((uintptr_t)record->bytes.data + 4 * record->bytes.size));
}

/* `source` is NULL for bytes that were unpacked. Sets `end` to the end of the whole records. */
static struct error *scan_segment(struct scan *scan, struct scan_input *source,
				  struct segment *segment, size_t *end)
{
	struct error *err = NULL;
	struct record record;

	for (*end = 0; !err && scan_read(scan, segment, *end, &record); *end += record.bytes.size) {
		prefetch_ahead(&record);
		if (scan->recording->is_pipe)
			pipe_absorb(scan->recording, &record);
		if (scan->recording->stream.is_open)
			err = attachments_absorb(scan->recording, &record);
		if (!err)
			err = scan->take(scan->context, &record, segment, *end);
		if (record.type == RECORD_FINISHED_ROUND && segment->file) {
			scan->settled = scan->last_round;
			scan->last_round = record.offset;
		}
		if (!err && source && record_is_compressed(&record))
			err = unpack(scan, source, &record,
				     (struct span){record.bytes.data, segment->bytes.size - *end});
	}
	if (source && source->unpacker)
		unpacker_pause(source->unpacker);
	return err;
}

/* Takes over the allocated bytes. */
static struct error *scan_records(struct scan *scan, struct scan_input *source, struct span records,
				  const char *path, uint64_t offset)
{
	size_t end;

	if (!records.size)
		return NULL;
	struct segment *segment = segment_adopt(&scan->store, records);

	segment->path = path;
	segment->offset = offset;
	segment->unpacked = !source;
	struct error *err = scan_segment(scan, source, segment, &end);

	if (!err && segment->users > 1)
		err = segment_spill(&scan->store, segment);
	segment_release(&scan->store, segment);
	return err;
}

static struct error *unpack(struct scan *scan, struct scan_input *source,
			    const struct record *outer, struct span from)
{
	struct unpacked piece = {.outcome = UNPACKING_GOES_ON};
	struct error *err = NULL;

	if (source->is_damaged)
		return NULL;
	if (!source->unpacker)
		source->unpacker = unpacker_create(scan->recording->target.swap);
	while (!err && piece.outcome == UNPACKING_GOES_ON) {
		piece = unpacker_next(source->unpacker, from);
		err = scan_records(scan, NULL, piece.records, outer->path, outer->offset);
	}
	if (piece.outcome == UNPACKING_TOO_LARGE)
		return error_create("%s: the compressed record at offset %" PRIu64
				    " holds more than the limit of %d MiB; record with a "
				    "smaller -m, or without -z",
				    outer->path, outer->offset, MAX_UNPACKED >> 20);
	source->is_damaged = piece.outcome == UNPACKING_DAMAGED;
	if (source->is_damaged)
		observer_warn(scan->observer,
			      "%s: the compressed record at offset %" PRIu64
			      " is damaged, so it and the later compressed ones are left "
			      "out; record it again",
			      outer->path, outer->offset);
	return err;
}

static void report_rest(const struct scan *scan, const struct scan_input *source, const char *path,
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
	else if (source->unpacker && !source->is_damaged &&
		 unpacker_is_inside_record(source->unpacker))
		observer_warn(scan->observer,
			      "%s: the last compressed record is cut off, and is left out; record "
			      "it again",
			      path);
}

static struct error *scan_part(struct scan *scan, struct segment *part)
{
	AUTO(source_deinit) struct scan_input source = {0};
	size_t end;

	if (!part->bytes.size)
		return NULL;
	struct error *err = scan_segment(scan, &source, part, &end);

	if (!err && !(part == scan->parts && scan->recording->cut_off))
		report_rest(scan, &source, part->path, part->offset + end,
			    (struct span){part->bytes.data + end, part->bytes.size - end});
	return err;
}

static struct error *scan_stream(struct scan *scan)
{
	AUTO(source_deinit) struct scan_input source = {0};
	struct recording *recording = scan->recording;
	struct stream *stream = &recording->stream;
	uint64_t offset = PIPE_HEADER_SIZE;
	struct error *err = NULL;

	for (bool is_stuck = false; !err;) {
		struct span records =
			records_cut(&stream->bytes, recording->target.swap, &is_stuck);

		err = scan_records(scan, &source, records, recording->path, offset);
		offset += records.size;
		if (err || is_stuck || stream->ended)
			break;
		err = stream_read(stream, recording->path, scan->observer);
	}
	if (!err)
		report_rest(scan, &source, recording->path, offset, buffer_span(&stream->bytes));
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
