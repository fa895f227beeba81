/* Finds on V8's heap the tables that belong to bytecode and to machine code. */
#ifndef AGENT_V8_ENGINE_CODE_H
#define AGENT_V8_ENGINE_CODE_H

#include "agent/v8/engine/heap.h"
#include "agent/v8/engine/positions.h"

/* What the optimising compilers keep in order to deoptimise code. */
struct deopt_data {
	uint32_t exits_start; /* the offset of the calls to the deoptimiser, or 0 */
	struct span calls;    /* those that were inlined */
	size_t call_count;
	tagged literals;
	tagged array; /* that holds all of the above */
};

/* Call it once, after heap_load_layout(). */
void code_load_layout(void);

/*
 * Each takes the event that announces such code, and replaces `positions` with that code's. They
 * are empty if V8 has kept none. False if the layout is not the expected one.
 */
bool code_read_bytecode(struct heap *heap, const struct v8_event *event, position_list *positions);
bool code_read_baseline(struct heap *heap, const struct v8_event *event, position_list *positions);
bool code_read_optimized(struct heap *heap, const struct v8_event *event, position_list *positions,
			 struct deopt_data *deopt);

/* The first instruction of a Code object that may reach as far as `address`. NULL for any other
 * word. */
const uint8_t *code_start(struct heap *heap, tagged code, uintptr_t address);
/* As code_read_optimized(), for code that was announced earlier. */
bool code_read_again(struct heap *heap, tagged code, position_list *positions,
		     struct deopt_data *deopt);

/* The function that was compiled, or 0. */
tagged code_function(struct heap *heap, const struct deopt_data *deopt);

/* Gives the function that the Nth call, from 1, has inlined, and where it is called. `outermost` is
 * the function that was compiled. */
tagged code_inlined_call(struct heap *heap, const struct deopt_data *deopt, size_t number,
			 tagged outermost, struct source_position *site);

#endif
