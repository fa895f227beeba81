#include "report/frames/program_view.h"

#include <ctype.h>

#include "report/frames/frame_origin.h"
#include "report/frames/tier.h"

/* What is known of one source frame of the machine view. */
struct folded_frame {
	const struct frame_origin *origin;
	struct source_frame *program;
};

struct program_view {
	struct source_frames *frames;
	struct image_store *images;
	struct origin_cache origins;
	ARRAY(struct folded_frame) by_frame; /* by source_frame.id */
	struct source_frame *work_frames[WORK_COUNT];
	struct table thread_work; /* by name and runtimes */
	source_frame_array added;

	/* The last result of fold_stack(). */
	ARRAY(const struct frame *) stack;
	ARRAY(uint64_t) addresses;
};

struct program_view *program_view_create(struct source_frames *frames, struct image_store *images)
{
	struct program_view *view = allocate(1, sizeof(*view));

	view->frames = frames;
	view->images = images;
	return view;
}

void program_view_destroy(struct program_view *view)
{
	if (!view)
		return;
	origin_cache_deinit(&view->origins);
	table_deinit(&view->thread_work);
	free(view->by_frame.items);
	free(view->added.items);
	free(view->stack.items);
	free(view->addresses.items);
	free(view);
}

static struct folded_frame *known_of(struct program_view *view, struct source_frame *frame)
{
	while (view->by_frame.count <= frame->id)
		array_push(&view->by_frame, (struct folded_frame){0});
	struct folded_frame *known = &view->by_frame.items[frame->id];

	if (!known->origin)
		known->origin = frame_origin_of(&view->origins, frame);
	return known;
}

static void add_work(struct program_view *view, enum work work)
{
	if (!view->work_frames[work]) {
		struct image *image = image_for_kernel_symbol(view->images, work_name(work), 0, 1);
		struct code_position code = {.key = (uintptr_t)image |
						    (work == WORK_KERNEL ? CODE_IN_KERNEL : 0)};

		view->work_frames[work] = source_frame_of_leaf(
			view->frames, stack_frame(view->frames->walker, &code));
		view->work_frames[work]->work = work;
	}
	array_push(&view->added, view->work_frames[work]);
}

/* A C compiler names the pieces and variants of a function "f.cold", "f.part.0" and the like. */
static const struct code_name *source_name_of(struct source_frame *frame)
{
	static const char *const marks[] = {".cold",	   ".part.",	 ".isra.",
					    ".constprop.", ".lto_priv.", ".llvm."};
	const struct code_name *name = source_frame_code_name(frame);
	const char *dot =
		name && name->kind.tier == TIER_NATIVE ? strchr(name->function, '.') : NULL;

	for (size_t i = 0; dot && dot > name->function && i < COUNT_OF(marks); i++) {
		size_t length = strlen(marks[i]);

		if (strncmp(dot, marks[i], length) != 0 || isalpha((uint8_t)dot[length]))
			continue;
		AUTO_FREE char *plain =
			format_string("%.*s", (int)(dot - name->function), name->function);

		return source_frames_parse_name(frame->owner, plain, frame->physical);
	}
	return name;
}

static void keep(struct program_view *view, struct fold_state *state, struct source_frame *frame)
{
	struct folded_frame *known = known_of(view, frame);

	if (!known->program) {
		known->program = source_frame_of_leaf(
			view->frames, stack_copy_frame(view->frames->walker, frame->physical));
		known->program->machine = frame;
		known->program->code_name = source_name_of(frame);
		known->program->has_symbol_cached = true;
		known->program->symbol = source_frame_function(known->program);
	}
	array_push(&view->added, known->program);
	state->work = WORK_NONE;
	state->has_function = true;
	state->in_runtime = false;
}

static void keep_with_inlined(struct program_view *view, struct fold_state *state,
			      const struct frame *frame)
{
	const struct source_frame_list *list = source_frames_of_call(view->frames, frame);

	for (size_t i = list->count; i--;)
		keep(view, state, &list->items[i]);
}

