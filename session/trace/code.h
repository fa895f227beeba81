/* The bytes of the code that a process has at an address, now. */
#ifndef SESSION_TRACE_CODE_H
#define SESSION_TRACE_CODE_H

#include "session/space/space.h"

/* All zeros but for the first two fields is ready for use. */
struct traced_code {
	const char *recording; /* its path */
	const struct observer *observer;
	struct elf_file *kcore; /* from `perf record --kcore` */
	bool kcore_tried;
};

void traced_code_deinit(struct traced_code *code);
/* Copies up to `size` bytes, and gives their number. */
size_t traced_code_read(struct traced_code *code, struct process *process, uint64_t address,
			uint8_t *out, size_t size);

#endif
