#include "record/capture.h"

#include <poll.h>
#include <unistd.h>

#include "os/clock.h"
#include "perfdata/fields/wait_record.h"
#include "perfdata/format/encode.h"
#include "procfs/process.h"
#include "record/binaries/binaries.h"
#include "record/frames/probe.h"
#include "record/metadata/describe.h"
#include "record/metadata/synthesize.h"
#include "record/runtimes/attach.h"
#include "record/sampling/ring_reader.h"
#include "record/unsampled/accounting.h"
#include "record/waits/wait_sampler.h"
#include "session/samples/losses.h"

/* How long a command may take to obey SIGTERM. */
#define GRACE_NS (5 * NS_PER_S)
/* How long a command may take to exit once its events have ended. */
#define EXIT_NS (500 * NS_PER_MS)
/* How long to wait for runtimes that are probably exiting, so that their dumps are complete. */
#define FOLLOW_NS NS_PER_S
#define POLL_MS 10
/* A text map's code can be read only while its process lives, so a round ends early when a map
 * grows. For this long after an exec, new code memory ends it too: the map may not be known yet. */
#define YOUNG_NS (300 * NS_PER_MS)
#define NEW_CODE_NS (50 * NS_PER_MS)

struct capture {
	struct capture_options *options;
	struct workload workload;
	number_list cpus;
	struct open_events events;
	struct recording description;
	struct runtimes *runtimes;
	struct binaries *binaries; /* NULL unless they are kept */
	struct ring_reader *reader;
	struct accounting *accounting;
	struct wait_sampler *waits; /* NULL without --off-cpu */
	int signals;
	uint64_t deadline; /* 0: none */
	enum {
		SAMPLING,
		STOPPING,
		STOPPED
	} state;
	bool ends_command, targets_ended;
	uint64_t events_ended; /* when the events ended before the command did, or 0 */
	bool has_warned;

	struct buffer synthesized, records, wait_records;
	struct attachment_writer attachments; /* between rounds, its records are queued */
	record_taker *take;
	void *context;
	enum frame_reading frame_reading;
	uint64_t peeked_at;
	uint64_t exec_at, new_code_at; /* when each was last seen, or 0 */
	bool has_taken;		       /* a record was passed on in this round */
	struct losses losses;
	struct capture_totals totals;
};

static bool has_interpreter(const struct capture_target *target)
{
	number_list pids = {0};
	bool found = false;

	if (!target->is_everything)
		target_processes(target, &pids);
	for (size_t i = 0; i < pids.count && !found; i++) {
		AUTO(probe_deinit) struct probe probe = probe_process(pids.items[i]);

		found = probe.state;
	}
	free(pids.items);
	return found;
}

static bool is_interpreter(char *const *command)
{
	const struct runtime *runtime = command ? runtime_of_file(command[0]) : NULL;

	return runtime && runtime->frame_reader;
}

static enum frame_reading choose_frame_reading(const struct capture *capture)
{
	if (!capture->options->runtimes.set_up)
		return FRAMES_UNREAD;
	for (size_t i = 0; i < capture->description.event_count; i++) {
		if (capture->description.events[i].attr.sample_type & PERF_SAMPLE_CALLCHAIN)
			return is_interpreter(capture->options->workload.command) ||
					       has_interpreter(&capture->options->target)
				       ? FRAMES_EXPECTED
				       : FRAMES_POSSIBLE;
	}
	return FRAMES_UNREAD;
}

static bool may_start_deep(const struct runtime *runtime)
{
	return !runtime || runtime->starts_deep;
}

/* The kernel's chain adds to the cost of every sample, by its number of frames. Most runtimes have
 * many small frames, so their chains cost most and end before the copy does. */
static bool wants_outer_chain(const struct capture_options *options)
{
	number_list pids = {0};
	bool wants = false;

	if (options->target.is_everything)
		return true;
	target_processes(&options->target, &pids);
	if (!pids.count)
		wants = !options->workload.command ||
			may_start_deep(runtime_of_file(options->workload.command[0]));
	for (size_t i = 0; i < pids.count && !wants; i++)
		wants = may_start_deep(runtime_of_process(pids.items[i]));
	free(pids.items);
	return wants;
}

