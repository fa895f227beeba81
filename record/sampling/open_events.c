#include "record/sampling/open_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "perfdata/format/record.h"
#include "record/sampling/fallback.h"
#include "record/sampling/open_error.h"
#include "record/sampling/ring_size.h"

enum {
	MAX_LISTED_IDS = 8000,	/* about what one record holds */
	MAX_FAST_CLOCKS = 1000, /* each takes a system call to switch */
	/* What the recorder may need besides the events: for its threads, output and dumps. */
	SPARE_DESCRIPTORS = 200,
};

/* Why an attempt to open all the events failed. */
struct failure {
	enum {
		FAILED_NOT,
		FAILED_OPEN,
		FAILED_FILTER,
		FAILED_RING,
	} step;
	int number;
	size_t event;
	pid_t tid;
};

/* Mappings come with build ids from Linux 5.12. */
static int open_event(struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0 || errno != EINVAL || !attr->build_id)
		return fd;
	attr->build_id = 0;
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static struct failure open_one(struct open_events *all, size_t index, pid_t tid, size_t place,
			       int *leader_fd)
{
	struct chosen_event *event = &all->events->items[index];
	struct open_event *opened = &all->opened[index];
	uint64_t id = 0;

	/* Without this flag, newer kernels treat a call chain as a request to see the kernel. */
	event->attr.exclude_callchain_kernel =
		event->attr.exclude_kernel && event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	event->attr.watermark = 1;
	event->attr.wakeup_watermark = ring_size_watermark(all);
	struct perf_event_attr attr = event->attr;

	if (event->omits_extended_type)
		attr.config &= HARDWARE_EVENT_MASK;
	/* The flag is kept out of the recording, because older versions of perf refuse unknown
	 * flags. */
	attr.build_id = attr.mmap2 && !all->settings->omits_build_ids;
	/* stack_trim.c takes this chain out again, and keeps what lies beyond the copy. */
	attr.exclude_callchain_user &= !(all->wants_outer_chain && event->has_default_copy);
	int fd = open_event(&attr, tid, all->cpus->items[place],
			    event->leader == index ? -1 : *leader_fd);

	if (fd < 0)
		return (struct failure){FAILED_OPEN, errno, index, tid};
	int number = ring_add(&all->rings[place], fd, all->ring_size);

	if (number)
		return (struct failure){FAILED_RING, number, index, tid};
	if (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return (struct failure){FAILED_FILTER, errno, index, tid};
	if (event->leader == index)
		*leader_fd = fd;
	fast_clock_open(&all->fast_clock, attr, tid, all->cpus->items[place], &all->rings[place]);
	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	array_push(&opened->fds, fd);
	buffer_uint(&opened->ids, id, 8);
	if (all->descriptor_count <= MAX_LISTED_IDS ||
	    shared_ids_add(&all->rings[place].shared_ids, index, id))
		buffer_uint(&opened->listed_ids, id, 8);
	return (struct failure){0};
}

static struct failure open_for_thread(struct open_events *all, pid_t tid)
{
	struct failure failure = {0};

	for (size_t place = 0; place < all->cpus->count; place++) {
		int cpu = all->cpus->items[place], leader_fd = -1;

		for (size_t i = 0; !failure.step && i < all->events->count; i++) {
			if (event_is_on_cpu(all->events, i, cpu))
				failure = open_one(all, i, tid, place, &leader_fd);
		}
	}
	if (failure.number == ESRCH)
		failure.step = FAILED_NOT;
	return failure;
}

static size_t switch_descriptors(const struct open_events *all, const number_list *tids)
{
	return all->settings->off_cpu ? tids->count * all->cpus->count : 0;
}

/* Whether timers and a fast clock are useful and fit within the limits. Events for a whole CPU miss
 * no thread, so they need neither. */
static bool may_add_helpers(const struct open_events *all, const number_list *tids)
{
	struct rlimit limit;

	return !number_list_has(tids, -1) && !getrlimit(RLIMIT_NOFILE, &limit) &&
	       limit.rlim_cur >= 2 * all->descriptor_count + switch_descriptors(all, tids) +
					 tids->count + SPARE_DESCRIPTORS;
}

static void close_timers(struct open_events *all)
{
	while (all->timers.count)
		close(all->timers.items[--all->timers.count]);
}

/* Either every thread gets a timer, or none does. */
static void open_timers(struct open_events *all, const number_list *tids)
{
	const struct perf_event_attr *first = &all->events->items[0].attr;
	/* A clock counts the time in the kernel even where that is excluded. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = first->size,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.disabled = 1,
		.inherit = first->inherit,
		.exclude_kernel = 1,
		.enable_on_exec = first->enable_on_exec,
	};

	for (size_t i = 0; i < tids->count; i++) {
		int fd = (int)syscall(SYS_perf_event_open, &attr, tids->items[i], -1, -1,
				      PERF_FLAG_FD_CLOEXEC);

		if (fd >= 0) {
			array_push(&all->timers, fd);
		} else if (errno != ESRCH) {
			close_timers(all);
			return;
		}
	}
}

static struct failure open_switches(struct open_events *all, const number_list *tids)
{
	struct perf_event_attr *first = &all->events->items[0].attr;
	struct switch_request request = {first, tids, all->cpus, all->ring_size / 8,
					 all->is_size_chosen ? all->ring_size : 0};
	bool is_ring_failure;
	int number = switch_events_open(&all->switches, &request, &is_ring_failure);

	if (number)
		return (struct failure){is_ring_failure ? FAILED_RING : FAILED_OPEN, number, 0,
					tids->items[0]};
	return (struct failure){0};
}

static struct failure attempt(struct open_events *all, const number_list *tids)
{
	struct failure failure = {0};

	all->opened = allocate(all->events->count, sizeof(*all->opened));
	all->rings = allocate(all->cpus->count, sizeof(*all->rings));
	bool has_helpers = may_add_helpers(all, tids);

	if (has_helpers && all->descriptor_count <= MAX_FAST_CLOCKS)
		fast_clock_init(&all->fast_clock, all->events, all->ring_size);
	for (size_t i = 0; !failure.step && i < tids->count; i++)
		failure = open_for_thread(all, tids->items[i]);
	if (all->settings->off_cpu && !failure.step)
		failure = open_switches(all, tids);
	if (has_helpers && !failure.step)
		open_timers(all, tids);
	return failure;
}

/* Changes something so that another attempt may succeed, or returns the reason why none can. */
static struct error *recover(struct open_events *all, struct failure failure)
{
	struct chosen_event *event = &all->events->items[failure.event];

	if (failure.step == FAILED_RING)
		return ring_size_shrink(all, failure.number);
	if (failure.step == FAILED_FILTER)
		return error_create("%s: the kernel rejects the filter '%s'; use the fields in the "
				    "event's format file",
				    event->name, event->filter);
	if (fall_back(all->events, failure.event, failure.number, all->observer))
		return NULL;
	return open_error_explain(event, failure.tid, failure.number);
}

static void raise_limit(int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
}

struct error *open_events_prepare(struct open_events *all)
{
	struct error *err = event_list_complete(all->events, all->settings, all->observer);

	if (err)
		return err;
	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_MEMLOCK);
	ring_size_choose(all);
	return NULL;
}

static size_t descriptors_per_thread(const struct open_events *all)
{
	size_t count = 0;

	for (size_t place = 0; place < all->cpus->count; place++) {
		for (size_t i = 0; i < all->events->count; i++)
			count += event_is_on_cpu(all->events, i, all->cpus->items[place]);
	}
	return count;
}

/* Raises RLIMIT_NOFILE; root can raise even the hard limit. A low limit may still be enough for a
 * few events. */
static struct error *reserve_descriptors(size_t count, size_t thread_count)
{
	rlim_t needed = count + min_u64(count, SPARE_DESCRIPTORS);
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= needed ||
	    !setrlimit(RLIMIT_NOFILE, &(struct rlimit){needed, needed}))
		return NULL;
	return error_create("the events need a descriptor for each CPU and each of %zu thread%s, "
			    "and 'ulimit -Hn' allows %ju; raise it to %ju, %s",
			    thread_count, plural(thread_count), (uintmax_t)limit.rlim_max,
			    (uintmax_t)needed,
			    thread_count > 1 ? "name threads with -t, or start the program under "
					       "jitperf"
					     : "or record fewer events");
}

