/* Writes the page's data. Names are JSON, and whatever grows with the recording is a table. The
 * views share the names, samples, threads and stacks, which are those of the machine view. */
#include "report/flame/page.h"
#include "report/flame/page_events.h"
#include "report/flame/page_tree.h"
#include "report/output/json.h"
#include "runtimes/descriptor/thread_pool.h"

struct writer {
	const struct page_options *options;
	const struct flame_source *sources; /* in the machine view */
	size_t source_count;
	struct json json;
	struct page_tables tables;
	struct table thread_numbers; /* by task, from 1 */
	ARRAY(const struct task *) threads;
	struct interner name_numbers; /* the values count from 1 */
	ARRAY(const char *) names;    /* of functions and files */
};

/* One view, while it is written. */
struct view_data {
	enum view view;
	struct flame_source sources[PAGE_MAX_SOURCES];
	struct flame flame;
	uint32_t *copies; /* in the program view, from page_tree_put_program() */
};

static const char *view_name(enum view view)
{
	return view == VIEW_PROGRAM ? "program" : "machine";
}

static void put(struct writer *writer, uint64_t number)
{
	page_table_put(&writer->tables, number);
}

/* Opens an array or an object on a line of its own. */
static void open_line(struct json *json, const char *key, char bracket)
{
	json_separate(json, ",\n");
	json_open(json, key, bracket);
}

/* The page expects a string even where there is no text. */
static void put_text(struct json *json, const char *key, const char *text)
{
	json_string(json, key, text ? text : "");
}

static size_t name_index(struct writer *writer, const char *name)
{
	struct interned *entry = intern(&writer->name_numbers, name, strlen(name));

	if (!entry->value) {
		array_push(&writer->names, entry->key);
		entry->value = (void *)(uintptr_t)writer->names.count;
	}
	return (uintptr_t)entry->value - 1;
}

/* The table of labels is text, with a line for each name. It is empty if the two are equal. */
static void put_names(struct writer *writer)
{
	struct buffer *labels = &writer->tables.numbers;

	open_line(&writer->json, "names", '[');
	for (size_t i = 0; i < writer->names.count; i++) {
		const char *name = writer->names.items[i];
		size_t start = labels->size, size = strlen(name);

		json_separate(&writer->json, ",\n");
		json_string(&writer->json, NULL, name);
		flame_label(labels, name);
		if (size && labels->size - start == size &&
		    !memcmp(labels->data + start, name, size))
			labels->size = start;
		buffer_text(labels, "\n");
	}
	json_close(&writer->json, ']');
	page_table_end(&writer->tables, NULL, "labels", writer->names.count);
}

static void put_frames(struct writer *writer, const struct flame *flame, const char *view)
{
	uint64_t name = 0;

	for (size_t i = 0; i < flame->frames.count; i++) {
		const struct flame_frame *frame = flame->frames.items[i];

		page_table_put_change(&writer->tables, &name, name_index(writer, frame->name));
		put(writer, frame->category);
		put(writer, frame->inlined);
		put(writer, frame->is_work);
	}
	page_table_end(&writer->tables, view, "frames", flame->frames.count);
}

static size_t thread_index(struct writer *writer, const struct task *task)
{
	uintptr_t number = (uintptr_t)table_get(&writer->thread_numbers, (uintptr_t)task, 0);

	if (!number) {
		array_push(&writer->threads, task);
		number = writer->threads.count;
		table_put(&writer->thread_numbers, (uintptr_t)task, 0, (void *)number);
	}
	return number - 1;
}

static bool has_times(const struct flame_source *source)
{
	return source->event->samples.count &&
	       source->event->event->attr.sample_type & PERF_SAMPLE_TIME;
}

/* Intel PT's stacks reach back only to the start of the trace, so they are not judged. */
static bool is_cut(const struct flame_source *source, const struct profile_stack *stack)
{
	const struct event *event = source->event->event;

	return event_has_stacks(event) && !event->is_synthesized && stack->innermost->depth &&
	       stack->end != STACK_END_OUTERMOST;
}

