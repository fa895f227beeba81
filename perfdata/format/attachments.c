#include "perfdata/format/attachments.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <zstd.h>

#include "perfdata/format/attachment_format.h"
#include "perfdata/format/record.h"

enum {
	RELEASE_STEP = 4 << 20,
	FAULT_AROUND = 64 << 10, /* a page fault maps this much */
	FOLLOW_STEP = 4 << 20,
	NAME_OFFSET = ATTACHMENT_MAGIC_SIZE + 16, /* in the record's body */
};

/* Guards the unpacked bytes of the bases. */
static pthread_mutex_t bases_lock = PTHREAD_MUTEX_INITIALIZER;

static void attachment_destroy(struct attachment *attachment)
{
	free(attachment->chunks.items);
	buffer_deinit(&attachment->unpacked);
	free(attachment->name);
	free(attachment);
}

void attachments_deinit(struct attachments *attachments)
{
	for (size_t i = 0; i < attachments->all.count; i++)
		attachment_destroy(attachments->all.items[i]);
	free(attachments->all.items);
	table_deinit(&attachments->by_name);
	if (attachments->has_spill_file)
		close(attachments->spill_fd);
}

/* Names that share a hash get successive second keys in the table. Sets `key` to this name's second
 * key, or to a free one. */
static struct attachment *look_up(const struct attachments *attachments, const char *name,
				  uint64_t key[2])
{
	key[0] = 0;
	for (const char *at = name; *at; at++)
		key[0] = hash_pair(key[0], (uint8_t)*at);
	for (key[1] = 0;; key[1]++) {
		struct attachment *found = table_get(&attachments->by_name, key[0], key[1]);

		if (!found || !strcmp(found->name, name))
			return found;
	}
}

const struct attachment *attachment_find(const struct attachments *attachments, const char *name)
{
	return look_up(attachments, name, (uint64_t[2]){0});
}

static void enlist(struct attachments *attachments, struct attachment *attachment)
{
	uint64_t key[2];

	look_up(attachments, attachment->name, key);
	table_put(&attachments->by_name, key[0], key[1], attachment);
	array_push(&attachments->all, attachment);
}

bool record_is_attachment(const struct record *record)
{
	return record->type == RECORD_ATTACHMENT && !record->unpacked &&
	       record->body.size > NAME_OFFSET &&
	       !memcmp(record->body.data, ATTACHMENT_MAGIC, ATTACHMENT_MAGIC_SIZE);
}

static const char *record_attachment_name(const struct record *record)
{
	struct cursor in = cursor_over(record->body, false);

	cursor_bytes(&in, NAME_OFFSET);
	return cursor_string(&in);
}

static void cut_back(struct attachment *attachment, uint64_t size)
{
	while (attachment->size > size) {
		struct attachment_chunk *last =
			&attachment->chunks.items[attachment->chunks.count - 1];

		attachment->size = max_u64(last->offset, size);
		last->size = attachment->size - last->offset;
		attachment->chunks.count -= !last->size;
	}
}

static bool is_base(const char *name)
{
	return !strncmp(name, ATTACHMENT_BASES, strlen(ATTACHMENT_BASES));
}

/* Returns whether the base has the bytes that the chunk needs. */
static bool read_base(const struct attachments *attachments, struct cursor *in,
		      struct attachment_chunk *chunk)
{
	AUTO_FREE char *name = format_string(ATTACHMENT_BASE, cursor_u32(in));

	chunk->base = look_up(attachments, name, (uint64_t[2]){0});
	chunk->base_offset = cursor_u32(in);
	return chunk->base && (uint64_t)chunk->base_offset + chunk->size <= chunk->base->size;
}

/* Returns false if the bases have outgrown their limit. */
static bool count_base_bytes(struct attachments *attachments, uint32_t size)
{
	attachments->size_of_bases += size;
	return attachments->size_of_bases <= ATTACHMENT_MAX_ALL_BASES;
}

/* `at` is the record's offset in the file that holds the chunks. Returns false if the record is
 * damaged. */
