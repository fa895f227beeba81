/* A text map has no code, so the recorder reads that from the process. A code reader joins one
 * program's samples, the lines of its text map and its memory, and writes a dump with the functions
 * that any sample points into.
 *
 * In each round, give it the samples, then the map's new lines, and then end the round. */
#ifndef RECORD_CODE_CODE_READER_H
#define RECORD_CODE_CODE_READER_H

#include "perfdata/write/attachment_writer.h"
#include "runtimes/descriptor/runtime.h"

/* What the readers of a recording share. Set `target`, and zero the rest. */
struct code_readers {
	struct target target;
	size_t kept_size;
};

struct code_reader;

/* `born` is the time of the program's fork or exec, or 0 if that was before the recording. */
struct code_reader *code_reader_create(struct code_readers *all, pid_t pid, uint64_t born);
/* The child has its parent's code memory, and the names for that. */
struct code_reader *code_reader_fork(struct code_reader *parent, pid_t pid, uint64_t born);
/* The reader's lines last until its children's readers are released too. */
void code_reader_release(struct code_reader *reader);
bool code_reader_has_children(const struct code_reader *reader);

/* Takes each executable mapping. */
void code_reader_note_mapping(struct code_reader *reader, uint64_t start, uint64_t end,
			      bool is_memory, bool is_shared);
void code_reader_note_sample(struct code_reader *reader, const struct sample *sample);
/* Takes whole lines, which were written between the two times. `runtime` may be NULL. */
void code_reader_add_lines(struct code_reader *reader, struct span text, uint64_t earliest,
			   uint64_t latest, const struct runtime *runtime);
/* For a runtime with a block finder, in place of a map's lines. Returns whether any was found. */
bool code_reader_find_blocks(struct code_reader *reader, const struct runtime *runtime);
/* Returns whether the map had new lines. */
bool code_reader_end_round(struct code_reader *reader, struct attachment_writer *out);

#endif
