/* A walker turns samples into stacks: first into addresses, from the recorded call chain and the
 * unwinder; then into code positions; and then into frames (see frame.h). It owns every cache and
 * buffer that this needs. */
#ifndef SESSION_STACK_WALKER_H
#define SESSION_STACK_WALKER_H

#include "perfdata/format/record.h"
#include "session/stack/frame.h"
#include "session/unwind/unwind.h"

/* The default depth, and the most that can be asked for. No sample has room for more frames. */
#define STACK_MAX_DEPTH 65536
/* Two marks stand for missing callers. The first is the outermost frame of a stack that stops
 * early. The second replaces callers that the frame pointer may have skipped. Each name is used for
 * both the function and the file. */
#define STACK_TRUNCATED_NAME "[truncated]"
#define STACK_GAP_NAME "[gap]"
/* The callers of this mark were read from an interpreter after the thread had moved on. */
#define STACK_LATE_NAME "[late]"
/* This mark stands for the whole stack of a wait. */
#define STACK_UNKNOWN_NAME "[unknown stack]"

struct stack {
	const struct frame *const *frames; /* innermost first; valid until the next walk */
	size_t depth;			   /* at least 1 */
	enum stack_end end;
	/* The address in the sampled process of each frame's `shown_position`. */
	const uint64_t *addresses;
};

/* A stack as code positions, for a view that needs frames only for the stacks that are new to
 * it. */
struct raw_stack {
	const struct code_position *code_positions;
	size_t depth;
	enum stack_end end;
};

/* What a walker has said of a sample. For a sample that has one, any walker says the same. */
struct resolved_stack {
	struct raw_stack stack;
	struct code_position leaf, instruction;
};

struct stack_walker;

/* Frames live as long as the walker, which must not outlive `images`. See
 * session_create_walker(). */
struct error *stack_walker_create(struct target target, struct image_store *images,
				  enum unwinder_kind kind, size_t max_depth,
				  struct stack_walker **result);
void stack_walker_destroy(struct stack_walker *walker);

/* Makes a walker for another thread, which shares the original's rules. After one of them has been
 * finished or destroyed, none may walk. libunwind cannot be forked. */
bool stack_walker_can_fork(const struct stack_walker *walker);
struct stack_walker *stack_walker_fork(const struct stack_walker *original);
/* Call it before walking a sample that is earlier than the walker's last. */
void stack_walker_go_back(struct stack_walker *walker);

/* Frees the unwinder after the last walk. The frames stay valid. */
void stack_walker_finish(struct stack_walker *walker);

/* The frame of the sampled instruction. In an interpreter, it is the interpreted function if that
 * is known. */
const struct frame *stack_leaf(struct stack_walker *walker, const struct sample *sample,
			       const struct thread *thread);
/* The frame of any address in the thread's process or the kernel, such as either end of a
 * branch. */
const struct frame *stack_frame_at(struct stack_walker *walker, const struct thread *thread,
				   uint64_t address);
/* The frame of the first byte of a file or JIT function. */
const struct frame *stack_entry_of(struct stack_walker *walker, const struct mapping *mapping);
/* The recorded call chain, followed by the frames that are unwound from the copied stack or that
 * the hardware listed. A sample with none of these has only its leaf, and gets no mark if its event
 * records no stacks. Marks do not count towards the depth limit. Only a stack that ends with
 * STACK_END_OUTERMOST is whole. */
struct stack stack_walk(struct stack_walker *walker, const struct sample *sample,
			const struct thread *thread);
/* As stack_leaf() and stack_walk(), but these stop at code positions. stack_frame() turns a code
 * position into its frame. */
struct code_position stack_leaf_position(struct stack_walker *walker, const struct sample *sample,
					 const struct thread *thread);
struct raw_stack stack_walk_raw(struct stack_walker *walker, const struct sample *sample,
				const struct thread *thread);
const struct frame *stack_frame(struct stack_walker *walker, const struct code_position *code);
/* The same for a whole stack, which may come from a fork of the walker. */
struct stack stack_frames(struct stack_walker *walker, struct raw_stack raw_stack);
const struct frame *stack_copy_frame(struct stack_walker *walker, const struct frame *frame);
/* Whether the frame is in code that starts a thread, such as clone() or the caller of main(). */
bool stack_frame_is_start_up(struct stack_walker *walker, const struct frame *frame);
/* The sampled machine instruction, even in an interpreter. */
struct code_position stack_instruction_position(struct stack_walker *walker,
						const struct sample *sample,
						const struct thread *thread);
/* The frames that the unwinder found in the last walk. An interpreter's frame has the mapping and
 * an address of the function that it runs, if that is known. */
size_t stack_last_unwound(const struct stack_walker *walker, const struct unwound_frame **frames);
/* How many frames the last stack gained, or lost, by the frames that the recorder read. */
ptrdiff_t stack_last_spliced(const struct stack_walker *walker);
bool stack_is_late_mark(const struct stack_walker *walker, const struct code_position *code);

#endif