static bool add_chunk(struct recording *recording, const struct record *record, uint64_t at)
{
	struct attachments *attachments = &recording->attachments;
	struct cursor in = cursor_over(record->body, recording->target.swap);
	struct attachment_chunk chunk = {0};

	cursor_bytes(&in, ATTACHMENT_MAGIC_SIZE);
	chunk.time = cursor_u64(&in);
	chunk.size = chunk.unpacked_size = cursor_u32(&in);
	chunk.packed_size = cursor_u32(&in);
	const char *name = cursor_string(&in);
	bool lacks_base = record->misc & ATTACHMENT_IS_DIFFERENCE &&
			  (is_base(name) || !read_base(attachments, &in, &chunk));

	chunk.checks_base = chunk.base && record->misc & ATTACHMENT_CHECKS_BASE;
	chunk.packed_at = at + RECORD_HEADER_SIZE + in.offset;
	cursor_bytes(&in, chunk.packed_size);
	bool is_sound = !in.overran && !lacks_base && chunk.size <= ATTACHMENT_MAX_CHUNK &&
			chunk.size <= record->bytes.size * ATTACHMENT_MAX_EXPANSION &&
			(!is_base(name) || count_base_bytes(attachments, chunk.unpacked_size));
	struct attachment *attachment = look_up(attachments, name, (uint64_t[2]){0});

	if (!attachment && is_sound && *name) {
		attachment = allocate(1, sizeof(*attachment));
		attachment->name = format_string("%s", name);
		attachment->owner = attachments;
		attachment->number = ++attachments->count;
		enlist(attachments, attachment);
	}
	if (!attachment || (attachment->is_cut |= !is_sound))
		return is_sound;
	if (record->misc & ATTACHMENT_TRUNCATES) {
		if (attachments->file)
			cut_back(attachment, chunk.time);
		chunk = (struct attachment_chunk){0};
	}
	chunk.offset = attachment->size;
	attachment->size += chunk.size;
	array_push(&attachment->chunks, chunk);
	return true;
}

void attachments_index(struct recording *recording, const struct observer *observer)
{
	const struct recording eventless = {.target.swap = recording->target.swap};
	const struct part *part = &recording->parts.items[0];
	uint64_t released = 0, damaged = 0;
	struct record record;

	recording->attachments.path = recording->path;
	recording->attachments.file = part->file;
	for (size_t at = 0; at < part->records.size; at += record.bytes.size) {
		if (!record_read(&eventless,
				 (struct span){part->records.data + at, part->records.size - at},
				 &record))
			break;
		if (record_is_attachment(&record)) {
			recording->attachments.is_announced = true;
			if (!add_chunk(recording, &record, part->offset + at) && !damaged)
				damaged = part->offset + at;
		} else if (!recording->attachments.is_announced &&
			   (record.type < RECORD_FIRST_OF_TOOL || record_is_compressed(&record))) {
			return;
		}
		if (at - released >= RELEASE_STEP) {
			mapped_file_release(part->file, released, part->offset + at);
			released = at;
		}
	}
	if (damaged)
		observer_warn(observer,
			      "%s: the attachment at offset %" PRIu64
			      " is damaged, so names may be missing; record it again, or copy it "
			      "again if it was copied",
			      recording->path, damaged);
}

/* A temporary file, or a memfd if no temporary folder is writable. */
static struct error *open_nameless_file(int *fd)
{
	struct error *err = temporary_file_open(fd);

	if (!err || (*fd = memfd_create("jitperf", MFD_CLOEXEC)) < 0)
		return err;
	error_destroy(err);
	return NULL;
}

struct error *attachments_absorb(struct recording *recording, const struct record *record)
{
	struct attachments *attachments = &recording->attachments;

	if (!record_is_attachment(record) || !*record_attachment_name(record))
		return NULL;
	struct error *err =
		attachments->has_spill_file ? NULL : open_nameless_file(&attachments->spill_fd);

	if (err)
		return err;
	attachments->has_spill_file = true;
	attachments->path = recording->path ? recording->path : "the recording";
	err = temporary_file_write(attachments->spill_fd, record->bytes, attachments->spill_size);
	if (err)
		return err;
	add_chunk(recording, record, attachments->spill_size);
	attachments->spill_size += record->bytes.size;
	return NULL;
}

