/* Inlined calls, from the side file beside a dump. */
#include <errno.h>
#include <unistd.h>

#include "session/companion.h"
#include "session/jit/internal.h"

/* Readers of DWARF recurse once for each level. */
#define MAX_DEPTH 1000

static const char *side_file_path(struct jit_dump *dump)
{
	AUTO_FREE char *path = companion_side_file(dump->path);

	return arena_string(&dump->arena, path);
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

/* A record that is cut off is normal: its function's load was never written. */
static void index_records(struct jit_side_file *side)
{
	side->in.bytes = side->file.bytes;
	for (struct cursor in = side->in; cursor_left(&in); side->in = in) {
		const uint8_t *start = in.bytes.data + in.offset;
		uint32_t id = cursor_u32(&in);
		struct cursor body =
			cursor_over(cursor_bytes(&in, (uint64_t)cursor_u32(&in) - 8), in.swap);
		uint64_t index = cursor_u64(&body);

		if (in.overran)
			break;
		if (id == JITDUMP_INLINES_CALLS && !body.overran)
			table_put(&side->records, index, 0, (void *)start);
	}
}

static void open_side_file(struct jit_dump *dump)
{
	struct jit_side_file *side = &dump->inlines;

	side->is_opened = true;
	if (!side->path)
		side->path = side_file_path(dump);
	if (access(side->path, F_OK) && errno == ENOENT)
		return;
	struct error *err = dump->is_followed ? mapped_file_follow(&side->file, side->path)
					      : mapped_file_init(&side->file, side->path);

	if (!err && side->file.bytes.size && !side->in.offset) {
		struct cursor in = cursor_over(side->file.bytes, false);
		const char *fault = read_header(&in, &dump->reader.header);

		if (fault)
			err = error_create("%s: %s", side->path, fault);
		else
			side->in = in;
	}
	if (side->in.offset)
		index_records(side);
	if (err)
		jit_dump_warn(dump, DAMAGE_INLINES,
			      "%s, so inlined calls are not shown; keep the file that was written "
			      "with the dump beside it, and readable",
			      err->message);
	error_destroy(err);
}

/* Whether the call's ranges ascend and lie inside the `outer` ones, of which some may touch. */
static bool ranges_nest(const struct genelf_inline *call, const struct genelf_inline *outer)
{
	size_t j = 0;

	for (size_t i = 0; i < call->range_count; i++) {
		struct genelf_range range = call->ranges[i];

		if (range.start >= range.end || (i && range.start < call->ranges[i - 1].end))
			return false;
		for (uint32_t at = range.start; at < range.end; at = outer->ranges[j].end) {
			while (j < outer->range_count && outer->ranges[j].end <= at)
				j++;
			if (j == outer->range_count || outer->ranges[j].start > at)
				return false;
		}
	}
	return true;
}

static void read_call(struct cursor *in, struct arena *arena, struct genelf_inline *call)
{
	call->parent = (int32_t)(cursor_u32(in) - 1);
	call->call_line = cursor_u32(in);
	struct span bytes = cursor_array(in, cursor_u32(in), sizeof(struct jitdump_inlines_range));
	struct cursor list = cursor_over(bytes, in->swap);

	call->range_count = bytes.size / sizeof(struct jitdump_inlines_range);
	struct genelf_range *ranges = arena_allocate(arena, call->range_count * sizeof(*ranges));

	for (size_t i = 0; i < call->range_count; i++) {
		ranges[i].start = cursor_u32(&list);
		ranges[i].end = ranges[i].start + cursor_u32(&list);
	}
	call->ranges = ranges;
	call->name = cursor_string(in);
	call->call_file = cursor_string(in);
	if (!*call->name)
		call->name = "unnamed";
}

static const char *read_calls(struct cursor *in, struct arena *arena,
			      struct genelf_function *description)
{
	const struct genelf_range code = {0, description->code.size};
	const struct genelf_inline whole = {.ranges = &code, .range_count = 1};
	uint64_t count = cursor_u64(in);

	if (in->overran || count > cursor_left(in) / sizeof(struct jitdump_inlines_call))
		return "holds fewer calls than it claims";
	struct genelf_inline *calls = arena_allocate(arena, count * sizeof(*calls));
	AUTO_FREE unsigned *depths = allocate(count + 1, sizeof(*depths));

	for (size_t i = 0; i < count; i++) {
		read_call(in, arena, &calls[i]);
		int32_t parent = calls[i].parent;

		if (in->overran)
			return "ends inside a call";
		if (parent < -1 || parent >= (int64_t)i)
			return "has a call before its parent";
		if (!ranges_nest(&calls[i], parent < 0 ? &whole : &calls[parent]))
			return "has a range out of order or outside its parent";
		depths[i + 1] = depths[parent + 1] + 1;
		if (depths[i + 1] > MAX_DEPTH)
			return "nests its calls too deeply";
	}
	description->inlines = calls;
	description->inline_count = count;
	return NULL;
}

static const uint8_t *record_of(const struct jit_function *function)
{
	struct jit_dump *dump = function->dump;

	if (!dump->inlines.is_opened)
		open_side_file(dump);
	return table_get(&dump->inlines.records, function->index, 0);
}

bool jit_function_has_inlines(const struct jit_function *function)
{
	return record_of(function);
}

void jit_decode_inlines(const struct jit_function *function, struct genelf_function *description)
{
	struct jit_dump *dump = function->dump;
	struct jit_side_file *side = &dump->inlines;
	const uint8_t *start = record_of(function);

	if (!start)
		return;
	size_t offset = start - side->file.bytes.data;
	struct cursor size = cursor_slice(
		&side->in, offset + offsetof(struct jitdump_inlines_record, total_size), 4);
	struct cursor in = cursor_slice(&side->in, offset, cursor_u32(&size));

	cursor_bytes(&in, offsetof(struct jitdump_inlines_record, call_count));
	const char *fault = read_calls(&in, &dump->arena, description);

	if (fault)
		jit_dump_warn(dump, DAMAGE_INLINES,
			      "%s: the record of %s at offset %zu %s, so its inlined calls are not "
			      "shown; report this to the runtime's authors",
			      side->path, function->name, offset, fault);
}
