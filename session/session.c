#include <inttypes.h>

#include "perfdata/fields/wait_record.h"
#include "perfdata/read/order.h"
#include "session/intel_pt/decode/setup.h"
#include "session/internal.h"
#include "session/space/mmap_record.h"

static void attach_side_file(void *context, struct jit_source *source, struct process *process)
{
	struct session *session = context;

	/* Another process may have the dump already, and loading may rename its functions. */
	walk_queue_drain(session->queue);
	side_replay_attach(&session->side_replay, source, process);
}

static bool has_timed_intel_pt(const struct recording *recording)
{
	struct intel_pt_setup setup;

	return intel_pt_setup_find(recording, &setup) && setup.has_ticks;
}

static void set_consumer(struct session *session, const struct session_consumer *consumer)
{
	session->consumer = session->side_replay.consumer = session->unsampled.consumer = consumer;
}

void session_init_state(struct session *session, bool is_live)
{
	const struct session_options *options = session->options;
	struct recording *recording = &session->recording;

	session->images = images_for_session(recording, options);
	session->space = space_create();
	free(session->mappings);
	session->mappings = allocate(1, sizeof(*session->mappings));
	session->catalog =
		(struct jit_catalog){.options = options,
				     .target = recording->target,
				     .clock.recording = recording,
				     .clock.has_timed_intel_pt = has_timed_intel_pt(recording),
				     .live = is_live};
	for (size_t i = 0; i < recording->event_count; i++)
		session->catalog.has_stacks |=
			recording->events[i].attr.sample_type & PERF_SAMPLE_STACK_USER ||
			event_has_wait_stacks(&recording->events[i]);
	session->live =
		(struct live_dumps){.catalog = &session->catalog, .timeline = &session->timeline};
	session->timeline = (struct jit_timeline){.clock = &session->catalog.clock,
						  .observer = options->observer,
						  .attached = attach_side_file,
						  .context = session};
	session->side_replay =
		(struct side_replay){.live = &session->live,
				     .images = session->images,
				     .wants_interpreters = session->side_replay.wants_interpreters};
	session->unnamed = (struct unnamed_code){.live = &session->live,
						 .mappings = session->mappings,
						 .unmarked.catalog = &session->catalog};
	session->unsampled.recording = recording;
	session->unsampled.space = session->space;
	session->unsampled.is_live = session->borrows_recording;
	set_consumer(session, session->consumer);
}

static void warn_in_order(void *context, const char *message)
{
	struct session *session = context;

	if (!walk_queue_defer_warning(session->queue, message))
		observer_warn(session->given_observer, "%s", message);
}

static bool pass_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
	const struct observer *given = ((struct session *)context)->given_observer;

	return !given->progress || given->progress(given->context, task, done, total);
}

struct error *session_create(const struct session_options *options, struct session **result)
{
	struct session *session = allocate(1, sizeof(*session));
	struct recording *recording = &session->recording;
	struct error *err = NULL;

	*result = NULL;
	session->given_observer = options->observer;
	session->own_observer = (struct observer){warn_in_order, pass_progress, session};
	session->own_options = *options;
	session->own_options.observer = &session->own_observer;
	options = &session->own_options;
	if (is_archive(options->input)) {
		err = archive_init(&session->archive, options);
		options = &session->archive.options;
	}
	if (!err && (err = recording_init(recording, options->input, options->observer)))
		recording_deinit(recording);
	if (err) {
		archive_deinit(&session->archive);
		free(session);
		return err;
	}
	if (options == &session->archive.options)
		recording->name = session->own_options.input;
	session->options = options;
	session->measure = MEASURE_EVENTS;
	session_init_state(session, recording->stream.is_open);
	*result = session;
	return NULL;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	walk_queue_destroy(session->queue);
	session->queue = NULL;
	intel_pt_destroy(session->intel_pt);
	waits_destroy(session->waits);
	code_aliases_deinit(&session->aliases);
	read_stack_deinit(&session->pending.stack);
	buffer_deinit(&session->stack_parts.bytes);
	counters_deinit(&session->counters);
	unsampled_deinit(&session->unsampled);
	unnamed_code_deinit(&session->unnamed);
	live_dumps_deinit(&session->live);
	restored_dumps_deinit(&session->restored);
	jit_timeline_deinit(&session->timeline);
	free(session->exits.waiting.items);
	free(session->mappings);
	space_destroy(session->space);
	session_free_deferred_loads(&session->deferred);
	image_store_destroy(session->images);
	side_replay_deinit(&session->side_replay);
	jit_catalog_deinit(&session->catalog);
	if (session->borrows_recording) {
		free(session->waits ? session->recording.events : NULL);
		interner_deinit(&session->recording.build_ids);
		attachments_deinit(&session->recording.attachments);
	} else {
		recording_deinit(&session->recording);
	}
	archive_deinit(&session->archive);
	buffer_deinit(&session->path);
	free(session);
}

