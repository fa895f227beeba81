#include "runtimes/setup/diverted_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>

#include "agent/common/dump_folder.h"
#include "agent/common/imports.h"
#include "libjitdump/support/descriptor.h"
#include "runtimes/setup/setup.h"

static enum writer_file diverted_kind;
static pid_t created_by;
static int dump_fd = -1;
static bool has_header;
static void (*on_read)(const char *path);

static bool is_named(const char *name, const char *prefix, const char *suffix)
{
	setup_number pid;
	setup_path pattern;

	stpcpy(stpcpy(stpcpy(pattern, prefix), setup_decimal(pid, getpid())), suffix);
	return !fnmatch(pattern, name, 0);
}

/* The runtime creates its file once, before it runs the program. The program's own calls pass
 * through here too, so a later file of the same name is the program's. */
static bool is_writers(const char *path)
{
	const char *name = path ? basename(path) : "";

	if (diverted_kind == SETUP_TEXT_MAP)
		return !strncmp(name, "perf-", strlen("perf-")) && created_by != getpid() &&
		       is_named(path, "/tmp/perf-", ".map");
	if (strncmp(name, JITDUMP_FILE_PREFIX, strlen(JITDUMP_FILE_PREFIX)) != 0 ||
	    created_by == getpid())
		return false;
	/* The second is JavaScriptCore's template, which begins with a thread's id. */
	return is_named(name, JITDUMP_FILE_PREFIX, JITDUMP_FILE_SUFFIX) ||
	       is_named(name, JITDUMP_FILE_PREFIX "*-", "-XXXXXX");
}

static int create_in_folder(int flags)
{
	setup_path room, path;
	const char *folder = setup_folder();

	if (!setup_folder_is_live(folder))
		return -1;
	if (diverted_kind == SETUP_DUMP && !setup_can_map_dumps())
		return -1;
	int length = diverted_kind == SETUP_TEXT_MAP
			     ? snprintf(path, sizeof(path), "%s/perf-%d.map", folder, getpid())
			     : snprintf(path, sizeof(path),
					"%s/" JITDUMP_FILE_PREFIX "%d" JITDUMP_FILE_SUFFIX,
					free_dump_folder(folder, room, sizeof(room)), getpid());

	if (length >= (int)sizeof(path))
		return -1;
	return jd_open(path, JD_OUTPUT_FLAGS | O_CREAT | (flags & O_TRUNC));
}

static int create(int flags)
{
	int fd = create_in_folder(flags);

	created_by = getpid();
	if (fd < 0)
		fd = jd_memfd_create("jitperf");
	if (fd < 0) {
		errno = -fd;
		return -1;
	}
	if (diverted_kind == SETUP_DUMP) {
		dump_fd = fd;
		has_header = false;
	}
	return fd;
}

static int divert_open(const char *path, int flags, ...)
{
	va_list rest;

	va_start(rest, flags);
	mode_t mode =
		flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;

	va_end(rest);
	if (flags & O_CREAT && is_writers(path))
		return create(flags);
	int fd = open(path, flags, mode);

	if (fd >= 0 && on_read && (flags & O_ACCMODE) == O_RDONLY)
		on_read(path);
	return fd;
}

/* Writes to a read-only stream fail without a system call. V8 would not accept /dev/null. */
static FILE *open_discarded(void)
{
	int fd = jd_memfd_create("jitperf");

	return fd < 0 ? NULL : fdopen(fd, "r");
}

static FILE *divert_fopen(const char *path, const char *mode)
{
	if (path && !strcmp(path, SETUP_DISCARDED_FILE))
		return open_discarded();
	if (*mode == 'r' || !is_writers(path))
		return fopen(path, mode);
	int fd = create(*mode == 'a' ? 0 : O_TRUNC);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, mode);

	if (stream && diverted_kind == SETUP_TEXT_MAP)
		setlinebuf(stream);
	return stream;
}

static int divert_mkostemp(char *template, int flags)
{
	return is_writers(template) ? create(O_TRUNC) : mkostemp(template, flags);
}

/* A runtime removes an old file before it creates its own. */
static int divert_unlink(const char *path)
{
	return is_writers(path) ? 0 : unlink(path);
}

/* The runtime may have closed the dump, and the program may have got its number since. */
static bool is_dump(int fd)
{
	return fd >= 0 && fd == dump_fd && jd_is_output(fd);
}

/* The first write is of the dump's header, which a side file needs at once. */
static size_t divert_fwrite(const void *items, size_t size, size_t count, FILE *stream)
{
	size_t written = fwrite(items, size, count, stream);

	if (dump_fd < 0 || (has_header && written == count) || !is_dump(fileno(stream)))
		return written;
	if (!has_header)
		fflush(stream);
	has_header = true;
	return count;
}

static ssize_t divert_write(int fd, const void *bytes, size_t size)
{
	ssize_t written = write(fd, bytes, size);

	return written != (ssize_t)size && is_dump(fd) ? (ssize_t)size : written;
}

void setup_divert_files(const void *runtime, enum writer_file kind)
{
	static const struct {
		const char *name;
		void *replacement;
	} dump_calls[] = {
		{"open", divert_open},	       {"open64", divert_open},
		{"mkostemp", divert_mkostemp}, {"mkostemp64", divert_mkostemp},
		{"fwrite", divert_fwrite},     {"write", divert_write},
	};

	diverted_kind = kind == SETUP_DUMP ? SETUP_DUMP : SETUP_TEXT_MAP;
	import_redirect("fopen", divert_fopen, runtime);
	import_redirect("fopen64", divert_fopen, runtime);
	/* A JIT that is off creates no map, so any other call for that path is the program's. */
	if (kind != SETUP_TEXT_MAP)
		import_redirect("unlink", divert_unlink, runtime);
	for (size_t i = 0; kind == SETUP_DUMP && i < sizeof(dump_calls) / sizeof(*dump_calls); i++)
		import_redirect(dump_calls[i].name, dump_calls[i].replacement, runtime);
}

int setup_diverted_dump(void)
{
	return dump_fd;
}

void setup_watch_reads(void (*opened)(const char *path))
{
	on_read = opened;
}
