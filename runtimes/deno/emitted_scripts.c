#include "runtimes/deno/emitted_scripts.h"

#include <errno.h>
#include <jitdump_format.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/uio.h>
#include <time.h>

#include "agent/common/imports.h"
#include "libjitdump/support/descriptor.h"
#include "runtimes/setup/diverted_files.h"
#include "runtimes/setup/file_bytes.h"
#include "runtimes/setup/setup.h"

/* The script of /app/main.ts is DENO_DIR/gen/file/app/main.ts.js. */
#define CACHE_FOLDER "/gen/file/"
#define SCRIPT_SUFFIX ".js"
#define MAP_COMMENT "\n//# sourceMappingURL="

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool side_file_path(int dump, char path[PATH_MAX])
{
	char link[sizeof("/proc/self/fd/") + sizeof(setup_number)];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", dump);
	ssize_t length = readlink(link, path, PATH_MAX - sizeof(JITDUMP_INLINES_SUFFIX));
	char *suffix = length > 0 ? memrchr(path, '.', length) : NULL;

	if (!suffix || path + length - suffix != sizeof(JITDUMP_FILE_SUFFIX) - 1)
		return false;
	stpcpy(suffix, JITDUMP_INLINES_SUFFIX);
	return true;
}

/* A side file repeats the header of its dump. */
static int open_side_file(void)
{
	struct jitdump_file_header dump;
	char path[PATH_MAX];
	int dump_fd = setup_diverted_dump();

	if (dump_fd < 0 || pread(dump_fd, &dump, sizeof(dump), 0) != sizeof(dump) ||
	    !side_file_path(dump_fd, path))
		return -1;
	struct jitdump_inlines_header header = {JITDUMP_INLINES_MAGIC, JITDUMP_INLINES_VERSION,
						sizeof(header), dump.pid, dump.timestamp};
	int fd = jd_open(path, JD_OUTPUT_FLAGS | O_CREAT);

	if (fd >= 0 && !lseek(fd, 0, SEEK_END))
		(void)!write(fd, &header, sizeof(header));
	return fd;
}

/* The map is the rest of its comment's line. Deno puts a line of its own after that. */
static void write_script(int fd, const char *source, size_t source_size, struct file_bytes script)
{
	const char *comment = NULL, *end = script.bytes + script.size;
	struct timespec now;

	for (const char *at = script.bytes;
	     (at = memmem(at, end - at, MAP_COMMENT, strlen(MAP_COMMENT))); at++)
		comment = at;
	if (!comment)
		return;
	const char *map = comment + strlen(MAP_COMMENT), *line_end = memchr(map, '\n', end - map);
	struct jitdump_source_map_record record = {.map_size = (line_end ? line_end : end) - map,
						   .text_size = comment - script.bytes};
	/* The two NULs end the script's name, and the empty path of an inline map. */
	struct iovec parts[] = {{&record, sizeof(record)},
				{(char *)source, source_size},
				{(char *)"\0", 2},
				{(char *)map, record.map_size},
				{(char *)script.bytes, record.text_size}};
	uint64_t size = sizeof(record) + source_size + 2 + record.map_size + record.text_size;

	clock_gettime(CLOCK_MONOTONIC, &now);
	record.header = (struct jitdump_record_header){
		JITDUMP_INLINES_SOURCE_MAP, size, now.tv_sec * UINT64_C(1000000000) + now.tv_nsec};
	if (size <= INT32_MAX)
		(void)!writev(fd, parts, sizeof(parts) / sizeof(*parts));
}

/* Deno reads a script from its cache, or puts it there, just before V8 compiles it. */
static void copy_if_script(const char *path)
{
	const char *folder = strstr(path, CACHE_FOLDER), *suffix = strrchr(path, '.');
	int saved_errno = errno;
	struct file_bytes script;

	if (folder && suffix > folder && !strcmp(suffix, SCRIPT_SUFFIX) &&
	    file_bytes_map(path, &script)) {
		const char *source = folder + strlen(CACHE_FOLDER) - 1;

		pthread_mutex_lock(&lock);
		int fd = open_side_file();

		if (fd >= 0) {
			write_script(fd, source, suffix - source, script);
			close(fd);
		}
		pthread_mutex_unlock(&lock);
		file_bytes_unmap(script);
	}
	errno = saved_errno;
}

static int watch_rename(const char *from, const char *to)
{
	int result = rename(from, to);

	if (!result)
		copy_if_script(to);
	return result;
}

void deno_copy_source_maps(const void *deno)
{
	setup_watch_reads(copy_if_script);
	import_redirect("rename", watch_rename, deno);
}
