#include "cfi/hinted.h"

#include <errno.h>
#include <string.h>

#include "cfi/decoders.h"

/* No architecture has a longer instruction. */
#define MAX_LENGTH 15

int hinted_init(struct flow *flow, const struct convention *convention, struct span code)
{
	const struct decoder *decoder = decoder_for(convention->arch);

	if (!decoder)
		return -ENOTSUP;
	return code.size <= INT32_MAX && flow_init(flow, decoder, convention, code) ? 0 : -ENOMEM;
}

void hinted_walk(struct flow *flow, size_t offset, const struct state *state)
{
	if (offset < flow->code.size && offset % flow->decoder->instruction_alignment == 0 &&
	    !flow_reached(flow, offset))
		flow_walk(flow, offset, state);
}

static inline const struct node *instruction_at(const struct flow *flow, size_t offset)
{
	const struct node *node = flow_reached(flow, offset);

	return node && node->instruction.control != CONTROL_INVALID ? node : NULL;
}

size_t hinted_next_gap(const struct flow *flow, size_t offset)
{
	size_t gap = offset;

	for (size_t at = offset - min_u64(offset, MAX_LENGTH); at <= gap && at < flow->code.size;) {
		/* The lowest bit is that of `at`, and the next one that is set is where to go on.
		 */
		uint64_t ahead = flow->decoded[at / 64] >> at % 64;
		const struct node *node = ahead & 1 ? instruction_at(flow, at) : NULL;

		if (node)
			gap = max_u64(gap, at + node->instruction.length);
		at += ahead >> 1 ? 1 + (size_t)__builtin_ctzll(ahead >> 1) : 64 - at % 64;
	}
	return min_u64(gap, flow->code.size);
}

struct rule_pass {
	struct flow *flow;
	rule_visitor *visit;
	void *context;
	const struct node *node;  /* the latest instruction */
	uint32_t end;		  /* of that instruction */
	uint32_t state;		  /* the latest one */
	struct derived_rule rule; /* that state's, unless it is UNREACHED */
};

static void change_state(struct rule_pass *pass, uint32_t offset, uint32_t state)
{
	uint32_t previous = pass->state;

	pass->state = state;
	if (state == UNREACHED) {
		pass->visit(pass->context, offset, NULL);
		return;
	}
	struct derived_rule rule =
		state_rule(&pass->flow->convention, &pass->flow->states.items[state]);

	if (previous != UNREACHED && !memcmp(&rule, &pass->rule, sizeof(rule)))
		return;
	pass->rule = rule;
	pass->visit(pass->context, offset, &rule);
}

static inline void enter_state(struct rule_pass *pass, uint32_t offset, uint32_t state)
{
	if (state != pass->state)
		change_state(pass, offset, state);
}

/* A walk through data may find an instruction that overlaps the start of a real one, and then the
 * earlier walk counts. `inner` may be NULL. */
static inline bool interrupts(const struct node *inner, const struct node *outer)
{
	return inner && inner->walk < outer->walk;
}

static inline void pass_instruction(struct rule_pass *pass, const struct node *node)
{
	uint32_t offset = node->offset, unit = pass->flow->decoder->instruction_alignment;
	bool is_call = node->instruction.control == CONTROL_CALL;

	if (offset < pass->end && !interrupts(node, pass->node))
		return;
	if (offset > pass->end)
		enter_state(pass, pass->end, UNREACHED);
	pass->node = node;
	pass->end = offset + node->instruction.length;
	/* An unwinder looks up a return address in the call's last byte. By then the callee has
	 * overwritten registers, and may have built the frame. A call of one unit has room for only
	 * that rule. */
	enter_state(pass, offset,
		    is_call && offset + unit == pass->end ? flow_state_after(pass->flow, node)
							  : node->state);
	if (is_call && offset + unit < pass->end &&
	    !interrupts(instruction_at(pass->flow, offset + unit), node))
		enter_state(pass, offset + unit, flow_state_after(pass->flow, node));
}

int hinted_rules(struct flow *flow, rule_visitor *visit, void *context)
{
	struct rule_pass pass = {.flow = flow, .visit = visit, .context = context};
	uint32_t size = flow->steps_left ? flow->code.size : 0;

	if (!size || !instruction_at(flow, 0))
		visit(context, 0, NULL);
	for (uint32_t first = 0; first < size; first += 64) {
		for (uint64_t left = flow->decoded[first / 64]; left; left &= left - 1) {
			const struct node *node =
				&flow->nodes.items[flow->index[first + __builtin_ctzll(left)] - 1];

			if (node->state != UNREACHED &&
			    node->instruction.control != CONTROL_INVALID)
				pass_instruction(&pass, node);
		}
	}
	if (pass.end < size)
		enter_state(&pass, pass.end, UNREACHED);
	return flow->out_of_memory ? -ENOMEM : 0;
}