static enum wait_kind wait_of(const struct profile_stack *stack)
{
	return stack->is_wait ? source_frame_wait(stack->leaf) : WAIT_NONE;
}

/* When two recordings are compared, the thread column holds the side. Weights are left out if the
 * page can sum them from the table of samples. */
static void put_stacks(struct writer *writer)
{
	size_t rows = 0;

	for (size_t side = 0; side < writer->source_count; side++) {
		const struct flame_source *source = &writer->sources[side];

		for (size_t i = 0; i < source->event->stacks.count; i++, rows++) {
			const struct profile_stack *stack = source->event->stacks.items[i];

			put(writer,
			    writer->source_count == 1 ? thread_index(writer, stack->task) : side);
			put(writer, is_cut(source, stack) | wait_of(stack) << 1);
			if (has_times(source))
				continue;
			put(writer, stack->weight.samples);
			put(writer, flame_weight(source, stack->weight));
		}
	}
	page_table_end(&writer->tables, NULL, "stacks", rows);
}

/* The page's times are in microseconds from the first sample. */
static uint64_t time_origin(const struct flame_source *source)
{
	const struct event_profile *event = source->event;
	uint64_t origin = has_times(source) ? UINT64_MAX : 0;

	for (size_t i = 0; i < event->samples.count; i++)
		origin = min_u64(origin, event->samples.items[i].time);
	return origin / 1000;
}

/* The stack column holds the stack's index plus 1, or 0 for the next stack that has not occurred
 * yet. */
static void put_samples(struct writer *writer)
{
	const struct flame_source *source = writer->sources;
	size_t count = has_times(source) ? source->event->samples.count : 0, unseen = 0;
	uint64_t time = time_origin(source), weight = 0;

	for (size_t i = 0; i < count; i++) {
		const struct timed_sample *sample = &source->event->samples.items[i];

		put(writer, sample->stack->index == unseen ? 0 : sample->stack->index + 1);
		unseen += sample->stack->index == unseen;
		page_table_put_change(&writer->tables, &time, sample->time / 1000);
		page_table_put_change(&writer->tables, &weight,
				      source->by_samples ? 1 : sample->period);
	}
	page_table_end(&writer->tables, NULL, "samples", count);
}

static void put_compilations(struct writer *writer, const struct flame_source *source,
			     const char *view)
{
	const struct profile *profile = source->profile;
	uint64_t time = time_origin(source);

	for (size_t i = 0; i < profile->compilations.count; i++) {
		const struct mapping *mapping = profile->compilations.items[i];

		put(writer, flame_frame_of_compilation(source, mapping)->index);
		page_table_put_change(&writer->tables, &time, mapping->time / 1000);
		put(writer, mapping->pid);
		put(writer, mapping->end - mapping->start);
	}
	page_table_end(&writer->tables, view, "compilations", profile->compilations.count);
}

static void put_threads(struct writer *writer)
{
	const struct task_names *names = &writer->sources->profile->names;
	struct json *json = &writer->json;
	AUTO(buffer_deinit) struct buffer pool = {0};

	open_line(json, "threads", '[');
	for (size_t i = 0; i < writer->threads.count; i++) {
		const struct task *task = writer->threads.items[i];
		const char *name = task_thread_name(names, task->tid);

		pool.size = 0;
		if (name && task->tid != task->pid)
			thread_pool_name(&pool, name);
		open_line(json, NULL, '{');
		json_uint(json, "pid", task->pid);
		json_uint(json, "tid", task->tid);
		put_text(json, "name", name);
		put_text(json, "pool", pool.size ? (const char *)pool.data : name);
		put_text(json, "process", task_process_name(names, task->pid));
		json_close(json, '}');
	}
	json_close(json, ']');
}

struct leaf {
	uint32_t line, category;
};

/* Writes a 0 for a leaf that equals the last one in the same frame. */
static void put_leaf(struct writer *writer, struct leaf *last, struct leaf leaf)
{
	bool is_same = leaf.line == last->line && leaf.category == last->category;

	put(writer, is_same ? 0 : leaf.line + 1);
	if (!is_same)
		put(writer, leaf.category);
	*last = leaf;
}

