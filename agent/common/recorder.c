/* Every file here is opened by a thread that has a descriptor table of its own. So the host's
 * numbers never shift, and the host can neither close one of ours nor reuse its number. */
#include "agent/common/recorder.h"
#include "agent/common/dump_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "jitdump_format.h"

/* From Linux 5.9, whose headers may be absent. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE 2
#endif

#define POLL_NANOSECONDS 100000000
#define MESSAGE_SIZE 1024

struct lease {
	struct lease *next;
	dev_t device;
	ino_t inode;   /* 0 if the folder has no lease, which sets no limit */
	int error;     /* from the first attempt to open the lease */
	sem_t is_open; /* posted after that attempt */
	bool has_ended;
	char dump_dir[PATH_MAX]; /* the folder that was made for the dump, or "" */
	bool has_dump;		 /* the running agent writes in this folder */
	bool is_watched;
	char dir[];
};

/* Held while the agent starts or stops. */
static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static const struct recorder_callbacks *running;

/* Changing the list of leases takes both locks, and reading it takes either. agent_say() takes only
 * this one, because `stop` waits for threads that may be in agent_say(). */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct lease *leases;
static bool is_silent;

/* ---- Threads ---- */

static int start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int error = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -error;
}

static int run_on_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	int error = start_thread(&thread, run, argument);

	return error ? error : -pthread_join(thread, NULL);
}

/* Gives this thread an empty descriptor table. Where the kernel cannot, the caller must hold a
 * descriptor for no more than a moment. */
static bool leave_hosts_descriptors(void)
{
	return !syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
}

/* ---- The folder ---- */

/* A path that is too long becomes empty, and so names no file. */
static const char *path_in(const struct lease *lease, const char *name, char path[PATH_MAX])
{
	if (snprintf(path, PATH_MAX, "%s/%s", lease->dir, name) >= PATH_MAX)
		*path = '\0';
	return path;
}

static int open_in(const struct lease *lease, const char *name, int flags)
{
	char path[PATH_MAX];

	return open(path_in(lease, name, path), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static void remove_in(const struct lease *lease, const char *name)
{
	char path[PATH_MAX];

	unlink(path_in(lease, name, path));
}

static bool has_lease_file(const struct lease *lease)
{
	char path[PATH_MAX];
	struct stat status;

	return !lstat(path_in(lease, RECORDER_LEASE, path), &status) &&
	       status.st_dev == lease->device && status.st_ino == lease->inode;
}

static void remove_dump_in(const char *dir)
{
	const char *suffixes[] = {JITDUMP_FILE_SUFFIX, JITDUMP_INLINES_SUFFIX};
	char path[PATH_MAX];

	for (size_t i = 0; i < sizeof(suffixes) / sizeof(*suffixes); i++) {
		if (snprintf(path, sizeof(path), "%s/" JITDUMP_FILE_PREFIX "%d%s", dir, getpid(),
			     suffixes[i]) < PATH_MAX)
			unlink(path);
	}
}

/* An agent that has stopped and resumed has a dump in each of the two folders. */
static void remove_own_dump(const struct lease *lease)
{
	remove_dump_in(lease->dir);
	if (*lease->dump_dir) {
		remove_dump_in(lease->dump_dir);
		rmdir(lease->dump_dir);
	}
}

/* The recorder puts a copy of the agent in the folder if the process cannot read the original. */
static int remove_if_in_folder(struct dl_phdr_info *library, size_t size, void *argument)
{
	const struct lease *lease = argument;
	const char *path = library->dlpi_name;
	size_t length = strlen(lease->dir);

	(void)size;
	if (!strncmp(path, lease->dir, length) && strrchr(path, '/') == path + length)
		unlink(path);
	return 0;
}

static bool has_any_dump(const struct lease *lease)
{
	DIR *dir = opendir(lease->dir);
	bool found = false;

	if (!dir)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(dir));)
		found = !strncmp(entry->d_name, JITDUMP_FILE_PREFIX, strlen(JITDUMP_FILE_PREFIX));
	closedir(dir);
	return found;
}

