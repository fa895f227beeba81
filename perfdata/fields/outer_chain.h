/* The callers that lie beyond a sample's stack copy, as the kernel found them by frame pointers.
 * The recorder stores them in the unused bytes of the sample's stack field, which perf ignores.
 * docs/reference/recordings.md has the layout. */
#ifndef PERFDATA_FIELDS_OUTER_CHAIN_H
#define PERFDATA_FIELDS_OUTER_CHAIN_H

#include "base/buffer.h"
#include "perfdata/format/record.h"

struct outer_chain {
	/* The last frame record in the copy: where it lies, and the return address that it holds.
	 */
	uint64_t record, return_address;
	struct span callers; /* the return addresses that follow, in words of 64 bits */
};

/* From a sample of a 64-bit process on this host. `user_chain` is the part of the kernel's chain
 * from PERF_CONTEXT_USER on. Returns false if the chain does not lead out of the copy. */
bool outer_chain_find(struct target target, const struct sample *sample, struct span user_chain,
		      struct outer_chain *chain);
/* It takes no more room than `user_chain` did. */
size_t outer_chain_size(const struct outer_chain *chain);
void outer_chain_append(const struct outer_chain *chain, struct buffer *out);
/* The sample's padding, or nothing if that cannot be a chain. In perf's own recordings, the padding
 * is the rest of a large field. */
static inline struct span outer_chain_bytes(const struct sample *sample)
{
	return sample->stack_padding.size < sample->stack.size / 4 ? sample->stack_padding
								   : (struct span){0};
}

/* Returns false if the sample has none. */
bool outer_chain_read(const struct sample *sample, bool swap, struct outer_chain *chain);

#endif
