/* Writes derived rules as .eh_frame, for a DSO that perf or libunwind will read. */
#ifndef CFI_TABLES_H
#define CFI_TABLES_H

#include "base/buffer.h"
#include "cfi/derive.h"
#include "cfi/fixed_frame.h"

/* A derived row is marked by the rule that one of these scratch registers is saved in itself. Other
 * unwinders are not affected, and jitperf can then unwind a DSO just as it does the dump. */
enum derive_mark {
	MARK_DERIVED = 11,
	MARK_DECLINED =
		10, /* in addition, where the analysis declined and the frame pointer is used */
};

/* Replaces the contents of `out` with tables for all of a JIT function, in the form of
 * cfi/eh_frame/normal_form.h. They hold the FDEs of `supplied`, which is in that form too, and
 * derived FDEs for the rest. Returns false if there is nothing to add. */
bool derive_tables(struct target target, const struct derive_input *input, struct span supplied,
		   struct buffer *out);
/* The same for `size` bytes of unknown code, with the frame pointer's rule for all of them. The
 * architecture must be one that derive_supports(). */
void frame_pointer_tables(struct target target, uint32_t size, struct buffer *out);

/* As frame_pointer_tables(), but with the rule of this frame. */
void fixed_frame_tables(struct target target, const struct fixed_frame *frame, uint32_t size,
			struct buffer *out);

#endif
