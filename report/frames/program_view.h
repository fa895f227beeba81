/* Folds stacks into the program view. It reads a stack from the outermost frame inwards, and gives
 * a *program frame* for each function that the view keeps and for the runtime's work.
 *
 * A program frame is a `struct frame` of its own, with exactly one source frame. So a view that
 * caches by frame needs to know nothing of folding, and both views can exist at once. */
#ifndef REPORT_FRAMES_PROGRAM_VIEW_H
#define REPORT_FRAMES_PROGRAM_VIEW_H

#include "report/frames/source_frames.h"

/* What the frames read so far say about the next one. */
struct fold_state {
	uint32_t runtimes;     /* of the process, and of those frames; see runtime_bit() */
	uint8_t work;	       /* enum work; it gets a frame unless a function follows */
	bool has_started : 1;  /* the thread's start-up frames have ended */
	bool in_start_up : 1;  /* the last frame is one of them */
	bool has_function : 1; /* the last program frame can take the time of folded frames */
	bool in_native : 1;    /* the last frame is native code that is kept */
	bool in_runtime : 1;   /* the last frame is folded */
	bool in_kernel : 1;
};

struct program_view *program_view_create(struct source_frames *frames, struct image_store *images);
void program_view_destroy(struct program_view *view);

/* The state before a thread's outermost frame. Only `runtimes` and `work` are set. */
struct fold_state fold_begin(struct program_view *view, const struct thread *thread);
/* These two return the program frames to add, outermost first, valid until the next call. After
 * fold_end(), a stack has at least one. */
const source_frame_array *fold_frame(struct program_view *view, struct fold_state *state,
				     const struct frame *frame);
const source_frame_array *fold_end(struct program_view *view, struct fold_state *state);
/* Whether the sampled instruction takes the place of a stack's innermost frame, rather than being
 * called by it. A precise event's chain begins a little after that instruction. */
bool fold_leaf_replaces(struct source_frames *frames, const struct frame *leaf,
			const struct frame *innermost);

/* Folds the sample's stack and leaf, as stack_walk() and stack_leaf() give them. The result is
 * valid until the next call. */
struct stack fold_stack(struct source_frames *frames, struct stack machine,
			const struct frame *leaf, const struct sample *sample,
			const struct thread *thread);

/* As stack_walk() and stack_leaf(), but in the view that `frames` was made for. */
struct stack view_stack(struct source_frames *frames, const struct sample *sample,
			const struct thread *thread);
const struct frame *view_leaf(struct source_frames *frames, const struct sample *sample,
			      const struct thread *thread);

/* Whether a frame of the program view is in the program's own code, and not in a standard library
 * that works or waits for it. */
bool frame_is_programs_own(struct source_frame *frame);

#endif
