#include "record/runtimes/runtimes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/folder.h"
#include "perfdata/fields/tagged_record.h"
#include "perfdata/fields/wait_record.h"
#include "perfdata/write/append.h"
#include "procfs/maps.h"
#include "procfs/process.h"
#include "record/dumps/dump_files.h"
#include "record/runtimes/attach.h"
#include "record/runtimes/cleanup_helper.h"
#include "session/catalog/dump_clock.h"
#include "session/search/dump_names.h"

/* How often to check for processes whose exit was not recorded. */
#define SWEEP_NS (2 * NS_PER_S)
/* If this recorder is itself being recorded: how long the outer recorder may need to open a
 * dump. */
#define OUTER_ROUND_NS (300 * NS_PER_MS)

/* A fork, exec, exit or mapping, or the result of looking for interpreted frames. Each CPU has its
 * own ring, so these arrive out of order. */
struct process_event {
	uint64_t time;
	size_t arrival;
	uint32_t type; /* of the record; COMM stands for an exec */
	pid_t pid, parent;
	char *path;
	uint64_t device, inode;
	uint64_t start, end;
	bool is_memory, is_shared;
	const struct runtime *runtime; /* for a READ record, whose `path` is the failure */
};

struct runtimes {
	const struct runtimes_options *options;
	bool is_finished;
	ARRAY(struct process_event) events; /* of this round */
	struct dump_tracker tracker;
	struct runtime_summary summary;
	struct helper_process helper;
	uint64_t linger_ns; /* how long files stay after their process has gone */
	uint64_t swept_at;
	bool is_sweeping;
	int recording; /* a descriptor that stays open only in the cleanup helper; or -1 */
};

struct runtimes *runtimes_create(const struct runtimes_options *options,
				 struct attachment_writer *out)
{
	struct runtimes *runtimes = allocate(1, sizeof(*runtimes));
	AUTO_FREE char *outer = proc_find_mapping(getpid(), SETUP_LIBRARY, NULL);

	runtimes->options = options;
	runtimes->summary.options = options;
	runtimes->tracker = (struct dump_tracker){
		.start = time(NULL), .samples_others = options->samples_others, .out = out};
	runtimes->linger_ns = outer ? OUTER_ROUND_NS : 0;
	return runtimes;
}

/* Call it after detach_all(). */
static void end_files(struct dump_tracker *tracker)
{
	for (size_t i = 0; i < tracker->processes.count; i++)
		dump_files_end(tracker, tracker->processes.items[i]);
	for (size_t i = 0; i < tracker->recorder_dirs.count; i++)
		recorder_dir_close(tracker->recorder_dirs.items[i]);
}

static void clean_up(struct runtimes *runtimes)
{
	detach_all(&runtimes->tracker, runtimes->options->observer);
	end_files(&runtimes->tracker);
}

/* Runs in the cleanup helper. A runtime that was attached to may complete its dump only when it is
 * told to stop, so that dump is copied into the recording again. */
static void clean_up_after_kill(void *context)
{
	struct runtimes *runtimes = context;
	struct dump_tracker *tracker = &runtimes->tracker;
	AUTO(attachment_writer_deinit) struct attachment_writer out = {0};

	detach_all(tracker, runtimes->options->observer);
	for (size_t i = 0; i < tracker->processes.count; i++) {
		const struct tracked_process *process = tracker->processes.items[i];

		if (!process->is_attached || !process->turned_on || !process->dumps.count)
			continue;
		const struct growing_file *dump = &process->dumps.items[0]->file;

		attachment_truncate(&out, dump->attachment, 0);
		attachment_append_file(&out, dump->attachment, dump->fd, 0, UINT64_MAX, 0);
	}
	if (out.waiting.size && runtimes->recording >= 0)
		error_destroy(recording_append(runtimes->recording, buffer_span(&out.waiting)));
	end_files(tracker);
}

void runtimes_destroy(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	helper_process_stop(&runtimes->helper);
	runtimes->tracker.out = NULL;
	if (!runtimes->is_finished)
		clean_up(runtimes);
	for (size_t i = 0; i < runtimes->events.count; i++)
		free(runtimes->events.items[i].path);
	free(runtimes->events.items);
	dump_tracker_deinit(&runtimes->tracker);
	runtime_summary_deinit(&runtimes->summary);
	free(runtimes);
}

static struct error *add_agents(const struct recorder_dir *dir)
{
	errno = recorder_dir_add_agent(dir, SETUP_LIBRARY);
	if (errno)
		return error_create("%s: %m; set TMPDIR to a folder with room", dir->path);
	/* Failures are ignored here: a process that cannot find its agent logs a note. */
	for (size_t i = 0; i < runtime_count; i++) {
		if (known_runtimes[i]->agent)
			recorder_dir_add_agent(dir, known_runtimes[i]->agent);
	}
	return NULL;
}

