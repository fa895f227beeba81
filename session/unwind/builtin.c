#include "session/unwind/builtin.h"

#include "session/image/code.h"
#include "session/unwind/frame_pointer.h"
#include "session/unwind/gap.h"
#include "session/unwind/link_register.h"
#include "session/unwind/rules/rule_cache.h"
#include "session/unwind/rules/sigframe.h"
#include "session/unwind/rules/step.h"
#include "session/unwind/shared_frame.h"
#include "session/unwind/state/call_site.h"
#include "session/unwind/state/interpreted.h"

/* A step returns this if the stack does not end. */
#define GOES_ON STACK_END_COUNT

enum {
	RECENT_STACKS = 16,
	MAX_RECENT_FRAMES = 64,
	MAX_JIT_FRAME = 1024,	/* of code that an interpreter calls directly */
	MAX_FRAME_GROWTH = 256, /* what generated code adds to a frame that it shares */
};

struct builtin {
	struct rule_cache cache;
	const struct rule *sigframe; /* may be NULL */
	struct table record_depths;  /* for frame_pointer_recover() */
	uint32_t sharing_runtimes;   /* see shared_frame.h */
	struct table shared_frames;
	struct table stubs; /* for link_register_recover() */
	struct recent_stack {
		size_t count;
		uint64_t frames[MAX_RECENT_FRAMES]; /* the stack pointers of its frames */
	} recent[RECENT_STACKS];
};

struct walk {
	struct builtin *builtin;
	const struct address_lookup *lookup;
	struct frame_state *state;
	const struct mapping *mapping; /* the mapping of the current frame */
	enum unwind_method method;     /* how the current frame was found */
	bool follows_gap;
	const struct read_stack *read_stack;
	bool has_guessed_pointer; /* so the caller is in doubt, which is shown as a gap */
};

struct builtin *builtin_create(const struct arch *arch)
{
	struct builtin *builtin = allocate(1, sizeof(*builtin));

	rule_cache_init(&builtin->cache, arch);
	builtin->sigframe = sigframe_rule(&builtin->cache.store);
	builtin->sharing_runtimes = runtimes_with_shared_frame();
	return builtin;
}

struct builtin *builtin_fork(const struct builtin *original)
{
	struct builtin *builtin = allocate(1, sizeof(*builtin));

	rule_cache_fork(&builtin->cache, &original->cache);
	builtin->sigframe = original->sigframe;
	builtin->sharing_runtimes = original->sharing_runtimes;
	return builtin;
}

void builtin_destroy(struct builtin *builtin)
{
	if (!builtin)
		return;
	rule_cache_deinit(&builtin->cache);
	table_deinit(&builtin->record_depths);
	table_deinit(&builtin->shared_frames);
	table_deinit(&builtin->stubs);
	free(builtin);
}

static bool at_sigframe(const struct walk *walk)
{
	return walk->builtin->sigframe && sigframe_find(walk->state);
}

static const struct rule *find_rule(const struct walk *walk)
{
	struct rule_cache *cache = &walk->builtin->cache;
	const struct mapping *mapping = walk->mapping;
	const struct rule *rule = cache->frame_pointer;

	if (mapping && mapping->image && mapping->kind != MAPPING_MEMORY)
		rule = rule_cache_get(cache, mapping->image,
				      mapping_position(mapping, frame_state_address(walk->state)),
				      walk->state->interrupted);
	/* Even if a signal trampoline has CFI, that CFI describes only the frame record. */
	if (rule->flags & (RULE_GUESS | RULE_SIGNAL) && at_sigframe(walk))
		return walk->builtin->sigframe;
	return rule;
}

/* Moves to the caller if the rule leads to code. */
ALWAYS_INLINE enum stack_end follow(struct walk *walk, const struct rule *rule)
{
	struct frame_state *state = walk->state;
	enum step step = step_by_rule(rule, state);

	if (step == STEP_UNKNOWN)
		return state->ran_out ? STACK_END_COPY : STACK_END_NO_RULE;
	if (step == STEP_BACKWARDS)
		return STACK_END_BAD_RETURN;
	walk->mapping = lookup_code(walk->lookup, frame_state_address(state));
	/* A signal trampoline follows no call, so it may be at the very start of its mapping. */
	if (!walk->mapping && at_sigframe(walk)) {
		state->interrupted = true;
		walk->mapping = lookup_code(walk->lookup, state->pc);
	}
	if (walk->mapping)
		return GOES_ON;
	return state->pc ? STACK_END_BAD_RETURN : STACK_END_NULL_RETURN;
}

