/* A JIT that has only a text map. Its code is copied from functions that keep no frame pointer.
 * Each argument is a way to write the map, and runs in a process of its own. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TEMPLATE(name)                                                                             \
	extern const char __start_##name[], __stop_##name[];                                       \
	__attribute__((section(#name), used, noinline)) static long name##_template
#define COPY(slot, name) copy(slot, __start_##name, __stop_##name - __start_##name)

enum {
	SLOT_SIZE = 6000, /* so that some functions cross the end of a page */
	SLOTS = 4,
	FIRST_SLOT = 4096 - 16,
	MEMORY_SIZE = FIRST_SLOT + SLOTS * SLOT_SIZE,
};

typedef long function(void *callee, long count);

TEMPLATE(small_leaf)(void *callee, long count)
{
	volatile long sum[4] = {(long)callee};

	while (count--)
		sum[count & 3] ^= 0x1234;
	return sum[0];
}

TEMPLATE(large_leaf)(void *callee, long count)
{
	volatile long sum[64];

	sum[0] = 0;
	for (long i = 0; i < count; i++)
		sum[i & 63] = (i * 0x5678) ^ (long)callee;
	return sum[0];
}

TEMPLATE(middle)(void *callee, long count)
{
	volatile long room[8];

	room[0] = ((function *)callee)(NULL, count);
	return room[0] + 1;
}

static char *memory;
static size_t sizes[SLOTS];
static FILE *map;

static char *slot_at(int slot)
{
	return memory + FIRST_SLOT + (size_t)slot * SLOT_SIZE;
}

static void copy(int slot, const char *code, size_t size)
{
	memcpy(slot_at(slot), code, sizes[slot] = size);
	__builtin___clear_cache(slot_at(slot), slot_at(slot) + size);
}

static void open_map(int buffering)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	setvbuf(map, NULL, buffering, BUFSIZ);
	dprintf(STDOUT_FILENO, "%s\n", path);
}

static void name(int slot, const char *text)
{
	fprintf(map, "%lx %zx %s\n", (unsigned long)slot_at(slot), sizes[slot], text);
}

/* The size of the recording's data, which the recorder updates after each round. */
static uint64_t recorded_size(void)
{
	uint64_t size = 0;
	int fd = open("perf.data", O_RDONLY);

	if (pread(fd, &size, sizeof(size), 48) != sizeof(size))
		exit(1);
	close(fd);
	return size;
}

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Runs slot 1 from slot 0, until the recorder has seen that, however slow it is. */
__attribute__((noinline)) static void run(void)
{
	uint64_t size = recorded_size();
	long start = cpu_ms();

	for (int rounds = 0; rounds < 3 || cpu_ms() < start + 20;) {
		((function *)slot_at(0))(slot_at(1), 200000);
		if (cpu_ms() >= start + 20)
			usleep(10000);
		uint64_t now = recorded_size();

		rounds += now != size;
		size = now;
	}
}

static void run_in_child(void)
{
	if (fork()) {
		wait(NULL);
		return;
	}
	open_map(_IOLBF);
	COPY(1, large_leaf);
	name(1, "second");
	run();
	_exit(0);
}

/* The recorder has read the function, but has seen no sample of it when it is overwritten. */
static void run_briefly(void)
{
	/* A child waits, since any sample counts whose stack holds the function's address. */
	if (!fork()) {
		for (int rounds = 0; rounds < 3; rounds++) {
			for (uint64_t size = recorded_size(); recorded_size() == size;)
				usleep(1000);
		}
		usleep(400000); /* rounds are short at first */
		_exit(0);
	}
	wait(NULL);
	for (long start = cpu_ms(); cpu_ms() < start + 5;)
		((function *)slot_at(0))(slot_at(1), 200000);
	prctl(PR_SET_NAME, "afterwards");
	COPY(1, large_leaf);
	run();
}

static void act(const char *way)
{
	int is_late = !strncmp(way, "at-exit", strlen("at-exit"));

	prctl(PR_SET_NAME, way);
	memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	COPY(0, middle);
	COPY(2, middle);
	if (!is_late) {
		open_map(strcmp(way, "buffered") ? _IOLBF : _IOFBF);
		name(0, "middle");
		name(2, "never_run");
	}
	if (!strcmp(way, "forked")) {
		run_in_child();
		return;
	}
	COPY(1, small_leaf);
	if (!is_late)
		name(1, "first");
	if (!strcmp(way, "soon-rewritten")) {
		run_briefly();
		return;
	}
	run();
	if (strstr(way, "reused") || !strcmp(way, "rewritten")) {
		COPY(1, large_leaf);
		if (!strcmp(way, "reused"))
			name(1, "second");
		run();
		run();
	}
	if (is_late) {
		munmap(memory, MEMORY_SIZE);
		open_map(_IOLBF);
		name(0, "middle");
		name(1, strstr(way, "reused") ? "second" : "first");
	}
}

int main(int count, char **ways)
{
	int failures = 0, status;

	for (int i = 1; i < count; i++) {
		if (!fork()) {
			act(ways[i]);
			_exit(0); /* which loses what is buffered */
		}
	}
	while (wait(&status) > 0)
		failures += status != 0;
	return failures;
}
