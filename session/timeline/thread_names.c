#include "session/timeline/thread_names.h"

#include "perfdata/format/attachments.h"
#include "runtimes/descriptor/runtime.h"
#include "session/search/dump_names.h"

#define KERNEL_NAME_LENGTH 15
#define ELLIPSIS ".."

void contained_threads_deinit(struct contained_threads *contained)
{
	table_deinit(&contained->tids);
	table_deinit(&contained->outer_tids);
	table_deinit(&contained->bytes_read);
}

bool source_names_threads(const struct jit_source *source, const struct process *process)
{
	return (source->pid == process->pid || source->mapped_by == process->pid) &&
	       !source->untimed && jit_dump_has_thread_names(source->dump);
}

/* In a container, the event's tid is not the recording's, so only thread_name_complete() works. */
void thread_name_apply(const struct jit_source *source, struct process *process,
		       const struct side_event *event)
{
	if (source->pid == process->pid && !source->untimed && event->tid <= INT32_MAX &&
	    *event->thread_name)
		space_give_full_name(process->space,
				     space_thread(process->space, process->pid, event->tid),
				     event->thread_name);
}

/* A runtime may drop the middle of a name in place of its end. */
static bool is_cut_from(const char *cut, const char *name)
{
	const char *gap = strstr(cut, ELLIPSIS);

	if (!name || strlen(cut) != KERNEL_NAME_LENGTH || strlen(name) <= KERNEL_NAME_LENGTH)
		return false;
	if (!gap || !strncmp(cut, name, KERNEL_NAME_LENGTH))
		return !strncmp(cut, name, KERNEL_NAME_LENGTH);
	const char *tail = gap + strlen(ELLIPSIS);

	return !strncmp(cut, name, gap - cut) && !strcmp(tail, name + strlen(name) - strlen(tail));
}

static const char *name_of_own_thread(const char *cut)
{
	for (size_t i = 0; i < runtime_count; i++) {
		for (const char *const *name = known_runtimes[i]->names.threads; name && *name;
		     name++) {
			if (is_cut_from(cut, *name))
				return *name;
		}
	}
	return cut;
}

static void read_tids(struct contained_threads *contained, const struct attachments *attachments,
		      uint32_t pid)
{
	AUTO_FREE char *name = format_string(ATTACHED_THREADS "%d", (int)pid);
	const struct attachment *lines = attachment_find(attachments, name);
	int64_t start = index_get(&contained->bytes_read, pid, 0);
	AUTO(buffer_deinit) struct buffer text = {0};

	if (!lines || (int64_t)lines->size <= start)
		return;
	/* Where it is damaged, threads keep the kernel's names. */
	error_destroy(attachment_read(lines, start < 0 ? 0 : start, lines->size, &text));
	index_put(&contained->bytes_read, pid, 0, lines->size);
	buffer_string(&text, "");
	for (char *at = (char *)text.data, *end;; at = end) {
		uint32_t tid = strtoul(at, &end, 10), inner = strtoul(end, &end, 10);

		if (end == at)
			return;
		index_put(&contained->tids, pid, tid, inner);
		index_put(&contained->outer_tids, pid, inner, tid);
	}
}

/* The tid by which the process knows the thread, or 0. */
static uint32_t own_tid(const struct jit_source *source, const struct thread *thread,
			struct contained_threads *contained)
{
	const struct attachment *dump = jit_dump_attachment(source->dump);

	if (source->pid == thread->pid)
		return thread->tid;
	if (dump)
		read_tids(contained, dump->owner, thread->pid);
	int64_t tid = index_get(&contained->tids, thread->pid, thread->tid);

	return tid < 0 ? 0 : tid;
}

uint32_t recorded_tid(const struct jit_source *source, const struct process *process, uint32_t tid,
		      struct contained_threads *contained)
{
	const struct attachment *dump = jit_dump_attachment(source->dump);

	if (source->pid == process->pid)
		return tid <= INT32_MAX ? tid : 0;
	if (tid == source->pid)
		return process->pid;
	if (dump)
		read_tids(contained, dump->owner, process->pid);
	int64_t found = index_get(&contained->outer_tids, process->pid, tid);

	return found < 0 ? 0 : found;
}

/* A runtime may learn of a new name only when the thread ends. */
void thread_name_complete(const struct jit_source *source, struct thread *thread,
			  struct contained_threads *contained)
{
	const char *cut = thread->kernel_comm, *name = thread->runtime_name;

	if (!is_cut_from(cut, name))
		name = jit_dump_last_thread_name(source->dump, own_tid(source, thread, contained));
	space_show_name(thread->process->space, thread,
			is_cut_from(cut, name) ? name : name_of_own_thread(cut));
}