/* The same for a rule that may be wrong. It could find some other pointer to code, so check that a
 * call precedes the address. */
static enum stack_end follow_and_check(struct walk *walk, const struct rule *rule)
{
	enum stack_end end = follow(walk, rule);
	const struct mapping *mapping = walk->mapping;

	if (end != GOES_ON || !mapping->image || mapping->kind == MAPPING_MEMORY ||
	    rule_cache_may_return_to(&walk->builtin->cache, mapping->image,
				     mapping_position(mapping, frame_state_address(walk->state))))
		return end;
	return at_sigframe(walk) ? GOES_ON : STACK_END_BAD_RETURN;
}

static enum stack_end follow_frame_pointer(struct walk *walk, bool is_kept)
{
	const struct frame_state *state = walk->state;
	const struct arch *arch = state->arch;
	struct pointer_step step = {.mapping = walk->mapping,
				    .address = frame_state_address(state),
				    .interrupted = state->interrupted,
				    .sp = frame_state_sp(state)};

	if (!frame_state_register(state, arch->frame_pointer, &step.fp))
		return state->ran_out ? STACK_END_COPY : STACK_END_NO_RULE;
	if (step.fp % WORD_SIZE || step.fp - step.sp > MAX_FRAME_SIZE)
		return STACK_END_NO_RULE;
	if (arch->link_register && frame_state_register(state, arch->return_address, &step.link))
		step.link &= state->code_mask;
	walk->method = FRAME_BY_POINTER;
	enum stack_end end = follow_and_check(walk, walk->builtin->cache.frame_pointer);

	walk->follows_gap =
		end == GOES_ON && !is_kept && step_skips_callers(walk->lookup, &step, state);
	return end == GOES_ON || end == STACK_END_COPY ? end : STACK_END_NO_RULE;
}

/* Whether the walk is in an interpreter's frame that holds an anchor, and that can be left. */
static bool holds_anchor(struct walk walk)
{
	struct frame_state state = *walk.state;
	uint64_t bottom = frame_state_sp(&state);

	walk.state = &state;
	if (follow_and_check(&walk, find_rule(&walk)) != GOES_ON)
		return false;
	for (size_t i = 0; i < walk.read_stack->runs.count; i++) {
		if (walk.read_stack->runs.items[i].anchor - bottom <
		    frame_state_sp(&state) - bottom)
			return true;
	}
	return false;
}

/* The same, trying for the frame pointer also each word that the callee has saved. */
static bool holds_anchor_by_any_pointer(const struct walk *walk, uint64_t callee_sp)
{
	struct frame_state *state = walk->state;
	unsigned pointer = state->arch->frame_pointer;

	for (uint64_t slot = frame_state_sp(state) - WORD_SIZE; !holds_anchor(*walk);) {
		slot -= WORD_SIZE;
		if (slot < callee_sp ||
		    !frame_state_read(state, slot, WORD_SIZE, &state->registers[pointer]))
			return false;
		state->known |= register_bit(pointer);
	}
	return true;
}

/* Moves to the caller that `site` returns to, if that is the interpreter's frame. The callee's
 * frame ends at `end` or, with a link register, anywhere above it. */
static bool try_interpreter(struct walk *walk, const struct call_site *site, uint64_t end)
{
	struct frame_state *state = walk->state, caller = *state;
	const struct arch *arch = state->arch;
	uint64_t callee_sp = frame_state_sp(state);
	struct walk found = *walk;

	found.state = &caller;
	found.method = FRAME_BY_CODE;
	found.mapping = site->mapping;
	caller.pc = site->return_address;
	caller.interrupted = false;
	caller.registers[arch->stack_pointer] = end;
	caller.sp_is_bound = arch->link_register;
	/* A saved link register is part of a frame record, and the caller's frame is found by that.
	 */
	if (arch->link_register && end > callee_sp &&
	    !frame_state_read(&caller, end - 2 * WORD_SIZE, WORD_SIZE,
			      &caller.registers[arch->frame_pointer]))
		return false;
	if (arch->link_register ? !holds_anchor(found)
				: !holds_anchor_by_any_pointer(&found, callee_sp))
		return false;
	*state = caller;
	found.state = state;
	*walk = found;
	return true;
}

/* The JIT of an interpreter whose frames were read may have no rules and no frame pointer. So this
 * searches the link register and the stack for the return address of the interpreter's call.
 */