static void fold(struct fold_state *state, const struct frame_origin *origin)
{
	enum work work = origin->work;

	/* A function that sets a timer calls the event loop's code, as it would a builtin. */
	if (work == WORK_EVENT_LOOP && state->has_function)
		work = WORK_NONE;
	if (!work && !state->has_function)
		work = origin->interprets ? WORK_INTERPRETED : WORK_NONE;
	state->work = max_u64(state->work, work);
	state->in_native = false;
	state->in_runtime = true;
}

/* Gives the time of the last frames to something, if no function has it. */
static void close_work(struct program_view *view, struct fold_state *state)
{
	if (state->work)
		add_work(view, state->work);
	else if (state->in_start_up)
		add_work(view, WORK_START_UP);
	else if (state->in_runtime && !state->has_function)
		add_work(view, WORK_OTHER);
	state->work = WORK_NONE;
	state->in_start_up = state->in_runtime = false;
}

static void fold_kernel(struct program_view *view, struct fold_state *state,
			const struct frame *frame)
{
	close_work(view, state);
	if (!state->runtimes)
		keep_with_inlined(view, state, frame);
	else if (!state->in_kernel)
		add_work(view, WORK_KERNEL);
	state->in_kernel = true;
}

/* Callers that are missing below the runtime's code are taken to be more of it. Elsewhere, one of
 * them may be the function that the time belongs to. */
static void fold_mark(struct program_view *view, struct fold_state *state,
		      struct source_frame *frame)
{
	if (state->in_runtime && !strcmp(source_frame_dso(frame), STACK_GAP_NAME))
		return;
	if (!frame->physical->is_mark) /* unsampled time is no part of the thread's work */
		state->work = WORK_NONE;
	array_push(&view->added, frame);
	state->has_function = state->in_native = state->in_runtime = false;
}

/* An interpreter's frame that does not name its function hides one, so its caller must not get the
 * time. Nor must the event loop or the loader of modules, which run the program's functions. */
static void fold_any_function(struct fold_state *state)
{
	if (state->work != WORK_START_UP && state->work <= WORK_MODULE_LOADING)
		state->work = WORK_INTERPRETED;
	state->in_native = false;
	state->in_runtime = true;
}

static void fold_source(struct program_view *view, struct fold_state *state,
			struct source_frame *frame)
{
	const struct frame_origin *origin = known_of(view, frame)->origin;

	state->runtimes |= origin->runtimes;
	if (origin->origin == ORIGIN_ANY_FUNCTION) {
		fold_any_function(state);
	} else if (origin->origin == ORIGIN_RUNTIME ||
		   (origin->origin == ORIGIN_STANDARD && state->work > WORK_EVENT_LOOP)) {
		fold(state, origin);
	} else {
		keep(view, state, frame);
		state->in_native = false;
	}
}

static void fold_user_code(struct program_view *view, struct fold_state *state,
			   struct source_frame *frame, const struct frame_origin *origin)
{
	if (origin->origin == ORIGIN_LIBRARY && origin->runtimes & state->runtimes &&
	    !state->in_native) {
		fold(state, origin);
	} else if (origin->origin == ORIGIN_LIBRARY || origin->origin == ORIGIN_NATIVE) {
		keep_with_inlined(view, state, frame->physical);
		state->in_native = true;
	} else if (frame_is_generated(frame->physical)) {
		const struct source_frame_list *list =
			source_frames_of_call(view->frames, frame->physical);

		for (size_t i = list->count; i--;)
			fold_source(view, state, &list->items[i]);
	} else {
		fold_source(view, state, frame);
	}
}

struct fold_state fold_begin(struct program_view *view, const struct thread *thread)
{
	uint32_t runtimes = thread->process->runtimes;
	int64_t work = runtimes ? index_get(&view->thread_work, (uintptr_t)thread->comm, runtimes)
				: WORK_NONE;

	if (work < 0)
		work = index_put(&view->thread_work, (uintptr_t)thread->comm, runtimes,
				 work_of_thread(runtimes, thread->comm));
	return (struct fold_state){.runtimes = runtimes, .work = work};
}

