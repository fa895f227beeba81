/* Drops the part of a stack copy that lies above the thread's outermost frame, such as the
 * environment.
 *
 * The kernel keeps copying past the end of the stack. The end is recognised in the copy itself,
 * from a structure that lies above all frames and holds its own address. So no state is kept that
 * an exec or a switch of stacks could make wrong. A copy without such a structure is kept whole. */
#ifndef RECORD_RING_STACK_TRIM_H
#define RECORD_RING_STACK_TRIM_H

#include "base/buffer.h"
#include "perfdata/format/record.h"
#include "procfs/process.h"
#include "record/ring/stack_prefault.h"

/* All zeros is the initial state. */
struct trimmer {
	struct inner_tids tids;
	struct stack_prefault prefault;
};

/* How many bytes of a 64-bit thread's copy, which begins at `stack_pointer`, can hold frames. */
size_t trim_stack(struct trimmer *trimmer, struct span stack, uint64_t stack_pointer, uint32_t tid);

/* Appends a record, which is in the host's byte order. A sample loses the stack bytes that hold no
 * frames, and a user call chain that its event excludes, but for the callers beyond a full copy.
 * If a stack copy was cut short, this faults in the missing pages for later copies. */
void trim_record(struct trimmer *trimmer, const struct recording *recording, struct span bytes,
		 struct buffer *out);

#endif