struct error *open_events_open(struct open_events *all, const number_list *tids)
{
	all->descriptor_count = tids->count * descriptors_per_thread(all);
	struct error *err = reserve_descriptors(
		all->descriptor_count + switch_descriptors(all, tids), tids->count);

	while (!err) {
		struct failure failure = attempt(all, tids);

		if (!failure.step)
			break;
		open_events_close(all);
		err = recover(all, failure);
	}
	return err;
}

void open_events_close(struct open_events *all)
{
	for (size_t i = 0; all->rings && i < all->cpus->count; i++)
		ring_deinit(&all->rings[i]);
	for (size_t i = 0; all->opened && i < all->events->count; i++) {
		free(all->opened[i].fds.items);
		buffer_deinit(&all->opened[i].ids);
		buffer_deinit(&all->opened[i].listed_ids);
	}
	switch_events_close(&all->switches);
	fast_clock_deinit(&all->fast_clock);
	close_timers(all);
	free(all->timers.items);
	all->timers = (number_list){0};
	free(all->rings);
	free(all->opened);
	all->rings = NULL;
	all->opened = NULL;
}

void open_events_enable(const struct open_events *all, bool enabled)
{
	unsigned long request = enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	for (size_t i = 0; i < all->timers.count; i++)
		ioctl(all->timers.items[i], request, 0);
	for (size_t i = 0; i < all->events->count; i++) {
		const number_list *fds = &all->opened[i].fds;

		for (size_t k = 0; all->events->items[i].leader == i && k < fds->count; k++)
			ioctl(fds->items[k], request, 0);
	}
}

struct event_counts open_events_read(const struct open_events *all, size_t index)
{
	const number_list *fds = &all->opened[index].fds;
	struct event_counts sum = {0};

	if (all->events->items[index].attr.read_format & PERF_FORMAT_GROUP)
		return sum;
	for (size_t i = 0; i < fds->count; i++) {
		uint64_t value_id_lost[3] = {0};

		if (read(fds->items[i], value_id_lost, sizeof(value_id_lost)) > 0) {
			sum.value += value_id_lost[0];
			sum.lost += value_id_lost[2];
		}
	}
	return sum;
}

uint64_t open_events_cpu_time(const struct open_events *all)
{
	uint64_t sum = 0, value;

	for (size_t i = 0; i < all->timers.count; i++) {
		if (read(all->timers.items[i], &value, sizeof(value)) > 0)
			sum += value;
	}
	return sum;
}