const source_frame_array *fold_frame(struct program_view *view, struct fold_state *state,
				     const struct frame *frame)
{
	struct source_frame *source = source_frame_of_leaf(view->frames, frame);
	const struct frame_origin *origin = known_of(view, source)->origin;

	view->added.count = 0;
	if (origin->origin == ORIGIN_KERNEL) {
		fold_kernel(view, state, frame);
	} else if (origin->origin == ORIGIN_WAIT) {
		close_work(view, state);
		array_push(&view->added, source);
	} else if (origin->origin == ORIGIN_MARK) {
		fold_mark(view, state, source);
	} else {
		state->in_start_up =
			!state->has_started && stack_frame_is_start_up(view->frames->walker, frame);
		state->has_started = !state->in_start_up;
		if (state->has_started)
			fold_user_code(view, state, source, origin);
	}
	return &view->added;
}

const source_frame_array *fold_end(struct program_view *view, struct fold_state *state)
{
	view->added.count = 0;
	close_work(view, state);
	return &view->added;
}

bool fold_leaf_replaces(struct source_frames *frames, const struct frame *leaf,
			const struct frame *innermost)
{
	return leaf == innermost ||
	       (leaf->image == innermost->image &&
		source_frame_symbol(source_frame_of_leaf(frames, leaf)) ==
			source_frame_symbol(source_frame_of_leaf(frames, innermost)));
}

static void push_added(struct program_view *view, const source_frame_array *added, uint64_t address)
{
	for (size_t i = 0; i < added->count; i++) {
		array_push(&view->stack, added->items[i]->physical);
		array_push(&view->addresses, added->items[i]->work ? 0 : address);
	}
}

static void reverse_stack(struct program_view *view)
{
	for (size_t i = 0, j = view->stack.count - 1; i < j; i++, j--) {
		const struct frame *frame = view->stack.items[i];
		uint64_t address = view->addresses.items[i];

		view->stack.items[i] = view->stack.items[j];
		view->addresses.items[i] = view->addresses.items[j];
		view->stack.items[j] = frame;
		view->addresses.items[j] = address;
	}
}

struct stack fold_stack(struct source_frames *frames, struct stack machine,
			const struct frame *leaf, const struct sample *sample,
			const struct thread *thread)
{
	struct program_view *view = frames->program;
	size_t first = fold_leaf_replaces(frames, leaf, machine.frames[0]);
	struct fold_state state = fold_begin(view, thread);

	view->stack.count = view->addresses.count = 0;
	while (sample->is_wait && first < machine.depth && machine.frames[first]->kernel)
		first++;
	for (size_t i = machine.depth; i-- > first;)
		push_added(view, fold_frame(view, &state, machine.frames[i]), machine.addresses[i]);
	push_added(view, fold_frame(view, &state, leaf),
		   leaf == machine.frames[0] ? machine.addresses[0] : sample->ip);
	push_added(view, fold_end(view, &state), 0);
	reverse_stack(view);
	return (struct stack){view->stack.items, view->stack.count, machine.end,
			      view->addresses.items};
}

struct stack view_stack(struct source_frames *frames, const struct sample *sample,
			const struct thread *thread)
{
	struct stack stack = stack_walk(frames->walker, sample, thread);

	return frames->view == VIEW_MACHINE
		       ? stack
		       : fold_stack(frames, stack, stack_leaf(frames->walker, sample, thread),
				    sample, thread);
}

const struct frame *view_leaf(struct source_frames *frames, const struct sample *sample,
			      const struct thread *thread)
{
	return frames->view == VIEW_MACHINE ? stack_leaf(frames->walker, sample, thread)
					    : view_stack(frames, sample, thread).frames[0];
}

bool frame_is_programs_own(struct source_frame *frame)
{
	if (!frame->machine || !source_frame_symbol(frame->machine))
		return false;
	enum origin origin = known_of(frame->owner->program, frame->machine)->origin->origin;
	const struct code_name *name = source_frame_code_name(frame->machine);
	const struct folding_rules *rules = name->runtime ? name->runtime->folding : NULL;

	return origin == ORIGIN_NATIVE ||
	       (origin == ORIGIN_PROGRAM &&
		!(rules && patterns_match(rules->wait_wrappers, name->function)));
}
