#include "record/sampling/ring_size.h"

#include <errno.h>
#include <unistd.h>

#include "procfs/read.h"

enum {
	/* How long the reader may be kept off the CPU before samples are lost. LEAST_MS is about
	 * four scheduler ticks, which a thread may have to wait on an overloaded CPU. */
	WANTED_MS = 125,
	LEAST_MS = 15,
	LOWEST_FREQUENCY = 100,
	MANY_EVENTS = 1000,	/* in one ring */
	GUESSED_RATE = 4000,	/* samples a second, for an event with a fixed period */
	GUESSED_OVERHEAD = 256, /* a sample's size without its stack */
	LARGE_OVERHEAD = 2048,	/* the same, with a deep chain of kernel calls */

	SMALLEST = 32 << 10,
	USUAL = 512 << 10, /* what any user may lock for each CPU */
	LARGEST = 32 << 20,
	LARGEST_TOTAL = 512 << 20,
};

static bool is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

/* How many bytes the fullest ring receives in this time, if its CPU is busy. */
static uint64_t bytes_in(const struct open_events *all, uint64_t milliseconds)
{
	uint64_t most = 0;

	for (size_t place = 0; place < all->cpus->count; place++) {
		uint64_t per_second = 0;

		for (size_t i = 0; i < all->events->count; i++) {
			const struct perf_event_attr *attr = &all->events->items[i].attr;

			if (attr->sample_period && !is_dummy(attr) &&
			    event_is_on_cpu(all->events, i, all->cpus->items[place]))
				per_second += (attr->freq ? attr->sample_freq : GUESSED_RATE) *
					      (attr->sample_stack_user + GUESSED_OVERHEAD);
		}
		most = max_u64(most, per_second);
	}
	return most * milliseconds / 1000;
}

uint64_t ring_size_highest_rate(size_t size, const struct perf_event_attr *attr)
{
	return (uint64_t)size * 1000 / LEAST_MS / (attr->sample_stack_user + GUESSED_OVERHEAD);
}

static size_t wanted_size(const struct open_events *all)
{
	uint64_t size = USUAL, wanted = bytes_in(all, WANTED_MS);

	while (size < wanted && size < LARGEST && size * all->cpus->count < LARGEST_TOTAL)
		size *= 2;
	return size;
}

static bool holds_two_copies(size_t size, const struct chosen_event *event)
{
	return event->attr.sample_stack_user < size / 2;
}

void ring_size_choose(struct open_events *all)
{
	size_t given = all->ring_size;

	all->is_size_chosen = given;
	all->ring_size = given ? given : wanted_size(all);
	for (size_t i = 0; i < all->events->count; i++) {
		while (!holds_two_copies(all->ring_size, &all->events->items[i]))
			all->ring_size *= 2;
	}
	all->wanted_ring_size = all->ring_size;
	if (given && all->ring_size > given)
		observer_warn(
			all->observer,
			"buffers of %zu KiB cannot hold two stack copies, so they have %zu KiB; "
			"for less, use a smaller --call-graph dwarf,SIZE",
			given >> 10, all->ring_size >> 10);
}

/* A ring that is smaller than wanted is drained sooner, unless it has many events: the kernel wakes
 * each event in turn, at the sampled thread's expense. */
uint32_t ring_size_watermark(const struct open_events *all)
{
	bool is_crowded = all->descriptor_count > MANY_EVENTS * all->cpus->count;

	return all->ring_size / (all->ring_size < all->wanted_ring_size && !is_crowded ? 8 : 4);
}

static bool can_halve(const struct open_events *all, bool cuts_copies)
{
	for (size_t i = 0; i < all->events->count; i++) {
		const struct chosen_event *event = &all->events->items[i];

		if (!holds_two_copies(all->ring_size / 2, event) &&
		    !(cuts_copies && event->has_default_copy))
			return false;
	}
	return !all->is_size_chosen && all->ring_size > max_u64(SMALLEST, sysconf(_SC_PAGESIZE));
}

static void cut_copies(struct open_events *all)
{
	for (size_t i = 0; i < all->events->count; i++) {
		struct chosen_event *event = &all->events->items[i];

		if (!holds_two_copies(all->ring_size, event))
			all->cut_copy = event->attr.sample_stack_user =
				all->ring_size / 2 - LARGE_OVERHEAD;
	}
}

/* Only default rates are lowered. Returns false if there is none to lower. */
static bool halve_rates(struct open_events *all)
{
	bool any = false;

	for (size_t i = 0; i < all->events->count; i++) {
		struct chosen_event *event = &all->events->items[i];

		if (event->has_default_rate && event->attr.freq &&
		    event->attr.sample_freq / 2 >= LOWEST_FREQUENCY) {
			all->cut_frequency = event->attr.sample_freq /= 2;
			any = true;
		}
	}
	return any;
}

/* The perf_event_mlock_kb that allows rings of the wanted size. If the current setting should have
 * allowed the size that failed, the user's other processes hold that much, so it is added. */
static size_t setting_needed(const struct open_events *all, size_t failed_size)
{
	size_t page = sysconf(_SC_PAGESIZE), now = kernel_setting("perf_event_mlock_kb", 0);

	return ((all->wanted_ring_size + page) >> 10) +
	       (now >= (failed_size + page) >> 10 ? now : 0);
}

struct error *ring_size_shrink(struct open_events *all, int number)
{
	size_t kib = all->ring_size >> 10;

	if (number != EPERM && number != ENOMEM)
		return error_create("cannot map the kernel's buffer: %s; record these events "
				    "separately",
				    strerror(number));
	if (can_halve(all, number == EPERM)) {
		all->ring_size /= 2;
		cut_copies(all);
		while (number == EPERM && bytes_in(all, LEAST_MS) > all->ring_size &&
		       halve_rates(all))
			continue;
		return NULL;
	}
	if (number == ENOMEM)
		return error_create("the kernel has no buffers of %zu KiB; use a smaller -m", kib);
	return error_create("buffers of %zu KiB for each CPU are more than you may lock; %s, or "
			    "run 'sudo sysctl kernel.perf_event_mlock_kb=%zu'",
			    kib,
			    all->is_size_chosen ? "use a smaller -m" : "stop your other recorders",
			    setting_needed(all, all->ring_size));
}

void ring_size_warn(const struct open_events *all)
{
	AUTO(buffer_deinit) struct buffer cuts = {0};

	if (all->cut_frequency)
		buffer_printf(&cuts, " at %u Hz", all->cut_frequency);
	if (all->cut_copy)
		buffer_printf(&cuts, " with stack copies of %u bytes", all->cut_copy);
	if (cuts.size)
		observer_warn(all->observer,
			      "sampling%.*s, as you may lock only %zu KiB for each CPU; for more, "
			      "run 'sudo sysctl kernel.perf_event_mlock_kb=%zu'",
			      (int)cuts.size, (const char *)cuts.data, all->ring_size >> 10,
			      setting_needed(all, 2 * all->ring_size));
}
