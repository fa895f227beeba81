#include "record/runtimes/harvest.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "record/runtimes/proc.h"
#include "record/runtimes/programs.h"
#include "record/runtimes/workspace.h"
#include "session/companion.h"
#include "session/perfdata/record.h"

/* Files are dated by a coarser clock than ours. */
#define CLOCK_SLACK 2

/* Where a process has files of its own, its folders are held open: they may end with it. */
struct place {
	const char *path; /* as the process sees it */
	int fd;		  /* or -1 */
};

struct writer {
	pid_t pid, inner_pid;
	time_t start;
	struct place tmp;
};

struct noted_dump {
	const struct writer *writer;
	struct place place;
	const char *name;
	int deleted; /* the open file, if it has lost its name; or -1 */
};

void harvest_deinit(struct harvest *harvest)
{
	for (size_t i = 0; i < harvest->open_files.count; i++)
		close(harvest->open_files.items[i]);
	free(harvest->open_files.items);
	free(harvest->writers.items);
	free(harvest->dumps.items);
	table_deinit(&harvest->by_pid);
	interner_deinit(&harvest->paths);
}

/* Takes an open file or -1. Many processes of one container share a descriptor. */
static int hold(struct harvest *harvest, int fd)
{
	struct stat status, held;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	for (size_t i = 0; i < harvest->open_files.count; i++)
		if (!fstat(harvest->open_files.items[i], &held) && same_file(&status, &held)) {
			close(fd);
			return harvest->open_files.items[i];
		}
	array_push(&harvest->open_files, fd);
	return fd;
}

static struct place place_for(struct harvest *harvest, pid_t pid, const char *path)
{
	int fd = proc_sees_other_files(pid) ? proc_open(pid, path, O_PATH | O_DIRECTORY) : -1;

	return (struct place){intern_string(&harvest->paths, path), hold(harvest, fd)};
}

static char *path_in(struct place place, const char *name)
{
	if (place.fd < 0)
		return format_string("%s/%s", place.path, name);
	return format_string("/proc/self/fd/%d/%s", place.fd, name);
}

/* A process may enter a container after it has started. */
static void locate(struct harvest *harvest, struct writer *writer)
{
	struct proc_status status;

	if (!proc_status(writer->pid, &status))
		return;
	writer->inner_pid = status.inner_pid;
	writer->tmp = place_for(harvest, writer->pid, "/tmp");
}

static struct writer *writer_of(struct harvest *harvest, pid_t pid)
{
	struct writer *writer = table_get(&harvest->by_pid, pid, 0);

	if (writer)
		return writer;
	time_t start = harvest->is_attached ? proc_start_time(pid) : 0;

	writer = arena_allocate(&harvest->paths.arena, sizeof(*writer));
	*writer = (struct writer){pid, pid, start ? start : harvest->start, {"/tmp", -1}};
	locate(harvest, writer);
	table_put(&harvest->by_pid, pid, 0, writer);
	array_push(&harvest->writers, writer);
	return writer;
}

void harvest_note_process(struct harvest *harvest, pid_t pid)
{
	if (pid > 0)
		writer_of(harvest, pid);
}

static void note_dump(struct harvest *harvest, struct writer *writer, const char *path,
		      bool is_deleted)
{
	AUTO_FREE char *key = format_string("%d %s", writer->pid, path);
	struct interned *known = intern(&harvest->paths, key, strlen(key));

	if (known->value)
		return;
	known->value = writer;
	AUTO_FREE char *folder = path_folder(path);
	AUTO_FREE char *name = format_string("%s", path_base(path));

	if (is_deleted)
		name[strlen(name) - strlen(DELETED_MARK)] = '\0';
	struct noted_dump dump = {writer, place_for(harvest, writer->pid, folder),
				  intern_string(&harvest->paths, name),
				  is_deleted ? hold(harvest, proc_reopen(writer->pid, path)) : -1};

	array_push(&harvest->dumps, dump);
}

void harvest_note_mapping(struct harvest *harvest, pid_t pid, const char *path)
{
	if (pid <= 0)
		return;
	struct writer *writer = writer_of(harvest, pid);
	const char *name = path_base(path);
	bool is_deleted = !fnmatch(DUMP_PATTERN DELETED_MARK, name, 0);
	bool is_dump = is_deleted || !fnmatch(DUMP_PATTERN, name, 0);

	if (is_dump || !strcmp(name, "[vdso]"))
		locate(harvest, writer);
	if (is_dump && *path == '/')
		note_dump(harvest, writer, path, is_deleted);
}

bool harvest_has_survivors(const struct harvest *harvest)
{
	for (size_t i = 0; i < harvest->writers.count; i++)
		if (proc_is_running(harvest->writers.items[i]->pid))
			return true;
	return false;
}

static bool is_written_by(const struct writer *writer, const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_mtime + CLOCK_SLACK >= writer->start;
}

/* Anyone can make a file in /tmp, under any pid. */
static bool is_text_map_of(const struct writer *writer, const char *path)
{
	struct stat status;

	return !lstat(path, &status) && is_written_by(writer, &status) &&
	       (status.st_uid == geteuid() || !geteuid());
}

static char *text_map_path(struct place place, const char *prefix, pid_t pid)
{
	AUTO_FREE char *name = format_string("%s-%d.map", prefix, pid);

	return path_in(place, name);
}

