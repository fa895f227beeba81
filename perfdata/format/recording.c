#include "perfdata/format/recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#include "perfdata/format/event.h"
#include "perfdata/format/group.h"
#include "perfdata/format/pipe.h"
#include "perfdata/format/tracing.h"

#define FIRST_MAGIC "PERFFILE" /* of perf 3.3 and older */
#define RECORD_AGAIN "record it again, or copy it again if it was copied"

bool has_recording_magic(struct span bytes)
{
	return bytes.size >= 8 &&
	       (!memcmp(bytes.data, "PERFILE2", 8) || !memcmp(bytes.data, "2ELIFREP", 8) ||
		!memcmp(bytes.data, FIRST_MAGIC, 8));
}

/* FIRST_MAGIC reads the same in both byte orders, so the order is told from the header's size,
 * which follows it and is small. */
static bool is_swapped(struct span magic, struct cursor rest)
{
	if (!memcmp(magic.data, FIRST_MAGIC, 8))
		return cursor_u64(&rest) > UINT32_MAX;
	return (magic.data[0] == '2') != HOST_IS_BIG_ENDIAN;
}

static struct error *read_magic(struct recording *recording, struct cursor *in)
{
	const char *path = recording->path;
	struct span magic = cursor_bytes(in, 8);

	if (!in->bytes.size)
		return error_create("%s: the file is empty; make a recording with jitperf record",
				    path);
	if (magic.data && (!memcmp(magic.data, "DTiJ", 4) || !memcmp(magic.data, "JiTD", 4)))
		return error_create("%s: this is a jitdump, not a recording; name the perf.data "
				    "that was recorded with it",
				    path);
	if (!magic.data || !has_recording_magic(magic))
		return error_create("%s: not a perf recording; make one with jitperf record", path);
	in->swap = recording->target.swap = is_swapped(magic, *in);
	return NULL;
}

static struct cursor read_section(struct cursor *in, const struct cursor *file)
{
	uint64_t offset = cursor_u64(in);

	return cursor_slice(file, offset, cursor_u64(in));
}

static struct error *read_events(struct recording *recording, const struct cursor *file,
				 struct cursor table, uint64_t entry_size)
{
	if (table.overran || entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE ||
	    entry_size > cursor_left(&table))
		return error_create("%s: the list of events is damaged or cut off; " RECORD_AGAIN,
				    recording->path);
	recording->event_count = cursor_left(&table) / entry_size;
	recording->events = allocate(recording->event_count, sizeof(*recording->events));
	uint64_t id_bytes = 0;

	for (size_t i = 0; i < recording->event_count; i++) {
		struct event *event = &recording->events[i];

		event->raw_attr = cursor_bytes(&table, entry_size - SECTION_SIZE);

		struct cursor ids = read_section(&table, file);

		id_bytes += ids.bytes.size;
		if (ids.overran || id_bytes > file->bytes.size)
			return error_create(
				"%s: the ids of event %zu lie outside the file; " RECORD_AGAIN,
				recording->path, i);
		event->ids = ids.bytes;
		event_register(recording, event);
	}
	return NULL;
}

static void read_features(struct recording *recording, const struct cursor *file,
			  struct cursor bitmap, const struct observer *observer)
{
	uint64_t offset = recording->data_offset + recording->data_size, word = 0;
	struct cursor table = cursor_slice(file, offset, file->bytes.size - offset);
	bool damaged = false;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++, word >>= 1) {
		if (feature % 64 == 0)
			word = cursor_u64(&bitmap);
		if (!(word & 1))
			continue;
		struct cursor body = read_section(&table, file);

		if (table.overran || body.overran)
			damaged = true;
		else
			recording->features[feature] = body.bytes;
	}
	if (damaged)
		observer_warn(observer,
			      "%s: the descriptions at offset %" PRIu64
			      " are damaged or cut off, so "
			      "event names and build ids may be missing; " RECORD_AGAIN,
			      recording->path, offset);
}

const char *feature_string(struct cursor *in)
{
	struct cursor text = cursor_over(cursor_bytes(in, cursor_u32(in)), false);

	return cursor_string(&text);
}

