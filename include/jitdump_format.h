/*
 * The wire format of jit-PID.dump and of its side file, jit-PID.inlines. Not installed.
 *
 * Integers have the writer's byte order, which the magic reveals. Nothing in a file is aligned, so
 * these structs give sizes and offsets: copy into them, never point them at a file's bytes. None
 * has padding. Strings end with a NUL. docs/reference/jitdump-format.md has the rules in full.
 */
#ifndef JITDUMP_FORMAT_H
#define JITDUMP_FORMAT_H

#include <stdint.h>

/* A recorder makes getenv() give its folder for this name, in which it wants the dump. */
#define JITDUMP_RECORDER_VARIABLE "JITDUMP_RECORDER_DIR"
/* The owner of an ELF note of type 1, without contents, in each file that holds the library. If the
 * recorder cannot answer such a program's getenv(), it sets the variable. */
#define JITDUMP_NOTE_OWNER "jitdump"

/* ---- The dump ---- */

#define JITDUMP_FILE_PREFIX "jit-"
#define JITDUMP_FILE_SUFFIX ".dump"
#define JITDUMP_MAGIC 0x4A695444u
#define JITDUMP_MAGIC_SWAPPED 0x4454694Au
#define JITDUMP_FORMAT_VERSION 1u
/* Times are the processor's cycle counter, not CLOCK_MONOTONIC. */
#define JITDUMP_FLAG_ARCH_TIMESTAMP 0x1u

struct jitdump_file_header {
	uint32_t magic;
	uint32_t version;
	uint32_t total_size; /* the offset of the first record */
	uint32_t elf_mach;
	uint32_t pad1;
	uint32_t pid;
	uint64_t timestamp;
	uint64_t flags;
};

enum jitdump_record_id {
	JITDUMP_CODE_LOAD = 0,
	JITDUMP_CODE_MOVE = 1,
	JITDUMP_DEBUG_INFO = 2,
	JITDUMP_CODE_CLOSE = 3,
	JITDUMP_UNWINDING_INFO = 4,
};

struct jitdump_record_header {
	uint32_t id;
	uint32_t total_size; /* this header included */
	uint64_t timestamp;
};

/* Followed by the name and the code, and never by padding. */
struct jitdump_load_record {
	struct jitdump_record_header header;
	uint32_t pid;
	uint32_t tid;
	uint64_t vma;
	uint64_t code_addr;
	uint64_t code_size;
	uint64_t code_index;
};

struct jitdump_move_record {
	struct jitdump_record_header header;
	uint32_t pid;
	uint32_t tid;
	uint64_t vma;
	uint64_t old_code_addr;
	uint64_t new_code_addr;
	uint64_t code_size;
	uint64_t code_index;
};

/* A move to the same address that is followed by this, and then by the new bytes, is a patch. Other
 * readers see only the move. */
#define JITDUMP_PATCH_MAGIC 0x4A695061u

struct jitdump_patch_trailer {
	uint32_t magic;
	uint32_t offset; /* from the code's start */
	uint32_t length;
};

/* Followed by the entries. libjitdump repeats the last one at the code's end, because perf ends
 * the line table at the last entry. */
struct jitdump_debug_record {
	struct jitdump_record_header header;
	uint64_t code_addr;
	uint64_t nr_entry;
};

/* Followed by a file name. */
struct jitdump_debug_entry {
	uint64_t addr;
	uint32_t line;
	uint32_t discriminator; /* the column, for most writers */
};

/* A file name that stands for the previous entry's. perf 6.1 does not know it. */
#define JITDUMP_SAME_FILE "\xff"

/* Followed by `.eh_frame`, then `.eh_frame_hdr`. Their relative pointers assume that they lie at
 * code_addr + JITDUMP_TABLES_OFFSET(code_size). */
struct jitdump_unwinding_record {
	struct jitdump_record_header header;
	uint64_t unwinding_size; /* both sections */
	uint64_t eh_frame_hdr_size;
	uint64_t mapped_size;
};

#define JITDUMP_TABLES_OFFSET(code_size) (((uint64_t)(code_size) + 7) & ~(uint64_t)7)

/* ---- The side file, for inlined calls and interpreters ----
 *
 * It exists only if it has records, and is only ever appended to. Inlined calls are written before
 * their function's load, so a record that names no load is normal, as is a cut last one.
 */

#define JITDUMP_INLINES_SUFFIX ".inlines" /* in place of ".dump" */
#define JITDUMP_INLINES_MAGIC 0x4A69496Eu
#define JITDUMP_INLINES_MAGIC_SWAPPED 0x6E49694Au
/* Rises only when older readers would misread the file. */
#define JITDUMP_INLINES_VERSION 1u

/* The file is stale unless `pid` and `timestamp` equal those in the dump's header. */
struct jitdump_inlines_header {
	uint32_t magic;
	uint32_t version;
	uint32_t total_size; /* the offset of the first record */
	uint32_t pid;
	uint64_t timestamp;
};