bool harvest_has_text_map(struct harvest *harvest, pid_t pid)
{
	const struct writer *writer = writer_of(harvest, pid);
	AUTO_FREE char *path = text_map_path(writer->tmp, "perf", writer->inner_pid);

	return is_text_map_of(writer, path);
}

/* Gives 0 or an errno. The file becomes ours, whoever wrote it. */
static int store(struct harvest *harvest, int fd, const char *movable, const char *name)
{
	AUTO_FREE char *path = format_string("%s/%s", harvest->folder, name);
	struct stat status;

	if ((mkdir(harvest->folder, 0700) && errno != EEXIST) || fstat(fd, &status))
		return errno;
	if (movable && status.st_uid == geteuid() && status.st_nlink == 1 && !fchmod(fd, 0600) &&
	    !rename(movable, path))
		return 0;
	return copy_file_to(fd, path, 0600);
}

static bool keep_open_file(struct harvest *harvest, int fd, const char *movable, const char *name)
{
	if (!harvest->folder)
		return true;
	errno = fd < 0 ? errno : store(harvest, fd, movable, name);
	if (!errno) {
		harvest->kept++;
		return true;
	}
	observer_warn(harvest->observer,
		      "%s/%s: %m, so the file stays where it was written; copy it here to keep it",
		      harvest->folder, name);
	harvest->left_files = true;
	rmdir(harvest->folder);
	return false;
}

static void keep(struct harvest *harvest, const char *path, const char *name, bool moves)
{
	AUTO(fd_deinit) int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (keep_open_file(harvest, fd, moves ? path : NULL, name) && moves)
		unlink(path);
}

void harvest_keep(struct harvest *harvest, const char *path)
{
	keep(harvest, path, path_base(path), false);
}

static bool may_move(const struct harvest *harvest, const struct writer *writer)
{
	return !harvest->is_attached && !proc_is_running(writer->pid);
}

static void gather_text_map(struct harvest *harvest, const struct writer *writer,
			    struct place place)
{
	AUTO_FREE char *path = text_map_path(place, "perf", writer->inner_pid);

	if (!is_text_map_of(writer, path))
		return;
	AUTO_FREE char *name = format_string("perf-%d.map", writer->pid);
	/* .NET lists its assemblies here, which no view needs. */
	AUTO_FREE char *assemblies = text_map_path(place, "perfinfo", writer->inner_pid);
	bool moves = may_move(harvest, writer);

	keep(harvest, path, name, moves);
	if (moves && is_text_map_of(writer, assemblies))
		unlink(assemblies);
}

/* --perf-prof makes one for each thread. A log that lists code is one that the user asked for. */
static void remove_v8_logs(const struct noted_dump *dump)
{
	AUTO_FREE char *folder = path_in(dump->place, ".");
	AUTO_FREE char *pattern = format_string("isolate-*-%d-v8.log", dump->writer->inner_pid);
	AUTO(dir_deinit) DIR *files = opendir(folder);

	for (const char *name; (name = folder_next(files));) {
		if (fnmatch(pattern, name, 0))
			continue;
		AUTO_FREE char *path = path_in(dump->place, name);
		AUTO_FREE char *code = file_text_after(path, "\ncode-creation,");

		if (!code)
			unlink(path);
	}
}

/* LLVM and perf's JVM agent make .debug/jit/NAME for each dump. */
static void remove_empty_folders(struct place place)
{
	AUTO_FREE char *path = format_string("%s", place.path);

	if (place.fd >= 0 || fnmatch("*/.debug/jit/*-jit-*", path, 0))
		return;
	for (int level = 0; level < 3 && !rmdir(path); level++)
		*strrchr(path, '/') = '\0';
}

static void gather_side_file(struct harvest *harvest, const struct noted_dump *dump, bool moves)
{
	AUTO_FREE char *name = companion_side_file(dump->name);
	AUTO_FREE char *path = path_in(dump->place, name);
	struct stat status;

	if (!lstat(path, &status) && is_written_by(dump->writer, &status))
		keep(harvest, path, name, moves);
}

static void gather_dump(struct harvest *harvest, const struct noted_dump *dump)
{
	AUTO_FREE char *path = path_in(dump->place, dump->name);
	struct stat status;

	if (dump->deleted >= 0) {
		keep_open_file(harvest, dump->deleted, NULL, dump->name);
		return;
	}
	if (lstat(path, &status) || !S_ISREG(status.st_mode))
		return;
	bool moves = is_written_by(dump->writer, &status) && may_move(harvest, dump->writer);

	keep(harvest, path, dump->name, moves);
	gather_side_file(harvest, dump, moves);
	if (strcmp(dump->place.path, "/tmp") != 0)
		gather_text_map(harvest, dump->writer, dump->place);
	if (!moves) {
		harvest->left_files = true;
		return;
	}
	if (harvest->causes_v8_logs)
		remove_v8_logs(dump);
	remove_empty_folders(dump->place);
}

void harvest_gather(struct harvest *harvest, const char *folder)
{
	harvest->folder = folder;
	for (size_t i = 0; i < harvest->dumps.count; i++)
		gather_dump(harvest, &harvest->dumps.items[i]);
	for (size_t i = 0; i < harvest->writers.count; i++)
		gather_text_map(harvest, harvest->writers.items[i], harvest->writers.items[i]->tmp);
}
