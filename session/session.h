/* A session reads a recording in time order. It keeps each process's address space up to date, with
 * the JIT functions of its dumps, and hands the samples to a consumer. */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "session/intel_pt/intel_pt.h"
#include "session/queue/walk_queue.h"
#include "session/samples/consumer.h"
#include "session/wait/activity.h"
#include "session/wait/waits.h"

struct session;

/* Opens the recording or archive and reads its header. The options must outlive the session. */
struct error *session_create(const struct session_options *options, struct session **result);
void session_destroy(struct session *session);

struct recording *session_recording(struct session *session);
struct image_store *session_images(struct session *session);
/* Returns a thread in its current state, and creates it if the recording has not mentioned it. */
struct thread *session_thread(struct session *session, uint32_t pid, uint32_t tid);
const struct observer *session_observer(const struct session *session);

/* Call it if frames will be named. Slow sources of symbols are then read in the background. */
void session_expect_symbols(struct session *session);

/* As stack_walker_create(), and has the session track interpreters, which a walker needs. Call it
 * before session_run(). The walker must not outlive the session. */
struct error *session_create_walker(struct session *session, enum unwinder_kind kind,
				    size_t max_depth, struct stack_walker **walker);

/* Makes the session's one queue, to which the consumer adds the samples whose stacks it wants. It
 * is empty again when session_run() returns. Set `at_once` if callbacks other than the receiver
 * use the walker or look into images. */
struct walk_queue *session_create_walk_queue(struct session *session, struct stack_walker *walker,
					     struct walk_receiver receiver, bool at_once);

/* Call it if all JIT functions are needed. An injected recording is then read as the raw one was,
 * from those of its dumps that still exist. */
void session_restore_dumps(struct session *session);

/* Makes the session turn Intel PT into samples, which adds events to the recording. The consumer
 * must have a `sample` callback. */
struct error *session_decode_intel_pt(struct session *session,
				      const struct intel_pt_options *options);
void session_listen_to_intel_pt(struct session *session, struct fault_listener listener);

/* Chooses what the consumer's samples measure; the default is MEASURE_EVENTS. Wall time and waiting
 * add an event to the recording, and only that event gets samples. Call it once, before the session
 * runs. */
struct error *session_measure(struct session *session, const struct measure_options *options);
/* The added event, or NULL. */
const struct event *session_time_event(const struct session *session);
/* Whether that event has had samples. */
bool session_showed_time(const struct session *session);
/* The threads that the measure has left out. Never NULL. */
const struct idle_threads *session_idle_threads(const struct session *session);
/* After the session has run. */
struct cpu_use session_cpu_use(const struct session *session);
/* Delivers the wall time or waiting so far. A session that reads a file does this by itself. */
struct error *session_flush_waits(struct session *session);

/* Reads the recording. Call it once. If the consumer has only a `record` callback, no dump is
 * opened. */
struct error *session_run(struct session *session, const struct session_consumer *consumer);
/* After the run, frees what only finding JIT functions by their addresses needs. The mappings and
 * images that have been found stay usable, but no copy of a process's `functions` does. */
void session_forget_functions(struct session *session);
/* Call it before the run, to have the same done for each process soon after it has exited. */
void session_free_exited_code(struct session *session);

/* The dumps that the recording has pointed to so far. */
struct jit_catalog *session_jit_catalog(struct session *session);
/* The number of sample records that have been passed to a `sample` callback so far. */
uint64_t session_sample_count(const struct session *session);
/* From the first sample or the command's exec, to the last sample or exit so far. */
struct time_span {
	uint64_t first, last;
};
struct time_span session_time_span(const struct session *session);
/* The samples that the kernel reported as lost, so far. */
uint64_t session_lost_samples(const struct session *session);
/* Whether the consumer has been given samples that stand for unsampled time. */
bool session_showed_unsampled(const struct session *session);
/* See unsampled_kernel_share(). */
double session_unsampled_kernel_share(const struct session *session);
const struct mapping *session_kernel_mapping_at(struct session *session, uint64_t address);

/* Creates a session for records from this machine as they are made. The caller puts them in order,
 * and no record waits for a dump that lags. The arguments must outlive the session. */
struct session *session_create_live(const struct session_options *options,
				    const struct recording *description,
				    const struct session_consumer *consumer);
struct error *session_feed(struct session *session, const struct record *record);
/* NULL if none has that pid. */
struct process *session_find_process(struct session *session, uint32_t pid);
/* Reads what the process's dump has gained, and loads the functions up to `now`. */
void session_catch_up(struct session *session, uint32_t pid, uint64_t now);
/* How much of the side files has been applied since the last compaction, in bytes. */
size_t session_interpreter_bytes(const struct session *session);
/* The same for the stacks that are held for wall time or waiting. */
size_t session_held_stack_bytes(const struct session *session);
/* Frees what belongs to ended processes and replaced code. No walker may exist, and every pointer
 * that came from the session becomes invalid. Returns the number of mappings and functions left. */
size_t session_compact(struct session *session);
/* Call session_flush_waits() before a compaction, and this after it. */
struct error *session_resume_waits(struct session *session);

#endif
