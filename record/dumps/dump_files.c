#include "record/dumps/dump_files.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "os/clock.h"
#include "os/folder.h"
#include "procfs/files.h"
#include "procfs/process.h"
#include "session/search/dump_dir.h"
#include "session/search/dump_names.h"
#include "session/search/process_file.h"

/* In seconds. File times come from a coarser clock than ours. */
#define CLOCK_SLACK 2

/* Opens a regular file. Any other kind is not opened, and gives -1. */
static int open_in(struct dump_dir dir, const char *name, struct stat *status)
{
	AUTO_FREE char *path = dump_dir_path(dir, name);

	if (lstat(path, status) || !S_ISREG(status->st_mode))
		return -1;
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0)
		fstat(fd, status);
	return fd;
}

static bool still_has(struct dump_dir dir, const char *name, const struct stat *file)
{
	AUTO_FREE char *path = dump_dir_path(dir, name);
	struct stat status;

	return !lstat(path, &status) && same_file(&status, file);
}

static void remove_file(struct dump_dir dir, const char *name, const struct stat *file)
{
	AUTO_FREE char *path = dump_dir_path(dir, name);

	if (still_has(dir, name, file))
		unlink(path);
}

/* A cleaner of /tmp, or another recorder, may have removed a file that the process still writes. */
static int reopen_deleted(pid_t pid, struct dump_dir dir, const char *name, struct stat *status)
{
	AUTO_FREE char *path = format_string("%s/%s" DELETED_MARK, dir.path, name);
	int fd = proc_reopen(pid, path);

	if (fd >= 0)
		fstat(fd, status);
	return fd;
}

static bool is_recent(const struct tracked_process *process, const struct stat *status)
{
	return status->st_mtime + CLOCK_SLACK >= process->start;
}

/* Root trusts its own files and those of the process's user, but not a third user's. In a container
 * any owner is trusted, since the process may have run as any of its users. */
static bool is_trusted(struct tracked_process *process, uid_t owner)
{
	struct proc_status info;

	if (owner == geteuid() || geteuid())
		return owner == geteuid();
	if (!process->is_contained && !process->is_replaced && proc_status(process->pid, &info))
		process->untrusted_owner = info.user == owner ? 0 : owner;
	return owner != process->untrusted_owner;
}

/* Opens a file that is tied to the process only by the pid in its name. Anyone can create such a
 * file in /tmp, so its age and owner are checked. */
static int open_numbered(struct tracked_process *process, struct dump_dir dir, const char *name,
			 struct stat *status)
{
	int fd = open_in(dir, name, status);

	if (fd < 0 || (is_recent(process, status) && is_trusted(process, status->st_uid)))
		return fd;
	close(fd);
	return -1;
}

/* ---- Text maps ---- */

static char *map_name(const struct tracked_process *process, const char *prefix)
{
	return format_string("%s%d.map", prefix, process->inner_pid);
}

static bool try_map(struct tracked_process *process, const char *folder)
{
	AUTO(dump_dir_deinit) struct dump_dir dir = dump_dir_open(process, folder);
	AUTO_FREE char *name = map_name(process, "perf-");
	struct stat status;
	int fd = open_numbered(process, dir, name, &status);

	if (fd < 0)
		return false;
	growing_map_open(&process->map, fd);
	dump_dir_deinit(&process->map_dir);
	process->map_dir = dir;
	dir.path = NULL;
	return true;
}

/* A text map lies beside a dump, in the recorder's folder, or in /tmp. */
static void find_map(const struct dump_tracker *tracker, struct tracked_process *process)
{
	for (size_t i = 0; i < process->dumps.count; i++) {
		if (try_map(process, process->dumps.items[i]->dir.path))
			return;
	}
	for (size_t i = 0; process->program.has_setup && i < tracker->recorder_dirs.count; i++) {
		if (try_map(process, tracker->recorder_dirs.items[i]->path))
			return;
	}
	try_map(process, "/tmp");
}

bool has_text_map(const struct dump_tracker *tracker, struct tracked_process *process)
{
	if (!process->map.is_open)
		find_map(tracker, process);
	return process->map.is_open;
}

struct map_owner {
	struct dump_tracker *tracker;
	struct tracked_process *process;
};

static void take_lines(void *context, struct span lines, uint64_t earliest, uint64_t latest)
{
	const struct map_owner *owner = context;
	struct code_reader *reader = dump_tracker_code_reader(owner->tracker, owner->process);

	if (reader)
		code_reader_add_lines(reader, lines, earliest, latest,
				      owner->process->program.runtime);
}

