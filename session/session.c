#include "session/session.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "session/archive/unpack.h"
#include "session/counters.h"
#include "session/live.h"
#include "session/losses.h"
#include "session/marker.h"
#include "session/mmap.h"
#include "session/origins.h"
#include "session/perfdata/group.h"
#include "session/perfdata/order.h"
#include "session/renewal.h"
#include "session/unnamed.h"

/* In the misc field of a fork that perf made up for a process which was running already. */
#define FORK_WAS_SYNTHESIZED (1 << 13)

#define KSYMBOL_REMOVED 1

struct session {
	const struct session_options *options;
	const struct session_consumer *consumer;
	struct archive archive;
	struct recording recording;
	struct image_store *images;
	struct space *space;
	struct jit_catalog catalog;
	struct jit_timeline timeline;
	struct live_dumps live;
	struct jit_origins origins; /* has no catalog unless it was asked for */
	struct unnamed_code unnamed;
	struct trace *trace; /* NULL unless there is one to decode */
	bool expects_symbols, borrows_recording;
	struct buffer path; /* scratch */

	struct counters counters;
	struct losses losses;
	uint64_t damaged, first_damage;
};

static void init_state(struct session *session, bool is_live)
{
	const struct session_options *options = session->options;
	struct recording *recording = &session->recording;
	struct cursor in = recording_feature(recording, FEATURE_OS_RELEASE);
	const char *release = feature_string(&in);
	struct image_machine machine = {recording->target, *release ? release : NULL};

	session->images = images_for_session(&machine, options);
	session->space = space_create();
	session->catalog = (struct jit_catalog){.options = options,
						.target = recording->target,
						.clock.recording = recording,
						.live = is_live};
	for (size_t i = 0; i < recording->event_count; i++)
		session->catalog.has_stacks |=
			!!(recording->events[i].attr.sample_type & PERF_SAMPLE_STACK_USER);
	session->live =
		(struct live_dumps){.catalog = &session->catalog, .timeline = &session->timeline};
	session->timeline = (struct jit_timeline){.clock = &session->catalog.clock,
						  .observer = options->observer};
	session->unnamed = (struct unnamed_code){.live = &session->live,
						 .unmarked.catalog = &session->catalog};
}

struct error *session_create(const struct session_options *options, struct session **result)
{
	struct session *session = allocate(1, sizeof(*session));
	struct recording *recording = &session->recording;
	struct error *err = NULL;

