#include "libjitdump/support/buffer.h"

void jd_buffer_deinit(struct jd_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct jd_buffer){0};
}

bool jd_buffer_grow(struct jd_buffer *buffer, size_t extra)
{
	uint8_t *data = NULL;
	size_t capacity = 0;

	/* The limit also keeps a record and its code within the format's 32-bit sizes. */
	if (!buffer->failed && extra <= JD_MAX_LENGTH - buffer->size) {
		capacity = 2 * (buffer->size + extra) + 128;
		if (capacity > JD_MAX_LENGTH)
			capacity = JD_MAX_LENGTH;
		data = (uint8_t *)realloc(buffer->data, capacity);
	}
	if (!data) {
		buffer->failed = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}
