/* Copies dumps, their side files and text maps into the recording as they grow. Files that exist
 * only because of the recorder are removed when their processes have ended. The user's own files
 * are only read. */
#ifndef RECORD_DUMPS_DUMP_FILES_H
#define RECORD_DUMPS_DUMP_FILES_H

#include "record/dumps/dump_tracker.h"

struct dump_marker {
	const char *path;
	uint64_t time, inode, device; /* from the MMAP2 record; the inode is 0 without one */
	bool is_claimed;	      /* the recorder caused this dump, wherever it lies */
};

void dump_files_add_marker(struct dump_tracker *tracker, struct tracked_process *process,
			   const struct dump_marker *marker);
void dump_files_fork(const struct tracked_process *parent, struct tracked_process *child);
/* Releases the dumps of a process that has called exec. */
void dump_files_exec(struct dump_tracker *tracker, struct tracked_process *process);
/* Copies the new bytes of all files. Call it often, since a process may end at any time. Returns
 * whether the text map of a process without a dump has grown. */
bool dump_files_copy(struct dump_tracker *tracker);
/* Copies the rest of the process's files, and removes ours. Call it when the process or the
 * recording has ended. */
void dump_files_end(struct dump_tracker *tracker, struct tracked_process *process);

bool has_text_map(const struct dump_tracker *tracker, struct tracked_process *process);

#endif