/* Readers skip records of other ids, and bytes after a record's last field. */
enum jitdump_inlines_id {
	JITDUMP_INLINES_CALLS = 0,
	JITDUMP_INLINES_INTERPRETER = 1,
	JITDUMP_INLINES_BYTECODE = 2,
	JITDUMP_INLINES_BYTECODE_MOVES = 3,
	JITDUMP_INLINES_BYTECODE_RELEASE = 4,
	JITDUMP_INLINES_CODE_RELEASE = 5,
	JITDUMP_INLINES_CODE_KIND = 6,
	JITDUMP_INLINES_SOURCE_MAP = 16,
	JITDUMP_INLINES_THREAD_NAME = 17,
	JITDUMP_INLINES_EVENT = 18,
};

/* Followed by the calls, each after its parent, and optionally by a 32-bit column for each call.
 * At most one record for a code_index. */
struct jitdump_inlines_record {
	uint32_t id;
	uint32_t total_size; /* this header included */
	uint64_t code_index;
	uint64_t call_count;
};

/* Followed by the ranges, the inlined function's name, and the call's file (empty if unknown). */
struct jitdump_inlines_call {
	uint32_t parent; /* 0: the function itself. N: the record's Nth call, counting from 1 */
	uint32_t call_line;
	uint32_t range_count;
};

/* Relative to the code's start, so a move changes nothing. A call's ranges ascend, are not empty,
 * do not overlap, and lie inside its parent's. */
struct jitdump_inlines_range {
	uint32_t offset;
	uint32_t length;
};

/* Followed by the tier's name, which may be empty. Like inlined calls, it is written before its
 * load, and at most once for a code_index. */
struct jitdump_code_kind_record {
	uint32_t id;
	uint32_t total_size;
	uint64_t code_index;
	uint64_t part_of; /* the code_index of the function whose part this is, or 0 */
	uint64_t tier;	  /* enum jitdump_tier; 0 in a part */
};

/* The function will not run again, here or at an address that it was moved from. The time is on
 * the dump's clock, and ascends with those of the records about interpreters. */
struct jitdump_code_release_record {
	struct jitdump_record_header header;
	uint64_t code_index;
	uint64_t code_addr;
	uint64_t code_size;
};

/* Begins each record about an interpreter. Their times are on the dump's clock, and ascend. */
struct jitdump_engine_header {
	struct jitdump_record_header header;
	uint64_t engine; /* each engine of a process has its own values */
};

/* As struct jitdump_location. Register -1 is the stack pointer, and -2 the frame pointer. */
struct jitdump_location_entry {
	uint32_t kind; /* 0: nowhere. 1: the register. 2: the word at the register + offset */
	int32_t reg;
	int32_t offset;
};

struct jitdump_interpreter_record {
	struct jitdump_engine_header header;
	uint64_t code_addr;
	uint64_t code_size;
	struct jitdump_location_entry function;
	struct jitdump_location_entry position;
	struct jitdump_location_entry running_position;
	uint32_t position_shift;
};

/* Followed by the name, the file (empty if unknown), and the lines. */
struct jitdump_bytecode_record {
	struct jitdump_engine_header header;
	uint64_t value;
	uint64_t value_count;
	uint64_t first_position;
	uint32_t length;
	uint32_t line_count;
};

/* Followed by a file name. An empty one repeats the previous line's, or the function's. */
struct jitdump_bytecode_line {
	uint32_t offset;
	uint32_t line;
	uint32_t column;
};

/* Followed by that many pairs of 64-bit values: from, to. */
struct jitdump_bytecode_moves_record {
	struct jitdump_engine_header header;
	uint64_t move_count;
};

struct jitdump_bytecode_release_record {
	struct jitdump_engine_header header;
	uint64_t value;
	uint64_t value_count;
};

/* Followed by the script's name, the map's path (empty if it is inline), the map, the script's
 * text, and its source's. */
struct jitdump_source_map_record {
	struct jitdump_record_header header;
	uint64_t error; /* an errno value that says why the map is empty, or 0 */
	uint64_t map_size;
	uint64_t text_size;
	uint64_t source_size;
};

/* Followed by the name. */
struct jitdump_thread_name_record {
	struct jitdump_record_header header;
	uint64_t tid;
};

/* Followed by the name, the function and the detail, each empty if not given. The header has the
 * time of writing, so start <= end <= header.timestamp. A mark has start == end. */
struct jitdump_event_record {
	struct jitdump_record_header header;
	uint64_t start;
	uint64_t end;
	uint64_t address; /* in the code that it concerns, or 0 */
	uint32_t kind;	  /* enum jitdump_event_kind */
	uint32_t tid;	  /* in the process's own PID namespace; 0 for all threads */
};

#endif
