/* What the side file says of a function's tier, and of the function whose part it is. */
#include "cfi/derive.h"
#include "runtimes/descriptor/runtime.h"
#include "session/dump/internal.h"

struct code_kind_record {
	uint64_t part_of, tier;
	const char *tier_name;
};

/* `in` must be after the code index. Returns all zeros if the record is damaged. */
static struct code_kind_record read_kind(struct cursor in, uint64_t index)
{
	struct code_kind_record kind;

	kind.part_of = cursor_u64(&in);
	kind.tier = cursor_u64(&in);
	kind.tier_name = cursor_string(&in);
	if (in.overran || kind.part_of >= index)
		return (struct code_kind_record){0};
	return kind;
}

void jit_note_code_kind(struct jit_side_file *side, uint64_t index, struct cursor in)
{
	struct code_kind_record kind = read_kind(in, index);

	if (!kind.tier_name) {
		side->damaged_kind = side->damaged_kind ? side->damaged_kind : side->in.offset;
		return;
	}
	table_put(&side->records, index, JITDUMP_INLINES_CODE_KIND,
		  (void *)(side->in.bytes.data + side->in.offset));
	side->has_kinds = true;
	if (kind.part_of)
		table_put(&side->split, kind.part_of, 0, side);
}

static struct code_kind_record kind_of(const struct jit_dump *dump, uint64_t index)
{
	const struct jit_side_file *side = &dump->inlines;
	const uint8_t *start = table_get(&side->records, index, JITDUMP_INLINES_CODE_KIND);

	if (!start)
		return (struct code_kind_record){0};
	size_t offset = start - side->file.bytes.data + sizeof(uint32_t);
	struct cursor rest = cursor_slice(&side->in, offset, side->in.offset - offset);
	struct cursor in = jit_side_record_body(&rest);

	cursor_u64(&in);
	return read_kind(in, index);
}

uint64_t jit_function_part_of(const struct jit_function *function)
{
	return function->dump->inlines.split.count && !function->is_from_text_map
		       ? kind_of(function->dump, function->index).part_of
		       : 0;
}

const struct jit_function *jit_function_owner(const struct jit_function *function)
{
	uint64_t index = jit_function_part_of(function);

	return index ? table_get(&function->dump->owners, index, 0) : NULL;
}

bool jit_function_has_parts(const struct jit_function *function)
{
	return table_get(&function->dump->inlines.split, function->index, 0);
}

struct genelf_kind jit_function_kind(const struct jit_function *function)
{
	struct genelf_kind kind = {.is_patched = function->patch};

	if (!function->dump->inlines.has_kinds || function->is_from_text_map)
		return kind;
	struct code_kind_record record = kind_of(function->dump, function->index);

	kind.is_part = record.part_of;
	if (kind.is_part)
		record = kind_of(function->dump, record.part_of);
	if (record.tier && record.tier <= JITDUMP_TIER_STUB) {
		kind.tier = record.tier;
		kind.tier_name = *record.tier_name ? record.tier_name : NULL;
	}
	return kind;
}

/* A growing dump may have listed a function before it was known to have parts. */
static void find_earlier_owner(struct jit_dump *dump, uint64_t index, size_t end)
{
	while (end--) {
		struct jit_function function = jit_peek_function(dump, end);

		if (function.index == index)
			table_put(&dump->owners, index, 0, jit_dump_function(dump, end));
		/* The indexes of loads ascend. */
		if (function.index == index ||
		    (function.index < index && function.record_offset == function.load_offset))
			return;
	}
}

void jit_dump_link_parts(struct jit_dump *dump, size_t first)
{
	if (!jit_side_file_of(dump)->split.count)
		return;
	for (size_t i = first; i < dump->functions.count; i++) {
		struct jit_function function = jit_peek_function(dump, i);
		uint64_t part_of = jit_function_part_of(&function);

		if (jit_function_has_parts(&function))
			table_put(&dump->owners, function.index, 0, jit_dump_function(dump, i));
		if (part_of && !table_get(&dump->owners, part_of, 0))
			find_earlier_owner(dump, part_of, first);
		const struct jit_function *owner = jit_function_owner(&function);

		if (owner && strcmp(owner->name, function.name) != 0)
			jit_dump_function(dump, i)->name = owner->name;
	}
}

struct derive_input jit_function_derive_input(const struct jit_function *function)
{
	const struct jit_function *owner = jit_function_owner(function);
	struct derive_input input = {
		.arch = function->dump->target.arch,
		.code = function->code,
		.has_parts = jit_function_has_parts(function),
	};

	jit_dump_touch(function->dump, function->load_offset);
	input.is_entered_with_link =
		input.arch && input.arch->link_register && runtime_enters_with_link(function->name);
	if (owner)
		input.owner = (struct derive_owner){
			owner->code,
			owner->patch ? jit_patched_code(owner) : (struct span){0},
			(int64_t)(function->load_address - owner->load_address),
		};
	return input;
}