struct recording *session_recording(struct session *session)
{
	return &session->recording;
}

struct thread *session_thread(struct session *session, uint32_t pid, uint32_t tid)
{
	return space_thread(session->space, pid, tid);
}

struct image_store *session_images(struct session *session)
{
	return session->images;
}

const struct observer *session_observer(const struct session *session)
{
	return session->options->observer;
}

void session_expect_symbols(struct session *session)
{
	session->expects_symbols = true;
}

struct error *session_create_walker(struct session *session, enum unwinder_kind kind,
				    size_t max_depth, struct stack_walker **walker)
{
	session->side_replay.wants_interpreters = true;
	return stack_walker_create(session->recording.target, session->images, kind, max_depth,
				   walker);
}

struct walk_queue *session_create_walk_queue(struct session *session, struct stack_walker *walker,
					     struct walk_receiver receiver, bool at_once)
{
	/* Dumps that grow, and the decoder of Intel PT, change images at any sample. So do waits,
	 * which walk their stacks themselves. */
	at_once |= session->catalog.live || session->intel_pt || session->waits;
	return session->queue =
		       walk_queue_create(walker, receiver, session->given_observer, at_once);
}

void session_restore_dumps(struct session *session)
{
	session->restored.catalog = &session->catalog;
	session->restored.timeline = &session->timeline;
}

struct jit_catalog *session_jit_catalog(struct session *session)
{
	return &session->catalog;
}

uint64_t session_sample_count(const struct session *session)
{
	return session->losses.samples;
}

struct time_span session_time_span(const struct session *session)
{
	return (struct time_span){session->activity.first, session->activity.last};
}

uint64_t session_lost_samples(const struct session *session)
{
	return losses_total(&session->losses);
}

bool session_showed_unsampled(const struct session *session)
{
	return session->unsampled.was_delivered;
}

double session_unsampled_kernel_share(const struct session *session)
{
	return unsampled_kernel_share(&session->unsampled);
}

const struct mapping *session_kernel_mapping_at(struct session *session, uint64_t address)
{
	return process_mapping_at(space_kernel(session->space), address);
}

static void note_damage(struct session *session, const struct record *record)
{
	if (!session->damaged++)
		session->first_damage = record->offset;
}

/* The sample's thread, with all the code that its stack may have. */
static struct thread *prepare_thread(struct session *session, const struct sample *recorded)
{
	const struct session_consumer *consumer = session->consumer;
	struct thread *thread = space_thread(session->space, recorded->pid, recorded->tid);

	if (thread->process->has_side_files) {
		side_replay_until(&session->side_replay, thread->process, recorded->time);
		side_replay_name_thread(&session->side_replay, thread);
	}
	while (thread->process->has_code_memory && !consumer->without_dumps &&
	       unnamed_code_resolve(&session->unnamed, recorded, thread)) {
		session_load_functions(session, recorded->time);
		side_replay_until(&session->side_replay, thread->process, recorded->time);
	}
	return thread;
}

static void add_read_stack(const struct session *session, struct sample *sample)
{
	if (sample->tid && sample->tid == session->pending.tid &&
	    sample->time == session->pending.time)
		sample->read_stack = &session->pending.stack;
}

static struct error *deliver_wait_stack(struct session *session, const struct record *record)
{
	const struct session_consumer *consumer = session->consumer;
	struct wait_stack wait;

