/* What differs between architectures, as data. The architecture is the recording's, which may not
 * be the host's. */
#ifndef BASE_ARCH_H
#define BASE_ARCH_H

#include <stdbool.h>
#include <stdint.h>

/* Registers are numbered as in DWARF. All general registers have numbers below this. */
#define ARCH_MAX_REGISTERS 32

enum {
	X86_64_FP = 6,
	X86_64_SP = 7,
	X86_64_RETURN_ADDRESS = 16,
	AARCH64_FP = 29,
	AARCH64_LR = 30,
	AARCH64_SP = 31,
};

struct arch {
	const char *name; /* as `uname -m` prints it */
	uint16_t elf_machine;
	uint32_t elf_flags;
	uint8_t word_size;

	/* The fields below are zero for an architecture whose stacks cannot be unwound. */
	uint8_t register_count;
	uint8_t stack_pointer, frame_pointer, return_address;
	bool link_register;    /* a call leaves the return address in a register */
	uint32_t callee_saved; /* one bit for each register */
	bool signs_returns; /* a return address may have an authentication code in its upper bits */
	uint8_t perf_pc;    /* perf's number for the program counter */
	uint8_t perf_register[ARCH_MAX_REGISTERS];
};

/* Both return NULL for an unknown architecture. */
const struct arch *arch_for_name(const char *uname_machine);
const struct arch *arch_for_machine(unsigned elf_machine);
const struct arch *arch_of_host(void);

/* The mask that clears the authentication code of a return address, in a process whose mappings
 * end at `end`. The code lies above the bits of an address, and kernels differ in how many those
 * are. But no return address needs more bits than the highest mapping does. */
uint64_t arch_code_mask(const struct arch *arch, uint64_t end);

/* The machine that a recording or a dump was made on. */
struct target {
	const struct arch *arch;
	bool swap; /* its byte order is not the host's */
};

#endif