/* Other processes may share the folder. They need the lease to see that the recorder was killed. */
static void *remove_abandoned_files(void *argument)
{
	const struct lease *lease = argument;

	leave_hosts_descriptors();
	remove_own_dump(lease);
	dl_iterate_phdr(remove_if_in_folder, argument);
	if (!has_any_dump(lease)) {
		remove_in(lease, RECORDER_LOG);
		remove_in(lease, RECORDER_LEASE);
		rmdir(lease->dir);
	}
	return NULL;
}

/* ---- The lock ---- */

static bool is_locked(int fd)
{
	return flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

/* A lease that can no longer be opened, as after a change of user, counts as still held. */
static bool is_still_held(const struct lease *lease)
{
	int fd = open_in(lease, RECORDER_LEASE, O_RDONLY);

	if (fd < 0)
		return errno != ENOENT;
	bool is_held = has_lease_file(lease) && is_locked(fd);

	close(fd);
	return is_held;
}

static void *mark_ended_leases(void *unused)
{
	leave_hosts_descriptors();
	for (struct lease *lease = leases; lease; lease = lease->next)
		if (lease->inode && !lease->has_ended)
			lease->has_ended = !is_still_held(lease);
	return unused;
}

static void *wait_for_unlock(void *argument)
{
	struct lease *lease = argument;
	bool may_keep_open = leave_hosts_descriptors();
	int fd = open_in(lease, RECORDER_LEASE, O_RDONLY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		lease->error = errno == ENOENT ? 0 : -errno;
	} else {
		lease->device = status.st_dev;
		lease->inode = status.st_ino;
		lease->error = is_locked(fd) ? 0 : -ESRCH;
	}
	bool is_held = lease->inode && !lease->error;

	if (fd >= 0 && !may_keep_open)
		close(fd);
	sem_post(&lease->is_open);
	if (is_held && (!may_keep_open || TEMP_FAILURE_RETRY(flock(fd, LOCK_SH))))
		while (is_still_held(lease))
			nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
	return NULL;
}

/* ---- Starting and stopping; the caller holds state_lock ---- */

static int start_agent(struct lease *lease, const struct recorder_callbacks *callbacks,
		       void *context)
{
	const char *dir = lease->inode ? free_dump_folder(lease->dir, lease->dump_dir,
							  sizeof(lease->dump_dir))
				       : lease->dir;
	int error = callbacks->start(dir, context);

	running = error ? NULL : callbacks;
	lease->has_dump = !error;
	return error;
}

static void stop_agent(void)
{
	if (running)
		running->stop();
	running = NULL;
	for (struct lease *lease = leases; lease; lease = lease->next)
		lease->has_dump = false;
}

/* Stops the agent if no lease is left, and clears up after the leases that have ended. */
static void settle_leases(void)
{
	bool is_wanted = false;

	for (const struct lease *lease = leases; lease; lease = lease->next)
		is_wanted |= !lease->has_ended;
	if (!is_wanted) {
		/* libjitdump unmaps the marker only of a dump that is gone when it is closed. */
		for (const struct lease *lease = leases; lease; lease = lease->next)
			if (lease->has_dump && has_lease_file(lease))
				remove_own_dump(lease);
		stop_agent();
	}
	for (struct lease **link = &leases, *lease; (lease = *link);) {
		bool is_done = lease->has_ended && !lease->has_dump;

		if (is_done && has_lease_file(lease))
			run_on_thread(remove_abandoned_files, lease);
		if (is_done && !lease->is_watched) {
			pthread_mutex_lock(&list_lock);
			*link = lease->next;
			pthread_mutex_unlock(&list_lock);
			sem_destroy(&lease->is_open);
			free(lease);
		} else {
			link = &lease->next;
		}
	}
}

/* This thread shares the host's descriptors, which `stop` needs to close the dump. */
static void *watch_lease(void *argument)
{
	struct lease *lease = argument;

	pthread_setname_np(pthread_self(), RECORDER_LEASE_THREAD);
	int error = run_on_thread(wait_for_unlock, lease);

	if (error) {
		lease->error = error;
		sem_post(&lease->is_open);
	}
	pthread_mutex_lock(&state_lock);
	lease->has_ended |= lease->inode || lease->error;
	lease->is_watched = false;
	settle_leases();
	pthread_mutex_unlock(&state_lock);
	return NULL;
}

static int add_lease(const char *dir, struct lease **added)
{
	size_t size = strlen(dir) + 1;
	struct lease *lease = calloc(1, sizeof(*lease) + size);
	pthread_t thread;

	if (!lease)
		return -ENOMEM;
	memcpy(lease->dir, dir, size);
	sem_init(&lease->is_open, 0, 0);
	lease->is_watched = true;
	int error = start_thread(&thread, watch_lease, lease);

	if (error) {
		free(lease);
		return error;
	}
	pthread_detach(thread);
	TEMP_FAILURE_RETRY(sem_wait(&lease->is_open));
	lease->has_ended = lease->error != 0;
	pthread_mutex_lock(&list_lock);
	lease->next = leases;
	leases = lease;
	pthread_mutex_unlock(&list_lock);
	*added = lease;
	return lease->error;
}

/* ---- The calls ---- */

/* The threads that held the locks and watched the leases are not in the child. */
static void forget_leases(void)
{
	pthread_mutex_init(&state_lock, NULL);
	pthread_mutex_init(&list_lock, NULL);
	leases = NULL;
	running = NULL;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_leases);
}