static const char *set_up_nothing(struct runtime_summary *summary, struct error *why)
{
	summary->disabled_reason = intern_string(&summary->texts, why->message);
	error_destroy(why);
	return "";
}

const char *runtimes_prepare(struct runtimes *runtimes, pid_t pid)
{
	struct recorder_dir *dir;

	dump_tracker_process(&runtimes->tracker, pid)->program.lineage = LINEAGE_COMMAND;
	if (!runtimes->options->set_up)
		return set_up_nothing(&runtimes->summary,
				      error_create("--no-runtime-setup was given"));
	struct error *err = recorder_dir_create(0, &dir);

	if (err)
		return set_up_nothing(&runtimes->summary, err);
	array_push(&runtimes->tracker.recorder_dirs, dir);
	err = add_agents(dir);
	if (err)
		return set_up_nothing(&runtimes->summary, err);
	if (runtimes->options->follows_static &&
	    (errno = recorder_dir_link_agent(dir, SETUP_LIBRARY, SETUP_FOR_STATIC)))
		observer_warn(runtimes->options->observer,
			      SETUP_LIBRARY ": %m, so --follow-static has no effect; install it "
					    "where every user can read it");
	runtimes_say(runtimes->options->say_verbosely,
		     "each process that can load it gets " SETUP_LIBRARY
		     " through LD_PRELOAD; dumps go to %s",
		     dir->path);
	return dir->path;
}

void runtimes_attach(struct runtimes *runtimes, pid_t pid)
{
	attach_process(&runtimes->tracker, &runtimes->summary, pid);
}

static bool is_code_memory(const char *path)
{
	return !strncmp(path, "//", 2) || !strncmp(path, "[anon", 5) || !strcmp(path, "[heap]") ||
	       strstr(path, DELETED_MARK);
}

void runtimes_note(struct runtimes *runtimes, const struct recording *recording,
		   const struct record *record)
{
	struct process_event event = {record->time, runtimes->events.count, .type = record->type};
	struct cursor in = cursor_over(record->body, false);
	struct mmap_record mmap;
	struct tagged_record head;
	struct read_status status;

	if (tagged_record_open(recording, record, &head, &in)) {
		if (head.tag == TAG_READ_STATUS && read_status_parse(&in, &status)) {
			event.pid = (pid_t)head.pid;
			event.path = format_string("%s", status.failure);
			event.runtime = runtime_named(status.runtime);
		}
	} else if (record->type == PERF_RECORD_MMAP2) {
		/* A program that maps a dump only to read it is not its writer. */
		if (record_parse_mmap(recording, record, &mmap) && mmap.protection & PROT_EXEC &&
		    (pid_t)mmap.pid > 0) {
			event.pid = (pid_t)mmap.pid;
			event.path = format_string("%s", mmap.path);
			event.device = mmap.device;
			event.inode = mmap.inode;
			event.start = mmap.start;
			event.end = mmap.start + mmap.size;
			event.is_memory = mmap_is_memory(&mmap) &&
					  (*mmap.path != '[' || is_code_memory(mmap.path));
			event.is_shared = mmap.flags & MAP_SHARED;
		}
	} else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		pid_t pid = (pid_t)cursor_u32(&in);

		event.parent = (pid_t)cursor_u32(&in);
		event.pid = (pid_t)cursor_u32(&in) == pid ? pid : 0;
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		event.pid = (pid_t)cursor_u32(&in);
	}
	if (event.pid > 0)
		array_push(&runtimes->events, event);
}

static void count_program(struct runtimes *runtimes, struct tracked_process *process)
{
	struct running_program *program = &process->program;

	if (program->is_counted && !program->has_dump &&
	    (program->runtime || program->generates_code))
		program->has_dump = has_text_map(&runtimes->tracker, process);
	runtime_summary_count(&runtimes->summary, program, process->pid, process->inner_pid);
}

/* If set-up turned on the built-in writer that made this dump, returns that runtime; otherwise
 * NULL. */
static const struct runtime *claimant_of(struct runtimes *runtimes, struct tracked_process *process,
					 const char *path)
{
	struct running_program *program = &process->program;
	AUTO_FREE char *folder = path_folder(path);

	if (process->is_attached)
		return process->turned_on;
	const struct runtime *runtime =
		program->has_setup
			? runtime_summary_take_claim(&runtimes->summary, process->inner_pid)
			: NULL;

	if (runtime)
		return program->claimant = runtime;
	/* A forked child starts a dump of its own in the same folder. A dump elsewhere is from
	 * another JIT. */
	return !strcmp(folder, "/tmp") || dump_tracker_owns_path(&runtimes->tracker, path)
		       ? program->claimant
		       : NULL;
}

