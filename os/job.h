/* Runs work on background threads. A job must give the same result whenever it runs. Until it has
 * been awaited, it must share no mutable data with the thread that started it. */
#ifndef OS_JOB_H
#define OS_JOB_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an idle job. A job must stay at its address from job_start() until it is awaited. */
struct job {
	void (*work)(void *context);
	void *context;
	struct job *next;
	int state;
};

/* Sets how many threads may work at once, counting the caller. The default, and 0, is the number of
 * CPUs that the process may use. */
void jobs_limit(size_t threads);
size_t jobs_count(void);
/* A number below jobs_count() that no other thread of the pool has. It is 0 outside the pool. */
size_t job_thread_number(void);

/* Jobs begin in the order of these calls. The job must not be under way. */
void job_start(struct job *job, void (*work)(void *context), void *context);
/* The same, but it begins before all queued jobs. */
void job_start_first(struct job *job, void (*work)(void *context), void *context);
/* Waits until the job is done. If no worker has begun the job, runs it on this thread. */
void job_await(struct job *job);
/* Runs the job on this thread if no worker has begun it, and otherwise returns at once. */
void job_take_over(struct job *job);
/* Like job_await(), but while a worker has the job, this thread does other queued jobs. */
void job_await_helping(struct job *job);
/* Whether the job has been started and is not yet done. */
bool job_is_busy(struct job *job);
/* Like job_await(), but cancels a job that has not begun, and then returns true. */
bool job_abandon(struct job *job);

/* Calls `work` for consecutive ranges of at most `step` that together cover [0, count), in jobs and
 * on this thread. Returns when all are done. */
void jobs_for_ranges(size_t count, size_t step,
		     void (*work)(void *context, size_t first, size_t end), void *context);

#endif
