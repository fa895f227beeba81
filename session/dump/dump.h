/* Reads a jitdump file into a list of functions. The quirks of every producer are handled behind
 * this interface. */
#ifndef SESSION_DUMP_DUMP_H
#define SESSION_DUMP_DUMP_H

#include "genelf/genelf.h"
#include "os/file.h"
#include "session/dump/records/reader.h"

/* Some runtimes copy a stub of up to this size for each function, so that it has a name. The rules
 * of such a stub are derived once. */
#define JIT_COPIED_STUB_SIZE 2048

struct arena;
struct attachment;
struct derive_input;
struct jit_dump;
struct text_map;
struct text_map_function;

/* A change to a function's bytes. */
struct jit_patch {
	uint32_t number;  /* from 1, for each load */
	uint32_t offset;  /* private, as are the last three fields */
	uint64_t address; /* of the function, when it was patched */
	struct span bytes;
	struct jit_patch *previous;
	const uint8_t *_Atomic result; /* all of the code after it, once that was asked for */
};

/* Code at one address. A move or a patch adds another function, which shares the load's contents.
 */
struct jit_function {
	struct jit_dump *dump;
	const char *name; /* never empty */
	/* As it was loaded. May be empty; zeros if the dump omits the bytes; does not wrap around.
	 */
	struct span code;
	uint64_t address;
	uint64_t time; /* as in the dump, unless jit_source_backdate() has changed it */
	uint64_t index;
	uint32_t pid, tid;     /* as the dump has them */
	uint64_t load_address; /* where the code was when its bytes were copied */
	size_t load_offset;    /* the offset of the load record; the same for moves and repeats */
	bool is_from_text_map; /* its code is then all zeros */
	bool is_ambiguous;
	bool is_patch;		 /* its own record is a patch, not a load or a move */
	struct jit_patch *patch; /* the latest, or NULL */

	/* Private: the offsets of its records, and what has been decoded from them. */
	size_t record_offset, debug_offset, unwinding_offset; /* 0 if absent */
	struct jit_details *details;
};

/* Maps the file, and indexes its loads and moves. A file with no usable header is an error. Later
 * damage gives one warning, and the functions before it are kept. The observer must outlive the
 * dump. */
struct error *jit_dump_create(const char *path, struct target target,
			      const struct observer *observer, struct jit_dump **dump);
/* The same for a dump inside a recording, which must outlive it. `path` is only for messages. With
 * `is_growing`, it works as jit_dump_create_growing() does. */
struct error *jit_dump_create_attached(const struct attachment *attachment, const char *path,
				       bool is_growing, struct target target,
				       const struct observer *observer, struct jit_dump **dump);
void jit_dump_destroy(struct jit_dump *dump);

/* For a file that is still being written. It has no functions until jit_dump_follow() is called. */
struct jit_dump *jit_dump_create_growing(const char *path, struct target target,
					 const struct observer *observer);
/* Appends the functions that the file has gained, in the file's order. A cut record or a bad header
 * is reported only if `is_last`, because the writer may still complete it. */
struct error *jit_dump_follow(struct jit_dump *dump, bool is_last);
/* Shrinks the dump to `functions`, which are copies of some of its own, and frees the bytes that
 * only the others need. It also drops the side events before `event_offset`. Every pointer into the
 * dump becomes invalid. */
void jit_dump_keep(struct jit_dump *dump, const struct jit_function *const *functions, size_t count,
		   size_t event_offset);
/* Makes the next use of the side file read what it has gained. The dump is not read. */
void jit_dump_follow_side_file(struct jit_dump *dump);
/* Whether the last jit_dump_follow() found another file at the path. */
bool jit_dump_was_replaced(const struct jit_dump *dump);
/* Whether the bytes read so far end inside the header or a record. */
bool jit_dump_is_incomplete(const struct jit_dump *dump);
/* Whether the writer may hold further records in a buffer. That is so for an incomplete dump, and
 * for one that was incomplete before and whose last block happens to end with a record. */
bool jit_dump_is_buffered(const struct jit_dump *dump);

/* Whether the dump is incomplete, or has bytes that are not records. */
bool jit_dump_is_damaged(const struct jit_dump *dump);
void jit_dump_set_observer(struct jit_dump *dump, const struct observer *observer);

/* Adds the text map's functions that the dump lacks, and returns their number. They get the time 0,
 * until a line overlaps one of the dump's functions; from there on they get the time of the dump's
 * last function. Call it before jit_dump_functions(). */
size_t jit_dump_fill(struct jit_dump *dump, const struct text_map *map, uint32_t pid);
/* Adds a function that is known only from a line of a text map. Call jit_sort_functions() after
 * adding the last. */
void jit_dump_add_line(struct jit_dump *dump, const struct text_map_function *line, uint32_t pid,
		       uint64_t time, bool is_ambiguous);
