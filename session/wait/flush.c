/* Delivers the threads' slices as samples, but for what is idle. */
#include "agent/common/recorder.h"
#include "base/text.h"
#include "os/clock.h"
#include "perfdata/format/event.h"
#include "session/wait/idle_threads.h"
#include "session/wait/internal.h"

static struct sample sample_of(const struct waits *waits, const struct time_slice *slice)
{
	return (struct sample){
		.event = waits->event,
		.cpumode = slice->stack->cpumode,
		.is_wait = slice->stack->kind,
		.has_borrowed_stack =
			slice->stack->kind && slice->stack->is_known && !slice->is_own,
		.pid = slice->thread->pid,
		.tid = slice->thread->tid,
		.cpu = UNKNOWN_ID,
		.ip = slice->stack->ip,
		.time = slice->time,
		.period = slice->period,
		.resolved = &slice->stack->resolved,
	};
}

static bool is_chosen(const struct waits *waits, const struct thread_time *thread,
		      const struct session_consumer *consumer)
{
	for (size_t i = 0; i < thread->slices.count; i++) {
		struct sample sample = sample_of(waits, &thread->slices.items[i]);

		if (!consumer->chooses ||
		    consumer->chooses(consumer->context, &sample, thread->slices.items[i].thread))
			return true;
	}
	return false;
}

/* Returns the waiting for work that it has left out. */
static uint64_t take_slices(const struct waits *waits, struct thread_time *thread,
			    bool skips_idle_time, slice_array *due)
{
	uint64_t skipped = 0;

	for (size_t i = 0; i < thread->slices.count; i++) {
		const struct time_slice *slice = &thread->slices.items[i];

		if (skips_idle_time && slice->stack->kind == WAIT_IDLE)
			skipped += slice->period;
		else if (waits->options.measure == MEASURE_WALL || slice->stack->kind)
			array_push(due, *slice);
	}
	thread_time_clear(thread);
	return skipped;
}

/* A file's idle threads keep their slices, since they may work later. Threads that the view's
 * filters reject are treated alike, for its totals, but what is left out of them is not noted. */
static void collect_group(struct waits *waits, struct thread_time **threads, size_t count,
			  bool are_chosen, slice_array *due)
{
	if (!count)
		return;
	bool keeps =
		waits->options.keeps_idle_threads || (are_chosen && waits->options.names_threads);
	size_t idle = keeps ? 0 : idle_threads_first(threads, count);
	bool skips_idle_time = !keeps && idle_time_drowns(threads + idle, count - idle);

	for (size_t i = 0; i < idle; i++) {
		if (waits->host.is_live)
			thread_time_clear(threads[i]);
		if (are_chosen)
			array_push(&waits->idle, threads[i]->thread);
	}
	for (size_t i = idle; i < count; i++) {
		uint64_t skipped = take_slices(waits, threads[i], skips_idle_time, due);

		waits->idle.time += are_chosen ? skipped : 0;
	}
}

static void collect_due(struct waits *waits, const struct session_consumer *consumer,
			slice_array *due)
{
	const struct event *cpu = waits->sources.cpu;
	ARRAY(struct thread_time *) groups[2] = {0}; /* the rejected threads, and the chosen */

	waits->idle.count = 0;
	for (size_t i = 0; i < waits->threads.count; i++) {
		struct thread_time *thread = &waits->threads.items[i]->time;

		thread_time_settle(thread, waits->now, cpu && event_attr_is_clock(&cpu->attr));
		/* Our agent's threads are no part of the program. */
		if (thread->slices.count && !strcmp(thread->thread->comm, RECORDER_LEASE_THREAD))
			thread_time_clear(thread);
		bool chosen = is_chosen(waits, thread, consumer);

		if (thread->slices.count)
			array_push(&groups[chosen], thread);
	}
	for (int chosen = 0; chosen < 2; chosen++) {
		collect_group(waits, groups[chosen].items, groups[chosen].count, chosen, due);
		free(groups[chosen].items);
	}
}

static int compare_slices(const void *left, const void *right)
{
	const struct time_slice *a = left, *b = right;
	int order = compare_u64(a->time, b->time);

	if (!order)
		order = compare_u64(a->thread->tid, b->thread->tid);
	return order ? order : compare_u64(a->period, b->period);
}

struct error *waits_flush(struct waits *waits, const struct session_consumer *consumer)
{
	slice_array due = {0};
	struct error *err = NULL;

	waits->taken = 0;
	collect_due(waits, consumer, &due);
	array_sort(&due, compare_slices);
	waits->delivered += due.count;
	/* cppcheck-suppress invalidLifetime ; an error owns its message */
	for (size_t i = 0; !err && i < due.count; i++) {
		struct sample sample = sample_of(waits, &due.items[i]);

		err = consumer->sample(consumer->context, &sample,
				       (struct thread *)due.items[i].thread);
	}
	free(due.items);
	/* cppcheck-suppress returnDanglingLifetime ; an error owns its message */
	return err;
}

void idle_threads_describe(const struct idle_threads *idle, struct buffer *out)
{
	if (idle->count || idle->time)
		buffer_text(out, "left out ");
	if (idle->time)
		buffer_printf(out, "%.2f s of waiting for work%s", (double)idle->time / NS_PER_S,
			      idle->count ? ", and " : "");
	if (idle->count)
		buffer_printf(out, "%zu thread%s that only waited", idle->count,
			      plural(idle->count));
}
