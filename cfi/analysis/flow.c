#include "cfi/analysis/flow.h"

#include <string.h>

/* Compiled code takes less than one step for each byte. */
#define STEPS_PER_BYTE 16
#define MAX_STATES (1u << 19)
/* Alignment needs fewer instructions than this. */
#define MAX_PADDING 64
/* For the first guess at the number of nodes. */
#define BYTES_PER_NODE 4
#define MAX_FIRST_NODES (1u << 16)

bool flow_init(struct flow *flow, const struct decoder *decoder,
	       const struct convention *convention, struct span code)
{
	size_t node_count = min_u64(code.size / BYTES_PER_NODE + 1, MAX_FIRST_NODES);

	*flow = (struct flow){
		.decoder = decoder,
		.convention = *convention,
		.code = code,
		.index = calloc(code.size + 1, sizeof(*flow->index)),
		.decoded = calloc(code.size / 64 + 1, sizeof(*flow->decoded)),
		.reached = {malloc(node_count * sizeof(uint32_t)), 0, node_count},
		.nodes = {malloc(node_count * sizeof(struct node)), 0, node_count},
		.steps_left = STEPS_PER_BYTE * ((uint64_t)code.size + MAX_PADDING),
	};
	if (flow->index && flow->decoded && flow->reached.items && flow->nodes.items &&
	    array_try_push(&flow->states, (struct state){0}))
		return true;
	flow_deinit(flow);
	return false;
}

void flow_deinit(struct flow *flow)
{
	free(flow->index);
	free(flow->decoded);
	free(flow->nodes.items);
	free(flow->states.items);
	free(flow->queue.items);
	free(flow->doubtful_calls.items);
	free(flow->reached.items);
}

/* Takes the result of growing an array, and stops the analysis if that failed. */
static bool had_memory(struct flow *flow, bool grew)
{
	if (!grew) {
		flow->out_of_memory = true;
		flow->steps_left = 0;
	}
	return grew;
}

inline struct node *flow_add_node(struct flow *flow, uint32_t offset)
{
	if (!had_memory(flow, array_try_reserve(&flow->nodes))) {
		flow->spare_node = (struct node){.instruction.length = 1, .offset = offset};
		return &flow->spare_node;
	}
	struct node *node = &flow->nodes.items[flow->nodes.count++];

	flow->index[offset] = flow->nodes.count;
	flow->decoded[offset / 64] |= UINT64_C(1) << offset % 64;
	node->offset = offset;
	node->state = UNREACHED;
	node->is_target = node->is_literal = node->is_queued = false;
	flow->decoder->decode(flow->code, offset, &node->instruction);
	return node;
}

static uint64_t end_of(const struct node *node)
{
	return node->offset + node->instruction.length;
}

/* UINT64_MAX if the instruction has no target inside the code. */
static uint64_t target_of(const struct flow *flow, const struct node *node)
{
	struct cold_part cold = flow->cold_part;

	if (!node->instruction.has_target ||
	    (node->instruction.may_be_unfilled && flow->may_be_unlinked))
		return UINT64_MAX;
	uint64_t target = end_of(node) + node->instruction.target +
			  (node->offset >= cold.offset ? cold.shift : 0);

	if (target - cold.shift >= cold.offset && target - cold.shift < flow->code.size)
		return target - cold.shift;
	return target < cold.warm_size ? target : UINT64_MAX;
}

/* Data among the code may add a false target or hide a true one. That changes only the order in
 * which a walk proceeds. */
bool flow_mark_targets(struct flow *flow)
{
	bool enters_cold_part = false;

	for (uint64_t offset = 0; offset < flow->code.size;) {
		if (flow_is_blank(flow, offset)) {
			offset += flow->decoder->instruction_alignment;
			continue;
		}
		const struct node *node = flow_node(flow, offset);

		offset = end_of(node);
		if ((!node->instruction.has_target && !node->instruction.loads_literal) ||
		    node->is_literal)
			continue;
		uint64_t target = target_of(flow, node),
			 literal = offset + node->instruction.target;

		if (target == UINT64_MAX) {
			if (node->instruction.loads_literal && literal < flow->code.size)
				flow_node(flow, literal)->is_literal = true;
			continue;
		}
		enters_cold_part |= node->offset < flow->cold_part.offset &&
				    target >= flow->cold_part.offset &&
				    node->instruction.control != CONTROL_CALL;
		flow_node(flow, target)->is_target = true;
	}
	return enters_cold_part;
}