static void follow_map(struct dump_tracker *tracker, struct tracked_process *process, bool is_last)
{
	struct map_output out = {process->pid, tracker->out, take_lines,
				 &(struct map_owner){tracker, process}};

	has_text_map(tracker, process);
	if (tracker->out)
		growing_map_follow(&process->map, is_last, &out);
	if (!process->map.is_open || process->map.status.st_nlink)
		return;
	/* The map was deleted, and a new file may have taken its name. */
	find_map(tracker, process);
	if (tracker->out)
		growing_map_follow(&process->map, is_last, &out);
}

/* Returns whether the process's map has grown. */
static bool read_code(const struct dump_tracker *tracker, struct tracked_process *process)
{
	struct running_program *program = &process->program;

	if (!tracker->out || !process->code || process->dumps.count)
		return false;
	if (program->runtime && program->runtime->block_finder && !process->map.is_open)
		program->has_dump |= code_reader_find_blocks(process->code, program->runtime);
	return code_reader_end_round(process->code, tracker->out);
}

static void end_map(struct dump_tracker *tracker, struct tracked_process *process)
{
	const struct runtime *runtime = process->turned_on;

	follow_map(tracker, process, true);
	read_code(tracker, process);
	if (process->map.is_open && (dump_tracker_owns_path(tracker, process->map_dir.path) ||
				     (runtime && runtime->writes_text_map))) {
		AUTO_FREE char *name = map_name(process, "perf-");
		AUTO_FREE char *other = runtime && runtime->other_map
						? map_name(process, runtime->other_map)
						: NULL;
		struct stat status;
		AUTO(fd_deinit)
		int fd = other ? open_numbered(process, process->map_dir, other, &status) : -1;

		remove_file(process->map_dir, name, &process->map.status);
		if (fd >= 0)
			remove_file(process->map_dir, other, &status);
	}
	growing_map_deinit(&process->map);
	dump_dir_deinit(&process->map_dir);
}

/* ---- Dumps ---- */

/* If the dump was deleted, a file with the side file's name belongs to another dump. */
static void find_side_file(struct tracked_dump *dump, bool may_be_deleted)
{
	AUTO_FREE char *name = side_file_path(dump->name);
	struct stat status;
	int fd = open_in(dump->dir, name, &status);

	if (fd >= 0 && (status.st_uid != dump->file.status.st_uid ||
			!still_has(dump->dir, dump->name, &dump->file.status))) {
		close(fd);
		fd = -1;
	}
	if (fd < 0 && may_be_deleted && dump->pid)
		fd = reopen_deleted(dump->pid, dump->dir, name, &status);
	if (fd >= 0)
		growing_file_init(&dump->side_file, fd, side_file_path(dump->file.attachment),
				  dump->file.bases);
}

/* A function's record in the side file is written before its load in the dump, so the side file is
 * read last. */
static void follow_dump(const struct dump_tracker *tracker, struct tracked_dump *dump)
{
	struct stdio_buffer *buffered = &dump->buffered;
	bool is_read = dump->pid && stdio_buffer_is_followed(buffered);

	if (is_read)
		stdio_buffer_update(buffered, dump->pid, dump->file.fd);
	growing_file_follow(&dump->file, tracker->out);
	if (is_read)
		growing_file_add_buffered(&dump->file, buffered->offset,
					  buffer_span(&buffered->bytes), tracker->out);
	if (!dump->side_file.attachment && !dump->file.is_replaced)
		find_side_file(dump, !dump->file.status.st_nlink);
	growing_file_follow(&dump->side_file, tracker->out);
}

static struct tracked_dump *followed_dump(const struct dump_tracker *tracker,
					  const struct stat *status)
{
	for (size_t i = tracker->dumps.count; i--;) {
		struct tracked_dump *dump = tracker->dumps.items[i];

		if (!same_file(&dump->file.status, status))
			continue;
		if (tracker->out)
			growing_file_follow(&dump->file, tracker->out);
		return dump->file.is_replaced ? NULL : dump;
	}
	return NULL;
}

