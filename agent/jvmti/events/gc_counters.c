#include "agent/jvmti/events/gc_counters.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "agent/jvmti/hotspot/vmstructs.h"
#include "base/span.h"

/* HotSpot's numbers for a heap's collectors. */
enum {
	YOUNG,
	FULL,
	CONCURRENT,
	COLLECTORS
};

/* No entry's header, name or data is read beyond this size. */
#define PART_SIZE GC_TEXT_SIZE

#define NO_CAUSE "No GC"
#define NAME_ENDING " pauses"

struct counter_layout {
	struct vm_field prologue, capacity, first_entry, entry_count;
	struct vm_field entry_size, name, data, data_length;
};

#define FIELD(...) WANTED_FIELD(counter_layout, __VA_ARGS__)

static const struct wanted_field wanted_fields[] = {
	FIELD(prologue, "PerfMemory", "_prologue"),
	FIELD(capacity, "PerfMemory", "_capacity"),
	FIELD(first_entry, "PerfDataPrologue", "entry_offset"),
	FIELD(entry_count, "PerfDataPrologue", "num_entries"),
	FIELD(entry_size, "PerfDataEntry", "entry_length"),
	FIELD(name, "PerfDataEntry", "name_offset"),
	FIELD(data, "PerfDataEntry", "data_offset"),
	FIELD(data_length, "PerfDataEntry", "vector_length"),
};

static struct counter_layout layout;
static bool has_layout, has_searched;

/* These point into HotSpot's counters, which stay mapped until the process ends. */
static struct span cause, last_cause;
static struct collector {
	struct span name;
	const volatile int64_t *runs;
	int64_t runs_before;
} collectors[COLLECTORS];

void gc_counters_init(const void *in_jvm)
{
	Dl_info info;
	void *library =
		dladdr(in_jvm, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;

	if (!library)
		return;
	has_layout = !vm_find_fields(library, wanted_fields, COUNT_OF(wanted_fields), &layout);
	dlclose(library);
}

/* HotSpot aligns its entries and its 64-bit counters. */
static bool is_aligned(const void *part)
{
	return part && (uintptr_t)part % sizeof(int64_t) == 0;
}

static void note_counter(const char *name, struct span data)
{
	static const char prefix[] = "sun.gc.collector.";

	if (!strcmp(name, "sun.gc.cause"))
		cause = data;
	else if (!strcmp(name, "sun.gc.lastCause"))
		last_cause = data;
	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return;
	const char *rest = name + strlen(prefix);
	unsigned number = *rest - '0';

	if (number < COLLECTORS && !strcmp(rest + 1, ".name"))
		collectors[number].name = data;
	else if (number < COLLECTORS && !strcmp(rest + 1, ".invocations") && is_aligned(data.data))
		collectors[number].runs = (const void *)data.data;
}

static void copy_text(char text[GC_TEXT_SIZE], struct span counter)
{
	snprintf(text, GC_TEXT_SIZE, "%.*s", (int)counter.size,
		 counter.size ? (const char *)counter.data : "");
}

/* Empty unless the counters have that many bytes at the offset. */
static struct span part_at(struct span counters, size_t offset)
{
	if (offset > counters.size || counters.size - offset < PART_SIZE)
		return (struct span){0};
	return (struct span){counters.data + offset, PART_SIZE};
}

static void read_entry(struct span counters, size_t offset)
{
	uintptr_t entry = (uintptr_t)counters.data + offset;
	struct span data = part_at(counters, offset + vm_read(entry, layout.data));
	char name[GC_TEXT_SIZE];

	copy_text(name, part_at(counters, offset + vm_read(entry, layout.name)));
	data.size = min_u64(data.size, vm_read(entry, layout.data_length));
	note_counter(name, data);
}

/* The heap makes its counters before its first collection, but after an agent has started. They are
 * in a shared file, which a JVM in another container may overwrite, so no offset is trusted. */
static void find_counters(void)
{
	uintptr_t prologue = has_layout ? vm_read(0, layout.prologue) : 0;

	has_searched = true;
	if (!prologue)
		return;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct span counters = {(const uint8_t *)prologue, vm_read(0, layout.capacity)};
	size_t offset = vm_read(prologue, layout.first_entry);

	for (intptr_t left = vm_read(prologue, layout.entry_count);
	     left > 0 && is_aligned(part_at(counters, offset).data); left--) {
		intptr_t size = vm_read(prologue + offset, layout.entry_size);

		if (size <= 0)
			break;
		read_entry(counters, offset);
		offset += size;
	}
}

static void note_runs(struct collector *collector)
{
	collector->runs_before = collector->runs ? *collector->runs : 0;
}

/* G1 counts a pause of its concurrent cycle just before the pause begins, so that count is noted at
 * the end of the previous pause instead. */
void gc_counters_begin_pause(void)
{
	if (!has_searched)
		find_counters();
	note_runs(&collectors[YOUNG]);
	note_runs(&collectors[FULL]);
}

/* A young collection that fails goes on as a full one, in the same pause. */
static const struct collector *collector_that_ran(void)
{
	static const unsigned order[] = {FULL, YOUNG, CONCURRENT};

	for (size_t i = 0; i < COUNT_OF(order); i++) {
		const struct collector *one = &collectors[order[i]];

		if (one->runs && *one->runs != one->runs_before)
			return one;
	}
	return NULL;
}

void gc_counters_describe_pause(struct gc_description *description)
{
	const struct collector *collector = collector_that_ran();

	note_runs(&collectors[CONCURRENT]);
	copy_text(description->collector, collector ? collector->name : (struct span){0});
	char *ending = strstr(description->collector, NAME_ENDING);

	if (ending)
		*ending = '\0';
	/* A collection that is over by the pause's end has moved its cause to the other counter. */
	copy_text(description->cause, cause);
	if (!strcmp(description->cause, NO_CAUSE) && collector &&
	    collector != &collectors[CONCURRENT])
		copy_text(description->cause, last_cause);
	if (!strcmp(description->cause, NO_CAUSE))
		*description->cause = '\0';
}
