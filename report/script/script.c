#include "report/script/script.h"

#include "base/text.h"
#include "os/clock.h"
#include "report/frames/program_view.h"
#include "report/profile/filter.h"
#include "report/script/extras.h"
#include "report/script/intel_pt.h"
#include "report/script/tracepoint_text.h"

#define COMM_WIDTH 16
#define ADDRESS_WIDTH 16
#define TRACEPOINT_BATCH_SIZE (1 << 20)

struct event_format {
	unsigned fields;
	bool stacks;
	struct span name;
};

struct script {
	const struct script_options *options;
	struct output *out;
	const struct recording *recording;
	size_t source_width;
	struct source_frames frames;
	struct walk_queue *queue;
	struct tracepoint_text *tracepoints; /* NULL if no event shows its fields */
	struct event_format *formats;	     /* by event */
	struct table frame_texts;	     /* by frame and format */
	struct table comm_texts;
	struct buffer scratch;
	struct arena arena;
};

static void script_deinit(struct script *script)
{
	tracepoint_text_destroy(script->tracepoints);
	source_frames_deinit(&script->frames);
	free(script->formats);
	table_deinit(&script->frame_texts);
	table_deinit(&script->comm_texts);
	buffer_deinit(&script->scratch);
	arena_deinit(&script->arena);
}

/* Moves the scratch text into the arena. */
static struct span *keep_scratch(struct script *script)
{
	size_t size = script->scratch.size;
	struct span *text = arena_allocate(&script->arena, sizeof(*text) + size);

	if (size)
		memcpy(text + 1, script->scratch.data, size);
	*text = (struct span){(const uint8_t *)(text + 1), size};
	script->scratch.size = 0;
	return text;
}

/* Appends to the scratch text all the frame's fields after its address. */
static void format_frame(struct script *script, struct source_frame *frame, unsigned fields)
{
	struct buffer *out = &script->scratch;
	struct image *image = frame->physical->image;

	if (fields & FIELD_SYM) {
		const char *function = source_frame_symbol(frame);

		buffer_text(out, " ");
		text_escape(out, function ? function : "[unknown]");
		if (function && (fields & FIELD_SYMOFF) && !frame->machine && !frame->work) {
			buffer_text(out, "+0x");
			put_number(out, source_frame_offset(frame), 16, 0, ' ');
		}
	}
	if ((fields & FIELD_DSO) && !frame->inlined) {
		buffer_text(out, " (");
		text_escape(out, source_frame_path(frame));
		buffer_text(out, ")");
	}
	if ((fields & FIELD_SRCLINE) && image) {
		buffer_text(out, "\n  ");
		source_frame_print_line(out, frame);
	}
	if (frame->inlined)
		buffer_text(out, " (inlined)");
}

static void format_call(struct script *script, const struct frame *frame, unsigned fields)
{
	const struct source_frame_list *list = source_frames_of_call(&script->frames, frame);

	for (size_t i = 0; i < list->count; i++) {
		buffer_text(&script->scratch, "\t");
		put_number(&script->scratch, frame->shown_position, 16, ADDRESS_WIDTH, ' ');
		format_frame(script, &list->items[i], fields);
		buffer_text(&script->scratch, "\n");
	}
}

static void print_frame(struct script *script, const struct frame *frame,
			const struct event_format *format)
{
	uint64_t variant = (uint64_t)format->fields << 1 | format->stacks;
	struct span *text = table_get(&script->frame_texts, frame->id, variant);

	if (!text) {
		if (format->stacks)
			format_call(script, frame, format->fields);
		else
			format_frame(script, source_frame_of_leaf(&script->frames, frame),
				     format->fields);
		text = keep_scratch(script);
		table_put(&script->frame_texts, frame->id, variant, text);
	}
	buffer_bytes(&script->out->text, text->data, text->size);
}

static void print_comm(struct script *script, const char *comm, size_t width)
{
	struct span *text = table_get(&script->comm_texts, (uintptr_t)comm, width);

	if (!text) {
		text_escape(&script->scratch, comm);
		pad_before(&script->scratch, 0, width);
		buffer_text(&script->scratch, " ");
		text = keep_scratch(script);
		table_put(&script->comm_texts, (uintptr_t)comm, width, text);
	}
	buffer_bytes(&script->out->text, text->data, text->size);
}

