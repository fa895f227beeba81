/* The general path of a step, for the rules and frames that step_plain() cannot handle. */
#include "session/unwind/rules/step.h"

/* Compilers do not update the CFI when an epilogue pops a register, so its rule still names a slot
 * below the stack pointer. That slot was not copied, unless a signal came. Then x86-64's red zone
 * has preserved it, but AArch64 has no red zone. */
static bool was_popped(const struct frame_state *state, uint64_t slot)
{
	return state->interrupted && slot < frame_state_sp(state) &&
	       (state->arch->link_register || !frame_state_bytes(state, slot, WORD_SIZE));
}

static bool read_slot(const struct recovery *recovery, struct frame_state *state, uint64_t slot,
		      uint64_t *value)
{
	const struct arch *arch = state->arch;

	if (!was_popped(state, slot))
		return frame_state_read(state, slot, WORD_SIZE, value);
	if (recovery->target == arch->return_address && !arch->link_register)
		return false;
	return frame_state_register(state, recovery->target, value);
}

/* `cfa` is NULL while the CFA itself is recovered. */
static bool recover(const struct recovery *recovery, struct frame_state *state, const uint64_t *cfa,
		    uint64_t *value)
{
	switch (recovery->kind) {
	case RECOVER_AT_CFA:
		return cfa && read_slot(recovery, state, *cfa + recovery->offset, value);
	case RECOVER_CFA:
		*value = cfa ? *cfa + recovery->offset : 0;
		return cfa;
	case RECOVER_REGISTER:
		if (!frame_state_register(state, recovery->source, value))
			return false;
		*value += recovery->offset;
		return true;
	case RECOVER_AT_EXPRESSION:
		return expression_evaluate(recovery->expression, state, cfa, value) &&
		       read_slot(recovery, state, *value, value);
	case RECOVER_EXPRESSION:
		return expression_evaluate(recovery->expression, state, cfa, value);
	default:
		return false;
	}
}

static const struct recovery *find_recovery(const struct rule *rule, unsigned target)
{
	for (size_t i = 0; i < rule->count; i++) {
		if (rule->registers[i].target == target)
			return &rule->registers[i];
	}
	return NULL;
}

/* Finds the CFA without the stack pointer, in a function that keeps a frame record. The frame
 * pointer is the record's address, and the rule gives the record's distance from the CFA. */
static bool cfa_from_frame_record(const struct rule *rule, const struct frame_state *state,
				  uint64_t *cfa)
{
	const struct recovery *record = find_recovery(rule, state->arch->frame_pointer);

	/* A derived rule would count from the frame pointer if the function had set it. */
	if (rule->flags & RULE_GUESS || !record || record->kind != RECOVER_AT_CFA ||
	    rule->return_address.kind != RECOVER_AT_CFA ||
	    rule->return_address.offset != (int64_t)record->offset + WORD_SIZE ||
	    !frame_state_register(state, record->target, cfa))
		return false;
	*cfa -= record->offset;
	return *cfa - rule->cfa.offset >= frame_state_sp(state);
}

static bool find_cfa(const struct rule *rule, struct frame_state *state, uint64_t *cfa)
{
	if (!state->sp_is_bound)
		return recover(&rule->cfa, state, NULL, cfa);
	/* An interpreter's rule may read the CFA from its frame, and so need no stack pointer. */
	uint32_t known = state->known;

	state->known &= ~register_bit(state->arch->stack_pointer);
	bool is_found = recover(&rule->cfa, state, NULL, cfa);

	state->known = known;
	return is_found || cfa_from_frame_record(rule, state, cfa);
}

/* In a realigned frame, GCC's CFI says that the frame pointer is saved at the address that it
 * holds, even after the epilogue has restored it. A restored frame pointer shows by pointing
 * outside the frame. */
static bool is_restored_frame_pointer(const struct rule *rule, const struct recovery *recovery,
				      struct frame_state *state, uint64_t cfa)
{
	uint64_t slot;

