/* The events, opened in the kernel for each thread and CPU. */
#ifndef RECORD_SAMPLING_OPEN_EVENTS_H
#define RECORD_SAMPLING_OPEN_EVENTS_H

#include "record/sampling/fast_clock.h"
#include "record/sampling/switch_events.h"

struct open_event {
	number_list fds;	  /* the rings own them */
	struct buffer ids;	  /* eight bytes for each */
	struct buffer listed_ids; /* the ids in the recording; see record/ring/shared_ids.h */
};

struct open_events {
	/* The caller sets this group of fields. The events are adjusted to what the kernel
	 * accepts. */
	event_list *events;
	const struct event_settings *settings;
	const number_list *cpus;
	size_t ring_size;	/* 0: as the events need and the limits allow */
	bool wants_outer_chain; /* see perfdata/fields/outer_chain.h */
	const struct observer *observer;

	size_t descriptor_count; /* assuming that no thread has exited */
	bool is_size_chosen;
	size_t wanted_ring_size;
	/* The lowered values; 0 unless the lock limit forced them. */
	uint32_t cut_frequency, cut_copy;
	struct open_event *opened; /* one for each event */
	struct ring *rings;	   /* one for each CPU */
	struct fast_clock fast_clock;
	struct switch_events switches;
	number_list timers; /* events that count each thread's CPU time; maybe none */
};

/* The sums over all threads, also those that have exited. */
struct event_counts {
	uint64_t value;
	uint64_t lost; /* records that found no room; 0 where the kernel does not tell */
};

/* Completes the events' attributes and sizes the rings. Call it once, before opening. */
struct error *open_events_prepare(struct open_events *all);
/* A tid of -1 stands for every thread. Threads that have exited are skipped. */
struct error *open_events_open(struct open_events *all, const number_list *tids);
/* The events can be opened again afterwards. */
void open_events_close(struct open_events *all);

void open_events_enable(const struct open_events *all, bool enabled);
/* All zeros for an event that is read with its group. */
struct event_counts open_events_read(const struct open_events *all, size_t index);
/* How long the threads have run with their events enabled; 0 if that is not known. */
uint64_t open_events_cpu_time(const struct open_events *all);

#endif
