/* Records the rules that an agent passes to libjitdump, and compares them with expected ones. */
#ifndef TESTS_AGENT_RULES_H
#define TESTS_AGENT_RULES_H

#include "jitdump.h"

/* An instruction in hexadecimal, and before it the locations of the CFA, the return address and
 * the caller's frame pointer. A list ends with a NULL `bytes`. */
struct step {
	const char *bytes, *rule;
};

#define ENTRY "rsp+8 [cfa-8] rbp+0"
#define LINKED "rbp+16 [cfa-8] [cfa-16]"
#define A64_ENTRY "sp+0 x30+0 x29+0"
#define A64_LINKED "x29+16 [cfa-8] [cfa-16]"

typedef int describe_function(const struct jitdump_code *code, struct jitdump_cfi *cfi);

/* The code is the steps' bytes, and then `padding` int3 instructions. It must also be described
 * with -ENOMEM, and no crash, when any one allocation fails. */
void expect_rules(const struct step *steps, size_t padding, describe_function *describe);
/* Here each number is a whole instruction. */
void expect_aarch64_rules(const struct step *steps, describe_function *describe);

/* Stores each number in `width` bytes, and returns the size of all. */
size_t assemble(const char *hexadecimal, size_t width, uint8_t *out);
void random_aarch64_code(uint64_t *seed, uint8_t *code, size_t size);

#endif
