/* The catalog holds every dump of a recording, and gives each function in them the name of a
 * DSO. */
#ifndef SESSION_CATALOG_CATALOG_H
#define SESSION_CATALOG_CATALOG_H

#include "session/catalog/dump_clock.h"
#include "session/catalog/late_loads.h"
#include "session/dump/function_list.h"
#include "session/dump/text_map.h"
#include "session/search/options.h"

/* A function of a dump, with what makes the name of its DSO unique. */
struct jit_code {
	struct jit_function *function;
	const struct jit_source *source;
	size_t id;			   /* unique in the catalog, and below its `code_count` */
	uint32_t repeats;		   /* how many earlier functions had this pid and index */
	const struct jit_code *moved_from; /* the same function at its previous address, or NULL */
};

enum jit_source_state {
	SOURCE_WHOLE,
	SOURCE_CUT_OFF,	   /* it was read, but ends inside a record or in garbage */
	SOURCE_MISSING,	   /* a marker names it, but it was not found */
	SOURCE_EMPTY,	   /* its writer never flushed it */
	SOURCE_UNREADABLE, /* permission was denied, or the file is not a dump */
	SOURCE_OTHER_RUN,  /* the file was written by an earlier or later program */
};

/* A source of JIT functions: a dump, or a text map that stands in for one. `state` is final only
 * after the session has run. */
struct jit_source {
	const char *path; /* where it was found, or else the recorded path */
	enum jit_source_state state;
	bool unmarked;	       /* the recording has no marker for it */
	bool is_read_code;     /* see read_code.h */
	bool untimed;	       /* its times could not be matched with the recording's */
	size_t ambiguous;      /* how many functions are marked ambiguous because of that */
	const char *text_map;  /* the path of a text map that adds functions, or NULL */
	struct jit_dump *dump; /* NULL if neither the dump nor a text map could be read */
	const char *folder;    /* where the DSOs of its functions belong; an absolute path */
	struct stat status;
	struct clock_match match;
	uint32_t pid;		/* as in the dump's file name */
	uint32_t mapped_by;	/* the pid that the recording has for the process */
	uint64_t mapped_at;	/* the marker's time; 0 if it was mapped before the recording */
	uint64_t device, inode; /* from the marker, or 0 */
	bool growing;		/* its process may still write to it */
	uint64_t followed_in;	/* one more than the round in which it was last read */
	/* In the order of loading. A plain function's is NULL until jit_source_code() makes it. */
	ARRAY(struct jit_code *_Atomic) codes;
	size_t first_id;
	size_t indexed; /* for plain functions: how many of `codes` are in the catalog's `by_index`
			 */
	struct arena arena;	 /* under speculation_lock() */
	struct late_loads *late; /* NULL unless its runtime reports code late */
};

/* Set the first five fields, and zero the rest. */
struct jit_catalog {
	const struct session_options *options;
	struct target target;
	struct recording_clock clock;
	bool live;	 /* the recording is still being made, so dumps grow */
	bool has_stacks; /* samples hold copies of the stack, so DSOs need unwinding rules */
	ARRAY(struct jit_source *) sources;
	size_t code_count;
	ARRAY(struct jit_code *) codes; /* those that were made when they were listed */
	struct interner by_marker;
	struct table by_file, by_index;
	struct table by_pid; /* of struct pid_functions */
	size_t indexed;	     /* how many of `codes` are in `by_index` */
	struct arena arena;
};

void jit_catalog_deinit(struct jit_catalog *catalog);
/* The latest code that a process gave this index, or NULL. */
const struct jit_code *jit_catalog_code(struct jit_catalog *catalog, uint64_t pid, uint64_t index);

/* Unless the source grows, any thread may call these two. */
struct jit_code *jit_source_code(struct jit_source *source, size_t number);
struct jit_outline jit_source_outline(const struct jit_source *source, size_t number);

/* To make a source, call this, set its dump, perhaps call jit_catalog_fill(), and then call
 * jit_catalog_list(), which adds its functions to the catalog. */
struct jit_source *jit_catalog_add(struct jit_catalog *catalog, const char *path, uint32_t pid,
				   uint64_t mapped_at);
/* Adds to the source the functions that the text map has and the dump lacks. */
void jit_catalog_fill(struct jit_catalog *catalog, struct jit_source *source,
		      const struct text_map *map, const char *path);
void jit_catalog_list(struct jit_catalog *catalog, struct jit_source *source);
/* Adds and lists a copy of another catalog's source. The copy takes over the dump. */
struct jit_source *jit_catalog_adopt(struct jit_catalog *catalog, struct jit_source *other);
/* These empty one list of functions, or all. The codes that have been made stay usable. */
void jit_source_forget_list(struct jit_source *source);
void jit_catalog_forget_lists(struct jit_catalog *catalog);
/* The latest source that was listed with this file, or NULL. */
struct jit_source *jit_catalog_find(const struct jit_catalog *catalog, const struct stat *status);
/* Returns NULL, without a warning, if the map cannot be read or trusted. If `born` is not 0, the
 * process started during the recording, and a map from before the recording is refused too. */
struct text_map *jit_catalog_read_map(const struct jit_catalog *catalog, const char *path,
				      uint64_t born);
/* Reads the functions that a growing dump has gained. Set `is_last` for the final reading. */
void jit_catalog_follow(struct jit_catalog *catalog, struct jit_source *source, bool is_last);
/* For a runtime that reports code late; see late_loads.h. Moves the functions from the index
 * `first` on to earlier times, and sorts them again. Functions that are read later get the same
 * treatment. Call it once. */
void jit_source_backdate(struct jit_source *source, size_t first);
/* Gives the function's DSO a name that no earlier DSO has had. */
void jit_catalog_rename(struct jit_catalog *catalog, struct jit_code *code);

/* Whether the function is known from a text map, with or without its code. */
static inline bool jit_code_is_from_text_map(const struct jit_code *code)
{
	return code->function->is_from_text_map || code->source->is_read_code;
}

/* Appends FOLDER/jitted-PID-INDEX.so and a NUL. A repeated index, as after a move, adds -N. A
 * part or a patched version has the file name of its function, so that views which sort by that
 * name give it no row of its own. It lies in FOLDER/jitted-pieces/INDEX.PATCHES. */
void jit_code_path(const struct jit_code *code, const char *folder, struct buffer *out);
bool is_jit_code_path(const char *path);
/* For such a path: where INDEX.PATCHES begins, or NULL; and FOLDER, allocated. */
const char *jit_code_path_piece(const char *path);
char *jit_code_path_folder(const char *path);
/* Inject removes the markers, and an injected recording must not get its dumps back without them.
 */
bool recording_is_injected(const struct recording *recording);
/* Appends FOLDER/jitted-interpreted-BUILD_ID.so and a NUL: the DSO of an interpreted function. */
void interpreted_dso_path(const char *folder, const struct build_id *id, struct buffer *out);
bool is_interpreted_dso_path(const char *path);
/* Appends FOLDER/jitted-undumped-ADDRESS-BUILD_ID.so and a NUL, for code that is in no dump. */
void undumped_dso_path(const char *folder, uint64_t address, const struct build_id *id,
		       struct buffer *out);

#endif
