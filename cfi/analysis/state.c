#include "cfi/analysis/state.h"

/* No frame is this large. */
#define MAX_OFFSET (1 << 28)

static const struct value unknown;

struct state state_at_entry(const struct convention *convention)
{
	struct state state = {0};

	for (unsigned column = RETURN_COLUMN + 1; column < convention->column_count; column++)
		state.registers[convention->columns[column]] = callers_value(column);
	state.registers[convention->sp] = cfa_plus(-convention->entry_depth);
	if (convention->arch->link_register)
		state.registers[convention->columns[RETURN_COLUMN]] = callers_value(RETURN_COLUMN);
	else
		state.slots[RETURN_COLUMN] = state.registers[convention->sp];
	return state;
}

struct state state_in_built_frame(const struct convention *convention)
{
	struct state state = {0};

	state.slots[RETURN_COLUMN] = cfa_plus(-convention->word);
	state.registers[convention->fp] = cfa_plus(-2 * convention->word);
	state.slots[convention->fp_column] = state.registers[convention->fp];
	return state;
}

void state_generalize(const struct convention *convention, struct state *state)
{
	struct state general = *state;

	for (unsigned number = 0; number < convention->arch->register_count; number++) {
		if (number != convention->sp &&
		    (number != convention->fp || !state_has_record(convention, state)))
			general.registers[number] = unknown;
	}
	for (unsigned column = 0; column < convention->column_count; column++) {
		if (!state->slots[column].origin && state_holds(convention, state, column))
			general.registers[convention->columns[column]] = callers_value(column);
	}
	general.has_called = true;
	general.compared = 0;
	*state = general;
}

static struct value plus(struct value value, int64_t offset)
{
	if (!offset)
		return value;
	offset += value.offset;
	if (!is_on_stack(value) || offset >= MAX_OFFSET || offset < -MAX_OFFSET)
		return unknown;
	return (struct value){value.origin, (int32_t)offset};
}

static struct value load(const struct convention *convention, const struct state *state,
			 struct value address)
{
	if (!is_on_stack(address))
		return unknown;
	for (unsigned column = 0; column < convention->column_count; column++) {
		if (same_value(state->slots[column], address))
			return callers_value(column);
	}
	for (size_t i = 0; i < MAX_LINKS; i++) {
		if (same_value(state->links[i].slot, address))
			return state->links[i].value;
	}
	return unknown;
}

static bool overlaps(const struct convention *convention, struct value slot, struct value address,
		     int size)
{
	return slot.origin == address.origin && slot.offset < address.offset + size &&
	       address.offset < slot.offset + convention->word;
}

/* Whether a value that is stored on the stack may be needed to find the frame again. */
static bool is_worth_a_link(const struct convention *convention, const struct state *state,
			    struct value address, struct value value)
{
	if (value.origin == ORIGIN_CFA && address.origin != ORIGIN_CFA)
		return true;
	if (!convention->hints.paths_agree || !value.origin)
		return false;
	/* A second copy of a column, the frame pointer, or an old stack pointer that is pushed. */
	return value.origin == ORIGIN_CALLER ||
	       same_value(value, state->registers[convention->fp]) ||
	       (value.origin == ORIGIN_CFA &&
		address.offset < state->registers[convention->sp].offset);
}

static void add_link(const struct convention *convention, struct state *state, struct value address,
		     struct value value)
{
	for (size_t i = 0; i < (convention->hints.paths_agree ? MAX_LINKS : 1); i++) {
		if (!state->links[i].slot.origin) {
			state->links[i] = (struct link){address, value};
			return;
		}
	}
}

/* If a column is saved more than once, the first copy counts. */
static void store(const struct convention *convention, struct state *state, struct value address,
		  int size, struct value value)
{
	if (!is_on_stack(address))
		return;
	for (unsigned column = 0; column < convention->column_count; column++) {
		if (!overlaps(convention, state->slots[column], address, size))
			continue;
		if (convention->hints.patches_saved_values)
			return;
		state->slots[column] = unknown;
	}
	for (size_t i = 0; i < MAX_LINKS; i++) {
		if (overlaps(convention, state->links[i].slot, address, size))
			state->links[i] = (struct link){0};
	}
	if (value.origin == ORIGIN_CALLER && !state->slots[value.offset].origin)
		state->slots[value.offset] = address;
	else if (is_worth_a_link(convention, state, address, value))
		add_link(convention, state, address, value);
}