static bool return_to_interpreter(struct walk *walk)
{
	/* A compiler moves parts of the interpreter out of its symbol, so any of its file will do.
	 */
	const struct mapping *interpreter =
		lookup_code(walk->lookup, walk->read_stack->head.interpreter);
	struct frame_state *state = walk->state;
	const struct arch *arch = state->arch;
	uint64_t sp = frame_state_sp(state), link;
	struct call_site site;

	if (arch->link_register && state->interrupted &&
	    frame_state_register(state, arch->return_address, &link)) {
		site = call_site_before(arch, walk->lookup, link & state->code_mask);
		if (site.kind != CALL_NONE && site.mapping == interpreter &&
		    try_interpreter(walk, &site, sp))
			return true;
	}
	for (uint64_t slot = sp;
	     call_site_find(walk->lookup, state, &slot, sp + MAX_JIT_FRAME, &site);
	     slot += WORD_SIZE) {
		if (site.mapping == interpreter && try_interpreter(walk, &site, slot + WORD_SIZE))
			return true;
	}
	return false;
}

static bool is_in_nameless_code(const struct walk *walk)
{
	if (!mapping_is_unnamed_code(walk->mapping))
		return false;
	uint64_t position = mapping_position(walk->mapping, frame_state_address(walk->state));
	struct symbol symbol;

	return !image_symbol_bounds(
		image_in_process(walk->mapping->image, walk->lookup->process->pid, position),
		position, &symbol);
}

static bool is_in_named_jit_code(const struct walk *walk)
{
	const struct mapping *mapping = walk->mapping;

	return mapping && mapping->image &&
	       (mapping_is_unnamed_code(mapping) ? !is_in_nameless_code(walk)
						 : image_is_jit(mapping->image));
}

/* Depending on how the runtime was built, its code keeps the interpreter's stack pointer, or takes
 * some more of the stack. */
static bool leave_shared_frame(struct walk *walk)
{
	struct builtin *builtin = walk->builtin;
	const struct process *process = walk->lookup->process;

	if (!(process->runtimes & builtin->sharing_runtimes) || !is_in_named_jit_code(walk))
		return false;
	const struct rule *rule =
		shared_frame_rule(&builtin->shared_frames, &builtin->cache, process);
	const struct mapping *mapping = walk->mapping;
	struct frame_state before = *walk->state;

	for (uint64_t growth = 0; rule && growth <= MAX_FRAME_GROWTH; growth += 2 * WORD_SIZE) {
		walk->state->registers[before.arch->stack_pointer] += growth;
		if (follow_and_check(walk, rule) == GOES_ON && !is_in_named_jit_code(walk))
			return true;
		*walk->state = before;
		walk->mapping = mapping;
	}
	return false;
}

/* A JIT may dump other bytes than it runs. So if a rule derived from them fails, the step is undone
 * and the frame pointer is tried. */
static enum stack_end follow_guess(struct walk *walk, const struct rule *rule)
{
	const struct rule_cache *cache = &walk->builtin->cache;

	if (walk->read_stack && is_in_nameless_code(walk) && return_to_interpreter(walk))
		return GOES_ON;
	if (leave_shared_frame(walk))
		return GOES_ON;
	if (rule != cache->frame_pointer && rule != cache->kept_frame_pointer) {
		const struct mapping *mapping = walk->mapping;
		struct frame_state before = *walk->state;
		enum stack_end by_rule = follow_and_check(walk, rule);

		if (by_rule == GOES_ON || by_rule == STACK_END_COPY)
			return by_rule;
		*walk->state = before;
		walk->mapping = mapping;
	}
	/* The rule could not be used, but it shows that the frame pointer is an outer function's.
	 */
	bool skips = walk->state->sp_is_bound && rule->cfa.kind == RECOVER_REGISTER &&
		     rule->cfa.source == walk->state->arch->stack_pointer;
	enum stack_end end = follow_frame_pointer(walk, rule == cache->kept_frame_pointer);

	walk->follows_gap |= skips;
	return end;
}

static enum stack_end leave_frame(struct walk *walk, const struct rule *rule)
{
	if (rule->flags & RULE_OUTERMOST)
		return STACK_END_NO_CALLER;
	walk->follows_gap = false;
	walk->method = rule->flags & RULE_SIGNAL  ? FRAME_BY_SIGNAL
		       : rule->flags & RULE_GUESS ? FRAME_BY_CODE
						  : FRAME_BY_CFI;
	return rule->flags & RULE_GUESS ? follow_guess(walk, rule) : follow(walk, rule);
}