static int compare_chunks(const void *a, const void *b)
{
	return compare_u64(((const struct file_part *)a)->start,
			   ((const struct file_part *)b)->start);
}

/* Punches holes in the spill file wherever no remaining attachment has a chunk. */
static void free_gaps(const struct attachments *attachments)
{
	ARRAY(struct file_part) kept = {0};
	uint64_t start = 0;

	for (size_t i = 0; i < attachments->all.count; i++) {
		const struct attachment *attachment = attachments->all.items[i];

		for (size_t j = 0; j < attachment->chunks.count; j++) {
			const struct attachment_chunk *chunk = &attachment->chunks.items[j];

			array_push(&kept, (struct file_part){
						  chunk->packed_at - ATTACHMENT_BASE_FIELDS_SIZE,
						  chunk->packed_at + chunk->packed_size});
		}
	}
	array_push(&kept, (struct file_part){attachments->spill_size, attachments->spill_size});
	array_sort(&kept, compare_chunks);
	for (size_t i = 0; i < kept.count; start = kept.items[i++].end) {
		if (kept.items[i].start - start > ATTACHMENT_MAX_NAME)
			fallocate(attachments->spill_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				  (off_t)start, (off_t)(kept.items[i].start - start));
	}
	free(kept.items);
}

void attachments_prune(struct attachments *attachments,
		       bool (*is_wanted)(void *context, const struct attachment *attachment),
		       void *context)
{
	AUTO_FREE struct attachment **earlier = attachments->all.items;
	size_t count = attachments->all.count;

	memset(&attachments->all, 0, sizeof(attachments->all));
	table_deinit(&attachments->by_name);
	attachments->by_name = (struct table){0};
	for (size_t i = 0; i < count; i++) {
		if (is_base(earlier[i]->name) || is_wanted(context, earlier[i]))
			enlist(attachments, earlier[i]);
		else
			attachment_destroy(earlier[i]);
	}
	if (attachments->has_spill_file)
		free_gaps(attachments);
}

void attachments_forget_bases(struct attachments *attachments)
{
	pthread_mutex_lock(&bases_lock);
	for (size_t i = 0; i < attachments->all.count; i++) {
		buffer_deinit(&attachments->all.items[i]->unpacked);
		attachments->all.items[i]->unpacked_chunks = 0;
	}
	pthread_mutex_unlock(&bases_lock);
}

/* Appends what the chunk's frame holds. Returns false, and appends nothing, if it is damaged. */
static bool unpack_frame(const struct attachments *owner, const struct attachment_chunk *chunk,
			 struct buffer *out)
{
	if (!chunk->size)
		return true;
	size_t checked = chunk->checks_base ? ATTACHMENT_BASE_FIELDS_SIZE : 0;
	size_t expected = chunk->unpacked_size + checked,
	       stored_size = checked + chunk->packed_size;
	uint64_t stored_at = chunk->packed_at - checked;
	AUTO_FREE uint8_t *copy = owner->file ? NULL : allocate(1, stored_size + 1);
	const uint8_t *stored = owner->file ? owner->file->bytes.data + stored_at : copy;
	uint8_t *bytes = buffer_extend(out, expected);

	if (!owner->file)
		read_at(owner->spill_fd, copy, stored_size, stored_at);
	bool is_sound = ZSTD_decompress(bytes, expected, stored + checked, chunk->packed_size) ==
				expected &&
			!memcmp(bytes + chunk->unpacked_size, stored, checked);

	if (owner->file)
		mapped_file_release(owner->file, stored_at - min_u64(stored_at, FAULT_AROUND),
				    stored_at + stored_size + FAULT_AROUND);
	out->size -= expected - (is_sound ? chunk->size : 0);
	return is_sound;
}

/* Turns a difference into the chunk's bytes. Returns false if its base is damaged. Each chunk of a
 * base is unpacked once, however many differences need it. */
