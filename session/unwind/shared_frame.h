/* PHP's interpreter jumps to generated code, which then runs in the interpreter's frame. So that
 * code is left by the rule of the interpreter's body. */
#ifndef SESSION_UNWIND_SHARED_FRAME_H
#define SESSION_UNWIND_SHARED_FRAME_H

#include "session/space/space.h"
#include "session/unwind/rules/rule_cache.h"

/* The runtimes that have a `shares_frame_of`, as a set. */
uint32_t runtimes_with_shared_frame(void);
/* Returns NULL if the process has no such interpreter, or that has no CFI. `known` is a cache. */
const struct rule *shared_frame_rule(struct table *known, struct rule_cache *cache,
				     const struct process *process);

#endif
