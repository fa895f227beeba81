/* Frees the JIT code of processes that have exited, so that memory does not grow with the number of
 * short runs in a recording. Where it is in doubt whether a process is gone, its code stays. */
#include "os/clock.h"
#include "session/internal.h"

/* A thread can still be sampled for a moment after its exit record. */
#define GRACE (250 * NS_PER_MS)

void session_free_exited_code(struct session *session)
{
	session->exits.frees_code = true;
}

/* A thread whose fork is not in the recording is counted only once a record mentions it. */
static bool is_gone(const struct exits *exits, const struct process *process)
{
	return process->born > exits->latest_loss && process->has_exited &&
	       process->more_threads <= 0;
}

static void free_code(struct session *session, struct process *process, uint64_t now)
{
	struct jit_source *source = jit_timeline_used_up(&session->timeline, process);

	walk_queue_drain(session->queue);
	side_replay_until(&session->side_replay, process, now);
	process_forget_functions(process);
	/* A child shares the stand-ins for the dump's functions, and a later process may map a dump
	 * that is a file of its own. */
	if (source && !process->has_forked && process->ancestor == process &&
	    jit_dump_attachment(source->dump)) {
		session_forget_deferred(session, source, process);
		jit_source_forget_list(source);
	}
}

static void free_due_code(struct session *session, uint64_t now)
{
	struct exits *exits = &session->exits;

	while (exits->waiting.count && exits->waiting.items[0].key + GRACE < now) {
		struct process *process = heap_pop(&exits->waiting);

		if (!process->ended && is_gone(exits, process))
			free_code(session, process, now);
	}
}

void session_apply_exit(struct session *session, struct cursor in, uint64_t time)
{
	struct exits *exits = &session->exits;
	uint32_t pid = cursor_u32(&in);

	cursor_u32(&in); /* the parent's pid */
	uint32_t tid = cursor_u32(&in);
	struct process *process = space_find_process(session->space, pid);

	/* These look at a process later than at the time of its records. */
	if (!exits->frees_code || session->catalog.live || session->intel_pt || session->waits ||
	    session->restored.catalog || !process || in.overran)
		return;
	if (pid == tid) {
		process->has_exited = true;
	} else {
		struct thread *thread = space_thread(session->space, pid, tid);

		process->more_threads -= !thread->has_exited;
		thread->has_exited = true;
	}
	if (is_gone(exits, process) && (process->functions.root || process->interpreters.code.root))
		heap_push(&exits->waiting, (struct heap_item){time, pid, process});
	free_due_code(session, time);
}
