#include "session/stack/walker.h"
#include "perfdata/fields/outer_chain.h"

#include "perfdata/fields/branch.h"
#include "session/samples/unsampled.h"
#include "session/stack/converted_chain.h"
#include "session/stack/splice.h"
#include "session/stack/thread_start.h"
#include "session/unwind/state/interpreted.h"

/* The C library's start-up code keeps no frame pointer, so a chain may have a few stray frames
 * after it. */
#define LAST_FRAMES 3
/* This many native frames decide whether the innermost gives way to a read frame. */
#define LEAF_FRAMES 4

struct stack_walker {
	struct target target;
	struct image *truncated, *gap, *late,
		*unsampled; /* the images of frames that are not code */
	size_t max_depth;
	struct frame_table frame_table;

	/* Caches. */
	struct unwinder *unwinder;
	struct thread_starts starts;
	struct mapping_cache *mappings;

	/* The last stack, in each of its stages. */
	struct unwound_frame *unwound;
	size_t unwound_count;
	struct code_position *code_positions;
	uint64_t *stack_pointers; /* of the unwound `code_positions`; 0 for a mark */
	size_t depth, gaps;	  /* the number of `code_positions`, and of the marks among them */
	bool is_late;		  /* one of those is the mark for late frames */
	struct splice splice;
	ptrdiff_t spliced;
	const struct frame **frames;
	uint64_t *addresses;
};

static struct code_position mark_of(const struct image *mark)
{
	return (struct code_position){.key = (uintptr_t)mark | CODE_IS_MARK};
}

static void create_buffers(struct stack_walker *walker)
{
	walker->splice = (struct splice){mark_of(walker->gap), .late_mark = mark_of(walker->late)};
	walker->starts.target = walker->target;
	walker->mappings = allocate(1, sizeof(*walker->mappings));
	walker->unwound = allocate(walker->max_depth, sizeof(*walker->unwound));
	walker->code_positions = allocate(2 * walker->max_depth, sizeof(*walker->code_positions));
	walker->stack_pointers = allocate(2 * walker->max_depth, sizeof(*walker->stack_pointers));
	/* A wait has one more frame, for its kind. */
	walker->frames = allocate(2 * walker->max_depth + 1, sizeof(*walker->frames));
	walker->addresses = allocate(2 * walker->max_depth + 1, sizeof(*walker->addresses));
}

struct error *stack_walker_create(struct target target, struct image_store *images,
				  enum unwinder_kind kind, size_t max_depth,
				  struct stack_walker **result)
{
	struct unwinder *unwinder;
	struct error *err = unwinder_create(kind, target, &unwinder);

	*result = NULL;
	if (err)
		return err;
	struct stack_walker *walker = allocate(1, sizeof(*walker));

	walker->truncated = image_for_kernel_symbol(images, STACK_TRUNCATED_NAME, 0, 1);
	walker->gap = image_for_kernel_symbol(images, STACK_GAP_NAME, 0, 1);
	walker->late = image_for_kernel_symbol(images, STACK_LATE_NAME, 0, 1);
	walker->unsampled = image_for_kernel_symbol(images, UNSAMPLED_NAME, 0, 1);
	walker->target = target;
	walker->unwinder = unwinder;
	walker->max_depth = max_u64(1, min_u64(max_depth, STACK_MAX_DEPTH));
	create_buffers(walker);
	*result = walker;
	return NULL;
}

bool stack_walker_can_fork(const struct stack_walker *walker)
{
	return unwinder_can_fork(walker->unwinder);
}

struct stack_walker *stack_walker_fork(const struct stack_walker *original)
{
	struct stack_walker *walker = allocate(1, sizeof(*walker));

	*walker = (struct stack_walker){.target = original->target,
					.truncated = original->truncated,
					.gap = original->gap,
					.late = original->late,
					.unsampled = original->unsampled,
					.max_depth = original->max_depth,
					.unwinder = unwinder_fork(original->unwinder)};
	create_buffers(walker);
	return walker;
}

