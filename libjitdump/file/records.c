#include "libjitdump/file/records.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

/* The records of a function are stored field by field, in the order of jitdump_format.h: copying a
 * struct that was just filled stalls the processor. */

static uint8_t *store_header(uint8_t *at, enum jitdump_record_id id, size_t size, uint64_t time)
{
	return store_u64(store_u32(store_u32(at, id), size), time);
}

/* `previous` is the file of the entry before. */
static struct span file_of(const struct jitdump_line *line, struct span previous)
{
	if (!line->file || line->file == (const char *)previous.data)
		return previous;
	return (struct span){(const uint8_t *)line->file, strlen(line->file) + 1};
}

static inline uint8_t *store_debug_entry(uint8_t *at, uint64_t address, struct jitdump_line line,
					 struct span file)
{
	at = store_u32(store_u32(store_u64(at, address), line.line), line.column);
	return store_bytes(at, file.data, file.size);
}

static void put_debug_record(struct jd_buffer *out, const struct jitdump_code *code, uint64_t time)
{
	const struct jitdump_line *lines = code->lines;
	size_t count = code->line_count;
	uint64_t size = sizeof(struct jitdump_debug_record), address = (uintptr_t)code->start;
	struct span file = {0};

	for (size_t i = 0; i < count; i++) {
		file = file_of(&lines[i], file);
		size += sizeof(struct jitdump_debug_entry) + file.size;
	}
	/* perf ends the line table at the last entry, so that entry is repeated at the code's end.
	 */
	size += sizeof(struct jitdump_debug_entry) + file.size;

	uint8_t *at = jd_extend(out, size < SIZE_MAX ? size : SIZE_MAX);
	if (!at)
		return;
	at = store_header(at, JITDUMP_DEBUG_INFO, size, time);
	at = store_u64(store_u64(at, address), count + 1);
	for (size_t i = 0; i < count; i++) {
		file = file_of(&lines[i], file);
		at = store_debug_entry(at, address + lines[i].offset, lines[i], file);
	}
	store_debug_entry(at, address + code->length, lines[count - 1], file);
}

static void put_unwinding_record(struct jd_buffer *out, const struct jitdump_code *code,
				 struct jd_fdes fdes, uint64_t time)
{
	size_t start = out->size, fixed = sizeof(struct jitdump_unwinding_record);

	jd_extend(out, fixed);
	size_t header_size =
		fdes.count ? jd_put_tables(out, fdes, code->length) : jd_put_empty_table(out);
	if (out->failed)
		return;
	size_t size = out->size - start - fixed;
	/* perf maps `mapped_size` bytes after the code, over any function that lies there. */
	bool has_room = fdes.count && code->reserved >= jd_room_for_tables(code->length, size);
	uint8_t *at = store_header(out->data + start, JITDUMP_UNWINDING_INFO, fixed + size, time);
	store_u64(store_u64(store_u64(at, size), header_size), has_room ? size : 0);
}

static void put_load_record(struct jd_buffer *out, const struct jitdump_code *code,
			    const struct jd_stamp *stamp)
{
	size_t name_size = strlen(code->name) + 1;
	size_t size = sizeof(struct jitdump_load_record) + name_size;
	uint8_t *at = jd_extend(out, size);

	if (!at)
		return;
	at = store_header(at, JITDUMP_CODE_LOAD, size + code->length, stamp->time);
	at = store_u32(store_u32(at, stamp->pid), stamp->tid);
	at = store_u64(store_u64(at, (uintptr_t)code->start), (uintptr_t)code->start);
	at = store_u64(store_u64(at, code->length), stamp->index);
	store_bytes(at, code->name, name_size);
}

void jd_put_function(struct jd_buffer *out, const struct jitdump_code *code, struct jd_fdes fdes,
		     const struct jd_stamp *stamp)
{
	if (code->line_count)
		put_debug_record(out, code, stamp->time);
	if (fdes.count || code->flags & JITDUMP_CODE_FRAME_POINTER)
		put_unwinding_record(out, code, fdes, stamp->time);
	put_load_record(out, code, stamp);
}

