/* SPDX-License-Identifier: MIT */
/*
 * libjitdump tells profilers about generated code: names, source lines, inlined calls and how to
 * unwind. It writes the jitdump format that Linux perf reads.
 *
 * Conventions:
 *  - A call returns 0 or a negative errno value, which jitdump_explain() puts in words. The
 *    library never prints, exits or waits for the disk.
 *  - Any thread may use a writer, but no signal handler. Calls copy what they need.
 *  - A struct that begins with `size` may grow. Zero it, set `size` to its sizeof, and fill in what
 *    you need: zero is always the default. Fields and flags that the library does not know give
 *    -E2BIG unless they are zero.
 *  - Offsets count bytes from the function's start.
 */
#ifndef JITDUMP_H
#define JITDUMP_H

#include <stddef.h>
#include <stdint.h>

/* Define this as empty, or as hidden visibility, to keep a vendored copy private. */
#ifndef JITDUMP_API
#if defined(__GNUC__) && !defined(_WIN32)
#define JITDUMP_API __attribute__((visibility("default")))
#else
#define JITDUMP_API
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* One engine's handle on the dump of the process. */
struct jitdump_writer;
/* How one function changes the stack, instruction by instruction. */
struct jitdump_cfi;

/* ---- Opening and closing ---- */

/* Also write /tmp/perf-PID.map. */
#define JITDUMP_PERF_MAP 0x1u
/* Also give the CFI to libgcc, so that backtrace() and C++ exceptions cross generated frames. */
#define JITDUMP_REGISTER_CFI 0x2u
/* Write nothing until jitdump_set_enabled(). */
#define JITDUMP_START_DISABLED 0x4u
/* Unless the program runs under `jitperf record`, or $JITDUMP_ENABLE is 1: create no file, and
 * start turned off. jitdump_is_enabled() then says whether the program is being profiled. */
#define JITDUMP_IF_PROFILED 0x8u

struct jitdump_options {
	size_t size;
	const char *dir;    /* default: $JITDUMPDIR, else the current folder */
	uint64_t max_bytes; /* this writer grows no file beyond it; default: no cap */
	uint64_t flags;
};

/*
 * Creates DIR/jit-PID.dump, replacing one that an earlier process left. `options` may be NULL.
 * A process has one dump: while any writer is open, even in another copy of the library, a new one
 * joins that dump whatever `dir` says. In a forked child, writers start the child's own dump when
 * they first write.
 *
 * On failure *writer is NULL, which every call takes for a writer that is turned off.
 *   -EBUSY    a writer in this process that is not libjitdump holds the file
 *   -ELOOP    the path is a symbolic link
 *   -EEXIST   the path is another user's file, or no regular file
 *   -ENOEXEC  the folder is mounted noexec, so perf could never find the dump
 *   -ENOTSUP  JITDUMP_REGISTER_CFI, and there is no libgcc
 */
JITDUMP_API int jitdump_open(const struct jitdump_options *options, struct jitdump_writer **writer);

/* Unregisters the writer's CFI and frees it, even on failure. The last writer ends the dump.
 * Closing is optional: nothing is buffered. */
JITDUMP_API int jitdump_close(struct jitdump_writer *writer);

/* While a writer is off its calls write nothing and return 0, though CFI is still registered.
 * After turning it on, write the functions that exist once more. If JITDUMP_IF_PROFILED has left
 * the writer without a dump, turning it on creates one; it stays off if that fails. */
JITDUMP_API void jitdump_set_enabled(struct jitdump_writer *writer, int enabled);
JITDUMP_API int jitdump_is_enabled(const struct jitdump_writer *writer);

/* Copies the absolute path of this process's dump. -ERANGE if it does not fit, and -ENOENT
 * if the writer has none. */
JITDUMP_API int jitdump_get_path(struct jitdump_writer *writer, char *path, size_t capacity);

/* A constant sentence, without a full stop, for what a call returned. */
JITDUMP_API const char *jitdump_strerror(int error);
/* The same for what this thread's last call returned, but for -EINVAL, -E2BIG and -ENOENT it says
 * which argument or field is wrong, and how. The text lasts until the thread's next call fails. */
JITDUMP_API const char *jitdump_explain(int error);

/* ---- Functions ---- */

/* The code from `offset` to the next entry. In inlined code, give the innermost position. */
struct jitdump_line {
	uint32_t offset;
	uint32_t line;	  /* from 1; 0 for code that has no source */
	uint32_t column;  /* from 1; 0 if unknown */
	const char *file; /* NULL repeats the previous entry's */
};

struct jitdump_range {
	uint32_t offset;
	uint32_t length;
};

