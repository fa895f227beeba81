/* Passes the code, collections and deoptimisations of this thread's isolate to libjitdump. */
#ifndef AGENT_V8_EVENTS_H
#define AGENT_V8_EVENTS_H

#include "agent/v8/engine/api.h"

/*
 * Writes the isolate's code to this generation of the dump, beginning with the code that exists.
 * Generation 0 stops that, and frees what was kept. Repeating a call does nothing. Call it on the
 * isolate's thread, at a point where JavaScript could run.
 */
void events_follow(struct v8_isolate *isolate, unsigned generation);

#endif
