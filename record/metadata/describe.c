#include "record/metadata/describe.h"

#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "os/clock.h"
#include "perfdata/format/event.h"
#include "perfdata/format/group.h"
#include "perfdata/read/hybrid.h"
#include "perfdata/write/header.h"
#include "procfs/read.h"
#include "record/events/pmu.h"
#include "record/events/tracepoints.h"

#define NODE_FOLDER "/sys/devices/system/node"

enum {
	FEATURE_BRANCH_STACK = 15,
	FEATURE_PMU_MAPPINGS = 16,
};

/* Moves the buffer's bytes into a feature. */
static void set_feature(struct recording *recording, unsigned feature, struct buffer *body)
{
	if (body->size)
		recording->features[feature] = (struct span){
			arena_copy(&recording->arena, body->data, body->size), body->size};
	body->size = 0;
}

static void put_string(struct buffer *out, const char *text)
{
	size_t length = strlen(text), room = align_up(length + 1, 8);

	buffer_uint(out, room, 4);
	buffer_text(out, text);
	buffer_fill(out, 0, room - length);
}

static void set_text(struct recording *recording, unsigned feature, const char *text)
{
	AUTO(buffer_deinit) struct buffer body = {0};

	if (text)
		put_string(&body, text);
	set_feature(recording, feature, &body);
}

static void describe_cpu(struct recording *recording)
{
	AUTO_FREE char *info = procfs_read("/proc/cpuinfo");
	AUTO_FREE char *name = procfs_field(info, "model name");
	AUTO_FREE char *vendor = procfs_field(info, "vendor_id");
	AUTO_FREE char *family = procfs_field(info, "cpu family");
	AUTO_FREE char *model = procfs_field(info, "model");
	AUTO_FREE char *stepping = procfs_field(info, "stepping");
	AUTO_FREE char *id =
		vendor && family && model && stepping
			? format_string("%s,%s,%s,%s", vendor, family, model, stepping)
			: procfs_read("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");

	set_text(recording, FEATURE_CPU_DESCRIPTION, name);
	set_text(recording, FEATURE_CPU_ID, id);
}

static void describe_machine(struct recording *recording, struct buffer *body)
{
	struct utsname host = {0};

	uname(&host);
	set_text(recording, FEATURE_HOSTNAME, host.nodename);
	set_text(recording, FEATURE_OS_RELEASE, host.release);
	set_text(recording, FEATURE_VERSION, "jitperf " JITPERF_VERSION);
	set_text(recording, FEATURE_ARCH, host.machine);
	describe_cpu(recording);
	buffer_uint(body, sysconf(_SC_NPROCESSORS_CONF), 4);
	buffer_uint(body, sysconf(_SC_NPROCESSORS_ONLN), 4);
	set_feature(recording, FEATURE_CPU_COUNT, body);
	buffer_uint(body, (uint64_t)sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) >> 10), 8);
	set_feature(recording, FEATURE_TOTAL_MEMORY, body);
}

static uint64_t node_memory(const char *info, int node, const char *kind)
{
	AUTO_FREE char *label = format_string("Node %d %s", node, kind);
	AUTO_FREE char *field = procfs_field(info, label);

	return field ? strtoull(field, NULL, 10) : 0;
}

/* perf c2c needs the NUMA nodes. */
static void describe_nodes(struct recording *recording, struct buffer *body)
{
	AUTO_FREE char *online = procfs_read(NODE_FOLDER "/online");
	number_list nodes = {0};

	if (!online)
		return;
	error_destroy(number_list_parse(&nodes, online, true));
	buffer_uint(body, nodes.count, 4);
	for (size_t i = 0; i < nodes.count; i++) {
		int node = nodes.items[i];
		AUTO_FREE char *info = procfs_read(NODE_FOLDER "/node%d/meminfo", node);
		AUTO_FREE char *cpus = procfs_read(NODE_FOLDER "/node%d/cpulist", node);

		buffer_uint(body, node, 4);
		buffer_uint(body, node_memory(info, node, "MemTotal"), 8);
		buffer_uint(body, node_memory(info, node, "MemFree"), 8);
		put_string(body, cpus ? cpus : "");
	}
	free(nodes.items);
	set_feature(recording, FEATURE_NUMA_TOPOLOGY, body);
}

