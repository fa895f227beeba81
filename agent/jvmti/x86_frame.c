#include "agent/jvmti/x86_frame.h"

#define WORD 8
/* An offset beyond this comes from data that was taken for code. */
#define MAX_OFFSET (1 << 28)
#define CALL_PRESERVES (1 << RBX | 1 << RSP | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15)

static const struct x86_value unknown = {SYMBOL_UNKNOWN, 0};
static const struct x86_value return_address = {SYMBOL_RETURN_ADDRESS, 0};
static const struct x86_value caller_rbp = {SYMBOL_CALLER_RBP, 0};

static bool is_address(struct x86_value value)
{
	return value.symbol >= SYMBOL_CFA;
}

static bool equal(struct x86_value a, struct x86_value b)
{
	return a.symbol == b.symbol && a.offset == b.offset;
}

static struct x86_value plus(struct x86_value value, int64_t distance)
{
	int64_t offset = value.offset + distance;

	if (!is_address(value) || offset < -MAX_OFFSET || offset > MAX_OFFSET)
		return unknown;
	return (struct x86_value){value.symbol, offset};
}

static struct x86_value get(const struct x86_frame *frame, unsigned reg)
{
	return reg < X86_REGISTERS ? frame->registers[reg] : unknown;
}

static struct x86_value load(const struct x86_frame *frame, struct x86_value address)
{
	for (size_t i = 0; i < frame->slot_count; i++) {
		if (equal(frame->slots[i].address, address))
			return frame->slots[i].value;
	}
	return unknown;
}

/* A sample has no copy of what lies below rsp. */
static void drop_popped_slots(struct x86_frame *frame)
{
	struct x86_value rsp = frame->registers[RSP];
	uint32_t kept = 0;

	for (size_t i = 0; i < frame->slot_count; i++) {
		struct x86_slot slot = frame->slots[i];

		if (slot.address.symbol != rsp.symbol || slot.address.offset >= rsp.offset)
			frame->slots[kept++] = slot;
	}
	frame->slot_count = kept;
}

/* Gives whether anything changed, as do the other steps. rsp is always some address. */
static bool set(struct x86_frame *frame, unsigned reg, struct x86_value value)
{
	if (reg >= X86_REGISTERS || equal(frame->registers[reg], value))
		return false;
	if (reg == RSP && !is_address(value))
		value = (struct x86_value){frame->next_symbol++, 0};
	frame->registers[reg] = value;
	if (reg == RSP)
		drop_popped_slots(frame);
	return true;
}

static bool forget(struct x86_frame *frame, uint32_t registers)
{
	bool changed = false;

	for (; registers; registers &= registers - 1)
		changed |= set(frame, __builtin_ctz(registers), unknown);
	return changed;
}

/* Of addresses, only a way back to the CFA and a saved frame pointer are. */
static bool is_worth_a_slot(const struct x86_frame *frame, struct x86_value address,
			    struct x86_value value)
{
	if (!is_address(value))
		return value.symbol != SYMBOL_UNKNOWN;
	return (value.symbol == SYMBOL_CFA && address.symbol != SYMBOL_CFA) ||
	       equal(value, frame->registers[RBP]);
}

/* A slot keeps its first value: code that overwrites a return address puts another one there. */
void x86_frame_store(struct x86_frame *frame, struct x86_value address, struct x86_value value)
{
	if (is_worth_a_slot(frame, address, value) && is_address(address) &&
	    frame->slot_count < X86_SLOTS && !load(frame, address).symbol)
		frame->slots[frame->slot_count++] = (struct x86_slot){address, value};
}

static bool push(struct x86_frame *frame, struct x86_value value)
{
	set(frame, RSP, plus(frame->registers[RSP], -WORD));
	x86_frame_store(frame, frame->registers[RSP], value);
	return true;
}

static bool pop(struct x86_frame *frame, unsigned reg)
{
	struct x86_value value = load(frame, frame->registers[RSP]);

	set(frame, RSP, plus(frame->registers[RSP], WORD));
	set(frame, reg, value);
	return true;
}

struct x86_frame x86_frame_unknown(void)
{
	return (struct x86_frame){.registers = {[RSP] = {SYMBOL_STACK, 0}, [RBP] = caller_rbp},
				  .next_symbol = SYMBOL_STACK + 1};
}