void jd_put_move(struct jd_buffer *out, uintptr_t from, uintptr_t to, size_t length,
		 const struct jd_stamp *stamp)
{
	struct jitdump_move_record move = {
		.header = {JITDUMP_CODE_MOVE, sizeof(move), stamp->time},
		.pid = stamp->pid,
		.tid = stamp->tid,
		.vma = to,
		.old_code_addr = from,
		.new_code_addr = to,
		.code_size = length,
		.code_index = stamp->index,
	};

	jd_put(out, &move, sizeof(move));
}

void jd_put_patch(struct jd_buffer *out, uintptr_t start, size_t length,
		  struct jitdump_range changed, const struct jd_stamp *stamp)
{
	struct jitdump_patch_trailer patch = {JITDUMP_PATCH_MAGIC, changed.offset, changed.length};
	uint32_t size = sizeof(struct jitdump_move_record) + sizeof(patch) + changed.length;
	size_t record = out->size;

	jd_put_move(out, start, start, length, stamp);
	jd_put(out, &patch, sizeof(patch));
	jd_patch(out, record + offsetof(struct jitdump_record_header, total_size), &size,
		 sizeof(size));
}

void jd_put_code_kind(struct jd_buffer *out, const struct jitdump_code *code, uint64_t index,
		      uint64_t owner)
{
	const char *name = code->tier_name && !owner ? code->tier_name : "";
	struct jitdump_code_kind_record record = {
		.id = JITDUMP_INLINES_CODE_KIND,
		.total_size = (uint32_t)(sizeof(record) + strlen(name) + 1),
		.code_index = index,
		.part_of = owner,
		.tier = owner ? 0 : code->tier,
	};

	jd_put(out, &record, sizeof(record));
	jd_put_string(out, name);
}

void jd_put_inlined_calls(struct jd_buffer *out, const struct jitdump_code *code, uint64_t index)
{
	struct jitdump_inlines_record record = {
		.id = JITDUMP_INLINES_CALLS,
		.code_index = index,
		.call_count = code->inlined_call_count,
	};
	size_t start = out->size;

	static_assert(sizeof(struct jitdump_range) == sizeof(struct jitdump_inlines_range),
		      "ranges are copied as they are");
	jd_put(out, &record, sizeof(record));
	for (size_t i = 0; i < code->inlined_call_count; i++) {
		const struct jitdump_inlined_call *call = &code->inlined_calls[i];
		struct jitdump_inlines_call head = {call->parent, call->call_line,
						    (uint32_t)call->range_count};

		jd_put(out, &head, sizeof(head));
		jd_put(out, call->ranges, call->range_count * sizeof(*call->ranges));
		jd_put_string(out, call->name);
		jd_put_string(out, call->call_file ? call->call_file : "");
	}
	if (code->inlined_call_columns)
		jd_put(out, code->inlined_call_columns,
		       code->inlined_call_count * sizeof(*code->inlined_call_columns));
	uint32_t size = out->size - start;
	jd_patch(out, start + offsetof(struct jitdump_inlines_record, total_size), &size,
		 sizeof(size));
}

void jd_put_code_release(struct jd_buffer *out, uintptr_t start, size_t length,
			 const struct jd_stamp *stamp)
{
	struct jitdump_code_release_record release = {
		.header = {JITDUMP_INLINES_CODE_RELEASE, sizeof(release), stamp->time},
		.code_index = stamp->index,
		.code_addr = start,
		.code_size = length,
	};

	jd_put(out, &release, sizeof(release));
}

void jd_begin_engine_record(struct jd_buffer *out, enum jitdump_inlines_id id,
			    const struct jd_stamp *stamp)
{
	struct jitdump_engine_header header = {{id, 0, stamp->time}, stamp->index};

	jd_put(out, &header, sizeof(header));
}

void jd_put_interpreter(struct jd_buffer *out, const struct jitdump_interpreter *interpreter)
{
	const uint64_t range[] = {(uintptr_t)interpreter->start, interpreter->length};

	static_assert(sizeof(struct jitdump_location) == sizeof(struct jitdump_location_entry),
		      "locations are copied as they are");
	jd_put(out, range, sizeof(range));
	jd_put(out, &interpreter->function, sizeof(interpreter->function));
	jd_put(out, &interpreter->position, sizeof(interpreter->position));
	jd_put(out, &interpreter->running_position, sizeof(interpreter->running_position));
	jd_put(out, &interpreter->position_shift, sizeof(interpreter->position_shift));
}

