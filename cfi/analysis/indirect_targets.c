#include "cfi/analysis/indirect_targets.h"

#include <string.h>

#include "cfi/analysis/evidence.h"

#define MAX_CANDIDATES 12
/* A jump through a table outweighs any number of calls. A call outweighs any number of other
 * indirect jumps, which are mostly tail calls. */
#define TABLE_WEIGHT (UINT64_C(1) << 40)
#define CALL_WEIGHT (UINT64_C(1) << 20)
/* Guessing where a block starts must leave this many steps for the other blocks. */
#define SPARED_STEPS_PER_BYTE 4

/* The states in which a block may be entered. */
struct candidates {
	struct candidate {
		struct state state;
		uint64_t weight;
	} items[MAX_CANDIDATES];
	size_t count;
	bool keep_registers;
	bool lack_frame; /* some block uses its caller's frame in every one of them */
};

/* Adds a candidate, or adds to its weight. They stay in descending order of weight. */
static void propose(struct candidates *all, const struct state *state, uint64_t weight)
{
	size_t at = 0;

	while (at < all->count && memcmp(&all->items[at].state, state, sizeof(*state)) != 0)
		at++;
	if (at == MAX_CANDIDATES && weight <= all->items[--at].weight)
		return;
	if (at < all->count && !memcmp(&all->items[at].state, state, sizeof(*state)))
		weight += all->items[at].weight;
	all->count = max_u64(all->count, at + 1);
	for (; at && all->items[at - 1].weight < weight; at--)
		all->items[at] = all->items[at - 1];
	all->items[at] = (struct candidate){*state, weight};
}

/* Handlers run in the state of a call, and cases in that of an indirect jump. The parts of a
 * split function run in that of a jump out of the code, or of any instruction that a patch turns
 * into one. */
static void propose_from_last_walk(const struct flow *flow, struct candidates *all)
{
	for (size_t i = 0; i < flow->reached.count; i++) {
		const struct node *node = flow_reached(flow, flow->reached.items[i]);
		enum control control = node->instruction.control;

		if (control != CONTROL_CALL && control != CONTROL_INDIRECT &&
		    control != CONTROL_TABLE && (!flow->is_split || control == CONTROL_RETURN))
			continue;
		struct state state = *flow_state(flow, node);

		if (flow->first_call_builds_frame && !state_has_record(&flow->convention, &state))
			continue;
		state_generalize(&flow->convention, &state);
		propose(all, &state,
			control == CONTROL_TABLE  ? TABLE_WEIGHT
			: control == CONTROL_CALL ? CALL_WEIGHT
						  : 1);
	}
}

/* Whether an instruction of the last walk overlaps the start of another. */
static bool straddles_reached(const struct flow *flow)
{
	for (size_t i = 0; i < flow->reached.count; i++) {
		const struct node *node = flow_reached(flow, flow->reached.items[i]);

		/* A jump may skip a prefix. */
		for (size_t inside = 2; inside < node->instruction.length; inside++) {
			if (flow_reached(flow, node->offset + inside))
				return true;
		}
	}
	return false;
}

static uint32_t end_of_block(struct flow *flow, uint32_t offset)
{
	while (offset < flow->code.size && !flow_reached(flow, offset)) {
		const struct instruction *instruction = &flow_node(flow, offset)->instruction;

		offset += instruction->length;
		if (instruction->control >= CONTROL_JUMP || instruction->control == CONTROL_INVALID)
			break;
	}
	return offset;
}

static bool is_data(const struct flow *flow, const struct evidence *evidence)
{
	return evidence->meets_data || straddles_reached(flow);
}

static bool fits(const struct flow *flow, const struct candidates *all,
		 const struct evidence *evidence)
{
	return !flow->clashes && !evidence->returns_wrongly && !evidence->uses_callers_frame &&
	       !evidence->loses_return_address &&
	       !(all->keep_registers && evidence->loses_register) && flow->steps_left;
}

/* Walks the block from each candidate in turn, and keeps the first walk that fits. */
static bool try_block(struct flow *flow, uint32_t offset, struct candidates *all)
{
	bool all_borrow = true;

	for (size_t i = 0; i < all->count && flow->steps_left; i++) {
		struct evidence evidence = walk_for_evidence(flow, offset, &all->items[i].state);
		bool data = is_data(flow, &evidence);

		if (!data && fits(flow, all, &evidence))
			return true;
		flow_undo(flow);
		if (data)
			return false;
		all_borrow &= evidence.uses_callers_frame;
	}
	all->lack_frame |= all_borrow;
	return false;
}

/* Data that decodes as instructions hides where the next block begins. So each byte is tried, and
 * is accepted if its walk returns properly or joins known code. Returns `end` if none does. */
static uint32_t try_after_data(struct flow *flow, uint32_t offset, uint32_t end,
			       const struct candidates *all)
{
	const struct candidate *best = all->items;

	/* Compilers keep their data elsewhere, and code with a frame record needs no rule. */
	if (all->keep_registers || !best->weight ||
	    state_has_record(&flow->convention, &best->state))
		return end;
	while ((offset += flow->decoder->instruction_alignment) < min_u64(end, flow->code.size) &&
	       !flow_reached(flow, offset) &&
	       flow->steps_left > SPARED_STEPS_PER_BYTE * flow->code.size) {
		struct evidence evidence = walk_for_evidence(flow, offset, &best->state);

		if ((evidence.returns || flow->joins) && fits(flow, all, &evidence) &&
		    !is_data(flow, &evidence))
			return offset;
		flow_undo(flow);
	}
	return end;
}

/* Returns the offset from which to look for the next block. */
static uint32_t walk_block(struct flow *flow, uint32_t offset, struct candidates *all)
{
	if (!try_block(flow, offset, all))
		return try_after_data(flow, offset, end_of_block(flow, offset), all);
	propose_from_last_walk(flow, all);
	return offset;
}

bool walk_indirect_targets(struct flow *flow, const struct state *entry, bool keeps_registers)
{
	struct candidates all = {.keep_registers = keeps_registers};

	propose_from_last_walk(flow, &all);
	if (!flow->first_call_builds_frame)
		propose(&all, entry, 0);
	for (uint32_t offset = 0; offset < flow->code.size && all.count && flow->steps_left;) {
		const struct node *node = flow_node(flow, offset);
		enum control control = node->instruction.control;

		if (node->state == UNREACHED && flow_is_blank(flow, offset))
			offset += flow->decoder->instruction_alignment;
		else if (node->state != UNREACHED || control == CONTROL_PADDING ||
			 control == CONTROL_TRAP || control == CONTROL_INVALID || node->is_literal)
			offset += node->instruction.length;
		else
			offset = walk_block(flow, offset, &all);
	}
	return !all.lack_frame;
}