static void describe_pmus(struct recording *recording, struct buffer *body)
{
	glob_t found;

	if (glob(PMU_FOLDER "/*", 0, NULL, &found))
		return;
	buffer_uint(body, found.gl_pathc, 4);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *type = procfs_read("%s/type", found.gl_pathv[i]);

		buffer_uint(body, type ? strtoul(type, NULL, 10) : UINT32_MAX, 4);
		put_string(body, path_base(found.gl_pathv[i]));
	}
	globfree(&found);
	set_feature(recording, FEATURE_PMU_MAPPINGS, body);
}

static void describe_cores(struct recording *recording, struct buffer *body)
{
	AUTO(core_list_deinit) core_list cores = pmu_hybrid_cores();

	if (cores.count)
		buffer_uint(body, cores.count, 4);
	for (size_t i = 0; i < cores.count; i++) {
		AUTO_FREE char *cpus = procfs_read(PMU_FOLDER "/%s/cpus", cores.items[i].name);

		put_string(body, cores.items[i].name);
		put_string(body, cpus ? cpus : "");
	}
	set_feature(recording, FEATURE_HYBRID_TOPOLOGY, body);
}

static void describe_clock(struct recording *recording, clockid_t clock, struct buffer *body)
{
	struct timespec resolution = {0};

	clock_getres(clock, &resolution);
	buffer_uint(body, resolution.tv_nsec, 8);
	set_feature(recording, FEATURE_CLOCK_RESOLUTION, body);
	buffer_uint(body, 1, 4); /* the version */
	buffer_uint(body, clock, 4);
	buffer_uint(body, clock_now(CLOCK_REALTIME), 8);
	buffer_uint(body, clock_now(clock), 8);
	set_feature(recording, FEATURE_CLOCK_DATA, body);
}

static void describe_groups(struct recording *recording, const event_list *events,
			    struct buffer *body)
{
	size_t count = 0;

	for (size_t i = 0; i < events->count; i++) {
		const struct chosen_event *event = &events->items[i];

		if (event->group_size < 2)
			continue;
		if (!count)
			buffer_uint(body, 0, 4);
		buffer_patch(body, 0, ++count, 4);
		put_string(body, event->group_name ? event->group_name : "{anon_group}");
		buffer_uint(body, i, 4);
		buffer_uint(body, event->group_size, 4);
	}
	set_feature(recording, FEATURE_GROUPS, body);
	groups_read(recording);
}

static void describe_events(struct recording *recording, const struct open_events *all,
			    struct buffer *body)
{
	bool all_have_branches = true;

	recording->event_count = all->events->count;
	recording->events = allocate(recording->event_count, sizeof(*recording->events));
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct chosen_event *chosen = &all->events->items[i];

		recording->events[i] = (struct event){
			.name = chosen->name,
			.raw_attr = {(const uint8_t *)&chosen->attr, chosen->attr.size},
			.ids = buffer_span(&all->opened[i].ids),
		};
		event_register(recording, &recording->events[i]);
		recording->events[i].ids = buffer_span(&all->opened[i].listed_ids);
		all_have_branches &=
			chosen->attr.branch_sample_type &&
			!(chosen->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
	}
	header_describe_events(&(struct header){recording, .events = recording->events}, body);
	set_feature(recording, FEATURE_EVENT_DESCRIPTIONS, body);
	tracepoints_describe(all->events, body);
	set_feature(recording, FEATURE_TRACING_DATA, body);
	describe_groups(recording, all->events, body);
	if (all_have_branches)
		recording->features[FEATURE_BRANCH_STACK].data = (const uint8_t *)"";
}

void describe_recording(struct recording *recording, const struct open_events *all,
			char *const *command_line)
{
	AUTO(buffer_deinit) struct buffer body = {0};

	*recording = (struct recording){
		.path = "the recording", .name = "the recording", .target.arch = arch_of_host()};
	describe_events(recording, all, &body);
	describe_machine(recording, &body);
	describe_nodes(recording, &body);
	describe_pmus(recording, &body);
	describe_cores(recording, &body);
	describe_clock(recording, recording->events[0].attr.clockid, &body);
	buffer_uint(&body, 0, 4);
	for (size_t i = 0; command_line[i]; i++) {
		put_string(&body, command_line[i]);
		buffer_patch(&body, 0, i + 1, 4);
	}
	set_feature(recording, FEATURE_COMMAND_LINE, &body);
}
