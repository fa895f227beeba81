#include "record/refusal.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PARANOID "kernel.perf_event_paranoid"
#define PERFMON_CAPABILITY 38 /* older headers lack it */

enum {
	ALLOWS_USER = 2,
	ALLOWS_KERNEL = 1,
	ALLOWS_ALL_THREADS = 0,
	ALLOWS_TRACEPOINT_DATA = -1,
};

/* A capability in a user namespace counts for nothing here. */
static bool is_privileged(void)
{
	AUTO_FREE char *status = host_read("/proc/self/status");
	AUTO_FREE char *field = host_field(status, "CapEff");
	AUTO_FREE char *users = host_read("/proc/self/uid_map");
	uint64_t capabilities = field ? strtoull(field, NULL, 16) : 0;

	return (capabilities >> CAP_SYS_ADMIN | capabilities >> PERFMON_CAPABILITY) & 1 &&
	       (!users || strstr(users, "4294967295"));
}

/* The kernel checks the flags first, so any other answer to bad ones is a filter's. */
static bool is_filtered(void)
{
	return host_status(getpid(), "Seccomp") > 0 &&
	       syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno != EINVAL &&
	       errno != EFAULT;
}

static bool is_foreign(pid_t tid)
{
	AUTO_FREE char *link = format_string("/proc/%d/exe", tid);
	char first;

	return tid > 0 && readlink(link, &first, 1) < 0 && errno == EACCES;
}

static long paranoia_needed(const struct perf_event_attr *attr, pid_t tid)
{
	if (attr->type == PERF_TYPE_TRACEPOINT && tid < 0)
		return ALLOWS_TRACEPOINT_DATA;
	if (tid < 0)
		return ALLOWS_ALL_THREADS;
	if (!attr->exclude_kernel || attr->sample_type & PERF_SAMPLE_PHYS_ADDR ||
	    attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV))
		return ALLOWS_KERNEL;
	return attr->type == PERF_TYPE_TRACEPOINT ? ALLOWS_TRACEPOINT_DATA : ALLOWS_USER;
}

static bool is_in_container(void)
{
	return !access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK) ||
	       getenv("container") || getenv("KUBERNETES_SERVICE_HOST");
}

static struct error *explain_denial(const struct chosen_event *event, pid_t tid)
{
	long level = host_setting("perf_event_paranoid", ALLOWS_USER);
	long needed = paranoia_needed(&event->attr, tid);
	bool contained = is_in_container();

	if (!is_privileged() && level > needed)
		return error_create("%s is %ld, which forbids %s; run 'sudo sysctl " PARANOID
				    "=%ld'%s, or %s",
				    PARANOID, level,
				    needed == ALLOWS_USER     ? "all sampling"
				    : tid < 0		      ? "sampling every process"
				    : needed == ALLOWS_KERNEL ? "sampling the kernel"
							      : "reading tracepoints",
				    needed, contained ? " on the host" : "",
				    contained ? "start the container with --cap-add PERFMON"
					      : "record as root");
	if (is_foreign(tid))
		return error_create("process %d is another user's, or has made itself undumpable; "
				    "record as its owner or as root%s",
				    tid,
				    contained ? ", in a container with --cap-add SYS_PTRACE" : "");
	return error_create("permission is denied although " PARANOID " allows it; record as root, "
			    "and see 'sudo dmesg' for a denial by SELinux, AppArmor or lockdown");
}

static struct error *explain_unsupported(const struct perf_event_attr *attr, pid_t tid, int number)
{
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return error_create("this event or machine cannot sample branches; leave out -b, "
				    "-j and lbr, or use cycles on a CPU that records them");
	if (attr->precise_ip)
		return error_create("this event cannot be that precise here; use fewer p, or P");
	if (number == ENOENT || number == ENODEV || number == ENXIO)
		return error_create("this machine lacks the event, as virtual ones often do; use "
				    "-e cpu-clock");
	if (number == EOPNOTSUPP)
		return error_create("the event can be counted but not sampled; use -e cpu-clock");
	return error_create("the kernel rejects it (%s); check its terms and modifiers%s, and that "
			    "its PMU can sample",
			    strerror(number), tid < 0 ? "" : ", whether it needs -a");
}

static struct error *explain(const struct chosen_event *event, pid_t tid, int number)
{
	if (is_filtered())
		return error_create(
			"a seccomp filter forbids perf_event_open; start the container with "
			"'--cap-add PERFMON' or '--security-opt seccomp=unconfined' (systemd: "
			"SystemCallFilter=perf_event_open), or record from outside it with -p");
	switch (number) {
	case EACCES:
	case EPERM:
		return explain_denial(event, tid);
	case ENOSYS:
		return error_create("this kernel or sandbox has no perf_event_open; use a Linux "
				    "kernel with CONFIG_PERF_EVENTS");
	case EMFILE:
	case ENFILE:
		return error_create(
			"each event needs a descriptor for every thread and CPU, and "
			"there are too few; raise 'ulimit -Hn', or name threads with -t");
	case EBUSY:
	case ENOSPC:
		return error_create("its hardware is in use; stop other profilers and debuggers, "
				    "or record fewer events");
	case EOVERFLOW:
		return error_create("the depth is above the kernel's limit; run 'sudo sysctl "
				    "kernel.perf_event_max_stack=%u'",
				    event->attr.sample_max_stack);
	default:
		return explain_unsupported(&event->attr, tid, number);
	}
}

struct error *refusal_explain(const struct chosen_event *event, pid_t tid, int number)
{
	struct error *err = explain(event, tid, number);

	if (event->is_default)
		return error_wrap(err, "cannot sample: %s", err->message);
	return error_wrap(err, "cannot sample %s: %s", event->name, err->message);
}
