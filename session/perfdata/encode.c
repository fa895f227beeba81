#include "session/perfdata/encode.h"

#include <sys/mman.h>

static uint64_t size_of_ids(const struct recording *like)
{
	uint64_t size = 0;

	for (size_t i = 0; i < like->event_count; i++)
		size += like->events[i].ids.size;
	return size;
}

static uint64_t size_of_event(const struct recording *like)
{
	return like->events[0].raw_attr.size + SECTION_SIZE;
}

uint64_t encoded_data_offset(const struct recording *like)
{
	return FILE_HEADER_SIZE + size_of_ids(like) + like->event_count * size_of_event(like);
}

static void encode_section(struct buffer *out, uint64_t offset, uint64_t size)
{
	buffer_uint(out, offset, 8);
	buffer_uint(out, size, 8);
}

void encode_head(const struct recording *like, uint64_t data_size,
		 const struct span features[FEATURE_LIMIT], struct buffer *out)
{
	buffer_bytes(out, like->file.bytes.data, 8); /* the magic */
	buffer_uint(out, FILE_HEADER_SIZE, 8);
	buffer_uint(out, size_of_event(like), 8);
	encode_section(out, FILE_HEADER_SIZE + size_of_ids(like),
		       like->event_count * size_of_event(like));
	encode_section(out, encoded_data_offset(like), data_size);
	encode_section(out, 0, 0);
	for (unsigned first = 0; first < FEATURE_LIMIT; first += 64) {
		uint64_t word = 0;

		for (unsigned bit = 0; bit < 64; bit++)
			word |= (uint64_t)(features[first + bit].data != NULL) << bit;
		buffer_uint(out, word, 8);
	}
	for (size_t i = 0; i < like->event_count; i++)
		buffer_bytes(out, like->events[i].ids.data, like->events[i].ids.size);

	uint64_t ids = FILE_HEADER_SIZE;

	for (size_t i = 0; i < like->event_count; i++) {
		const struct event *event = &like->events[i];

		buffer_bytes(out, event->raw_attr.data, event->raw_attr.size);
		encode_section(out, ids, event->ids.size);
		ids += event->ids.size;
	}
}

void encode_features(const struct recording *like, uint64_t data_size,
		     const struct span features[FEATURE_LIMIT], struct buffer *out)
{
	uint64_t offset = encoded_data_offset(like) + data_size;

	for (unsigned i = 0; i < FEATURE_LIMIT; i++)
		offset += features[i].data ? SECTION_SIZE : 0;
	for (unsigned i = 0; i < FEATURE_LIMIT; i++) {
		if (features[i].data)
			encode_section(out, offset, features[i].size);
		offset += features[i].size;
	}
	for (unsigned i = 0; i < FEATURE_LIMIT; i++)
		buffer_bytes(out, features[i].data, features[i].size);
}

static size_t begin_record(struct buffer *out, uint32_t type, uint16_t misc)
{
	buffer_uint(out, type, 4);
	buffer_uint(out, misc, 2);
	buffer_uint(out, 0, 2);
	return out->size - RECORD_HEADER_SIZE;
}

static void end_record(struct buffer *out, size_t start)
{
	buffer_patch(out, start + 6, out->size - start, 2);
}

static void encode_path(struct buffer *out, const char *path)
{
	size_t length = strlen(path);

	buffer_bytes(out, path, length);
	buffer_fill(out, 0, align_up(length + 1, 8) - length);
}

static void encode_trailer(const struct event *event, uint32_t pid, uint32_t tid, uint64_t time,
			   struct buffer *out)
{
	uint64_t present = event->attr.sample_id_all ? event->attr.sample_type : 0;
	struct cursor ids = cursor_over(event->ids, out->swap);
	uint64_t id = cursor_u64(&ids);

	if (present & PERF_SAMPLE_TID) {
		buffer_uint(out, pid, 4);
		buffer_uint(out, tid, 4);
	}
	if (present & PERF_SAMPLE_TIME)
		buffer_uint(out, time, 8);
	if (present & PERF_SAMPLE_ID)
		buffer_uint(out, id, 8);
	if (present & PERF_SAMPLE_STREAM_ID)
		buffer_uint(out, id, 8);
	if (present & PERF_SAMPLE_CPU)
		buffer_uint(out, 0, 8);
	if (present & PERF_SAMPLE_IDENTIFIER)
		buffer_uint(out, id, 8);
}

void encode_mmap(const struct recording *like, const struct mmap_record *mmap, uint64_t time,
		 struct buffer *out)
{
	uint16_t kind = mmap->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA;
	size_t start = begin_record(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | kind);

	buffer_uint(out, mmap->pid, 4);
	buffer_uint(out, mmap->tid, 4);
	buffer_uint(out, mmap->start, 8);
	buffer_uint(out, mmap->size, 8);
	buffer_uint(out, mmap->offset, 8);
	buffer_fill(out, 0, MMAP_IDENTITY_SIZE);
	buffer_uint(out, mmap->protection, 4);
	buffer_uint(out, mmap->flags, 4);
	encode_path(out, mmap->path);
	encode_trailer(&like->events[0], mmap->pid, mmap->tid, time, out);
	end_record(out, start);
}

void encode_build_id(const struct build_id *id, const char *path, struct buffer *out)
{
	size_t start = begin_record(out, 0, PERF_RECORD_MISC_USER | BUILD_ID_HAS_SIZE);

	buffer_uint(out, UINT32_MAX, 4); /* the host, not a guest */
	buffer_bytes(out, id->bytes, BUILD_ID_MAX);
	buffer_uint(out, id->size, 1);
	buffer_fill(out, 0, 3);
	encode_path(out, path);
	end_record(out, start);
}