struct jitdump_inlined_call {
	const char *name;      /* of the function that was inlined */
	const char *call_file; /* where its caller calls it; NULL if unknown */
	uint32_t call_line;
	uint32_t parent; /* 0: the function itself. N: the Nth call of the array, an earlier one */
	/* Ascending, not empty, not overlapping, and inside the parent's ranges. */
	const struct jitdump_range *ranges;
	size_t range_count;
};

/* The function keeps a frame pointer, and profilers should follow it for want of CFI. */
#define JITDUMP_CODE_FRAME_POINTER 0x1u

enum jitdump_tier {
	JITDUMP_TIER_UNKNOWN = 0,
	JITDUMP_TIER_INTERPRETER = 1, /* an interpreter's own code, which runs any function */
	JITDUMP_TIER_BASELINE = 2,    /* from a quick compiler */
	JITDUMP_TIER_MIDDLE = 3,      /* optimised, but hot code should reach a higher tier */
	JITDUMP_TIER_OPTIMISED = 4,   /* the top tier */
	JITDUMP_TIER_STUB = 5	      /* the runtime's own: a trampoline, an adapter, a builtin */
};

struct jitdump_code {
	size_t size;
	const char *name;
	const void *start; /* where the code runs */
	size_t length;	   /* below 1 GiB */
	const void *bytes; /* where to read it, if not at `start` */

	const struct jitdump_line *lines; /* by ascending offset */
	size_t line_count;
	const struct jitdump_inlined_call *inlined_calls;
	size_t inlined_call_count;

	/* How to unwind: at most one of `cfi`, `eh_frame` and JITDUMP_CODE_FRAME_POINTER. */
	const struct jitdump_cfi *cfi;
	const void *eh_frame; /* a ready-made section; the FDEs inside this function are taken */
	size_t eh_frame_size;
	const void *eh_frame_address; /* what its relative pointers assume; default: `eh_frame` */

	/* Bytes after the code in which no other function will lie. They are never touched. If they
	 * reach jitdump_room_needed(), perf's own inject can unwind the function too. */
	size_t reserved;
	uint64_t flags;

	/* For each of `inlined_calls`, the column in its `call_line`: from 1, or 0 if unknown. */
	const uint32_t *inlined_call_columns;

	uint64_t tier;	       /* enum jitdump_tier. Give all tiers of a function the same name */
	const char *tier_name; /* your own word for that tier, such as "trace"; optional */

	/* For code that lies apart from its function but runs in its frame, such as a cold part:
	 * the `start` of the function, which was written first. The part takes the function's tier,
	 * and is moved, patched and released by its own `start`. */
	const void *part_of;
};

/*
 * Describes a function, best before it first runs. It supersedes whatever was at its address, so
 * writing a function again is harmless. Its records reach the kernel in one system call: once this
 * returns they survive SIGKILL. After a failure the dump is as it was, and the writer still works.
 *   -EINVAL   the description contradicts itself
 *   -ENOENT   the dump lacks `part_of` (see jitdump_move_code()); this one failure does write the
 *             code, as a function of its own
 *   -EFAULT   the code cannot be read
 *   -EFBIG    `max_bytes` or RLIMIT_FSIZE is reached
 *   -ENOSPC   the disk is full
 *   -ENOTSUP  `eh_frame` cannot be relocated, or has a personality routine and is to be registered
 */
JITDUMP_API int jitdump_write_code(struct jitdump_writer *writer, const struct jitdump_code *code);

/* How large `reserved` must be for this function. Reads only its address, length and unwinding. */
JITDUMP_API int jitdump_room_needed(const struct jitdump_code *code, size_t *room);

/* The function that started at `from` now starts at `to`. Gives -ENOENT if the dump lacks it, as
 * when it dates from before a fork or before the writer was last turned on: write it afresh. */
JITDUMP_API int jitdump_move_code(struct jitdump_writer *writer, const void *from, const void *to);

/* The `length` bytes at `offset` in the function at `start` have just been changed. `bytes` is
 * where to read them, or NULL if they can be read in place. The function keeps its lines and CFI,
 * and does not count as compiled again. Gives -ENOENT as jitdump_move_code() does. */
JITDUMP_API int jitdump_patch_code(struct jitdump_writer *writer, const void *start, size_t offset,
				   size_t length, const void *bytes);

/* The function at `start` will not run again: profilers stop giving its name to that memory. Also
 * unregisters its CFI and frees what the writer kept about it. An unknown address is ignored. */
JITDUMP_API void jitdump_release_code(struct jitdump_writer *writer, const void *start);

/* ---- Events ---- */