void jd_put_bytecode(struct jd_buffer *out, const struct jitdump_bytecode *bytecode)
{
	const uint64_t values[] = {bytecode->value, bytecode->value_count,
				   bytecode->first_position};
	const uint32_t sizes[] = {(uint32_t)bytecode->length, (uint32_t)bytecode->line_count};
	const char *file = bytecode->file ? bytecode->file : "";

	jd_put(out, values, sizeof(values));
	jd_put(out, sizes, sizeof(sizes));
	jd_put_string(out, bytecode->name);
	jd_put_string(out, file);
	for (size_t i = 0; i < bytecode->line_count; i++) {
		const struct jitdump_line *line = &bytecode->lines[i];
		bool is_new = line->file && line->file != file && strcmp(line->file, file) != 0;
		uint8_t *at = jd_extend(out, sizeof(struct jitdump_bytecode_line) + !is_new);

		if (!at)
			return;
		at = store_u32(store_u32(store_u32(at, line->offset), line->line), line->column);
		file = line->file ? line->file : file;
		if (is_new)
			jd_put_string(out, file);
		else
			*at = '\0';
	}
}

void jd_put_bytecode_moves(struct jd_buffer *out, const struct jitdump_bytecode_move *moves,
			   size_t count)
{
	const uint64_t move_count = count;

	jd_put(out, &move_count, sizeof(move_count));
	jd_put(out, moves, count * sizeof(*moves));
}

void jd_put_bytecode_release(struct jd_buffer *out, uint64_t value, uint64_t count)
{
	const uint64_t range[] = {value, count};

	jd_put(out, range, sizeof(range));
}

void jd_put_source_map(struct jd_buffer *out, const struct jitdump_source_map *map, uint64_t time)
{
	struct jitdump_source_map_record record = {{JITDUMP_INLINES_SOURCE_MAP, 0, time},
						   map->error,
						   map->map_size,
						   map->text_size,
						   map->source_size};

	jd_put(out, &record, sizeof(record));
	jd_put_string(out, map->file);
	jd_put_string(out, map->path ? map->path : "");
	jd_put(out, map->map, map->map_size);
	jd_put(out, map->text, map->text_size);
	jd_put(out, map->source, map->source_size);
}

void jd_put_thread_name(struct jd_buffer *out, uint32_t tid, const char *name, uint64_t time)
{
	struct jitdump_thread_name_record record = {{JITDUMP_INLINES_THREAD_NAME, 0, time}, tid};

	jd_put(out, &record, sizeof(record));
	jd_put_string(out, name);
}

void jd_put_event(struct jd_buffer *out, const struct jitdump_event *event, uint64_t time)
{
	struct jitdump_event_record record = {
		{JITDUMP_INLINES_EVENT, 0, time}, event->start, event->end,
		(uintptr_t)event->address,	  event->kind,	event->tid};

	jd_put(out, &record, sizeof(record));
	jd_put_string(out, event->name ? event->name : "");
	jd_put_string(out, event->function ? event->function : "");
	jd_put_string(out, event->detail ? event->detail : "");
}

void jd_end_engine_record(struct jd_buffer *out, size_t start)
{
	uint32_t size = out->size - start;

	jd_patch(out, start + offsetof(struct jitdump_record_header, total_size), &size,
		 sizeof(size));
}

size_t jd_repeat_engine_header(struct jd_buffer *out)
{
	size_t start = out->size;
	uint8_t *at = jd_extend(out, sizeof(struct jitdump_engine_header));

	if (at && !out->failed)
		memcpy(at, out->data, sizeof(struct jitdump_engine_header));
	return start;
}

void jd_put_map_line(struct jd_buffer *out, uintptr_t start, size_t length, const char *name)
{
	char numbers[2 * sizeof("ffffffffffffffff") + 1];

	jd_put(out, numbers,
	       snprintf(numbers, sizeof(numbers), "%" PRIxPTR " %zx ", start, length));
	for (; *name; name++)
		jd_put_u8(out, *name == '\n' ? ' ' : *name);
	jd_put_u8(out, '\n');
}