/* perf reads no feature after a damaged one, and hiperf writes the command line in its own format,
 * which perf takes for damage. */
static bool command_line_is_sound(const struct recording *recording)
{
	struct cursor in = recording_feature(recording, FEATURE_COMMAND_LINE);

	for (uint32_t left = cursor_u32(&in); left && !in.overran; left--)
		cursor_bytes(&in, cursor_u32(&in));
	return !in.overran || !in.bytes.size;
}

static void name_events(struct recording *recording)
{
	struct cursor in = recording_feature(recording, FEATURE_EVENT_DESCRIPTIONS);
	uint32_t count = cursor_u32(&in), attr_size = cursor_u32(&in);

	if (!command_line_is_sound(recording))
		count = 0; /* so that the events have the names that perf gives them */
	for (size_t i = 0; i < count && i < recording->event_count; i++) {
		cursor_bytes(&in, attr_size);
		uint32_t id_count = cursor_u32(&in);
		const char *name = feature_string(&in);
		struct cursor ids = cursor_over(cursor_array(&in, id_count, 8), in.swap);
		struct event *event = table_get(&recording->event_by_id, cursor_u64(&ids), 0);

		event = event ? event : &recording->events[i];
		if (*name && !event->name)
			event->name = name;
	}
	tracing_read(recording);
	for (size_t i = 0; i < recording->event_count; i++) {
		struct event *event = &recording->events[i];

		if (!event->name) {
			AUTO_FREE char *name = event_default_name(&event->attr);

			event->name = arena_string(&recording->arena, name);
		}
	}
}

bool build_id_entry_read(struct cursor *in, struct build_id *id, const char **path)
{
	cursor_u32(in);
	uint16_t misc = cursor_u16(in);
	uint64_t size = cursor_u16(in);
	struct cursor entry = cursor_over(cursor_bytes(in, size - 8), in->swap);

	/* Before perf 2.6.35 an entry had no machine field, so the path began where the id's length
	 * is now. */
	struct cursor ahead = cursor_slice(&entry, sizeof(uint32_t) + BUILD_ID_MAX, 1);
	uint8_t first = cursor_u8(&ahead);

	if (first != '/' && first != '[')
		cursor_u32(&entry); /* the machine */
	cursor_copy(&entry, id->bytes, BUILD_ID_MAX);
	uint8_t length = cursor_u8(&entry);

	cursor_bytes(&entry, 3);
	*path = cursor_string(&entry);
	id->size = misc & BUILD_ID_HAS_SIZE ? min_u64(length, BUILD_ID_MAX) : BUILD_ID_MAX;
	return !entry.overran;
}

void recording_add_build_ids(struct recording *recording, struct span entries)
{
	struct cursor in = cursor_over(entries, recording->target.swap);
	struct build_id id;
	const char *path;

	while (build_id_entry_read(&in, &id, &path)) {
		struct interned *entry = intern(&recording->build_ids, path, strlen(path));

		entry->value = arena_copy(&recording->arena, &id, sizeof(id));
	}
}

const struct build_id *recording_build_id(struct recording *recording, const char *path)
{
	return intern(&recording->build_ids, path, strlen(path))->value;
}

/* Tells a recording without records from one whose recorder was killed; both give their size as 0.
 */
static bool begins_with_features(const struct cursor *file, uint64_t offset, struct span bitmap)
{
	struct cursor table = cursor_slice(file, offset, 8);

	for (size_t i = 0; i < bitmap.size; i++)
		offset += SECTION_SIZE * __builtin_popcount(bitmap.data[i]);
	return cursor_u64(&table) == offset;
}

static void add_part(struct recording *recording, const char *path, struct mapped_file *file,
		     uint64_t offset, uint64_t size)
{
	array_push(
		&recording->parts,
		(struct part){path, file, {size ? file->bytes.data + offset : NULL, size}, offset});
}

