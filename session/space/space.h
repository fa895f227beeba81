/* The processes and threads of a recording, and what is mapped in each, at the current record. */
#ifndef SESSION_SPACE_SPACE_H
#define SESSION_SPACE_SPACE_H

#include "base/table.h"
#include "session/space/deferred.h"
#include "session/space/interpreters.h"

/* Cached look-ups are grouped by what they found. New JIT code invalidates some groups far more
 * often than others. */
enum lookup_kind {
	LOOKUP_ELSEWHERE,
	LOOKUP_IN_FUNCTION,
	LOOKUP_IN_FILE,
	LOOKUP_KINDS = 4,
};

/* One program in one process. It ends at an exec or when its pid is reused, but not at its exit,
 * because samples may follow the exit. */
struct process {
	struct space *space;
	uint32_t pid;
	uint32_t runtimes; /* those whose files it maps; see runtime_bit() */
	bool ended;
	bool has_forked;
	/* Whether its first thread has exited, and how many others the recording has mentioned and
	 * not shown to exit. Only exits.c notes exits. */
	bool has_exited;
	int32_t more_threads;
	bool has_code_memory;	/* it has executable memory with no file behind it */
	bool has_jit_files;	/* it maps DSOs that inject wrote */
	bool reports_code_late; /* its runtime does; see catalog/late_loads.h */
	bool untimed;  /* its dump has no usable times, so all functions are loaded at once */
	uint64_t born; /* the time of its fork or exec; 0 if before the recording */
	const struct process *self;	/* itself; in a snapshot, the process that it shows */
	const struct process *ancestor; /* the first process in its chain of forks, or itself */
	const struct process *origin;	/* what it was forked from or replaced by exec, or NULL */
	struct range_map mappings;
	struct range_map functions; /* JIT code, on top of the mappings; see range_mapping() */
	struct interpreters interpreters;
	bool has_side_files;	 /* the timeline replays some into it; a child inherits none */
	uint64_t latest_mapping; /* the `order` of the last change to `mappings` */
	uint64_t latest_change;	 /* the same for `mappings` and `functions` together */
	/* A cached look-up is valid while the version of its kind is unchanged. Versions are unique
	 * in a space, and each is its kind modulo LOOKUP_KINDS. */
	uint64_t versions[LOOKUP_KINDS];
	struct process *snapshot; /* see snapshot.h; whatever changes the maps must clear it */
};

struct thread {
	uint32_t pid, tid;
	const char *comm;	  /* its current name; equal names have equal pointers */
	const char *kernel_comm;  /* the same, unless its runtime has a longer name for it */
	const char *runtime_name; /* the last that its runtime gave it, or NULL */
	/* `comm` without the thread's number; NULL unless its runtime names threads. */
	const char *pool;
	bool named;	 /* the name comes from the recording */
	bool has_exited; /* known only in a live session, or to exits.c */
	struct process *process;
};

struct space;

struct space *space_create(void);
void space_destroy(struct space *space);
/* These remove the JIT code and the interpreters, from one process or from all. */
void process_forget_functions(struct process *process);
void space_forget_functions(struct space *space);

struct process *space_kernel(struct space *space);
struct process *space_find_process(struct space *space, uint32_t pid);
/* These create the process or thread if the recording has not mentioned it. */
struct process *space_process(struct space *space, uint32_t pid);
struct thread *space_thread(struct space *space, uint32_t pid, uint32_t tid);

void space_rename(struct space *space, struct thread *thread, const char *comm);
/* For a name from the thread's runtime. */
void space_give_full_name(struct space *space, struct thread *thread, const char *name);
/* Sets `comm` and `pool`, until the next change of name. */
void space_show_name(struct space *space, struct thread *thread, const char *name);
void space_exec(struct space *space, uint32_t pid);
/* Starts a thread, or a process if `pid` is not the parent's. */
void space_fork(struct space *space, const struct thread *parent, uint32_t pid, uint32_t tid,
		bool inherit_memory);

/* The JIT function at an address, or else the mapping, or NULL. See lookup.h for a cached form. */
const struct mapping *process_mapping_at(const struct process *process, uint64_t address);
/* The same, with the part of it that is still mapped. Valid until the process changes. */
const struct range *process_range_at(const struct process *process, uint64_t address);

/* Keeps a copy of the mapping, numbers it and puts it into the process. */
const struct mapping *process_map(struct process *process, const struct mapping *mapping);
/* The same for a JIT function's stand-in; see deferred.h. */
void process_map_function(struct process *process, struct range range);
/* Removes the JIT functions and interpreters in a range. */
void process_remove_code(struct process *process, uint64_t start, uint64_t end);

/* For compaction: adds a process with the flags of `other`, no mappings, and itself as its
 * ancestor. */
struct process *space_add_like(struct space *space, const struct process *other);
struct mapping *space_keep_mapping(struct space *space, const struct mapping *mapping);
void space_visit_threads(struct space *space, void (*visit)(void *context, struct thread *thread),
			 void *context);

#endif
