/* A tree of code positions, in which stacks are merged before anything is named. Each sample walks
 * down it, and waits mostly for memory, so it is kept small and dense. */
#ifndef REPORT_PROFILE_POSITIONS_POSITION_TREE_H
#define REPORT_PROFILE_POSITIONS_POSITION_TREE_H

#include "session/stack/frame.h"

#define NO_NODE UINT32_MAX

struct position_node {
	uint32_t position; /* the index in position_tree.positions; unused in a root */
	uint32_t parent;   /* NO_NODE in a root */
	/* In a leaf, its number among the leaves. Otherwise 0 without children, the index of the
	 * only child, or a mark that the children are in the hash table. */
	uint32_t link : 31;
	uint32_t is_leaf : 1; /* it is a sampled instruction, and gets no children */
};

/* A hash table of indexes into an array. */
struct index_table {
	struct index_slot {
		uint32_t hash, number; /* the index plus 1, or 0 in a free slot */
	} * slots;
	size_t count, capacity;
};

/* All zeros is an empty tree. Both arrays are in the order of first sight, so parents come first.
 */
struct position_tree {
	ARRAY(struct code_position) positions;
	ARRAY(struct position_node) nodes;
	uint32_t leaf_count;
	struct index_table by_position, by_parent;
};

void position_tree_deinit(struct position_tree *tree);
/* Frees the hash tables. The nodes and positions stay, but none may be added. */
void position_tree_finish(struct position_tree *tree);
/* Frees the positions of a finished tree. Their count stays. */
void position_tree_forget_positions(struct position_tree *tree);

/* These return an index. What is missing is added. */
uint32_t position_tree_intern(struct position_tree *tree, const struct code_position *position);
uint32_t position_tree_add_root(struct position_tree *tree);
uint32_t position_tree_child(struct position_tree *tree, uint32_t parent, uint32_t position,
			     bool is_leaf);
/* Call it a little before position_tree_intern(). */
void position_tree_prefetch(const struct position_tree *tree, const struct code_position *position);

#endif