static struct error *open_events(struct capture *capture)
{
	struct capture_options *options = capture->options;
	struct error *err = target_cpus(&options->target, &capture->cpus);

	capture->events = (struct open_events){
		.events = &options->events,
		.settings = &options->settings,
		.cpus = &capture->cpus,
		.ring_size = options->ring_size,
		.wants_outer_chain = wants_outer_chain(options),
		.observer = options->observer,
	};
	return err ? err : target_open(&options->target, capture->workload.pid, &capture->events);
}

struct error *capture_create(struct capture_options *options, struct capture **result)
{
	struct capture *capture = *result = allocate(1, sizeof(*capture));
	struct error *err = NULL;

	capture->options = options;
	capture->signals = -1;
	attachment_announce(&capture->attachments);
	if (options->workload.command)
		err = workload_prepare(&capture->workload, &options->workload);
	capture->totals.status = capture->workload.status;
	if (!err)
		err = open_events(capture);
	if (err)
		return err;
	capture->runtimes = runtimes_create(&options->runtimes, &capture->attachments);
	capture->totals.ring_size = capture->events.ring_size;
	/* The switches have events of their own, but are written as the first event's. */
	if (options->settings.off_cpu)
		attr_announce_wait_stacks(&options->events.items[0].attr);
	describe_recording(&capture->description, &capture->events, options->command_line);
	if (options->keeps_binaries)
		capture->binaries = binaries_create(&capture->description, &capture->attachments);
	return NULL;
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	wait_sampler_destroy(capture->waits);
	ring_reader_destroy(capture->reader);
	accounting_destroy(capture->accounting);
	binaries_destroy(capture->binaries);
	if (capture->description.events)
		recording_deinit(&capture->description);
	open_events_close(&capture->events);
	workload_deinit(&capture->workload);
	runtimes_destroy(capture->runtimes);
	if (capture->signals >= 0)
		close(capture->signals);
	free(capture->cpus.items);
	buffer_deinit(&capture->synthesized);
	buffer_deinit(&capture->records);
	buffer_deinit(&capture->wait_records);
	attachment_writer_deinit(&capture->attachments);
	free(capture);
}

struct recording *capture_description(struct capture *capture)
{
	return &capture->description;
}

const struct capture_totals *capture_totals(const struct capture *capture)
{
	return &capture->totals;
}

struct span capture_build_ids(const struct capture *capture)
{
	return capture->binaries ? binaries_build_ids(capture->binaries) : (struct span){0};
}

/* The signals stay blocked, so that a late one cannot interrupt the last writes. */
static struct error *take_signals(struct capture *capture)
{
	static const int taken[] = {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
	struct sigaction hang_up;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(taken); i++)
		sigaddset(&set, taken[i]);
	if (!sigaction(SIGHUP, NULL, &hang_up) && hang_up.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	capture->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return capture->signals < 0 ? error_create("cannot take signals: %m; raise 'ulimit -n'")
				    : NULL;
}

/* Returns the recorder's folder for the command, or "". */
static const char *prepare_runtimes(struct capture *capture)
{
	const struct capture_target *target = &capture->options->target;
	bool samples_command = capture->workload.pid && !target->pids.count && !target->tids.count;
	const char *folder =
		samples_command ? runtimes_prepare(capture->runtimes, capture->workload.pid) : "";
	number_list pids = {0};

	if (!target->is_everything)
		target_processes(target, &pids);
	for (size_t i = 0; i < pids.count; i++)
		runtimes_attach(capture->runtimes, pids.items[i]);
	free(pids.items);
	runtimes_start_cleanup_helper(capture->runtimes);
	return folder;
}

/* Sampling begins before /proc is read, so that no mapping is missed by both. */
static void attach(struct capture *capture)
{
	number_list pids = {0};

	target_processes(&capture->options->target, &pids);
	open_events_enable(&capture->events, true);
	for (size_t i = 0; i < pids.count; i++)
		synthesize_process(&capture->description, pids.items[i], &capture->synthesized);
	free(pids.items);
}

static struct error *start_command(struct capture *capture, const char *folder)
{
	struct workload *workload = &capture->workload;

