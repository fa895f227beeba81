#include "record/ring/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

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
	shared_ids_deinit(&ring->shared_ids);
	*ring = (struct ring){0};
}

void ring_signal_samples(const struct ring *ring)
{
	struct f_owner_ex owner = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};

	for (size_t i = 0; i < ring->fds.count; i++) {
		if (!fcntl(ring->fds.items[i], F_SETOWN_EX, &owner))
			fcntl(ring->fds.items[i], F_SETFL, O_ASYNC);
	}
}

void ring_drain(struct ring *ring, struct buffer *scratch,
		void (*take)(void *context, struct ring *ring, struct span record), void *context)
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
			take(context, ring, record);
		tail = record.size ? tail + record.size : head;
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
}

/* Such memory is "//anon", or "/dev/zero (deleted)" if it is shared. Only the path's first word is
 * sure not to wrap around. */
static bool maps_code_memory(const struct ring *ring, uint64_t at,
			     const struct perf_event_header *header)
{
	const size_t path_offset = 72; /* in an MMAP2 record */
	const char *path = (const char *)ring->data + ((at + path_offset) & (ring->size - 1));

	return header->type == PERF_RECORD_MMAP2 && !(header->misc & PERF_RECORD_MISC_MMAP_DATA) &&
	       (!memcmp(path, "//anon", sizeof("//anon")) || !memcmp(path, "/dev/zer", 8));
}

void ring_peek(struct ring *ring, struct ring_activity *activity)
{
	if (!ring->control)
		return;
	uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	/* Records that were drained stay readable until the kernel wraps around and overwrites
	 * them. */
	uint64_t at = head - ring->peeked < ring->size - ring->size / 4 ? ring->peeked : tail;

	activity->is_filling |= head - tail > ring->size - ring->size / 4;
	for (struct perf_event_header header; at < head; at += header.size) {
		memcpy(&header, ring->data + (at & (ring->size - 1)), sizeof(header));
		if (!header.size || header.size % sizeof(header))
			break;
		activity->samples += header.type == PERF_RECORD_SAMPLE;
		activity->exits += header.type == PERF_RECORD_EXIT;
		activity->execs +=
			header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC;
		activity->code_mappings += maps_code_memory(ring, at, &header);
		activity->is_filling |= header.type == PERF_RECORD_LOST;
	}
	ring->peeked = head;
}
