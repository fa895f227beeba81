/* The code that a process has at an address, now. */
#ifndef SESSION_TRACE_CODE_H
#define SESSION_TRACE_CODE_H

#include "session/space/space.h"
#include "session/trace/step.h"

/* All zeros but for the first two fields is ready for use. */
struct traced_code {
	const char *recording; /* its path */
	const struct observer *observer;
	struct elf_file *kcore; /* from `perf record --kcore` */
	bool kcore_tried;
	struct table blocks; /* by process and address */
	struct arena arena;
};

void traced_code_deinit(struct traced_code *code);
/* The instructions from the address on, or NULL if there is none. They last as long as `code`. */
const struct traced_insn *traced_code_block(struct traced_code *code, struct process *process,
					    uint64_t address, unsigned bits);

#endif
