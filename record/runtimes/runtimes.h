/* Makes runtimes write their dumps, and copies those into the recording. */
#ifndef RECORD_RUNTIMES_RUNTIMES_H
#define RECORD_RUNTIMES_RUNTIMES_H

#include <sys/types.h>

#include "perfdata/write/attachment_writer.h"

struct runtimes_options {
	const char *recording; /* for the cleanup helper to append to; may be NULL */
	bool set_up;	       /* otherwise the runtimes are left as they are */
	bool samples_others;   /* processes outside the command are sampled too */
	bool may_open_inspector, follows_static;
	const struct observer *observer;
	/* These print one line, given without its newline, about what was found and set up. */
	void (*say)(const char *line);
	void (*say_verbosely)(const char *line);
};

/* Takes printf's arguments. */
#define runtimes_say(say, ...)                                                                     \
	do {                                                                                       \
		AUTO_FREE char *line_to_say = format_string(__VA_ARGS__);                          \
                                                                                                   \
		(say)(line_to_say);                                                                \
	} while (0)

struct runtimes;

/* The arguments must outlive the result. */
struct runtimes *runtimes_create(const struct runtimes_options *options,
				 struct attachment_writer *out);
void runtimes_destroy(struct runtimes *runtimes);

/* Prepares for the command that process `pid` is about to execute. Returns the recorder's folder,
 * which lasts as long as `runtimes`, or "" if nothing is to be set up. */
const char *runtimes_prepare(struct runtimes *runtimes, pid_t pid);
/* For a process that runs already. A JVM can take a second to load the agent, so call it before
 * the events are enabled and the mappings are synthesised. */
void runtimes_attach(struct runtimes *runtimes, pid_t pid);
/* Starts a process that removes what set-up caused if the recorder is killed. Call it after the two
 * functions above, and before this process has threads. */
void runtimes_start_cleanup_helper(struct runtimes *runtimes);

/* Takes every record, recorded or synthesised. */
void runtimes_note(struct runtimes *runtimes, const struct recording *recording,
		   const struct record *record);
/* Acts on the records noted since the last call, copies the new bytes of the processes' files, and
 * reads the code of text maps for the samples among `records`. Call it in every round. Returns
 * whether a text map has named new code. */
bool runtimes_follow(struct runtimes *runtimes, const struct recording *recording,
		     struct span records);
/* The paths of the set-user-ID programs that were started, as far as set-up has seen. Gives their
 * number. */
size_t runtimes_privileged(struct runtimes *runtimes, const char *const **paths);
/* Whether a text map names code that the next round should read. */
bool runtimes_have_unread_code(const struct runtimes *runtimes);
/* Whether a process still runs whose dump is about to be removed. */
bool runtimes_are_writing(const struct runtimes *runtimes);
/* When recording has ended: copies the rest of the processes' files, stops and
 * removes what the set-up caused, and says which runtimes had names. */
void runtimes_finish(struct runtimes *runtimes);

#endif
