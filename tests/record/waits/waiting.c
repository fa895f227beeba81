/* Each mode prints a line, waits for the end of its input, and then acts.
 *
 * waiting request ROUNDS: a thread sleeps, reads a socket, waits for a lock and computes.
 * waiting lengths ROUNDS: a thread waits briefly and often in two functions, and long in a third.
 * Both print the nanoseconds that each function took, and then the thread's schedstat.
 *
 * waiting kinds: before the line, starts threads that each block for ever in another way. */
#include <alloca.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

struct part {
	const char *name;
	void (*run)(void);
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t wanted, held;
static int sockets[2], pipe_ends[2], locked_file, listener;
static long rounds;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

/* It also shows that no system call is interrupted. */
static void check(int is_right)
{
	if (!is_right)
		abort();
}

static void nap(long microseconds)
{
	check(!nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL));
}

static KEPT void in_sleep(void)
{
	nap(25000);
}

static KEPT void in_socket(void)
{
	char byte = 0;

	check(write(sockets[0], &byte, 1) == 1 && read(sockets[0], &byte, 1) == 1);
}

static KEPT void in_lock(void)
{
	check(!sem_post(&wanted) && !sem_wait(&held));
	check(!pthread_mutex_lock(&lock) && !pthread_mutex_unlock(&lock));
}

static KEPT void in_compute(void)
{
	for (uint64_t end = now() + 3000000; now() < end;) {
		for (volatile int i = 0; i < 1000; i++)
			continue;
	}
}

static KEPT void in_brief(void)
{
	for (int i = 0; i < 40; i++)
		nap(200);
}

static KEPT void in_rarer(void)
{
	for (int i = 0; i < 10; i++)
		nap(200);
}

static KEPT void in_long(void)
{
	nap(10000);
}

static void *answer(void *unused)
{
	for (char byte; read(sockets[1], &byte, 1) == 1;) {
		nap(15000);
		check(write(sockets[1], &byte, 1) == 1);
	}
	return unused;
}

static void *hold(void *unused)
{
	while (!sem_wait(&wanted)) {
		check(!pthread_mutex_lock(&lock) && !sem_post(&held));
		nap(7000);
		check(!pthread_mutex_unlock(&lock));
	}
	return unused;
}

static void print_scheduling(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[100];

	check(file && fgets(line, sizeof(line), file) && !fclose(file));
	printf("schedstat %s", line);
}

static KEPT void *serve(void *context)
{
	const struct part *parts = context;
	uint64_t spent[4] = {0};

	prctl(PR_SET_NAME, "request");
	for (long round = 0; round < rounds; round++) {
		for (size_t i = 0; parts[i].name; i++) {
			uint64_t start = now();

			parts[i].run();
			spent[i] += now() - start;
		}
	}
	for (size_t i = 0; parts[i].name; i++)
		printf("%s %llu\n", parts[i].name, (unsigned long long)spent[i]);
	print_scheduling();
	return NULL;
}

static KEPT void on_socket(void)
{
	char byte;

	check(read(sockets[0], &byte, 1) < 0);
}

static KEPT void on_pipe(void)
{
	char bytes[150000]; /* more than two records hold */

	check(read(pipe_ends[0], bytes, sizeof(bytes)) < 0);
}

static KEPT void on_poll(void)
{
	struct pollfd polled[] = {{pipe_ends[0], POLLIN, 0}, {sockets[0], POLLIN, 0}};

	check(poll(polled, COUNT_OF(polled), -1) > 0);
}

static KEPT void on_select(void)
{
	check(!select(0, NULL, NULL, NULL, &(struct timeval){1000, 0}));
}

static KEPT void on_epoll(void)
{
	struct epoll_event event;

	check(epoll_wait(epoll_create1(0), &event, 1, -1) > 0);
}

static KEPT void on_mutex(void)
{
	check(!pthread_mutex_lock(&lock));
}

static KEPT void on_child(void)
{
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
	}
	check(waitpid(child, NULL, 0) == child);
}

/* The last of these follows a direct call from one function of libc to another. */
static void *calls_to_main[3];

