/* What differs between architectures, as data. The recording chooses, not the host. */
#ifndef BASE_ARCH_H
#define BASE_ARCH_H

#include <stdbool.h>
#include <stdint.h>

/* Registers go by their DWARF numbers, which stay below this for the general ones. */
#define ARCH_MAX_REGISTERS 32

struct arch {
	const char *name; /* as `uname -m` prints it */
	uint16_t elf_machine;
	uint32_t elf_flags;
	uint8_t word_size;

	/* The rest is zero where stacks cannot be unwound. */
	uint8_t register_count;
	uint8_t stack_pointer, frame_pointer, return_address;
	bool link_register;    /* a call leaves the return address in a register */
	uint32_t callee_saved; /* one bit for each register */
	uint64_t code_mask;    /* the bits of a return address that are not its signature */
	uint8_t perf_pc;       /* perf's number for the program counter */
	uint8_t perf_register[ARCH_MAX_REGISTERS];
};

/* Both give NULL for an architecture that is not known. */
const struct arch *arch_for_name(const char *uname_machine);
const struct arch *arch_for_machine(unsigned elf_machine);
const struct arch *arch_of_host(void);

/* The machine that code was made for. */
struct target {
	const struct arch *arch;
	bool swap; /* its byte order is not the host's */
};

#endif
