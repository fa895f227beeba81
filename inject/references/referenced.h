/* Finds the JIT functions that a sample refers to. It does not unwind: unwinders differ, so every
 * register and every word of a copied stack counts as a possible return address. */
#ifndef INJECT_REFERENCES_REFERENCED_H
#define INJECT_REFERENCES_REFERENCED_H

#include "session/session.h"

#define REFERENCE_REGIONS (1 << 16)
#define REFERENCE_SLOTS (1 << 12)
#define REFERENCE_GRANULES (1 << 12)

/* A word that an unwinder may take for an address in a function, or for the end of one. */
struct stack_reference {
	const struct mapping
		*function; /* NULL if the word only has to lose its authentication code */
	uint64_t address;
	bool in_register;
	uint32_t offset; /* in the sample's registers or stack */
};

/* A program counter, a link register or a word of a stack that points into code which is no
 * function and no file. */
struct unnamed_word {
	const struct sample *sample;
	const struct process *process;
	const struct mapping *memory;
	uint64_t address;    /* less one, unless it is the program counter */
	size_t frame_offset; /* in the copied stack: where its frame would begin, at the earliest */
};

/* What was found at an address, and has been passed to `referenced`. */
struct known_address {
	uint64_t address;
	const struct process *process;
	uint64_t order; /* of the latest change then */
	/* The mappings of the address and of the byte before it. Either may be NULL. */
	const struct mapping *mappings[2];
	/* The functions that those stand for. Each is set when it is first asked for. */
	const struct mapping *functions[2];
	bool has_function[2];
};

struct reference_finder {
	struct target target;
	void *context;
	/* Gets each address of the sample that lies in a function, unless it has had that address
	 * since the last change to the mappings there. */
	void (*referenced)(void *context, struct process *process, const struct mapping *function,
			   uint64_t address);
	/* Gives the function, if any, that a register or stack word in a native file stands for. */
	const struct mapping *(*function_in_file)(void *context, const struct mapping *file,
						  uint64_t address);
	/* The same for a word in other code. It may be NULL. A function that it gives is remembered
	 * for the address, and may be of any kind. */
	const struct mapping *(*function_in_memory)(void *context, const struct unnamed_word *word);
	struct mapping_cache mappings;
	ARRAY(struct stack_reference) in_stack; /* of the latest sample */

	/* Most addresses were in the sample before, too. A slot is valid until its process gets a
	 * mapping, or a function is loaded in its granule. */
	struct known_address known[REFERENCE_SLOTS];
	uint64_t changed[REFERENCE_GRANULES]; /* the order of the latest such function */
	uint64_t latest, forgotten;	      /* orders too */

	/* Two coarse filters by address, which most words of a stack fail. The second is quicker,
	 * since it ignores the upper half of an address. */
	bool has_code[REFERENCE_REGIONS], may_have_code[REFERENCE_REGIONS];
};

void reference_finder_deinit(struct reference_finder *finder);
/* Only what lies in the mappings that were added is found. */
void reference_finder_add(struct reference_finder *finder, const struct mapping *mapping);
/* Call it when the callbacks may treat any address differently than before. */
void reference_finder_forget(struct reference_finder *finder);
void reference_finder_scan(struct reference_finder *finder, const struct sample *sample,
			   struct process *process);
/* The function that has an address of the latest sample, or that the address stands for, or NULL.
 */
const struct mapping *reference_finder_function(struct reference_finder *finder,
						struct process *process, uint64_t address);

static inline unsigned stack_word_size(const struct sample *sample)
{
	return sample->register_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
}

#endif