	if (stack_part_parse(&session->recording, record, &wait.sample))
		stack_parts_add(&session->stack_parts, &wait.sample);
	if (!wait_stack_parse(&session->recording, record, &wait))
		return NULL;
	stack_parts_join(&session->stack_parts, &wait);
	add_read_stack(session, &wait.sample);
	struct thread *thread = prepare_thread(session, &wait.sample);

	if (session->waits)
		waits_take_sample(session->waits, &wait.sample, thread, &wait.reason);
	return consumer->wait_stack ? consumer->wait_stack(consumer->context, &wait, thread) : NULL;
}

static struct error *deliver(struct session *session, const struct sample *recorded)
{
	const struct session_consumer *consumer = session->consumer;
	struct thread *thread = prepare_thread(session, recorded);
	struct error *err = NULL;
	struct sample sample;

	session->losses.samples++;
	activity_note_sample(&session->activity, recorded);
	if (session->waits)
		waits_take_sample(session->waits, recorded, thread, NULL);
	if (session->hides_samples ||
	    (session->measure == MEASURE_CPU && event_samples_waits(recorded->event)))
		return NULL;
	if (consumer->unsampled)
		unsampled_count_sample(&session->unsampled, recorded, thread);
	if (!consumer->by_counter || !recorded->counters.size)
		return consumer->sample(consumer->context, recorded, thread);
	for (size_t index = 0; !err && counters_next(&session->counters, &session->recording,
						     recorded, &index, &sample);)
		err = consumer->sample(consumer->context, &sample, thread);
	/* cppcheck-suppress returnDanglingLifetime ; an error owns its message */
	return err;
}

static void load_for_intel_pt(void *context, uint64_t time)
{
	session_load_functions(context, time);
}

static void find_for_intel_pt(void *context, const struct sample *sample, struct thread *thread)
{
	struct session *session = context;

	while (thread->process->has_code_memory &&
	       unnamed_code_resolve(&session->unnamed, sample, thread))
		load_for_intel_pt(session, sample->time);
}

static struct error *deliver_from_intel_pt(void *context, const struct sample *sample)
{
	struct session *session = context;
	struct thread *thread = space_thread(session->space, sample->pid, sample->tid);

	session->losses.samples++;
	side_replay_until(&session->side_replay, thread->process, sample->time);
	return session->consumer->sample(session->consumer->context, sample, thread);
}

struct error *session_decode_intel_pt(struct session *session,
				      const struct intel_pt_options *options)
{
	struct intel_pt_host host = {
		session,	   session->space,    session->options->observer,
		load_for_intel_pt, find_for_intel_pt, deliver_from_intel_pt};
	struct error *err =
		intel_pt_create(&session->recording, options, &host, &session->intel_pt);

	session->catalog.live = session->recording.stream.is_open;
	session->catalog.clock.decodes_timed_intel_pt =
		session->intel_pt && intel_pt_has_times(session->intel_pt);
	return err;
}

void session_listen_to_intel_pt(struct session *session, struct fault_listener listener)
{
	if (session->intel_pt)
		intel_pt_listen(session->intel_pt, listener);
}

struct error *session_handle_record(void *context, const struct record *record)
{
	struct session *session = context;
	const struct session_consumer *consumer = session->consumer;
	struct error *err = consumer->record ? consumer->record(consumer->context, record) : NULL;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct sample sample;

	if (err || (!consumer->sample && !consumer->mapping))
		return err;

	activity_note_record(&session->activity, record);
	if (record->time || is_sample)
		session_load_functions(session, record->time);
	if (!is_sample) {
		if (!session_apply(session, record))
			note_damage(session, record);
		if (session->waits)
			err = session_take_wait_record(session, record);
		if (!err && consumer->unsampled && !session->hides_samples)
			err = unsampled_take_record(&session->unsampled, record);
		if (!err && (consumer->wait_stack || session->waits))
			err = deliver_wait_stack(session, record);
	} else if (!record->event || !record_parse_sample(&session->recording, record, &sample)) {
		note_damage(session, record);
	} else if (consumer->sample) {
		code_aliases_resolve(&session->aliases, &sample, session->recording.target.swap);
		add_read_stack(session, &sample);
		err = deliver(session, &sample);
	}
	return err || !consumer->done ? err : consumer->done(consumer->context, record);
}

