#include "session/image/image.h"
#include "session/space/interpreters.h"
#include "session/unwind/rules/rule_cache.h"
#include "session/unwind/rules/step.h"
#include "tests/fuzz/harness.h"

#define POSITIONS 6
#define STACK_START 0x7000
/* A load may omit up to 64 MiB of code. Its DSO would only take time. */
#define LARGEST_BUILT (1 << 20)

static void unwind_at(struct rule_cache *rules, struct target target, struct image *image,
		      uint64_t position)
{
	uint64_t stack[32];
	struct frame_state machine = {
		.arch = target.arch,
		.swap = target.swap,
		.stack = {(const uint8_t *)stack, sizeof(stack)},
		.stack_start = STACK_START,
		.pc = FUZZ_CODE,
		.interrupted = true,
		.known = UINT32_MAX,
	};

	for (size_t i = 0; i < COUNT_OF(stack); i++)
		stack[i] = machine.registers[i] = STACK_START + i * WORD_SIZE;
	step_by_rule(rule_cache_get(rules, image, position, true), &machine);
}

static void use_function(struct image_store *store, struct rule_cache *rules,
			 struct jit_function *function)
{
	const struct genelf_function *description = jit_function_describe(function);
	struct target target = description->target;
	uint64_t size = function->code.size;
	AUTO(buffer_deinit) struct buffer dso = {0};
	struct build_id id;

	if (!size || size > LARGEST_BUILT)
		return;
	error_destroy(genelf_build(description, &dso, &id));
	struct image *image = image_for_jit(store, "jitted.so", function);
	uint64_t start = genelf_text_offset(target.arch, function->address);

	for (uint64_t offset = 0; offset < size; offset += size / POSITIONS + 1) {
		const struct source_location *sources;
		struct symbol symbol;

		assert(image_symbol(image, start + offset, &symbol) && symbol.start == start);
		image_sources(image, start + offset, &sources);
		if (rules)
			unwind_at(rules, target, image, start + offset);
	}
}

static void use_value(const struct interpreters *interpreters, uint64_t engine, uint64_t value)
{
	const struct binding *binding = interpreters_find(interpreters, engine, value);
	const struct source_location *sources;

	if (!binding)
		return;
	uint64_t offset = binding_offset(binding, binding->function->bytecode.first_position + 1);

	assert(offset <= binding->function->bytecode.length);
	image_sources(binding->function->mapping.image, offset, &sources);
}

static void use_interpreters(struct image_store *store, struct jit_dump *dump, bool untimed)
{
	AUTO(arena_deinit) struct arena arena = {0};
	AUTO(interpreters_deinit) struct interpreters interpreters = {.untimed = untimed};
	struct side_event record;

	for (size_t offset = 0; jit_dump_next_side_event(dump, &offset, &record);) {
		if (record.id == JITDUMP_INLINES_EVENT && !record.fault) {
			assert(record.start <= record.written.end &&
			       jit_event_kind_name(record.written.kind));
			continue;
		}
		const struct interpreted_function *function =
			interpreters_apply(&interpreters, &record, store, &arena);

		if (function)
			use_value(&interpreters, record.engine, function->bytecode.value);
	}
}

void fuzz_functions(struct jit_dump *dump, struct target target)
{
	struct image_machine machine = {.target = target};
	struct image_store *store = image_store_create(&machine, &fuzz_observer);
	bool unwinds = target.arch->register_count;
	struct rule_cache rules;
	size_t count;

	jit_dump_link_parts(dump, 0);
	struct jit_function *functions = jit_dump_functions(dump, &count);

	if (unwinds)
		rule_cache_init(&rules, target.arch);
	for (size_t i = 0; i < count; i++)
		use_function(store, unwinds ? &rules : NULL, &functions[i]);
	use_interpreters(store, dump, false);
	use_interpreters(store, dump, true);
	if (unwinds)
		rule_cache_deinit(&rules);
	image_store_destroy(store);
}
