/* Turns what the user asked for into each event's attributes. */
#include <inttypes.h>

#include "base/arch.h"
#include "perfdata/format/record.h"
#include "procfs/read.h"
#include "record/events/hybrid.h"
#include "record/events/mem_loads.h"

static uint64_t unwinding_registers(const struct arch *arch)
{
	uint64_t mask = UINT64_C(1) << arch->perf_pc;

	for (size_t i = 0; i < arch->register_count; i++)
		mask |= UINT64_C(1) << arch->perf_register[i];
	return mask;
}

static void set_rate(struct chosen_event *event, const struct sampling *general)
{
	struct perf_event_attr *attr = &event->attr;
	const struct sampling *own = &event->sampling;
	const struct sampling *rate = own->period || own->frequency ? own : general;
	bool counts_each = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;

	/* With PERF_SAMPLE_PERIOD, the kernel samples every occurrence of a software event,
	 * whatever its period. */
	if (!rate->period)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	attr->freq = !rate->period && (rate->frequency || !counts_each);
	event->has_default_rate = !rate->period && !rate->frequency;
	if (attr->freq)
		attr->sample_freq = rate->frequency ? rate->frequency : DEFAULT_FREQUENCY;
	else
		attr->sample_period = rate->period ? rate->period : 1;
}

static struct error *set_call_graph(struct chosen_event *event, const struct call_graph *general)
{
	struct perf_event_attr *attr = &event->attr;
	const struct call_graph *own = &event->sampling.call_graph;
	const struct arch *arch = arch_of_host();
	bool can_unwind = arch && arch->register_count;
	uint32_t stack_size = own->stack_size ? own->stack_size : general->stack_size;
	int mode = own->mode ? own->mode : general->mode;

	if (mode == CALL_GRAPH_NONE)
		return NULL;
	if (mode == CALL_GRAPH_DWARF && !can_unwind)
		return error_create("stack copies cannot be unwound on this architecture; use -g");
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = own->max_depth ? own->max_depth : general->max_depth;
	/* The kernel takes 0 to mean its limit, but readers need the real number to recognise a
	 * truncated chain. */
	if (!attr->sample_max_stack)
		attr->sample_max_stack =
			min_u64(kernel_setting("perf_event_max_stack", 0), UINT16_MAX);
	if (mode == CALL_GRAPH_LBR) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS;
	} else if (mode != CALL_GRAPH_FP && can_unwind) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = unwinding_registers(arch);
		attr->sample_stack_user = stack_size ? stack_size : MAX_STACK_COPY;
		attr->exclude_callchain_user = 1;
		event->has_default_copy = !stack_size;
	} else if (can_unwind && arch->link_register) {
		/* The kernel's chain lacks the caller of a function that has no frame record yet.
		 */
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user |= UINT64_C(1) << arch->perf_register[arch->return_address];
	}
	return NULL;
}

static struct error *set_branches(struct chosen_event *event, const struct sampling *general)
{
	const struct sampling *own = &event->sampling;
	uint64_t types = own->branch_types ? own->branch_types : general->branch_types;

	if (!types || own->no_branches)
		return NULL;
	if (event->attr.branch_sample_type)
		return error_create("%s: call-graph lbr and branch sampling need the same "
				    "hardware; choose one",
				    event->name);
	event->attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	event->attr.branch_sample_type = types;
	return NULL;
}

static void set_scope(struct chosen_event *event, const struct event_settings *settings)
{
	struct perf_event_attr *attr = &event->attr;

	if (!attr->exclude_host)
		attr->exclude_guest = 1;
	if (event->most_precise)
		attr->precise_ip = 3;
	if (event->has_scope || !(settings->all_user || settings->all_kernel))
		return;
	event->has_scope = true;
	attr->exclude_kernel = settings->all_user;
	attr->exclude_user = settings->all_kernel;
}

/* With :S only the leader takes samples, which hold the counts of all members. If the leader is
 * mem-loads-aux, which takes no samples, the next member takes them. */
