/* Finds instructions by their bytes, where decoding would be too slow or has no place to start. */
#ifndef AGENT_COMMON_CODE_PATTERN_H
#define AGENT_COMMON_CODE_PATTERN_H

#include <string.h>

#include "base/span.h"

/* One or two instructions. With a size of 0, it matches nowhere. */
struct code_pattern {
	uint8_t size;
	uint8_t rare; /* the index of the byte that is least common in other code */
	uint8_t bytes[8];
};

/* The bytes of an AArch64 instruction. */
#define A64(word) (uint8_t)(word), (uint8_t)((word) >> 8), (uint8_t)((word) >> 16), (word) >> 24

/* How both VMs build and remove a frame record on AArch64. */
#define A64_PUSH_RECORD A64(0xa9bf7bfdu) /* stp x29, x30, [sp, #-16]! */
#define A64_POP_RECORD A64(0xa8c17bfdu)	 /* ldp x29, x30, [sp], #16 */
#define A64_MOVE_SP_TO_FP A64(0x910003fdu)
#define A64_MOVE_FP_TO_SP A64(0x910003bfu)

static inline bool pattern_is_at(const struct code_pattern *pattern, struct span code,
				 size_t offset)
{
	return pattern->size && offset < code.size && pattern->size <= code.size - offset &&
	       !memcmp(code.data + offset, pattern->bytes, pattern->size);
}

/* The first match from `offset` on, or else the code's size. For so short a pattern, memchr() is
 * several times as fast as memmem(). */
static inline size_t pattern_find(const struct code_pattern *pattern, struct span code,
				  size_t offset)
{
	while (pattern->size && offset + pattern->size <= code.size) {
		const uint8_t *from = code.data + offset + pattern->rare;
		const uint8_t *found = memchr(from, pattern->bytes[pattern->rare],
					      code.size - offset - pattern->rare);

		if (!found)
			break;
		offset += found - from;
		if (pattern_is_at(pattern, code, offset))
			return offset;
		offset++;
	}
	return code.size;
}

#endif
