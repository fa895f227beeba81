/* Unwinding rules for JIT functions and native functions that have no CFI. */
#include "os/speculation.h"
#include "runtimes/descriptor/runtime.h"
#include "session/dump/dump.h"
#include "session/image/internal.h"

/* At most this many functions of one name are tried as the owner of a cold part. */
#define MAX_NAMESAKES 16

/* A row holds from its offset to the next row's. Most rows share a few rules. */
struct function_rules {
	size_t count;
	struct function_row {
		uint32_t offset;
		const struct derived_rule *rule;
	} rows[];
};

static struct derive_input input_for(struct image *image, const struct symbol *function,
				     struct buffer *bytes)
{
	if (image->kind == IMAGE_JIT_FUNCTION)
		return jit_function_derive_input(image_jit_function(image));
	bytes->size = 0;
	if (function->size > DERIVE_MAX_CODE ||
	    !image_read_at(image, function->start, buffer_extend(bytes, function->size),
			   function->size))
		bytes->size = 0;
	const struct arch *arch = image->store->context.machine.target.arch;

	return (struct derive_input){
		.arch = arch,
		.code = buffer_span(bytes),
		.is_native = !image_is_jit(image),
		.is_entered_with_link = arch && arch->link_register && function->name &&
					runtime_enters_with_link(function->name),
	};
}

static void analyse(struct image *image, const struct symbol *function,
		    const struct derive_input *input, derived_rows *rows)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};
	struct symbol owner;
	size_t next = 0;

	for (size_t i = 0;
	     i < MAX_NAMESAKES && image_cold_part_owner(image, function->start, &next, &owner);
	     i++) {
		struct derive_input warm = input_for(image, &owner, &bytes);

		derive_cold_rows(&warm, input->code, (int64_t)(function->start - owner.start),
				 rows);
		if (!derived_nothing(rows))
			return;
	}
	if (!rows->count)
		derive_rows(input, rows);
}

static struct function_rules *keep_rows(struct image_store *store, const derived_rows *rows)
{
	struct function_rules *rules = arena_allocate(
		&store->unwinding_arena, sizeof(*rules) + rows->count * sizeof(*rules->rows));

	for (; rules->count < rows->count; rules->count++) {
		const struct derived_row *row = &rows->items[rules->count];
		const void *rule =
			intern(&store->derived_rules, &row->rule, sizeof(row->rule))->key;

		rules->rows[rules->count] = (struct function_row){row->offset, rule};
	}
	return rules;
}

/* The analysis runs outside the lock, so two threads may do the same one. */
const struct function_rules *image_load_derived_rules(struct image *image,
						      const struct symbol *function)
{
	struct image_store *store = image->store;
	const struct jit_function *jit = image_jit_function(image);
	/* The patched versions of a function share their rules. */
	bool is_shared = jit && jit->patch;
	uintptr_t key = is_shared ? (uintptr_t)jit->dump : (uintptr_t)image;
	uint64_t start = is_shared ? jit->load_offset : function->start;

	speculation_lock();
	void *rules = table_get(&store->function_rules, key, start);

	speculation_unlock();
	if (rules)
		return rules;
	AUTO(buffer_deinit) struct buffer bytes = {0};
	struct derive_input input = input_for(image, function, &bytes);
	struct interned *copy = NULL;
	derived_rows rows = {0};

	if (jit && input.code.size && input.code.size <= JIT_COPIED_STUB_SIZE &&
	    derive_needs_only_code(&input)) {
		speculation_lock();
		copy = intern(&store->rules_by_code, input.code.data, input.code.size);
		rules = copy->value;
		speculation_unlock();
	}
	if (!rules)
		analyse(image, function, &input, &rows);
	if (!speculation_has_failed()) {
		speculation_lock();
		if (!rules)
			rules = keep_rows(store, &rows);
		if (copy)
			copy->value = rules;
		table_put(&store->function_rules, key, start, rules);
		speculation_unlock();
	}
	free(rows.items);
	return rules;
}

const struct derived_rule *function_rule_at(const struct function_rules *rules, uint64_t offset)
{
	/* The first row also holds before its offset. */
	return rules->rows[count_up_to(rules->rows + 1, rules->count - 1, offset, offset)].rule;
}