/* Ids are printed as signed numbers, since a task that has exited is -1. */
static void print_id(struct buffer *out, uint32_t id, size_t width)
{
	size_t start = out->size;

	if (id > INT32_MAX) {
		buffer_text(out, "-");
		id = -id;
	}
	put_number(out, id, 10, 0, ' ');
	pad_before(out, start, width);
}

static void print_task(struct buffer *out, const struct sample *sample, unsigned fields)
{
	print_id(out, fields & FIELD_PID ? sample->pid : sample->tid, 5);
	if ((fields & FIELD_PID) && (fields & FIELD_TID)) {
		buffer_text(out, "/");
		size_t start = out->size;

		print_id(out, sample->tid, 0);
		pad_after(out, start, 5);
	}
	buffer_text(out, " ");
}

static void print_time(struct buffer *out, uint64_t time, bool nanoseconds)
{
	put_number(out, time / NS_PER_S, 10, 5, ' ');
	buffer_text(out, ".");
	if (nanoseconds)
		put_number(out, time % NS_PER_S, 10, 9, '0');
	else
		put_number(out, time % NS_PER_S / 1000, 10, 6, '0');
	buffer_text(out, ": ");
}

static void print_heading(struct script *script, const struct sample *sample,
			  const struct thread *thread, const struct event_format *format)
{
	struct buffer *out = &script->out->text;
	unsigned fields = format->fields;

	if (fields & FIELD_COMM)
		print_comm(script, thread->comm, format->stacks ? 0 : COMM_WIDTH);
	if (fields & (FIELD_PID | FIELD_TID))
		print_task(out, sample, fields);
	if (fields & FIELD_CPU) {
		buffer_text(out, "[");
		if (sample->cpu == UNKNOWN_ID)
			buffer_text(out, "-01");
		else
			put_number(out, sample->cpu, 10, 3, '0');
		buffer_text(out, "] ");
	}
	if (fields & FIELD_TIME)
		print_time(out, sample->time, script->options->nanoseconds);
	if (fields & FIELD_PERIOD) {
		put_number(out, sample->period, 10, 10, ' ');
		buffer_text(out, " ");
	}
	if (fields & FIELD_EVENT)
		buffer_bytes(out, format->name.data, format->name.size);
}

static struct error *end_sample(struct script *script)
{
	struct buffer *out = &script->out->text;
	size_t pending = script->tracepoints ? tracepoint_text_pending(script->tracepoints) : 0;

	buffer_text(out, "\n");
	if (pending && pending + out->size < TRACEPOINT_BATCH_SIZE)
		return NULL;
	struct error *err = pending ? tracepoint_text_insert(script->tracepoints, out) : NULL;

	return err ? err : output_flush_if_full(script->out);
}

static void print_extras(struct script *script, const struct sample *sample,
			 const struct thread *thread, void (*print)(const struct script_line *line))
{
	print(&(struct script_line){
		.out = &script->out->text,
		.frames = &script->frames,
		.recording = script->recording,
		.sample = sample,
		.thread = thread,
		.fields = script->formats[sample->event->index].fields,
		.source_width = &script->source_width,
	});
}

static void print_stack(struct script *script, const struct walked *walked,
			const struct event_format *format)
{
	struct source_frames *frames = &script->frames;
	struct stack stack = stack_frames(frames->walker, walked->stack);

	if (frames->view == VIEW_PROGRAM)
		stack = fold_stack(frames, stack, stack_frame(frames->walker, &walked->leaf),
				   walked->sample, walked->thread);
	buffer_text(&script->out->text, "\n");
	for (size_t i = 0; i < stack.depth; i++)
		print_frame(script, stack.frames[i], format);
}

static struct error *print_sample(void *context, const struct walked *walked)
{
	struct script *script = context;
	const struct sample *sample = walked->sample;
	const struct thread *thread = walked->thread;
	const struct event_format *format = &script->formats[sample->event->index];
	struct buffer *out = &script->out->text;

