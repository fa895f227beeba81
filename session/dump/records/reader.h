/* Splits a jitdump file, in either byte order, into records. It checks that each record holds what
 * it claims, but does not relate one record to another. */
#ifndef SESSION_DUMP_RECORDS_READER_H
#define SESSION_DUMP_RECORDS_READER_H

#include "base/cursor.h"
#include "base/error.h"
#include "jitdump_format.h"

/* Is appended to a function's name if a sample at its address may have been in another function. */
#define JIT_AMBIGUOUS_MARK " [ambiguous]"

struct jit_reader {
	struct cursor in;
	struct jitdump_file_header header; /* in the host's byte order */
};

/* Strings and spans point into the file. */
struct jit_record {
	size_t offset;
	uint32_t id, size;
	uint64_t time;
	const char *fault; /* NULL, or a constant phrase that says what is wrong */
	union {
		struct jit_load {
			uint32_t pid, tid;
			uint64_t vma, address, size, index;
			const char *name;
			struct span code; /* empty if the producer left the bytes out */
		} load;
		struct jit_move {
			uint32_t pid, tid;
			uint64_t vma, old_address, new_address, size, index;
			struct span patch; /* the new bytes; empty unless the move is a patch */
			uint32_t patch_offset;
		} move;
		struct jit_debug {
			uint64_t address, entry_count;
			struct span entries; /* with any padding */
		} debug;
		struct jit_unwinding {
			uint64_t header_size, mapped_size;
			struct span data; /* .eh_frame and its header, in either order */
		} unwinding;
	};
};

enum jit_read {
	JIT_READ_RECORD,    /* a record with an unknown id counts too, and has no fields */
	JIT_READ_MALFORMED, /* its fields cannot be used, but the next record can be read */
	JIT_READ_BROKEN, /* nothing from here on can be read; only `offset` and `fault` are set */
	JIT_READ_END,
};

/* Reads the header. `path` is for the message. */
struct error *jit_reader_init(struct jit_reader *reader, struct span bytes, const char *path);
/* The same, but a wrong version or size in the header is forgiven if a function's records directly
 * follow the header. `reader` must be all zeros. */
struct error *jit_reader_init_leniently(struct jit_reader *reader, struct span bytes,
					const char *path);
/* Goes to the first offset in [from, limit) at which a function's records begin, if there is one.
 */
bool jit_reader_resync(struct jit_reader *reader, size_t from, size_t limit);
enum jit_read jit_reader_next(struct jit_reader *reader, struct jit_record *record);
/* Reads a record again. */
enum jit_read jit_reader_at(const struct jit_reader *reader, size_t offset,
			    struct jit_record *record);

/* Where .eh_frame_hdr holds the address of .eh_frame. */
#define JIT_HEADER_POINTER_OFFSET 4

/* The specification puts the header first; perf and most producers put it last. */
bool jit_header_is_first(const struct jit_unwinding *unwinding, bool swap);

#endif