void stack_walker_go_back(struct stack_walker *walker)
{
	memset(walker->mappings, 0, sizeof(*walker->mappings));
}

void stack_walker_finish(struct stack_walker *walker)
{
	unwinder_destroy(walker->unwinder);
	walker->unwinder = NULL;
}

void stack_walker_destroy(struct stack_walker *walker)
{
	if (!walker)
		return;
	unwinder_destroy(walker->unwinder);
	frame_table_deinit(&walker->frame_table);
	thread_starts_deinit(&walker->starts);
	free(walker->mappings);
	free(walker->unwound);
	free(walker->code_positions);
	free(walker->stack_pointers);
	free(walker->splice.frames.items);
	free(walker->frames);
	free(walker->addresses);
	free(walker);
}

const struct frame *stack_frame(struct stack_walker *walker, const struct code_position *code)
{
	return frame_table_intern(&walker->frame_table, code);
}

const struct frame *stack_copy_frame(struct stack_walker *walker, const struct frame *frame)
{
	return frame_table_copy(&walker->frame_table, frame);
}

bool stack_frame_is_start_up(struct stack_walker *walker, const struct frame *frame)
{
	enum code_role role = thread_starts_role(&walker->starts, frame->image, frame->position);
	struct symbol symbol;

	/* A first call that has a name is main(). */
	return role == ROLE_START ||
	       (role == ROLE_FIRST_CALL && !image_symbol(frame->image, frame->position, &symbol));
}

static inline const struct mapping *mapping_at(struct stack_walker *walker,
					       const struct process *process, uint64_t address)
{
	struct address_lookup lookup = address_lookup_for(walker->mappings, process);

	return lookup_mapping(&lookup, address);
}

static inline struct code_position position_in(const struct thread *thread,
					       const struct mapping *mapping, uint64_t address,
					       unsigned flags)
{
	struct image *image = mapping ? mapping->image : NULL;
	uint64_t position = mapping ? mapping_position(mapping, address) : address;

	if (image && thread && mapping->kind == MAPPING_MEMORY)
		image = image_in_process(image, thread->pid, position);
	return (struct code_position){(uintptr_t)image | flags, position, mapping};
}

/* A call may be its function's last instruction, so a return address is named by the byte before.
 */
static inline struct code_position position_at(struct stack_walker *walker,
					       const struct thread *thread, uint16_t cpumode,
					       uint64_t address, bool is_return)
{
	const struct mapping *mapping = NULL;
	unsigned flags = is_return ? CODE_AT_RETURN : 0;

	address -= is_return;
	if (cpumode == PERF_RECORD_MISC_KERNEL) {
		mapping = mapping_at(walker, space_kernel(thread->process->space), address);
		flags |= CODE_IN_KERNEL;
	} else if (cpumode == PERF_RECORD_MISC_USER ||
		   cpumode == PERF_RECORD_MISC_CPUMODE_UNKNOWN) {
		mapping = mapping_at(walker, thread->process, address);
		if (mapping && mapping->kind == MAPPING_BYTECODE)
			address = mapping->start + (address - mapping->start) / BYTECODE_DSO_STEP;
	}
	return position_in(thread, mapping, address, flags);
}

static bool can_unwind(const struct stack_walker *walker, const struct sample *sample)
{
	const struct arch *arch = walker->target.arch;

	return arch && arch->register_count && sample->register_abi == PERF_SAMPLE_REGS_ABI_64 &&
	       sample_attr(sample)->sample_type & PERF_SAMPLE_STACK_USER;
}

static struct unwind_input input_of(struct stack_walker *walker, const struct sample *sample,
				    const struct thread *thread)
{
	return (struct unwind_input){address_lookup_for(walker->mappings, thread->process),
				     sample_attr(sample)->sample_regs_user, sample->registers,
				     sample->stack, sample->read_stack};
}

/* Moves an interpreter's frame into the function that its values identify, if they identify one.
 * `callee` may be NULL. A handler may use its register for something else for a while, so its
 * position counts only if it lies in the function. */
