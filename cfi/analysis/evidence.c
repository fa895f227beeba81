#include "cfi/analysis/evidence.h"

/* Where a return takes its address from a register, a function that pops its arguments has done so
 * before it returns. */
static bool can_return(const struct flow *flow, const struct state *state)
{
	const struct convention *convention = &flow->convention;
	struct value sp = state->registers[convention->sp];

	if (!convention->arch->link_register)
		return same_value(sp, state->slots[RETURN_COLUMN]);
	return (!sp.offset || (sp.offset > 0 && flow->may_pop_arguments)) &&
	       state_register_with(convention, state, RETURN_COLUMN) != NO_REGISTER;
}

static void weigh_return(const struct flow *flow, const struct state *state,
			 struct evidence *evidence)
{
	const struct convention *convention = &flow->convention;
	struct value sp = state->registers[convention->sp];

	if (sp.origin != ORIGIN_CFA)
		return;
	if (can_return(flow, state)) {
		evidence->returns = true;
		return;
	}
	int32_t excess = sp.offset + convention->entry_depth;

	evidence->excess = evidence->returns_wrongly && evidence->excess != excess ? -1 : excess;
	evidence->returns_wrongly = true;
}

/* A pop is one or more loads from the stack, and then a move of the stack pointer. */
static void weigh_pops(const struct convention *convention, const struct instruction *instruction,
		       struct value sp, struct evidence *evidence)
{
	if (instruction->effect_count < 2 || sp.origin != ORIGIN_CFA ||
	    sp.offset < -convention->entry_depth)
		return;
	for (size_t i = 0; i + 1 < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind != EFFECT_LOAD || effect->base != convention->sp)
			continue;
		for (unsigned column = RETURN_COLUMN + 1; column < convention->column_count;
		     column++) {
			if (effect->value == convention->columns[column])
				evidence->popped[column] = cfa_plus(sp.offset + effect->offset);
		}
	}
}

static void weigh_state(const struct convention *convention, const struct state *state,
			struct evidence *evidence)
{
	evidence->has_record |= state_has_record(convention, state);
	evidence->saves_frame_pointer |= state->slots[convention->fp_column].origin == ORIGIN_CFA;
	for (unsigned column = RETURN_COLUMN + 1;
	     column < convention->column_count && !evidence->loses_register; column++)
		evidence->loses_register = state_has_lost(convention, state, column);
}

static void weigh_call(const struct flow *flow, const struct state *state,
		       struct evidence *evidence)
{
	const struct convention *convention = &flow->convention;
	struct value sp = state->registers[convention->sp];

	evidence->loses_return_address |= !state->slots[RETURN_COLUMN].origin &&
					  state_holds(convention, state, RETURN_COLUMN);
	if (sp.origin != ORIGIN_CFA)
		return;
	evidence->calls_frameless |= state_is_frameless(convention, state);
	evidence->calls_misaligned |= sp.offset % flow->decoder->call_alignment != 0;
}

static void weigh_instruction(const struct flow *flow, const struct node *node,
			      struct evidence *evidence)
{
	const struct convention *convention = &flow->convention;
	const struct state *state = flow_state(flow, node);
	enum control control = node->instruction.control;

	evidence->uses_callers_frame |= node->instruction.uses_frame &&
					state_holds(convention, state, convention->fp_column);
	if (control == CONTROL_NEXT) {
		weigh_pops(convention, &node->instruction, state->registers[convention->sp],
			   evidence);
		return;
	}
	evidence->transfers_control |= control >= CONTROL_CALL;
	evidence->meets_data |= control == CONTROL_INVALID;
	evidence->branches_before_call |=
		(control == CONTROL_BRANCH || control == CONTROL_BRANCH_UNEQUAL) &&
		!state->has_called;
	if (control == CONTROL_RETURN)
		weigh_return(flow, state, evidence);
	else if (control == CONTROL_CALL)
		weigh_call(flow, state, evidence);
}

struct evidence walk_for_evidence(struct flow *flow, uint32_t offset, const struct state *state)
{
	struct evidence evidence = {0};
	uint32_t weighed = UNREACHED;

	flow_walk(flow, offset, state);
	for (size_t i = 0; i < flow->reached.count && !flow->out_of_memory; i++) {
		const struct node *node = flow_reached(flow, flow->reached.items[i]);

		if (node->state != weighed)
			weigh_state(&flow->convention, flow_state(flow, node), &evidence);
		weighed = node->state;
		weigh_instruction(flow, node, &evidence);
	}
	return evidence;
}
