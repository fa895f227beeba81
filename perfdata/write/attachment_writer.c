#include "perfdata/write/attachment_writer.h"

#include <zstd.h>

#include "perfdata/format/attachment_format.h"
#include "perfdata/format/encode.h"

enum {
	MAX_RECORD = UINT16_MAX & ~7,
	/* This many bytes fit into a record with the longest name, even if they do not compress. */
	SAFE_STEP = 60000,
	/* The packed size that a larger step aims at. It leaves room for bytes that compress a
	 * little worse. */
	AIMED_SIZE = 48000,
	/* perf 7.2 warns of a shorter record of this type. */
	MIN_RECORD = 80,
};

void attachment_writer_deinit(struct attachment_writer *writer)
{
	buffer_deinit(&writer->waiting);
	buffer_deinit(&writer->difference);
	ZSTD_freeCCtx(writer->encoder);
}

static void hand_over(struct attachment_writer *writer)
{
	const struct recording eventless = {.target.swap = writer->waiting.swap};
	struct span rest = buffer_span(&writer->waiting);
	struct record record;

	if (!writer->take)
		return;
	while (record_read(&eventless, rest, &record)) {
		writer->take(writer->context, &record);
		rest = (struct span){rest.data + record.bytes.size, rest.size - record.bytes.size};
	}
	writer->waiting.size = 0;
}

void attachment_writer_connect(struct attachment_writer *writer, record_taker *take, void *context)
{
	writer->take = take;
	writer->context = context;
	hand_over(writer);
}

static void put_base_fields(struct buffer *out, const struct attachment_base *base)
{
	buffer_uint(out, base->number, 4);
	buffer_uint(out, base->offset, 4);
}

/* Returns false if the bytes do not fit into one record. With a base, they end with its fields. */
static bool encode_chunk(struct attachment_writer *writer, uint16_t misc, const char *name,
			 const struct attachment_base *base, struct span bytes, uint64_t time)
{
	struct buffer *out = &writer->waiting;
	size_t start = begin_record(out, RECORD_ATTACHMENT, misc);

	if (!writer->encoder) {
		writer->encoder = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(writer->encoder, ZSTD_c_compressionLevel, 1);
		ZSTD_CCtx_setParameter(writer->encoder, ZSTD_c_checksumFlag, 1);
	}
	buffer_text(out, ATTACHMENT_MAGIC);
	buffer_uint(out, time, 8);
	buffer_uint(out, bytes.size - (base ? ATTACHMENT_BASE_FIELDS_SIZE : 0), 4);
	size_t size_field = out->size;

	buffer_uint(out, 0, 4);
	buffer_bytes(out, name, strnlen(name, ATTACHMENT_MAX_NAME));
	buffer_fill(out, 0, 1);
	if (base)
		put_base_fields(out, base);
	buffer_reserve(out, MAX_RECORD);
	size_t packed = ZSTD_compress2(writer->encoder, out->data + out->size,
				       MAX_RECORD - (out->size - start), bytes.data, bytes.size);

	if (ZSTD_isError(packed)) {
		out->size = start;
		return false;
	}
	buffer_patch(out, size_field, packed, 4);
	out->size += packed;
	size_t size = out->size - start;
	size_t least = max_u64(bytes.size / ATTACHMENT_MAX_EXPANSION + 1, MIN_RECORD);

	buffer_fill(out, 0, align_up(max_u64(size, least), 8) - size);
	end_record(out, start);
	if (bytes.size >= SAFE_STEP && !base)
		writer->step = min_u64(bytes.size * AIMED_SIZE / packed, ATTACHMENT_MAX_CHUNK);
	return true;
}

void attachment_append(struct attachment_writer *writer, const char *name, struct span bytes,
		       uint64_t time)
{
	for (;;) {
		size_t size = min_u64(bytes.size, max_u64(writer->step, SAFE_STEP));

		if (!encode_chunk(writer, 0, name, NULL, (struct span){bytes.data, size}, time)) {
			if (size <= SAFE_STEP)
				abort(); /* there is room, so zstd has run out of memory */
			writer->step = size / 2;
			continue;
		}
		hand_over(writer);
		if (size == bytes.size)
			return;
		bytes = (struct span){bytes.data + size, bytes.size - size};
	}
}

void attachment_append_difference(struct attachment_writer *writer, const char *name,
				  struct span bytes, struct attachment_base base, uint64_t time)
{
	struct buffer *difference = &writer->difference;

	difference->size = 0;
	buffer_bytes(difference, bytes.data, bytes.size);
	xor_bytes(difference->data, (struct span){base.bytes, bytes.size});
	difference->swap = writer->waiting.swap;
	put_base_fields(difference, &base);
	if (encode_chunk(writer, ATTACHMENT_IS_DIFFERENCE | ATTACHMENT_CHECKS_BASE, name, &base,
			 buffer_span(difference), time))
		hand_over(writer);
	else
		attachment_append(writer, name, bytes, time);
}

void attachment_truncate(struct attachment_writer *writer, const char *name, uint64_t size)
{
	encode_chunk(writer, ATTACHMENT_TRUNCATES, name, NULL, (struct span){0}, size);
	hand_over(writer);
}

void attachment_announce(struct attachment_writer *writer)
{
	attachment_append(writer, "", (struct span){0}, 0);
}

uint64_t attachment_append_file(struct attachment_writer *writer, const char *name, int fd,
				uint64_t start, uint64_t end, uint64_t time)
{
	AUTO_FREE uint8_t *bytes =
		start < end ? reallocate(NULL, min_u64(end - start, ATTACHMENT_MAX_CHUNK), 1)
			    : NULL;

	while (start < end) {
		size_t size = read_at(fd, bytes, min_u64(end - start, ATTACHMENT_MAX_CHUNK), start);

		if (!size)
			break;
		attachment_append(writer, name, (struct span){bytes, size}, time);
		start += size;
	}
	return start;
}
