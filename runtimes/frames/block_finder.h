/* The interface of an emulator whose translated code the recorder finds in the process's memory,
 * while the process runs. Whatever is read may be torn, or made up by the process. */
#ifndef RUNTIMES_FRAMES_BLOCK_FINDER_H
#define RUNTIMES_FRAMES_BLOCK_FINDER_H

#include "cfi/fixed_frame.h"
#include "procfs/memory.h"

struct translated_block {
	struct memory_range code;
	uint64_t guest_address; /* of the first instruction that it translates */
	bool is_moved;		/* this version never puts the guest at the guest's own addresses */
};

struct block_finder {
	/* Finds the block that holds `address`, which lies in the code memory `code`. */
	bool (*find)(const struct remote_memory *memory, struct memory_range code, uint64_t address,
		     struct translated_block *block);
	/* Finds the first block of that memory. */
	bool (*find_first)(const struct remote_memory *memory, struct memory_range code,
			   struct translated_block *block);
	/* With either of these, the user moves the guest away from its own addresses. */
	const char *offset_option, *offset_variable;
	const char *prefix; /* goes before the guest function's name; the runtime's block_prefix */
	const struct fixed_frame *frame; /* in which all blocks run on this host, or NULL */
};

#endif
