/* The side file's records that have a time, as text. */
#include <inttypes.h>

#include "base/text.h"
#include "check/listing/listing.h"
#include "session/dump/side_event.h"

#define INDENT "           "

static void add_location(const char *name, struct jitdump_location location, struct buffer *out)
{
	bool is_slot = location.kind == JITDUMP_IN_SLOT;

	if (location.kind == JITDUMP_NOWHERE)
		return;
	buffer_printf(out, " %s=%s", name, is_slot ? "[" : "");
	if (location.reg < 0)
		buffer_text(out, location.reg == JITDUMP_REG_FP ? "fp" : "sp");
	else
		buffer_printf(out, "r%" PRId32, location.reg);
	if (is_slot)
		buffer_printf(out, "%+" PRId32 "]", location.offset);
}

static void add_interpreter(const struct jit_interpreter *interpreter, struct buffer *out)
{
	buffer_printf(out, " address=0x%" PRIx64 " size=%" PRIu64, interpreter->start,
		      interpreter->end - interpreter->start);
	add_location("function", interpreter->function, out);
	add_location("position", interpreter->position, out);
	add_location("running_position", interpreter->running_position, out);
	if (interpreter->position_shift)
		buffer_printf(out, " position_shift=%" PRIu32, interpreter->position_shift);
	buffer_text(out, jit_interpreter_ends(interpreter) ? " ends\n" : "\n");
}

static void add_bytecode(const struct jit_bytecode *bytecode, struct buffer *out)
{
	AUTO(arena_deinit) struct arena arena = {0};
	const struct genelf_line *lines = jit_bytecode_lines(bytecode, &arena);

	buffer_printf(out,
		      " value=0x%" PRIx64 " values=%" PRIu64 " first_position=0x%" PRIx64
		      " size=%" PRIu32 " name=",
		      bytecode->value, bytecode->value_count, bytecode->first_position,
		      bytecode->length);
	text_escape(out, bytecode->name);
	buffer_text(out, "\n");
	for (size_t i = 0; i < bytecode->line_count; i++)
		listing_add_line(lines[i].offset, lines[i].file, lines[i].line, lines[i].column,
				 out);
}

static void add_moves(struct cursor in, struct buffer *out)
{
	buffer_printf(out, " moves=%zu\n", cursor_left(&in) / sizeof(struct jitdump_bytecode_move));
	while (cursor_left(&in)) {
		buffer_printf(out, INDENT "from=0x%" PRIx64, cursor_u64(&in));
		buffer_printf(out, " to=0x%" PRIx64 "\n", cursor_u64(&in));
	}
}

static void add_source_name(const struct side_event *record, struct buffer *out)
{
	const struct script_record *script = &record->script;

	if (record->id == JITDUMP_INLINES_THREAD_NAME) {
		buffer_printf(out, " tid=%" PRIu64 " name=", record->tid);
		text_escape(out, record->thread_name);
	} else {
		buffer_printf(out,
			      " size=%zu text_size=%zu error=%" PRIu64 " file=", script->map.size,
			      script->text.size, script->error);
		text_escape(out, script->file);
	}
	buffer_text(out, "\n");
}

static void add_text(const char *key, const char *text, struct buffer *out)
{
	if (!*text)
		return;
	buffer_printf(out, INDENT "%s=", key);
	text_escape(out, text);
	buffer_text(out, "\n");
}

static void add_event(const struct side_event *record, struct buffer *out)
{
	const struct written_event *event = &record->written;

	buffer_printf(out, " start=%" PRIu64 " duration=%" PRIu64 " tid=%" PRIu32, record->start,
		      event->end - record->start, event->tid);
	if (event->address)
		buffer_printf(out, " address=0x%" PRIx64, event->address);
	buffer_printf(out, " kind=%s\n", jit_event_kind_name(event->kind));
	add_text("name", event->name, out);
	add_text("function", event->function, out);
	add_text("detail", event->detail, out);
}

static void add_record(const struct side_event *record, struct buffer *out)
{
	static const char *const names[] = {"INLINED_CALLS",
					    "INTERPRETER",
					    "BYTECODE",
					    "BYTECODE_MOVES",
					    "BYTECODE_RELEASE",
					    "CODE_RELEASE",
					    [JITDUMP_INLINES_SOURCE_MAP] = "SOURCE_MAP",
					    "THREAD_NAME",
					    "EVENT"};

	buffer_printf(out, "%8zu %s time=%" PRIu64, record->offset,
		      record->id < COUNT_OF(names) && names[record->id] ? names[record->id]
									: "UNKNOWN",
		      record->time);
	if (record->fault) {
		buffer_printf(out, " malformed: the record %s\n", record->fault);
		return;
	}
	if (record->id == JITDUMP_INLINES_CODE_RELEASE) {
		buffer_printf(out, " index=%" PRIu64 " address=0x%" PRIx64 " size=%" PRIu64 "\n",
			      record->code_index, record->released.start,
			      record->released.end - record->released.start);
		return;
	}
	if (record->id == JITDUMP_INLINES_EVENT) {
		add_event(record, out);
		return;
	}
	if (jit_is_source_name(record->id)) {
		add_source_name(record, out);
		return;
	}
	buffer_printf(out, " engine=%" PRIu64, record->engine);
	if (record->id == JITDUMP_INLINES_INTERPRETER)
		add_interpreter(&record->interpreter, out);
	else if (record->id == JITDUMP_INLINES_BYTECODE)
		add_bytecode(&record->bytecode, out);
	else if (record->id == JITDUMP_INLINES_BYTECODE_MOVES)
		add_moves(record->moves, out);
	else
		buffer_printf(out, " value=0x%" PRIx64 " values=%" PRIu64 "\n",
			      record->released.start,
			      record->released.end - record->released.start);
}

struct error *listing_print_interpreters(const struct lone_dump *lone, struct output *out)
{
	struct side_event record;
	struct error *err = NULL;

	if (!jit_dump_has_side_events(lone->dump))
		return NULL;
	buffer_printf(&out->text, "%8d SIDE_FILE name=", 0);
	text_escape(&out->text, path_base(jit_dump_side_file_path(lone->dump)));
	buffer_text(&out->text, "\n");
	for (size_t at = 0; !err && jit_dump_next_side_event(lone->dump, &at, &record);) {
		add_record(&record, &out->text);
		err = output_flush_if_full(out);
	}
	return err;
}
