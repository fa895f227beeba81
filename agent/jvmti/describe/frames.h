/* CFI for each kind of code that HotSpot generates. This file tells the frame analysis how the code
 * is entered, and the instructions tell the rest. Calls return 0 or a negative errno value. */
#ifndef AGENT_JVMTI_DESCRIBE_FRAMES_H
#define AGENT_JVMTI_DESCRIBE_FRAMES_H

#include "agent/jvmti/hotspot/hotspot.h"
#include "agent/jvmti/machine/machine.h"
#include "jitdump.h"

/* The offsets of the code's lines must be starts of instructions. */
int frames_of_method(const struct hotspot_machine *machine, const struct jitdump_code *code,
		     const struct nmethod *method, struct jitdump_cfi *cfi);
/* An adapter or a stub. They are told apart by the JVM's names for them. */
int frames_of_stub(const struct hotspot_machine *machine, const struct jitdump_code *code,
		   struct jitdump_cfi *cfi);

/* From `offset` to the next call's, the code runs with or without a finished interpreted frame. */
typedef void frame_observer(void *context, uint32_t offset, bool has_frame);

/* `observe` may be NULL. Fails with -ENOTSUP if the interpreter builds no frame in a known way. */
int frames_of_interpreter(const struct hotspot_machine *machine, const struct jitdump_code *code,
			  const struct hotspot *vm, struct jitdump_cfi *cfi,
			  frame_observer *observe, void *observer);

#endif
