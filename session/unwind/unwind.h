/* An unwinder turns a sample's registers and stack bytes into the addresses of its frames. It owns
 * its rule cache and scratch state, and changes no process, so each thread can have its own. */
#ifndef SESSION_UNWIND_UNWIND_H
#define SESSION_UNWIND_UNWIND_H

#include "base/arch.h"
#include "base/error.h"
#include "session/unwind/state/unwound_frame.h"

enum unwinder_kind {
	UNWINDER_BUILTIN,
	UNWINDER_LIBUNWIND, /* the slow reference; for the host's architecture only */
};

struct unwinder;

struct error *unwinder_create(enum unwinder_kind kind, struct target target,
			      struct unwinder **unwinder);
/* See stack_walker_fork(). */
bool unwinder_can_fork(const struct unwinder *unwinder);
struct unwinder *unwinder_fork(const struct unwinder *original);
void unwinder_destroy(struct unwinder *unwinder);

/* Stores at most `capacity` frames, innermost first, and returns their number: 0 if the program
 * counter was not recorded, or the architecture cannot be unwound. */
size_t unwind(struct unwinder *unwinder, const struct unwind_input *input,
	      struct unwound_frame *frames, size_t capacity, enum stack_end *end);

/* Whether a step in the kernel's call chain, from `address` to `return_address`, skipped a caller.
 * `address` is as in `struct unwound_frame`. */
bool unwinder_sees_gap(struct unwinder *unwinder, const struct address_lookup *lookup,
		       const struct mapping *mapping, uint64_t address, bool interrupted,
		       uint64_t return_address);
/* The return address of the sampled function if the kernel's chain lacks it and the link register
 * has it. Otherwise 0. `address` is the sampled instruction. */
uint64_t unwinder_caller_in_link(struct unwinder *unwinder, const struct unwind_input *input,
				 uint64_t address);
/* Whether the rules say that a frame which calls from this position has no caller. */
bool unwinder_knows_no_caller(struct unwinder *unwinder, struct image *image, uint64_t position);

#endif
