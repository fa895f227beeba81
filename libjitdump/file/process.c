#include "libjitdump/file/process.h"
#include "libjitdump/file/rendezvous.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each copy of the library has a lock of its own, which it takes before the dump's lock. Each
 * copy's fork handler takes only its own lock, so the dump's lock is free once all have run. If
 * every handler took the dump's lock, the second would wait for the first. */
static pthread_mutex_t jd_copy_lock = PTHREAD_MUTEX_INITIALIZER;
static int jd_cancel_state;
static struct jd_dump *jd_shared_dump;

static pthread_once_t jd_fork_once = PTHREAD_ONCE_INIT;
static int jd_fork_error;
static bool jd_owned_at_fork;

static bool belongs_here(const struct jd_dump *dump)
{
	return *dump->is_ours && (!dump->must_ask_pid || dump->pid == (uint32_t)getpid());
}

static void lock_copy(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_mutex_lock(&jd_copy_lock);
	jd_cancel_state = state;
}

static void unlock_copy(void)
{
	int state = jd_cancel_state;

	pthread_mutex_unlock(&jd_copy_lock);
	pthread_setcancelstate(state, NULL);
}

static void before_fork(void)
{
	pthread_mutex_lock(&jd_copy_lock);
	if (jd_shared_dump) {
		pthread_mutex_lock(&jd_shared_dump->lock);
		jd_owned_at_fork = belongs_here(jd_shared_dump);
		pthread_mutex_unlock(&jd_shared_dump->lock);
	}
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&jd_copy_lock);
}

/* The child may never call the library, so its copies of the descriptors are closed now. */
static void after_fork_in_child(void)
{
	struct jd_dump *dump = jd_shared_dump;

	if (dump) {
		if (jd_owned_at_fork)
			jd_dump_close_files(dump);
		*dump->is_ours = 0;
	}
	pthread_mutex_unlock(&jd_copy_lock);
}

static void watch_forks(void)
{
	jd_fork_error = -pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* The kernel clears this page in a child, which catches forks that run no handlers (_Fork, clone)
 * without a getpid() for each function. Linux before 4.14 and QEMU cannot do that. */
static int map_fork_detector(struct jd_dump *dump)
{
	void *page = mmap(NULL, sizeof(*dump->is_ours), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return jd_errno();
	/* QEMU accepts any advice and ignores it. That shows in its accepting an invalid one too.
	 */
	dump->must_ask_pid = !madvise(page, sizeof(*dump->is_ours), -1) ||
			     madvise(page, sizeof(*dump->is_ours), MADV_WIPEONFORK);
	dump->is_ours = (uint32_t *)page;
	return 0;
}

int jd_process_init(void)
{
	void *memory = NULL;
	int error = 0;

	pthread_once(&jd_fork_once, watch_forks);
	if (jd_fork_error)
		return jd_fork_error;
	lock_copy();
	if (!jd_shared_dump)
		error = jd_rendezvous(sizeof(struct jd_dump), &memory);
	if (!error && memory) {
		/* A zeroed mutex is an initialised one, in glibc and musl alike. */
		struct jd_dump *dump = (struct jd_dump *)memory;

		pthread_mutex_lock(&dump->lock);
		error = dump->is_ours ? 0 : map_fork_detector(dump);
		pthread_mutex_unlock(&dump->lock);
		if (!error)
			jd_shared_dump = dump;
	}
	unlock_copy();
	return error;
}

struct jd_dump *jd_process_lock(void)
{
	lock_copy();
	struct jd_dump *dump = jd_shared_dump;

	pthread_mutex_lock(&dump->lock);
	if (!belongs_here(dump)) {
		*dump->is_ours = 1;
		dump->pid = getpid();
		dump->generation++;
		jd_dump_forget_files(dump);
	}
	return dump;
}

void jd_process_unlock(void)
{
	pthread_mutex_unlock(&jd_shared_dump->lock);
	unlock_copy();
}

uint32_t jd_thread_id(void)
{
	static __thread struct {
		uint64_t generation;
		uint32_t id;
	} cached;

	if (cached.generation != jd_shared_dump->generation) {
		cached.generation = jd_shared_dump->generation;
		cached.id = syscall(SYS_gettid);
	}
	return cached.id;
}
