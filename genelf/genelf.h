/* One JIT-compiled function -> the bytes of an ELF shared object. No I/O. */
#ifndef GENELF_GENELF_H
#define GENELF_GENELF_H

#include "base/arch.h"
#include "base/buffer.h"
#include "base/build_id.h"
#include "base/error.h"
#include "genelf/kind.h"

/* The source of the code from `offset` to the next entry. In inlined code it is the innermost. */
struct genelf_line {
	uint32_t offset;
	uint32_t line, column; /* line 0: no source */
	const char *file;
};

/* A call that was inlined. Parents come before their children. */
struct genelf_inline {
	const char *name;
	const char *call_file;
	uint32_t call_line;
	int32_t parent; /* an index among the inlines; -1 for the function itself */
	const struct genelf_range {
		uint32_t start, end; /* offsets into the code */
	} * ranges;
	size_t range_count;
	uint32_t call_column; /* from 1; 0 if unknown */
};

struct genelf_function {
	struct target target;
	const char *name;
	uint64_t address; /* in the process; only its remainder modulo 8 shapes the file */
	struct span code;
	/* In the normal form of cfi/eh_frame/normal_form.h. Empty: readers use the frame pointer.
	 */
	struct span eh_frame;
	const struct genelf_line *lines; /* in ascending order, inside the code */
	size_t line_count;
	const struct genelf_inline *inlines;
	size_t inline_count;
	struct genelf_kind kind;
};

/* The file offset of .text, which is also its ELF address. */
uint64_t genelf_text_offset(const struct arch *arch, uint64_t address);

/* From the start of the code to .eh_frame, which is at the next multiple of 8 behind it.
 * .eh_frame_hdr follows directly. */
static inline uint64_t genelf_tables_distance(uint64_t address, uint64_t code_size)
{
	return align_up(address + code_size, 8) - address;
}

/* Plans, checks and emits; replaces what `out` held. Without `id` it computes no build id and
 * leaves zeros in the note, which is enough for an image that stays in memory. */
struct error *genelf_build(const struct genelf_function *function, struct buffer *out,
			   struct build_id *id);

#endif
