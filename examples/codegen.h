/* Operations to machine code for the host, with what a profiler needs to know about it. */
#ifndef EXAMPLES_CODEGEN_H
#define EXAMPLES_CODEGEN_H

#include "examples/program.h"

#include <jitdump.h>

/* It runs at any address. */
struct machine_code {
	uint8_t *bytes;
	size_t size;
	/* Where each operation starts, and last where the code ends. The prologue comes first. */
	uint32_t *op_offsets;
	struct jitdump_cfi *cfi;
};

struct machine_code generate_code(const struct function *function);
void machine_code_deinit(struct machine_code *code);

/* ---- For the back ends ---- */

struct generator {
	const struct function *function;
	struct machine_code code;
	int pushed; /* values on the stack, below the variables */
};

struct back_end {
	void (*prologue)(struct generator *generator);
	void (*operation)(struct generator *generator, const struct op *op);
	/* Makes the jump that ends at `end` go `distance` bytes from there. */
	void (*patch_jump)(uint8_t *end, int32_t distance);
};

extern const struct back_end x86_64_back_end, aarch64_back_end;

/* These return the offset after what they emit, which is what the CFI builder asks for. */
uint32_t emit_bytes(struct generator *generator, const void *bytes, size_t size);
uint32_t emit_u32(struct generator *generator, uint32_t value);

/* The bytes that the variables take, which keep the stack aligned to 16. */
static inline int32_t frame_bytes(const struct generator *generator)
{
	return (generator->function->variable_count + 1) / 2 * 16;
}

#endif