/* An anchor that the state does not use yet. Where paths must be reconciled there is only one, so
 * that it means the same on all of them. */
static struct value new_anchor(const struct convention *convention, const struct state *state)
{
	bool paths_agree = convention->hints.paths_agree;
	unsigned used = 0;

	for (unsigned number = 0; number < convention->arch->register_count; number++)
		used |= 1u << state->registers[number].origin;
	for (size_t i = 0; i < MAX_LINKS; i++)
		used |= 1u << state->links[i].slot.origin | 1u << state->links[i].value.origin;
	for (unsigned column = 0; paths_agree && column < convention->column_count; column++)
		used |= 1u << state->slots[column].origin;
	for (unsigned origin = ORIGIN_ANCHOR; origin < ORIGIN_COUNT; origin++) {
		if (!(used >> origin & 1))
			return (struct value){origin, 0};
		if (!paths_agree)
			break;
	}
	return unknown;
}

static struct value register_or_unknown(const struct state *state, unsigned number)
{
	return number == NO_REGISTER ? unknown : state->registers[number];
}

/* Only the caller's value is ever stored from a register to that register's own slot. The state may
 * not know that it is there, if it came from a call that never returns into an exception handler.
 */
static bool saves_again(const struct convention *convention, const struct state *state,
			struct value address, unsigned number)
{
	for (unsigned column = 0; column < convention->column_count; column++) {
		if (convention->columns[column] == number)
			return address.origin && same_value(state->slots[column], address);
	}
	return false;
}

static void apply_effect(const struct convention *convention, const struct effect *effect,
			 struct state *state)
{
	struct value *registers = state->registers;
	struct value address = plus(registers[effect->base], effect->offset);

	switch (effect->kind) {
	case EFFECT_SET:
		registers[effect->value] = address;
		break;
	case EFFECT_LOAD:
		registers[effect->value] = load(convention, state, address);
		break;
	case EFFECT_STORE:
		if (!saves_again(convention, state, address, effect->value))
			store(convention, state, address, effect->size,
			      register_or_unknown(state, effect->value));
		break;
	case EFFECT_ALIGN:
		registers[convention->sp] = new_anchor(convention, state);
		break;
	default:
		state->compared = effect->value == NO_REGISTER ? 0 : effect->value + 1;
		break;
	}
}

/* A stack pointer that counts from the CFA again has left every anchor behind. */
static bool is_below(struct value slot, struct value sp)
{
	if (slot.origin == sp.origin)
		return slot.offset < sp.offset;
	return slot.origin >= ORIGIN_ANCHOR && sp.origin == ORIGIN_CFA;
}

/* A sample has no copy of what lies below the stack pointer. */
static void forget_popped(const struct convention *convention, struct state *state,
			  struct value old_sp)
{
	struct value sp = state->registers[convention->sp];

	if (!is_on_stack(sp) || (old_sp.origin == sp.origin && sp.offset <= old_sp.offset))
		return;
	for (unsigned column = 0; column < convention->column_count; column++) {
		if (is_below(state->slots[column], sp))
			state->slots[column] = unknown;
	}
	for (size_t i = 0; i < MAX_LINKS; i++) {
		if (is_below(state->links[i].slot, sp))
			state->links[i] = (struct link){0};
	}
}

static uint32_t clobbers_of(const struct convention *convention,
			    const struct instruction *instruction)
{
	uint32_t all = (UINT64_C(1) << convention->arch->register_count) - 1;

	if (instruction->control != CONTROL_CALL)
		return instruction->clobbers;
	return all & ~(convention->hints.preserved | 1u << convention->sp);
}

static bool overwrites_slot(const struct convention *convention, const struct state *state,
			    struct value address, int size)
{
	bool found = false;