	if (!target_is_given(&capture->options->target))
		synthesize_name(&capture->description, workload->pid, "jitperf-exec",
				&capture->synthesized);
	if (capture->binaries)
		binaries_listen(capture->binaries, folder);
	struct error *err = workload_start(workload, folder);

	capture->totals.status = workload->status;
	return err;
}

static bool samples_kernel(const struct recording *description)
{
	for (size_t i = 0; i < description->event_count; i++) {
		if (!description->events[i].attr.exclude_kernel)
			return true;
	}
	return false;
}

struct error *capture_start(struct capture *capture)
{
	const struct capture_options *options = capture->options;
	struct error *err = take_signals(capture);
	const char *folder = err ? "" : prepare_runtimes(capture);

	capture->frame_reading = choose_frame_reading(capture);
	if (!err)
		err = ring_reader_create(&capture->events, &capture->description,
					 capture->frame_reading, &capture->reader);
	if (!err && options->settings.off_cpu)
		capture->waits = wait_sampler_create(&capture->events, &capture->description,
						     ring_reader_program_changes(capture->reader));
	if (!err && target_is_given(&options->target))
		attach(capture);
	if (capture->waits)
		err = wait_sampler_start(capture->waits, target_is_given(&options->target));
	if (!err && options->workload.command)
		err = start_command(capture, folder);
	if (err)
		return err;
	capture->accounting = accounting_create(
		(struct accounting_sources){&options->target, &capture->workload, &capture->events,
					    &capture->description, &capture->losses});
	if (options->duration_ns)
		capture->deadline = clock_now(CLOCK_MONOTONIC) + options->duration_ns;
	if (samples_kernel(&capture->description))
		synthesize_kernel(&capture->description, options->observer, &capture->synthesized);
	return NULL;
}

bool capture_is_sampling(const struct capture *capture)
{
	return capture->state != STOPPED;
}

void capture_stop(struct capture *capture, bool ends_command)
{
	capture->ends_command |= ends_command;
	if (capture->state != SAMPLING)
		return;
	if (capture->accounting)
		accounting_stop(capture->accounting);
	fast_clock_stop(&capture->events.fast_clock);
	if (capture->waits)
		wait_sampler_stop(capture->waits);
	open_events_enable(&capture->events, false);
	capture->state = STOPPING;
}

/* Returns whether any came. */
static bool handle_signals(struct capture *capture)
{
	struct signalfd_siginfo signal;
	bool any = false;

	while (read(capture->signals, &signal, sizeof(signal)) > 0) {
		any = true;
		if (signal.ssi_signo == SIGCHLD)
			workload_check(&capture->workload);
		else if (capture->workload.pid)
			workload_forward(&capture->workload, &signal);
		else
			capture_stop(capture, false);
	}
	if (capture->workload.pid && !capture->workload.is_running)
		capture_stop(capture, false);
	return any;
}

/* Returns whether a signal came or a descriptor is readable. A timeout of -1 means no limit. */
static bool poll_once(struct capture *capture, int timeout_ms, int signals_fd, int first_fd,
		      int second_fd)
{
	struct pollfd watched[] = {
		{signals_fd, POLLIN, 0}, {first_fd, POLLIN, 0}, {second_fd, POLLIN, 0}};
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (capture->deadline) {
		uint64_t left = max_u64(capture->deadline, now) - now;

		timeout_ms = (int)min_u64((left + NS_PER_MS - 1) / NS_PER_MS,
					  timeout_ms < 0 ? INT32_MAX : timeout_ms);
	}
	int ready = poll(watched, COUNT_OF(watched), timeout_ms);

	return ((ready || signals_fd < 0) && handle_signals(capture)) || ready;
}

static bool is_before_deadline(const struct capture *capture)
{
	return !capture->deadline || clock_now(CLOCK_MONOTONIC) < capture->deadline;
}

/* Returns false once the deadline has passed. */
static bool wait_for(struct capture *capture, int timeout_ms)
{
	poll_once(capture, timeout_ms, capture->signals, -1, -1);
	return is_before_deadline(capture);
}

static void peek_at_rings(struct capture *capture)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	struct ring_activity activity = {0};

