#include "session/perfdata/order.h"

#include <inttypes.h>

/* How many bytes of records are touched before they are taken out of resident memory. */
#define WINDOW_SIZE (16 << 20)
#define PROGRESS_STEP (64 << 10)

struct waiting {
	uint64_t time, offset;
};

struct reader {
	const struct recording *recording;
	const struct observer *observer;
	record_handler *handle;
	void *context;
	ARRAY(struct waiting) queue;
	uint64_t latest;    /* the greatest time met */
	uint64_t settled;   /* the greatest time of the rounds before the present one */
	uint64_t delivered; /* bytes */
	struct {
		uint64_t start, end, touched;
	} window;
};

static void touch(struct reader *reader, const struct record *record)
{
	if (!reader->window.touched || record->offset < reader->window.start)
		reader->window.start = record->offset;
	reader->window.end = max_u64(reader->window.end, record->offset + record->size);
	reader->window.touched += record->size;
	if (reader->window.touched < WINDOW_SIZE)
		return;
	mapped_file_release(&reader->recording->file, reader->window.start, reader->window.end);
	reader->window.end = reader->window.touched = 0;
}

static struct error *deliver(struct reader *reader, const struct record *record)
{
	uint64_t before = reader->delivered;
	struct error *err = reader->handle(reader->context, record);

	reader->delivered += record->size;
	if (!err && before / PROGRESS_STEP != reader->delivered / PROGRESS_STEP)
		err = observer_progress(reader->observer, "reading the recording",
					reader->delivered, reader->recording->data_size);
	return err;
}

static int compare_waiting(const void *left, const void *right)
{
	const struct waiting *a = left, *b = right;

	return a->time != b->time ? compare_u64(a->time, b->time)
				  : compare_u64(a->offset, b->offset);
}

static struct error *deliver_until(struct reader *reader, uint64_t time)
{
	struct waiting *queue = reader->queue.items;
	size_t count = reader->queue.count, done = 0;

	for (size_t i = 1; i < count; i++) {
		if (queue[i].time < queue[i - 1].time) {
			array_sort(&reader->queue, compare_waiting);
			break;
		}
	}
	for (; done < count && queue[done].time <= time; done++) {
		struct record record;

		record_read(reader->recording, queue[done].offset, &record);
		struct error *err = deliver(reader, &record);

		if (err)
			return err;
		touch(reader, &record);
	}
	reader->queue.count -= done;
	if (done)
		memmove(queue, queue + done, reader->queue.count * sizeof(*queue));
	return NULL;
}

static struct error *take(struct reader *reader, const struct record *record)
{
	if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2)
		return error_create("%s: compressed records are not supported; record without -z",
				    reader->recording->path);
	if (record->time) {
		array_push(&reader->queue, (struct waiting){record->time, record->offset});
		reader->latest = max_u64(reader->latest, record->time);
		return NULL;
	}
	struct error *err = deliver(reader, record);

	if (!err && record->type == RECORD_FINISHED_ROUND) {
		err = deliver_until(reader, reader->settled);
		reader->settled = reader->latest;
	}
	return err;
}

struct error *records_in_order(const struct recording *recording, const struct observer *observer,
			       record_handler *handle, void *context)
{
	struct reader reader = {
		.recording = recording, .observer = observer, .handle = handle, .context = context};
	uint64_t offset = recording->data_offset, end = offset + recording->data_size;
	struct error *err = NULL;
	struct record record;

	while (!err && offset < end && record_read(recording, offset, &record)) {
		offset += record.size;
		err = take(&reader, &record);
		touch(&reader, &record);
	}
	if (!err && offset < end && !recording->cut_off)
		observer_warn(observer,
			      "%s: the record at offset %" PRIu64 " has an impossible size, so the "
			      "last %" PRIu64 " bytes are left out; record it again",
			      recording->path, offset, end - offset);
	if (!err)
		err = deliver_until(&reader, UINT64_MAX);
	free(reader.queue.items);
	return err;
}