static void describe_frame(const struct walk *walk, const struct rule *rule,
			   struct unwound_frame *frame)
{
	/* The byte before a signal's trampoline belongs to other code. */
	const struct mapping *trampoline =
		rule->flags & RULE_SIGNAL ? lookup_code(walk->lookup, walk->state->pc) : NULL;

	frame->address = trampoline ? walk->state->pc : frame_state_address(walk->state);
	frame->mapping = trampoline ? trampoline : walk->mapping;
	frame->sp = frame_state_sp(walk->state);
	frame->method = walk->method;
	frame->follows_gap = walk->follows_gap;
	frame->values = (struct frame_values){0};
}

/* Each step reads memory at an address that the previous step found, so cache misses cannot
 * overlap. But the frames are probably where they were in the last sample of this stack, so
 * prefetch all of those. */
static struct recent_stack *prefetch_frames(struct builtin *builtin,
					    const struct frame_state *state)
{
	struct recent_stack *last =
		&builtin->recent[hash_pair(state->stack_start >> 20, 0) % RECENT_STACKS];

	for (size_t at = 0; at < min_u64(state->stack.size, 8 * CACHE_LINE); at += CACHE_LINE)
		__builtin_prefetch(state->stack.data + at);
	for (size_t i = 0; i < last->count; i++)
		__builtin_prefetch(
			frame_state_bytes(state, last->frames[i] - WORD_SIZE, WORD_SIZE));
	last->count = 0;
	return last;
}

static bool step_on_trial(const void *context, const struct mapping **mapping,
			  struct frame_state *state)
{
	struct walk walk = *(const struct walk *)context;

	walk.state = state;
	walk.mapping = *mapping;
	bool goes_on = leave_frame(&walk, find_rule(&walk)) == GOES_ON;

	*mapping = walk.mapping;
	return goes_on;
}

/* For a stack that was recorded without the frame pointer. Returns whether it is still missing. */
static bool supply_frame_pointer(struct walk *walk, const struct rule *rule)
{
	struct frame_state *state = walk->state;

	if (state->known & register_bit(state->arch->frame_pointer))
		return false;
	if (!rule_needs_frame_pointer(state->arch, rule))
		return true;
	walk->has_guessed_pointer = !frame_pointer_recover(
		&walk->builtin->record_depths, walk->lookup,
		&(struct trial_walker){step_on_trial, walk}, walk->mapping, state);
	return false;
}

/* For a stack that was recorded without the link register. Returns the rule to follow. */
static const struct rule *supply_link_register(struct walk *walk, const struct rule *rule)
{
	if (!link_register_is_missing(rule, walk->state) ||
	    link_register_recover(&walk->builtin->stubs, &walk->builtin->record_depths,
				  walk->lookup, &(struct trial_walker){step_on_trial, walk},
				  walk->mapping, walk->state))
		return rule;
	walk->has_guessed_pointer = true;
	return walk->builtin->cache.frame_pointer;
}

size_t builtin_unwind(struct builtin *builtin, const struct unwind_input *input,
		      struct frame_state *state, struct unwound_frame *frames, size_t capacity,
		      enum stack_end *end)
{
	const struct address_lookup *lookup = &input->lookup;
	struct walk walk = {builtin,
			    lookup,
			    state,
			    lookup_mapping(lookup, state->pc),
			    FRAME_SAMPLED,
			    false,
			    input->read_stack,
			    false};
	struct recent_stack *recent_stack = prefetch_frames(builtin, state);
	bool lacks_frame_pointer = true;
	enum stack_end reason;
	size_t count = 0;

	do {
		const struct rule *rule = find_rule(&walk);
		struct unwound_frame *frame = &frames[count++];

		if (count == 1)
			rule = supply_link_register(&walk, rule);
		lacks_frame_pointer = lacks_frame_pointer && supply_frame_pointer(&walk, rule);
		describe_frame(&walk, rule, frame);
		const struct interpreter *interpreter =
			interpreters_at(&lookup->process->interpreters, frame->address);

		if (interpreter)
			frame->values = read_frame_values(interpreter, state);
		reason = leave_frame(&walk, rule);
		walk.follows_gap |= walk.has_guessed_pointer;
		walk.has_guessed_pointer = false;
		if (recent_stack->count < MAX_RECENT_FRAMES)
			recent_stack->frames[recent_stack->count++] = frame_state_sp(state);
	} while (reason == GOES_ON && count < capacity);
	*end = reason == GOES_ON ? STACK_END_LIMIT : reason;
	return count;
}

struct rule_cache *builtin_rules(struct builtin *builtin)
{
	return &builtin->cache;
}
