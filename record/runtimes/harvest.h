/* The recorded processes, and the files that they write about their code. */
#ifndef RECORD_RUNTIMES_HARVEST_H
#define RECORD_RUNTIMES_HARVEST_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/table.h"
#include "record/runtimes/backlog.h"

#define DUMP_PATTERN "jit-*.dump"

/* Where a process has files of its own, its folders are held open: they may end with it. */
struct place {
	const char *path; /* as the process sees it */
	int fd;		  /* or -1 */
};

/* The path by which this process reaches a file there; allocated. */
char *path_in(struct place place, const char *name);

struct writer {
	pid_t pid, inner_pid;
	time_t start; /* an older file is not its own */
	struct place tmp;
	bool has_marker;
	bool was_given_agent; /* by us, so nobody else expects its dump */
};

struct noted_dump {
	const struct writer *writer;
	struct place place;
	const char *name;
	int deleted;		 /* the open file, if it has lost its name; or -1 */
	struct backlog *backlog; /* NULL if it has no marker */
};

/* All zeros but for the first two fields is an empty one. */
struct harvest {
	time_t start;
	bool are_others;       /* not all processes are the command's */
	const char *workspace; /* may be NULL */
	bool causes_v8_logs;

	ARRAY(struct writer *) writers;
	ARRAY(struct noted_dump) dumps;
	ARRAY(const char *) agents; /* the names of those that ran from a temporary copy */
	ARRAY(struct backlog *) backlogs;
	ARRAY(int) open_files;
	struct table by_pid;
	struct interner paths;
};

void harvest_deinit(struct harvest *harvest);
void harvest_note_process(struct harvest *harvest, pid_t pid);
void harvest_note_agent_loaded(struct harvest *harvest, pid_t pid);
void harvest_note_mapping(struct harvest *harvest, pid_t pid, const char *path);
/* Call it often: a process may end at any time. */
void harvest_follow_dumps(struct harvest *harvest);
bool harvest_has_survivors(const struct harvest *harvest);

#endif
