/* Finds the frame pointer of a stack that was recorded without it, as a blocked thread's is. A
 * callee that saved it gives it back by its rule, so this is needed only for the first frame whose
 * rule counts from it. */
#ifndef SESSION_UNWIND_FRAME_POINTER_H
#define SESSION_UNWIND_FRAME_POINTER_H

#include "session/unwind/rules/rule_cache.h"

/* The size is 0 if it is not known. */
struct function_range {
	uint64_t start, size;
};

/* The function around an address, in the process's addresses. `mapping` may be NULL. */
struct function_range function_at(const struct mapping *mapping, uint64_t address);

bool rule_needs_frame_pointer(const struct arch *arch, const struct rule *rule);

#define NO_DEPTH MAX_FRAME_SIZE

/* How far the frame record lies above the stack pointer, or NO_DEPTH if that is not constant, as
 * after alloca(). `depths` caches the analysis of code, by image and position. */
uint64_t frame_record_depth(struct table *depths, const struct mapping *mapping,
			    const struct frame_state *state);

/* Moves `state` and `*mapping` to the caller's frame, or returns false. */
struct trial_walker {
	bool (*step)(const void *context, const struct mapping **mapping,
		     struct frame_state *state);
	const void *context;
};

/* Sets the frame pointer in `state`, whose frame is in `mapping`, if it can be found. Returns false
 * if it is a guess. */
bool frame_pointer_recover(struct table *depths, const struct address_lookup *lookup,
			   const struct trial_walker *walker, const struct mapping *mapping,
			   struct frame_state *state);

#endif