enum jitdump_event_kind {
	JITDUMP_EVENT_OTHER = 0, /* a kind of your own, which `name` gives */
	JITDUMP_EVENT_GC = 1,
	JITDUMP_EVENT_DEOPTIMISATION = 2,
	JITDUMP_EVENT_CACHE_FLUSH = 3 /* generated code was thrown away */
};

/* The event concerns the whole process, as a pause of all threads does. */
#define JITDUMP_EVENT_ALL_THREADS 0x1u

/* Something that happened at one moment, a mark, or for some time, a span. */
struct jitdump_event {
	size_t size;
	uint32_t kind; /* enum jitdump_event_kind */
	uint32_t tid;  /* as gettid() returns it; default: the calling thread */
	/* Events of one kind and name are summed up together: "minor", "major". It is optional,
	 * except for JITDUMP_EVENT_OTHER. */
	const char *name;
	/* The function that it concerns, if any: an address in its code, which is not yet released,
	 * and its name, which is used if no code was written there. */
	const void *address;
	const char *function;
	const char *detail; /* free text about this one event, such as its reason; optional */
	/* Times from jitdump_now(). `end` defaults to now, and `start` to `end`, which is a mark.
	 */
	uint64_t start;
	uint64_t end;
	uint64_t flags;
};

/* The time on the dump's clock, or 0 while the writer is off. It takes no lock. */
JITDUMP_API uint64_t jitdump_now(const struct jitdump_writer *writer);

/* Call it once for each event, when it has ended. It takes one system call. */
JITDUMP_API int jitdump_write_event(struct jitdump_writer *writer,
				    const struct jitdump_event *event);

/* ---- Interpreters ----
 *
 * One piece of machine code runs every interpreted function, so its address names none of them.
 * Say where its frames hold a value that identifies the function, and what each value means.
 * jitperf then reads the value from each sample's stack. Stock perf shows the interpreter.
 *
 * Values belong to the writer, so two engines may use the same ones. They are all forgotten when
 * the writer is turned off or closed, and when a call below fails to write, because a profiler
 * could no longer trust them. A forked child inherits what its parent has described.
 */

enum jitdump_location_kind {
	JITDUMP_NOWHERE = 0,
	JITDUMP_IN_REGISTER = 1, /* `reg`; in a frame that has called, it must be callee-saved */
	JITDUMP_IN_SLOT = 2	 /* the 64-bit word on the stack at `reg` + `offset` */
};

struct jitdump_location {
	uint32_t kind;
	int32_t reg; /* JITDUMP_REG_FP, JITDUMP_REG_SP or a DWARF number; see jitdump_register */
	int32_t offset;
};

struct jitdump_interpreter {
	size_t size;
	/* Generated or native code. Leave out the parts that build and remove the frame, where the
	 * locations hold something else. A caller is inside if its call instruction is. */
	const void *start;
	size_t length;

	struct jitdump_location function; /* the value that identifies the running function */
	struct jitdump_location position; /* how far that function has come; optional */
	/* Used in place of `position` when the sample interrupted this very code; optional. */
	struct jitdump_location running_position;
	uint32_t position_shift; /* a position is shifted right by this many bits, to drop a tag */
	uint64_t flags;		 /* none yet */
};

/*
 * Describes one range of an interpreter's code; call it for each. If the code is generated, write
 * it with jitdump_write_code() first. The description lasts until different code is written over
 * the range, or until the range is described again.
 *
 * With `running_position` alone, the code is a handler that the interpreter calls. It keeps its own
 * name, and while it runs it holds the position of that caller. With no location at all, the
 * description just ends.
 */
JITDUMP_API int jitdump_write_interpreter(struct jitdump_writer *writer,
					  const struct jitdump_interpreter *interpreter);

/* A function that is interpreted. */
struct jitdump_bytecode {
	size_t size;
	const char *name;
	const char *file; /* NULL if unknown; also the first line's file, if that is NULL */

	uint64_t value;	      /* what the function's frames hold */
	uint64_t value_count; /* for a range of values that starts there; default: 1 */

	/* A frame is at the offset (position >> position_shift) - first_position. If that is not
	 * below `length`, or comes before the first of `lines`, the frame's line is unknown. */
	uint64_t first_position;
	size_t length;			  /* below 1 GiB */
	const struct jitdump_line *lines; /* by ascending offset */
	size_t line_count;
	uint64_t flags; /* none yet */
};

/* From now, these values mean this function. Call it before the function first runs. It supersedes
 * what the values meant before. It takes one system call, and the writer keeps nothing. */
JITDUMP_API int jitdump_write_bytecode(struct jitdump_writer *writer,
				       const struct jitdump_bytecode *bytecode);

