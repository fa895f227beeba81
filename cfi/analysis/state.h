/* What is known of the registers and the frame before an instruction, on every path to it. The
 * analysis runs instructions on these symbolic values instead of numbers. */
#ifndef CFI_ANALYSIS_STATE_H
#define CFI_ANALYSIS_STATE_H

#include "cfi/analysis/convention.h"
#include "cfi/analysis/instruction.h"

enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_CALLER, /* the caller's value of the column whose index is in `offset` */
	ORIGIN_CFA,
	/* An anchor is an address on the stack at an unknown distance from the CFA, such as the
	 * stack pointer just after it was aligned. Each number from here on is another anchor. */
	ORIGIN_ANCHOR,
	ORIGIN_COUNT = 8,
};

/* An origin plus an offset. */
struct value {
	uint32_t origin : 3;
	int32_t offset : 29;
};

#define MAX_LINKS 3

/* States are compared as bytes. Whatever is not known is zero. */
struct state {
	struct value registers[ARCH_MAX_REGISTERS];
	struct value slots[DERIVE_MAX_COLUMNS]; /* the address at which each column is saved */
	/* Other saved values, such as the old stack pointer in a realigned frame. */
	struct link {
		struct value slot, value;
	} links[MAX_LINKS];
	uint16_t has_called; /* on some path */
	uint16_t compared;   /* 1 + the register that was just compared with the stack pointer */
};

static inline struct value cfa_plus(int32_t offset)
{
	return (struct value){ORIGIN_CFA, offset};
}

static inline struct value anchor_plus(unsigned anchor, int32_t offset)
{
	return (struct value){ORIGIN_ANCHOR + anchor, offset};
}

static inline struct value callers_value(unsigned column)
{
	return (struct value){ORIGIN_CALLER, (int32_t)column};
}

static inline bool same_value(struct value a, struct value b)
{
	return a.origin == b.origin && a.offset == b.offset;
}

static inline bool is_on_stack(struct value value)
{
	return value.origin >= ORIGIN_CFA;
}

/* `registers` has a bit for each DWARF number. */
static inline bool state_knows_any(const struct state *state, uint32_t registers)
{
	for (; registers; registers &= registers - 1) {
		if (state->registers[__builtin_ctz(registers)].origin)
			return true;
	}
	return false;
}

/* Whether a column's own register still holds the caller's value. */
static inline bool state_holds(const struct convention *convention, const struct state *state,
			       unsigned column)
{
	return same_value(state->registers[convention->columns[column]], callers_value(column));
}

/* A register that holds the caller's value of a column, or NO_REGISTER. */
static inline unsigned state_register_with(const struct convention *convention,
					   const struct state *state, unsigned column)
{
	for (unsigned number = 0; number < convention->arch->register_count; number++) {
		if (same_value(state->registers[number], callers_value(column)))
			return number;
	}
	return NO_REGISTER;
}

/* Whether a callee-saved register was overwritten without being saved. */
static inline bool state_has_lost(const struct convention *convention, const struct state *state,
				  unsigned column)
{
	return !state->slots[column].origin && !state_holds(convention, state, column);
}

/* Whether there is a frame record: the frame pointer points at the caller's saved one. */
static inline bool state_has_record(const struct convention *convention, const struct state *state)
{
	struct value fp = state->registers[convention->fp];

	return is_on_stack(fp) && same_value(fp, state->slots[convention->fp_column]);
}

/* Whether the stack pointer is where it was on entry. */
static inline bool state_is_frameless(const struct convention *convention,
				      const struct state *state)
{
	return same_value(state->registers[convention->sp], cfa_plus(-convention->entry_depth));
}

struct state state_at_entry(const struct convention *convention);
/* Other code has built a frame of unknown size, and the frame pointer points at its record. */
struct state state_in_built_frame(const struct convention *convention);
/* Keeps only what holds throughout a function's body, wherever in the body the state was. */
void state_generalize(const struct convention *convention, struct state *state);

/* Returns false only if state_apply() would change nothing. */
bool state_is_changed_by(const struct convention *convention, const struct instruction *instruction,
			 const struct state *state);
/* A call counts as having returned. */
void state_apply(const struct convention *convention, const struct instruction *instruction,
		 struct state *state);
/* Keeps in `state` only what also holds in `other`. */
void state_meet(struct state *state, const struct state *other);
/* Whether two paths that meet with these states disagree about the frame. */
bool states_clash(const struct convention *convention, const struct state *a,
		  const struct state *b);

#endif
