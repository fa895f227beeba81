/* What the files of this folder share. */
#ifndef SESSION_DUMP_INTERNAL_H
#define SESSION_DUMP_INTERNAL_H

#include "base/table.h"
#include "session/dump/function_list.h"
#include "session/dump/records/reader.h"
#include "session/dump/side_event.h"

/* A dump gets at most one warning of each kind. */
enum jit_damage {
	DAMAGE_TAIL,
	DAMAGE_GAP,
	DAMAGE_RECORD,
	DAMAGE_UNWINDING,
	DAMAGE_LINES,
	DAMAGE_INLINES,
	DAMAGE_SIDE_EVENT,
	DAMAGE_KINDS,
};

/* The state of the pass that pairs records with loads. */
struct indexer {
	struct jit_dump *dump;
	/* Debug records that wait for their load: the latest one, and the earlier ones by
	 * address. */
	size_t debug_offset;
	uint64_t debug_address;
	struct table earlier_debug;
	size_t unwinding_offset;
	bool unwinding_is_shared;
	/* From a code index and address to an index in `functions`. It is filled when a move needs
	 * it. */
	struct table placed;
	size_t placed_count;
	uint64_t highest_index;
	size_t last_offset; /* of the last record that was read whole */
	size_t pass_offset; /* functions with records from here on are not yet in use */
};

struct listed_function {
	uint64_t address, time; /* `address` and `size` are set only in a plain function */
	uint32_t size : 31, is_plain : 1;
	/* These change once, under speculation_lock(), when the function is made. */
	uint32_t load_offset; /* 0 once it is */
	union {
		struct {
			uint32_t debug_offset, unwinding_offset;
		};
		struct jit_function *function;
	};
};

struct jit_dump {
	const char *path;
	const struct attachment *attachment; /* if not NULL, it is read instead of `path` */
	struct mapped_file file;
	struct jit_reader reader;
	struct target target;
	const struct observer *observer;
	bool warned[DAMAGE_KINDS];
	struct arena arena;
	ARRAY(struct listed_function) functions;
	struct jit_plain_functions plain;
	struct arena function_arena;	   /* under speculation_lock() */
	ARRAY(struct jit_function) copies; /* for jit_dump_functions() */
	struct indexer indexer;
	struct interner patched_code; /* under speculation_lock() */
	struct table owners;	      /* from a split function's index to its latest version */
	bool derives_rules;
	bool is_followed;    /* its files are read as they grow */
	bool was_incomplete; /* at some time while it was followed */
	void *zeros;	     /* JIT_MAX_OMITTED_CODE bytes, once some load needs them */

	/* A bit for each MiB of the file that was read; see jit_dump_touch(). */
	_Atomic uint64_t resident;
	/* From a function's code to the .eh_frame that was derived from it. */
	struct interner derived;
	struct buffer scratch;
	bool line_bias_is_known;
	unsigned line_bias;

	struct jit_side_file {
		bool is_opened;	       /* and is read up to the size that it had then */
		atomic_bool is_mapped; /* `file` is a mapping, and will not change */
		const char *path;
		struct mapped_file file;
		struct cursor in;     /* after the last whole record */
		struct table records; /* from a code index and a record's id to its first byte */
		struct table split;   /* the indexes of the functions that have parts */
		bool has_kinds;
		size_t damaged_kind; /* the offset of the first such record, or 0 */
		/* The offset of the first side event, or 0, and the times of the first and last. */
		size_t event_offset;
		uint64_t first_time, last_time;
		bool has_interpreters, has_thread_names, has_written_events;
		struct scripts scripts;
		ARRAY(size_t) script_offsets; /* of the records that `scripts` points into */
		struct table thread_names; /* from a tid to the offset of its last name's record */
	} inlines;
};

/* V8 and Dart put this in the padding of the dump's header. */
#define JIT_V8_MARK 0xdeadbeef
#define JIT_MAX_OMITTED_CODE (64u << 20)