struct x86_frame x86_frame_on_entry(void)
{
	struct x86_frame frame = x86_frame_unknown();

	set(&frame, RSP, (struct x86_value){SYMBOL_CFA, 0});
	push(&frame, return_address);
	return frame;
}

struct x86_frame x86_frame_fixed(int32_t size)
{
	struct x86_frame frame = x86_frame_on_entry();

	push(&frame, caller_rbp);
	set(&frame, RBP, unknown);
	set(&frame, RSP, (struct x86_value){SYMBOL_CFA, -size});
	return frame;
}

struct x86_frame x86_frame_linked(void)
{
	struct x86_frame frame = x86_frame_fixed(2 * WORD);

	set(&frame, RBP, frame.registers[RSP]);
	set(&frame, RSP, unknown);
	return frame;
}

static bool move(struct x86_frame *frame, unsigned to, unsigned from)
{
	bool changed = set(frame, to, get(frame, from));

	/* `mov rbp, rsp` ends a prologue, even in code that made up its own return address. */
	if (to == RBP && from == RSP && x86_frame_rule(frame).cfa.kind != PLACE_VALUE) {
		*frame = x86_frame_fixed(2 * WORD);
		set(frame, RBP, frame->registers[RSP]);
	}
	return changed;
}

/* Code that rounds rsp down to 16 bytes, and keeps no copy to get back by, relies on its being
 * aligned already. */
static bool aligns_in_vain(const struct x86_frame *frame, const struct x86_instruction *in)
{
	if (in->rm != RSP || in->immediate != -16 || frame->registers[RSP].offset % 16)
		return false;
	for (unsigned reg = 0; reg < X86_REGISTERS; reg++) {
		if ((frame->registers[reg].symbol == SYMBOL_CFA) != (reg == RSP))
			return false;
	}
	return true;
}

/* Moves and additions of whole registers. */
static bool step_wide(struct x86_frame *frame, const struct x86_instruction *in)
{
	struct x86_value address = plus(get(frame, in->base), in->displacement);
	bool in_memory = in->rm == X86_NO_REGISTER;
	uint32_t slot_count = frame->slot_count;

	switch (in->opcode) {
	case 0x81:
	case 0x83:
		if ((in->reg & 7) == 0)
			return set(frame, in->rm, plus(get(frame, in->rm), in->immediate));
		if ((in->reg & 7) == 5)
			return set(frame, in->rm,
				   plus(get(frame, in->rm), -(int64_t)in->immediate));
		if ((in->reg & 7) == 4 && aligns_in_vain(frame, in))
			return false;
		break;
	case 0x89:
		if (!in_memory)
			return move(frame, in->rm, in->reg);
		x86_frame_store(frame, address, get(frame, in->reg));
		return frame->slot_count != slot_count;
	case 0x8b:
		return in_memory ? set(frame, in->reg, load(frame, address))
				 : move(frame, in->reg, in->rm);
	case 0x8d:
		return set(frame, in->reg, address);
	}
	return forget(frame, x86_written_registers(in));
}

bool x86_frame_step(struct x86_frame *frame, const struct x86_instruction *instruction,
		    enum x86_flow flow)
{
	if (flow == X86_CALLS)
		return forget(frame, 0xffff & ~CALL_PRESERVES);
	if (instruction->map)
		return forget(frame, x86_written_registers(instruction));
	switch (instruction->opcode) {
	case 0x50 ... 0x57:
		return push(frame, get(frame, instruction->rm));
	case 0x58 ... 0x5f:
	case 0x8f:
		return pop(frame, instruction->rm);
	case 0x68:
	case 0x6a:
	case 0x9c:
		return push(frame, unknown);
	case 0x9d:
		return pop(frame, X86_NO_REGISTER);
	case 0xc9: /* leave */
		set(frame, RSP, frame->registers[RBP]);
		return pop(frame, RBP);
	case 0xff:
		if ((instruction->reg & 7) == 6)
			return push(frame, get(frame, instruction->rm));
	}
	return instruction->wide ? step_wide(frame, instruction)
				 : forget(frame, x86_written_registers(instruction));
}

static struct x86_place relative_to(const struct x86_frame *frame, unsigned reg,
				    struct x86_value value)
{
	struct x86_value held = frame->registers[reg];