static void set_group(struct chosen_event *event, const struct chosen_event *leader)
{
	struct perf_event_attr *attr = &event->attr;

	if (event != leader)
		attr->pinned = attr->exclusive = 0;
	if (!event->reads_group && !leader->reads_group)
		return;
	attr->sample_type |= PERF_SAMPLE_READ;
	if (leader->group_size > 1)
		attr->read_format |= PERF_FORMAT_GROUP;
	if (event > leader + mem_loads_is_aux(leader) && leader->reads_group) {
		attr->freq = 0;
		attr->sample_period = 0;
	}
}

static struct error *complete(event_list *events, size_t index,
			      const struct event_settings *settings)
{
	struct chosen_event *event = &events->items[index];
	struct perf_event_attr *attr = &event->attr;

	attr->size = PERF_ATTR_SIZE_VER6;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			    settings->sample_fields |
			    (events->count > 1 ? PERF_SAMPLE_IDENTIFIER : 0);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_CPU;
	attr->read_format = PERF_FORMAT_ID | FORMAT_LOST;
	attr->disabled = event->leader == index;
	attr->inherit = settings->inherit;
	attr->sample_id_all = attr->use_clockid = 1;
	attr->clockid = settings->clock;
	set_rate(event, &settings->sampling);
	set_scope(event, settings);
	set_group(event, &events->items[event->leader]);
	struct error *err = set_call_graph(event, &settings->sampling.call_graph);

	return err ? err : set_branches(event, &settings->sampling);
}

/* Chooses the one event that also reports threads and mappings. It must be open on every CPU. */
static size_t choose_tracker(event_list *events)
{
	for (size_t i = 0; i < events->count; i++) {
		if (!events->items[events->items[i].leader].cpus.count &&
		    !events->items[i].cpus.count)
			return i;
	}
	error_destroy(event_list_parse(events, "dummy/period=1,call-graph=no,branch_type=no,"
					       "name=dummy:u/u"));
	return events->count - 1;
}

static void set_tracking(event_list *events, size_t tracker, const struct event_settings *settings)
{
	struct perf_event_attr *attr = &events->items[tracker].attr;

	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = attr->ksymbol = 1;
	attr->context_switch = settings->context_switches && !settings->off_cpu;
	/* perf reads unwind tables through the data mappings that hold them. */
	for (size_t i = 0; i < events->count; i++)
		attr->mmap_data |= !!(events->items[i].attr.sample_type &
				      (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_ADDR));
}

static void limit_frequencies(event_list *events, const struct observer *observer)
{
	uint64_t most = kernel_setting("perf_event_max_sample_rate", INT32_MAX), wanted = 0;

	for (size_t i = 0; i < events->count; i++) {
		struct perf_event_attr *attr = &events->items[i].attr;

		if (attr->freq && attr->sample_freq > most) {
			wanted = max_u64(wanted, attr->sample_freq);
			attr->sample_freq = most;
		}
	}
	if (wanted)
		observer_warn(observer,
			      "sampling at %" PRIu64 " Hz, the kernel's limit; for more, run 'sudo "
			      "sysctl kernel.perf_event_max_sample_rate=%" PRIu64 "'",
			      most, wanted);
}

struct error *event_list_complete(event_list *events, const struct event_settings *settings,
				  const struct observer *observer)
{
	struct error *err = NULL;

	if (!events->count) {
		error_destroy(event_list_parse(events, "cycles"));
		events->items[0].is_default = true;
		/* Only precise samples have a data address, a source and a weight. */
		events->items[0].most_precise =
			settings->sample_fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT);
	}
	hybrid_expand(events, observer);
	if (settings->sample_fields & PERF_SAMPLE_DATA_SRC)
		mem_loads_add_aux(events);
	size_t tracker = choose_tracker(events);

	for (size_t i = 0; !err && i < events->count; i++)
		err = complete(events, i, settings);
	set_tracking(events, tracker, settings);
	limit_frequencies(events, observer);
	return err;
}