/* `in` is after the header's size. */
static struct error *read_file_header(struct recording *recording, struct cursor in,
				      uint64_t header_size, const struct observer *observer)
{
	uint64_t entry_size = cursor_u64(&in);
	struct cursor events = read_section(&in, &in);

	recording->data_offset = cursor_u64(&in);
	recording->data_size = cursor_u64(&in);
	cursor_bytes(&in, SECTION_SIZE);
	struct span bitmap =
		cursor_bytes(&in, header_size < FILE_HEADER_SIZE ? 0 : FEATURE_LIMIT / 8);

	if (in.overran || recording->data_offset > in.bytes.size)
		return error_create("%s: the header is damaged or cut off; " RECORD_AGAIN,
				    recording->path);
	struct error *err = read_events(recording, &in, events, entry_size);
	if (err)
		return err;

	uint64_t present = in.bytes.size - recording->data_offset;

	if (recording->data_size > present ||
	    (!recording->data_size && present &&
	     !begins_with_features(&in, recording->data_offset, bitmap))) {
		observer_warn(observer, "%s: %s, so only its whole records are used; " RECORD_AGAIN,
			      recording->path,
			      recording->data_size ? "the file is cut off"
						   : "the recorder did not finish it");
		recording->data_size = present;
		recording->cut_off = true;
	} else {
		read_features(recording, &in, cursor_over(bitmap, in.swap), observer);
	}
	add_part(recording, recording->path, &recording->file, recording->data_offset,
		 recording->data_size);
	return NULL;
}

static struct error *read_header(struct recording *recording, const struct observer *observer)
{
	struct stream *stream = &recording->stream;
	struct error *err = NULL;

	while (!err && stream->is_open && !stream->ended && stream->bytes.size < PIPE_HEADER_SIZE)
		err = stream_read(stream, recording->path, observer);
	struct cursor in = cursor_over(
		stream->is_open ? buffer_span(&stream->bytes) : recording->file.bytes, false);

	if (!err)
		err = read_magic(recording, &in);
	if (err)
		return err;
	uint64_t header_size = cursor_u64(&in);

	recording->is_pipe = header_size == PIPE_HEADER_SIZE;
	if (!recording->is_pipe && stream->is_open) {
		/* The file form has its features last. */
		err = stream_spool(stream, recording->path, observer, &recording->file);
		return err ? err : read_header(recording, observer);
	}
	if (!recording->is_pipe)
		return read_file_header(recording, in, header_size, observer);
	if (stream->is_open)
		buffer_drop_front(&stream->bytes, PIPE_HEADER_SIZE);
	else
		add_part(recording, recording->path, &recording->file, PIPE_HEADER_SIZE,
			 cursor_left(&in));
	return pipe_read_preamble(recording, observer);
}

struct error *recording_spool(struct recording *recording, const struct observer *observer)
{
	struct buffer *bytes = &recording->stream.bytes;

	if (!recording->stream.is_open)
		return NULL;
	/* Pads the start to the header's size, so that offsets in the file are those of the
	 * input. */
	buffer_fill(bytes, 0, PIPE_HEADER_SIZE);
	memmove(bytes->data + PIPE_HEADER_SIZE, bytes->data, bytes->size - PIPE_HEADER_SIZE);
	struct error *err =
		stream_spool(&recording->stream, recording->path, observer, &recording->file);

	if (err)
		return err;
	add_part(recording, recording->path, &recording->file, PIPE_HEADER_SIZE,
		 recording->file.bytes.size - PIPE_HEADER_SIZE);
	attachments_index(recording, observer);
	return NULL;
}

static int is_numbered(const struct dirent *entry)
{
	return !fnmatch("data.+([0-9])", entry->d_name, FNM_EXTMATCH);
}

static struct error *add_file(struct recording *recording, const char *path)
{
	struct mapped_file *file = arena_allocate(&recording->arena, sizeof(*file));
	struct error *err = mapped_file_init(file, path);

	if (err)
		return error_wrap(err, "%s; copy the whole directory again", err->message);
	add_part(recording, arena_string(&recording->arena, path), file, 0, file->bytes.size);
	return NULL;
}

