#include "perfdata/fields/outer_chain.h"

#include "base/cursor.h"

#define MAGIC UINT64_C(0x4e4941484354554f) /* "OUTCHAIN" */

enum {
	WORD = sizeof(uint64_t),
	HEAD_SIZE = 3 * WORD,
	SIGNATURE_BITS = 16
};

/* Follows the frame records in the copy, which must agree with the kernel's entries. */
bool outer_chain_find(struct target target, const struct sample *sample, struct span user_chain,
		      struct outer_chain *chain)
{
	uint64_t sp = sample_stack_pointer(target, sample);
	uint64_t record = sample_register(target, sample, target.arch->frame_pointer);
	struct cursor entries = cursor_over(user_chain, false);

	*chain = (struct outer_chain){0};
	cursor_bytes(&entries, 2 * WORD); /* the context, and the sampled address */
	while (record >= sp && record - sp + 2 * WORD <= sample->stack.size) {
		struct cursor in = cursor_over(
			(struct span){sample->stack.data + (record - sp), 2 * WORD}, false);
		uint64_t next = cursor_u64(&in), saved = cursor_u64(&in);
		uint64_t return_address = cursor_u64(&entries);

		/* The kernel has removed the signature that a saved address may have in its top
		 * bits. */
		if (entries.overran || (saved ^ return_address) << SIGNATURE_BITS || next <= record)
			return false;
		*chain = (struct outer_chain){.record = record, .return_address = return_address};
		record = next;
	}
	chain->callers = cursor_bytes(&entries, cursor_left(&entries));
	return chain->record && chain->callers.size;
}

size_t outer_chain_size(const struct outer_chain *chain)
{
	return HEAD_SIZE + chain->callers.size;
}

void outer_chain_append(const struct outer_chain *chain, struct buffer *out)
{
	buffer_uint(out, MAGIC, WORD);
	buffer_uint(out, chain->record, WORD);
	buffer_uint(out, chain->return_address, WORD);
	buffer_bytes(out, chain->callers.data, chain->callers.size);
}

bool outer_chain_read(const struct sample *sample, bool swap, struct outer_chain *chain)
{
	struct cursor in = cursor_over(outer_chain_bytes(sample), swap);

	if (cursor_left(&in) <= HEAD_SIZE || cursor_left(&in) % WORD || cursor_u64(&in) != MAGIC)
		return false;
	chain->record = cursor_u64(&in);
	chain->return_address = cursor_u64(&in);
	chain->callers = cursor_bytes(&in, cursor_left(&in));
	return true;
}
