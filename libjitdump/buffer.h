/* A growing run of bytes that remembers a failed allocation, so that a record needs one check. */
#ifndef LIBJITDUMP_BUFFER_H
#define LIBJITDUMP_BUFFER_H

#include "libjitdump/internal.h"

struct jd_buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

struct jd_span {
	const uint8_t *data;
	size_t size;
};

JD_INTERNAL void jd_buffer_deinit(struct jd_buffer *buffer);
JD_INTERNAL bool jd_buffer_grow(struct jd_buffer *buffer, size_t extra);
JD_INTERNAL void jd_put_uleb(struct jd_buffer *buffer, uint64_t value);
JD_INTERNAL void jd_put_sleb(struct jd_buffer *buffer, int64_t value);

/* Empties it and forgets a failure, but keeps the memory. */
static inline void jd_buffer_clear(struct jd_buffer *buffer)
{
	buffer->size = 0;
	buffer->failed = false;
}

static inline int jd_buffer_error(const struct jd_buffer *buffer)
{
	return buffer->failed ? -ENOMEM : 0;
}

static inline struct jd_span jd_buffer_span(const struct jd_buffer *buffer)
{
	return (struct jd_span){buffer->data, buffer->size};
}

static inline void jd_put(struct jd_buffer *buffer, const void *data, size_t size)
{
	if (!size || (size > buffer->capacity - buffer->size && !jd_buffer_grow(buffer, size)))
		return;
	memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
}

static inline void jd_put_u8(struct jd_buffer *buffer, uint8_t value)
{
	jd_put(buffer, &value, sizeof(value));
}

static inline void jd_put_u32(struct jd_buffer *buffer, uint32_t value)
{
	jd_put(buffer, &value, sizeof(value));
}

static inline void jd_put_string(struct jd_buffer *buffer, const char *string)
{
	jd_put(buffer, string, strlen(string) + 1);
}

/* Overwrites bytes that were put earlier. */
static inline void jd_patch(struct jd_buffer *buffer, size_t offset, const void *data, size_t size)
{
	if (!buffer->failed)
		memcpy(buffer->data + offset, data, size);
}

static inline void jd_patch_u32(struct jd_buffer *buffer, size_t offset, uint32_t value)
{
	jd_patch(buffer, offset, &value, sizeof(value));
}

#endif
