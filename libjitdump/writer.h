/* A writer, as the files with its public calls share it. */
#ifndef LIBJITDUMP_WRITER_H
#define LIBJITDUMP_WRITER_H

#include "libjitdump/file/process.h"
#include "libjitdump/file/records.h"
#include "libjitdump/functions.h"

struct jitdump_writer {
	/* These two change under the process lock, and are read atomically without it. */
	bool enabled;
	bool counts_cycles;
	bool writes_map;
	uint64_t max_bytes;
	struct jd_unwinders unwinders; /* none unless CFI is to be registered */

	/* The rest needs the process lock. */
	bool has_joined;	 /* it is one of the dump's writers */
	bool serves_recorder;	 /* a recorder has asked for its dump */
	uint8_t calls;		 /* wraps around */
	char *dir;		 /* the folder in which it is to join, or NULL */
	uint64_t outdated_index; /* functions up to this index may have changed while writing was
				    off */
	struct jd_functions functions;
	uint64_t engine; /* tells this writer's bytecode values from other writers'; 0 until first
			    needed */
	bool has_values; /* some bytecode values that it wrote have not been released */
	struct jd_buffer fdes, records, inlines, map; /* reused by each call */
};

static inline bool jd_is_on(const struct jitdump_writer *writer)
{
	return __atomic_load_n(&writer->enabled, __ATOMIC_RELAXED);
}

/* Whether calls have nothing to do. Exceptions depend on registered CFI, so registration goes on
 * while writing is off. */
static inline bool jd_is_idle(const struct jitdump_writer *writer)
{
	return !writer || (!jd_is_on(writer) && !writer->unwinders.count);
}

/* Ends a call that took the process lock, and returns what that call is to return. */
JD_INTERNAL int jd_end_call(struct jitdump_writer *writer, struct jd_dump *dump, int error);
/* Empties the buffers. The time is taken under the lock, so that it never runs backwards. */
JD_INTERNAL struct jd_stamp jd_begin_addition(struct jitdump_writer *writer,
					      const struct jd_dump *dump, uint64_t index);
/* `max_bytes`, less the room that jd_forget_values() needs. */
JD_INTERNAL uint64_t jd_side_file_cap(const struct jitdump_writer *writer);
/* Writes `writer->inlines` to the side file. */
JD_INTERNAL int jd_add_side_records(struct jitdump_writer *writer, struct jd_dump *dump,
				    uint64_t max_bytes);
/* Releases all of the writer's bytecode values, because later changes to them will go unreported. A
 * forked child that has written nothing starts no dump for this. */
JD_INTERNAL void jd_forget_values(struct jitdump_writer *writer, struct jd_dump *dump);

#endif
