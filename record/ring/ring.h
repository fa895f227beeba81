/* The buffer through which the kernel hands over one CPU's records. */
#ifndef RECORD_RING_RING_H
#define RECORD_RING_RING_H

#include "record/events/event.h"
#include "record/ring/shared_ids.h"

struct ring {
	struct perf_event_mmap_page *control; /* NULL until it is mapped */
	const uint8_t *data;
	size_t size;
	/* The events that write here, and how many of them have ended. */
	number_list fds;
	size_t ended;
	struct shared_ids shared_ids;
	uint64_t peeked; /* where the next ring_peek() starts */
};

struct ring_activity {
	unsigned samples, exits, execs;
	unsigned code_mappings; /* of executable memory with no file behind it */
	bool is_filling;	/* a ring is three quarters full, or has lost records */
};

/* Makes the event write to this ring. The first event maps the ring. Takes over the descriptor,
 * even on failure. Returns 0 or an errno. */
int ring_add(struct ring *ring, int fd, size_t size);
/* Closes the events. */
void ring_deinit(struct ring *ring);

/* Makes the kernel send SIGIO to the calling thread at each sample, however empty the ring is. */
void ring_signal_samples(const struct ring *ring);

/* Passes each waiting record to `take`; its bytes last for the call. A record that wraps around is
 * assembled in `scratch`. */
void ring_drain(struct ring *ring, struct buffer *scratch,
		void (*take)(void *context, struct ring *ring, struct span record), void *context);
/* Adds the counts of the records since the last call. Another thread may drain the ring meanwhile,
 * so the counts are estimates. */
void ring_peek(struct ring *ring, struct ring_activity *activity);

#endif