static void set_silent(bool value)
{
	pthread_mutex_lock(&list_lock);
	is_silent = value;
	pthread_mutex_unlock(&list_lock);
}

int recorder_join(const char *dir, const struct recorder_callbacks *callbacks, void *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&state_lock);
	set_silent(true);
	if (leases) {
		run_on_thread(mark_ended_leases, NULL);
		settle_leases();
	}
	struct lease *lease = leases;

	while (lease && (lease->has_ended || strcmp(lease->dir, dir) != 0))
		lease = lease->next;
	int error = lease ? 0 : add_lease(dir, &lease);

	if (!error && !running)
		error = start_agent(lease, callbacks, context);
	pthread_mutex_unlock(&state_lock);
	return error;
}

void recorder_yield(void)
{
	pthread_mutex_lock(&state_lock);
	stop_agent();
	settle_leases();
	set_silent(false);
	pthread_mutex_unlock(&state_lock);
}

void recorder_resume(const struct recorder_callbacks *callbacks, void *context)
{
	pthread_mutex_lock(&state_lock);
	for (struct lease *lease = leases; lease && !running; lease = lease->next) {
		if (!lease->has_ended) {
			set_silent(true);
			start_agent(lease, callbacks, context);
		}
	}
	pthread_mutex_unlock(&state_lock);
}

static void *append_to_logs(void *text)
{
	char line[MESSAGE_SIZE + 32];
	int length = snprintf(line, sizeof(line), "%d note %s\n", getpid(), (const char *)text);

	leave_hosts_descriptors();
	for (const struct lease *lease = leases; lease; lease = lease->next) {
		int fd = open_in(lease, RECORDER_LOG, O_WRONLY | O_APPEND);

		if (fd >= 0) {
			TEMP_FAILURE_RETRY(write(fd, line, length));
			close(fd);
		}
	}
	return NULL;
}

bool agent_speaks_to_recorder(void)
{
	pthread_mutex_lock(&list_lock);
	bool speaks = is_silent;

	pthread_mutex_unlock(&list_lock);
	return speaks;
}

void agent_say(const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *newline = text; (newline = strchr(newline, '\n'));)
		*newline = ' ';
	pthread_mutex_lock(&list_lock);
	if (is_silent)
		run_on_thread(append_to_logs, text);
	else
		fprintf(stderr, "%s: %s\n", agent_name, text);
	pthread_mutex_unlock(&list_lock);
}
