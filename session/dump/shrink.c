/* Frees the parts of a growing dump that no remaining function needs. */
#include "session/dump/internal.h"

typedef ARRAY(struct file_part) part_list;

/* In both the dump and the side file, a record's size follows its id. */
static void keep_record(part_list *parts, const struct cursor *file, size_t offset)
{
	struct cursor size = cursor_slice(file, offset + sizeof(uint32_t), sizeof(uint32_t));

	if (offset)
		array_push(parts, ((struct file_part){offset, offset + cursor_u32(&size)}));
}

/* An entry of `earlier_debug` is 1 once its load has come, and can then be dropped. */
static void keep_waiting_records(struct jit_dump *dump, part_list *parts)
{
	struct indexer *indexer = &dump->indexer;
	AUTO(table_deinit) struct table all = indexer->earlier_debug;

	indexer->earlier_debug = (struct table){0};
	for (size_t i = 0; i < all.capacity; i++) {
		const struct table_slot *slot = &all.slots[i];

		if ((uintptr_t)slot->value <= 1)
			continue;
		table_put(&indexer->earlier_debug, slot->a, slot->b, slot->value);
		keep_record(parts, &dump->reader.in, (uintptr_t)slot->value - 1);
	}
	keep_record(parts, &dump->reader.in, indexer->debug_offset);
	keep_record(parts, &dump->reader.in, indexer->unwinding_offset);
	array_push(parts, ((struct file_part){indexer->last_offset, dump->file.bytes.size}));
}

static void shrink_dump(struct jit_dump *dump)
{
	part_list parts = {0};

	keep_waiting_records(dump, &parts);
	for (size_t i = 0; i < dump->functions.count; i++) {
		const struct jit_function *function = jit_dump_function(dump, i);

		keep_record(&parts, &dump->reader.in, function->load_offset);
		keep_record(&parts, &dump->reader.in, function->debug_offset);
		keep_record(&parts, &dump->reader.in, function->unwinding_offset);
	}
	mapped_file_keep(&dump->file, parts.items, parts.count);
	free(parts.items);
}

static void keep_split(struct jit_side_file *side, const struct table *wanted,
		       uint64_t highest_index)
{
	AUTO(table_deinit) struct table all = side->split;

	side->split = (struct table){0};
	for (size_t i = 0; i < all.capacity; i++) {
		if (all.slots[i].value &&
		    (all.slots[i].a > highest_index || table_get(wanted, all.slots[i].a, 0)))
			table_put(&side->split, all.slots[i].a, 0, side);
	}
}

/* A record about a function is written before its load, so those above `highest_index` stay too. */
static void shrink_side_file(struct jit_dump *dump, uint64_t highest_index, size_t event_offset)
{
	struct jit_side_file *side = &dump->inlines;
	AUTO(table_deinit) struct table all = side->records, wanted = {0};
	part_list parts = {0};

	for (size_t i = 0; i < dump->functions.count; i++) {
		const struct jit_function *function = jit_dump_function(dump, i);

		table_put(&wanted, function->index, 0, dump);
		table_put(&wanted, jit_function_part_of(function), 0, dump);
	}
	keep_split(side, &wanted, highest_index);
	side->records = (struct table){0};
	for (size_t i = 0; i < all.capacity; i++) {
		const struct table_slot *slot = &all.slots[i];

		if (!slot->value || (slot->a <= highest_index && !table_get(&wanted, slot->a, 0)))
			continue;
		table_put(&side->records, slot->a, slot->b, slot->value);
		keep_record(&parts, &side->in, (uint8_t *)slot->value - side->file.bytes.data);
	}
	for (size_t i = 0; i < side->script_offsets.count; i++)
		keep_record(&parts, &side->in, side->script_offsets.items[i]);
	table_deinit(&side->thread_names);
	side->thread_names = (struct table){0};
	size_t rest = side->in.offset;

	if (side->event_offset)
		rest = side->event_offset =
			min_u64(max_u64(side->event_offset, event_offset), rest);
	array_push(&parts, ((struct file_part){rest, side->file.bytes.size}));
	mapped_file_keep(&side->file, parts.items, parts.count);
	free(parts.items);
}

void jit_dump_keep(struct jit_dump *dump, const struct jit_function *const *functions, size_t count,
		   size_t event_offset)
{
	AUTO(table_deinit) struct table patches = {0};
	uint64_t highest_index = 0;

	for (size_t i = 0; i < dump->functions.count; i++)
		highest_index = max_u64(highest_index, jit_dump_function(dump, i)->index);
	jit_side_file_of(dump); /* reads it to its present end */
	struct arena old = dump->arena, old_functions = dump->function_arena;

	dump->arena = dump->function_arena = (struct arena){0};
	dump->path = arena_string(&dump->arena, dump->path);
	dump->inlines.path = NULL;
	dump->plain.count = dump->copies.count = 0;
	free(dump->functions.items);
	memset(&dump->functions, 0, sizeof(dump->functions));
	for (size_t i = 0; i < count; i++) {
		struct jit_function function = *functions[i];

		function.details = NULL;
		if (function.patch)
			function.patch = jit_copy_patch(&function, &patches);
		jit_list_function(&function);
	}
	arena_deinit(&old);
	arena_deinit(&old_functions);
	interner_deinit(&dump->patched_code);
	dump->patched_code = (struct interner){0};
	table_deinit(&dump->owners);
	dump->owners = (struct table){0};
	interner_deinit(&dump->derived);
	dump->derived = (struct interner){0};
	table_deinit(&dump->indexer.placed);
	dump->indexer.placed = (struct table){0};
	dump->indexer.placed_count = 0;
	shrink_dump(dump);
	shrink_side_file(dump, highest_index, event_offset);
}