	*result = NULL;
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
	session->options = options;
	init_state(session, recording->stream.is_open);
	*result = session;
	return NULL;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	trace_destroy(session->trace);
	counters_deinit(&session->counters);
	unnamed_code_deinit(&session->unnamed);
	live_dumps_deinit(&session->live);
	jit_origins_deinit(&session->origins);
	jit_timeline_deinit(&session->timeline);
	space_destroy(session->space);
	image_store_destroy(session->images);
	jit_catalog_deinit(&session->catalog);
	if (session->borrows_recording)
		interner_deinit(&session->recording.build_ids);
	else
		recording_deinit(&session->recording);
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

void session_restore_dumps(struct session *session)
{
	session->origins.catalog = &session->catalog;
	session->origins.timeline = &session->timeline;
}

struct jit_catalog *session_jit_catalog(struct session *session)
{
	return &session->catalog;
}

uint64_t session_sample_count(const struct session *session)
{
	return session->losses.samples;
}

uint64_t session_lost_samples(const struct session *session)
{
	return losses_total(&session->losses);
}

const struct mapping *session_kernel_mapping_at(struct session *session, uint64_t address)
{
	return process_mapping_at(space_kernel(session->space), address);
}

static void add_mapping(struct session *session, struct process *process,
			const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	mapping = process_map(process, mapping);
	image_note_process(mapping->image, process->pid);
	if (session->expects_symbols)
		image_prefetch(mapping->image);
	if (session->consumer->mapping)
		session->consumer->mapping(session->consumer->context, mapping, process);
}

/* Loads the functions that precede a record, whose time is `now`. */
static void load_functions(struct session *session, uint64_t now, uint64_t place)
{
	struct due_code load;

	while (jit_timeline_next(&session->timeline, now, &load)) {
		struct jit_function *function = load.code->function;

		session->path.size = 0;
		jit_code_path(load.code, load.code->source->folder, &session->path);
		struct mapping mapping = {
			.start = function->address,
			.end = function->address + function->code.size,
			.offset = genelf_text_offset(session->recording.target.arch,
						     function->address),
			.image = image_for_jit(session->images, (char *)session->path.data,
					       function),
			.kind = MAPPING_JIT,
			.executable = true,
			.pid = load.process->pid,
			.tid = load.tid,
			.time = load.time,
			.place = place,
			.code = load.code,
		};

		add_mapping(session, load.process, &mapping);
	}
}

static bool apply_mmap(struct session *session, const struct record *record)
{
	const struct session_consumer *consumer = session->consumer;
	uint16_t cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mmap_record mmap;

	if (!record_parse_mmap(&session->recording, record, &mmap))
		return false;
	if (cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
		return true;
	struct jit_source *source =
		consumer->without_dumps ? NULL
					: source_of_marker(&session->catalog, &mmap, record->time);

	if (source && source->dump) {
		jit_timeline_attach(&session->timeline, source,
				    space_thread(session->space, mmap.pid, mmap.tid), record->time);
		if (consumer->marker)
			consumer->marker(consumer->context, record);
		return true;
	}
	if (session->origins.catalog && is_jit_code_path(mmap.path) &&
	    jit_origins_replace(&session->origins, &mmap,
				space_thread(session->space, mmap.pid, mmap.tid)))
		return true;
	struct mapping mapping =
		mapping_from_record(&session->recording, session->images, record, &mmap);
	struct process *process = mapping.kind == MAPPING_KERNEL
					  ? space_kernel(session->space)
					  : space_process(session->space, mmap.pid);

	process_note_mapping(process, &mapping, mmap.path);
	add_mapping(session, process, &mapping);
	return true;
}

static void apply_comm(struct session *session, struct cursor *in, const struct record *record)
{
	uint32_t pid = cursor_u32(in), tid = cursor_u32(in);
	const char *comm = cursor_string(in);

	if (in->overran)
		return;
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		space_exec(session->space, pid);
		space_process(session->space, pid)->born = record->time;
	}
	space_rename(session->space, space_thread(session->space, pid, tid), comm);
}

static void apply_fork(struct session *session, struct cursor *in, const struct record *record)
{
	uint32_t pid = cursor_u32(in), parent_pid = cursor_u32(in);
	uint32_t tid = cursor_u32(in), parent_tid = cursor_u32(in);

	if (in->overran)
		return;
	const struct thread *parent = space_thread(session->space, parent_pid, parent_tid);
	bool is_process = pid == tid && pid != parent_pid;

	if (is_process && parent->process->has_code_memory && !session->consumer->without_dumps &&
	    unnamed_code_before_fork(&session->unnamed, parent, record->time))
		load_functions(session, record->time, place_before(record));
	space_fork(session->space, parent, pid, tid, !(record->misc & FORK_WAS_SYNTHESIZED));
	if (is_process)
		space_process(session->space, pid)->born = record->time;
}

static void apply_kernel_symbol(struct session *session, struct cursor *in)
{
	uint64_t start = cursor_u64(in), size = cursor_u32(in);

	cursor_u16(in); /* its type */
	uint16_t flags = cursor_u16(in);
	const char *name = cursor_string(in);

	if (in->overran || flags & KSYMBOL_REMOVED)
		return;
	struct mapping mapping = {
		.start = start,
		.end = start + size,
		.offset = start,
		.image = image_for_kernel_symbol(session->images, name, start, size),
		.kind = MAPPING_KERNEL,
		.executable = true,
	};

	add_mapping(session, space_kernel(session->space), &mapping);
}

/* Gives false if the record is too short for its fields. */
static bool apply(struct session *session, const struct record *record)
{
	struct cursor in = cursor_over(record->body, session->recording.target.swap);

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mmap(session, record);
	case PERF_RECORD_COMM:
		apply_comm(session, &in, record);
		break;
	case PERF_RECORD_FORK:
		apply_fork(session, &in, record);
		break;
	case RECORD_KSYMBOL:
		apply_kernel_symbol(session, &in);
		break;
	case RECORD_AUXTRACE_INFO:
		groups_detach_aux(&session->recording, in);
		break;
	case RECORD_FINISHED_ROUND:
		session->live.round++;
		break;
	case RECORD_TIME_CONV:
		session->catalog.clock.cycles = cycle_clock_read(in);
		break;
	default:
		losses_count(&session->losses, record, &in);
	}
	return !in.overran;
}

