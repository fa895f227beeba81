/* Applies a rule: plain ones in a few loads, and the others by the general path. */
#include "session/unwind/rule.h"

static void enter_caller(const struct rule *rule, struct machine *machine, uint64_t sp, uint64_t pc)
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
static bool apply_plain(const struct rule *rule, struct machine *machine)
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
	enter_caller(rule, machine, cfa, load_word(top + rule->return_address.offset, swap));
	return true;
}

/* Compilers do not say that an epilogue has popped a register, so its rule goes on naming a slot
 * below the stack pointer. That slot was not copied, or else a signal came: then x86-64's red zone
 * has kept it, while AArch64 has none. */
static bool was_popped(const struct machine *machine, uint64_t slot)
{
	return machine->interrupted && slot < machine_sp(machine) &&
	       (machine->arch->link_register || !machine_bytes(machine, slot, WORD_SIZE));
}

static bool read_slot(const struct recovery *recovery, struct machine *machine, uint64_t slot,
		      uint64_t *value)
{
	const struct arch *arch = machine->arch;

	if (!was_popped(machine, slot))
		return machine_read(machine, slot, WORD_SIZE, value);
	if (recovery->target == arch->return_address && !arch->link_register)
		return false;
	return machine_register(machine, recovery->target, value);
}

/* `cfa` is NULL while the CFA itself is recovered. */
static bool recover(const struct recovery *recovery, struct machine *machine, const uint64_t *cfa,
		    uint64_t *value)
{
	switch (recovery->kind) {
	case RECOVER_AT_CFA:
		return cfa && read_slot(recovery, machine, *cfa + recovery->offset, value);
	case RECOVER_CFA:
		*value = cfa ? *cfa + recovery->offset : 0;
		return cfa;
	case RECOVER_REGISTER:
		if (!machine_register(machine, recovery->source, value))
			return false;
		*value += recovery->offset;
		return true;
	case RECOVER_AT_EXPRESSION:
		return expression_evaluate(recovery->expression, machine, cfa, value) &&
		       read_slot(recovery, machine, *value, value);
	case RECOVER_EXPRESSION:
		return expression_evaluate(recovery->expression, machine, cfa, value);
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

/* When the stack pointer is lost, a function that keeps a frame record can still be placed: the
 * frame pointer is the record's address, and the rule has the record's distance from the CFA. */
static bool cfa_from_frame_record(const struct rule *rule, const struct machine *machine,
				  uint64_t *cfa)
{
	const struct recovery *record = find_recovery(rule, machine->arch->frame_pointer);

	if (!record || record->kind != RECOVER_AT_CFA ||
	    rule->return_address.kind != RECOVER_AT_CFA ||
	    rule->return_address.offset != (int64_t)record->offset + WORD_SIZE ||
	    !machine_register(machine, record->target, cfa))
		return false;
	*cfa -= record->offset;
	return *cfa - rule->cfa.offset >= machine_sp(machine);
}

static bool find_cfa(const struct rule *rule, struct machine *machine, uint64_t *cfa)
{
	if (machine->sp_is_bound && (rule->cfa.kind != RECOVER_REGISTER ||
				     rule->cfa.source == machine->arch->stack_pointer))
		return cfa_from_frame_record(rule, machine, cfa);
	return recover(&rule->cfa, machine, NULL, cfa);
}

/* Only an interrupted function can have taken no stack, and only a signal changes stacks. */
static bool stack_shrinks(const struct rule *rule, const struct machine *machine, uint64_t sp)
{
	if (sp == machine_sp(machine))
		return machine->interrupted && !(rule->flags & RULE_SIGNAL);
	return sp > machine_sp(machine) || (rule->flags & RULE_SIGNAL && sp < machine->stack_start);
}

__attribute__((noinline)) static enum step apply_general(const struct rule *rule,
							 struct machine *machine)
{
	const struct recovery *sp_recovery = find_recovery(rule, machine->arch->stack_pointer);
	uint64_t values[ARCH_MAX_REGISTERS], cfa, sp, pc;
	uint32_t recovered = 0;

	if (!find_cfa(rule, machine, &cfa))
		return STEP_UNKNOWN;
	sp = cfa;
	if (sp_recovery && !recover(sp_recovery, machine, &cfa, &sp))
		return STEP_UNKNOWN;
	if (!stack_shrinks(rule, machine, sp))
		return STEP_BACKWARDS;
	if (!recover(&rule->return_address, machine, &cfa, &pc))
		return STEP_UNKNOWN;
	/* Every recovery reads the callee's registers, so none is changed before the last. */
	for (size_t i = 0; i < rule->count; i++) {
		const struct recovery *recovery = &rule->registers[i];

		if (recover(recovery, machine, &cfa, &values[recovery->target]))
			recovered |= register_bit(recovery->target);
	}
	for (uint32_t left = recovered; left; left &= left - 1)
		machine->registers[__builtin_ctz(left)] = values[__builtin_ctz(left)];
	machine->known = (machine->known & rule->kept) | recovered;
	enter_caller(rule, machine, sp, pc);
	return STEP_DONE;
}

enum step rule_apply(const struct rule *rule, struct machine *machine)
{
	if (rule->flags & RULE_PLAIN && apply_plain(rule, machine))
		return STEP_DONE;
	return apply_general(rule, machine);
}
