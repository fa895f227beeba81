/*
 * Tells the frame analysis how V8's code behaves.
 *
 * In V8's code the frame pointer always points at a frame, so following it never breaks a stack.
 * But it skips the caller of code that has no frame of its own: prologues, epilogues, most inline
 * caches, and the bytecode handlers, whose caller is the interpreted function. The analysis finds
 * those stretches. Wherever it is in doubt, the frame pointer is used.
 */
#ifndef AGENT_V8_DESCRIBE_FRAMES_H
#define AGENT_V8_DESCRIBE_FRAMES_H

#include <jitdump.h>

#include "agent/v8/engine/machine.h"

/* These take the code that V8 calls `name`, which may be any bytes. They return 0 or a negative
 * errno value. */

/* From `offset` to the next call's, the code runs in its own frame or does not. */
typedef void frame_visitor(void *context, uint32_t offset, bool has_frame);

/* Visits only the code that is reached from its start. */
int frames_analyse(const struct v8_machine *machine, const char *name, struct span code,
		   frame_visitor *visit, void *context);
/* Replaces the steps in `cfi` with the code's. Whatever follows `code` has a frame. */
int frames_describe(const struct v8_machine *machine, const char *name, struct span code,
		    struct jitdump_cfi *cfi);
/* The same, but much faster, for a JavaScript function that V8 has compiled. */
int frames_describe_function(const struct v8_machine *machine, struct span code,
			     struct jitdump_cfi *cfi);

#endif
