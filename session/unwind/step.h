/* Applies a rule. The usual case is inline, because it runs for nearly every frame. */
#ifndef SESSION_UNWIND_STEP_H
#define SESSION_UNWIND_STEP_H

#include "session/unwind/rule.h"

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

enum step {
	STEP_DONE,
	STEP_UNKNOWN, /* the rule needs a register or a part of the stack that is not there */
	STEP_BACKWARDS,
};

enum step step_general(const struct rule *rule, struct machine *machine);

static inline void step_enter_caller(const struct rule *rule, struct machine *machine, uint64_t sp,
				     uint64_t pc)
{
	const struct arch *arch = machine->arch;

	machine->registers[arch->stack_pointer] = sp;
	machine->known |= register_bit(arch->stack_pointer);
	machine->pc = pc & arch->code_mask;
	machine->interrupted = rule->flags & RULE_SIGNAL;
	machine->sp_is_bound = rule->flags & RULE_SP_IS_BOUND;
	/* Without a link register this column is the program counter, which expressions read. */
	if (!arch->link_register) {
		machine->registers[arch->return_address] = pc;
		machine->known |= register_bit(arch->return_address);
	}
}

/* Gives false, having changed nothing, unless all slots lie in the frame and in the copy. */
ALWAYS_INLINE bool step_plain(const struct rule *rule, struct machine *machine)
{
	uint64_t cfa;

	if (machine->sp_is_bound || !machine_register(machine, rule->cfa.source, &cfa))
		return false;
	cfa += rule->cfa.offset;
	const uint8_t *slots = machine_bytes(machine, cfa - rule->depth, rule->depth);

	if (!slots || cfa < rule->depth || cfa - rule->depth < machine_sp(machine))
		return false;
	const uint8_t *top = slots + rule->depth;
	const struct recovery *saved = rule->registers, *end = saved + rule->count;
	bool swap = machine->swap;

	for (; saved < end; saved++)
		machine->registers[saved->target] = load_word(top + saved->offset, swap);
	machine->known = (machine->known & rule->kept) | rule->saved;
	step_enter_caller(rule, machine, cfa, load_word(top + rule->return_address.offset, swap));
	return true;
}

/* Turns `machine` into its caller's; the new pc is not checked. A failure changes only `ran_out`.
 */
ALWAYS_INLINE enum step step_by_rule(const struct rule *rule, struct machine *machine)
{
	if (rule->flags & RULE_PLAIN && step_plain(rule, machine))
		return STEP_DONE;
	return step_general(rule, machine);
}

#endif