static void resolve_interpreted(const struct process *process, struct unwound_frame *frame,
				const struct unwound_frame *callee)
{
	const struct frame_values *values = &frame->values;
	const struct interpreter *interpreter = values->interpreter;
	const struct binding *binding =
		interpreters_find(&process->interpreters, interpreter->engine, values->function);

	if (!binding)
		return;
	uint64_t length = binding->function->bytecode.length, offset = length;

	if (callee && callee->values.is_handler && !frame->follows_gap)
		offset = binding_offset(binding, callee->values.position);
	if (offset == length && values->has_position)
		offset = binding_offset(binding,
					values->position >> interpreter->code.position_shift);
	frame->mapping = &binding->function->mapping;
	frame->address = frame->mapping->start + offset;
}

struct code_position stack_instruction_position(struct stack_walker *walker,
						const struct sample *sample,
						const struct thread *thread)
{
	if (sample->resolved)
		return sample->resolved->instruction;
	if (!sample->is_unsampled)
		return position_at(walker, thread, sample->cpumode, sample->ip, false);
	return (struct code_position){.key = (uintptr_t)walker->unsampled};
}

/* With a precise event, the registers are from slightly after the sampled address, and may be from
 * outside the interpreter. */
__attribute__((noinline)) static struct code_position interpreted_leaf(struct stack_walker *walker,
								       const struct sample *sample,
								       const struct thread *thread)
{
	const struct interpreters *interpreters = &thread->process->interpreters;
	const struct interpreter *interpreter = interpreters_at(interpreters, sample->ip);
	struct unwind_input input = input_of(walker, sample, thread);
	struct unwound_frame frame = {0};
	struct frame_state state;

	if (interpreter && can_unwind(walker, sample) &&
	    frame_state_init(&state, walker->target, &input) &&
	    interpreters_at(interpreters, state.pc) == interpreter)
		frame.values = read_frame_values(interpreter, &state);
	if (frame.values.interpreter)
		resolve_interpreted(thread->process, &frame, NULL);
	return frame.mapping ? position_in(thread, frame.mapping, frame.address, 0)
			     : stack_instruction_position(walker, sample, thread);
}

/* The leaf of a sample for which the recorder has read frames. */
__attribute__((noinline)) static struct code_position
spliced_leaf(struct stack_walker *walker, const struct sample *sample, const struct thread *thread)
{
	struct code_position frames[LEAF_FRAMES] = {
		stack_instruction_position(walker, sample, thread)};
	struct code_position leaf = frames[0];
	struct native_stack native = {frames, .count = 1};
	uint64_t stack_pointers[LEAF_FRAMES];

	if (leaf.key & CODE_IN_KERNEL ||
	    !splice_may_replace_leaf(sample->read_stack, &leaf,
				     sample_stack_pointer(walker->target, sample)))
		return leaf;
	if (can_unwind(walker, sample) && walker->unwinder) {
		struct unwind_input input = input_of(walker, sample, thread);
		struct unwound_frame unwound[LEAF_FRAMES];
		enum stack_end end;

		native.count = unwind(walker->unwinder, &input, unwound, LEAF_FRAMES, &end);
		native.stack_pointers = stack_pointers;
		for (size_t i = 0; i < native.count; i++) {
			frames[i] = position_in(thread, unwound[i].mapping, unwound[i].address, 0);
			stack_pointers[i] = unwound[i].sp;
		}
	}
	if (!splice_frames(&walker->splice, thread->process, sample->read_stack, &native))
		return leaf;
	const struct code_position *first = walker->splice.frames.items;

	return first->mapping && first->mapping->kind == MAPPING_BYTECODE ? *first : leaf;
}

struct code_position stack_leaf_position(struct stack_walker *walker, const struct sample *sample,
					 const struct thread *thread)
{
	if (sample->resolved)
		return sample->resolved->leaf;
	if (sample->read_stack)
		return spliced_leaf(walker, sample, thread);
	return thread->process->interpreters.code.root
		       ? interpreted_leaf(walker, sample, thread)
		       : stack_instruction_position(walker, sample, thread);
}

