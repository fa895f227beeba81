/* Side events are the side file's records that have a time. They say where an interpreter's frames
 * hold the value that identifies their function, what each value means, and which code is released.
 * Others give source maps, the names of threads, and the runtime's own events. Strings and cursors
 * point into the side file. */
#ifndef SESSION_DUMP_SIDE_EVENT_H
#define SESSION_DUMP_SIDE_EVENT_H

#include "base/arena.h"
#include "jitdump.h"
#include "session/dump/dump.h"
#include "session/source_map/scripts.h"

/* One range of an interpreter's code. */
struct jit_interpreter {
	uint64_t start, end;
	struct jitdump_location function, position, running_position;
	uint32_t position_shift;
};

/* Whether the record only ends an earlier description of its range. */
static inline bool jit_interpreter_ends(const struct jit_interpreter *code)
{
	return code->function.kind == JITDUMP_NOWHERE &&
	       code->running_position.kind == JITDUMP_NOWHERE;
}

/* An interpreted function. */
struct jit_bytecode {
	const char *name; /* never empty */
	const char *file; /* empty if unknown */
	uint64_t value, value_count;
	uint64_t first_position;
	uint32_t length, line_count;
	struct cursor lines;
	struct script_maps source_maps; /* has no scripts unless its dump has source maps */
};

#define JIT_EVENT_KINDS (JITDUMP_EVENT_CACHE_FLUSH + 1)

/* What jitdump_write_event() wrote. Times are on the dump's clock. */
struct written_event {
	uint64_t end, address;
	enum jitdump_event_kind kind; /* one that is unknown reads as JITDUMP_EVENT_OTHER */
	uint32_t tid;
	const char *name, *function, *detail;
};

/* "GC", "deoptimisation", "cache flush" or "other". */
const char *jit_event_kind_name(enum jitdump_event_kind kind);

struct side_event {
	size_t offset;
	uint32_t id;
	uint64_t time;
	union {
		uint64_t engine;
		uint64_t code_index; /* of released code */
		uint64_t tid;
		uint64_t script_error;
		uint64_t start; /* of `written` */
	};
	const char *fault; /* if it is set, only the fields above are valid */
	union {
		struct jit_interpreter interpreter;
		struct jit_bytecode bytecode;
		struct script_record script;
		const char *thread_name;
		struct written_event written;
		struct cursor moves; /* pairs of 64-bit values: from, to */
		struct {
			uint64_t start, end;
		} released; /* values, or addresses of code */
	};
};

static inline bool jit_is_source_name(uint32_t id)
{
	return id == JITDUMP_INLINES_SOURCE_MAP || id == JITDUMP_INLINES_THREAD_NAME;
}

/* Reads the next event at or after `*offset`, and moves `*offset` past it. Start with 0. Returns
 * false at the end of the side file. If the file is cut off, the last event has a fault. */
bool jit_dump_next_side_event(struct jit_dump *dump, size_t *offset, struct side_event *record);
/* Warns that the record has a fault, once for each dump. */
void jit_dump_report_event_fault(struct jit_dump *dump, const struct side_event *record);

/* Returns `line_count` lines. */
const struct genelf_line *jit_bytecode_lines(const struct jit_bytecode *bytecode,
					     struct arena *arena);
/* Copies the function's strings and lines out of the side file. */
void jit_bytecode_detach(struct jit_bytecode *bytecode, struct arena *arena);

/* The source maps that apply to a function of this time, on the dump's clock. */
struct script_maps jit_dump_source_maps(struct jit_dump *dump, uint64_t time);
bool jit_dump_has_thread_names(struct jit_dump *dump);
/* The last name that the side file gives the thread, or NULL. */
const char *jit_dump_last_thread_name(struct jit_dump *dump, uint32_t tid);

#endif
