#include "session/unwind/state/frame_state.h"

#include "base/cursor.h"

/* Stores each recorded register at its perf number in `values`. Returns the mask of those that were
 * present. */
static uint64_t spread_registers(const struct unwind_input *input, bool swap, uint64_t values[64])
{
	uint64_t left = input->register_mask;

	for (size_t at = 0; left && at + WORD_SIZE <= input->registers.size; at += WORD_SIZE) {
		values[__builtin_ctzll(left)] = load_word(input->registers.data + at, swap);
		left &= left - 1;
	}
	return input->register_mask & ~left;
}

bool frame_state_init(struct frame_state *state, struct target target,
		      const struct unwind_input *input)
{
	const struct arch *arch = target.arch;
	uint64_t values[64];
	uint64_t recorded = spread_registers(input, target.swap, values);

	if (!(recorded >> arch->perf_pc & 1))
		return false;
	*state = (struct frame_state){
		.arch = arch,
		.swap = target.swap,
		.code_mask = process_code_mask(input->lookup.process, arch),
		.pc = values[arch->perf_pc],
		.interrupted = true,
	};
	for (unsigned number = 0; number < arch->register_count; number++) {
		if (recorded >> arch->perf_register[number] & 1) {
			state->registers[number] = values[arch->perf_register[number]];
			state->known |= register_bit(number);
		}
	}
	/* The copy starts at the stack pointer, so it is useless if that was not recorded. */
	if (frame_state_register(state, arch->stack_pointer, &state->stack_start))
		state->stack = input->stack;
	return true;
}

uint64_t sampled_link_register(struct target target, const struct unwind_input *input)
{
	const struct arch *arch = target.arch;
	unsigned number = arch->perf_register[arch->return_address];
	uint64_t values[64];

	if (!arch->link_register || !(spread_registers(input, target.swap, values) >> number & 1))
		return 0;
	return values[number] & process_code_mask(input->lookup.process, arch);
}

bool frame_state_read(struct frame_state *state, uint64_t address, size_t size, uint64_t *value)
{
	const uint8_t *bytes = frame_state_bytes(state, address, size);
	bool big_endian = HOST_IS_BIG_ENDIAN != state->swap;
	uint8_t word[WORD_SIZE] = {0};

	if (!bytes) {
		state->ran_out = true;
		return false;
	}
	if (size < WORD_SIZE) {
		memcpy(word + (big_endian ? WORD_SIZE - size : 0), bytes, size);
		bytes = word;
	}
	*value = load_word(bytes, state->swap);
	return true;
}