/* Returns the index of a state, which is `likely` if that one is equal. */
static uint32_t add_state(struct flow *flow, const struct state *state, uint32_t likely)
{
	if (likely != UNREACHED && !memcmp(state, &flow->states.items[likely], sizeof(*state)))
		return likely;
	if (flow->states.count == MAX_STATES)
		flow->steps_left = 0;
	else
		had_memory(flow, array_try_push(&flow->states, *state));
	return flow->states.count - 1;
}

/* Gives a state to an instruction that had none. Returns false if memory has run out. */
static inline bool reach(struct flow *flow, struct node *node, uint32_t state)
{
	if (flow->out_of_memory || !had_memory(flow, array_try_push(&flow->reached, node->offset)))
		return false;
	node->walk = flow->walk;
	node->state = state;
	return true;
}

/* Control reaches an offset in a state. The instruction there is queued if its state changes. */
static void arrive(struct flow *flow, uint64_t offset, uint32_t state)
{
	if (offset >= flow->code.size || state == UNREACHED)
		return;
	struct node *node = flow_node(flow, offset);
	uint32_t old_state = node->state;

	if (old_state == UNREACHED) {
		if (!reach(flow, node, state))
			return;
	} else if (flow->convention.hints.paths_agree) {
		return;
	} else if (node->walk != flow->walk) {
		flow->joins = true;
		flow->clashes |= states_clash(&flow->convention, flow_state(flow, node),
					      &flow->states.items[state]);
		return;
	} else if (node->state != state) {
		struct state met = *flow_state(flow, node);

		state_meet(&met, &flow->states.items[state]);
		state = add_state(flow, &met, node->state);
	}
	if (old_state != state && !node->is_queued)
		node->is_queued = had_memory(flow, array_try_push(&flow->queue, offset));
	node->state = state;
}

/* The first instruction from an offset on that does something or is jumped to; NULL at the end. */
static const struct node *skip_padding(struct flow *flow, uint64_t offset)
{
	for (size_t i = 0; offset < flow->code.size; i++) {
		const struct node *node = flow_node(flow, offset);

		if (node->instruction.control != CONTROL_PADDING || node->is_target ||
		    i == MAX_PADDING)
			return node;
		offset = end_of(node);
	}
	return NULL;
}

static uint32_t apply_to_state(struct flow *flow, const struct node *node)
{
	const struct convention *convention = &flow->convention;
	const struct instruction *instruction = &node->instruction;
	const struct state *before = flow_state(flow, node);
	bool is_call = instruction->control == CONTROL_CALL;

	if (flow->idiom && (instruction->effect_count || is_call)) {
		const struct state *after = flow->idiom(flow->context, node, before);

		if (after)
			return after == before ? node->state : add_state(flow, after, node->state);
	}
	bool builds_frame =
		is_call && flow->first_call_builds_frame && state_is_frameless(convention, before);

	if (!builds_frame && !state_is_changed_by(convention, instruction, before))
		return node->state;
	struct state state = builds_frame ? state_in_built_frame(convention) : *before;

	/* The loop that probes a large frame ends when the stack pointer has reached its goal. */
	if (instruction->control == CONTROL_BRANCH_UNEQUAL && state.compared &&
	    is_on_stack(state.registers[state.compared - 1]))
		state.registers[convention->sp] = state.registers[state.compared - 1];
	state_apply(convention, instruction, &state);
	return add_state(flow, &state, node->state);
}

/* Kept out of line, so that flow_state_after() is small enough to be inlined. */
static __attribute__((noinline)) uint32_t follow_effects(struct flow *flow, const struct node *node)
{
	uint32_t after = apply_to_state(flow, node);

	if (flow->stops_at_frame &&
	    state_has_record(&flow->convention, &flow->states.items[after]) &&
	    !state_has_record(&flow->convention, flow_state(flow, node)))
		return UNREACHED;
	return after;
}

