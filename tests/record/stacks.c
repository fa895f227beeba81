/* stacks MILLISECONDS [main|wait] burns that much processor time in burn(), called from in_PLACE(),
 * on each kind of stack or only on the main one. With "wait", a thread prints its id and burns
 * until the input ends. Arrays are filled, as the kernel's copy ends at an untouched page. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
#define STACK_SIZE (40 << 10)

static long milliseconds;

static long thread_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static FRAME void burn(void)
{
	for (long end = thread_time() + milliseconds; thread_time() < end;) {
		for (volatile int i = 0; i < 200000; i++)
			continue;
	}
}

#define PLACE(name)                                                                                \
	static FRAME void *in_##name(void *unused)                                                 \
	{                                                                                          \
		burn();                                                                            \
		__asm__ volatile("# " #name ::: "memory");                                         \
		return unused;                                                                     \
	}
PLACE(main)
PLACE(thread)
PLACE(lender)
PLACE(borrower)
PLACE(coroutine)
PLACE(handler)
PLACE(child)
PLACE(deep)
PLACE(wait)

static void run_thread(void *(*function)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, NULL);
	pthread_join(thread, NULL);
}

/* Another thread's descriptor lies in this frame, between this thread's inner and outer frames. */
static FRAME void lend_stack(void)
{
	_Alignas(64) char stack[STACK_SIZE];
	pthread_attr_t attributes;
	pthread_t thread;

	memset(stack, 0, sizeof(stack));
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, sizeof(stack));
	pthread_create(&thread, &attributes, in_borrower, NULL);
	in_lender(NULL);
	pthread_join(thread, NULL);
}

static void enter_coroutine(void)
{
	in_coroutine(NULL);
	STAY();
}

static void *switch_stacks(void *unused)
{
	static char stack[STACK_SIZE];
	ucontext_t home, away;

	getcontext(&away);
	away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	away.uc_link = &home;
	makecontext(&away, enter_coroutine, 0);
	swapcontext(&home, &away);
	return unused;
}

static void on_signal(int number)
{
	(void)number;
	in_handler(NULL);
	STAY();
}

/* The handler's frames lie in this one, above those that it interrupts. */
static FRAME void *take_signal(void *unused)
{
	char stack[STACK_SIZE];

	memset(stack, 0, sizeof(stack));
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
		  NULL);
	raise(SIGUSR1);
	sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
	return unused;
}

static FRAME void *fork_child(void *unused)
{
	if (!fork())
		_exit(in_child(NULL) != NULL);
	wait(NULL);
	return unused;
}

static FRAME void *go_deep(void *unused)
{
	char room[56 << 10];

	in_deep(memset(room, 0, sizeof(room)));
	__asm__ volatile("" : : "r"(room) : "memory");
	return unused;
}

static void *keep_burning(void *unused)
{
	printf("%d\n", gettid());
	fflush(stdout);
	while (milliseconds)
		in_wait(NULL);
	return unused;
}

int main(int count, char **words)
{
	pthread_t thread;

	milliseconds = count > 1 ? strtol(words[1], NULL, 10) : 0;
	if (count > 2 && !strcmp(words[2], "wait")) {
		pthread_create(&thread, NULL, keep_burning, NULL);
		return getchar() != EOF;
	}
	in_main(NULL);
	if (count > 2)
		return 0;
	run_thread(in_thread);
	lend_stack();
	run_thread(switch_stacks);
	run_thread(take_signal);
	run_thread(fork_child);
	run_thread(go_deep);
	return 0;
}
