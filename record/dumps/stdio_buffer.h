/* Reads the end of a dump or text map that is still in its writer's stdio buffer. CPython and V8
 * buffer up to 2 MB, which would be lost at a signal or _exit(), or if the recording ends first.
 * The bytes are read from the process's memory, which needs glibc and the right to trace the
 * process. */
#ifndef RECORD_DUMPS_STDIO_BUFFER_H
#define RECORD_DUMPS_STDIO_BUFFER_H

#include <sys/types.h>

#include "base/buffer.h"

/* All zeros is the initial state. */
struct stdio_buffer {
	unsigned misses;
	int fd;		 /* the dump's descriptor in the recorded process */
	uint64_t stream; /* the address of the FILE, or 0 until it is found */
	uint64_t offset; /* where `bytes` belong in the dump */
	struct buffer bytes;
};

void stdio_buffer_deinit(struct stdio_buffer *buffered);
/* Returns false once the search for the buffer has been given up. */
bool stdio_buffer_is_followed(const struct stdio_buffer *buffered);
/* Reads the bytes that were added to the buffer. `dump_fd` is the recorder's descriptor of the
 * dump. */
void stdio_buffer_update(struct stdio_buffer *buffered, pid_t pid, int dump_fd);

#endif
