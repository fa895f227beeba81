/* The CFI builder's public calls: what each kind of machine instruction does to the frame. */
#include "libjitdump/unwind/builder.h"

/* Resolves an alias and checks the number against `limit`. A failure is recorded in `cfi`. */
static bool resolve_register(struct jitdump_cfi *cfi, int *reg, int limit)
{
	if (*reg == JITDUMP_REG_SP)
		*reg = cfi->arch->sp;
	else if (*reg == JITDUMP_REG_FP)
		*reg = cfi->arch->fp;
	else if (*reg == JITDUMP_REG_RA)
		*reg = cfi->arch->ra;
	return jd_cfi_require(cfi,
			      *reg >= 0 && *reg < limit &&
				      (*reg < JD_GENERAL_REGISTERS || *reg >= JITDUMP_AARCH64_V0),
			      "names a register that cannot be used there");
}

static bool fits_32_bits(struct jitdump_cfi *cfi, int64_t value)
{
	return jd_cfi_require(cfi, value >= INT32_MIN && value <= INT32_MAX,
			      "makes an offset that does not fit in 32 bits");
}

static bool cfa_follows(const struct jitdump_cfi *cfi, int reg)
{
	return cfi->frame.cfa.kind == LOCATION_REGISTER && cfi->frame.cfa.base == reg;
}

/* Sets the distance from sp to the CFA, and adjusts the CFA's rule if it counts from sp. */
static void set_depth(struct jitdump_cfi *cfi, int64_t depth)
{
	struct register_location cfa = cfi->frame.cfa;
	int64_t offset = cfa.offset + depth - cfi->frame.depth;

	if (!fits_32_bits(cfi, depth))
		return;
	cfi->frame.depth = depth;
	if (cfa.base != cfi->arch->sp || !fits_32_bits(cfi, offset) ||
	    !jd_cfi_require(cfi, offset >= 0, "shrinks the stack by more than it has grown"))
		return;
	cfa.offset = offset;
	jd_cfi_set_cfa(cfi, cfa, cfi->frame.cfa_addend);
}

int jitdump_cfi_grow(struct jitdump_cfi *cfi, uint32_t at, int32_t bytes)
{
	if (jd_cfi_begin(cfi, at))
		set_depth(cfi, (int64_t)cfi->frame.depth + bytes);
	return jd_cfi_status(cfi);
}

int jitdump_cfi_save(struct jitdump_cfi *cfi, uint32_t at, int reg, int32_t offset)
{
	if (!jd_cfi_begin(cfi, at) || !fits_32_bits(cfi, (int64_t)offset - cfi->frame.depth))
		return jd_cfi_status(cfi);
	return jitdump_cfi_load_register(cfi, at, reg, JITDUMP_REG_CFA, offset - cfi->frame.depth);
}

int jitdump_cfi_restore(struct jitdump_cfi *cfi, uint32_t at, int reg)
{
	if (!jd_cfi_begin(cfi, at) || !resolve_register(cfi, &reg, cfi->arch->registers))
		return jd_cfi_status(cfi);
	jd_cfi_set_register(cfi, reg, (struct register_location){.kind = LOCATION_SAME});
	/* The frame pointer is the caller's again, so only sp can find the CFA. */
	if (cfi->frame.cfa.base == reg)
		jitdump_cfi_define_cfa(cfi, at, JITDUMP_REG_SP, cfi->frame.depth);
	return jd_cfi_status(cfi);
}

int jitdump_cfi_push(struct jitdump_cfi *cfi, uint32_t at, int reg)
{
	if (cfi)
		jitdump_cfi_grow(cfi, at, cfi->arch->push_bytes);
	return jitdump_cfi_save(cfi, at, reg, 0);
}

int jitdump_cfi_pop(struct jitdump_cfi *cfi, uint32_t at, int reg)
{
	if (!cfi)
		return jd_cfi_status(cfi);
	jitdump_cfi_grow(cfi, at, -cfi->arch->push_bytes);
	return jitdump_cfi_restore(cfi, at, reg);
}

int jitdump_cfi_set_frame_pointer(struct jitdump_cfi *cfi, uint32_t at, int reg, int32_t offset)
{
	if (!jd_cfi_begin(cfi, at) || !resolve_register(cfi, &reg, cfi->arch->bases) ||
	    !jd_cfi_require(cfi, reg != cfi->arch->sp,
			    "makes the stack pointer the frame pointer") ||
	    !fits_32_bits(cfi, (int64_t)cfi->frame.depth - offset))
		return jd_cfi_status(cfi);
	return jitdump_cfi_define_cfa(cfi, at, reg, cfi->frame.depth - offset);
}

int jitdump_cfi_set_stack_pointer(struct jitdump_cfi *cfi, uint32_t at, int32_t offset)
{
	if (jd_cfi_begin(cfi, at) &&
	    jd_cfi_require(cfi,
			   cfi->frame.cfa.kind == LOCATION_REGISTER &&
				   !cfa_follows(cfi, cfi->arch->sp),
			   "sets the stack pointer, but there is no frame pointer"))
		set_depth(cfi, (int64_t)cfi->frame.cfa.offset - offset);
	return jd_cfi_status(cfi);
}

int jitdump_cfi_remember(struct jitdump_cfi *cfi)
{
	if (cfi) {
		cfi->remembered = cfi->frame;
		cfi->has_remembered = true;
	}
	return jd_cfi_status(cfi);
}