static void apply_marker(struct runtimes *runtimes, struct tracked_process *process,
			 const struct process_event *event)
{
	/* The process may be gone already, but the dump's name has its pid in its own namespace. */
	pid_t inner_pid = (pid_t)dump_name_pid(event->path);

	if (inner_pid > 0)
		process->inner_pid = inner_pid;
	const struct runtime *claimant = claimant_of(runtimes, process, event->path);

	process->program.has_dump = true;
	process->turned_on = process->is_attached ? claimant : process->program.claimant;
	if (claimant)
		cleanup_helper_add_dump(&runtimes->helper, process, event->path);
	dump_files_add_marker(&runtimes->tracker, process,
			      &(struct dump_marker){event->path, event->time, event->inode,
						    event->device, claimant});
}

static void apply_mapping(struct runtimes *runtimes, struct tracked_process *process,
			  const struct process_event *event)
{
	const char *path = event->path;

	runtime_summary_note_mapping(&runtimes->summary, &process->program, path);
	if (*path == '/' && is_dump_marker(path))
		apply_marker(runtimes, process, event);
	else if (runtime_of_file(path) || (!process->is_watched && is_code_memory(path)))
		tracked_process_watch(process);
	struct code_reader *reader = event->is_memory || process->code
					     ? dump_tracker_code_reader(&runtimes->tracker, process)
					     : NULL;

	if (reader)
		code_reader_note_mapping(reader, event->start, event->end, event->is_memory,
					 event->is_shared);
}

static void apply(struct runtimes *runtimes, const struct process_event *event)
{
	struct dump_tracker *tracker = &runtimes->tracker;
	struct tracked_process *process = dump_tracker_process(tracker, event->pid);
	const struct tracked_process *parent = dump_tracker_find(tracker, event->parent);

	if (event->type == PERF_RECORD_MMAP2) {
		apply_mapping(runtimes, process, event);
		return;
	}
	if (event->type == PERF_RECORD_READ) {
		runtime_summary_note_reading(&runtimes->summary, &process->program, event->runtime,
					     event->path);
		return;
	}
	count_program(runtimes, process);
	if (event->type == PERF_RECORD_FORK && process->exit_time &&
	    process->exit_time < event->time)
		process = dump_tracker_reuse_pid(tracker, process);
	if (event->type == PERF_RECORD_EXIT) {
		process->exit_time = event->time;
	} else if (event->type == PERF_RECORD_COMM) {
		/* A thread that calls exec takes over the main thread's id, so the exit that was
		 * recorded was only the main thread's. */
		if (process->exit_time < event->time)
			process->exit_time = 0;
		process->program = program_after_exec(&process->program);
		dump_files_exec(tracker, process);
		tracked_process_begin_program(process, NULL, event->time);
	} else if (parent && parent != process) {
		process->program = program_after_fork(&parent->program);
		dump_files_fork(parent, process);
	}
	if (event->type == PERF_RECORD_FORK && parent != process)
		tracked_process_begin_program(process, parent, event->time);
}

/* A process that was set up has no recorded marker if it was not sampled, as with -i, or if records
 * were lost. */
static void apply_remaining_claims(struct runtimes *runtimes)
{
	const struct table *claims = &runtimes->summary.claims;

	for (size_t i = 0; i < claims->capacity; i++) {
		pid_t pid = (pid_t)claims->slots[i].a;
		const struct runtime *runtime =
			claims->slots[i].value ? runtime_summary_take_claim(&runtimes->summary, pid)
					       : NULL;
		struct tracked_process *process =
			runtime ? dump_tracker_process(&runtimes->tracker, pid) : NULL;

		if (process && !process->has_marker)
			process->turned_on = runtime;
	}
}

static int compare_events(const void *left, const void *right)
{
	const struct process_event *a = left, *b = right;

	return a->time != b->time ? compare_u64(a->time, b->time)
				  : compare_u64(a->arrival, b->arrival);
}

static void sum_up(struct runtimes *runtimes, struct tracked_process *process)
{
	const char *note = process->is_attached ? runtime_summary_take_note(&runtimes->summary,
									    process->inner_pid)
						: NULL;

	if (note)
		observer_warn(runtimes->options->observer, "process %d: %s", process->pid, note);
	count_program(runtimes, process);
}

/* A process is kept for one more round after it is gone, since its last records may come then. */
static bool end_if_gone(void *context, struct tracked_process *process)
{
	struct runtimes *runtimes = context;
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (!process->gone_at) {
		if ((process->exit_time || runtimes->is_sweeping) &&
		    !tracked_process_is_running(process))
			process->gone_at = now;
		return false;
	}
	if (now - process->gone_at < runtimes->linger_ns)
		return false;
	/* A daemon goes on writing to the text map of the parent that has left it. */
	if (process->map.is_open && process->code && code_reader_has_children(process->code))
		return false;
	sum_up(runtimes, process);
	dump_files_end(&runtimes->tracker, process);
	return true;
}

