/* Turns on the dump of a process that is already running, and turns it off again. */
#ifndef RECORD_RUNTIMES_ATTACH_H
#define RECORD_RUNTIMES_ATTACH_H

#include "record/dumps/dump_tracker.h"
#include "record/runtimes/summary.h"

/* By the files that the process maps. NULL if it is no known runtime. */
const struct runtime *runtime_of_process(pid_t pid);
/* Prints what it found or did. `pid` may be a thread's. */
void attach_process(struct dump_tracker *tracker, struct runtime_summary *summary, pid_t pid);
/* Turns off the built-in dump writers that the recorder turned on, in the processes that still
 * run. */
void detach_all(const struct dump_tracker *tracker, const struct observer *observer);
/* Gives the agents a moment to close their files, once the leases have ended. */
void wait_for_agents(const struct dump_tracker *tracker);

#endif