	if (held.symbol != value.symbol)
		return (struct x86_place){PLACE_LOST, 0, 0};
	return (struct x86_place){PLACE_VALUE, reg, value.offset - held.offset};
}

/* An exact rsp comes first, since perf loses rbp in the epilogue of a C function that was called.
 */
static struct x86_place from_stack_registers(const struct x86_frame *frame, struct x86_value value)
{
	struct x86_place by_rsp = relative_to(frame, RSP, value);
	struct x86_place by_rbp = relative_to(frame, RBP, value);

	if ((by_rsp.kind && frame->rsp_is_exact) || !by_rbp.kind)
		return by_rsp;
	return equal(load(frame, frame->registers[RBP]), caller_rbp) ? by_rbp : by_rsp;
}

/* rbp first and then the highest, since calls preserve those. */
static struct x86_place from_any_register(const struct x86_frame *frame, struct x86_value value)
{
	struct x86_place place = relative_to(frame, RBP, value);

	for (int reg = R15; !place.kind && reg >= RAX; reg--)
		place = relative_to(frame, reg, value);
	return place;
}

/* The oldest slot that holds the symbol and can be reached. `held` gets its offset. */
static struct x86_place from_slots(const struct x86_frame *frame, uint32_t symbol, bool has_cfa,
				   int32_t *held)
{
	for (size_t i = 0; i < frame->slot_count; i++) {
		struct x86_slot slot = frame->slots[i];

		if (slot.value.symbol != symbol)
			continue;
		struct x86_place place = from_stack_registers(frame, slot.address);

		if (has_cfa && slot.address.symbol == SYMBOL_CFA)
			place = (struct x86_place){PLACE_VALUE, X86_BASE_CFA, slot.address.offset};
		if (place.kind) {
			*held = slot.value.offset;
			return (struct x86_place){PLACE_MEMORY, place.base, place.offset};
		}
	}
	return (struct x86_place){PLACE_LOST, 0, 0};
}

static struct x86_place find_saved(const struct x86_frame *frame, struct x86_value value,
				   bool has_cfa)
{
	int32_t held;
	struct x86_place place = from_slots(frame, value.symbol, has_cfa, &held);

	return place.kind ? place : from_any_register(frame, value);
}

static void find_cfa(const struct x86_frame *frame, struct x86_rule *rule)
{
	struct x86_value cfa = {SYMBOL_CFA, 0};
	int32_t held = 0;

	rule->cfa = from_stack_registers(frame, cfa);
	if (!rule->cfa.kind)
		rule->cfa = from_slots(frame, SYMBOL_CFA, false, &held);
	if (!rule->cfa.kind)
		rule->cfa = from_any_register(frame, cfa);
	rule->cfa_addend = -held;
}

/* For code that has dropped its caller's stack pointer, or popped its caller's arguments. Such a
 * caller finds its own frame through rbp, so any CFA will do that lies between the two frames. */
static struct x86_place substitute_cfa(struct x86_place returns)
{
	if (returns.kind == PLACE_MEMORY)
		return (struct x86_place){PLACE_VALUE, returns.base, returns.offset + WORD};
	return (struct x86_place){PLACE_VALUE, RSP, 0};
}

struct x86_rule x86_frame_rule(const struct x86_frame *frame)
{
	struct x86_rule rule = {0};

	find_cfa(frame, &rule);
	rule.return_address = find_saved(frame, return_address, true);
	bool has_cfa = rule.cfa.kind && (rule.cfa.base != RSP || rule.cfa.offset >= 0) &&
		       (rule.return_address.base != X86_BASE_CFA || rule.return_address.offset < 0);

	if (!has_cfa) {
		rule.return_address = find_saved(frame, return_address, false);
		rule.cfa = substitute_cfa(rule.return_address);
		rule.cfa_addend = 0;
	}
	rule.rbp = find_saved(frame, caller_rbp, has_cfa);
	if (!rule.return_address.kind || (rule.cfa.base == RSP && rule.cfa.offset < 0))
		return (struct x86_rule){0};
	/* Code that returns has put rbp back, though perhaps from a place that was not followed. */
	if (!rule.rbp.kind)
		rule.rbp = (struct x86_place){PLACE_VALUE, RBP, 0};
	return rule;
}