	return state->interrupted && !(rule->flags & RULE_SIGNAL) &&
	       recovery->kind == RECOVER_AT_EXPRESSION &&
	       recovery->target == state->arch->frame_pointer &&
	       expression_evaluate(recovery->expression, state, &cfa, &slot) && slot >= cfa;
}

/* Whether a frame that has called keeps its own return address in a spare register. */
static bool returns_by_spare_register(const struct rule *rule, const struct frame_state *state)
{
	uint64_t address;

	return state->arch->link_register && rule->return_address.kind == RECOVER_REGISTER &&
	       rule->return_address.source != state->arch->return_address &&
	       frame_state_register(state, rule->return_address.source, &address) &&
	       (address & state->code_mask) != state->pc;
}

/* The stack pointer must rise, with two exceptions: a function may have used no stack, if it was
 * interrupted or has a link register, and a signal handler may run on another stack. */
static bool stack_shrinks(const struct rule *rule, const struct frame_state *state, uint64_t sp)
{
	if (sp == frame_state_sp(state))
		return (state->interrupted || returns_by_spare_register(rule, state)) &&
		       !(rule->flags & RULE_SIGNAL);
	return sp > frame_state_sp(state) || (rule->flags & RULE_SIGNAL && sp < state->stack_start);
}

/* On AArch64, HotSpot's interpreter builds a frame in the unused end of its caller's. The caller's
 * stack pointer, which it keeps as the CFA in a slot or a spare register, may then lie below the
 * frame. Such a caller goes by its frame pointer, so the end of the frame can stand in. */
static uint64_t above_shared_space(const struct rule *rule, struct frame_state *state, uint64_t cfa)
{
	const struct arch *arch = state->arch;
	uint64_t slot;

	if (!arch->link_register || rule->flags & RULE_SIGNAL ||
	    (rule->cfa.kind == RECOVER_REGISTER &&
	     (rule->cfa.source == arch->stack_pointer || rule->cfa.source == arch->frame_pointer)))
		return cfa;
	if (rule->return_address.kind == RECOVER_AT_EXPRESSION &&
	    expression_evaluate(rule->return_address.expression, state, &cfa, &slot))
		return max_u64(cfa, slot + WORD_SIZE);
	return max_u64(cfa, frame_state_sp(state));
}

enum step step_general(const struct rule *rule, struct frame_state *state)
{
	const struct recovery *sp_recovery = find_recovery(rule, state->arch->stack_pointer);
	uint64_t values[ARCH_MAX_REGISTERS], cfa, sp, pc;
	uint32_t recovered = 0;

	if (!find_cfa(rule, state, &cfa))
		return STEP_UNKNOWN;
	uint64_t end = above_shared_space(rule, state, cfa);

	sp = end;
	if (sp_recovery && !recover(sp_recovery, state, &cfa, &sp))
		return STEP_UNKNOWN;
	if (!stack_shrinks(rule, state, sp))
		return STEP_BACKWARDS;
	if (!recover(&rule->return_address, state, &cfa, &pc))
		return STEP_UNKNOWN;
	/* Every recovery reads the callee's registers, so no register is changed until all are
	 * computed. */
	for (size_t i = 0; i < rule->count; i++) {
		const struct recovery *recovery = &rule->registers[i];
		uint64_t *value = &values[recovery->target];

		if (is_restored_frame_pointer(rule, recovery, state, end)
			    ? frame_state_register(state, recovery->target, value)
			    : recover(recovery, state, &cfa, value))
			recovered |= register_bit(recovery->target);
	}
	for (uint32_t left = recovered; left; left &= left - 1)
		state->registers[__builtin_ctz(left)] = values[__builtin_ctz(left)];
	state->known = (state->known & rule->kept) | recovered;
	/* The spare register no longer has the caller's value. Since each step that uses no stack
	 * takes one away, such steps cannot go round in a circle. */
	if (sp == frame_state_sp(state) && rule->return_address.kind == RECOVER_REGISTER &&
	    !state->interrupted)
		state->known &= ~register_bit(rule->return_address.source);
	step_enter_caller(rule, state, sp, pc);
	return STEP_DONE;
}
