/* All that the analysis knows of an instruction. To add an architecture, write a `struct decoder`
 * and list it in cfi/decoders.c. */
#ifndef CFI_ANALYSIS_INSTRUCTION_H
#define CFI_ANALYSIS_INSTRUCTION_H

#include <stdbool.h>
#include <string.h>

#include "base/span.h"

/* Registers go by their DWARF numbers. */
#define NO_REGISTER UINT8_MAX
/* Enough for a pair of registers that is stored or loaded, with write-back to the base. */
#define MAX_EFFECTS 3

/* Where control goes next. From CONTROL_CALL on it may leave the straight line, and from
 * CONTROL_JUMP on it always does. */
enum control {
	CONTROL_INVALID, /* no instruction, or none that a program would hold */
	CONTROL_NEXT,
	CONTROL_PADDING, /* a no-op */
	CONTROL_TRAP,
	CONTROL_CALL,
	CONTROL_BRANCH,
	CONTROL_BRANCH_UNEQUAL, /* it falls through if the values just compared are equal */
	CONTROL_JUMP,
	CONTROL_INDIRECT, /* a tail call, or a jump through a table */
	CONTROL_TABLE,	  /* an indirect jump that looks like one through a table */
	CONTROL_RETURN,
};

enum effect_kind {
	EFFECT_SET,	/* value = base + offset */
	EFFECT_LOAD,	/* value = the word at base + offset */
	EFFECT_STORE,	/* `size` bytes at base + offset = value, which may be NO_REGISTER */
	EFFECT_ALIGN,	/* the stack pointer is rounded down, by the mask in `offset` */
	EFFECT_COMPARE, /* the stack pointer is compared with `value`, which may be NO_REGISTER */
};

/* `value` and `base` are registers. */
struct effect {
	uint8_t kind, value, base, size;
	int32_t offset;
};

struct instruction {
	uint8_t length, control;
	bool has_target : 1;
	bool may_be_unfilled : 1; /* the target is what a JIT leaves there until it is linked */
	bool uses_frame : 1;	  /* it addresses memory through the frame pointer */
	bool loads_literal : 1;	  /* `target` is data among the code; has_target is false */
	bool may_come_back : 1;	  /* the jump may lead to a veneer, which jumps back behind it */
	uint8_t effect_count;
	int32_t target;	   /* counted from the instruction's end */
	uint32_t clobbers; /* a bit for each register that gets an unknown value, after the effects
			    */
	struct effect effects[MAX_EFFECTS]; /* in the order in which they apply */
};

/* Makes it an invalid instruction of one byte. Unused effects are left as they are, for speed. */
static inline void clear_instruction(struct instruction *instruction)
{
	memset(instruction, 0, offsetof(struct instruction, effects));
	instruction->length = 1;
}

static inline void add_effect(struct instruction *instruction, enum effect_kind kind, uint8_t value,
			      uint8_t base, uint8_t size, int32_t offset)
{
	struct effect effect = {(uint8_t)kind, value, base, size, offset};

	instruction->effects[instruction->effect_count++] = effect;
}

static inline void add_set(struct instruction *out, uint8_t value, uint8_t base, int64_t offset)
{
	add_effect(out, EFFECT_SET, value, base, 0, (int32_t)offset);
}

static inline void add_load(struct instruction *out, uint8_t value, uint8_t base, int32_t offset)
{
	add_effect(out, EFFECT_LOAD, value, base, sizeof(uint64_t), offset);
}

static inline void add_store(struct instruction *out, uint8_t value, uint8_t base, int32_t offset,
			     uint8_t size)
{
	add_effect(out, EFFECT_STORE, value, base, size, offset);
}

static inline void add_alignment(struct instruction *out, int32_t mask)
{
	add_effect(out, EFFECT_ALIGN, 0, 0, 0, mask);
}

static inline void add_comparison(struct instruction *out, uint8_t value)
{
	add_effect(out, EFFECT_COMPARE, value, 0, 0, 0);
}

struct decoder {
	uint16_t elf_machine;
	uint8_t instruction_alignment;
	uint8_t call_alignment; /* of the stack pointer, by the platform's convention */
	/* `offset` lies inside the code. The length that it finds is at least 1. */
	void (*decode)(struct span code, size_t offset, struct instruction *out);
	bool (*ends_in_call)(struct span code);
};

#endif
