#include "genelf/kind.h"

#include "base/cursor.h"

/* The section is a byte for the tier, a byte of these flags, and the tier's name with its NUL. */
enum {
	KIND_PART = 1,
	KIND_PATCHED = 2,
};

void genelf_encode_kind(struct genelf_kind kind, struct buffer *out)
{
	const uint8_t head[] = {kind.tier, (kind.is_part ? KIND_PART : 0) |
						   (kind.is_patched ? KIND_PATCHED : 0)};

	if (!head[0] && !head[1])
		return;
	buffer_bytes(out, head, sizeof(head));
	buffer_string(out, kind.tier_name ? kind.tier_name : "");
}

struct genelf_kind genelf_decode_kind(struct span section)
{
	struct cursor in = cursor_over(section, false);
	uint8_t tier = cursor_u8(&in), flags = cursor_u8(&in);
	const char *name = cursor_string(&in);

	if (in.overran)
		return (struct genelf_kind){0};
	return (struct genelf_kind){*name ? name : NULL, tier, flags & KIND_PART,
				    flags & KIND_PATCHED};
}
