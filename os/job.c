#include "os/job.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "base/memory.h"

enum {
	IDLE,
	QUEUED,
	RUNNING
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_finished;
	struct job *first;
	size_t limit, workers, numbered_workers, free_workers;
} pool = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.has_work = PTHREAD_COND_INITIALIZER,
	.has_finished = PTHREAD_COND_INITIALIZER,
};

static _Thread_local size_t thread_number;

void jobs_limit(size_t threads)
{
	pool.limit = threads < CPU_SETSIZE ? threads : CPU_SETSIZE;
}

static size_t usable_cpus(void)
{
	cpu_set_t set;

	/* sched_getaffinity() fails if there are more CPUs than a cpu_set_t holds. */
	return sched_getaffinity(0, sizeof(set), &set) ? CPU_SETSIZE : CPU_COUNT(&set);
}

size_t jobs_count(void)
{
	if (!pool.limit)
		pool.limit = usable_cpus();
	return pool.limit;
}

size_t job_thread_number(void)
{
	return thread_number;
}

/* Removes a job from the queue and does it, without the lock meanwhile. The benchmarks tell
 * parallel work by this function's frame. */
__attribute__((noinline)) static void run_job(struct job **link)
{
	struct job *job = *link;

	*link = job->next;
	job->state = RUNNING;
	pthread_mutex_unlock(&pool.lock);
	job->work(job->context);
	pthread_mutex_lock(&pool.lock);
	job->state = IDLE;
	pthread_cond_broadcast(&pool.has_finished);
}

/* Workers stay until the process ends. */
static void *serve(void *unused)
{
	pthread_mutex_lock(&pool.lock);
	thread_number = ++pool.numbered_workers;
	for (;;) {
		pool.free_workers++;
		while (!pool.first)
			pthread_cond_wait(&pool.has_work, &pool.lock);
		pool.free_workers--;
		run_job(&pool.first);
	}
	return unused;
}

/* Workers block signals, which must interrupt the main thread's waits. */
static void add_worker(void)
{
	static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL};
	sigset_t blocked, before;
	pthread_t thread;

	sigfillset(&blocked);
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	if (!pthread_create(&thread, NULL, serve, NULL)) {
		pthread_detach(thread);
		pool.workers++;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The pointer in the queue that points to `job`. For NULL, the pointer at the queue's end. */
static struct job **link_to(const struct job *job)
{
	struct job **link = &pool.first;

	while (*link != job)
		link = &(*link)->next;
	return link;
}

static void enqueue(struct job *job, void (*work)(void *context), void *context, bool is_first)
{
	pthread_mutex_lock(&pool.lock);
	if (pool.workers + 1 < jobs_count() && (pool.first || !pool.free_workers))
		add_worker();
	struct job **link = is_first ? &pool.first : link_to(NULL);

	*job = (struct job){work, context, *link, QUEUED};
	*link = job;
	pthread_cond_signal(&pool.has_work);
	pthread_mutex_unlock(&pool.lock);
}

void job_start(struct job *job, void (*work)(void *context), void *context)
{
	enqueue(job, work, context, false);
}

void job_start_first(struct job *job, void (*work)(void *context), void *context)
{
	enqueue(job, work, context, true);
}

void job_take_over(struct job *job)
{
	pthread_mutex_lock(&pool.lock);
	if (job->state == QUEUED)
		run_job(link_to(job));
	pthread_mutex_unlock(&pool.lock);
}

void job_await(struct job *job)
{
	job_take_over(job);
	job_abandon(job);
}

void job_await_helping(struct job *job)
{
	pthread_mutex_lock(&pool.lock);
	while (job->state == RUNNING && pool.first)
		run_job(&pool.first);
	pthread_mutex_unlock(&pool.lock);
	job_await(job);
}

bool job_is_busy(struct job *job)
{
	pthread_mutex_lock(&pool.lock);
	bool is_busy = job->state != IDLE;

	pthread_mutex_unlock(&pool.lock);
	return is_busy;
}

bool job_abandon(struct job *job)
{
	pthread_mutex_lock(&pool.lock);
	bool is_queued = job->state == QUEUED;

	if (is_queued) {
		*link_to(job) = job->next;
		job->state = IDLE;
	}
	while (job->state == RUNNING)
		pthread_cond_wait(&pool.has_finished, &pool.lock);
	job->work = NULL;
	pthread_mutex_unlock(&pool.lock);
	return is_queued;
}

struct range_job {
	struct job job;
	void (*work)(void *context, size_t first, size_t end);
	void *context;
	size_t first, end;
};

static void work_on_range(void *context)
{
	const struct range_job *range = context;

	range->work(range->context, range->first, range->end);
}

void jobs_for_ranges(size_t count, size_t step,
		     void (*work)(void *context, size_t first, size_t end), void *context)
{
	size_t job_count = (count + step - 1) / step;
	AUTO_FREE struct range_job *ranges = allocate(job_count, sizeof(*ranges));

	for (size_t i = 0; i < job_count; i++) {
		ranges[i] = (struct range_job){
			.work = work, context, i * step, min_u64(count, (i + 1) * step)};
		job_start(&ranges[i].job, work_on_range, &ranges[i]);
	}
	for (size_t i = 0; i < job_count; i++)
		job_await_helping(&ranges[i].job);
}
