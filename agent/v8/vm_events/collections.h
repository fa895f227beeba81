/* Writes an event for each collection of this thread's isolate. */
#ifndef AGENT_V8_VM_EVENTS_COLLECTIONS_H
#define AGENT_V8_VM_EVENTS_COLLECTIONS_H

#include "agent/v8/engine/api.h"

struct collections {
	struct v8_isolate *isolate; /* NULL unless V8 has the callbacks */
	unsigned generation;	    /* of the dump */
	uint64_t start;		    /* of the present collection, or 0 */
};

/* Call these on the isolate's thread, outside a collection. The struct must not move. */
void collections_init(struct collections *collections, struct v8_isolate *isolate,
		      unsigned generation);
void collections_deinit(struct collections *collections);

#endif