static void note_damage(struct session *session, const struct record *record)
{
	if (!session->damaged++)
		session->first_damage = record->offset;
}

static struct error *deliver(struct session *session, const struct sample *recorded, uint64_t place)
{
	const struct session_consumer *consumer = session->consumer;
	struct thread *thread = space_thread(session->space, recorded->pid, recorded->tid);
	struct error *err = NULL;
	struct sample sample;

	session->losses.samples++;
	while (thread->process->has_code_memory && !consumer->without_dumps &&
	       unnamed_code_resolve(&session->unnamed, recorded, thread))
		load_functions(session, recorded->time, place);
	if (!consumer->by_counter || !recorded->counters.size)
		return consumer->sample(consumer->context, recorded, thread);
	for (size_t index = 0; !err && counters_next(&session->counters, &session->recording,
						     recorded, &index, &sample);)
		err = consumer->sample(consumer->context, &sample, thread);
	/* cppcheck-suppress returnDanglingLifetime ; an error owns its message */
	return err;
}

static void prepare_for_trace(void *context, const struct sample *sample, struct thread *thread)
{
	struct session *session = context;

	do
		load_functions(session, sample->time, PLACE_AT_END);
	while (sample->ip && thread->process->has_code_memory &&
	       unnamed_code_resolve(&session->unnamed, sample, thread));
}

static struct error *deliver_from_trace(void *context, const struct sample *sample)
{
	struct session *session = context;

	session->losses.samples++;
	return session->consumer->sample(session->consumer->context, sample,
					 space_thread(session->space, sample->pid, sample->tid));
}

struct error *session_decode_trace(struct session *session, const struct trace_options *options)
{
	struct trace_host host = {session, session->space, session->options->observer,
				  prepare_for_trace, deliver_from_trace};
	struct error *err = trace_create(&session->recording, options, &host, &session->trace);

	session->catalog.live = session->recording.stream.is_open;
	session->catalog.clock.times_trace = session->trace && trace_has_times(session->trace);
	return err;
}

void session_listen_to_trace(struct session *session, struct fault_listener listener)
{
	if (session->trace)
		trace_listen(session->trace, listener);
}

static struct error *handle_record(void *context, const struct record *record)
{
	struct session *session = context;
	const struct session_consumer *consumer = session->consumer;
	struct error *err = consumer->record ? consumer->record(consumer->context, record) : NULL;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct sample sample;

	if (err || (!consumer->sample && !consumer->mapping))
		return err;

	if (record->time || is_sample)
		load_functions(session, record->time, place_before(record));
	if (!is_sample) {
		if (!apply(session, record))
			note_damage(session, record);
	} else if (!record->event || !record_parse_sample(&session->recording, record, &sample)) {
		note_damage(session, record);
	} else if (consumer->sample) {
		err = deliver(session, &sample, place_before(record));
	}
	return err || !consumer->done ? err : consumer->done(consumer->context, record);
}

static struct error *handle_after_trace(void *context, const struct record *record)
{
	struct error *err = trace_meet(((struct session *)context)->trace, record);

	return err ? err : handle_record(context, record);
}

static void foresee(void *context, const struct record *record)
{
	live_dumps_foresee(&((struct session *)context)->live, record);
}

/* Functions must be in place before a record copies, covers or ends them. Only a fork waits. */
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

	return forks && lagging && jit_dump_is_incomplete(lagging);
}