/* By stack: 1 more than the index of its line, or 0. A comparison has no lines. */
static uint32_t *add_lines(struct hot_lines *lines, const struct flame *flame, size_t side)
{
	const struct flame_source *source = &flame->sources[side];
	uint32_t *line_of = allocate(source->event->stacks.count, sizeof(*line_of));

	for (size_t i = 0; flame->source_count == 1 && i < source->event->stacks.count; i++) {
		const struct hot_line *line =
			hot_lines_add(lines, source, source->event->stacks.items[i]);

		line_of[i] = line ? line->index + 1 : 0;
	}
	return line_of;
}

/* For each of the shared stacks, its node, line and category in this view. The node is written as 0
 * if it is the copy of the stack's node in the machine view. */
static void put_leaves(struct writer *writer, const struct view_data *data,
		       const struct view_data *machine, struct hot_lines *lines)
{
	const struct flame *flame = &data->flame;
	AUTO_FREE struct leaf *last = allocate(flame->frames.count, sizeof(*last));
	size_t rows = 0;

	for (size_t side = 0; side < flame->source_count; side++) {
		const struct flame_source *shared = &machine->sources[side];
		AUTO_FREE uint32_t *line_of = add_lines(lines, flame, side);

		for (size_t i = 0; i < shared->event->stacks.count; i++, rows++) {
			const struct profile_stack *stack = shared->event->stacks.items[i];
			size_t index = flame_stack_in(stack, data->view)->index;
			uint32_t node = data->sources[side].node_of_stack[index];
			bool is_copy =
				data->copies && data->copies[shared->node_of_stack[i]] == node;

			put(writer, is_copy ? 0 : node);
			put_leaf(writer, &last[flame->nodes.items[node].frame],
				 (struct leaf){line_of[index],
					       flame_category_of_stack(stack, data->view)});
		}
	}
	page_table_end(&writer->tables, view_name(data->view), "leaves", rows);
}