void jit_sort_functions(struct jit_dump *dump);
/* Renames the function to `shown_name` followed by JIT_AMBIGUOUS_MARK. */
void jit_function_mark_ambiguous(struct jit_function *function, const char *shown_name);

/* NULL if the dump is a file of its own. */
const struct attachment *jit_dump_attachment(const struct jit_dump *dump);
const char *jit_dump_side_file_path(struct jit_dump *dump);
const struct stat *jit_dump_status(const struct jit_dump *dump);
/* The bytes that have been mapped so far. */
size_t jit_dump_size(const struct jit_dump *dump);
/* The time in the header. */
uint64_t jit_dump_creation_time(const struct jit_dump *dump);
/* Whether the side file has any of the events of side_event.h. */
bool jit_dump_has_side_events(struct jit_dump *dump);
/* Whether any of those events is about an interpreter. */
bool jit_dump_has_interpreters(struct jit_dump *dump);
/* Whether the side file has something that DSOs cannot hold: interpreters or names of threads. */
bool jit_dump_outlives_inject(struct jit_dump *dump);
/* Finds the times of the first and last functions or, if there are none, of the first and last side
 * events. Returns false if there are neither. */
bool jit_dump_time_span(struct jit_dump *dump, uint64_t *first, uint64_t *last);
/* Whether the header says that times are counts of the cycle counter instead of CLOCK_MONOTONIC. */
bool jit_dump_counts_cycles(const struct jit_dump *dump);
/* What the producer adds to every line's address, judged by the dump's contents. */
unsigned jit_dump_line_bias(struct jit_dump *dump);
/* Without this, jit_function_derive_rules() does nothing. */
void jit_dump_allow_derived_rules(struct jit_dump *dump);
bool jit_dump_allows_derived_rules(const struct jit_dump *dump);
/* Copies of all the functions, in the order of function_list.h. */
struct jit_function *jit_dump_functions(struct jit_dump *dump, size_t *count);

/* Opens the side file, and gives each part among the functions from the number `first` on the name
 * of its function. Call it before the next four are called for those functions. */
void jit_dump_link_parts(struct jit_dump *dump, size_t first);
struct genelf_kind jit_function_kind(const struct jit_function *function);
/* For a part of a split function: that function's index, and its latest version. Otherwise 0 and
 * NULL. The version is NULL too if the dump lacks it. */
uint64_t jit_function_part_of(const struct jit_function *function);
const struct jit_function *jit_function_owner(const struct jit_function *function);
/* What the function's rules are derived from. They do not change with its own patches, since a
 * patched entry says nothing about the frames that are still running. */
struct derive_input jit_function_derive_input(const struct jit_function *function);

/* Returns `function->code` with its patches, and counts its pages so that they do not pile up in
 * resident memory. Equal patched code has equal pointers. */
struct span jit_function_code(const struct jit_function *function);
/* Decodes the CFI that the runtime supplied into `out`, in normal form. Malformed CFI leaves it
 * empty, with one warning for each dump. Returns false if the function has no CFI at all, or if
 * speculative work has given up. */
bool jit_function_supplied_cfi(const struct jit_function *function, struct buffer *out);
/* The .eh_frame for the function's DSO: the supplied CFI, and what has been added to it. */
struct span jit_function_eh_frame(struct jit_function *function);
/* For inject: adds derived rules to the DSO's .eh_frame, where the supplied CFI has none. */
void jit_function_derive_rules(struct jit_function *function);
/* The function's name, translated by its script's source map. */
const char *jit_function_source_name(struct jit_function *function);
/* Everything that goes into the function's DSO: its code, CFI, lines and inlined calls. Names and
 * lines are translated by source maps. */
const struct genelf_function *jit_function_describe(struct jit_function *function);
/* Once this has returned true, any thread may call jit_function_decode_sources(). It returns false
 * if the dump has source maps. */
bool jit_dump_prepare_decoding(struct jit_dump *dump);
/* Decodes only the lines and inlined calls, into the caller's arena. Returns false, without a
 * warning, if they are damaged. */
bool jit_function_decode_sources(const struct jit_function *function, struct arena *arena,
				 struct genelf_function *description);

/* Whether the function has no CFI, and is known to have a frame record at every call. */
bool jit_function_calls_from_frame(const struct jit_function *function);
bool jit_function_has_inlines(const struct jit_function *function);

/* Whether the unwinding record covers a whole object, whose functions are loaded after it. */
bool jit_unwinding_is_shared(const struct jit_dump *dump, const struct jit_unwinding *unwinding);
/* The address that the .eh_frame of such a record had in the process. */
uint64_t jit_shared_address(const struct jit_function *function,
			    const struct jit_unwinding *unwinding);

#endif
