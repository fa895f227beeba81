#include "record/runtimes/attach.h"

#include <errno.h>
#include <fcntl.h>

#include "os/file.h"
#include "os/folder.h"
#include "perfdata/format/record.h"
#include "procfs/files.h"
#include "procfs/maps.h"
#include "procfs/process.h"
#include "record/dumps/agents.h"
#include "record/dumps/dump_files.h"
#include "record/frames/probe.h"
#include "runtimes/setup/executable.h"
#include "session/search/dump_names.h"

#define AGENT_WAIT_MS 1000
#define POLL_MS 2

/* If one runtime embeds another, prefers the one that can be attached to. */
static bool note_runtime(const char *path, void *context)
{
	const char *mark = strstr(path, DELETED_MARK);
	AUTO_FREE char *name =
		format_string("%.*s", (int)(mark ? (size_t)(mark - path) : strlen(path)), path);
	const struct runtime *runtime = runtime_of_file(name), **found = context;

	if (runtime)
		*found = runtime;
	return runtime && runtime->attach;
}

const struct runtime *runtime_of_process(pid_t pid)
{
	const struct runtime *runtime = NULL;

	free(proc_search_mappings(pid, note_runtime, &runtime));
	return runtime;
}

/* A runtime may keep the marker of a dump mapped after it has closed the dump and the file was
 * deleted. */
static bool is_live_marker(const char *path, void *pid)
{
	if (!is_dump_marker(path) || !strstr(path, DELETED_MARK))
		return is_dump_marker(path);
	AUTO(fd_deinit) int fd = proc_reopen(*(pid_t *)pid, path);

	return fd >= 0;
}

static char *find_dump(pid_t pid)
{
	return proc_search_mappings(pid, is_live_marker, &pid);
}

static bool can_read(pid_t pid, const char *path)
{
	AUTO(fd_deinit) int fd = proc_open(pid, path, O_PATH);
	struct proc_status status;
	struct stat its, ours;

	return fd >= 0 && !fstat(fd, &its) && !stat(path, &ours) && same_file(&its, &ours) &&
	       proc_status(pid, &status) && (status.user == geteuid() || is_readable_by_all(path));
}

/* Sets `path` to an allocated path from which the process can load the agent. */
static struct error *offer_agent(const struct recorder_dir *dir, pid_t pid, const char *name,
				 char **path)
{
	AUTO_FREE char *program = format_string("/proc/%d/exe", pid);
	AUTO_FREE char *installed = agent_find(name);
	enum executable_kind kind = executable_kind(program);

	if (!installed)
		return error_create("%s is not installed; build it with make", name);
	if (kind == EXECUTABLE_FOREIGN || kind == EXECUTABLE_OTHER_LIBC)
		return error_create("%s is for another processor or C library", installed);
	if (can_read(pid, installed))
		*path = format_string("%s", installed);
	else if (!(errno = recorder_dir_add_agent(dir, name)))
		*path = format_string("%s/%s", dir->path, name);
	return *path ? NULL
		     : error_create("it cannot read %s, and no copy fits in %s: %m", installed,
				    dir->path);
}

static struct error *turn_on(struct dump_tracker *tracker, struct runtime_summary *summary,
			     struct tracked_process *process, const struct runtime *runtime)
{
	struct recorder_dir *dir;
	AUTO_FREE char *agent = NULL;

	if (!summary->options->set_up)
		return error_create("--no-runtime-setup was given");
	if (!runtime->attach)
		return error_create("its dump cannot be turned on while it runs");
	if (runtime->attach_opens_port && !summary->options->may_open_inspector)
		return error_create(
			"the agent can only be loaded through its inspector, which opens a "
			"debugging port on loopback for a moment; --inspector allows that");
	struct error *err = recorder_dir_create(process->pid, &dir);

	if (err)
		return err;
	array_push(&tracker->recorder_dirs, dir);
	if (runtime->agent)
		err = offer_agent(dir, process->pid, runtime->agent, &agent);
	if (!err)
		err = runtime->attach(&(struct attach_request){process->pid, dir->path, agent});
	runtime_summary_read_log(summary, dir);
	const char *note = err ? runtime_summary_take_note(summary, process->inner_pid) : NULL;

	if (err)
		return note ? error_wrap(err, "%s", note) : err;
	process->is_attached = true;
	process->turned_on = runtime->detach ? runtime : NULL;
	return NULL;
}

