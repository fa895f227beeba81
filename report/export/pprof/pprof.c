/* Writes pprof's profile.proto. A message's fields may come in any order, so each string, function
 * and location is written when it is first needed. Ids count up in the order of writing, as Parca
 * requires. */
#include <ctype.h>

#include "base/text.h"
#include "report/export/common/stacks.h"
#include "report/export/pprof/protobuf.h"
#include "report/frames/tier.h"

/* clang-format off */
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
	PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
	PROFILE_COMMENT, PROFILE_DEFAULT_SAMPLE_TYPE,

	TYPE_NAME = 1, TYPE_UNIT,
	SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL,
	LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER,
	MAP_ID = 1, MAP_START, MAP_LIMIT, MAP_OFFSET, MAP_PATH, MAP_BUILD_ID, MAP_HAS_FUNCTIONS,
	MAP_HAS_FILES, MAP_HAS_LINES, MAP_HAS_INLINES,
	LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE,
	LINE_FUNCTION = 1, LINE_NUMBER,
	FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4,
};
/* clang-format on */

/* One of pprof's mappings: a mapping of the recording, or all JIT code together. */
struct region {
	uint64_t id;
	const struct mapping *mapping; /* NULL for generated code */
	uint64_t start, end;
	bool has_lines;
};

struct pprof {
	struct export_job *job;
	struct source_frames *frames;
	struct buffer *out;
	ARRAY(const struct event_profile *) events; /* the chosen one first */
	ARRAY(struct region *) regions;
	struct interner strings;
	uint64_t string_count;
	struct table by_mapping, functions, locations;
	source_frame_array chain;
	struct buffer text, function, line, location, part, message; /* scratch */
	struct arena arena;
};

static void pprof_deinit(struct pprof *pprof)
{
	struct buffer *buffers[] = {&pprof->text,     &pprof->function, &pprof->line,
				    &pprof->location, &pprof->part,	&pprof->message};

	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		buffer_deinit(buffers[i]);
	free(pprof->events.items);
	free(pprof->regions.items);
	free(pprof->chain.items);
	interner_deinit(&pprof->strings);
	table_deinit(&pprof->by_mapping);
	table_deinit(&pprof->functions);
	table_deinit(&pprof->locations);
	arena_deinit(&pprof->arena);
}

static uint64_t string_id(struct pprof *pprof, const char *text)
{
	struct interned *entry = intern(&pprof->strings, text, strlen(text));

	if (!entry->value) {
		entry->value = arena_copy(&pprof->arena, &pprof->string_count, sizeof(uint64_t));
		pprof->string_count++;
		text_escape(&pprof->text, text);
		proto_move(pprof->out, PROFILE_STRING, &pprof->text);
	}
	return *(uint64_t *)entry->value;
}

/* No system name is written, since pprof would shorten a name that equals the system name. */
static uint64_t function_id(struct pprof *pprof, struct source_frame *frame)
{
	const struct source_location *source = source_frame_line(frame);
	uint64_t name = string_id(pprof, export_function(frame));
	uint64_t file = source ? string_id(pprof, source->file) : 0;
	int64_t id = index_get(&pprof->functions, name, file);

	if (id >= 0)
		return id;
	id = index_put(&pprof->functions, name, file, pprof->functions.count + 1);
	proto_number(&pprof->function, FUNCTION_ID, id);
	proto_number(&pprof->function, FUNCTION_NAME, name);
	proto_number(&pprof->function, FUNCTION_FILE, file);
	proto_move(pprof->out, PROFILE_FUNCTION, &pprof->function);
	return id;
}

/* `mapping` is NULL for generated code. */
static struct region *region_of(struct pprof *pprof, const struct mapping *mapping)
{
	struct region *region = table_get(&pprof->by_mapping, (uintptr_t)mapping, 0);

	if (!region) {
		region = arena_allocate(&pprof->arena, sizeof(*region));
		*region = (struct region){pprof->regions.count + 1, mapping,
					  .start = mapping ? mapping->start : UINT64_MAX,
					  .end = mapping ? mapping->end : 0};
		array_push(&pprof->regions, region);
		table_put(&pprof->by_mapping, (uintptr_t)mapping, 0, region);
	}
	return region;
}

/* Returns 0 where nothing is mapped. */
static uint64_t region_id(struct pprof *pprof, struct source_frame *real)
{
	const struct mapping *mapping = real->physical->mapping;

	if (!mapping)
		return 0;
	bool generated = export_is_generated(real);
	struct region *region = region_of(pprof, generated ? NULL : mapping);

	region->start = min_u64(region->start, mapping->start);
	/* An interpreted frame whose position is unknown lies just past its function's end. */
	region->end =
		max_u64(region->end, max_u64(mapping->end, export_address(real->physical) + 1));
	region->has_lines |= source_frame_line(real) != NULL;
	return region->id;
}