/* A quick test for most instructions: they only move unknown values between unknown locations. */
static inline bool is_idle(const struct convention *convention,
			   const struct instruction *instruction, const struct state *before)
{
	const struct effect *effect = instruction->effects;
	uint32_t written = instruction->clobbers;

	if (instruction->effect_count > 1 || instruction->control == CONTROL_CALL ||
	    before->compared)
		return false;
	if (!instruction->effect_count)
		return !state_knows_any(before, written);
	if (effect->kind > EFFECT_STORE || before->registers[effect->base].origin)
		return false;
	if (effect->kind == EFFECT_STORE)
		return !state_knows_any(before, written);
	return effect->value != convention->sp && effect->value != convention->fp &&
	       !state_knows_any(before, written | 1u << effect->value);
}

inline uint32_t flow_state_after(struct flow *flow, const struct node *node)
{
	if (is_idle(&flow->convention, &node->instruction, flow_state(flow, node)))
		return node->state;
	return follow_effects(flow, node);
}

/* A call may never return. What follows it is then data, or a block that only jumps lead to. Such
 * a call is put off until the jumps have given that block its state. */
static void pass_call(struct flow *flow, uint32_t offset, uint64_t end)
{
	const struct node *next = skip_padding(flow, end);

	if (!next || next->instruction.control == CONTROL_INVALID || next->is_literal)
		return;
	if (next->is_target)
		had_memory(flow, array_try_push(&flow->doubtful_calls, offset));
	else
		arrive(flow, end, flow_state_after(flow, flow_node(flow, offset)));
}

/* The call is taken to return unless that contradicts the state of the code after it. */
static void pass_doubtful_call(struct flow *flow, uint32_t offset)
{
	const struct node *call = flow_node(flow, offset);
	uint32_t after = flow_state_after(flow, call);
	uint64_t end = end_of(call);
	const struct node *next = skip_padding(flow, end);

	if (next->state == UNREACHED ||
	    !states_clash(&flow->convention, flow_state(flow, next), &flow->states.items[after]))
		arrive(flow, end, after);
}

/* A jump that leaves the function with its frame in place is no tail call. */
static bool enters_veneer(const struct flow *flow, const struct node *node)
{
	return node->instruction.may_come_back && target_of(flow, node) == UINT64_MAX &&
	       !state_is_frameless(&flow->convention, flow_state(flow, node));
}

/* Follows the code from an instruction for as long as it falls through to one that is new. Only the
 * other successors need to pass through the queue. */
static void step(struct flow *flow, const struct node *node)
{
	for (;;) {
		enum control control = node->instruction.control;
		uint64_t end = end_of(node);
		uint32_t after;

		if (control == CONTROL_NEXT || control == CONTROL_PADDING) {
			after = flow_state_after(flow, node);
		} else if (control == CONTROL_BRANCH || control == CONTROL_BRANCH_UNEQUAL) {
			after = flow_state_after(flow, node);
			arrive(flow, target_of(flow, node), node->state);
		} else {
			if (control == CONTROL_CALL || enters_veneer(flow, node))
				pass_call(flow, node->offset, end);
			else if (control == CONTROL_JUMP)
				arrive(flow, target_of(flow, node), node->state);
			return;
		}
		if (end >= flow->code.size || after == UNREACHED)
			return;
		struct node *next = flow_node(flow, end);

		if (next->state != UNREACHED) {
			arrive(flow, end, after);
			return;
		}
		if (!flow->steps_left || !reach(flow, next, after))
			return;
		flow->steps_left--;
		node = next;
	}
}

void flow_walk(struct flow *flow, uint32_t offset, const struct state *state)
{
	size_t calls_passed = 0;

	flow->walk++;
	flow->joins = flow->clashes = false;
	flow->queue.count = flow->doubtful_calls.count = flow->reached.count = 0;
	arrive(flow, offset, add_state(flow, state, flow->states.count - 1));
	while (flow->steps_left &&
	       (flow->queue.count || calls_passed < flow->doubtful_calls.count)) {
		flow->steps_left--;
		if (!flow->queue.count) {
			pass_doubtful_call(flow, flow->doubtful_calls.items[calls_passed++]);
			continue;
		}
		struct node *node = flow_node(flow, flow->queue.items[--flow->queue.count]);

		node->is_queued = false;
		step(flow, node);
	}
}

void flow_undo(struct flow *flow)
{
	for (size_t i = 0; i < flow->reached.count; i++)
		flow_node(flow, flow->reached.items[i])->state = UNREACHED;
	flow->reached.count = 0;
}
