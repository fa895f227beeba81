/* Expands the session's physical frames into source frames: one for each inlined call, and one for
 * the function that holds the code. A frame's symbol and line are looked up once: by
 * naming.h, or else when a view first asks. Names are not escaped; whoever prints one must escape
 * it. */
#ifndef REPORT_FRAMES_SOURCE_FRAMES_H
#define REPORT_FRAMES_SOURCE_FRAMES_H

#include "base/buffer.h"
#include "report/frames/filter_options.h"
#include "report/frames/naming.h"
#include "runtimes/descriptor/folding.h"
#include "session/session.h"

enum view {
	VIEW_MACHINE, /* every frame, as the processor ran it */
	VIEW_PROGRAM, /* source functions, with the runtime folded; see program_view.h */
	VIEW_COUNT,
};

struct stack_options {
	enum unwinder_kind unwinder;
	size_t max_depth; /* in physical frames; 0 keeps all */
	bool inlines;
	enum view view;
	const struct filter_options *filter; /* NULL for none */
};

/* A function at one position in the code: an inlined call, or the function that holds the code. */
struct source_frame {
	size_t id; /* counts from 0, for a view's own arrays */
	struct source_frames *owner;
	const struct frame *physical;
	/* In the program view: the frame that this one stands for, or else the work that it names.
	 * Marks such as "[truncated]" have neither. */
	struct source_frame *machine;
	enum work work;
	bool inlined;

	/* The rest are caches. Read them through the functions below. */
	bool has_symbol_cached, has_line_cached, has_filter_cached;
	bool passes_filter;
	const char *symbol;
	uint64_t offset;
	const struct source_location *source;
	const struct code_name *code_name;
};

typedef ARRAY(struct source_frame *) source_frame_array;

struct source_frame_list {
	struct source_frame *items; /* innermost first */
	size_t count;
};

/* The cached results of source_frame_of_leaf() and source_frames_of_call() for one frame. */
struct frame_expansion {
	struct source_frame *leaf;
	const struct source_frame_list *call;
};

/* Owns a session's stack walker and source frames. It must not move, or outlive the session. */
struct source_frames {
	struct stack_walker *walker;
	struct program_view *program;
	enum view view;
	bool inlines;
	bool inlined_leaves; /* a sample counts as self time of its innermost inlined call */
	const struct filter_options *filter;
	size_t count;
	ARRAY(struct frame_expansion) by_frame;
	struct naming naming; /* what was looked up ahead, if anything */
	struct interner names;
	struct table code_names;
	struct arena arena;
};

struct error *source_frames_init(struct source_frames *frames, struct session *session,
				 const struct stack_options *options);
void source_frames_deinit(struct source_frames *frames);

/* The frame for a sampled instruction without inlined calls: the function that holds the code, with
 * the innermost line. */
struct source_frame *source_frame_of_leaf(struct source_frames *frames, const struct frame *frame);
/* The frames for a call in a stack: its inlined calls, if `inlines` is set, and then the function
 * that holds the code. */
const struct source_frame_list *source_frames_of_call(struct source_frames *frames,
						      const struct frame *frame);

/* The first instruction of a JIT function. */
static inline struct source_frame *source_frame_of_entry(struct source_frames *frames,
							 const struct mapping *mapping)
{
	return source_frame_of_leaf(frames, stack_entry_of(frames->walker, mapping));
}

/* An address in the thread's process or in the kernel, such as either end of a branch. */
static inline struct source_frame *source_frame_at(struct source_frames *frames,
						   const struct thread *thread, uint64_t address)
{
	return source_frame_of_leaf(frames, stack_frame_at(frames->walker, thread, address));
}

/* The frame that gets the self time of a sample at this instruction. */
static inline struct source_frame *source_frame_of_sample(struct source_frames *frames,
							  const struct frame *frame)
{
	return frames->inlined_leaves ? source_frames_of_call(frames, frame)->items
				      : source_frame_of_leaf(frames, frame);
}

/* The symbol, or an inlined call's name. NULL if not known. Equal names are equal pointers. */
const char *source_frame_symbol(struct source_frame *frame);
/* As image_symbol() for the frame's code, whether or not the frame is an inlined call. */
bool source_frame_code_symbol(const struct source_frame *frame, struct symbol *symbol);
/* The offset from the start of the symbol. Valid once source_frame_symbol() has returned a name. */
static inline uint64_t source_frame_offset(const struct source_frame *frame)
{
	return frame->offset;
}

/* NULL if the file is not known. */
const struct source_location *source_frame_line(struct source_frame *frame);
/* The short name and the path of the file that holds the code. In the program view, "[program]"
 * stands for all generated code. */
const char *source_frame_dso(const struct source_frame *frame);
const char *source_frame_path(const struct source_frame *frame);

/* Appends ":12", or ":?" where only the file is known. */
void print_line_number(struct buffer *out, const struct source_location *source);
/* Appends "file.c:12", or else "libc.so.6[2724a]", escaped. */
void source_frame_print_line(struct buffer *out, struct source_frame *frame);
/* The same, but "function+DECIMAL" if there is a symbol and no line. */
void source_frame_print_line_or_offset(struct buffer *out, struct source_frame *frame);
/* Appends "[.] function", or else "[.] 0xPOSITION", escaped. Kernel code has "[k]", and an inlined
 * call ends with " (inlined)". */
void source_frame_print_symbol(struct buffer *out, struct source_frame *frame);

bool event_has_stacks(const struct event *event);
/* perf adds a dummy event for its side-band records or for Intel PT. It has no samples, so it never
 * lacks a field. */
bool event_is_dummy(const struct event *event);

#endif
