/* Finds out why optimised code has called the deoptimiser, and for which part of the source. */
#ifndef AGENT_V8_VM_EVENTS_DEOPT_EXIT_H
#define AGENT_V8_VM_EVENTS_DEOPT_EXIT_H

#include "agent/v8/engine/api.h"

struct deopt_exit {
	char reason[128]; /* in V8's words; empty if unknown */
	/* An instruction that came from that part of the source, since the exits have no lines in
	 * the dump. If there is none, it is the code's start, and `place` may be "at FILE:LINE". */
	const uint8_t *address;
	char place[128];
};

/* Call it while V8 reports the deoptimisation. False unless `code` is a Code object that starts
 * shortly before the address; any values are safe. */
bool deopt_exit_read(const struct v8_local *code, uintptr_t return_address,
		     struct deopt_exit *exit);

#endif
