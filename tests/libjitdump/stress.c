/*
 * stress SECOND_COPY.so COUNT
 *
 * 16 threads each write COUNT functions, or go on until killed if that is 0. Half use the copy of
 * the library that is linked in and half the other; all open at the same moment. Some fork children
 * that write through both. Thread T's function N is named "T-N", and its code repeats that name.
 * The file `returned` holds a 32-bit count for each thread of the calls that have returned.
 */
#include "jitdump.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 16
#define MAX_LENGTH 6000

struct copy {
	__typeof__(jitdump_open) *open;
	__typeof__(jitdump_close) *close;
	__typeof__(jitdump_write_code) *write_code;
	__typeof__(jitdump_move_code) *move_code;
	__typeof__(jitdump_release_code) *release_code;
	__typeof__(jitdump_set_enabled) *set_enabled;
	struct jitdump_writer *writer; /* shared by its threads */
};

static struct copy copies[2] = {{jitdump_open, jitdump_close, jitdump_write_code, jitdump_move_code,
				 jitdump_release_code, jitdump_set_enabled, NULL}};
static pthread_barrier_t barrier;
static struct jitdump_cfi *cfi;
static uint32_t *returned;
static uint32_t count;

static void check(int error, const char *what)
{
	if (error) {
		fprintf(stderr, "stress: %s: %s (%d)\n", what, jitdump_strerror(error), error);
		_exit(1);
	}
}

static void write_function(const struct copy *copy, uintptr_t thread, uint32_t number)
{
	char name[32], bytes[MAX_LENGTH];
	size_t name_length = snprintf(name, sizeof(name), "%zu-%u", (size_t)thread, number);
	struct jitdump_line line = {0, number + 1, 0, name};
	struct jitdump_range range = {0, 8};
	struct jitdump_inlined_call call = {name, NULL, 1, 0, &range, 1};
	struct jitdump_code code = {
		.size = sizeof(code),
		.name = name,
		.start = (void *)((thread + 1) << 24 | (number % 200) << 14),
		.length = 16 + number * 37 % (number % 16 ? 200 : MAX_LENGTH - 16),
		.bytes = bytes,
		.lines = &line,
		.line_count = 1,
		.inlined_calls = &call,
		.inlined_call_count = number % 4 == 0,
		.cfi = cfi,
	};

	for (size_t i = 0; i < code.length; i++)
		bytes[i] = name[i % name_length];
	check(copy->write_code(copy->writer, &code), "write");
	if (number % 5 == 0)
		check(copy->move_code(copy->writer, code.start, (const char *)code.start + 8192),
		      "move");
	else if (number % 5 == 1)
		copy->release_code(copy->writer, code.start);
}

static void fork_a_writer(void)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		for (uint32_t number = 0; number < 10; number++)
			write_function(&copies[number % 2], THREADS, number);
		_exit(0);
	}
	waitpid(child, &status, 0);
	check(status, "child");
}

static void *run_thread(void *argument)
{
	uintptr_t thread = (uintptr_t)argument;
	struct copy *copy = &copies[thread % 2];
	struct jitdump_options options = {.size = sizeof(options), .flags = JITDUMP_REGISTER_CFI};
	struct jitdump_writer *own;

	pthread_barrier_wait(&barrier);
	check(copy->open(thread == 0 ? &options : NULL, &own), "open");
	if (thread < 2)
		copy->writer = own;
	pthread_barrier_wait(&barrier);
	if (thread >= 2)
		check(copy->close(own), "close");
	for (uint32_t number = 0; !count || number < count; number++) {
		write_function(copy, thread, number);
		returned[thread] = number + 1;
		if (number % 50 == 7)
			copy->set_enabled(copy->writer, 1);
		if (thread < 4 && number % 100 == 3)
			fork_a_writer();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
	int fd = open("returned", O_RDWR | O_CREAT, 0600);
	size_t size = THREADS * sizeof(*returned);
	pthread_t threads[THREADS];

	if (!library || ftruncate(fd, size))
		return 2;
	count = strtoul(argv[2], NULL, 10);
	returned = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
#define FIND(name) copies[1].name = (__typeof__(copies[1].name))dlsym(library, "jitdump_" #name)
	FIND(open);
	FIND(close);
	FIND(write_code);
	FIND(move_code);
	FIND(release_code);
	FIND(set_enabled);
	check(copies[0].open == copies[1].open, "there is only one copy");
	check(jitdump_cfi_create(JITDUMP_ARCH_HOST, &cfi), "cfi");
	jitdump_cfi_prologue(cfi, 4, JITDUMP_FRAME_FIXED, 32);

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (uintptr_t i = 0; i < THREADS; i++)
		check(-pthread_create(&threads[i], NULL, run_thread, (void *)i), "thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 2; i++)
		check(copies[i].close(copies[i].writer), "close");
	return 0;
}
