#include "report/profile/positions/position_tree.h"

#define MANY_CHILDREN INT32_MAX
#define FIRST_SLOTS 1024

void position_tree_finish(struct position_tree *tree)
{
	free(tree->by_position.slots);
	free(tree->by_parent.slots);
	tree->by_position = tree->by_parent = (struct index_table){0};
}

void position_tree_forget_positions(struct position_tree *tree)
{
	free(tree->positions.items);
	tree->positions.items = NULL;
}

void position_tree_deinit(struct position_tree *tree)
{
	position_tree_finish(tree);
	free(tree->positions.items);
	free(tree->nodes.items);
	*tree = (struct position_tree){0};
}

static struct index_slot *slot_at(const struct index_table *table, size_t i)
{
	return &table->slots[i & (table->capacity - 1)];
}

static void fill_slot(struct index_table *table, struct index_slot slot)
{
	size_t i = slot.hash;

	while (slot_at(table, i)->number)
		i++;
	*slot_at(table, i) = slot;
}

static void add_index(struct index_table *table, uint32_t hash, uint32_t index)
{
	if (table->count++ * 3 >= table->capacity * 2) {
		AUTO_FREE struct index_slot *old = table->slots;
		size_t count = table->capacity;

		table->capacity = count ? 2 * count : FIRST_SLOTS;
		table->slots = allocate_resident(table->capacity * sizeof(*old));
		for (size_t i = 0; i < count; i++) {
			if (old[i].number)
				fill_slot(table, old[i]);
		}
	}
	fill_slot(table, (struct index_slot){hash, index + 1});
}

static uint32_t hash_position(const struct code_position *position)
{
	return hash_pair(position->key, position->position);
}

void position_tree_prefetch(const struct position_tree *tree, const struct code_position *position)
{
	if (tree->by_position.slots)
		__builtin_prefetch(slot_at(&tree->by_position, hash_position(position)));
}

uint32_t position_tree_intern(struct position_tree *tree, const struct code_position *position)
{
	const struct index_table *table = &tree->by_position;
	uint32_t hash = hash_position(position);

	for (size_t i = hash; table->slots && slot_at(table, i)->number; i++) {
		uint32_t index = slot_at(table, i)->number - 1;
		const struct code_position *known = &tree->positions.items[index];

		if (slot_at(table, i)->hash == hash && code_position_equal(known, position))
			return index;
	}
	add_index(&tree->by_position, hash, tree->positions.count);
	array_push(&tree->positions, *position);
	return tree->positions.count - 1;
}

static uint32_t add_node(struct position_tree *tree, struct position_node node)
{
	if (tree->nodes.count == MANY_CHILDREN)
		exit_out_of_memory();
	if (node.is_leaf)
		node.link = tree->leaf_count++;
	array_push(&tree->nodes, node);
	return tree->nodes.count - 1;
}

uint32_t position_tree_add_root(struct position_tree *tree)
{
	return add_node(tree, (struct position_node){.parent = NO_NODE});
}

/* Tells a node from the other children of its parent. */
static uint32_t key_of(const struct position_node *node)
{
	return node->position << 1 | node->is_leaf;
}

static void index_node(struct position_tree *tree, uint32_t index)
{
	const struct position_node *node = &tree->nodes.items[index];

	add_index(&tree->by_parent, hash_pair(node->parent, key_of(node)), index);
}

/* Returns 0 if the hash table lacks it. */
static uint32_t find_node(const struct position_tree *tree, uint32_t parent, uint32_t key)
{
	const struct index_table *table = &tree->by_parent;
	uint32_t hash = hash_pair(parent, key);

	for (size_t i = hash; slot_at(table, i)->number; i++) {
		uint32_t index = slot_at(table, i)->number - 1;
		const struct position_node *node = &tree->nodes.items[index];

		if (slot_at(table, i)->hash == hash && node->parent == parent &&
		    key_of(node) == key)
			return index;
	}
	return 0;
}

uint32_t position_tree_child(struct position_tree *tree, uint32_t parent, uint32_t position,
			     bool is_leaf)
{
	struct position_node wanted = {position, parent, .is_leaf = is_leaf};
	uint32_t link = tree->nodes.items[parent].link;
	uint32_t child = link == MANY_CHILDREN ? find_node(tree, parent, key_of(&wanted)) : link;

	if (child && key_of(&tree->nodes.items[child]) == key_of(&wanted))
		return child;
	child = add_node(tree, wanted);
	tree->nodes.items[parent].link = link ? MANY_CHILDREN : child;
	if (link && link != MANY_CHILDREN)
		index_node(tree, link);
	if (link)
		index_node(tree, child);
	return child;
}