/* `list` holds the source frames of one physical frame, innermost first. */
static uint64_t location_id(struct pprof *pprof, struct source_frame *list, size_t count)
{
	const struct frame *frame = list->physical;
	int64_t id = index_get(&pprof->locations, frame->id, 0);

	if (id >= 0)
		return id;
	id = index_put(&pprof->locations, frame->id, 0, pprof->locations.count + 1);
	proto_number(&pprof->location, LOCATION_ID, id);
	proto_number(&pprof->location, LOCATION_MAPPING, region_id(pprof, &list[count - 1]));
	proto_number(&pprof->location, LOCATION_ADDRESS, export_address(frame));
	for (size_t i = 0; i < count; i++) {
		const struct source_location *source = source_frame_line(&list[i]);

		proto_number(&pprof->line, LINE_FUNCTION, function_id(pprof, &list[i]));
		proto_number(&pprof->line, LINE_NUMBER, source ? source->line : 0);
		proto_move(&pprof->location, LOCATION_LINE, &pprof->line);
	}
	proto_move(pprof->out, PROFILE_LOCATION, &pprof->location);
	return id;
}

static void add_label(struct pprof *pprof, const char *key, unsigned field, uint64_t value)
{
	if (!value)
		return;
	proto_number(&pprof->part, LABEL_KEY, string_id(pprof, key));
	proto_number(&pprof->part, field, value);
	proto_move(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

static void add_labels(struct pprof *pprof, const struct profile_stack *stack)
{
	const struct export_job *job = pprof->job;
	const struct task *task = stack->task;
	const char *tier = tier_name(source_frame_tier(stack->leaf));

	add_label(pprof, "thread", LABEL_TEXT, string_id(pprof, export_thread_name(job, task)));
	add_label(pprof, "process", LABEL_TEXT,
		  string_id(pprof, export_process_name(job, task->pid)));
	add_label(pprof, "tier", LABEL_TEXT, string_id(pprof, tier));
	add_label(pprof, "pid", LABEL_NUMBER, task->pid == UNKNOWN_ID ? 0 : task->pid);
	add_label(pprof, "tid", LABEL_NUMBER, task->tid == UNKNOWN_ID ? 0 : task->tid);
}

static void write_sample(struct pprof *pprof, size_t event, const struct profile_stack *stack)
{
	export_chain(pprof->frames, stack, &pprof->chain);
	for (size_t first = 0, i = 0; i < pprof->chain.count; i++) {
		if (pprof->chain.items[i]->inlined)
			continue;
		buffer_uleb(&pprof->part,
			    location_id(pprof, pprof->chain.items[first], i + 1 - first));
		first = i + 1;
	}
	proto_move(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
	for (size_t i = 0; i < pprof->events.count; i++) {
		buffer_uleb(&pprof->part, i == event ? stack->weight.samples : 0);
		buffer_uleb(&pprof->part,
			    i == event ? min_u64(stack->weight.period, INT64_MAX) : 0);
	}
	proto_move(&pprof->message, SAMPLE_VALUES, &pprof->part);
	add_labels(pprof, stack);
	proto_move(pprof->out, PROFILE_SAMPLE, &pprof->message);
}

/* pprof assumes that the first mapping is the program's, so the earliest mapped file is added
 * first. */
static void add_program(struct pprof *pprof, const struct event_profile *event)
{
	const struct mapping *first = NULL;

	for (size_t i = 0; i < event->calls.count + event->stacks.count; i++) {
		const struct source_frame *frame =
			i < event->calls.count ? event->calls.items[i]->frame
					       : event->stacks.items[i - event->calls.count]->leaf;
		const struct mapping *mapping = frame ? frame->physical->mapping : NULL;

		if (mapping && mapping->kind == MAPPING_FILE &&
		    !frame_is_generated(frame->physical) &&
		    (!first || mapping->order < first->order))
			first = mapping;
	}
	if (first)
		region_of(pprof, first);
}

/* Each mapping says that it has functions, so that no reader goes looking for symbols. */
static void write_region(struct pprof *pprof, const struct region *region)
{
	const struct mapping *mapping = region->mapping;
	const char *path = mapping ? image_path(mapping->image) : GENERATED_MODULE;
	struct buffer *message = &pprof->message;
	struct build_id id = {0};

	if (mapping)
		image_known_id(mapping->image, &id);
	proto_number(message, MAP_ID, region->id);
	proto_number(message, MAP_START, region->start);
	proto_number(message, MAP_LIMIT, region->end);
	proto_number(message, MAP_OFFSET,
		     mapping && mapping->kind == MAPPING_FILE ? mapping->offset : 0);
	proto_number(message, MAP_PATH, string_id(pprof, path));
	proto_number(message, MAP_BUILD_ID, string_id(pprof, export_id_text(&id).text));
	proto_number(message, MAP_HAS_FUNCTIONS, true);
	proto_number(message, MAP_HAS_FILES, region->has_lines);
	proto_number(message, MAP_HAS_LINES, region->has_lines);
	proto_number(message, MAP_HAS_INLINES, region->has_lines && pprof->frames->inlines);
	proto_move(pprof->out, PROFILE_MAPPING, message);
}

static void write_type(struct pprof *pprof, unsigned field, uint64_t name, const char *unit)
{
	proto_number(&pprof->message, TYPE_NAME, name);
	proto_number(&pprof->message, TYPE_UNIT, string_id(pprof, unit));
	proto_move(pprof->out, field, &pprof->message);
}

/* Profile stores join these names with colons, so a name has only letters, digits and
 * underscores. */
static char *type_name(struct interner *taken, const struct event *event)
{
	bool is_cpu = event_attr_is_clock(&event->attr) && !event->is_elapsed_time;
	/* "wall-time" becomes "wall", as other profilers have it. */
	size_t length = strcspn(event->name, event->is_elapsed_time ? "-" : "");
	char *name =
		is_cpu ? format_string("cpu") : format_string("%.*s", (int)length, event->name);

	for (char *at = name; *at; at++) {
		if (!isascii(*at) || !isalnum(*at))
			*at = '_';
	}
	struct interned *entry = intern(taken, name, strlen(name));

	if (!entry->value && *name && strcmp(name, "samples") != 0) {
		entry->value = taken;
		return name;
	}
	char *numbered = format_string("%s_%zu", name, event->index + 1);

	free(name);
	return numbered;
}

/* Each event has two values: its samples and their periods. */
static void write_types(struct pprof *pprof)
{
	AUTO(interner_deinit) struct interner taken = {0};
	bool counts = pprof->job->options->weight == WEIGHT_SAMPLES;

	for (size_t i = 0; i < pprof->events.count; i++) {
		const struct event_profile *event = pprof->events.items[i];
		const char *unit =
			event_attr_is_clock(&event->event->attr) ? "nanoseconds" : "count";
		AUTO_FREE char *name = type_name(&taken, event->event);
		AUTO_FREE char *own_samples = format_string("%s_samples", name);
		uint64_t samples = string_id(pprof, i ? own_samples : "samples");
		uint64_t periods = string_id(pprof, name);

		write_type(pprof, PROFILE_SAMPLE_TYPE, samples, "count");
		write_type(pprof, PROFILE_SAMPLE_TYPE, periods, unit);
		if (i)
			continue;
		write_type(pprof, PROFILE_PERIOD_TYPE, periods, unit);
		proto_number(pprof->out, PROFILE_PERIOD, min_u64(export_period(event), INT64_MAX));
		proto_number(pprof->out, PROFILE_DEFAULT_SAMPLE_TYPE, counts ? samples : periods);
	}
}

static void write_heading(struct pprof *pprof)
{
	const struct export_job *job = pprof->job;
	uint64_t first = job->profile->first_time, last = job->profile->last_time;

	string_id(pprof, "");
	write_types(pprof);
	proto_number(pprof->out, PROFILE_TIME,
		     export_date(session_recording(job->session), first, last) & INT64_MAX);
	proto_number(pprof->out, PROFILE_DURATION, min_u64(last - first, INT64_MAX));
	if (job->options->title)
		proto_number(pprof->out, PROFILE_COMMENT, string_id(pprof, job->title));
}

static struct error *write_pprof(struct export_job *job)
{
	AUTO(pprof_deinit)
	struct pprof pprof = {.job = job, .frames = &job->profile->frames, .out = &job->text};
	struct error *err = NULL;

	array_push(&pprof.events, job->event);
	for (size_t i = 0; i < job->profile->event_count; i++) {
		const struct event_profile *event = &job->profile->events[i];

		if (event != job->event && export_takes(job, event))
			array_push(&pprof.events, event);
	}
	write_heading(&pprof);
	add_program(&pprof, job->event);
	for (size_t i = 0; i < pprof.events.count; i++) {
		for (size_t j = 0; !err && j < pprof.events.items[i]->stacks.count; j++) {
			write_sample(&pprof, i, pprof.events.items[i]->stacks.items[j]);
			err = export_flush_if_full(job);
		}
	}
	for (size_t i = 0; i < pprof.regions.count; i++)
		write_region(&pprof, pprof.regions.items[i]);
	return err;
}

const struct export_format pprof_format = {
	.name = "pprof",
	.endings = ".pprof .pprof.gz .pb.gz .prof",
	.needs = NEED_COMM | NEED_PID | NEED_TID | NEED_STACKS | NEED_LINES,
	.binary = true,
	.compressed = true,
	.all_events = true,
	.write = write_pprof,
};
