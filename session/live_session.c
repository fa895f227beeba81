/* A live session, as `top` uses: it is fed records as the kernel makes them, for any length of
 * time. */
#include <errno.h>
#include <signal.h>

#include "session/internal.h"
#include "session/search/dump_names.h"
#include "session/timeline/compact.h"

#define NEW_ATTACHMENT_NS UINT64_C(5000000000)

struct session *session_create_live(const struct session_options *options,
				    const struct recording *description,
				    const struct session_consumer *consumer)
{
	struct session *session = allocate(1, sizeof(*session));

	session->options = options;
	session->measure = MEASURE_EVENTS;
	session->consumer = consumer;
	session->recording = *description;
	session->recording.build_ids = (struct interner){0};
	session->borrows_recording = session->expects_symbols = true;
	session_init_state(session, true);
	return session;
}

struct error *session_feed(struct session *session, const struct record *record)
{
	bool exits = record->type == PERF_RECORD_EXIT;

	if (record_is_attachment(record))
		return attachments_absorb(&session->recording, record);
	/* A thread that calls exec takes over the id of the main thread, which has just exited. So
	 * a COMM record revives a thread. */
	if (exits || record->type == PERF_RECORD_COMM) {
		struct cursor in = cursor_over(record->body, false);
		uint32_t pid = cursor_u32(&in);

		cursor_bytes(&in, exits ? sizeof(uint32_t) : 0); /* the parent's pid */
		space_thread(session->space, pid, cursor_u32(&in))->has_exited = exits;
	}
	session->latest_time = max_u64(session->latest_time, record->time);
	session_must_wait(session, record); /* only to read what the dump has gained */
	return session_handle_record(session, record);
}

struct process *session_find_process(struct session *session, uint32_t pid)
{
	return space_find_process(session->space, pid);
}

void session_catch_up(struct session *session, uint32_t pid, uint64_t now)
{
	const struct process *process = session_find_process(session, pid);

	session->live.round++;
	if (process)
		live_dumps_catch_up(&session->live, process, UINT64_MAX);
	session_load_functions(session, now);
}

/* Marks a thread whose exit record was lost or is still on its way. The next compaction drops
 * it. */
static void note_if_gone(void *context, struct thread *thread)
{
	(void)context;
	thread->has_exited =
		(pid_t)thread->tid < 0 || (kill((pid_t)thread->tid, 0) && errno == ESRCH);
}

size_t session_interpreter_bytes(const struct session *session)
{
	return session->side_replay.bytes_read;
}

/* Whether a live session may still need the attachment. A new one is kept, because records that
 * refer to it may still be queued. */
static bool is_wanted(void *context, const struct attachment *attachment)
{
	struct session *session = context;
	const char *name = attachment->name;
	uint64_t time = 0;

	for (size_t i = attachment->chunks.count; i-- && !time;)
		time = attachment->chunks.items[i].time;
	if (time + NEW_ATTACHMENT_NS >= session->latest_time)
		return true;
	if (!strncmp(name, ATTACHED_MAPS, strlen(ATTACHED_MAPS)) ||
	    !strncmp(name, ATTACHED_CODE, strlen(ATTACHED_CODE)) ||
	    !strncmp(name, ATTACHED_THREADS, strlen(ATTACHED_THREADS)))
		return space_find_process(session->space,
					  strtoul(name + strcspn(name, "0123456789"), NULL, 10));
	if (strncmp(name, ATTACHED_DUMPS, strlen(ATTACHED_DUMPS)) != 0)
		return strncmp(name, ATTACHED_MARKERS, strlen(ATTACHED_MARKERS)) != 0;
	size_t folder = path_base(name) - name;

	/* A dump and its side file share a folder. */
	for (size_t i = 0; i < session->catalog.sources.count; i++) {
		const struct attachment *dump =
			jit_dump_attachment(session->catalog.sources.items[i]->dump);

		if (dump && !strncmp(dump->name, name, folder))
			return true;
	}
	return false;
}

size_t session_compact(struct session *session)
{
	struct jit_catalog catalog = session->catalog;
	struct jit_timeline timeline = session->timeline;
	struct side_replay side_replay = session->side_replay;
	struct session_state old = {session->images, session->space, &catalog, &timeline,
				    &side_replay};

	session->unsampled.held.count = 0;
	unnamed_code_deinit(&session->unnamed);
	live_dumps_deinit(&session->live);
	interner_deinit(&session->recording.build_ids);
	session->recording.build_ids = (struct interner){0};
	session_init_state(session, true);
	session->catalog.clock = catalog.clock;
	size_t count = compact_session_state(
		old, (struct session_state){session->images, session->space, &session->catalog,
					    &session->timeline, &session->side_replay});

	space_visit_threads(session->space, note_if_gone, NULL);
	jit_timeline_deinit(&timeline);
	space_destroy(old.space);
	image_store_destroy(old.images);
	side_replay_deinit(&side_replay);
	jit_catalog_deinit(&catalog);
	attachments_prune(&session->recording.attachments, is_wanted, session);
	return count;
}
