/* Says where each part of HotSpot's template interpreter keeps the running method and its
 * bytecode pointer. The slots are read off the interpreter's own instructions. */
#ifndef AGENT_JVMTI_DESCRIBE_INTERPRETER_H
#define AGENT_JVMTI_DESCRIBE_INTERPRETER_H

#include "agent/jvmti/hotspot/hotspot.h"
#include "agent/jvmti/machine/machine.h"
#include "base/array.h"
#include "jitdump.h"

/* Starts as all zeros. */
struct interpreter {
	const struct hotspot_machine *machine;
	const uint8_t *code;
	size_t size;
	ARRAY(struct jitdump_range)
	framed; /* where the frame pointer points to the method's own frame */
	bool lacks_memory;
};

void interpreter_deinit(struct interpreter *interpreter);
/* A frame_observer, whose context is the interpreter. Offsets ascend. */
void interpreter_note_frame(void *context, uint32_t offset, bool has_frame);

/* Whether the code builds the frames that interpreter_write() describes. */
bool interpreter_is_known(const struct interpreter *interpreter, const struct hotspot *vm);
/* The interpreter must be known. Returns 0 or a negative errno value. */
int interpreter_write(const struct interpreter *interpreter, const struct hotspot *vm,
		      struct jitdump_writer *writer);

#endif
