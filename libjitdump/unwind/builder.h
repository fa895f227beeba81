/* The CFI builder's state. builder.c keeps the state and encodes its changes. builder_steps.c has
 * the public calls, each of which says what one kind of machine instruction does to the frame. */
#ifndef LIBJITDUMP_UNWIND_BUILDER_H
#define LIBJITDUMP_UNWIND_BUILDER_H

#include "libjitdump/support/fault.h"
#include "libjitdump/unwind/eh_frame.h"

#define JD_MAX_REGISTERS 96
#define JD_GENERAL_REGISTERS 32

struct jd_arch {
	int machine;
	int sp, fp, ra;
	int registers;	/* DWARF numbers below this are valid */
	int bases;	/* registers below this can hold an address */
	int call_bytes; /* what a call instruction pushes */
	int push_bytes;
	int code_alignment; /* a power of two */
	int ret_length;
	int link_length;     /* of the instruction that copies sp to the frame pointer */
	struct span initial; /* the CIE's instructions */
};

/* Where the caller's state is, at one point of the function. */
struct jd_frame {
	struct register_location cfa;
	int32_t cfa_addend; /* added to a CFA that is read from memory */
	struct register_location registers[JD_MAX_REGISTERS];
	int32_t depth; /* CFA - sp, as far as steps have told */
};

struct jitdump_cfi {
	const struct jd_arch *arch;
	struct jd_buffer steps;
	uint32_t at;	     /* of the latest step */
	uint32_t encoded_at; /* of the latest step that changed a rule */
	const char *fault;   /* what was wrong with the first impossible step, which is at `at` */
	bool has_remembered;
	struct jd_frame frame;
	struct jd_frame remembered;
};

static inline int jd_cfi_status(const struct jitdump_cfi *cfi)
{
	if (!cfi)
		return -ENOMEM;
	if (cfi->fault)
		return JD_INVALID("the jitdump_cfi step at offset %u %s", cfi->at, cfi->fault);
	return jd_buffer_error(&cfi->steps);
}

/* Records the fault unless the condition holds. Returns false if the builder has any error. */
static inline bool jd_cfi_require(struct jitdump_cfi *cfi, bool condition, const char *fault)
{
	if (!condition && !jd_cfi_status(cfi))
		cfi->fault = fault;
	return condition && !jd_cfi_status(cfi);
}

/* Begins a step. If it returns false, the step does nothing but return jd_cfi_status(). */
static inline bool jd_cfi_begin(struct jitdump_cfi *cfi, uint32_t at)
{
	if (jd_cfi_status(cfi))
		return false;
	uint32_t previous = cfi->at;

	cfi->at = at;
	return jd_cfi_require(cfi, at >= previous, "has a lower offset than the step before it") &&
	       jd_cfi_require(cfi, !(at & (cfi->arch->code_alignment - 1)),
			      "is not at the end of an instruction");
}

JD_INTERNAL void jd_cfi_set_cfa(struct jitdump_cfi *cfi, struct register_location cfa,
				int32_t addend);
JD_INTERNAL void jd_cfi_set_register(struct jitdump_cfi *cfi, int reg,
				     struct register_location location);
JD_INTERNAL void jd_cfi_set_frame(struct jitdump_cfi *cfi, const struct jd_frame *frame);
JD_INTERNAL void jd_entry_frame(const struct jd_arch *arch, struct jd_frame *frame);

/* The FDE of a function of this length. Its instructions stay in the builder. */
JD_INTERNAL int jd_cfi_to_fde(const struct jitdump_cfi *cfi, size_t length, struct eh_fde *fde);

#endif
