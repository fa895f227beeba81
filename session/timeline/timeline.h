/* The timeline merges the functions of every dump with the recording's records, by time. */
#ifndef SESSION_TIMELINE_TIMELINE_H
#define SESSION_TIMELINE_TIMELINE_H

#include "base/heap.h"
#include "session/catalog/catalog.h"
#include "session/space/space.h"

/* A function that has become due. */
struct due_code {
	struct jit_source *source;
	size_t number; /* see jit_source_code() */
	struct process *process;
	uint32_t tid;
	uint64_t time;
};

/* Set the first four fields, and zero the rest. */
struct jit_timeline {
	const struct recording_clock *clock;
	const struct observer *observer;
	/* Is called for each process that gets a dump. */
	void (*attached)(void *context, struct jit_source *source, struct process *process);
	void *context;
	uint64_t start; /* the recording's first time */
	bool clock_reported;
	heap heap; /* of cursors, by the time of their next function */
	struct table cursors;
	struct table loaded_early; /* by cursor and code */
	struct due_code early;	   /* the function to load early, unless its `source` is NULL */
	struct arena arena;
};

void jit_timeline_deinit(struct jit_timeline *timeline);

/* Call it when a thread maps a dump's marker at `time`. Earlier functions are due at once. */
void jit_timeline_attach(struct jit_timeline *timeline, struct jit_source *source,
			 const struct thread *thread, uint64_t time);
/* Call it when the process turns out to have a runtime that reports code late. That may be before
 * or after it maps its dump. */
void jit_timeline_backdate(struct jit_timeline *timeline, const struct process *process,
			   uint64_t now);
/* Call it when the dump has gained functions. */
void jit_timeline_resume(struct jit_timeline *timeline, const struct jit_source *source);
/* The dump that the process, or else its ancestor, mapped last; or NULL. */
struct jit_source *jit_timeline_source_of(const struct jit_timeline *timeline,
					  const struct process *process);
/* Whether the dump has a function from that time or later. */
bool jit_timeline_reaches(const struct jit_timeline *timeline, const struct jit_source *source,
			  uint64_t time);

/* How far one process has come in one dump. */
struct dump_cursor;

/* The cursor of the dump that the process itself mapped last, or NULL. */
struct dump_cursor *jit_timeline_cursor_of(const struct jit_timeline *timeline,
					   const struct process *process);
/* That dump, if the process has loaded all of it and no other has mapped it; or NULL. */
struct jit_source *jit_timeline_used_up(const struct jit_timeline *timeline,
					const struct process *process);
/* Whether the cursor's next function is due by `time`, or is its first. */
bool jit_timeline_expects(const struct dump_cursor *cursor, uint64_t time);
/* The process ran code at `address`, where no function is at the time `now`. If a function is
 * loaded there before `horizon`, makes it due at once and returns true. */
bool jit_timeline_load_early(struct jit_timeline *timeline, struct dump_cursor *cursor,
			     uint64_t address, uint64_t now, uint64_t horizon);

/* Takes the earliest function that is due by `now`, if there is one. */
bool jit_timeline_next(struct jit_timeline *timeline, uint64_t now, struct due_code *load);
/* Call it at the recording's end. Warns about each dump whose functions all come after the end. */
void jit_timeline_report_unused(const struct jit_timeline *timeline);

/* The two below are for compaction. `new_processes` maps each process that stays to its copy. */

/* The index of the first function that one of those processes has yet to load, which may be the
 * number of functions. SIZE_MAX if none of them uses the dump. */
size_t jit_timeline_first_due(const struct jit_timeline *timeline, const struct jit_source *source,
			      const struct table *new_processes);
/* Copies their cursors to `timeline`. `source` must end with all the functions of `old_source` from
 * that index on. */
void jit_timeline_adopt(struct jit_timeline *timeline, struct jit_source *source,
			const struct jit_timeline *old, const struct jit_source *old_source,
			const struct table *new_processes);

#endif