/* The files data.0, data.1 and so on, which lie beside the one with the header. Nothing says how
 * many there were, so only a gap or the lack of all can be noticed. */
static struct error *add_numbered_parts(struct recording *recording, const char *header_path,
					const struct observer *observer)
{
	AUTO_FREE char *folder = path_folder(header_path);
	struct dirent **entries;
	int count = scandir(folder, &entries, is_numbered, versionsort);
	struct error *err = NULL;

	if (count < 0)
		return error_create("%s: cannot list it: %m; copy the whole directory", folder);
	/* Version 0, from --kcore, has no such files. */
	struct cursor version = recording_feature(recording, FEATURE_DIRECTORY);
	int missing = !count && cursor_u64(&version) ? 0 : -1;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = format_string("%s/%s", folder, entries[i]->d_name);

		if (missing < 0 && strtol(strrchr(path, '.') + 1, NULL, 10) != i)
			missing = i;
		err = err ? err : add_file(recording, path);
		free(entries[i]);
	}
	free(entries);
	if (!err && missing >= 0)
		observer_warn(observer,
			      "%s/data.%d: it is missing, and its records with it; copy the whole "
			      "directory again",
			      folder, missing);
	return err;
}

static struct error *open_input(struct recording *recording, const char *path)
{
	struct stream *stream = &recording->stream;
	struct stat *status = &recording->file.status;
	bool is_standard = !strcmp(path, "-");

	if (!is_standard && (stat(path, status) || !S_ISFIFO(status->st_mode)))
		return mapped_file_init(&recording->file, path);
	stream->fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	stream->is_open = stream->fd >= 0;
	if (!stream->is_open || fstat(stream->fd, status))
		return error_create("%s: %m", recording->path);
	if (isatty(stream->fd))
		return error_create("%s: it is a terminal", recording->path);
	if (!S_ISREG(status->st_mode) || lseek(stream->fd, 0, SEEK_CUR))
		return NULL;
	struct error *err = mapped_file_of(&recording->file, stream->fd, recording->path);

	stream_deinit(stream);
	return err;
}

struct error *recording_init(struct recording *recording, const char *path,
			     const struct observer *observer)
{
	struct stat status;
	bool is_standard = !strcmp(path, "-");
	bool is_folder = !is_standard && !stat(path, &status) && S_ISDIR(status.st_mode);
	AUTO_FREE char *header_path = format_string("%s%s", path, is_folder ? "/data" : "");

	*recording = (struct recording){.path = is_standard ? "standard input" : path};
	recording->name = recording->path;
	struct error *err = open_input(recording, header_path);

	if (err)
		return error_wrap(err, "%s; %s", err->message,
				  access(header_path, R_OK) && errno == EACCES
					  ? "run as its owner, or have it made readable"
					  : "make one with jitperf record, or name one with -i");
	err = read_header(recording, observer);
	if (!err && is_folder && recording->parts.count)
		recording->parts.items[0].path = arena_string(&recording->arena, header_path);
	if (!err && !recording->is_pipe &&
	    (is_folder || recording->features[FEATURE_DIRECTORY].data))
		err = add_numbered_parts(recording, header_path, observer);
	if (err)
		return err;

	struct cursor arch = recording_feature(recording, FEATURE_ARCH);
	const char *arch_name = feature_string(&arch);

	recording->target.arch = *arch_name ? arch_for_name(arch_name) : arch_of_host();
	name_events(recording);
	groups_read(recording);
	recording_add_build_ids(recording, recording->features[FEATURE_BUILD_ID]);
	if (recording->parts.count)
		attachments_index(recording, observer);
	return NULL;
}

void recording_deinit(struct recording *recording)
{
	for (size_t i = 1; i < recording->parts.count; i++)
		mapped_file_deinit(recording->parts.items[i].file);
	mapped_file_deinit(&recording->file);
	free(recording->parts.items);
	attachments_deinit(&recording->attachments);
	stream_deinit(&recording->stream);
	free(recording->events);
	table_deinit(&recording->event_by_id);
	interner_deinit(&recording->build_ids);
	arena_deinit(&recording->arena);
}
