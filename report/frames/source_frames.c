#include "report/frames/source_frames.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/frames/program_view.h"
#include "report/frames/tier.h"

struct error *source_frames_init(struct source_frames *frames, struct session *session,
				 const struct stack_options *options)
{
	static const struct filter_options everything;
	size_t depth = options->max_depth;

	*frames = (struct source_frames){.inlines = options->inlines, .view = options->view};
	frames->program = program_view_create(frames, session_images(session));
	frames->filter = options->filter ? options->filter : &everything;
	return session_create_walker(session, options->unwinder, depth ? depth : STACK_MAX_DEPTH,
				     &frames->walker);
}

void source_frames_deinit(struct source_frames *frames)
{
	if (frames->walker)
		stack_walker_destroy(frames->walker);
	program_view_destroy(frames->program);
	free(frames->by_frame.items);
	naming_deinit(&frames->naming);
	table_deinit(&frames->code_names);
	interner_deinit(&frames->names);
	arena_deinit(&frames->arena);
}

static struct source_frame *create_frames(struct source_frames *frames, const struct frame *frame,
					  size_t count)
{
	struct source_frame *items = arena_allocate(&frames->arena, count * sizeof(*items));

	for (size_t i = 0; i < count; i++)
		items[i] = (struct source_frame){
			.id = frames->count++, .owner = frames, .physical = frame};
	return items;
}

static struct frame_expansion *known_of(struct source_frames *frames, const struct frame *frame)
{
	while (frames->by_frame.count <= frame->id)
		array_push(&frames->by_frame, (struct frame_expansion){0});
	return &frames->by_frame.items[frame->id];
}

struct source_frame *source_frame_of_leaf(struct source_frames *frames, const struct frame *frame)
{
	struct frame_expansion *known = known_of(frames, frame);

	if (!known->leaf)
		known->leaf = create_frames(frames, frame, 1);
	return known->leaf;
}

static size_t sources_of(const struct source_frames *frames, const struct frame *frame,
			 const struct source_location **sources)
{
	const struct named_frame *named = naming_find(&frames->naming, frame);

	*sources = named->sources;
	return named->has_sources ? named->source_count
				  : image_sources(frame->image, frame->position, sources);
}

static struct source_frame_list expand(struct source_frames *frames, const struct frame *frame)
{
	const struct source_location *sources = NULL;
	size_t count = 0;

	if (frames->inlines && !frame->is_copy && frame->image && image_may_inline(frame->image))
		count = sources_of(frames, frame, &sources);
	if (count < 2)
		return (struct source_frame_list){source_frame_of_leaf(frames, frame), 1};
	struct source_frame *items = create_frames(frames, frame, count);

	for (size_t i = 0; i < count; i++) {
		items[i].inlined = i + 1 < count;
		items[i].has_line_cached = true;
		items[i].source = &sources[i];
	}
	return (struct source_frame_list){items, count};
}

const struct source_frame_list *source_frames_of_call(struct source_frames *frames,
						      const struct frame *frame)
{
	struct frame_expansion *known = known_of(frames, frame);

	if (!known->call) {
		struct source_frame_list list = expand(frames, frame);

		known->call = arena_copy(&frames->arena, &list, sizeof(list));
	}
	return known->call;
}

bool source_frame_code_symbol(const struct source_frame *frame, struct symbol *symbol)
{
	const struct frame *physical = frame->physical;
	const struct named_frame *named = naming_find(&frame->owner->naming, physical);

	if (!named->has_symbol)
		return physical->image && image_symbol(physical->image, physical->position, symbol);
	if (named->function)
		*symbol = named->function->symbol;
	return named->function;
}

const char *source_frame_symbol(struct source_frame *frame)
{
	if (frame->has_symbol_cached)
		return frame->symbol;
	struct source_frames *frames = frame->owner;
	struct named_function *function = naming_find(&frames->naming, frame->physical)->function;
	struct symbol symbol;
	const char *name = NULL;

	if (source_frame_code_symbol(frame, &symbol)) {
		name = symbol.name;
		frame->offset = frame->physical->shown_position - symbol.start;
	}
	frame->has_symbol_cached = true;
	if (frame->inlined) {
		name = frame->source->function;
	} else if (function) {
		if (!function->interned)
			function->interned = intern_string(&frames->names, name);
		return frame->symbol = function->interned;
	}
	return frame->symbol = name ? intern_string(&frames->names, name) : NULL;
}

const struct source_location *source_frame_line(struct source_frame *frame)
{
	const struct frame *physical = frame->physical;
	const struct source_location *sources;

	if (frame->machine)
		return source_frame_line(frame->machine);
	if (!frame->has_line_cached && physical->image &&
	    sources_of(frame->owner, physical, &sources))
		frame->source = sources;
	frame->has_line_cached = true;
	return frame->source && frame->source->file ? frame->source : NULL;
}

static const char *file_of(const struct source_frame *frame, const char *(*name_of)(struct image *))
{
	if (frame->machine && frame_is_generated(frame->physical))
		return "[program]";
	return frame->physical->image ? name_of(frame->physical->image) : "[unknown]";
}

const char *source_frame_dso(const struct source_frame *frame)
{
	return file_of(frame, image_short_name);
}

const char *source_frame_path(const struct source_frame *frame)
{
	return file_of(frame, image_path);
}

void print_line_number(struct buffer *out, const struct source_location *source)
{
	if (source->file && !source->line)
		buffer_text(out, ":?");
	else
		buffer_printf(out, ":%" PRIu32, source->line);
}

void source_frame_print_line(struct buffer *out, struct source_frame *frame)
{
	const struct source_location *source = source_frame_line(frame);

	if (source) {
		text_escape(out, path_base(source->file));
		print_line_number(out, source);
	} else {
		text_escape(out, source_frame_dso(frame));
		buffer_printf(out, "[%" PRIx64 "]", frame->physical->shown_position);
	}
}

void source_frame_print_line_or_offset(struct buffer *out, struct source_frame *frame)
{
	const char *function = source_frame_line(frame) ? NULL : source_frame_symbol(frame);

	if (function) {
		text_escape(out, function);
		if (!frame->machine && !frame->work)
			buffer_printf(out, "+%" PRIu64, source_frame_offset(frame));
	} else {
		source_frame_print_line(out, frame);
	}
}

void source_frame_print_symbol(struct buffer *out, struct source_frame *frame)
{
	const char *function = source_frame_symbol(frame);

	buffer_text(out, frame->physical->kernel ? "[k] " : "[.] ");
	if (function) {
		text_escape(out, function);
	} else {
		buffer_text(out, "0x");
		put_number(out, frame->physical->shown_position, 16, 16, '0');
	}
	if (frame->inlined)
		buffer_text(out, " (inlined)");
}

bool event_has_stacks(const struct event *event)
{
	const uint64_t copied = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	uint64_t recorded = event->attr.sample_type;

	return (recorded & PERF_SAMPLE_CALLCHAIN) || (recorded & copied) == copied;
}

bool event_is_dummy(const struct event *event)
{
	return event->is_trace || (event->attr.type == PERF_TYPE_SOFTWARE &&
				   event->attr.config == PERF_COUNT_SW_DUMMY);
}
