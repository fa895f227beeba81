/* Finds the return address of a function that keeps it in the link register, if that register was
 * not recorded. A blocked thread's is not, and system calls are often made by such functions. Only
 * AArch64 has a link register. */
#ifndef SESSION_UNWIND_LINK_REGISTER_H
#define SESSION_UNWIND_LINK_REGISTER_H

#include "session/unwind/frame_pointer.h"

bool link_register_is_missing(const struct rule *rule, const struct frame_state *state);

/* Sets the link register in `state`, whose frame is in `mapping`. If the caller cannot be found, it
 * returns false, and sets the frame pointer to what is probably the caller's frame record. `stubs`
 * caches the targets of PLT stubs, and `depths` is for frame_record_depth(). */
bool link_register_recover(struct table *stubs, struct table *depths,
			   const struct address_lookup *lookup, const struct trial_walker *walker,
			   const struct mapping *mapping, struct frame_state *state);

#endif
