/* Names an emulator's sampled blocks after the guest's functions, in the form of a text map. The
 * emulator maps the guest's files, at the guest's addresses plus one offset. */
#ifndef RECORD_CODE_GUEST_CODE_H
#define RECORD_CODE_GUEST_CODE_H

#include "base/buffer.h"
#include "base/table.h"
#include "runtimes/frames/block_finder.h"

/* Of one program. All zeros is the initial state. */
struct guest_code {
	bool has_offset;
	uint64_t offset;
	struct table files; /* by device and inode */
};

void guest_code_deinit(struct guest_code *guest);
/* Appends a line for the block of each address, which is the first key in the table. A block may
 * get several lines. `tid` is any living thread of the process. */
void guest_code_list(struct guest_code *guest, const struct block_finder *finder, pid_t tid,
		     const struct table *addresses, struct buffer *lines);

#endif
