#include "runtimes/attach/common/dump_merge.h"

#include <unistd.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "os/file.h"

#define CODE_LOAD 0
#define FILE_HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define TIME_OFFSET 8

struct record {
	struct span bytes;
	uint64_t time;
	uint64_t address, size; /* 0 unless the record is a code load */
};

typedef ARRAY(struct record) record_array;

/* Returns the offset at which the whole records end; 0 if there is no header. */
static size_t read_records(struct span dump, record_array *records)
{
	struct cursor in = cursor_over(dump, false);

	cursor_u64(&in); /* the magic and the version */
	size_t end = cursor_u32(&in);

	if (end < FILE_HEADER_SIZE || end > dump.size)
		return 0;
	for (;;) {
		struct cursor fields = cursor_slice(&in, end, dump.size - end);
		uint32_t kind = cursor_u32(&fields), size = cursor_u32(&fields);
		struct record record = {{dump.data + end, size}, .time = cursor_u64(&fields)};

		if (fields.overran || size < RECORD_HEADER_SIZE || size > dump.size - end)
			return end;
		if (kind == CODE_LOAD) {
			fields = cursor_over(record.bytes, false);
			cursor_array(&fields, 4, 8); /* the header, the pid and tid, and the vma */
			record.address = cursor_u64(&fields);
			record.size = cursor_u64(&fields);
		}
		array_push(records, record);
		end += size;
	}
}

static int compare_code(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return a->address != b->address ? compare_u64(a->address, b->address)
					: compare_u64(a->size, b->size);
}

/* Sorts `known`. */
static void copy_new_code(record_array *known, const record_array *later, struct buffer *out)
{
	uint64_t time = known->items[known->count - 1].time;

	array_sort(known, compare_code);
	for (size_t i = 0; i < later->count; i++) {
		const struct record *record = &later->items[i];

		if (!record->size ||
		    bsearch(record, known->items, known->count, sizeof(*record), compare_code))
			continue;
		buffer_bytes(out, record->bytes.data, record->bytes.size);
		buffer_patch(out, out->size - record->bytes.size + TIME_OFFSET, time, sizeof(time));
	}
}

struct error *dump_merge(int first, int second, const char *name)
{
	AUTO(mapped_file_deinit) struct mapped_file older = {0};
	AUTO(mapped_file_deinit) struct mapped_file newer = {0};
	AUTO(buffer_deinit) struct buffer added = {0};
	record_array known = {0}, later = {0};
	struct error *err = mapped_file_of(&older, first, name);

	if (!err)
		err = mapped_file_of(&newer, second, name);
	if (err)
		return err;
	size_t end = read_records(older.bytes, &known);

	read_records(newer.bytes, &later);
	if (known.count)
		copy_new_code(&known, &later, &added);
	free(known.items);
	free(later.items);
	if (end && (pwrite(first, added.data, added.size, (off_t)end) != (ssize_t)added.size ||
		    ftruncate(first, (off_t)(end + added.size))))
		return error_create("%s cannot be completed: %m", name);
	return NULL;
}
