#include "report/jit/statistics.h"

#include "session/catalog/catalog.h"

static struct compiled_function *function_of(struct jit_statistics *statistics, uint32_t pid,
					     const char *name)
{
	struct compiled_function *function =
		table_get(&statistics->function_by_name, pid, (uintptr_t)name);

	if (function)
		return function;
	function = arena_allocate(&statistics->arena, sizeof(*function));
	*function = (struct compiled_function){.name = name, .pid = pid};
	table_put(&statistics->function_by_name, pid, (uintptr_t)name, function);
	array_push(&statistics->functions, function);
	statistics->several_processes |= pid != statistics->functions.items[0]->pid;
	return function;
}

static bool is_version(const struct code_kind *kind)
{
	return kind->role >= CODE_ONLY;
}

static unsigned rank(const struct code_kind *kind)
{
	return kind->role * TIER_COUNT + kind->tier;
}

static void note_kind(struct compiled_function *function, const struct code_kind *kind)
{
	if (is_version(kind) && (!function->best || rank(kind) > rank(function->best)))
		function->best = kind;
}

static struct code_version *create_code(struct jit_statistics *statistics,
					const struct mapping *mapping)
{
	struct source_frame *entry = source_frame_of_entry(statistics->frames, mapping);
	const struct code_name *name = source_frame_code_name(entry);
	const struct frame *frame = entry->physical;
	struct symbol symbol;

	if (!name || !image_symbol(frame->image, frame->position, &symbol))
		return NULL;
	struct compiled_function *function = function_of(statistics, mapping->pid, name->function);
	struct code_version *code = arena_allocate(&statistics->arena, sizeof(*code));

	*code = (struct code_version){.name = name, .function = function, .size = symbol.size};
	array_push(&statistics->codes, code);
	note_kind(function, &name->kind);
	if (is_version(&name->kind)) {
		array_push(&function->versions, code);
		function->compilations += name->kind.tier != TIER_INTERPRETED;
	}
	return code;
}

/* No new version is counted for a move, for a second process that shares the dump, or for a DSO
 * that is mapped again. */
static void add_compilation(struct jit_statistics *statistics, const struct mapping *mapping)
{
	const struct jit_function *loaded = mapping->code ? mapping->code->function : NULL;
	uint64_t owner = loaded ? (uintptr_t)loaded->dump : (uintptr_t)mapping->image;
	uint64_t offset = loaded ? loaded->load_offset : 0;
	struct code_version *code = table_get(&statistics->code_by_load, owner, offset);

	if (mapping->kind == MAPPING_FILE && !statistics->dso_without_dump)
		statistics->dso_without_dump = image_path(mapping->image);
	statistics->from_text_map |= loaded && jit_code_is_from_text_map(mapping->code);
	if (!code)
		code = create_code(statistics, mapping);
	if (code) {
		table_put(&statistics->code_by_load, owner, offset, code);
		table_put(&statistics->code_by_image, (uintptr_t)mapping->image, 0, code);
	}
	if (code && mapping->kind == MAPPING_BYTECODE)
		table_put(&statistics->bytecode_by_name, (uintptr_t)code->name, mapping->pid, code);
}

static struct code_version *code_of_load(const struct jit_statistics *statistics,
					 const struct jit_function *function)
{
	return table_get(&statistics->code_by_load, (uintptr_t)function->dump,
			 function->load_offset);
}

/* A part adds its bytes to its function's version, once. */
static void add_part(struct jit_statistics *statistics, const struct mapping *mapping)
{
	const struct jit_function *part = mapping->code ? mapping->code->function : NULL;
	const struct jit_function *owner = part ? jit_function_owner(part) : NULL;
	struct code_version *code = owner ? code_of_load(statistics, owner) : NULL;

	if (!code || code_of_load(statistics, part))
		return;
	code->size += part->code.size;
	table_put(&statistics->code_by_load, (uintptr_t)part->dump, part->load_offset, code);
}

/* In a converted call chain, an interpreted function has its DSO's image, not that of its load. */
static struct code_version *code_at(const struct jit_statistics *statistics,
				    struct source_frame *frame, uint32_t pid)
{
	const struct image *image = frame->physical->image;
	const struct jit_function *function = image ? image_jit_function(image) : NULL;
	struct code_version *code =
		function ? code_of_load(statistics, function)
			 : table_get(&statistics->code_by_image, (uintptr_t)image, 0);

	return code ? code
		    : table_get(&statistics->bytecode_by_name,
				(uintptr_t)source_frame_physical_name(frame), pid);
}

/* Returns the JIT function on whose behalf the stack's innermost stubs and bytecode handlers ran,
 * or NULL. */
static struct source_frame *find_owner(const struct profile_stack *stack)
{
	for (const struct call *call = stack->innermost;
	     call == stack->innermost || (call && call->depth); call = call->caller) {
		struct source_frame *frame = call == stack->innermost ? stack->leaf : call->frame;
		const struct code_name *name = source_frame_physical_name(frame);

		if (!name || frame->physical->kernel || name->kind.tier > TIER_STUB ||
		    name->kind.role == CODE_ANY_FUNCTION)
			break;
		if (name->kind.role != CODE_RUNTIME)
			return frame;
	}
	return NULL;
}

static void add_stack(struct jit_statistics *statistics, const struct profile_stack *stack)
{
	struct code_version *code = code_at(statistics, stack->leaf, stack->task->pid);
	struct source_frame *owner = find_owner(stack);

	weight_add(&statistics->tiers[source_frame_tier(stack->leaf)].weight, stack->weight);
	if (code)
		code->sampled = true;
	else if (source_frame_symbol(stack->leaf) && image_is_memory(stack->leaf->physical->image))
		statistics->from_text_map = true;
	if (!owner)
		return;
	const struct code_name *name = source_frame_physical_name(owner);

	code = code_at(statistics, owner, stack->task->pid);
	struct compiled_function *function =
		code ? code->function : function_of(statistics, stack->task->pid, name->function);

	note_kind(function, &name->kind);
	weight_add(&function->weight, stack->weight);
}

void jit_statistics_init(struct jit_statistics *statistics, struct profile *profile,
			 const struct event_profile *event)
{
	*statistics = (struct jit_statistics){.frames = &profile->frames};
	for (size_t i = 0; i < profile->compilations.count; i++)
		add_compilation(statistics, profile->compilations.items[i]);
	for (size_t i = 0; i < profile->parts.count; i++)
		add_part(statistics, profile->parts.items[i]);
	for (size_t i = 0; i < event->stacks.count; i++)
		add_stack(statistics, event->stacks.items[i]);
	for (size_t i = 0; i < statistics->codes.count; i++) {
		const struct code_version *code = statistics->codes.items[i];
		struct tier_statistics *tier = &statistics->tiers[code->name->kind.tier];

		tier->made++;
		tier->made_bytes += code->size;
		tier->sampled += code->sampled;
		tier->sampled_bytes += code->sampled ? code->size : 0;
	}
}

void jit_statistics_deinit(struct jit_statistics *statistics)
{
	for (size_t i = 0; i < statistics->functions.count; i++)
		free(statistics->functions.items[i]->versions.items);
	free(statistics->functions.items);
	free(statistics->codes.items);
	table_deinit(&statistics->code_by_image);
	table_deinit(&statistics->code_by_load);
	table_deinit(&statistics->bytecode_by_name);
	table_deinit(&statistics->function_by_name);
	arena_deinit(&statistics->arena);
}