int jitdump_cfi_recall(struct jitdump_cfi *cfi, uint32_t at)
{
	if (jd_cfi_begin(cfi, at) &&
	    jd_cfi_require(cfi, cfi->has_remembered, "recalls a frame, but none was remembered"))
		jd_cfi_set_frame(cfi, &cfi->remembered);
	return jd_cfi_status(cfi);
}

int jitdump_cfi_clear_frame(struct jitdump_cfi *cfi, uint32_t at)
{
	if (jd_cfi_begin(cfi, at)) {
		struct jd_frame entry;

		jd_entry_frame(cfi->arch, &entry);
		jd_cfi_set_frame(cfi, &entry);
	}
	return jd_cfi_status(cfi);
}

/* For a preset, whose first step lies before `at`. A fault is reported at `at`. */
static bool require_of_preset(struct jitdump_cfi *cfi, uint32_t at, bool condition,
			      const char *fault)
{
	if (!condition && !jd_cfi_status(cfi))
		cfi->at = at;
	return jd_cfi_require(cfi, condition, fault);
}

int jitdump_cfi_prologue(struct jitdump_cfi *cfi, uint32_t at, enum jitdump_frame frame,
			 int32_t bytes)
{
	if (!cfi)
		return jd_cfi_status(cfi);
	const struct jd_arch *arch = cfi->arch;
	bool linked = frame == JITDUMP_FRAME_POINTER, saves_ra = !arch->call_bytes;
	uint32_t tail = linked ? arch->link_length : 0;
	bool possible = saves_ra ? bytes >= arch->push_bytes
				 : bytes > 0 && (!linked || bytes == arch->push_bytes);

	if (!require_of_preset(cfi, at, linked || frame == JITDUMP_FRAME_FIXED,
			       "is a prologue of an unknown kind") ||
	    !require_of_preset(cfi, at, possible,
			       "is a prologue whose `bytes` do not suit its kind") ||
	    !require_of_preset(cfi, at, at > tail, "leaves no room for a prologue before it"))
		return jd_cfi_status(cfi);
	jitdump_cfi_grow(cfi, at - tail, bytes);
	if (saves_ra)
		jitdump_cfi_save(cfi, at - tail, JITDUMP_REG_RA, linked ? 8 : 0);
	if (linked) {
		jitdump_cfi_save(cfi, at - tail, JITDUMP_REG_FP, 0);
		jitdump_cfi_set_frame_pointer(cfi, at, JITDUMP_REG_FP, 0);
	}
	return jd_cfi_status(cfi);
}

int jitdump_cfi_epilogue(struct jitdump_cfi *cfi, uint32_t at)
{
	if (!cfi || !require_of_preset(cfi, at, at >= (uint32_t)cfi->arch->ret_length,
				       "leaves no room for an epilogue before it"))
		return jd_cfi_status(cfi);
	struct jd_frame body = cfi->frame;

	jitdump_cfi_clear_frame(cfi, at - cfi->arch->ret_length);
	if (jd_cfi_begin(cfi, at))
		jd_cfi_set_frame(cfi, &body);
	return jd_cfi_status(cfi);
}

int jitdump_cfi_define_cfa(struct jitdump_cfi *cfi, uint32_t at, int base, int32_t offset)
{
	if (!jd_cfi_begin(cfi, at) || !resolve_register(cfi, &base, cfi->arch->bases))
		return jd_cfi_status(cfi);
	jd_cfi_set_cfa(cfi, (struct register_location){LOCATION_REGISTER, (uint16_t)base, offset},
		       0);
	if (base == cfi->arch->sp &&
	    jd_cfi_require(cfi, offset >= 0, "puts the CFA below the stack pointer"))
		cfi->frame.depth = offset;
	return jd_cfi_status(cfi);
}

int jitdump_cfi_load_cfa(struct jitdump_cfi *cfi, uint32_t at, int base, int32_t offset,
			 int32_t addend)
{
	if (jd_cfi_begin(cfi, at) && resolve_register(cfi, &base, cfi->arch->bases))
		jd_cfi_set_cfa(
			cfi,
			(struct register_location){LOCATION_AT_REGISTER, (uint16_t)base, offset},
			addend);
	return jd_cfi_status(cfi);
}

static int describe_register(struct jitdump_cfi *cfi, uint32_t at, int reg, enum location_kind kind,
			     int base, int32_t offset)
{
	if (jd_cfi_begin(cfi, at) && resolve_register(cfi, &reg, cfi->arch->registers) &&
	    (base == JITDUMP_REG_CFA || resolve_register(cfi, &base, cfi->arch->bases)))
		jd_cfi_set_register(
			cfi, reg,
			(struct register_location){(uint16_t)kind,
						   (uint16_t)(base == JITDUMP_REG_CFA ? 0 : base),
						   offset});
	return jd_cfi_status(cfi);
}

int jitdump_cfi_define_register(struct jitdump_cfi *cfi, uint32_t at, int reg, int base,
				int32_t offset)
{
	return describe_register(cfi, at, reg,
				 base == JITDUMP_REG_CFA ? LOCATION_CFA : LOCATION_REGISTER, base,
				 offset);
}

int jitdump_cfi_load_register(struct jitdump_cfi *cfi, uint32_t at, int reg, int base,
			      int32_t offset)
{
	return describe_register(cfi, at, reg,
				 base == JITDUMP_REG_CFA ? LOCATION_AT_CFA : LOCATION_AT_REGISTER,
				 base, offset);
}

int jitdump_cfi_lose_register(struct jitdump_cfi *cfi, uint32_t at, int reg)
{
	return describe_register(cfi, at, reg, LOCATION_LOST, JITDUMP_REG_CFA, 0);
}