	for (unsigned column = 0; column < convention->column_count; column++)
		found |= overlaps(convention, state->slots[column], address, size);
	for (size_t i = 0; i < MAX_LINKS; i++)
		found |= overlaps(convention, state->links[i].slot, address, size);
	return found;
}

/* Most instructions only move unknown values between registers and unknown slots. */
static bool is_idle(const struct convention *convention, const struct effect *effect,
		    const struct state *state)
{
	if (effect->kind > EFFECT_STORE)
		return false;
	if (effect->kind != EFFECT_STORE && state->registers[effect->value].origin)
		return false;
	if (!state->registers[effect->base].origin)
		return true;
	struct value address = plus(state->registers[effect->base], effect->offset);

	if (effect->kind == EFFECT_SET)
		return !address.origin;
	if (effect->kind == EFFECT_LOAD)
		return !load(convention, state, address).origin;
	return !is_on_stack(address) ||
	       (!register_or_unknown(state, effect->value).origin &&
		!overwrites_slot(convention, state, address, effect->size));
}

bool state_is_changed_by(const struct convention *convention, const struct instruction *instruction,
			 const struct state *state)
{
	if (state->compared || (instruction->control == CONTROL_CALL && !state->has_called) ||
	    state_knows_any(state, clobbers_of(convention, instruction)))
		return true;
	for (size_t i = 0; i < instruction->effect_count; i++) {
		if (!is_idle(convention, &instruction->effects[i], state))
			return true;
	}
	return false;
}

void state_apply(const struct convention *convention, const struct instruction *instruction,
		 struct state *state)
{
	struct value *sp = &state->registers[convention->sp], old_sp = *sp;

	state->compared = 0;
	state->has_called |= instruction->control == CONTROL_CALL;
	for (size_t i = 0; i < instruction->effect_count; i++)
		apply_effect(convention, &instruction->effects[i], state);
	for (uint32_t left = clobbers_of(convention, instruction); left; left &= left - 1)
		state->registers[__builtin_ctz(left)] = unknown;
	if (convention->hints.paths_agree && !is_on_stack(*sp))
		*sp = new_anchor(convention, state);
	forget_popped(convention, state, old_sp);
}

static void meet_values(struct value *values, const struct value *others, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = same_value(values[i], others[i]) ? values[i] : unknown;
}

void state_meet(struct state *state, const struct state *other)
{
	meet_values(state->registers, other->registers, ARCH_MAX_REGISTERS);
	meet_values(state->slots, other->slots, DERIVE_MAX_COLUMNS);
	for (size_t i = 0; i < MAX_LINKS; i++) {
		if (!same_value(state->links[i].slot, other->links[i].slot) ||
		    !same_value(state->links[i].value, other->links[i].value))
			state->links[i] = (struct link){0};
	}
	state->has_called |= other->has_called;
	if (state->compared != other->compared)
		state->compared = 0;
}

/* Whether both states can locate some callee-saved register, but not in the same location. */
static bool saves_clash(const struct convention *convention, const struct state *a,
			const struct state *b)
{
	for (unsigned column = RETURN_COLUMN + 1; column < convention->column_count; column++) {
		bool shares_slot =
			a->slots[column].origin && same_value(a->slots[column], b->slots[column]);

		if (!shares_slot && !state_has_lost(convention, a, column) &&
		    !state_has_lost(convention, b, column) &&
		    !(state_holds(convention, a, column) && state_holds(convention, b, column)))
			return true;
	}
	return false;
}

bool states_clash(const struct convention *convention, const struct state *a, const struct state *b)
{
	struct value a_sp = a->registers[convention->sp], b_sp = b->registers[convention->sp];

	if (saves_clash(convention, a, b))
		return true;
	if (state_has_record(convention, a) && state_has_record(convention, b))
		return !same_value(a->registers[convention->fp], b->registers[convention->fp]);
	if (is_on_stack(a_sp) && is_on_stack(b_sp))
		return !same_value(a_sp, b_sp);
	return state_has_record(convention, a) != state_has_record(convention, b);
}
