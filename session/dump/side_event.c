#include "session/dump/side_event.h"

#include "session/dump/internal.h"

#define CUT_SHORT "is shorter than its fields"

static bool read_location(struct cursor *in, struct jitdump_location *location)
{
	location->kind = cursor_u32(in);
	location->reg = (int32_t)cursor_u32(in);
	location->offset = (int32_t)cursor_u32(in);
	return location->kind == JITDUMP_NOWHERE ||
	       (location->kind <= JITDUMP_IN_SLOT && location->reg >= JITDUMP_REG_FP &&
		location->reg < ARCH_MAX_REGISTERS);
}

static const char *read_interpreter(struct cursor *in, struct jit_interpreter *interpreter)
{
	interpreter->start = cursor_u64(in);
	interpreter->end = interpreter->start + cursor_u64(in);
	bool has_locations = read_location(in, &interpreter->function);

	has_locations &= read_location(in, &interpreter->position);
	has_locations &= read_location(in, &interpreter->running_position);
	interpreter->position_shift = cursor_u32(in);
	if (in->overran)
		return CUT_SHORT;
	if (interpreter->end <= interpreter->start)
		return "has a range of code that is empty or wraps around";
	if (!has_locations)
		return "has a location of an unknown kind or register";
	return interpreter->position_shift < 64 ? NULL : "shifts positions by 64 bits or more";
}

/* `line` holds the previous line on entry. An empty file name means the same file as before. */
static void read_line(struct cursor *in, struct genelf_line *line)
{
	line->offset = cursor_u32(in);
	line->line = cursor_u32(in);
	line->column = cursor_u32(in);
	const char *file = cursor_string(in);

	if (*file)
		line->file = file;
}

static const char *check_lines(const struct jit_bytecode *bytecode)
{
	struct cursor in = bytecode->lines;
	struct genelf_line line = {0};

	for (uint32_t i = 0; i < bytecode->line_count; i++) {
		uint32_t previous = line.offset;

		read_line(&in, &line);
		if (in.overran)
			return "holds fewer lines than it claims";
		if (line.offset < previous || line.offset >= bytecode->length)
			return "has a line out of order or beyond the function's length";
	}
	return NULL;
}

static const char *read_bytecode(struct cursor *in, struct jit_bytecode *bytecode)
{
	bytecode->value = cursor_u64(in);
	bytecode->value_count = cursor_u64(in);
	bytecode->first_position = cursor_u64(in);
	bytecode->length = cursor_u32(in);
	bytecode->line_count = cursor_u32(in);
	bytecode->name = cursor_string(in);
	bytecode->file = cursor_string(in);
	bytecode->lines = cursor_over(cursor_bytes(in, cursor_left(in)), in->swap);
	if (in->overran)
		return CUT_SHORT;
	if (!*bytecode->name)
		bytecode->name = "unnamed";
	if (bytecode->value + bytecode->value_count <= bytecode->value)
		return "has a range of values that is empty or wraps around";
	return check_lines(bytecode);
}

const char *jit_event_kind_name(enum jitdump_event_kind kind)
{
	static const char *const names[JIT_EVENT_KINDS] = {
		[JITDUMP_EVENT_OTHER] = "other",
		[JITDUMP_EVENT_GC] = "GC",
		[JITDUMP_EVENT_DEOPTIMISATION] = "deoptimisation",
		[JITDUMP_EVENT_CACHE_FLUSH] = "cache flush",
	};

	return names[kind];
}

static const char *read_written_event(struct cursor *in, struct side_event *record)
{
	struct written_event *event = &record->written;

	event->end = cursor_u64(in);
	event->address = cursor_u64(in);
	uint32_t kind = cursor_u32(in);

	event->kind = kind < JIT_EVENT_KINDS ? kind : JITDUMP_EVENT_OTHER;
	event->tid = cursor_u32(in);
	event->name = cursor_string(in);
	event->function = cursor_string(in);
	event->detail = cursor_string(in);
	if (in->overran)
		return CUT_SHORT;
	if (record->start > event->end)
		return "has an event that ends before it starts";
	return event->end <= record->time ? NULL : "has an event that ends after it was written";
}

