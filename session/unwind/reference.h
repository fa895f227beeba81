/* The reference unwinder: libunwind, which shares no reading of CFI with the built-in one. */
#ifndef SESSION_UNWIND_REFERENCE_H
#define SESSION_UNWIND_REFERENCE_H

#include "session/unwind/machine.h"

struct reference;

/* Fails unless the target is the machine that this program was built for. */
struct error *reference_create(struct target target, struct reference **reference);
void reference_destroy(struct reference *reference);

/* As unwind(), from the state in `machine`. `capacity` is not 0. */
size_t reference_unwind(struct reference *reference, struct process *process,
			struct machine *machine, struct unwound_frame *frames, size_t capacity,
			enum stack_end *end);

#endif
