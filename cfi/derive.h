/* Derives from a function's machine code the rule for finding its caller, at each instruction.
 * Nothing but the bytes is known, so how the code is entered is guessed and then checked. */
#ifndef CFI_DERIVE_H
#define CFI_DERIVE_H

#include "base/arch.h"
#include "base/memory.h"
#include "cfi/analysis/rule.h"

/* Nothing is derived from a longer function. */
#define DERIVE_MAX_CODE (4u << 20)

/* A rule holds from its offset to the next row's. */
struct derived_row {
	uint32_t offset;
	struct derived_rule rule;
};

typedef ARRAY(struct derived_row) derived_rows;

/* The function from which a JIT has split off some code. */
struct derive_owner {
	struct span code;
	struct span patched; /* the same with its patches, which may add jumps; or empty */
	int64_t distance;    /* from its start to the part's */
};

struct derive_input {
	const struct arch *arch;
	struct span code;
	/* The code is from a binary, where functions keep the platform's calling convention and a
	 * symbol may name only a fragment of one. A JIT has conventions of its own. */
	bool is_native;
	bool prefers_stack_pointer; /* count from it even where there is a frame record */
	/* The link register holds the return address on entry, even if the code is jumped to. */
	bool is_entered_with_link;
	/* A JIT has said that other code runs in this function's frame, or that this code runs in
	 * the frame of `owner`. */
	bool has_parts;
	struct derive_owner owner;
};

/* Whether a JIT function's rules depend on its own bytes alone. */
static inline bool derive_needs_only_code(const struct derive_input *input)
{
	return !input->has_parts && !input->owner.code.size && !input->is_entered_with_link;
}

/* Whether there is a decoder for the architecture. */
bool derive_supports(const struct arch *arch);
/* Stores the DWARF numbers of a rule's columns: the return address, and then the callee-saved
 * registers. Returns their count. */
size_t derive_columns(const struct arch *arch, uint8_t numbers[DERIVE_MAX_COLUMNS]);

/* Replaces the rows with at least one, of which the first is at offset 0. The bytes may be
 * anything: time and memory are at most proportional to their number. */
void derive_rows(const struct derive_input *input, derived_rows *rows);
/* The same for a part that a compiler has moved out of the function, to `distance` from its start.
 * Every rule declines unless the function jumps there or `has_parts`. */
void derive_cold_rows(const struct derive_input *function, struct span cold, int64_t distance,
		      derived_rows *rows);

static inline bool derived_nothing(const derived_rows *rows)
{
	return rows->count == 1 && derived_rule_declines(&rows->items->rule);
}

/* How many bytes on each side of a return address are worth showing to derive_may_return_to(). */
#define DERIVE_CALL_BYTES 8

/* Returns false if the bytes before an address are code that does not end in a call. For a JIT,
 * also pass the bytes after the address, since it may redirect a return to a call of its
 * deoptimiser. */
bool derive_may_return_to(const struct arch *arch, struct span before, struct span after);

#endif
