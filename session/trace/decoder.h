/* A stretch of Intel PT and the code that ran -> steps. libipt must have been loaded. */
#ifndef SESSION_TRACE_DECODER_H
#define SESSION_TRACE_DECODER_H

#include "session/trace/setup.h"
#include "session/trace/step.h"

struct decoder;

/* Copies up to `size` bytes of code, and gives their number. */
typedef size_t code_reader(void *context, uint64_t address, uint8_t *out, size_t size);

struct decoder *decoder_create(const struct trace_setup *setup, struct span bytes,
			       code_reader *read, void *context);
void decoder_destroy(struct decoder *decoder);

/* These come in turns, so that the code can be brought up to a step's time before the target of
 * its branch is read. After a fault, the steps go on at the next PSB packet. */

/* Gives false at the end. */
bool decoder_peek(struct decoder *decoder, uint64_t *ticks);
void decoder_take(struct decoder *decoder, struct trace_step *step);

/* How far the bytes have been read. */
uint64_t decoder_offset(const struct decoder *decoder);

#endif
