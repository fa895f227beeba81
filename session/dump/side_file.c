/* Opens the side file beside a dump, and finds its records. */
#include <errno.h>
#include <unistd.h>

#include "os/speculation.h"
#include "perfdata/format/attachments.h"
#include "session/dump/internal.h"
#include "session/search/dump_dir.h"

const char *jit_dump_side_file_path(struct jit_dump *dump)
{
	if (!dump->inlines.path) {
		AUTO_FREE char *path = side_file_path(dump->path);

		dump->inlines.path = arena_string(&dump->arena, path);
	}
	return dump->inlines.path;
}

static const char *read_header(struct cursor *in, const struct jitdump_file_header *dump)
{
	uint32_t magic = cursor_u32(in);

	in->swap = magic == JITDUMP_INLINES_MAGIC_SWAPPED;
	uint32_t version = cursor_u32(in);
	uint32_t size = cursor_u32(in);
	uint32_t pid = cursor_u32(in);
	uint64_t time = cursor_u64(in);

	cursor_bytes(in, (uint64_t)size - sizeof(struct jitdump_inlines_header));
	if (in->overran || (magic != JITDUMP_INLINES_MAGIC && !in->swap))
		return "its header is damaged";
	if (version > JITDUMP_INLINES_VERSION)
		return "its version is newer than this program";
	return pid != dump->pid || time != dump->timestamp ? "it belongs to another dump" : NULL;
}

static void note_event(struct jit_side_file *side, uint32_t id, uint64_t time)
{
	side->has_interpreters |= id < JITDUMP_INLINES_CODE_RELEASE;
	side->has_written_events |= id == JITDUMP_INLINES_EVENT;
	if (!side->event_offset) {
		side->event_offset = side->in.offset;
		side->first_time = time;
	}
	side->last_time = time;
}

/* A record that is cut off is normal: its function's load was never written. */
static void index_records(struct jit_side_file *side)
{
	side->in.bytes = side->file.bytes;
	for (struct cursor in = side->in; cursor_left(&in); side->in = in) {
		const uint8_t *start = in.bytes.data + in.offset;
		uint32_t id = cursor_u32(&in);
		struct cursor body = jit_side_record_body(&in);
		uint64_t first_field = cursor_u64(&body);

		if (in.overran)
			break;
		if (id == JITDUMP_INLINES_CALLS && !body.overran)
			table_put(&side->records, first_field, 0, (void *)start);
		else if (id == JITDUMP_INLINES_CODE_KIND)
			jit_note_code_kind(side, first_field, body);
		else if (jit_is_side_event(id))
			note_event(side, id, first_field);
		if (jit_is_source_name(id))
			jit_note_source_name(side, id, first_field, body);
	}
}

/* Leaves the mapping empty if there is no side file. */
static struct error *map_side_file(struct jit_dump *dump, const char *path)
{
	struct mapped_file *file = &dump->inlines.file;

	if (dump->attachment) {
		AUTO_FREE char *name = side_file_path(dump->attachment->name);
		const struct attachment *side = attachment_find(dump->attachment->owner, name);

		return side ? attachment_map(side, dump->is_followed, file) : NULL;
	}
	if (access(path, F_OK) && errno == ENOENT)
		return NULL;
	return dump->is_followed ? mapped_file_follow(file, path) : mapped_file_init(file, path);
}

static void open_side_file(struct jit_dump *dump)
{
	struct jit_side_file *side = &dump->inlines;
	const char *path = jit_dump_side_file_path(dump);

	side->is_opened = true;
	struct error *err = map_side_file(dump, path);

	if (!err && side->file.bytes.size && !side->in.offset) {
		struct cursor in = cursor_over(side->file.bytes, false);
		const char *fault = read_header(&in, &dump->reader.header);

		if (fault)
			err = error_create("%s: %s", path, fault);
		else
			side->in = in;
	}
	side->is_mapped = !dump->is_followed;
	if (side->in.offset)
		index_records(side);
	if (side->damaged_kind)
		jit_dump_warn(dump, DAMAGE_INLINES,
			      "%s: the record at offset %zu is damaged, so its function has no "
			      "tier and is "
			      "part of no other; report this to the runtime's authors",
			      path, side->damaged_kind);
	if (err)
		jit_dump_warn(dump, DAMAGE_INLINES,
			      "%s, so inlined calls and interpreted functions are not shown; keep "
			      "the file that was written with the dump beside it, and readable",
			      err->message);
	error_destroy(err);
}

struct jit_side_file *jit_side_file_of(struct jit_dump *dump)
{
	if (!dump->inlines.is_opened && dump->reader.header.magic && !speculation_gives_up())
		open_side_file(dump);
	return &dump->inlines;
}

void jit_dump_follow_side_file(struct jit_dump *dump)
{
	dump->inlines.is_opened &= !dump->is_followed;
}

bool jit_dump_has_side_events(struct jit_dump *dump)
{
	return jit_side_file_of(dump)->event_offset;
}

bool jit_dump_has_interpreters(struct jit_dump *dump)
{
	return jit_side_file_of(dump)->has_interpreters;
}

bool jit_dump_outlives_inject(struct jit_dump *dump)
{
	return jit_dump_has_interpreters(dump) || jit_dump_has_thread_names(dump) ||
	       jit_side_file_of(dump)->has_written_events;
}

bool jit_dump_time_span(struct jit_dump *dump, uint64_t *first, uint64_t *last)
{
	size_t count = dump->functions.count;

	if (!count && !jit_dump_has_side_events(dump))
		return false;
	*first = count ? dump->functions.items[0].time : dump->inlines.first_time;
	*last = count ? dump->functions.items[count - 1].time : dump->inlines.last_time;
	return true;
}