const struct frame *stack_leaf(struct stack_walker *walker, const struct sample *sample,
			       const struct thread *thread)
{
	struct code_position code = stack_leaf_position(walker, sample, thread);

	return stack_frame(walker, &code);
}

static bool is_kernel_address(struct stack_walker *walker, const struct thread *thread,
			      uint64_t address)
{
	return !mapping_at(walker, thread->process, address) &&
	       (address > INT64_MAX ||
		(address && mapping_at(walker, space_kernel(thread->process->space), address)));
}

const struct frame *stack_frame_at(struct stack_walker *walker, const struct thread *thread,
				   uint64_t address)
{
	uint16_t cpumode = is_kernel_address(walker, thread, address) ? PERF_RECORD_MISC_KERNEL
								      : PERF_RECORD_MISC_USER;
	struct code_position code = position_at(walker, thread, cpumode, address, false);

	return stack_frame(walker, &code);
}

const struct frame *stack_entry_of(struct stack_walker *walker, const struct mapping *mapping)
{
	struct code_position code = position_in(NULL, mapping, mapping->start, 0);

	return stack_frame(walker, &code);
}

static uint16_t cpumode_of_context(uint64_t context)
{
	switch (context) {
	case PERF_CONTEXT_KERNEL:
		return PERF_RECORD_MISC_KERNEL;
	case PERF_CONTEXT_USER:
		return PERF_RECORD_MISC_USER;
	default: /* a guest or a hypervisor, of which nothing is known */
		return PERF_RECORD_MISC_HYPERVISOR;
	}
}

static void push(struct stack_walker *walker, struct code_position code)
{
	walker->code_positions[walker->depth++] = code;
}

static void push_mark(struct stack_walker *walker, const struct image *mark)
{
	walker->stack_pointers[walker->depth] = 0;
	push(walker, mark_of(mark));
}

static void push_gap(struct stack_walker *walker)
{
	push_mark(walker, walker->gap);
	walker->gaps++;
}

static size_t room_left(const struct stack_walker *walker)
{
	return walker->max_depth - (walker->depth - walker->gaps);
}

static enum code_role role_of(struct stack_walker *walker, const struct code_position *code)
{
	return code->key & (CODE_IN_KERNEL | CODE_IS_MARK)
		       ? ROLE_ORDINARY
		       : thread_starts_role(&walker->starts, code_position_image(code),
					    code->position);
}

/* Whether the kernel skipped a caller between the last frame and the one that returns here. */
static bool chain_has_gap(struct stack_walker *walker, const struct thread *thread,
			  uint64_t return_address)
{
	const struct code_position *callee = &walker->code_positions[walker->depth - 1];
	const struct mapping *mapping = callee->mapping;
	struct address_lookup lookup = address_lookup_for(walker->mappings, thread->process);

	return mapping &&
	       unwinder_sees_gap(walker->unwinder, &lookup, mapping,
				 callee->position - mapping->offset + mapping->start,
				 !(callee->key & CODE_AT_RETURN), return_address) &&
	       role_of(walker, callee) == ROLE_ORDINARY;
}

/* Adds the caller of the sampled instruction in user space, if only the link register has it. */
static void add_caller_in_link(struct stack_walker *walker, const struct sample *sample,
			       const struct thread *thread, uint64_t address)
{
	if (sample->register_abi != PERF_SAMPLE_REGS_ABI_64 || sample->event->is_synthesized ||
	    !room_left(walker))
		return;
	struct unwind_input input = input_of(walker, sample, thread);
	uint64_t caller = unwinder_caller_in_link(walker->unwinder, &input, address);

	if (caller)
		push(walker, position_at(walker, thread, PERF_RECORD_MISC_USER, caller, true));
}

