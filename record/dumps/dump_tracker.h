/* The recorded processes, and the files that they write about their code. */
#ifndef RECORD_DUMPS_DUMP_TRACKER_H
#define RECORD_DUMPS_DUMP_TRACKER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/table.h"
#include "record/code/code_reader.h"
#include "record/dumps/growing_file.h"
#include "record/dumps/growing_map.h"
#include "record/dumps/inner_threads.h"
#include "record/dumps/recorder_dir.h"
#include "record/dumps/running_program.h"
#include "record/dumps/stdio_buffer.h"

/* The folder of a dump or a text map. If only a container can see the folder, it is held open,
 * because it may disappear with the process. */
struct dump_dir {
	char *path; /* as the recorded process sees it; NULL if unset */
	int fd;	    /* -1 if the path works for the recorder too */
};

void dump_dir_deinit(struct dump_dir *dir);
/* The path by which the recorder reaches a file in the folder; allocated. */
char *dump_dir_path(struct dump_dir dir, const char *name);

/* A dump is tracked for as long as a process uses it: its writer, or a forked child. */
struct tracked_dump {
	size_t users;
	pid_t pid; /* the process whose stdio buffer is read, or 0 */
	struct dump_dir dir;
	char *name;
	bool is_ours; /* the recorder caused the dump, and will remove it */
	struct growing_file file, side_file;
	struct stdio_buffer buffered;
};

struct tracked_process {
	pid_t pid, inner_pid;
	time_t start;	    /* an older file cannot belong to this process */
	uint64_t exit_time; /* 0 unless it was seen to exit */
	uint64_t gone_at;   /* when it was found to be gone, or 0 */
	bool is_replaced;   /* another process has its pid now */
	bool is_watched;    /* it generates code, so its text map is looked for in every round */
	bool is_contained;  /* it has a mount namespace or a root of its own */
	bool is_attached;   /* the recorder turned its dump on while it ran */
	bool has_marker;
	uid_t untrusted_owner; /* if not 0, files of this user are not the process's */
	/* The runtime whose built-in dump writer the recorder turned on for the last dump, or
	 * NULL. */
	const struct runtime *turned_on;
	struct running_program program;
	ARRAY(struct tracked_dump *) dumps;
	number_list threads; /* see inner_threads.h */
	struct growing_map map;
	struct dump_dir map_dir;  /* where the text map was found */
	uint64_t born;		  /* the time of its last fork or exec, or 0 */
	struct code_reader *code; /* NULL until it has code memory or a text map */
};

/* To initialise it, set the first three fields and zero the rest. */
struct dump_tracker {
	time_t start;
	bool samples_others;	       /* not all processes are the command's */
	struct attachment_writer *out; /* NULL if the files are only to be removed */

	ARRAY(struct recorder_dir *) recorder_dirs; /* owned by the tracker */
	ARRAY(struct tracked_process *) processes;
	ARRAY(struct tracked_dump *) dumps;
	struct table by_pid;
	struct dump_bases bases;
	struct code_readers code_readers; /* without a target, no code is read */
	size_t dump_count;		  /* of all dumps so far; numbers their attachments */
};

void dump_tracker_deinit(struct dump_tracker *tracker);
/* Returns NULL for an unknown pid. */
struct tracked_process *dump_tracker_find(const struct dump_tracker *tracker, pid_t pid);
/* Adds the process if it is new. */
struct tracked_process *dump_tracker_process(struct dump_tracker *tracker, pid_t pid);
/* Adds a new process that has the pid of one that has exited. */
struct tracked_process *dump_tracker_reuse_pid(struct dump_tracker *tracker,
					       struct tracked_process *earlier);
/* Drops each process for which `ends` returns true. */
void dump_tracker_forget(struct dump_tracker *tracker,
			 bool (*ends)(void *context, struct tracked_process *process),
			 void *context);
bool dump_tracker_owns_path(const struct dump_tracker *tracker, const char *path);

/* Makes the process's code reader if it has none. Returns NULL if its code is not read, as when it
 * has a dump. */
struct code_reader *dump_tracker_code_reader(struct dump_tracker *tracker,
					     struct tracked_process *process);

/* Call it at a fork, or at an exec with no `parent`. */
void tracked_process_begin_program(struct tracked_process *process,
				   const struct tracked_process *parent, uint64_t time);
bool tracked_process_is_running(const struct tracked_process *process);
/* Marks a process as one that generates code. Also reads its namespaces again, since it may have
 * entered a container after it started. */
void tracked_process_watch(struct tracked_process *process);
/* Opens the folder that the process knows as `path`. */
struct dump_dir dump_dir_open(const struct tracked_process *process, const char *path);
void tracked_dump_destroy(struct tracked_dump *dump);

#endif
