/* Follows a function's control flow, and gives each instruction that it reaches a state. */
#ifndef CFI_ANALYSIS_FLOW_H
#define CFI_ANALYSIS_FLOW_H

#include "base/array.h"
#include "cfi/analysis/state.h"

/* A node refers to its state by index, so that the many instructions which change nothing share
 * one. This index stands for no state. */
#define UNREACHED 0

/* A decoded instruction. */
struct node {
	struct instruction instruction;
	uint32_t offset;
	uint32_t state;	 /* before the instruction */
	uint32_t walk;	 /* the number of the walk that gave the state */
	bool is_target;	 /* of a jump or a call; set by flow_mark_targets() */
	bool is_literal; /* an instruction loads it as data; also set there */
	bool is_queued;
};

/* A function's cold part is walked as if it followed the rest, though it is `shift` further on. */
struct cold_part {
	uint32_t offset; /* 0 if there is none */
	int64_t shift;
	uint32_t warm_size; /* of the rest; other code may follow it directly */
};

/* A runtime's own account of an instruction that has effects or is a call. It returns the state
 * after the instruction, which may be `before` itself, or NULL to leave the instruction to the
 * analysis. The result is copied at once. It is not asked about a move of an unknown value, unless
 * that sets the stack or frame pointer. */
typedef const struct state *idiom_function(void *context, const struct node *node,
					   const struct state *before);

struct flow {
	const struct decoder *decoder;
	struct convention convention;
	struct span code;

	/* The owner may set these between walks. */
	struct cold_part cold_part;
	bool is_split;	      /* control may pass to a part, and back, at any instruction */
	bool may_be_unlinked; /* the code was perhaps copied before its jumps were filled in */
	bool first_call_builds_frame; /* a call from frameless code returns with a frame record */
	bool stops_at_frame;	      /* a path ends where it has built a frame record */
	bool may_pop_arguments;	      /* the function may remove them from its caller's stack */
	idiom_function *idiom;
	void *context;

	/* About the last walk. */
	uint32_t walk;		 /* its number */
	ARRAY(uint32_t) reached; /* the offsets to which it gave states */
	bool joins;		 /* it ran into an earlier walk */
	bool clashes;		 /* and disagreed with that walk's states */

	/* At 0, work or memory ran out: the states are unfinished and must not be used. */
	uint64_t steps_left;
	bool out_of_memory;

	uint32_t *index;   /* for each offset, 1 + the index of its node, or 0 */
	uint64_t *decoded; /* a bit for each offset that has a node */
	ARRAY(struct node) nodes;
	ARRAY(struct state) states;
	ARRAY(uint32_t) queue;		/* offsets whose state has changed */
	ARRAY(uint32_t) doubtful_calls; /* offsets of calls that may not return */
	struct node spare_node;		/* stands in for one that could not be allocated */
};

/* The bytes may be anything: time and memory are at most proportional to their number. Returns
 * false, and needs no flow_deinit(), if there is no memory. */
bool flow_init(struct flow *flow, const struct decoder *decoder,
	       const struct convention *convention, struct span code);
void flow_deinit(struct flow *flow);

/* Only for flow_node(). */
struct node *flow_add_node(struct flow *flow, uint32_t offset);

/* Decodes on first use. The offset lies in the code. Any call here may move the nodes. */
static inline struct node *flow_node(struct flow *flow, uint32_t offset)
{
	return flow->index[offset] ? &flow->nodes.items[flow->index[offset] - 1]
				   : flow_add_node(flow, offset);
}

/* The node at an offset if it has a state, or else NULL. */
static inline const struct node *flow_reached(const struct flow *flow, uint64_t offset)
{
	if (offset >= flow->code.size || !flow->index[offset])
		return NULL;
	const struct node *node = &flow->nodes.items[flow->index[offset] - 1];

	return node->state == UNREACHED ? NULL : node;
}

static inline const struct state *flow_state(const struct flow *flow, const struct node *node)
{
	return &flow->states.items[node->state];
}

/* The index of the state that follows a reached instruction, or UNREACHED if `stops_at_frame` ends
 * the path there. It may move the states. */
uint32_t flow_state_after(struct flow *flow, const struct node *node);

/* Whether the instruction-sized unit at an offset is all zeros, as padding or unfilled code is. */
static inline bool flow_is_blank(const struct flow *flow, uint64_t offset)
{
	uint64_t end = min_u64(offset + flow->decoder->instruction_alignment, flow->code.size);

	while (offset < end && !flow->code.data[offset])
		offset++;
	return offset == end;
}

/* Finds the targets of all jumps, and the literals, which lets later walks notice calls that do not
 * return. Returns whether the function jumps into its cold part. */
bool flow_mark_targets(struct flow *flow);
/* Goes wherever the code leads from an offset. What earlier walks found stays as it is. */
void flow_walk(struct flow *flow, uint32_t offset, const struct state *state);
/* Takes back the last walk. */
void flow_undo(struct flow *flow);

#endif