static void say_unnamed(const struct runtimes_options *options, const struct runtime *runtime,
			pid_t pid, struct error *why)
{
	AUTO_FREE char *advice = agent_advice(runtime);
	bool would_set_up = runtime->setup && options->set_up;

	observer_warn(options->observer, "%s: no names for process %d: %s. Otherwise %s%s",
		      runtime->name, pid, why->message,
		      would_set_up ? "start it under jitperf record, or " : "", advice);
	error_destroy(why);
}

/* Says whether the process's interpreted frames can be read. Returns false if it has none. */
static bool say_if_read(const struct runtimes_options *options, pid_t pid, bool has_names)
{
	AUTO(probe_deinit)
	struct probe probe = options->set_up ? probe_process(pid) : (struct probe){0};

	if (probe.state)
		runtimes_say(options->say, "%s: attached to process %d", probe.runtime->name, pid);
	else if (probe.runtime && !has_names)
		observer_warn(options->observer, "%s: no names for process %d: %s",
			      probe.runtime->name, pid, probe.failure->message);
	return probe.runtime;
}

void attach_process(struct dump_tracker *tracker, struct runtime_summary *summary, pid_t pid)
{
	const struct runtimes_options *options = summary->options;
	struct proc_status status;

	if (!proc_status(pid, &status))
		return;
	pid = status.pid;
	struct tracked_process *process = dump_tracker_process(tracker, pid);

	tracked_process_watch(process);
	const struct runtime *runtime = runtime_of_process(pid);
	AUTO_FREE char *dump = find_dump(pid);
	/* An agent that another recorder has loaded needs our lease too, so that it keeps writing
	 * until we end. */
	bool needs_lease = dump && runtime && runtime->agent && is_in_any_recorder_dir(dump);
	bool has_map = !dump && has_text_map(tracker, process);
	bool is_interpreter = say_if_read(options, pid, dump || has_map);

	if (is_interpreter && runtime && runtime->frame_reader)
		runtime = NULL;
	struct error *err = runtime && (!dump || needs_lease)
				    ? turn_on(tracker, summary, process, runtime)
				    : NULL;

	process->program.lineage = LINEAGE_ATTACHED;
	bool is_attached = runtime && process->is_attached;

	if (is_attached) {
		free(dump);
		dump = find_dump(pid);
	}
	if (dump)
		dump_files_add_marker(
			tracker, process,
			&(struct dump_marker){dump, .is_claimed = process->turned_on});
	if (is_attached)
		runtimes_say(options->say, "%s: attached to process %d", runtime->name, pid);
	else if (dump)
		runtimes_say(options->say, "process %d writes %s", pid, dump);
	else if (has_map)
		runtimes_say(options->say, "process %d has a text map, which names its code", pid);
	else if (!runtime && !is_interpreter)
		runtimes_say(options->say,
			     "process %d writes no dump; if it generates code, turn on its jitdump "
			     "output to get names",
			     pid);
	if (err && !dump && !has_map)
		say_unnamed(options, runtime, pid, err);
	else
		error_destroy(err);
}

void detach_all(const struct dump_tracker *tracker, const struct observer *observer)
{
	for (size_t i = 0; i < tracker->processes.count; i++) {
		const struct tracked_process *process = tracker->processes.items[i];
		const struct runtime *runtime = process->turned_on;
		struct error *err =
			runtime && runtime->detach && tracked_process_is_running(process)
				? runtime->detach(process->pid)
				: NULL;

		if (err && tracked_process_is_running(process))
			observer_warn(observer,
				      "%s: process %d goes on writing its dump until it exits: %s",
				      runtime->name, process->pid, err->message);
		error_destroy(err);
	}
}

/* An agent unmaps its marker once it notices that the dump was removed. */
static bool is_removed_marker(const char *path, void *context)
{
	(void)context;
	return is_dump_marker(path) && strstr(path, DELETED_MARK) && is_in_any_recorder_dir(path);
}

static bool agent_is_closing(const struct tracked_process *process)
{
	if (!process->has_marker || process->turned_on || !tracked_process_is_running(process))
		return false;
	AUTO_FREE char *marker = proc_search_mappings(process->pid, is_removed_marker, NULL);

	return marker;
}

void wait_for_agents(const struct dump_tracker *tracker)
{
	int waited = 0;

	for (size_t i = 0; i < tracker->processes.count; i++) {
		for (; waited < AGENT_WAIT_MS && agent_is_closing(tracker->processes.items[i]);
		     waited += POLL_MS)
			usleep(POLL_MS * 1000);
	}
}