static struct error *handle_for_queue(void *context, const struct record *record)
{
	struct session *session = context;

	walk_queue_set_record(session->queue, record);
	struct error *err = session_handle_record(session, record);

	walk_queue_set_record(session->queue, NULL);
	return err;
}

static struct error *handle_after_intel_pt(void *context, const struct record *record)
{
	struct error *err = intel_pt_decode_until(((struct session *)context)->intel_pt, record);

	return err ? err : session_handle_record(context, record);
}

static void look_ahead(void *context, const struct record *record)
{
	live_dumps_note_end(&((struct session *)context)->live, record);
}

/* Whether a record that changes a process must wait for a dump that lags. Its functions should be
 * loaded before a record copies, covers or ends them, so the dump is read; but only a fork
 * waits. */
static bool change_must_wait(struct session *session, const struct record *record)
{
	struct cursor in = cursor_over(record->body, session->recording.target.swap);
	uint32_t pid = cursor_u32(&in), parent_pid = cursor_u32(&in);
	bool forks = record->type == PERF_RECORD_FORK && pid != parent_pid;

	if (!forks && record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_COMM)
		return false;
	const struct jit_dump *lagging = live_dumps_catch_up(
		&session->live, space_process(session->space, forks ? parent_pid : pid),
		record->time);

	return forks && lagging && jit_dump_is_buffered(lagging);
}

/* A buffered dump may lack the current code at any address, so every sample waits. */
bool session_must_wait(void *context, const struct record *record)
{
	struct session *session = context;
	struct wait_stack wait;
	struct sample sample;

	if (session->waits && wait_stack_parse(&session->recording, record, &wait))
		sample = wait.sample;
	else if (record->type != PERF_RECORD_SAMPLE)
		return change_must_wait(session, record);
	else if (!record->event || !record_parse_sample(&session->recording, record, &sample))
		return false;
	struct process *process = space_process(session->space, sample.pid);
	const struct jit_dump *lagging = live_dumps_catch_up(&session->live, process, record->time);

	if (!lagging)
		return false;
	session_load_functions(session, record->time);
	side_replay_until(&session->side_replay, process, record->time);
	struct address_lookup lookup = address_lookup_for(session->mappings, process);

	return jit_dump_is_buffered(lagging) ||
	       sample_has_unnamed_code(&sample, &lookup, session->recording.target.swap);
}

static void end_of_input(void *context)
{
	live_dumps_finish(&((struct session *)context)->live);
}

struct error *session_run(struct session *session, const struct session_consumer *consumer)
{
	const struct observer *observer = session->options->observer;

	struct record_sink sink = {
		.context = session, .handle = handle_for_queue, .look_ahead = look_ahead};

	if (session->catalog.live)
		sink = (struct record_sink){session, session_handle_record, look_ahead,
					    session_must_wait, end_of_input};
	if (session->intel_pt)
		sink.handle = handle_after_intel_pt;
	set_consumer(session, consumer);
	struct error *err = records_in_order(&session->recording, observer, &sink);

	if (!err && session->intel_pt)
		err = intel_pt_finish(session->intel_pt);
	if (!err)
		err = session_flush_waits(session);
	if (!err)
		err = unsampled_deliver(&session->unsampled);
	/* The queue's samples came before whatever failed here. */
	struct error *earlier = walk_queue_finish(session->queue);

	if (earlier) {
		error_destroy(err);
		return earlier;
	}
	if (err)
		return err;
	image_store_release(session->images);
	jit_timeline_report_unused(&session->timeline);
	if (consumer->mapping || consumer->jit_event)
		session_load_functions(session, UINT64_MAX);
	if (consumer->bytecode || consumer->jit_event)
		side_replay_finish(&session->side_replay);
	if (session->damaged)
		observer_warn(observer,
			      "%s: %" PRIu64 " damaged records are left out, the first at offset "
			      "%" PRIu64 "; record it again",
			      session->recording.path, session->damaged, session->first_damage);
	losses_report(&session->losses, session->recording.path, observer);
	return NULL;
}