/* Warns once for each kind of damage. The remaining arguments are as for printf(). */
#define jit_dump_warn(dump, damage, ...)                                                           \
	((dump)->warned[damage]                                                                    \
		 ? (void)0                                                                         \
		 : ((dump)->warned[damage] = true, observer_warn((dump)->observer, __VA_ARGS__)))

/* Notes that the file is read at this offset. After a few MiB, its pages leave resident memory. */
void jit_dump_touch(struct jit_dump *dump, size_t offset);
/* Call it before the dump is freed. */
void jit_dump_forget_pages(const struct jit_dump *dump);

/* These append to `functions`. The second copies the function and its name. */
void jit_list_load(struct jit_dump *dump, const struct jit_record *record, size_t debug_offset,
		   size_t unwinding_offset);
void jit_list_function(const struct jit_function *function);
/* A copy of the function, which is not made if it was not. Its name may be empty. */
struct jit_function jit_peek_function(struct jit_dump *dump, size_t number);
bool jit_has_debug_record(const struct jit_dump *dump, size_t number);
/* Appends to `functions`, in the order of the file. A cut record is reported only if `is_last`. */
void jit_index_functions(struct jit_dump *dump, bool is_last);
/* Returns zeros that stand for code which the dump omits, or NULL if `size` is too large. */
const uint8_t *jit_omitted_code(struct jit_dump *dump, uint64_t size);

/* Makes `function`, a copy of the one that the record patches, the version after the patch. Returns
 * what is wrong, or NULL. */
const char *jit_function_add_patch(struct jit_function *function, const struct jit_move *move);
/* Whether a patch at `time` is to join the version `function`, rather than make another. */
bool jit_patch_joins(const struct jit_function *function, uint64_t time);
/* The function must have a patch. */
struct span jit_patched_code(const struct jit_function *function);
/* Returns a patch that gives the same code without pointing into the file or at older patches.
 * `copies` leads from the patches that were copied before to their copies. */
struct jit_patch *jit_copy_patch(const struct jit_function *function, struct table *copies);

/* Indexes the record at the side file's cursor. `in` must be after its code index. */
void jit_note_code_kind(struct jit_side_file *side, uint64_t index, struct cursor in);
bool jit_function_has_parts(const struct jit_function *function);

/* The side file, which is read on first use and after jit_dump_follow_side_file(). */
struct jit_side_file *jit_side_file_of(struct jit_dump *dump);

/* Every record of the side file begins with its id and its size. */
#define JIT_SIDE_RECORD_START (2 * sizeof(uint32_t))

/* `in` must be just after a record's id. It is left after the record. */
static inline struct cursor jit_side_record_body(struct cursor *in)
{
	return cursor_over(cursor_bytes(in, (uint64_t)cursor_u32(in) - JIT_SIDE_RECORD_START),
			   in->swap);
}

static inline bool jit_is_side_event(uint32_t id)
{
	return (id >= JITDUMP_INLINES_INTERPRETER && id <= JITDUMP_INLINES_CODE_RELEASE) ||
	       jit_is_source_name(id) || id == JITDUMP_INLINES_EVENT;
}

/* Returns false if the record is cut short. `in` must be after its time and error. */
bool jit_read_script(struct cursor *in, struct script_record *script);
/* Indexes the source map or thread name at the side file's cursor. `in` must be after its time. */
void jit_note_source_name(struct jit_side_file *side, uint32_t id, uint64_t time, struct cursor in);

/* The first returns false if the lines are cut short, and the second what is wrong, or NULL. */
bool jit_read_lines(const struct jit_function *function, struct arena *arena,
		    struct genelf_function *description);
const char *jit_read_inlines(const struct jit_function *function, struct arena *arena,
			     struct genelf_function *description);
/* The same, but these allocate in the dump's arena, and warn. */
void jit_decode_lines(const struct jit_function *function, struct genelf_function *description);
void jit_decode_inlines(const struct jit_function *function, struct genelf_function *description);

#endif