	print_heading(script, sample, thread, format);
	/* With leader sampling, the raw data in a counter's sample belongs to the leader's
	 * event. */
	if ((format->fields & FIELD_TRACE) && sample_attr(sample) == &sample->event->attr)
		tracepoint_text_request(script->tracepoints, sample, out->size);
	if (format->fields >= FIRST_EXTRA_FIELD)
		print_extras(script, sample, thread, script_extras_before_ip);
	if (format->stacks) {
		print_stack(script, walked, format);
	} else if (format->fields & FIELD_IP) {
		buffer_text(out, " ");
		put_number(out, sample->ip, 16, ADDRESS_WIDTH, ' ');
		if (format->fields & (FIELD_SYM | FIELD_DSO | FIELD_SRCLINE))
			print_frame(script, view_leaf(&script->frames, sample, thread), format);
	}
	if (format->fields >= FIRST_EXTRA_FIELD)
		print_extras(script, sample, thread, script_extras_after_ip);
	return end_sample(script);
}

static struct error *add_sample(void *context, const struct sample *sample, struct thread *thread)
{
	const struct script *script = context;
	const struct event_format *format = &script->formats[sample->event->index];
	unsigned wants = WALK_STACK | (script->frames.view == VIEW_PROGRAM ? WALK_LEAF : 0);

	if (!format->fields)
		return NULL;
	return walk_queue_add(script->queue, sample, thread, format->stacks ? wants : 0,
			      (struct span){0});
}

/* A queue keeps only the fields that a walk reads, and only stacks are worth it. */
static bool can_queue(const struct script *script)
{
	for (size_t i = 0; i < script->recording->event_count; i++) {
		const struct event_format *format = &script->formats[i];

		if (format->fields && !event_is_dummy(&script->recording->events[i]) &&
		    (!format->stacks || format->fields & FIELD_TRACE ||
		     format->fields >= FIRST_EXTRA_FIELD))
			return false;
	}
	return !filters_by_code(script->frames.filter);
}

static struct error *print_fault(void *context, const struct sample *where,
				 enum intel_pt_fault fault)
{
	struct script *script = context;

	script_print_fault(&script->out->text, where, fault);
	return end_sample(script);
}

static struct error *choose_formats(struct script *script, const struct recording *recording)
{
	size_t name_width = 0;

	for (size_t i = 0; i < recording->event_count; i++)
		name_width = max_u64(name_width, strlen(recording->events[i].name));
	script->formats = allocate(recording->event_count, sizeof(*script->formats));
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct event *event = &recording->events[i];
		struct event_format *format = &script->formats[i];
		bool stacks = event_has_stacks(event) && !script->options->hide_stacks;
		struct error *err = script_fields_of_event(&script->options->fields, recording,
							   event, stacks, &format->fields);

		if (err)
			return err;
		format->stacks = stacks && (format->fields & FIELD_IP);
		text_escape(&script->scratch, event->name);
		pad_before(&script->scratch, 0, name_width);
		buffer_text(&script->scratch, ": ");
		format->name = *keep_scratch(script);
	}
	return NULL;
}

struct error *script_print(struct session *session, const struct stack_options *stacks,
			   const struct script_options *options, struct output *out)
{
	AUTO(script_deinit) struct script script = {.options = options, .out = out};
	const struct recording *recording = session_recording(session);
	struct error *err = choose_formats(&script, recording);
	unsigned shown = 0;

	script.recording = recording;
	if (!err)
		err = source_frames_init(&script.frames, session, stacks);
	if (err)
		return err;
	for (size_t i = 0; i < recording->event_count; i++)
		shown |= script.formats[i].fields;
	if (shown & FIELD_TRACE)
		script.tracepoints = tracepoint_text_create(session);
	struct sample_reader reader = {
		.context = &script,
		.on_sample = add_sample,
		.skips_names = !(shown & FIELD_BRSTACKSYM) &&
			       (!(shown & (FIELD_IP | FIELD_ADDR | FIELD_TARGET)) ||
				!(shown & (FIELD_SYM | FIELD_SRCLINE))),
	};

	script.queue = session_create_walk_queue(session, script.frames.walker,
						 (struct walk_receiver){&script, print_sample},
						 !can_queue(&script));
	session_free_exited_code(session);
	session_listen_to_intel_pt(session, (struct fault_listener){&script, print_fault});
	err = filter_run(session, &script.frames, &reader);
	struct error *late =
		script.tracepoints ? tracepoint_text_insert(script.tracepoints, &out->text) : NULL;

	if (err && late)
		error_destroy(late);
	return err ? err : late;
}