/* A dump that ends inside a record is buffered, and may lack the code that now has any address. */
static bool must_wait(void *context, const struct record *record)
{
	struct session *session = context;
	struct sample sample;

	if (record->type != PERF_RECORD_SAMPLE)
		return change_must_wait(session, record);
	if (!record->event || !record_parse_sample(&session->recording, record, &sample))
		return false;
	struct process *process = space_process(session->space, sample.pid);
	const struct jit_dump *lagging = live_dumps_catch_up(&session->live, process, record->time);

	if (!lagging)
		return false;
	load_functions(session, record->time, place_before(record));
	return jit_dump_is_incomplete(lagging) ||
	       sample_meets_unknown_code(&sample, process, session->recording.target.swap);
}

static void last_call(void *context)
{
	live_dumps_finish(&((struct session *)context)->live);
}

struct error *session_run(struct session *session, const struct session_consumer *consumer)
{
	const struct observer *observer = session->options->observer;

	struct record_sink sink = {.context = session, .handle = handle_record, .foresee = foresee};

	if (session->catalog.live)
		sink = (struct record_sink){session, handle_record, foresee, must_wait, last_call};
	if (session->trace)
		sink.handle = handle_after_trace;
	session->consumer = consumer;
	struct error *err = records_in_order(&session->recording, observer, &sink);

	if (!err && session->trace)
		err = trace_finish(session->trace);
	if (err)
		return err;
	image_store_release(session->images);
	jit_timeline_report_unused(&session->timeline);
	if (consumer->mapping)
		load_functions(session, UINT64_MAX, PLACE_AT_END);
	if (session->damaged)
		observer_warn(observer,
			      "%s: %" PRIu64 " damaged records are left out, the first at offset "
			      "%" PRIu64 "; record it again",
			      session->recording.path, session->damaged, session->first_damage);
	losses_report(&session->losses, session->recording.path, observer);
	return NULL;
}

struct session *session_create_live(const struct session_options *options,
				    const struct recording *description,
				    const struct session_consumer *consumer)
{
	struct session *session = allocate(1, sizeof(*session));

	session->options = options;
	session->consumer = consumer;
	session->recording = *description;
	session->recording.build_ids = (struct interner){0};
	session->borrows_recording = session->expects_symbols = true;
	init_state(session, true);
	return session;
}

struct error *session_feed(struct session *session, const struct record *record)
{
	bool exits = record->type == PERF_RECORD_EXIT;

	/* A thread that calls exec takes the id of the first, which has exited for that. */
	if (exits || record->type == PERF_RECORD_COMM) {
		struct cursor in = cursor_over(record->body, false);
		uint32_t pid = cursor_u32(&in);

		cursor_bytes(&in, exits ? sizeof(uint32_t) : 0); /* its parent */
		space_thread(session->space, pid, cursor_u32(&in))->has_exited = exits;
	}
	must_wait(session, record); /* which follows the dump */
	return handle_record(session, record);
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
	load_functions(session, now, PLACE_AT_END);
}

/* Its exit was lost, or is still on its way; so it stays until the next renewal. */
static void note_if_gone(void *context, struct thread *thread)
{
	(void)context;
	thread->has_exited =
		(pid_t)thread->tid < 0 || (kill((pid_t)thread->tid, 0) && errno == ESRCH);
}

size_t session_renew(struct session *session)
{
	struct jit_catalog catalog = session->catalog;
	struct jit_timeline timeline = session->timeline;
	struct session_state old = {session->images, session->space, &catalog, &timeline};

	unnamed_code_deinit(&session->unnamed);
	live_dumps_deinit(&session->live);
	interner_deinit(&session->recording.build_ids);
	session->recording.build_ids = (struct interner){0};
	init_state(session, true);
	session->catalog.clock = catalog.clock;
	size_t count = renewal_carry_over(
		old, (struct session_state){session->images, session->space, &session->catalog,
					    &session->timeline});

	space_visit_threads(session->space, note_if_gone, NULL);
	jit_timeline_deinit(&timeline);
	space_destroy(old.space);
	image_store_destroy(old.images);
	jit_catalog_deinit(&catalog);
	return count;
}
