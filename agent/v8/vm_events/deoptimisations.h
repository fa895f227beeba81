/* Writes an event each time that this thread's isolate leaves optimised code for good. */
#ifndef AGENT_V8_VM_EVENTS_DEOPTIMISATIONS_H
#define AGENT_V8_VM_EVENTS_DEOPTIMISATIONS_H

#include "agent/v8/engine/api.h"

struct deoptimisations {
	struct v8_code_event_handler handler; /* its `listener` is NULL unless it was made */
	const void *own_methods;	      /* of the listener */
};

/* Call these on the isolate's thread, where JavaScript could run, while no JitCodeEvent handler is
 * set: the first makes V8 list its WebAssembly code. The struct must not move. */
void deoptimisations_init(struct deoptimisations *deoptimisations, struct v8_isolate *isolate);
void deoptimisations_deinit(struct deoptimisations *deoptimisations);

#endif
