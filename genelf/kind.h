/* What a JIT says of a function beyond its name. A DSO keeps it in a section of its own, which is
 * left out if there is nothing to say. */
#ifndef GENELF_KIND_H
#define GENELF_KIND_H

#include "base/buffer.h"

#define GENELF_KIND_SECTION ".jitperf.kind"

struct genelf_kind {
	const char *tier_name; /* NULL if it has none */
	uint8_t tier;	       /* an enum jitdump_tier, or any number in a damaged DSO */
	bool is_part;	       /* of a function that lies elsewhere */
	bool is_patched;
};

/* Appends the section's contents. */
void genelf_encode_kind(struct genelf_kind kind, struct buffer *out);
/* All zeros if the section is empty or damaged. The name points into it. */
struct genelf_kind genelf_decode_kind(struct span section);

#endif
