#include "base/cursor.h"

const char *cursor_string(struct cursor *in)
{
	size_t left = cursor_left(in);
	size_t length = left ? strnlen((const char *)in->bytes.data + in->offset, left) : 0;
	struct span bytes = cursor_bytes(in, length + 1);

	return bytes.data ? (const char *)bytes.data : "";
}

static uint64_t read_leb(struct cursor *in, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte;

	do {
		byte = cursor_u8(in);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	if (is_signed && shift < 64 && (byte & 0x40))
		value |= UINT64_MAX << shift;
	return value;
}

uint64_t cursor_uleb(struct cursor *in)
{
	return read_leb(in, false);
}

int64_t cursor_sleb(struct cursor *in)
{
	return (int64_t)read_leb(in, true);
}
