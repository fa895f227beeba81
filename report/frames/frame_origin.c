#include "report/frames/frame_origin.h"

#include "report/frames/tier.h"

void origin_cache_deinit(struct origin_cache *cache)
{
	table_deinit(&cache->known);
	arena_deinit(&cache->arena);
}

static const struct folding_rules *rules_of(const struct runtime *runtime)
{
	static const struct folding_rules none;

	return runtime->folding ? runtime->folding : &none;
}

/* What the lists of `struct work_rules` are matched against. Any may be NULL. */
struct work_names {
	const char *symbol, *function, *path, *thread;
};

static enum work work_of(uint32_t runtimes, struct work_names names)
{
	for (enum work work = WORK_COUNT; --work;) {
		for (size_t i = 0; i < runtime_count; i++) {
			const struct work_rules *rules = &rules_of(known_runtimes[i])->work[work];

			if (runtimes >> i & 1 &&
			    ((names.symbol && patterns_match(rules->symbols, names.symbol)) ||
			     (names.function && patterns_match(rules->functions, names.function)) ||
			     (names.path && patterns_match_file(rules->files, names.path)) ||
			     (names.thread && patterns_match(rules->threads, names.thread))))
				return work;
		}
	}
	return WORK_NONE;
}

enum work work_of_thread(uint32_t runtimes, const char *name)
{
	return work_of(runtimes, (struct work_names){.thread = name});
}

/* The runtimes in which a stub of this name is the runtime's own. */
static uint32_t runtimes_with_stub(const char *symbol)
{
	uint32_t runtimes = 0;

	for (size_t i = 0; i < runtime_count; i++) {
		if (!patterns_match(rules_of(known_runtimes[i])->function_stubs, symbol))
			runtimes |= runtime_bit(known_runtimes[i]);
	}
	return runtimes;
}

static struct frame_origin origin_of_generated(const struct code_name *name, const char *symbol)
{
	/* A stub whose name any JIT might use is the runtime's if the stack has a known one. */
	if (name && !name->runtime && name->kind.role == CODE_RUNTIME)
		return (struct frame_origin){ORIGIN_LIBRARY,
					     .runtimes = runtimes_with_stub(symbol)};
	if (!name || !name->runtime)
		return (struct frame_origin){.origin = ORIGIN_PROGRAM};
	const struct folding_rules *rules = rules_of(name->runtime);
	struct frame_origin found = {ORIGIN_PROGRAM, .runtimes = runtime_bit(name->runtime)};
	bool is_standard = patterns_match(rules->standard_functions, name->function);
	struct work_names names = {name->kind.role == CODE_RUNTIME ? name->function : NULL,
				   .function = name->function};

	found.work = work_of(found.runtimes, names);
	found.interprets = name->kind.tier == TIER_INTERPRETED && name->kind.role == CODE_RUNTIME;
	if (name->kind.role == CODE_ANY_FUNCTION)
		found.origin = ORIGIN_ANY_FUNCTION;
	else if (found.work || patterns_match(rules->functions, name->function) ||
		 (name->kind.role == CODE_RUNTIME &&
		  (is_standard || !patterns_match(rules->function_stubs, symbol))))
		found.origin = ORIGIN_RUNTIME;
	else if (is_standard)
		found.origin = ORIGIN_STANDARD;
	return found;
}

static struct frame_origin origin_of_file(const char *path)
{
	struct frame_origin found = {ORIGIN_RUNTIME,
				     .runtimes = runtime_bit(runtime_of_file(path))};

	if (found.runtimes)
		return found;
	if (is_system_library(path))
		return (struct frame_origin){ORIGIN_LIBRARY, .runtimes = UINT32_MAX};
	for (size_t i = 0; i < runtime_count; i++) {
		if (patterns_match_file(rules_of(known_runtimes[i])->libraries, path))
			found.runtimes |= runtime_bit(known_runtimes[i]);
	}
	found.origin = found.runtimes ? ORIGIN_LIBRARY : ORIGIN_NATIVE;
	return found;
}

static struct frame_origin origin_of_native(const struct code_name *name, const char *path)
{
	struct frame_origin found = origin_of_file(path);

	/* An interpreter or a builtin is known by its name, in a file of any name. */
	if (name && name->runtime) {
		found.origin =
			name->kind.role == CODE_ANY_FUNCTION ? ORIGIN_ANY_FUNCTION : ORIGIN_RUNTIME;
		found.runtimes = runtime_bit(name->runtime);
		found.interprets = name->kind.tier == TIER_INTERPRETED;
	}
	if (found.runtimes != UINT32_MAX)
		found.work =
			work_of(found.runtimes,
				(struct work_names){name ? name->function : NULL, .path = path});
	return found;
}

/* The map of a compiler of blocks has all of the program's code, but not the stubs between. */
static bool is_stub_between_blocks(const struct frame *frame)
{
	const struct runtime *runtime = frame_producer(frame).runtime;

	return runtime && runtime->block_prefix && image_has_text_map(frame->image);
}

const struct frame_origin *frame_origin_of(struct origin_cache *cache, struct source_frame *frame)
{
	static const struct frame_origin kernel = {.origin = ORIGIN_KERNEL};
	static const struct frame_origin mark = {.origin = ORIGIN_MARK};
	static const struct frame_origin stub = {ORIGIN_LIBRARY, .runtimes = UINT32_MAX};
	const struct frame *physical = frame->physical;
	static const struct frame_origin wait = {.origin = ORIGIN_WAIT};

	if (physical->kernel)
		return &kernel;
	const struct code_name *name = source_frame_code_name(frame);

	if (name && name->kind.tier == TIER_WAITING)
		return &wait;
	if (physical->is_mark || (name && name->kind.tier == TIER_UNSAMPLED))
		return &mark;
	if (!name && is_stub_between_blocks(physical))
		return &stub;
	struct image *file = frame_is_generated(physical) ? NULL : physical->image;
	struct frame_origin *known = table_get(&cache->known, (uintptr_t)name, (uintptr_t)file);

	if (!known) {
		struct frame_origin found =
			file ? origin_of_native(name, image_path(file))
			     : origin_of_generated(name, source_frame_symbol(frame));

		known = arena_copy(&cache->arena, &found, sizeof(found));
		table_put(&cache->known, (uintptr_t)name, (uintptr_t)file, known);
	}
	return known;
}
