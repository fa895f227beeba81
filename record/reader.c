#include "record/reader.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "record/trim.h"

enum {
	WORTH_TAKING = 1 << 20,
	/* Beyond this the rings fill up, and the kernel counts what it drops. */
	MAX_WAITING = 128 << 20,
};

struct reader {
	struct ring *rings;
	size_t ring_count;
	const struct recording *description;
	int ready, stop; /* eventfds */
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* for the rest, and for reading the rings */
	struct buffer waiting, scratch;
	struct trimmer trimmer;
	bool has_ended;
};

static void keep(void *context, struct span record)
{
	struct reader *reader = context;

	trim_record(&reader->trimmer, reader->description, record, &reader->waiting);
}

static void drain(struct reader *reader)
{
	for (size_t i = 0; i < reader->ring_count; i++)
		ring_drain(&reader->rings[i], &reader->scratch, keep, reader);
}

/* Every event of a ring is woken with it, so one that has not ended stands for all. */
static bool watch(const struct reader *reader, struct pollfd *watched)
{
	bool any = false;

	for (size_t i = 0; i < reader->ring_count; i++) {
		struct ring *ring = &reader->rings[i];

		ring->ended += !!(watched[i].revents & (POLLHUP | POLLERR));
		watched[i] = (struct pollfd){
			.fd = ring->ended < ring->fds.count ? ring->fds.items[ring->ended] : -1,
			.events = POLLIN,
		};
		any |= watched[i].fd >= 0;
	}
	return any;
}

static void *run(void *context)
{
	struct reader *reader = context;
	AUTO_FREE struct pollfd *watched = allocate(reader->ring_count + 1, sizeof(*watched));
	struct pollfd *stop = &watched[reader->ring_count];

	*stop = (struct pollfd){.fd = reader->stop, .events = POLLIN};
	for (bool is_live = true; is_live && !stop->revents;) {
		is_live = watch(reader, watched);
		if (is_live)
			poll(watched, reader->ring_count + 1, -1);
		pthread_mutex_lock(&reader->lock);
		if (reader->waiting.size < MAX_WAITING)
			drain(reader);
		reader->has_ended = !is_live;
		if (reader->waiting.size >= WORTH_TAKING || !is_live)
			eventfd_write(reader->ready, 1);
		pthread_mutex_unlock(&reader->lock);
	}
	return NULL;
}

struct error *reader_create(struct ring *rings, size_t ring_count,
			    const struct recording *description, struct reader **result)
{
	struct reader *reader = *result = allocate(1, sizeof(*reader));

	reader->rings = rings;
	reader->ring_count = ring_count;
	reader->description = description;
	reader->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	reader->stop = eventfd(0, EFD_CLOEXEC);
	pthread_mutex_init(&reader->lock, NULL);
	if (reader->ready >= 0 && reader->stop >= 0) {
		errno = pthread_create(&reader->thread, NULL, run, reader);
		reader->is_running = !errno;
	}
	if (!reader->is_running)
		return error_create("cannot start reading samples: %m; raise 'ulimit -u' and "
				    "'ulimit -n'");
	return NULL;
}

void reader_destroy(struct reader *reader)
{
	if (!reader)
		return;
	if (reader->is_running) {
		eventfd_write(reader->stop, 1);
		pthread_join(reader->thread, NULL);
	}
	close(reader->ready);
	close(reader->stop);
	pthread_mutex_destroy(&reader->lock);
	buffer_deinit(&reader->waiting);
	buffer_deinit(&reader->scratch);
	free(reader);
}

int reader_descriptor(const struct reader *reader)
{
	return reader->ready;
}

bool reader_take(struct reader *reader, struct buffer *records)
{
	struct buffer emptied = *records;
	eventfd_t count;

	emptied.size = 0;
	pthread_mutex_lock(&reader->lock);
	eventfd_read(reader->ready, &count);
	drain(reader);
	*records = reader->waiting;
	reader->waiting = emptied;
	bool has_ended = reader->has_ended;

	pthread_mutex_unlock(&reader->lock);
	return !has_ended;
}
