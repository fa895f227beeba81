#include "agent/v8/describe/dump.h"
#include "agent/common/recorder.h"
#include "libjitdump/support/proc.h"

#include <errno.h>
#include <jitdump_format.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_rwlock_t writer_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct jitdump_writer *writer;
static atomic_uint current_generation;

/* --perf-prof maps its dump before any JavaScript runs. Its header is either not written yet or has
 * nonzero padding. That tells it from a dump of libjitdump's, which stays mapped when closed. */
static bool is_dump_of_v8(const struct jd_mapping *mapping, const char *wanted_name)
{
	const char *name = strrchr(mapping->path, '/');
	struct jitdump_file_header header;

	if (!name || !mapping->is_executable || strcmp(name + 1, wanted_name) != 0)
		return false;
	FILE *file = fopen(mapping->path, "re");

	if (!file)
		return false;
	bool is_v8s = fread(&header, sizeof(header), 1, file) != 1 || header.pad1;

	fclose(file);
	return is_v8s;
}

struct dump_search {
	char name[64];
	bool is_found;
};

static void note_dump_of_v8(const struct jd_mapping *mapping, void *context)
{
	struct dump_search *search = context;

	search->is_found = search->is_found || is_dump_of_v8(mapping, search->name);
}

static bool v8_writes_dump(void)
{
	struct dump_search search = {0};

	snprintf(search.name, sizeof(search.name), JITDUMP_FILE_PREFIX "%d" JITDUMP_FILE_SUFFIX,
		 getpid());
	jd_for_each_mapping(note_dump_of_v8, &search);
	return search.is_found;
}

int dump_open(const char *dir)
{
	static unsigned generations;
	struct jitdump_options options = {.size = sizeof(options), .dir = dir};

	if (dir && v8_writes_dump())
		return -EBUSY;
	int error = jitdump_open(&options, &writer);

	if (!error)
		current_generation = ++generations;
	return error;
}

void dump_close(void)
{
	current_generation = 0;
	pthread_rwlock_wrlock(&writer_lock);
	jitdump_close(writer);
	writer = NULL;
	pthread_rwlock_unlock(&writer_lock);
}

unsigned dump_generation(void)
{
	return current_generation;
}

struct jitdump_writer *dump_acquire(unsigned generation)
{
	pthread_rwlock_rdlock(&writer_lock);
	return generation && generation == current_generation ? writer : NULL;
}

void dump_release(void)
{
	pthread_rwlock_unlock(&writer_lock);
}

void dump_write_event(unsigned generation, const struct jitdump_event *event)
{
	int error = jitdump_write_event(dump_acquire(generation), event);

	dump_release();
	dump_check(error);
}

void dump_check(int error)
{
	if (error)
		agent_say_once("some code will be missing from the dump: %s",
			       jitdump_strerror(error));
}
