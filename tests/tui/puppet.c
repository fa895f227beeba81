/* A JIT that does as it is told. It reads orders, each ended by a NUL, from the file that it is
 * given, and meanwhile runs its latest code for a part of the time.
 *
 *	run NAME	new code, announced at once
 *	hide		new code, not announced
 *	name NAME	announces the latest code in the dump
 *	map NAME	the same in the text map
 *	hold NAME	the same in a stdio buffer of the dump, which is not flushed
 *	churn N		announces N functions at reused addresses, and forks now and then
 *	idle		runs nothing
 *	noise		writes to the terminal in every way, and reads from it
 *	exit N */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "jitdump.h"
#include "jitdump_format.h"

enum {
	SLOT = 2048,
	SLOTS = 64,
	REUSED_SLOTS = 200,
	FORK_EVERY = 20,
	TURNS = 2000000,
};

/* Counts its argument down to zero. */
#ifdef __aarch64__
static const uint32_t loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
static const uint8_t loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif

static struct jitdump_writer *writer;
static FILE *buffered;
static char *arena, *latest;

static void announce(const char *name, const char *start, size_t length)
{
	const struct jitdump_line line = {.line = 42, .file = "puppet.src"};
	struct jitdump_code code = {.size = sizeof(code),
				    .name = name,
				    .start = start,
				    .length = length,
				    .lines = &line,
				    .line_count = 1};

	if (jitdump_write_code(writer, &code))
		abort();
}

static void compile(void)
{
	static size_t count;

	latest = memcpy(arena + count++ % SLOTS * SLOT, loop, sizeof(loop));
	__builtin___clear_cache(latest, latest + sizeof(loop));
}

static void hold_back(const char *name)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	struct jitdump_load_record load = {
		.header = {JITDUMP_CODE_LOAD, sizeof(load) + strlen(name) + 1 + sizeof(loop),
			   now.tv_sec * UINT64_C(1000000000) + now.tv_nsec},
		.pid = getpid(),
		.code_addr = (uintptr_t)latest,
		.code_size = sizeof(loop),
		.code_index = INT_MAX,
	};

	fwrite(&load, sizeof(load), 1, buffered);
	fwrite(name, strlen(name) + 1, 1, buffered);
	fwrite(loop, sizeof(loop), 1, buffered);
}

static void list_in_map(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");

	if (!map)
		abort();
	fprintf(map, "%lx %zx %s\n", (unsigned long)latest, sizeof(loop), name);
	fclose(map);
}

__attribute__((noinline)) static void call_latest(long turns)
{
	if (latest)
		((void (*)(long))latest)(turns);
	__asm__ volatile("");
}

static void churn(long count)
{
	static long made;
	char name[64];

	for (; count > 0; count--, made++) {
		snprintf(name, sizeof(name), "churned_%ld", made);
		announce(name, arena + (SLOTS + made % REUSED_SLOTS) * SLOT, SLOT);
		if (made % FORK_EVERY)
			continue;
		call_latest(TURNS / 10);
		if (!fork())
			_exit(0);
		wait(NULL);
	}
}

static void make_noise(void)
{
	FILE *terminal = fopen("/dev/tty", "w");

	printf("\033[2;1Hnoise on output; input gave %d\n", getchar());
	fflush(stdout);
	fprintf(stderr, "noise on errors\n");
	if (terminal) {
		fprintf(terminal, "noise on the terminal\n");
		fclose(terminal);
	}
}

static void obey(char *order)
{
	const char *word = strsep(&order, " "), *rest = order ? order : "";

	if (!strcmp(word, "run") || !strcmp(word, "hide"))
		compile();
	if (!strcmp(word, "run") || !strcmp(word, "name"))
		announce(rest, latest, sizeof(loop));
	else if (!strcmp(word, "map"))
		list_in_map(rest);
	else if (!strcmp(word, "hold"))
		hold_back(rest);
	else if (!strcmp(word, "churn"))
		churn(atol(rest));
	else if (!strcmp(word, "idle"))
		latest = NULL;
	else if (!strcmp(word, "noise"))
		make_noise();
	else if (!strcmp(word, "exit"))
		exit(atoi(rest));
}

int main(int count, char **words)
{
	FILE *orders = count == 2 ? fopen(words[1], "r") : NULL;
	char *order = NULL, path[PATH_MAX];
	size_t size = 0;

	arena = mmap(NULL, (SLOTS + REUSED_SLOTS) * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!orders || arena == MAP_FAILED || jitdump_open(NULL, &writer) ||
	    jitdump_get_path(writer, path, sizeof(path)) < 0 || !(buffered = fopen(path, "a")))
		return 1;
	/* It ends with its test's folder. */
	while (!access(words[1], F_OK)) {
		while (getdelim(&order, &size, '\0', orders) > 0)
			obey(order);
		clearerr(orders);
		call_latest(TURNS);
		usleep(latest ? 3000 : 50000);
	}
	free(order);
	return 0;
}