static enum stack_end add_recorded(struct stack_walker *walker, const struct sample *sample,
				   const struct thread *thread, bool with_user)
{
	struct cursor in = cursor_over(sample->callchain, walker->target.swap);
	size_t limit = sample_attr(sample)->sample_max_stack, count = 0;
	uint16_t cpumode = sample->cpumode;
	bool is_return = false;

	while (cursor_left(&in)) {
		uint64_t entry = cursor_u64(&in);

		if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
			cpumode = cpumode_of_context(entry);
			is_return = false;
		} else if (with_user || cpumode != PERF_RECORD_MISC_USER) {
			struct code_position code =
				position_at(walker, thread, cpumode, entry, is_return);

			if (!room_left(walker))
				return STACK_END_LIMIT;
			if (is_return && cpumode == PERF_RECORD_MISC_USER && code.mapping &&
			    !sample->event->is_synthesized && chain_has_gap(walker, thread, entry))
				push_gap(walker);
			push(walker, code);
			if (!is_return && cpumode == PERF_RECORD_MISC_USER)
				add_caller_in_link(walker, sample, thread, entry);
			is_return = true;
			count++;
		}
	}
	return count == (limit ? limit : PERF_MAX_STACK_DEPTH) ? STACK_END_CHAIN_LIMIT
							       : STACK_END_RECORDED;
}

/* Where the thread was in user space, or 0 if it has none. */
static uint64_t user_address(const struct sample *sample, bool swap)
{
	struct cursor in = cursor_over(sample->callchain, swap);

	if (sample->cpumode == PERF_RECORD_MISC_USER)
		return sample->ip;
	while (cursor_left(&in) && cursor_u64(&in) != (uint64_t)PERF_CONTEXT_USER)
		continue;
	return cursor_u64(&in);
}

/* The hardware lists the call instructions themselves, not their return addresses. */
static enum stack_end add_listed_calls(struct stack_walker *walker, const struct sample *sample,
				       const struct thread *thread)
{
	struct cursor in = cursor_over(sample->branches, walker->target.swap);
	struct branch call = {.from = user_address(sample, walker->target.swap)};

	while (call.from) {
		if (!is_kernel_address(walker, thread, call.from)) {
			if (!room_left(walker))
				return STACK_END_LIMIT;
			push(walker,
			     position_at(walker, thread, PERF_RECORD_MISC_USER, call.from, false));
		}
		if (!branch_read(&in, &call))
			break;
	}
	return STACK_END_RECORDED;
}

/* Whether the unwinder has passed through the chain's last frame record in the copy. */
static bool joins_unwound(const struct stack_walker *walker, const struct outer_chain *chain)
{
	for (size_t i = walker->unwound_count; i-- && walker->unwound[i].sp > chain->record;) {
		if (walker->unwound[i].address + 1 == chain->return_address)
			return true;
	}
	return false;
}

/* Goes on beyond the end of the copy, but only if that reaches the thread's start. */
static bool add_outer_chain(struct stack_walker *walker, const struct sample *sample,
			    const struct thread *thread)
{
	size_t depth = walker->depth, gaps = walker->gaps;
	struct outer_chain chain;
	bool has_start = false;

	if (!outer_chain_read(sample, walker->target.swap, &chain) ||
	    !joins_unwound(walker, &chain))
		return false;
	for (struct cursor in = cursor_over(chain.callers, walker->target.swap);
	     !has_start && cursor_left(&in) && room_left(walker);) {
		uint64_t entry = cursor_u64(&in);
		struct code_position code =
			position_at(walker, thread, PERF_RECORD_MISC_USER, entry - 1, false);

		if (!code.mapping)
			break;
		if (chain_has_gap(walker, thread, entry))
			push_gap(walker);
		walker->stack_pointers[walker->depth] = UINT64_MAX;
		push(walker, code);
		has_start = role_of(walker, &code) != ROLE_ORDINARY;
	}
	if (!has_start) {
		walker->depth = depth;
		walker->gaps = gaps;
	}
	return has_start;
}

