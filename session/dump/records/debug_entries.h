/* Parses the entries of a debug record, and repairs the file names that V8 damages. */
#ifndef SESSION_DUMP_DEBUG_ENTRIES_H
#define SESSION_DUMP_DEBUG_ENTRIES_H

#include "base/arena.h"
#include "session/dump/records/reader.h"

struct jit_entry {
	int64_t offset; /* from the record's address; may lie outside the code */
	uint32_t line, column;
	const char *file; /* may be empty */
	size_t position;  /* the entry's index in the record */
};

/* An entry further than this from its function is ignored. */
#define JIT_ENTRY_REACH 4096
/* What V8 itself calls a script that has no name. */
#define JIT_UNKNOWN_FILE "<unknown>"

/* The function that a debug record belongs to. */
struct jit_entry_owner {
	const char *name;
	uint64_t code_size;
	struct arena *arena; /* for file names that are not in the record */
};

/* `entries` must have room for the record's entry count. Returns how many could be read. */
size_t jit_read_entries(const struct jit_debug *debug, bool swap,
			const struct jit_entry_owner *owner, struct jit_entry *entries);

#endif