static void end_dump(struct dump_tracker *tracker, struct tracked_dump *dump)
{
	AUTO_FREE char *side_name = side_file_path(dump->name);
	size_t at = 0;

	if (!dump->side_file.attachment)
		find_side_file(dump, false);
	if (tracker->out) {
		follow_dump(tracker, dump);
		growing_file_finish(&dump->file, tracker->out);
		growing_file_finish(&dump->side_file, tracker->out);
	}
	while (tracker->dumps.items[at] != dump)
		at++;
	tracker->dumps.items[at] = tracker->dumps.items[--tracker->dumps.count];
	if (dump->is_ours && !dump->file.is_replaced) {
		remove_file(dump->dir, dump->name, &dump->file.status);
		if (dump->side_file.attachment)
			remove_file(dump->dir, side_name, &dump->side_file.status);
		if (dump_tracker_owns_path(tracker, dump->dir.path) &&
		    is_in_any_recorder_dir(dump->dir.path))
			rmdir(dump->dir.path);
	}
	tracked_dump_destroy(dump);
}

static void use_dump(struct tracked_process *process, struct tracked_dump *dump)
{
	for (size_t i = 0; i < process->dumps.count; i++) {
		if (process->dumps.items[i] == dump)
			return;
	}
	array_push(&process->dumps, dump);
	dump->users++;
}

/* Takes over `dir` and the descriptor. */
static struct tracked_dump *add_dump(struct dump_tracker *tracker, struct tracked_process *process,
				     struct dump_dir *dir, const char *name, int fd)
{
	struct tracked_dump *dump = allocate(1, sizeof(*dump));

	*dump = (struct tracked_dump){
		.pid = process->pid, .dir = *dir, .name = format_string("%s", name)};
	dir->path = NULL;
	growing_file_init(&dump->file, fd,
			  format_string(ATTACHED_DUMPS "%d-%zu/%s", process->pid,
					++tracker->dump_count, name),
			  &tracker->bases);
	if (tracker->out)
		attachment_append(tracker->out, dump->file.attachment, (struct span){0},
				  clock_now(CLOCK_MONOTONIC));
	array_push(&tracker->dumps, dump);
	use_dump(process, dump);
	return dump;
}

/* Whether this is the file that the marker maps. On an overlay file system, the record may have the
 * device and inode of the underlying file. */
static bool is_marked(const struct stat *status, const struct dump_marker *marker)
{
	uint32_t numbers[2];

	memcpy(numbers, &marker->device, sizeof(numbers));
	return !marker->inode || status->st_ino == marker->inode ||
	       (status->st_dev != makedev(numbers[0], numbers[1]) &&
		!strstr(marker->path, DELETED_MARK));
}

static int open_marked(const struct tracked_process *process, struct dump_dir dir, const char *name,
		       const struct dump_marker *marker, struct stat *status)
{
	bool is_deleted = strstr(marker->path, DELETED_MARK);
	int named = open_in(dir, name, status);

	if (named >= 0 && (marker->inode ? status->st_ino == marker->inode : !is_deleted))
		return named;
	struct stat its;
	int held = reopen_deleted(process->pid, dir, name, &its);

	if (held >= 0 && is_marked(&its, marker)) {
		fd_deinit(&named);
		*status = its;
		return held;
	}
	fd_deinit(&held);
	/* The inodes differ. If the process has ended, it may have been in a container, and then
	 * the file that we see at this path is not its dump. So the pid in the name must be right
	 * too. */
	if (named >= 0 && !is_deleted && is_marked(status, marker) && is_recent(process, status) &&
	    (tracked_process_is_running(process) || dump_name_pid(name) == (uint32_t)process->pid))
		return named;
	fd_deinit(&named);
	return -1;
}

/* Finds an already open dump by its inode, for a marker that is mapped after the file was
 * deleted. */
static struct tracked_dump *held_dump(const struct dump_tracker *tracker, const char *name,
				      const struct dump_marker *marker)
{
	for (size_t i = 0; marker->inode && i < tracker->dumps.count; i++) {
		struct tracked_dump *dump = tracker->dumps.items[i];

		if (dump->file.status.st_ino == marker->inode && !strcmp(dump->name, name))
			return dump;
	}
	return NULL;
}