static void read_logs(struct runtimes *runtimes)
{
	for (size_t i = 0; i < runtimes->tracker.recorder_dirs.count; i++)
		runtime_summary_read_log(&runtimes->summary,
					 runtimes->tracker.recorder_dirs.items[i]);
}

size_t runtimes_privileged(struct runtimes *runtimes, const char *const **paths)
{
	read_logs(runtimes);
	*paths = runtimes->summary.privileged.items;
	return runtimes->summary.privileged.count;
}

static void note_samples(struct dump_tracker *tracker, const struct recording *recording,
			 struct span records)
{
	struct record record;

	for (struct span rest = records; rest.size && record_read(recording, rest, &record);
	     rest = (struct span){rest.data + record.bytes.size, rest.size - record.bytes.size}) {
		struct wait_stack wait;
		struct sample *sample = &wait.sample;

		if (record.type == PERF_RECORD_SAMPLE
			    ? !record.event || !record_parse_sample(recording, &record, sample)
			    : !stack_part_parse(recording, &record, sample) &&
				      !wait_stack_parse(recording, &record, &wait))
			continue;
		const struct tracked_process *process =
			dump_tracker_find(tracker, (pid_t)sample->pid);

		if (process && process->code && !process->dumps.count)
			code_reader_note_sample(process->code, sample);
	}
}

static bool reads_any_code(const struct dump_tracker *tracker)
{
	for (size_t i = 0; i < tracker->processes.count; i++) {
		if (tracker->processes.items[i]->code && !tracker->processes.items[i]->dumps.count)
			return true;
	}
	return false;
}

bool runtimes_follow(struct runtimes *runtimes, const struct recording *recording,
		     struct span records)
{
	struct dump_tracker *tracker = &runtimes->tracker;

	/* The times of a map's lines are monotonic. */
	if (recording && recording_is_monotonic(recording))
		tracker->code_readers.target = recording->target;
	read_logs(runtimes);
	array_sort(&runtimes->events, compare_events);
	for (size_t i = 0; i < runtimes->events.count; i++) {
		apply(runtimes, &runtimes->events.items[i]);
		free(runtimes->events.items[i].path);
	}
	runtimes->events.count = 0;
	if (reads_any_code(tracker))
		note_samples(tracker, recording, records);
	bool has_new_code = dump_files_copy(tracker);

	runtimes->is_sweeping = clock_now(CLOCK_MONOTONIC) - runtimes->swept_at >= SWEEP_NS;
	if (runtimes->is_sweeping)
		runtimes->swept_at = clock_now(CLOCK_MONOTONIC);
	dump_tracker_forget(tracker, end_if_gone, runtimes);
	return has_new_code;
}

bool runtimes_have_unread_code(const struct runtimes *runtimes)
{
	for (size_t i = 0; i < runtimes->tracker.processes.count; i++) {
		const struct tracked_process *process = runtimes->tracker.processes.items[i];

		if (process->code && !process->dumps.count && growing_map_has_grown(&process->map))
			return true;
	}
	return false;
}

bool runtimes_are_writing(const struct runtimes *runtimes)
{
	const struct dump_tracker *tracker = &runtimes->tracker;

	for (size_t i = 0; i < tracker->dumps.count; i++) {
		const struct tracked_dump *dump = tracker->dumps.items[i];

		if ((!tracker->samples_others || dump->is_ours) && dump->pid &&
		    proc_is_running(dump->pid))
			return true;
	}
	return false;
}

void runtimes_start_cleanup_helper(struct runtimes *runtimes)
{
	const char *path = runtimes->options->recording;
	struct stat status;

	if (!runtimes->tracker.recorder_dirs.count)
		return;
	runtimes->recording = path && !lstat(path, &status) && S_ISREG(status.st_mode)
				      ? open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC)
				      : -1;
	cleanup_helper_start(&runtimes->helper,
			     (struct cleanup){&runtimes->tracker, clean_up_after_kill, runtimes});
	fd_deinit(&runtimes->recording);
}

void runtimes_finish(struct runtimes *runtimes)
{
	struct dump_tracker *tracker = &runtimes->tracker;

	runtimes->is_finished = true;
	runtimes_follow(runtimes, NULL, (struct span){0});
	if (tracker->dumps.count)
		usleep(runtimes->linger_ns / 1000);
	for (size_t i = 0; i < tracker->processes.count; i++)
		sum_up(runtimes, tracker->processes.items[i]);
	apply_remaining_claims(runtimes);
	runtime_summary_print(&runtimes->summary);
	clean_up(runtimes);
	helper_process_stop(&runtimes->helper);
	wait_for_agents(tracker);
}
