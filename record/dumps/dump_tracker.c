#include "record/dumps/dump_tracker.h"

#include <fcntl.h>

#include "os/folder.h"
#include "procfs/cpu_time.h"
#include "procfs/files.h"
#include "procfs/process.h"

void dump_dir_deinit(struct dump_dir *dir)
{
	if (dir->path)
		fd_deinit(&dir->fd);
	free(dir->path);
	dir->path = NULL;
}

char *dump_dir_path(struct dump_dir dir, const char *name)
{
	if (dir.fd < 0)
		return format_string("%s/%s", dir.path, name);
	return format_string("/proc/self/fd/%d/%s", dir.fd, name);
}

/* An open descriptor keeps a sandbox from unmounting the folder, so one is kept only where the path
 * does not work. */
struct dump_dir dump_dir_open(const struct tracked_process *process, const char *path)
{
	int fd = process->is_contained && !process->is_replaced
			 ? proc_open(process->pid, path, O_PATH | O_DIRECTORY)
			 : -1;
	struct stat its, ours;

	if (fd >= 0 && !fstat(fd, &its) && !stat(path, &ours) && same_file(&its, &ours)) {
		close(fd);
		fd = -1;
	}
	return (struct dump_dir){format_string("%s", path), fd};
}

void tracked_dump_destroy(struct tracked_dump *dump)
{
	growing_file_deinit(&dump->file);
	growing_file_deinit(&dump->side_file);
	stdio_buffer_deinit(&dump->buffered);
	dump_dir_deinit(&dump->dir);
	free(dump->name);
	free(dump);
}

static void tracked_process_destroy(struct tracked_process *process)
{
	code_reader_release(process->code);
	growing_map_deinit(&process->map);
	dump_dir_deinit(&process->map_dir);
	free(process->dumps.items);
	free(process->threads.items);
	free(process);
}

void dump_tracker_deinit(struct dump_tracker *tracker)
{
	for (size_t i = 0; i < tracker->recorder_dirs.count; i++)
		recorder_dir_destroy(tracker->recorder_dirs.items[i]);
	free(tracker->recorder_dirs.items);
	for (size_t i = 0; i < tracker->processes.count; i++)
		tracked_process_destroy(tracker->processes.items[i]);
	free(tracker->processes.items);
	for (size_t i = 0; i < tracker->dumps.count; i++)
		tracked_dump_destroy(tracker->dumps.items[i]);
	free(tracker->dumps.items);
	dump_bases_deinit(&tracker->bases);
	table_deinit(&tracker->by_pid);
}

static struct tracked_process *add_process(struct dump_tracker *tracker, pid_t pid)
{
	time_t start = tracker->samples_others ? proc_start_time(pid) : 0;
	struct tracked_process *process = allocate(1, sizeof(*process));

	*process = (struct tracked_process){
		.pid = pid, .inner_pid = pid, .start = start ? start : tracker->start};
	table_put(&tracker->by_pid, pid, 0, process);
	array_push(&tracker->processes, process);
	return process;
}

struct tracked_process *dump_tracker_find(const struct dump_tracker *tracker, pid_t pid)
{
	return table_get(&tracker->by_pid, pid, 0);
}

struct tracked_process *dump_tracker_process(struct dump_tracker *tracker, pid_t pid)
{
	struct tracked_process *process = dump_tracker_find(tracker, pid);

	return process ? process : add_process(tracker, pid);
}

struct tracked_process *dump_tracker_reuse_pid(struct dump_tracker *tracker,
					       struct tracked_process *earlier)
{
	earlier->is_replaced = true;
	return add_process(tracker, earlier->pid);
}

void dump_tracker_forget(struct dump_tracker *tracker,
			 bool (*ends)(void *context, struct tracked_process *process),
			 void *context)
{
	size_t count = tracker->processes.count;

	tracker->processes.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct tracked_process *process = tracker->processes.items[i];

		if (ends(context, process))
			tracked_process_destroy(process);
		else
			tracker->processes.items[tracker->processes.count++] = process;
	}
	if (tracker->processes.count == count)
		return;
	table_deinit(&tracker->by_pid);
	tracker->by_pid = (struct table){0};
	for (size_t i = 0; i < tracker->processes.count; i++) {
		struct tracked_process *process = tracker->processes.items[i];

		if (!process->is_replaced)
			table_put(&tracker->by_pid, process->pid, 0, process);
	}
}

bool dump_tracker_owns_path(const struct dump_tracker *tracker, const char *path)
{
	for (size_t i = 0; i < tracker->recorder_dirs.count; i++) {
		if (recorder_dir_holds(tracker->recorder_dirs.items[i], path))
			return true;
	}
	return false;
}

struct code_reader *dump_tracker_code_reader(struct dump_tracker *tracker,
					     struct tracked_process *process)
{
	if (process->dumps.count || !tracker->code_readers.target.arch)
		return NULL;
	if (!process->code)
		process->code =
			code_reader_create(&tracker->code_readers, process->pid, process->born);
	return process->code;
}

void tracked_process_begin_program(struct tracked_process *process,
				   const struct tracked_process *parent, uint64_t time)
{
	code_reader_release(process->code);
	process->born = time;
	process->code =
		parent && parent->code ? code_reader_fork(parent->code, process->pid, time) : NULL;
}

bool tracked_process_is_running(const struct tracked_process *process)
{
	return !process->is_replaced && proc_is_running(process->pid);
}

void tracked_process_watch(struct tracked_process *process)
{
	struct proc_status status;

	process->is_watched = true;
	if (!proc_status(process->pid, &status))
		return;
	process->inner_pid = status.inner_pid;
	process->is_contained = proc_sees_other_files(process->pid);
}