/* Its frame has no fixed size, and holds the records of calls that have returned. */
static KEPT void on_pointer(void)
{
	void *stale = calls_to_main[2];
	sigset_t none;

	sigemptyset(&none);
	in_compute();
	char *room = alloca(512 + rounds);

	__asm__ volatile("" : : "r"(room), "r"(&stale) : "memory");
	check(!sigsuspend(&none));
}

static KEPT void make_room(size_t size, int waits)
{
	char *room = alloca(size);

	__asm__ volatile("" : : "r"(room) : "memory");
	if (waits)
		check(!flock(locked_file, LOCK_EX));
}

static KEPT void has_returned(void)
{
	char room[8000]; /* below what the dynamic linker overwrites */

	__asm__ volatile("" : : "r"(room) : "memory");
	make_room(16 + rounds, 0);
}

/* The second call's frame holds the record of the first. */
static KEPT void on_alloca(void)
{
	has_returned();
	make_room(16000 + rounds, 1);
}

static KEPT void in_coroutine(void)
{
	check(accept(listener, NULL, NULL) < 0);
}

/* Above its stack is a secret that the program itself may not read. */
static KEPT void on_coroutine(void)
{
	const size_t size = 1 << 16;
	char *stack =
		mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *secret = getenv("SECRET");
	ucontext_t context;

	listener = socket(AF_UNIX, SOCK_STREAM, 0);
	/* Without a path, the kernel chooses an address. */
	check(!bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)));
	check(!listen(listener, 1) && stack != MAP_FAILED && !getcontext(&context));
	/* One by one, so that no register holds it when the dynamic linker saves them. */
	for (size_t i = 0; secret && secret[i]; i++)
		((volatile char *)stack)[size + i] = secret[i];
	check(!mprotect(stack + size, size, PROT_NONE));
	context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
	context.uc_link = NULL;
	makecontext(&context, in_coroutine, 0);
	setcontext(&context);
}

static KEPT void *block(void *context)
{
	const struct part *part = context;

	prctl(PR_SET_NAME, part->name);
	part->run();
	return NULL;
}

static pthread_t start(void *(*function)(void *), const struct part *context)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, function, (void *)context));
	return thread;
}

/* No thread of "kinds" polls only a pipe, so this wait cannot be taken for one of theirs. */
static void await_end_of_input(void)
{
	puts("ready");
	fflush(stdout);
	while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) > 0 && getchar() != EOF)
		continue;
}

int main(int argc, char **argv)
{
	static const struct part request[] = {{"in_sleep", in_sleep},
					      {"in_socket", in_socket},
					      {"in_lock", in_lock},
					      {"in_compute", in_compute},
					      {0}};
	static const struct part lengths[] = {
		{"in_brief", in_brief}, {"in_long", in_long}, {"in_rarer", in_rarer}, {0}};
	static const struct part kinds[] = {
		{"on_socket", on_socket},      {"on_pipe", on_pipe},	 {"on_poll", on_poll},
		{"on_select", on_select},      {"on_epoll", on_epoll},	 {"on_mutex", on_mutex},
		{"on_child", on_child},	       {"on_alloca", on_alloca}, {"on_pointer", on_pointer},
		{"on_coroutine", on_coroutine}};

	check(argc > 1 && !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) && !pipe(pipe_ends));
	check(!sem_init(&wanted, 0, 0) && !sem_init(&held, 0, 0));
	rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (!strcmp(argv[1], "kinds")) {
		backtrace(calls_to_main, COUNT_OF(calls_to_main));
		pthread_mutex_lock(&lock);
		locked_file = open(".", O_RDONLY);
		check(!flock(open(".", O_RDONLY), LOCK_EX));
		for (size_t i = 0; i < COUNT_OF(kinds); i++)
			start(block, &kinds[i]);
		await_end_of_input();
		return 0;
	}
	start(answer, NULL);
	start(hold, NULL);
	await_end_of_input();
	return pthread_join(start(serve, strcmp(argv[1], "request") ? lengths : request), NULL);
}