static const char *read_body(struct cursor *in, struct side_event *record)
{
	switch (record->id) {
	case JITDUMP_INLINES_INTERPRETER:
		return read_interpreter(in, &record->interpreter);
	case JITDUMP_INLINES_BYTECODE:
		return read_bytecode(in, &record->bytecode);
	case JITDUMP_INLINES_BYTECODE_MOVES:
		record->moves = cursor_over(
			cursor_array(in, cursor_u64(in), sizeof(struct jitdump_bytecode_move)),
			in->swap);
		return in->overran ? "holds fewer moves than it claims" : NULL;
	case JITDUMP_INLINES_SOURCE_MAP:
		record->script.error = record->script_error;
		return jit_read_script(in, &record->script) ? NULL : CUT_SHORT;
	case JITDUMP_INLINES_THREAD_NAME:
		record->thread_name = cursor_string(in);
		return in->overran ? CUT_SHORT : NULL;
	case JITDUMP_INLINES_EVENT:
		return read_written_event(in, record);
	default:
		record->released.start = cursor_u64(in);
		record->released.end = record->released.start + cursor_u64(in);
		if (in->overran)
			return CUT_SHORT;
		return record->released.end < record->released.start
			       ? "has a range that wraps around"
			       : NULL;
	}
}

/* Reports the bytes after the last whole record as an event with a fault; a killed writer leaves
 * such bytes. A file that is still growing is not reported, since it may gain the rest. */
static bool read_remains(struct jit_dump *dump, size_t *offset, struct side_event *record)
{
	const struct jit_side_file *side = &dump->inlines;
	struct cursor in = side->in;

	if (*offset != in.offset || dump->is_followed)
		return false;
	*record = (struct side_event){.offset = in.offset, .id = cursor_u32(&in)};
	bool is_cut = cursor_u32(&in) >= JIT_SIDE_RECORD_START;
	uint64_t time = cursor_u64(&in);

	if (in.overran || (is_cut && (record->id == JITDUMP_INLINES_CALLS ||
				      record->id == JITDUMP_INLINES_CODE_KIND)))
		return false;
	record->time = is_cut && jit_is_side_event(record->id) ? time : side->last_time;
	record->fault = is_cut ? "is cut off" : "has an impossible size";
	*offset = in.bytes.size;
	return true;
}

bool jit_dump_next_side_event(struct jit_dump *dump, size_t *offset, struct side_event *record)
{
	const struct jit_side_file *side = &dump->inlines;

	if (!jit_dump_has_side_events(dump))
		return false;
	*offset = max_u64(*offset, side->event_offset);
	while (*offset < side->in.offset) {
		struct cursor rest = cursor_slice(&side->in, *offset, side->in.offset - *offset);
		uint32_t id = cursor_u32(&rest);
		struct cursor in = jit_side_record_body(&rest);

		if (rest.overran)
			return false; /* the file changed while it was mapped */
		*record = (struct side_event){.offset = *offset, .id = id};
		*offset += rest.offset;
		if (!jit_is_side_event(id))
			continue;
		record->time = cursor_u64(&in);
		record->engine = cursor_u64(&in);
		record->fault = read_body(&in, record);
		if (id == JITDUMP_INLINES_BYTECODE)
			record->bytecode.source_maps = jit_dump_source_maps(dump, record->time);
		return true;
	}
	return read_remains(dump, offset, record);
}

void jit_dump_report_event_fault(struct jit_dump *dump, const struct side_event *record)
{
	jit_dump_warn(dump, DAMAGE_SIDE_EVENT,
		      "%s: the record at offset %zu %s, so %s; run jitperf check on the dump",
		      jit_dump_side_file_path(dump), record->offset, record->fault,
		      jit_dump_has_interpreters(dump) ? "the interpreted functions that were "
							"described before it have no names after it"
						      : "it is left out");
}

const struct genelf_line *jit_bytecode_lines(const struct jit_bytecode *bytecode,
					     struct arena *arena)
{
	struct genelf_line *lines = arena_allocate(arena, bytecode->line_count * sizeof(*lines));
	struct genelf_line line = {.file = bytecode->file};
	struct cursor in = bytecode->lines;

	for (uint32_t i = 0; i < bytecode->line_count; i++) {
		read_line(&in, &line);
		lines[i] = line;
	}
	return lines;
}

void jit_bytecode_detach(struct jit_bytecode *bytecode, struct arena *arena)
{
	struct span *lines = &bytecode->lines.bytes;

	bytecode->name = arena_string(arena, bytecode->name);
	bytecode->file = arena_string(arena, bytecode->file);
	lines->data = lines->size ? arena_copy(arena, lines->data, lines->size) : NULL;
}
