/* Applies a rule. The usual case is inline, because it runs for nearly every frame. */
#ifndef SESSION_UNWIND_RULES_STEP_H
#define SESSION_UNWIND_RULES_STEP_H

#include "session/unwind/rules/rule.h"

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

enum step {
	STEP_DONE,
	STEP_UNKNOWN, /* the rule needs a register or a part of the stack that is not there */
	STEP_BACKWARDS,
};

enum step step_general(const struct rule *rule, struct frame_state *state);

static inline void step_enter_caller(const struct rule *rule, struct frame_state *state,
				     uint64_t sp, uint64_t pc)
{
	const struct arch *arch = state->arch;

	state->registers[arch->stack_pointer] = sp;
	state->known |= register_bit(arch->stack_pointer);
	state->pc = pc & state->code_mask;
	state->interrupted = rule->flags & RULE_SIGNAL;
	state->sp_is_bound = rule->flags & RULE_SP_IS_BOUND;
	/* Without a link register this column is the program counter, which expressions read. */
	if (!arch->link_register) {
		state->registers[arch->return_address] = pc;
		state->known |= register_bit(arch->return_address);
	}
}

/* The fast path. Returns false, and changes nothing, unless all slots lie in the frame and in the
 * copied stack. */
ALWAYS_INLINE bool step_plain(const struct rule *rule, struct frame_state *state)
{
	uint64_t cfa;

	if (state->sp_is_bound || !frame_state_register(state, rule->cfa.source, &cfa))
		return false;
	cfa += rule->cfa.offset;
	const uint8_t *slots = frame_state_bytes(state, cfa - rule->depth, rule->depth);

	if (!slots || cfa < rule->depth || cfa - rule->depth < frame_state_sp(state))
		return false;
	const uint8_t *top = slots + rule->depth;
	const struct recovery *saved = rule->registers, *end = saved + rule->count;
	bool swap = state->swap;

	for (; saved < end; saved++)
		state->registers[saved->target] = load_word(top + saved->offset, swap);
	state->known = (state->known & rule->kept) | rule->saved;
	step_enter_caller(rule, state, cfa, load_word(top + rule->return_address.offset, swap));
	return true;
}

/* Turns `state` into the caller's state, without checking the new pc. A failure changes only
 * `ran_out`. */
ALWAYS_INLINE enum step step_by_rule(const struct rule *rule, struct frame_state *state)
{
	if (rule->flags & RULE_PLAIN && step_plain(rule, state))
		return STEP_DONE;
	return step_general(rule, state);
}

#endif
