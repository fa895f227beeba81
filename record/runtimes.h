/* Makes runtimes write their dumps, and keeps those beside the recording. */
#ifndef RECORD_RUNTIMES_H
#define RECORD_RUNTIMES_H

#include <sys/types.h>

#include "base/error.h"

struct runtimes_options {
	const char *recording; /* where it will be when it is whole; NULL if none is kept */
	bool set_up;	       /* otherwise the runtimes are left as they are */
	bool samples_others;   /* processes that the command did not start, whose files stay */
	const struct observer *observer;
	/* For what was set and found: one line, without its end. */
	void (*say)(const char *line);
};

struct runtimes;

/* Call it before an earlier recording is moved to .old: its folder then follows it. The options
 * must last. For a stream ("-", a FIFO), dumps stay where they are written. */
struct error *runtimes_create(const struct runtimes_options *options, struct runtimes **result);
void runtimes_destroy(struct runtimes *runtimes);

/* The environment to start a command in: this process's, with the settings added. Call it once; the
 * result lasts as long as `runtimes`. */
char **runtimes_environment(struct runtimes *runtimes, char *const *command);
/* For a process that runs already. A JVM can take a second to load the agent, so call it before
 * the events are enabled and the mappings are synthesised. */
void runtimes_attach(struct runtimes *runtimes, pid_t pid);

/* Takes every executable mapping that is recorded or synthesised, while its process may still be
 * there. */
void runtimes_note_mapping(struct runtimes *runtimes, pid_t pid, const char *path);
/* Takes every process that is recorded. */
void runtimes_note_process(struct runtimes *runtimes, pid_t pid);

/* Saves what runtimes have not written out yet. Call it after every round. */
void runtimes_follow(struct runtimes *runtimes);
/* Whether a process still runs whose dump would otherwise be moved. */
bool runtimes_are_writing(const struct runtimes *runtimes);
/* When recording has ended: moves the files of processes that have exited into the recording's
 * folder, and copies the others. Without a recording, it removes what the set-up caused. */
void runtimes_gather(struct runtimes *runtimes);

#endif
