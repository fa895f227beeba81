#include "procfs/process.h"

#include <ctype.h>
#include <limits.h>

#include "procfs/memory.h"
#include "procfs/read.h"

#define LAST_NUMBER INT_MAX

/* The nth number, counted from 1, of a field of the status file, or the last if the field has
 * fewer. -1 if there is no such field. */
static long status_number(const char *status, const char *label, int nth)
{
	AUTO_FREE char *field = procfs_field(status, label);

	if (!field)
		return -1;
	char *at = field;
	long number = strtol(at, &at, 10);

	while (--nth && *at == '\t' && isdigit((uint8_t)at[1]))
		number = strtol(at, &at, 10);
	return number;
}

long proc_status_number(pid_t tid, const char *label)
{
	AUTO_FREE char *status = procfs_read("/proc/%d/status", tid);

	return status_number(status, label, LAST_NUMBER);
}

bool proc_status(pid_t pid, struct proc_status *status)
{
	AUTO_FREE char *text = procfs_read("/proc/%d/status", pid);
	AUTO_FREE char *state = procfs_field(text, "State");
	AUTO_FREE char *caught = procfs_field(text, "SigCgt");

	*status = (struct proc_status){0};
	if (!state)
		return false;
	*status = (struct proc_status){
		.pid = (pid_t)status_number(text, "Tgid", 1),
		.inner_pid = (pid_t)status_number(text, "NStgid", LAST_NUMBER),
		.user = status_number(text, "Uid", 2),
		.group = status_number(text, "Gid", 2),
		.caught_signals = caught ? strtoull(caught, NULL, 16) : 0,
		.is_stopped = *state == 'T' || *state == 't',
	};
	if (status->inner_pid <= 0)
		status->inner_pid = status->pid;
	/* A process whose main thread has exited shows as a zombie while its other threads run. */
	return status->pid > 0 && (*state != 'Z' || status_number(text, "Threads", 1) > 1);
}

bool proc_is_running(pid_t pid)
{
	struct proc_status status;

	return proc_status(pid, &status);
}

void proc_list_threads(pid_t pid, number_list *tids)
{
	AUTO_FREE char *folder = format_string("/proc/%d/task", pid);

	procfs_list_numbers(folder, tids);
}

void proc_list_children_of_thread(pid_t pid, pid_t tid, number_list *children)
{
	AUTO_FREE char *text = procfs_read("/proc/%d/task/%d/children", pid, tid);
	long child;

	for (char *at = text; at && (child = strtol(at, &at, 10)) > 0;)
		array_push(children, (int)child);
}

void proc_list_children(pid_t pid, number_list *children)
{
	number_list tids = {0};

	proc_list_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		proc_list_children_of_thread(pid, tids.items[i], children);
	free(tids.items);
}

bool proc_has_thread(pid_t pid, const char *name)
{
	number_list tids = {0};
	bool found = false;

	proc_list_threads(pid, &tids);
	for (size_t i = 0; !found && i < tids.count; i++) {
		AUTO_FREE char *comm = procfs_read("/proc/%d/task/%d/comm", pid, tids.items[i]);

		found = comm && !strcmp(comm, name);
	}
	free(tids.items);
	return found;
}

struct buffer proc_read_words(pid_t pid, const char *name)
{
	AUTO_FREE char *path = format_string("/proc/%d/%s", pid, name);
	struct buffer words = {0};

	procfs_read_bytes(path, &words);
	/* A program that has overwritten its arguments may have left no terminator. */
	if (words.size && words.data[words.size - 1])
		buffer_string(&words, "");
	return words;
}

const char *proc_next_word(const struct buffer *words, const char *word)
{
	const char *first = (const char *)words->data;
	size_t offset = word ? word - first + strlen(word) + 1 : 0;

	return offset < words->size ? first + offset : NULL;
}

char *proc_read_variable(pid_t pid, const char *name)
{
	AUTO(buffer_deinit) struct buffer variables = proc_read_words(pid, "environ");
	size_t length = strlen(name);

	for (const char *variable = NULL; (variable = proc_next_word(&variables, variable));)
		if (!strncmp(variable, name, length) && variable[length] == '=')
			return format_string("%s", variable + length + 1);
	return NULL;
}

bool proc_read_memory(pid_t pid, uint64_t address, void *out, size_t size)
{
	struct remote_memory memory = remote_memory_of(pid);

	return remote_read(&memory, address, out, size);
}

uint32_t inner_tid(struct inner_tids *tids, uint32_t tid)
{
	struct known_tid *known = &tids->known[tid % COUNT_OF(tids->known)];

	if (known->outer != tid)
		*known = (struct known_tid){tid, proc_status_number((pid_t)tid, "NSpid")};
	return known->inner;
}