	if (now - capture->peeked_at < FAST_CLOCK_UPDATE_MS * NS_PER_MS)
		return;
	capture->peeked_at = now;
	for (size_t i = 0; i < capture->cpus.count; i++)
		ring_peek(&capture->events.rings[i], &activity);
	fast_clock_update(&capture->events.fast_clock, activity);
	if (activity.execs) {
		capture->exec_at = now;
		ring_reader_look_for_interpreter(capture->reader);
	}
	if (activity.code_mappings)
		capture->new_code_at = now;
}

static bool has_code_to_read(const struct capture *capture)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	return (now - capture->exec_at < YOUNG_NS && now - capture->new_code_at < NEW_CODE_NS) ||
	       runtimes_have_unread_code(capture->runtimes);
}

void capture_wait(struct capture *capture, int timeout_ms, int other_fd)
{
	bool peeks = capture->events.fast_clock.factor || capture->workload.pid;
	/* Polling for signals would then wake this thread at each sample, so it looks at each step.
	 */
	int signals_fd = capture->state == SAMPLING && ring_reader_uses_signals(capture->reader)
				 ? -1
				 : capture->signals;
	int step = peeks || signals_fd < 0 ? FAST_CLOCK_UPDATE_MS : timeout_ms;
	uint64_t end = clock_now(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS;

	for (bool is_over = false; !is_over && capture->state == SAMPLING;) {
		if (peeks)
			peek_at_rings(capture);
		is_over = poll_once(capture, step < timeout_ms ? step : timeout_ms, signals_fd,
				    ring_reader_descriptor(capture->reader), other_fd) ||
			  clock_now(CLOCK_MONOTONIC) >= end || has_code_to_read(capture);
		if (capture->state == SAMPLING && !is_before_deadline(capture))
			capture_stop(capture, true);
	}
}

static void note(struct capture *capture, const struct record *record)
{
	struct capture_totals *totals = &capture->totals;
	struct cursor in = cursor_over(record->body, false);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (!totals->samples++ || record->time < totals->first_time)
			totals->first_time = record->time;
		totals->last_time = max_u64(totals->last_time, record->time);
		break;
	case PERF_RECORD_SWITCH:
		break;
	default:
		if (capture->waits)
			wait_sampler_note(capture->waits, record);
		runtimes_note(capture->runtimes, &capture->description, record);
		losses_count(&capture->losses, record, &in);
		totals->lost = losses_total(&capture->losses);
	}
}

static void pass_on(void *context, const struct record *record)
{
	struct capture *capture = context;

	capture->has_taken = true;
	if (capture->take)
		capture->take(capture->context, record);
}

static void hand_over(struct capture *capture, struct buffer *records)
{
	struct record record;

	for (size_t at = 0;
	     at < records->size &&
	     record_read(&capture->description,
			 (struct span){records->data + at, records->size - at}, &record);
	     at += record.bytes.size) {
		note(capture, &record);
		/* There is none if the start failed. */
		if (capture->accounting)
			accounting_note(capture->accounting, &record);
		pass_on(capture, &record);
	}
	records->size = 0;
}

/* The kernel reports lost records only with the next record that fits, which may never come. So the
 * counts are read at the end. */
static void add_lost_counts(struct capture *capture)
{
	for (size_t i = 0; i < capture->description.event_count; i++) {
		uint64_t lost = open_events_read(&capture->events, i).lost;

		if (lost)
			synthesize_lost_count(&capture->description.events[i], lost,
					      &capture->records);
	}
}

static void begin_round(struct capture *capture, record_taker *take, void *context)
{
	capture->take = take;
	capture->context = context;
	capture->has_taken = false;
	attachment_writer_connect(&capture->attachments, pass_on, capture);
}

static void end_round(struct capture *capture)
{
	struct buffer *records = &capture->records;

	if (capture->has_taken)
		end_record(records, begin_record(records, RECORD_FINISHED_ROUND, 0));
	hand_over(capture, records);
	attachment_writer_connect(&capture->attachments, NULL, NULL);
}

