#include "record/ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	/* How long the reader may be kept from running before samples are lost. */
	RINGS_PER_SECOND = 8,
	GUESSED_RATE = 4000,	/* of an event that has a period */
	GUESSED_OVERHEAD = 256, /* a sample's size without its stack */
	SMALLEST = 512 << 10,	/* what any user may lock for each CPU */
	LARGEST = 32 << 20,
	LARGEST_TOTAL = 512 << 20,
};

size_t ring_size_for(const event_list *events, size_t cpu_count)
{
	uint64_t per_second = 0, size = SMALLEST;

	for (size_t i = 0; i < events->count; i++) {
		const struct perf_event_attr *attr = &events->items[i].attr;

		per_second += (attr->freq ? attr->sample_freq : GUESSED_RATE) *
			      (attr->sample_stack_user + GUESSED_OVERHEAD);
	}
	while (size < per_second / RINGS_PER_SECOND && size < LARGEST &&
	       size * cpu_count < LARGEST_TOTAL)
		size *= 2;
	return size;
}

int ring_add(struct ring *ring, int fd, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);

	array_push(&ring->fds, fd);
	if (ring->control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds.items[0]) ? errno : 0;
	void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return errno;
	ring->control = memory;
	ring->data = (const uint8_t *)memory + page;
	ring->size = size;
	return 0;
}

void ring_deinit(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, sysconf(_SC_PAGESIZE) + ring->size);
	for (size_t i = 0; i < ring->fds.count; i++)
		close(ring->fds.items[i]);
	free(ring->fds.items);
	*ring = (struct ring){0};
}

void ring_drain(struct ring *ring, struct buffer *scratch,
		void (*take)(void *context, struct span record), void *context)
{
	if (!ring->control)
		return;
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	for (uint64_t tail = ring->control->data_tail; tail < head;) {
		size_t offset = tail & (ring->size - 1), before_end = ring->size - offset;
		/* Records are aligned, so a header never wraps. */
		const struct perf_event_header *header = (const void *)(ring->data + offset);
		struct span record = {ring->data + offset, header->size};

		if (record.size > before_end) {
			scratch->size = 0;
			buffer_bytes(scratch, record.data, before_end);
			buffer_bytes(scratch, ring->data, record.size - before_end);
			record = buffer_span(scratch);
		}
		if (record.size)
			take(context, record);
		tail = record.size ? tail + record.size : head;
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
}