static void put_lines(struct writer *writer, const struct hot_lines *lines)
{
	struct json *json = &writer->json;

	open_line(json, "lines", '[');
	for (size_t i = 0; i < lines->all.count; i++) {
		const struct hot_line *line = lines->all.items[i];

		open_line(json, NULL, '[');
		json_uint(json, NULL, line->function);
		json_uint(json, NULL, line->number);
		json_uint(json, NULL, name_index(writer, line->file));
		put_text(json, NULL, line->text);
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void put_categories(struct json *json, enum view view)
{
	open_line(json, "tiers", '[');
	for (unsigned category = 0; category < FLAME_CATEGORY_COUNT; category++) {
		open_line(json, NULL, '{');
		json_string(json, "name", flame_category_name(category, view));
		json_string(json, "colour", flame_colour(category));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void view_data_init(struct view_data *data, const struct writer *writer, enum view view)
{
	*data = (struct view_data){.view = view};
	for (size_t i = 0; i < writer->source_count; i++) {
		struct flame_source *source = &data->sources[i];

		*source = writer->sources[i];
		source->event = profile_event_in(source->profile, source->event, view);
	}
	if (writer->options->match)
		writer->options->match(data->sources);
	flame_init(&data->flame, data->sources, writer->source_count);
}

static void view_data_deinit(struct view_data *data)
{
	flame_deinit(&data->flame);
	free(data->copies);
}

static void put_view(struct writer *writer, const struct view_data *data,
		     const struct view_data *machine)
{
	AUTO(hot_lines_deinit) struct hot_lines lines = {0};
	const char *name = view_name(data->view);

	open_line(&writer->json, name, '{');
	put_categories(&writer->json, data->view);
	put_frames(writer, &data->flame, name);
	put_leaves(writer, data, machine, &lines);
	put_compilations(writer, data->sources, name);
	if (writer->options->source_files)
		hot_lines_read_text(&lines, writer->options->source_files);
	put_lines(writer, &lines);
	json_close(&writer->json, '}');
}

static void put_views(struct writer *writer)
{
	AUTO(view_data_deinit) struct view_data program;
	AUTO(view_data_deinit) struct view_data machine;

	view_data_init(&program, writer, VIEW_PROGRAM);
	view_data_init(&machine, writer, VIEW_MACHINE);
	page_tree_put_machine(&writer->tables, &machine.flame);
	program.copies = page_tree_put_program(&writer->tables, &program.flame, &machine.flame);
	open_line(&writer->json, "views", '{');
	put_view(writer, &machine, &machine);
	put_view(writer, &program, &machine);
	json_close(&writer->json, '}');
}

static bool counts_time(const struct flame_source *source)
{
	const struct perf_event_attr *attr = &source->event->event->attr;

	return !source->by_samples && attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* By enum wait_kind; empty unless the event is wall time or waiting. */
static void put_waits(struct json *json, const struct event *event)
{
	static const char *const colours[WAIT_KINDS] = {
		[WAIT_NONE] = "#1f9d55", [WAIT_OTHER] = "#9a9a9a",    [WAIT_SLEEP] = "#6f9fdc",
		[WAIT_LOCK] = "#c8507a", [WAIT_NETWORK] = "#9a7bd0",  [WAIT_DISK] = "#b9772f",
		[WAIT_PIPE] = "#3fb3bf", [WAIT_CHILD] = "#d99ad0",    [WAIT_EVENT_LOOP] = "#cfc6a8",
		[WAIT_IDLE] = "#dcdcdc", [WAIT_RUNNABLE] = "#e8b923",
	};

	open_line(json, "waits", '[');
	for (enum wait_kind kind = 0; event->is_elapsed_time && kind < WAIT_KINDS; kind++) {
		json_open(json, NULL, '{');
		json_string(json, "name", wait_kind_name(kind));
		json_string(json, "colour", colours[kind]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_heading(struct writer *writer)
{
	const struct flame_source *source = writer->sources;
	struct json *json = &writer->json;
	AUTO(buffer_deinit) struct buffer idle = {0};

	put_text(json, "title", writer->options->title);
	put_text(json, "event", source->event->event->name);
	put_text(json, "firstView", view_name(source->profile->frames.view));
	json_bool(json, "nanoseconds", counts_time(source));
	json_bool(json, "hasStacks", event_has_stacks(source->event->event));
	json_uint(json, "lost", source->profile->lost_samples);
	put_text(json, "firstMeasure", writer->options->opens_on_waits ? "wait" : "wall");
	if (writer->options->idle)
		idle_threads_describe(writer->options->idle, &idle);
	buffer_string(&idle, "");
	put_text(json, "idle", (const char *)idle.data);
	put_waits(json, source->event->event);
	json_open(json, "sides", '[');
	for (size_t i = 0; writer->source_count == 2 && i < 2; i++)
		put_text(json, NULL, writer->options->sides[i]);
	json_close(json, ']');
}

struct error *page_write_data(const struct flame_source *sources, size_t count,
			      const struct page_options *options, struct buffer *out,
			      struct buffer *tables)
{
	struct flame_source machine[PAGE_MAX_SOURCES] = {0};
	struct writer writer = {options, machine, count, .json.out = out, .tables.out = tables};

	for (size_t i = 0; i < count; i++) {
		machine[i] = sources[i];
		machine[i].event =
			profile_event_in(sources[i].profile, sources[i].event, VIEW_MACHINE);
	}
	json_open(&writer.json, NULL, '{');
	put_heading(&writer);
	put_stacks(&writer);
	put_samples(&writer);
	put_threads(&writer);
	page_events_put(&machine->profile->jit_events, time_origin(machine), &writer.json,
			&writer.tables);
	put_views(&writer);
	put_names(&writer);
	json_close(&writer.json, '}');
	page_tables_deinit(&writer.tables);
	table_deinit(&writer.thread_numbers);
	free(writer.threads.items);
	interner_deinit(&writer.name_numbers);
	free(writer.names.items);
	if (writer.tables.failed)
		return error_create("out of memory; choose fewer samples with the filters");
	return NULL;
}