/* As jitdump_write_bytecode() for each of an array, but with one system call, and all or nothing.
 * Every element must have the same `size`. */
JITDUMP_API int jitdump_write_bytecodes(struct jitdump_writer *writer,
					const struct jitdump_bytecode *bytecodes, size_t count);

struct jitdump_bytecode_move {
	uint64_t from; /* the function's first value */
	uint64_t to;
};

/*
 * Gives functions new values, in the array's order and with one system call. Call it before frames
 * hold the new values. The old ones keep their meaning until they are superseded, so frames may be
 * updated later. A `first_position` that lies in the function's range of values moves with it. If
 * `from` is no function's first value, `to` becomes unknown.
 */
JITDUMP_API int jitdump_move_bytecode(struct jitdump_writer *writer,
				      const struct jitdump_bytecode_move *moves, size_t count);

/* From now, the `count` values that start at `value` mean nothing. This is needed only if they may
 * come to stand for a function that is not written. */
JITDUMP_API int jitdump_release_bytecode(struct jitdump_writer *writer, uint64_t value,
					 uint64_t count);

/* ---- Names from the source ---- */

/* A source map (ECMA-426), which leads from a generated script to the files that it was made of. */
struct jitdump_source_map {
	size_t size;	  /* sizeof(struct jitdump_source_map) */
	const char *file; /* the script, as line tables name it */
	const char *path; /* of the map, which its sources are relative to; NULL if it is inline */
	/* The map's JSON, or a data: URL. Without one, the script has no map from now on. */
	const char *map;
	size_t map_size;
	/* The script in UTF-8, or NULL. With it, readers can tell that a map is stale. */
	const char *text;
	size_t text_size;
	/* If a loader has compiled `file` in memory: the file's own text, or NULL. It is used if
	 * the map names `file` as a source, without its content. */
	const char *source;
	size_t source_size;
	size_t error; /* without a map: 0, or the errno value that says why, for a warning */
};

/* Applies to the script's functions that are written from now on. Their lines need columns, and a
 * name that ends in " FILE:LINE:COLUMN" is translated too. */
JITDUMP_API int jitdump_write_source_map(struct jitdump_writer *writer,
					 const struct jitdump_source_map *map);

/* Gives a thread of this process a name of any length; the kernel keeps only 15 bytes. `tid` is as
 * gettid() returns it, or 0 for the calling thread. */
JITDUMP_API int jitdump_name_thread(struct jitdump_writer *writer, uint32_t tid, const char *name);

/* ---- Call frame information ----
 *
 * Tell the builder what each instruction did to the stack. `at` is the offset just AFTER that
 * instruction, and never decreases. A new builder describes a function that leaves the stack alone.
 *
 * The first error sticks, and jitdump_write_code() returns it, so steps need no checks. A NULL
 * builder gives -ENOMEM. One thread at a time may change a builder; many may write code with it.
 */

/* The values are ELF's e_machine. */
enum jitdump_arch {
	JITDUMP_ARCH_HOST = 0,
	JITDUMP_ARCH_X86_64 = 62,
	JITDUMP_ARCH_AARCH64 = 183
};

/* Registers go by their DWARF numbers, which on x86-64 differ from those in instructions. */
enum jitdump_register {
	JITDUMP_REG_CFA = -4, /* as a base only: the caller's stack pointer before its call */
	JITDUMP_REG_RA = -3,  /* the return address; x30 on AArch64 */
	JITDUMP_REG_FP = -2,  /* rbp or x29 */
	JITDUMP_REG_SP = -1,

	JITDUMP_X86_RAX = 0,
	JITDUMP_X86_RDX,
	JITDUMP_X86_RCX,
	JITDUMP_X86_RBX,
	JITDUMP_X86_RSI,
	JITDUMP_X86_RDI,
	JITDUMP_X86_RBP,
	JITDUMP_X86_RSP,
	JITDUMP_X86_R8,
	JITDUMP_X86_R9,
	JITDUMP_X86_R10,
	JITDUMP_X86_R11,
	JITDUMP_X86_R12,
	JITDUMP_X86_R13,
	JITDUMP_X86_R14,
	JITDUMP_X86_R15,

	JITDUMP_AARCH64_X0 = 0, /* add N for xN */
	JITDUMP_AARCH64_V0 = 64 /* add N for vN */
};

JITDUMP_API int jitdump_cfi_create(enum jitdump_arch arch, struct jitdump_cfi **cfi);
JITDUMP_API void jitdump_cfi_destroy(struct jitdump_cfi *cfi);
/* Forgets all steps and any error, ready for the next function. */
JITDUMP_API void jitdump_cfi_reset(struct jitdump_cfi *cfi);