static enum stack_end add_unwound(struct stack_walker *walker, const struct sample *sample,
				  const struct thread *thread)
{
	struct unwind_input input = input_of(walker, sample, thread);
	struct unwound_frame *frames = walker->unwound;
	enum stack_end end;
	size_t count = unwind(walker->unwinder, &input, walker->unwound, room_left(walker), &end);

	walker->unwound_count = count;
	for (size_t i = 0; i < count; i++) {
		if (frames[i].values.interpreter)
			resolve_interpreted(thread->process, &frames[i], i ? &frames[i - 1] : NULL);
		if (frames[i].follows_gap)
			push_gap(walker);
		walker->stack_pointers[walker->depth] = frames[i].sp;
		push(walker, position_in(thread, frames[i].mapping, frames[i].address, 0));
	}
	if (end == STACK_END_COPY && !sample->read_stack && add_outer_chain(walker, sample, thread))
		return STACK_END_OUTERMOST;
	return count ? thread_starts_judge(&walker->starts, &input, &frames[count - 1], end) : end;
}

/* The frames are as the unwinder gave them, and the chain says why they end. */
static enum stack_end add_converted(struct stack_walker *walker, struct converted_chain chain,
				    const struct thread *thread)
{
	uint64_t address;
	enum chain_mark mark;

	while (converted_chain_next(&chain, &address, &mark)) {
		if (!room_left(walker))
			return STACK_END_LIMIT;
		if (mark && walker->depth) {
			push_mark(walker, mark == CHAIN_LATE ? walker->late : walker->gap);
			walker->gaps++;
			walker->is_late |= mark == CHAIN_LATE;
		}
		push(walker, position_at(walker, thread, PERF_RECORD_MISC_USER, address, false));
	}
	return chain.end;
}

/* The kernel does not say why a call chain ends, so the code of its last frames decides. */
static enum stack_end judge_chain(struct stack_walker *walker, const struct sample *sample,
				  enum stack_end end)
{
	const struct perf_event_attr *attr = sample_attr(sample);
	const struct code_position *last = &walker->code_positions[walker->depth - 1];

	if (end == STACK_END_LIMIT)
		return end;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER && attr->exclude_callchain_user &&
	    sample->register_abi != PERF_SAMPLE_REGS_ABI_NONE)
		return STACK_END_NOT_UNWOUND;
	/* A kernel thread, or a recording of the kernel alone. */
	if (last->key & CODE_IN_KERNEL)
		return end == STACK_END_RECORDED ? STACK_END_OUTERMOST : end;
	for (size_t i = 0; i < LAST_FRAMES && i < walker->depth; i++) {
		if (role_of(walker, last - i) != ROLE_ORDINARY)
			return STACK_END_OUTERMOST;
	}
	/* The rules also say that the last frame has no caller, as at a coroutine's entry. */
	if (end == STACK_END_RECORDED && last->mapping && last->mapping->kind != MAPPING_MEMORY &&
	    code_position_image(last) &&
	    unwinder_knows_no_caller(walker->unwinder, code_position_image(last), last->position))
		return STACK_END_OUTERMOST;
	return end;
}

/* Puts the frames that the recorder read among the walker's. */
static enum stack_end add_read_frames(struct stack_walker *walker, const struct sample *sample,
				      const struct thread *thread, enum stack_end end)
{
	struct native_stack native = {walker->code_positions, walker->depth,
				      .stack_pointers =
					      walker->unwound_count ? walker->stack_pointers : NULL,
				      .is_whole = end == STACK_END_OUTERMOST};
	const struct splice *splice = &walker->splice;
	size_t native_count = walker->depth - walker->gaps;

	while (native.first_user < native.count &&
	       native.frames[native.first_user].key & CODE_IN_KERNEL)
		native.first_user++;
	if (!splice_frames(&walker->splice, thread->process, sample->read_stack, &native))
		return end;
	if (sample->read_stack->head.flags & READ_CUT)
		end = STACK_END_LIMIT;
	walker->depth = walker->gaps = 0;
	for (size_t i = 0; i < splice->frames.count; i++) {
		const struct code_position *frame = &splice->frames.items[i];
		bool is_mark = frame->key & CODE_IS_MARK;

		if (!room_left(walker)) {
			end = STACK_END_LIMIT;
			break;
		}
		/* Of two marks in a row, the later one stays. */
		if (is_mark && walker->depth &&
		    walker->code_positions[walker->depth - 1].key & CODE_IS_MARK)
			walker->depth--;
		else
			walker->gaps += is_mark;
		push(walker, *frame);
	}
	walker->is_late = splice->is_late;
	walker->spliced = (ptrdiff_t)(walker->depth - walker->gaps - native_count);
	return end;
}

