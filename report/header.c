#include "report/header.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"

static void print_text(struct buffer *out, const char *label, struct cursor *in)
{
	buffer_printf(out, "# %s : ", label);
	text_escape(out, feature_string(in));
	buffer_text(out, "\n");
}

static void print_cpu_counts(struct buffer *out, const char *label, struct cursor *in)
{
	uint32_t available = cursor_u32(in);

	buffer_printf(out, "# %s online : %" PRIu32 "\n", label, cursor_u32(in));
	buffer_printf(out, "# %s avail : %" PRIu32 "\n", label, available);
}

static void print_memory(struct buffer *out, const char *label, struct cursor *in)
{
	buffer_printf(out, "# %s : %" PRIu64 " kB\n", label, cursor_u64(in));
}

static void print_words(struct buffer *out, const char *label, struct cursor *in)
{
	buffer_printf(out, "# %s : ", label);
	for (uint32_t count = cursor_u32(in); count && !in->overran; count--) {
		text_escape(out, feature_string(in));
		buffer_text(out, " ");
	}
	buffer_text(out, "\n");
}

static void print_sample_times(struct buffer *out, const char *label, struct cursor *in)
{
	uint64_t times[2];

	for (size_t i = 0; i < COUNT_OF(times); i++) {
		times[i] = cursor_u64(in);
		buffer_printf(out, "# time of %s sample : %" PRIu64 ".%06" PRIu64 "\n",
			      i ? "last" : "first", times[i] / 1000000000,
			      times[i] % 1000000000 / 1000);
	}
	buffer_printf(out, "# %s : %10.3f ms\n", label, (double)(times[1] - times[0]) / 1e6);
}

/* A feature that is absent or cut short prints nothing. */
static void print_feature(struct buffer *out, const struct recording *recording, unsigned feature,
			  const char *label,
			  void (*print)(struct buffer *, const char *, struct cursor *))
{
	struct cursor in = recording_feature(recording, feature);
	size_t start = out->size;

	print(out, label, &in);
	if (in.overran)
		out->size = start;
}

static void print_sample_type(struct buffer *out, uint64_t type)
{
	static const char *const names[] = {
		"IP",
		"TID",
		"TIME",
		"ADDR",
		"READ",
		"CALLCHAIN",
		"ID",
		"CPU",
		"PERIOD",
		"STREAM_ID",
		"RAW",
		"BRANCH_STACK",
		"REGS_USER",
		"STACK_USER",
		"WEIGHT",
		"DATA_SRC",
		"IDENTIFIER",
		"TRANSACTION",
		"REGS_INTR",
		"PHYS_ADDR",
		"AUX",
		"CGROUP",
		"DATA_PAGE_SIZE",
		"CODE_PAGE_SIZE",
		"WEIGHT_STRUCT",
	};
	const char *separator = ", sample_type = ";

	for (size_t bit = 0; bit < COUNT_OF(names); bit++) {
		if (type >> bit & 1) {
			buffer_printf(out, "%s%s", separator, names[bit]);
			separator = "|";
		}
	}
}

static void print_setting(struct buffer *out, const char *name, uint64_t value)
{
	if (value)
		buffer_printf(out, ", %s = %" PRIu64, name, value);
}

static void print_event(struct buffer *out, const struct event *event, bool swap)
{
	const struct perf_event_attr *attr = &event->attr;
	struct cursor ids = cursor_over(event->ids, swap);

	buffer_text(out, "# event : name = ");
	text_escape(out, event->name);
	buffer_text(out, ", ");
	for (const char *lead = ", id = {"; cursor_left(&ids) >= sizeof(uint64_t); lead = ",")
		buffer_printf(out, "%s %" PRIu64, lead, cursor_u64(&ids));
	buffer_text(out, ids.offset ? " }" : "");
	print_setting(out, "type", attr->type);
	print_setting(out, "size", attr->size);
	if (attr->config)
		buffer_printf(out, ", config = %#" PRIx64, (uint64_t)attr->config);
	print_setting(out, "{ sample_period, sample_freq }", attr->sample_period);
	print_sample_type(out, attr->sample_type);
	print_setting(out, "exclude_user", attr->exclude_user);
	print_setting(out, "exclude_kernel", attr->exclude_kernel);
	print_setting(out, "freq", attr->freq);
	print_setting(out, "precise_ip", attr->precise_ip);
	print_setting(out, "use_clockid", attr->use_clockid);
	print_setting(out, "sample_stack_user", attr->sample_stack_user);
	print_setting(out, "clockid", (uint32_t)attr->clockid);
	print_setting(out, "sample_max_stack", attr->sample_max_stack);
	buffer_text(out, "\n");
}

static void print_file(struct buffer *out, const struct recording *recording)
{
	char date[64] = "";
	struct tm parts;

	if (localtime_r(&recording->file.status.st_mtime, &parts))
		strftime(date, sizeof(date), "%a %b %e %T %Y", &parts);
	buffer_printf(out, "# captured on    : %s\n# header version : 1\n", date);
	buffer_printf(out, "# data offset    : %" PRIu64 "\n", recording->data_offset);
	buffer_printf(out, "# data size      : %" PRIu64 "\n", recording->data_size);
	buffer_printf(out, "# feat offset    : %" PRIu64 "\n",
		      recording->data_offset + recording->data_size);
}

void header_print(const struct recording *recording, struct buffer *out)
{
	buffer_text(out, "# ========\n");
	print_file(out, recording);
	print_feature(out, recording, FEATURE_HOSTNAME, "hostname", print_text);
	print_feature(out, recording, FEATURE_OS_RELEASE, "os release", print_text);
	print_feature(out, recording, FEATURE_VERSION, "perf version", print_text);
	print_feature(out, recording, FEATURE_ARCH, "arch", print_text);
	print_feature(out, recording, FEATURE_CPU_COUNT, "nrcpus", print_cpu_counts);
	print_feature(out, recording, FEATURE_CPU_DESCRIPTION, "cpudesc", print_text);
	print_feature(out, recording, FEATURE_CPU_ID, "cpuid", print_text);
	print_feature(out, recording, FEATURE_TOTAL_MEMORY, "total memory", print_memory);
	print_feature(out, recording, FEATURE_COMMAND_LINE, "cmdline", print_words);
	for (size_t i = 0; i < recording->event_count; i++)
		print_event(out, &recording->events[i], recording->target.swap);
	print_feature(out, recording, FEATURE_SAMPLE_TIME, "sample duration", print_sample_times);
	buffer_text(out, "# ========\n#\n");
}
