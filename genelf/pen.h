/* Writes integers into room that is already there. A DSO is mostly small fields, and a bounds
 * check and a call for each would take more time than all the rest. */
#ifndef GENELF_PEN_H
#define GENELF_PEN_H

#include "base/buffer.h"

struct pen {
	uint8_t *at;
	bool swap;
	uint8_t word_size;
};

static inline void pen_bytes(struct pen *pen, const void *data, size_t size)
{
	if (size)
		memcpy(pen->at, data, size);
	pen->at += size;
}

static inline void pen_u8(struct pen *pen, uint8_t value)
{
	*pen->at++ = value;
}

static inline void pen_u16(struct pen *pen, uint16_t value)
{
	value = pen->swap ? __builtin_bswap16(value) : value;
	pen_bytes(pen, &value, sizeof(value));
}

static inline void pen_u32(struct pen *pen, uint32_t value)
{
	value = pen->swap ? __builtin_bswap32(value) : value;
	pen_bytes(pen, &value, sizeof(value));
}

static inline void pen_word(struct pen *pen, uint64_t value)
{
	if (pen->word_size == 4) {
		pen_u32(pen, value);
		return;
	}
	value = pen->swap ? __builtin_bswap64(value) : value;
	pen_bytes(pen, &value, sizeof(value));
}

#endif
