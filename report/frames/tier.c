#include "report/frames/tier.h"

#include "base/text.h"
#include "jitdump.h"
#include "session/catalog/catalog.h"

const char *tier_name(enum tier tier)
{
	static const char *const names[TIER_COUNT] = {
		[TIER_INTERPRETED] = "interpreted",
		[TIER_BASELINE] = "baseline",
		[TIER_OPTIMISED] = "optimised",
		[TIER_JIT] = "jit",
		[TIER_STUB] = "stub",
		[TIER_NATIVE] = "native",
		[TIER_KERNEL] = "kernel",
		[TIER_UNKNOWN] = "unknown",
		[TIER_UNSAMPLED] = "unsampled",
		[TIER_WAITING] = "waiting",
	};

	return names[tier];
}

bool frame_is_generated(const struct frame *frame)
{
	return frame->image && !frame->kernel &&
	       (image_is_memory(frame->image) || image_is_bytecode(frame->image) ||
		image_is_jit(frame->image));
}

/* The kind that a JIT has stated for its code. Returns false if it has stated none. */
static bool find_stated_kind(struct image *image, struct code_kind *kind)
{
	static const struct code_kind kinds[] = {
		[JITDUMP_TIER_INTERPRETER] = INTERPRETER,
		[JITDUMP_TIER_BASELINE] = BASELINE(NULL),
		[JITDUMP_TIER_MIDDLE] = MIDDLE(NULL),
		[JITDUMP_TIER_OPTIMISED] = TOP(NULL),
		[JITDUMP_TIER_STUB] = STUB,
	};
	struct genelf_kind stated = image_jit_kind(image);

	if (!stated.tier || stated.tier >= COUNT_OF(kinds))
		return false;
	*kind = kinds[stated.tier];
	kind->maker = stated.tier_name;
	return true;
}

struct code_producer frame_producer(const struct frame *frame)
{
	bool is_generated = frame_is_generated(frame);
	struct code_producer producer = {.is_generated = is_generated};

	if (is_generated) {
		producer.runtime = image_runtime(frame->image);
		producer.states_kind = find_stated_kind(frame->image, &producer.kind);
	}
	return producer;
}

/* Equal producers give equal keys. The name of a stated tier is made safe to print. */
static uintptr_t producer_key(struct source_frames *frames, struct code_producer *producer)
{
	struct code_kind *kind = &producer->kind;

	if (!producer->states_kind)
		return (uintptr_t)producer->runtime | producer->is_generated;
	if (kind->maker) {
		AUTO(buffer_deinit) struct buffer escaped = {0};

		text_escape(&escaped, kind->maker);
		kind->maker = intern(&frames->names, escaped.data, escaped.size)->key;
	}
	const uintptr_t key[] = {(uintptr_t)producer->runtime, kind->tier, kind->role,
				 (uintptr_t)kind->maker};

	return (uintptr_t)intern(&frames->names, key, sizeof(key));
}

static bool is_bytecode(const struct frame *frame)
{
	return frame->image && image_is_bytecode(frame->image);
}

/* `name` is interned in `frames->names`. `read` may be NULL, or else has that name. */
static const struct code_name *read_interned(struct source_frames *frames, const char *name,
					     const struct frame *frame,
					     const struct named_function *read)
{
	struct code_producer origin = frame_producer(frame);
	uintptr_t key = producer_key(frames, &origin) | is_bytecode(frame) << 1;
	struct code_name *known = table_get(&frames->code_names, (uintptr_t)name, key);
	AUTO(buffer_deinit) struct buffer text = {0};
	const char *function = read ? read->parts : NULL;

	if (known)
		return known;
	known = arena_allocate(&frames->arena, sizeof(*known));
	known->kind = function ? read->kind : code_name_read(name, &origin, &text);
	if (origin.states_kind)
		known->kind = origin.kind;
	known->runtime = function ? read->runtime : origin.runtime;
	if (is_bytecode(frame) && known->kind.tier != TIER_INTERPRETED)
		known->kind = (struct code_kind){TIER_INTERPRETED, CODE_ONLY, NULL};
	if (!function)
		function = (const char *)text.data;
	const char *bare = function + strlen(function) + 1;

	known->function = strcmp(function, name) ? intern_string(&frames->names, function) : name;
	known->bare =
		strcmp(bare, function) ? intern_string(&frames->names, bare) : known->function;
	table_put(&frames->code_names, (uintptr_t)name, key, known);
	return known;
}

enum tier tier_of_generated(struct image *image, const char *name, struct buffer *scratch)
{
	struct code_producer origin = frame_producer(&(struct frame){.image = image});

	scratch->size = 0;
	return code_name_read(name, &origin, scratch).tier;
}

const struct code_name *source_frames_parse_name(struct source_frames *frames, const char *name,
						 const struct frame *frame)
{
	return read_interned(frames, intern_string(&frames->names, name), frame, NULL);
}

const struct code_name *source_frame_code_name(struct source_frame *frame)
{
	if (frame->code_name || !source_frame_symbol(frame))
		return frame->code_name;
	struct source_frames *frames = frame->owner;
	struct named_function *function = naming_find(&frames->naming, frame->physical)->function;

	if (!function || function->interned != frame->symbol)
		return frame->code_name =
			       read_interned(frames, frame->symbol, frame->physical, NULL);
	if (!function->code_name)
		function->code_name =
			read_interned(frames, frame->symbol, frame->physical, function);
	return frame->code_name = function->code_name;
}

const struct code_name *source_frame_physical_name(struct source_frame *frame)
{
	if (frame->machine)
		frame = frame->machine;
	/* In a frame's list, the function that holds the code follows the calls that were inlined
	 * into it. */
	while (frame->inlined)
		frame++;
	return source_frame_code_name(frame);
}

enum tier source_frame_tier(struct source_frame *frame)
{
	const struct frame *physical = frame->physical;

	if (physical->kernel)
		return TIER_KERNEL;
	const struct named_function *function =
		naming_find(&frame->owner->naming, physical)->function;

	if (function)
		return is_bytecode(physical) ? TIER_INTERPRETED : function->kind.tier;
	const struct code_name *name = source_frame_physical_name(frame);

	if (name)
		return name->kind.tier;
	if (!physical->image || image_is_memory(physical->image))
		return TIER_UNKNOWN;
	return frame_is_generated(physical) ? TIER_JIT : TIER_NATIVE;
}

enum wait_kind source_frame_wait(struct source_frame *frame)
{
	return source_frame_tier(frame) == TIER_WAITING
		       ? wait_kind_named(source_frame_symbol(frame))
		       : WAIT_NONE;
}

const char *source_frame_function(struct source_frame *frame)
{
	const struct code_name *name = source_frame_code_name(frame);

	return name ? name->function : NULL;
}

const char *source_frame_merged_function(struct source_frame *frame)
{
	const char *name = source_frame_function(frame);

	if (name && *name)
		return name;
	const char *file = source_frame_dso(frame->machine ? frame->machine : frame);

	if (source_frame_tier(frame) == TIER_UNKNOWN || !strncmp(file, "[JIT]", 5))
		file = "[unknown]";
	AUTO_FREE char *bracketed = format_string(*file == '[' ? "%s" : "[%s]", file);

	return intern_string(&frame->owner->names, bracketed);
}
