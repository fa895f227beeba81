/* The dump that the recorder writes on behalf of a program that has only a text map. It is an
 * attachment in the jitdump format, so the views read it like any other dump. */
#ifndef RECORD_CODE_CODE_DUMP_H
#define RECORD_CODE_CODE_DUMP_H

#include "cfi/fixed_frame.h"
#include "perfdata/write/attachment_writer.h"

/* To initialise it, set the first three fields and zero the rest. */
struct code_dump {
	struct target target;
	uint32_t pid;
	uint64_t born; /* the time of the program's fork or exec; 0 if before the recording */

	const struct fixed_frame *frame; /* replaces the frame pointer for `is_inside_frame` */
	uint64_t count;
	struct buffer waiting;
};

struct code_load {
	const char *name;
	uint64_t address, size, time;
	struct span code;     /* empty if it could not be read */
	bool is_ambiguous;    /* from `time` on, other code may have had the address */
	bool is_inside_frame; /* the frame pointer is set at each of its instructions */
};

void code_dump_deinit(struct code_dump *dump);
/* Returns the load's index. */
uint64_t code_dump_add(struct code_dump *dump, const struct code_load *load);
/* `load` has the patched code and the patch's time, and `before` is the code as it was. */
void code_dump_patch(struct code_dump *dump, uint64_t index, const struct code_load *load,
		     const uint8_t *before);
/* Appends the loads that were added since the last call to the attachment. */
void code_dump_flush(struct code_dump *dump, struct attachment_writer *out);

#endif
