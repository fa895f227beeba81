/* Machine code -> instructions: Zydis for x86, and Capstone, loaded on demand, for AArch64. */
#ifndef REPORT_ANNOTATE_DISASSEMBLER_H
#define REPORT_ANNOTATE_DISASSEMBLER_H

#include "base/arch.h"
#include "base/error.h"

#define INSTRUCTION_MAX_SIZE 15

enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL,
};

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* on a condition */
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

/* How an instruction holds an address. */
enum reference {
	REFERENCE_NONE,
	REFERENCE_TARGET,   /* it goes there, and its text ends with the address */
	REFERENCE_REGISTER, /* it goes there, through a register that was loaded just before */
	REFERENCE_MEMORY,   /* an operand that is relative to the program counter */
	REFERENCE_CONSTANT, /* a number that is large enough to be an address */
};

struct instruction {
	unsigned size;
	enum flow flow;
	enum reference reference;
	uint64_t referent;
	char mnemonic[48]; /* with its prefixes */
	char operands[160];
};

struct disassembler;

/* Fails for an architecture that is not supported, or without the library for it. */
struct error *disassembler_create(const struct arch *arch, enum syntax syntax,
				  struct disassembler **result);
void disassembler_destroy(struct disassembler *disassembler);

/* Instructions begin at multiples of this. */
unsigned disassembler_alignment(const struct disassembler *disassembler);
/* Decodes the first instruction of `code`, which is at `address`; false if there is none. Where
 * successive calls follow the code, a register that gets a constant is remembered. */
bool disassemble(struct disassembler *disassembler, struct span code, uint64_t address,
		 struct instruction *instruction);

#endif