void dump_files_add_marker(struct dump_tracker *tracker, struct tracked_process *process,
			   const struct dump_marker *marker)
{
	AUTO_FREE char *path = path_undeleted(marker->path);
	AUTO_FREE char *folder = path_folder(path);
	const char *name = path_base(path);
	struct stat status;

	tracked_process_watch(process);
	process->has_marker = true;
	AUTO(dump_dir_deinit) struct dump_dir dir = dump_dir_open(process, folder);
	int fd = open_marked(process, dir, name, marker, &status);
	struct tracked_dump *dump =
		fd < 0 ? held_dump(tracker, name, marker) : followed_dump(tracker, &status);

	/* The file's writer has ended, and a new program with the same pid has opened it again. */
	if (dump && fd >= 0 && marker->time && dump->pid != process->pid &&
	    !proc_is_running(dump->pid)) {
		dump->file.is_replaced = true;
		dump = NULL;
	}
	if (dump) {
		fd_deinit(&fd);
		use_dump(process, dump);
	} else if (fd >= 0) {
		dump = add_dump(tracker, process, &dir, name, fd);
	} else {
		return;
	}
	dump->is_ours |= dump_tracker_owns_path(tracker, path) || marker->is_claimed;
	/* Children that were forked before the recording show the marker too. */
	if (dump_name_pid(name) == (uint32_t)process->inner_pid && dump->pid != process->pid) {
		stdio_buffer_deinit(&dump->buffered);
		dump->pid = process->pid;
	}
	if (!tracker->out || !marker->inode)
		return;
	AUTO_FREE char *link = attached_marker_name(process->pid, marker->time, marker->inode);
	const char *target = dump->file.attachment;

	attachment_append(tracker->out, link,
			  (struct span){(const uint8_t *)target, strlen(target) + 1},
			  clock_now(CLOCK_MONOTONIC));
}

void dump_files_fork(const struct tracked_process *parent, struct tracked_process *child)
{
	child->is_watched |= parent->is_watched;
	for (size_t i = 0; i < parent->dumps.count; i++)
		use_dump(child, parent->dumps.items[i]);
	if (parent->is_watched && (parent->is_contained || parent->inner_pid != parent->pid))
		tracked_process_watch(child);
}

static void release_dump(struct dump_tracker *tracker, struct tracked_dump *dump)
{
	if (!--dump->users)
		end_dump(tracker, dump);
}

/* A dump that the recorder caused in /tmp is not removed yet, because the next program may write
 * its own dump into the same file. */
void dump_files_exec(struct dump_tracker *tracker, struct tracked_process *process)
{
	size_t count = process->dumps.count;

	process->dumps.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct tracked_dump *dump = process->dumps.items[i];

		if (dump->pid == process->pid)
			dump->pid = 0;
		if (!dump->pid && dump->is_ours && !dump_tracker_owns_path(tracker, dump->dir.path))
			process->dumps.items[process->dumps.count++] = dump;
		else
			release_dump(tracker, dump);
	}
}

bool dump_files_copy(struct dump_tracker *tracker)
{
	bool has_new_code = false;

	for (size_t i = 0; i < tracker->dumps.count; i++)
		follow_dump(tracker, tracker->dumps.items[i]);
	for (size_t i = 0; i < tracker->processes.count; i++) {
		struct tracked_process *process = tracker->processes.items[i];

		if (process->is_watched)
			follow_map(tracker, process, false);
		has_new_code |= read_code(tracker, process);
		if (process->dumps.count && process->inner_pid != process->pid &&
		    !process->is_replaced)
			inner_threads_follow(&process->threads, process->pid, tracker->out);
	}
	return has_new_code;
}

/* Looks for a dump by name: its marker's record may have been lost, or the runtime may map no
 * marker. */
static void find_unmarked_dump(struct dump_tracker *tracker, struct tracked_process *process,
			       struct dump_dir dir, bool is_ours)
{
	AUTO(dump_dir_deinit) struct dump_dir owned = dir;
	AUTO_FREE char *name = format_string("jit-%d.dump", process->inner_pid);
	struct stat status;
	int fd = open_numbered(process, dir, name, &status);

	if (fd >= 0 && !followed_dump(tracker, &status))
		add_dump(tracker, process, &owned, name, fd)->is_ours = is_ours;
	else
		fd_deinit(&fd);
}

void dump_files_end(struct dump_tracker *tracker, struct tracked_process *process)
{
	if (!process->has_marker) {
		find_unmarked_dump(tracker, process, dump_dir_open(process, "/tmp"),
				   process->turned_on);
		for (size_t i = 0; i < tracker->recorder_dirs.count; i++) {
			char *local_path =
				format_string("%s", tracker->recorder_dirs.items[i]->local_path);

			find_unmarked_dump(tracker, process, (struct dump_dir){local_path, -1},
					   false);
		}
	}
	end_map(tracker, process);
	for (size_t i = 0; i < process->dumps.count; i++)
		release_dump(tracker, process->dumps.items[i]);
	process->dumps.count = 0;
}
