/* Detects skipped callers. Code that sets up no frame record leaves the frame pointer pointing at
 * an outer function's record. A step by the frame pointer then skips callers, but still finds a
 * valid return address. */
#ifndef SESSION_UNWIND_GAP_H
#define SESSION_UNWIND_GAP_H

#include "session/unwind/rules/rule_cache.h"

/* A step that was taken by the frame pointer. */
struct pointer_step {
	const struct mapping *mapping; /* of the frame that was left; may be NULL */
	uint64_t address;	       /* in that frame's code */
	bool interrupted;
	uint64_t sp, fp, link; /* that frame's registers; `link` is 0 if there is none */
};

/* Decides from the return addresses in the part of the stack that the step passed over. `caller` is
 * the state after the step. */
bool step_skips_callers(const struct address_lookup *lookup, const struct pointer_step *step,
			const struct frame_state *caller);
/* The same for a step in the kernel's call chain. There are no stack bytes, so the rules decide. */
bool chain_skips_callers(struct rule_cache *cache, const struct address_lookup *lookup,
			 const struct pointer_step *step, uint64_t return_address);
/* Whether the kernel's chain lacks the sampled function's return address, and `step->link` is it.
 */
bool link_is_skipped_caller(struct rule_cache *cache, const struct address_lookup *lookup,
			    const struct pointer_step *step);

#endif
