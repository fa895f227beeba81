/* Without hints, the state in which code is entered must be guessed. A walk from the guess then
 * meets evidence for it or against it. */
#ifndef CFI_ANALYSIS_EVIDENCE_H
#define CFI_ANALYSIS_EVIDENCE_H

#include "cfi/analysis/flow.h"

/* Each flag is set if it holds at any instruction of the walk. */
struct evidence {
	bool returns;		  /* with the stack pointer where a return needs it */
	bool returns_wrongly;	  /* with the stack pointer known to be elsewhere */
	bool transfers_control;	  /* by any jump, call or return */
	bool has_record;	  /* the code has a frame record */
	bool uses_callers_frame;  /* it addresses memory through the caller's frame pointer */
	bool saves_frame_pointer; /* on the stack, whether or not it then sets it */
	bool calls_frameless;	  /* with the stack pointer where it was on entry */
	bool calls_misaligned;	  /* with a stack that is not aligned as the platform requires */
	bool branches_before_call;
	bool loses_register;	   /* it overwrites a callee-saved one without saving it */
	bool loses_return_address; /* it makes a call while only the link register holds that */
	bool meets_data;	   /* it reaches bytes that are no instruction */

	/* How far the stack pointer is above its place at every wrong return; -1 if that varies. */
	int32_t excess;
	/* The addresses from which columns are popped, if those lie outside the function's frame.
	 */
	struct value popped[DERIVE_MAX_COLUMNS];
};

/* Calls flow_walk(), and collects the evidence along that walk. */
struct evidence walk_for_evidence(struct flow *flow, uint32_t offset, const struct state *state);

#endif