/* A command that has lost its events is still waited for, and its CPU time is accounted. An exiting
 * process also loses its events, and then its memory, just before it can be reaped. That must not
 * cause the warning. */
static void handle_end_of_events(struct capture *capture)
{
	const struct workload *workload = &capture->workload;
	bool has_target = target_is_given(&capture->options->target);
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (has_target || !capture->options->settings.inherit) {
		capture->targets_ended = has_target;
		capture_stop(capture, has_target);
	} else if (!capture->events_ended) {
		capture->events_ended = now;
	} else if (!capture->has_warned && now - capture->events_ended >= EXIT_NS &&
		   proc_status_number(workload->pid, "VmSize") > 0) {
		capture->has_warned = true;
		observer_warn(
			capture->options->observer,
			"%s runs on unsampled, as the kernel stops at a program that is "
			"set-user-ID or has capabilities; run jitperf itself with those rights",
			workload->name);
	}
}

static void account(struct capture *capture, struct buffer *out)
{
	if (capture->state != STOPPED) {
		accounting_settle(capture->accounting, out);
		return;
	}
	const char *const *privileged;
	size_t count = runtimes_privileged(capture->runtimes, &privileged);

	accounting_finish(capture->accounting, privileged, count, out);
}

/* The waits are taken first, so that the mappings of their stacks are in the same round. */
static bool take_records(struct capture *capture)
{
	if (capture->waits)
		wait_sampler_take(capture->waits, &capture->wait_records);
	bool is_live = ring_reader_take(capture->reader, &capture->records);

	buffer_bytes(&capture->records, capture->wait_records.data, capture->wait_records.size);
	return is_live;
}

void capture_round(struct capture *capture, record_taker *take, void *context)
{
	struct buffer *records = &capture->records;

	if (!take_records(capture) && capture->state == SAMPLING)
		handle_end_of_events(capture);
	if (capture->state == STOPPING && capture->waits) {
		wait_sampler_take(capture->waits, &capture->wait_records);
		buffer_bytes(records, capture->wait_records.data, capture->wait_records.size);
	}
	if (capture->state == STOPPING) {
		add_lost_counts(capture);
		capture->state = STOPPED;
	}
	begin_round(capture, take, context);
	if (capture->binaries) {
		binaries_inspect(capture->binaries, &capture->synthesized);
		binaries_inspect(capture->binaries, records);
		binaries_write(capture->binaries, capture->state == STOPPED);
	}
	hand_over(capture, &capture->synthesized);
	struct span sampled = buffer_span(records);

	hand_over(capture, records);
	account(capture, &capture->synthesized);
	hand_over(capture, &capture->synthesized);
	if (runtimes_follow(capture->runtimes, &capture->description, sampled))
		capture->new_code_at = clock_now(CLOCK_MONOTONIC);
	end_round(capture);
}

/* Waits for the descendants too: a shell dies at once, while the runtime that it started is still
 * shutting down. */
static void end_command(struct capture *capture)
{
	struct workload *workload = &capture->workload;

	capture->deadline = clock_now(CLOCK_MONOTONIC) + GRACE_NS;
	workload_signal_all(workload, SIGTERM);
	while (workload_has_descendants(workload) && wait_for(capture, POLL_MS))
		continue;
	if (workload_has_descendants(workload))
		workload_signal_all(workload, SIGKILL);
}

static void wait_for_writers(struct capture *capture)
{
	capture->deadline = clock_now(CLOCK_MONOTONIC) + FOLLOW_NS;
	while (runtimes_are_writing(capture->runtimes) && wait_for(capture, POLL_MS))
		continue;
}

void capture_finish(struct capture *capture, record_taker *take, void *context)
{
	struct workload *workload = &capture->workload;

	workload_check(workload);
	bool is_ended = capture->ends_command && workload->is_running;

	if (is_ended)
		end_command(capture);
	capture->deadline = 0;
	while (workload->is_running)
		wait_for(capture, -1);
	if (is_ended || workload->group_was_signalled || capture->targets_ended)
		wait_for_writers(capture);
	capture->totals.status = is_ended ? 0 : workload->status;
	begin_round(capture, take, context);
	runtimes_finish(capture->runtimes);
	end_round(capture);
}