static bool apply_base(const struct attachment_chunk *chunk, uint8_t *bytes)
{
	struct attachment *base = chunk->base;
	uint64_t end = (uint64_t)chunk->base_offset + chunk->size;

	pthread_mutex_lock(&bases_lock);
	while (base->unpacked.size < end && base->unpacked_chunks < base->chunks.count) {
		if (!unpack_frame(base->owner, &base->chunks.items[base->unpacked_chunks++],
				  &base->unpacked))
			base->unpacked_chunks = SIZE_MAX;
	}
	bool has_bytes = base->unpacked.size >= end;

	if (has_bytes)
		xor_bytes(bytes,
			  (struct span){base->unpacked.data + chunk->base_offset, chunk->size});
	pthread_mutex_unlock(&bases_lock);
	return has_bytes;
}

static struct error *unpack_chunk(const struct attachment *attachment,
				  const struct attachment_chunk *chunk, struct buffer *out)
{
	const struct attachments *owner = attachment->owner;
	size_t start = out->size;

	if (unpack_frame(owner, chunk, out) &&
	    (!chunk->base || !chunk->size || apply_base(chunk, out->data + start)))
		return NULL;
	out->size = start;
	return error_create("%s: its attachment %s is damaged after %" PRIu64
			    " bytes; record it again, or copy it again if it was copied",
			    owner->path, attachment->name, chunk->offset);
}

/* The first chunk that ends after the offset. */
static size_t chunk_at(const struct attachment *attachment, uint64_t offset)
{
	size_t low = 0, high = attachment->chunks.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct attachment_chunk *chunk = &attachment->chunks.items[middle];

		if (chunk->offset + chunk->size <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct error *attachment_read(const struct attachment *attachment, uint64_t start, uint64_t end,
			      struct buffer *out)
{
	end = min_u64(end, attachment->size);
	for (size_t i = chunk_at(attachment, start); start < end; i++) {
		const struct attachment_chunk *chunk = &attachment->chunks.items[i];
		size_t before = out->size, skipped = start - chunk->offset;
		size_t wanted = min_u64(end - start, chunk->size - skipped);
		struct error *err = unpack_chunk(attachment, chunk, out);

		if (err)
			return err;
		if (skipped && out->data)
			memmove(out->data + before, out->data + before + skipped, wanted);
		out->size = before + wanted;
		start += wanted;
	}
	return NULL;
}

/* Unpacks the attachment into a nameless file. The caller closes `fd` unless it is -1. */
static struct error *attachment_open(const struct attachment *attachment, int *fd)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};

	*fd = -1;
	struct error *err = open_nameless_file(fd);

	for (size_t i = 0; !err && i < attachment->chunks.count; i++) {
		const struct attachment_chunk *chunk = &attachment->chunks.items[i];

		bytes.size = 0;
		err = unpack_chunk(attachment, chunk, &bytes);
		if (!err)
			err = temporary_file_write(*fd, buffer_span(&bytes), chunk->offset);
	}
	return err;
}

static struct error *follow(const struct attachment *attachment, struct mapped_file *file)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};
	struct error *err = NULL;

	while (!err && file->bytes.size < attachment->size) {
		bytes.size = 0;
		err = attachment_read(attachment, file->bytes.size, file->bytes.size + FOLLOW_STEP,
				      &bytes);
		if (!mapped_file_append(file, buffer_span(&bytes)) && !err)
			err = error_create("%s: its attachment %s has grown too large to follow; "
					   "record to a file",
					   attachment->owner->path, attachment->name);
	}
	return err;
}

struct error *attachment_map(const struct attachment *attachment, bool follows,
			     struct mapped_file *file)
{
	struct error *err;

	if (follows) {
		err = follow(attachment, file);
	} else {
		int fd;

		err = attachment_open(attachment, &fd);
		struct error *unmapped = fd < 0 ? NULL : mapped_file_of(file, fd, attachment->name);

		if (fd >= 0)
			close(fd);
		if (err)
			error_destroy(unmapped);
		else
			err = unmapped;
	}
	file->status = attachment_status(attachment);
	return err;
}

struct stat attachment_status(const struct attachment *attachment)
{
	const struct mapped_file *recording = attachment->owner->file;

	return (struct stat){.st_ino = attachment->number,
			     .st_mode = S_IFREG,
			     .st_size = (off_t)attachment->size,
			     .st_mtime = recording ? recording->status.st_mtime : time(NULL)};
}
