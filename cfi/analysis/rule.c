#include "cfi/analysis/rule.h"

static const struct register_location lost = {.kind = LOCATION_LOST};

/* The register from which to count addresses of an origin, or NO_REGISTER. A frame record comes
 * first, since it stays valid even where a callee pops its arguments. */
static unsigned base_for(const struct convention *convention, const struct state *state,
			 enum origin origin)
{
	const struct value *registers = state->registers;
	bool has_sp = registers[convention->sp].origin == origin;
	unsigned best = NO_REGISTER;

	if (registers[convention->fp].origin == origin &&
	    (!has_sp ||
	     (state_has_record(convention, state) && !convention->hints.prefers_stack_pointer)))
		return convention->fp;
	if (has_sp)
		return convention->sp;
	for (unsigned number = 0; number < convention->arch->register_count; number++) {
		if (registers[number].origin == origin &&
		    (best == NO_REGISTER || convention->hints.preserved >> number & 1))
			best = number;
	}
	return best;
}

/* Expresses a stack address as a register plus an offset, with the given kind. */
static struct register_location from_register(const struct convention *convention,
					      const struct state *state, struct value address,
					      enum location_kind kind)
{
	unsigned base = address.origin ? base_for(convention, state, address.origin) : NO_REGISTER;

	if (base == NO_REGISTER)
		return lost;
	return (struct register_location){kind, base,
					  address.offset - state->registers[base].offset};
}

static void locate_cfa(const struct convention *convention, const struct state *state,
		       struct derived_rule *rule)
{
	rule->cfa = from_register(convention, state, cfa_plus(0), LOCATION_REGISTER);
	/* In a realigned frame compilers read the CFA from memory. Generated code need not. */
	if (convention->hints.paths_agree && rule->cfa.kind != LOCATION_LOST &&
	    (rule->cfa.base == convention->sp || rule->cfa.base == convention->fp))
		return;
	for (size_t i = 0; i < MAX_LINKS; i++) {
		const struct link *link = &state->links[i];

		if (link->value.origin != ORIGIN_CFA || link->slot.origin == ORIGIN_CFA)
			continue;
		struct register_location saved =
			from_register(convention, state, link->slot, LOCATION_AT_REGISTER);

		if (saved.kind != LOCATION_LOST) {
			rule->cfa = saved;
			rule->cfa_addend = -link->value.offset;
			return;
		}
	}
}

/* A copy on the stack comes first, then the column's own register, then any other. */
static struct register_location locate_column(const struct convention *convention,
					      const struct state *state, unsigned column,
					      bool has_cfa)
{
	struct value slot = state->slots[column];

	if (has_cfa && slot.origin == ORIGIN_CFA)
		return (struct register_location){LOCATION_AT_CFA, 0, slot.offset};
	struct register_location saved =
		from_register(convention, state, slot, LOCATION_AT_REGISTER);

	for (size_t i = 0; i < MAX_LINKS && saved.kind == LOCATION_LOST; i++) {
		if (same_value(state->links[i].value, callers_value(column)))
			saved = from_register(convention, state, state->links[i].slot,
					      LOCATION_AT_REGISTER);
	}
	if (saved.kind != LOCATION_LOST)
		return saved;
	if (state_holds(convention, state, column))
		return (struct register_location){.kind = LOCATION_SAME};
	unsigned number = state_register_with(convention, state, column);

	return number == NO_REGISTER ? lost
				     : (struct register_location){LOCATION_REGISTER, number, 0};
}

/* Whether the CFA is known, and is not below the stack pointer. */
static bool is_usable_cfa(const struct convention *convention, struct register_location cfa)
{
	return cfa.kind != LOCATION_LOST &&
	       (cfa.kind != LOCATION_REGISTER || cfa.base != convention->sp || cfa.offset >= 0);
}

/* For code that has dropped its caller's stack pointer, or popped its caller's arguments. */
static struct register_location substitute_cfa(const struct convention *convention,
					       struct register_location return_address)
{
	if (return_address.kind == LOCATION_AT_REGISTER)
		return (struct register_location){LOCATION_REGISTER, return_address.base,
						  return_address.offset + convention->word};
	return (struct register_location){LOCATION_REGISTER, convention->sp, 0};
}

struct derived_rule state_rule(const struct convention *convention, const struct state *state)
{
	struct value return_slot = state->slots[RETURN_COLUMN];
	struct derived_rule rule = {0};

	locate_cfa(convention, state, &rule);
	bool substitutes = convention->hints.callers_use_frame_pointer &&
			   (!is_usable_cfa(convention, rule.cfa) ||
			    (return_slot.origin == ORIGIN_CFA && return_slot.offset >= 0));

	for (unsigned column = 0; column < convention->column_count; column++)
		rule.columns[column] = locate_column(convention, state, column, !substitutes);
	if (substitutes) {
		rule.cfa = substitute_cfa(convention, rule.columns[RETURN_COLUMN]);
		rule.cfa_addend = 0;
	}
	if (!is_usable_cfa(convention, rule.cfa) ||
	    rule.columns[RETURN_COLUMN].kind == LOCATION_LOST)
		rule = (struct derived_rule){.cfa = lost};
	return rule;
}