struct raw_stack stack_walk_raw(struct stack_walker *walker, const struct sample *sample,
				const struct thread *thread)
{
	struct converted_chain chain;
	bool is_converted = converted_chain_open(sample, walker->target.swap, &chain);
	bool unwinds = is_converted || can_unwind(walker, sample);
	bool has_calls = !unwinds && branches_are_calls(sample_attr(sample));

	walker->depth = walker->gaps = walker->unwound_count = 0;
	walker->is_late = false;
	walker->spliced = 0;
	if (sample->resolved)
		return sample->resolved->stack;
	if (sample->is_unsampled) {
		push(walker, stack_instruction_position(walker, sample, thread));
		return (struct raw_stack){walker->code_positions, 1, STACK_END_OUTERMOST};
	}
	enum stack_end end = add_recorded(walker, sample, thread, !unwinds && !has_calls);

	if (!walker->depth && sample->cpumode == PERF_RECORD_MISC_KERNEL)
		push(walker, stack_leaf_position(walker, sample, thread));
	if (is_converted)
		end = end == STACK_END_LIMIT ? end : add_converted(walker, chain, thread);
	else if (unwinds)
		end = add_unwound(walker, sample, thread);
	else if (has_calls && end != STACK_END_LIMIT)
		end = add_listed_calls(walker, sample, thread);
	if (!walker->depth)
		push(walker, stack_leaf_position(walker, sample, thread));
	if (!unwinds && !has_calls &&
	    !(sample_attr(sample)->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
		return (struct raw_stack){walker->code_positions, walker->depth, end};
	if (!unwinds)
		end = judge_chain(walker, sample, end);
	if (sample->read_stack && !is_converted)
		end = add_read_frames(walker, sample, thread, end);
	if (end != STACK_END_OUTERMOST)
		push_mark(walker, walker->truncated);
	else if (walker->gaps)
		end = walker->is_late ? STACK_END_LATE : STACK_END_GAP;
	return (struct raw_stack){walker->code_positions, walker->depth, end};
}

struct stack stack_walk(struct stack_walker *walker, const struct sample *sample,
			const struct thread *thread)
{
	return stack_frames(walker, stack_walk_raw(walker, sample, thread));
}

struct stack stack_frames(struct stack_walker *walker, struct raw_stack raw_stack)
{
	for (size_t i = 0; i < raw_stack.depth; i++) {
		const struct code_position *code = &raw_stack.code_positions[i];
		const struct mapping *mapping = code->mapping;

		walker->frames[i] = stack_frame(walker, code);
		walker->addresses[i] = code->position + !!(code->key & CODE_AT_RETURN) +
				       (mapping ? mapping->start - mapping->offset : 0);
	}
	return (struct stack){walker->frames, raw_stack.depth, raw_stack.end, walker->addresses};
}

size_t stack_last_unwound(const struct stack_walker *walker, const struct unwound_frame **frames)
{
	*frames = walker->unwound;
	return walker->unwound_count;
}

ptrdiff_t stack_last_spliced(const struct stack_walker *walker)
{
	return walker->spliced;
}

bool stack_is_late_mark(const struct stack_walker *walker, const struct code_position *code)
{
	return code_position_image(code) == walker->late;
}