/* The stack grew by `bytes`, or shrank if that is negative. Also for a push of a temporary. */
JITDUMP_API int jitdump_cfi_grow(struct jitdump_cfi *cfi, uint32_t at, int32_t bytes);
/* The caller's `reg` was stored at sp + offset, or is back in its register. */
JITDUMP_API int jitdump_cfi_save(struct jitdump_cfi *cfi, uint32_t at, int reg, int32_t offset);
JITDUMP_API int jitdump_cfi_restore(struct jitdump_cfi *cfi, uint32_t at, int reg);
/* Both at once, in a slot of 8 bytes on x86-64 and 16 on AArch64. */
JITDUMP_API int jitdump_cfi_push(struct jitdump_cfi *cfi, uint32_t at, int reg);
JITDUMP_API int jitdump_cfi_pop(struct jitdump_cfi *cfi, uint32_t at, int reg);

/* reg = sp + offset, and it stays so until it is restored. Meanwhile sp may change unannounced. */
JITDUMP_API int jitdump_cfi_set_frame_pointer(struct jitdump_cfi *cfi, uint32_t at, int reg,
					      int32_t offset);
/* sp = that frame pointer + offset. x86's `leave` is this with 0, then a pop. */
JITDUMP_API int jitdump_cfi_set_stack_pointer(struct jitdump_cfi *cfi, uint32_t at, int32_t offset);

/* For code after an epilogue: remember the frame before the epilogue's first step, and recall it
 * after its `ret`. One frame is remembered, and can be recalled any number of times. */
JITDUMP_API int jitdump_cfi_remember(struct jitdump_cfi *cfi);
JITDUMP_API int jitdump_cfi_recall(struct jitdump_cfi *cfi, uint32_t at);
/* From `at` there is no frame, as on entry: for a second entry point or an out-of-line stub. */
JITDUMP_API int jitdump_cfi_clear_frame(struct jitdump_cfi *cfi, uint32_t at);

/* The usual prologues. N is what the first instruction takes from the stack. */
enum jitdump_frame {
	/* push rbp (N is 8); mov rbp, rsp        stp x29, x30, [sp, #-N]!; mov x29, sp */
	JITDUMP_FRAME_POINTER = 1,
	/* sub rsp, N                             str x30, [sp, #-N]! */
	JITDUMP_FRAME_FIXED = 2
};

/* One of those prologues ends at `at`. */
JITDUMP_API int jitdump_cfi_prologue(struct jitdump_cfi *cfi, uint32_t at, enum jitdump_frame frame,
				     int32_t bytes);
/* A plain `ret` ends at `at`, and the instruction before it removed the whole frame. What follows
 * has the frame again. */
JITDUMP_API int jitdump_cfi_epilogue(struct jitdump_cfi *cfi, uint32_t at);

/* For frames that the steps above cannot describe. From `at`, the CFA is base + offset, or the word
 * at base + offset, plus `addend`. Defining it from sp also tells how deep the stack is. */
JITDUMP_API int jitdump_cfi_define_cfa(struct jitdump_cfi *cfi, uint32_t at, int base,
				       int32_t offset);
JITDUMP_API int jitdump_cfi_load_cfa(struct jitdump_cfi *cfi, uint32_t at, int base, int32_t offset,
				     int32_t addend);
/* From `at`, the caller's `reg` is base + offset, or the word at base + offset. */
JITDUMP_API int jitdump_cfi_define_register(struct jitdump_cfi *cfi, uint32_t at, int reg, int base,
					    int32_t offset);
JITDUMP_API int jitdump_cfi_load_register(struct jitdump_cfi *cfi, uint32_t at, int reg, int base,
					  int32_t offset);
/* From `at`, the caller's `reg` is lost. With JITDUMP_REG_RA: the stack ends here. */
JITDUMP_API int jitdump_cfi_lose_register(struct jitdump_cfi *cfi, uint32_t at, int reg);

/* `.eh_frame_hdr` takes this many bytes at the end of what jitdump_cfi_encode() gives. */
#define JITDUMP_CFI_HEADER_SIZE 20

/* For those who need the tables themselves: `.eh_frame`, then `.eh_frame_hdr`, valid when placed
 * `length`, rounded up to 8, after the function's start. *size is the capacity of `data` before the
 * call and the tables' size after it, also when -ERANGE says that they did not fit. */
JITDUMP_API int jitdump_cfi_encode(const struct jitdump_cfi *cfi, size_t length, void *data,
				   size_t *size);

#ifdef __cplusplus
}
#endif

#endif
