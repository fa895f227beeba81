/* What is known of a thread in one frame: its registers and the copy of its stack. */
#ifndef SESSION_UNWIND_STATE_FRAME_STATE_H
#define SESSION_UNWIND_STATE_FRAME_STATE_H

#include <string.h>

#include "base/arch.h"
#include "session/unwind/state/unwound_frame.h"

/* Every architecture that can be unwound has words of this size. */
#define WORD_SIZE 8
/* A frame pointer further than this above the stack pointer is assumed to hold something else. */
#define MAX_FRAME_SIZE (1 << 20)

struct frame_state {
	const struct arch *arch;
	bool swap;
	uint64_t code_mask; /* see process_code_mask() */
	struct span stack;
	uint64_t stack_start; /* the address of the copy's first byte */
	bool ran_out;	      /* a read fell outside the copy */

	uint64_t pc;
	bool interrupted; /* `pc` is the next instruction to run, not a return address */
	bool sp_is_bound; /* the real stack pointer may be higher than the one held here */
	uint32_t known;	  /* one bit for each of `registers` */
	uint64_t registers[ARCH_MAX_REGISTERS];
};

/* Sets the state to that at the sample. Returns false if the program counter was not recorded. */
bool frame_state_init(struct frame_state *state, struct target target,
		      const struct unwind_input *input);

/* The sample's link register without its authentication code, or 0 if that was not recorded. */
uint64_t sampled_link_register(struct target target, const struct unwind_input *input);

/* Reads a number of 1 to 8 bytes from the stack, or sets `ran_out`. */
bool frame_state_read(struct frame_state *state, uint64_t address, size_t size, uint64_t *value);

/* The mask that clears the authentication code of a return address in this process. */
static inline uint64_t process_code_mask(const struct process *process, const struct arch *arch)
{
	if (!arch->signs_returns)
		return UINT64_MAX;
	return arch_code_mask(arch, max_u64(range_map_end(&process->mappings),
					    range_map_end(&process->functions)));
}

static inline uint32_t register_bit(unsigned number)
{
	return UINT32_C(1) << number;
}

static inline bool frame_state_register(const struct frame_state *state, uint64_t number,
					uint64_t *value)
{
	if (number >= ARCH_MAX_REGISTERS || !(state->known & register_bit(number)))
		return false;
	*value = state->registers[number];
	return true;
}

static inline void frame_state_set(struct frame_state *state, unsigned number, uint64_t value)
{
	state->registers[number] = value;
	state->known |= register_bit(number);
}

static inline uint64_t frame_state_sp(const struct frame_state *state)
{
	return state->registers[state->arch->stack_pointer];
}

/* The address by which the frame is looked up. A call can be the last instruction of its function,
 * so a return address is reduced by one. */
static inline uint64_t frame_state_address(const struct frame_state *state)
{
	return state->pc - !state->interrupted;
}

/* The copied bytes at an address, or NULL if some of them are missing. */
static inline const uint8_t *frame_state_bytes(const struct frame_state *state, uint64_t address,
					       uint64_t size)
{
	uint64_t offset = address - state->stack_start;

	if (offset >= state->stack.size || size > state->stack.size - offset)
		return NULL;
	return state->stack.data + offset;
}

static inline uint64_t load_word(const uint8_t *bytes, bool swap)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return swap ? __builtin_bswap64(word) : word;
}

#endif
