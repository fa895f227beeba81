/* Finds the dumps that a recording points to, and names the DSO of each function in them. */
#ifndef SESSION_CATALOG_H
#define SESSION_CATALOG_H

#include "session/jit/dump.h"
#include "session/session.h"

/* A function, as a file that can be mapped. */
struct jit_code {
	struct jit_function *function;
	const struct jit_source *source;
	size_t id;	  /* its place among the catalog's */
	uint32_t repeats; /* the earlier files with this pid and index */
};

enum jit_source_state {
	SOURCE_WHOLE,
	SOURCE_CUT_OFF,	   /* read, but it ends inside a record or in garbage */
	SOURCE_MISSING,	   /* a marker names it, and it is nowhere */
	SOURCE_EMPTY,	   /* its writer never flushed it */
	SOURCE_UNREADABLE, /* for want of permission, or it is no dump */
	SOURCE_OTHER_RUN,  /* a later program or run has written over it */
};

/* What went wrong with it is known when the session has run. */
struct jit_source {
	const char *path; /* where it was found, or else as recorded */
	enum jit_source_state state;
	bool unmarked;	       /* the recording has no marker for it */
	bool untimed;	       /* its times could not be matched with the recording's */
	size_t ambiguous;      /* the functions that are marked so for that reason */
	const char *text_map;  /* the path of one that names what the dump lacks, or NULL */
	struct jit_dump *dump; /* NULL if it could not be read */
	const char *folder;    /* absolute */
	uint32_t pid;	       /* the one in its name */
	bool growing;	       /* its process may still write to it */
	uint64_t followed_in;  /* the round in which it was last read, from 1 */
	ARRAY(struct jit_code *) codes;
};

/* All zeros but for the first four fields is an empty catalog. */
struct jit_catalog {
	const struct session_options *options;
	struct target target;
	bool live;	 /* the recording is still being made, so dumps grow */
	bool has_stacks; /* its samples hold copies of the stack, which need unwinding rules */
	ARRAY(struct jit_source *) sources;
	ARRAY(struct jit_code *) codes;
	struct interner by_path;
	struct table by_index;
	struct arena arena;
};

void jit_catalog_deinit(struct jit_catalog *catalog);

/* Takes the path of any mapping, and gives NULL unless it is that of a dump. A dump is read once;
 * if it cannot be, a warning says so. */
struct jit_source *jit_catalog_open(struct jit_catalog *catalog, const char *mapped_path);
/* Adds what a growing dump has gained. After `is_last` it no longer grows. */
void jit_catalog_follow(struct jit_catalog *catalog, struct jit_source *source, bool is_last);
/* Gives a function's file a name that none has had. */
void jit_catalog_rename(struct jit_catalog *catalog, struct jit_code *code);

/* Appends FOLDER/jitted-PID-INDEX.so and a NUL. A repeated index, as after a move, adds -N. */
void jit_code_path(const struct jit_code *code, const char *folder, struct buffer *out);
bool is_jit_code_path(const char *path);

#endif
