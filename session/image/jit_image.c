/* A function from a dump. Its code, CFI and lines are read straight from the dump. Positions are
 * the file offsets that its DSO would have, so that a raw and an injected recording look alike. */
#include "cfi/eh_frame/normal_form.h"
#include "os/speculation.h"
#include "session/dump/dump.h"
#include "session/image/internal.h"

struct jit_image {
	struct image image;
	struct jit_function *function;
	const char *name; /* the function's name when it was loaded */
	uint32_t start;	  /* the position of the code */
	atomic_bool has_read_code;
	const struct span *_Atomic cfi;	       /* NULL until it is decoded */
	const struct intervals *inlined_calls; /* see struct jit_lines */
};

static struct image *jit_like(struct image_store *store, const struct image *other,
			      struct jit_function *function)
{
	return image_for_jit(store, other->path, function);
}

static bool jit_bounds(struct image *image, uint64_t position, struct symbol *symbol)
{
	const struct jit_image *jit = (struct jit_image *)image;

	if (position - jit->start >= jit->function->code.size)
		return false;
	*symbol = (struct symbol){jit->name, jit->start, jit->function->code.size, STB_GLOBAL};
	return true;
}

static bool jit_symbol(struct image *image, uint64_t position, struct symbol *symbol)
{
	const struct jit_image *jit = (struct jit_image *)image;

	if (!jit_bounds(image, position, symbol))
		return false;
	if (jit->name == jit->function->name)
		symbol->name = jit_function_source_name(jit->function);
	return true;
}

static const struct genelf_function *jit_description(struct image *image)
{
	return jit_function_describe(((struct jit_image *)image)->function);
}

static size_t jit_sources(struct image *image, uint64_t position,
			  const struct source_location **sources)
{
	struct jit_image *jit = (struct jit_image *)image;

	if (position - jit->start >= jit->function->code.size)
		return 0;
	struct image_context *context = &image->store->context;
	struct jit_lines lines = {jit_description(image), &context->arena, jit->inlined_calls};
	size_t count = jit_lines_find(context, &lines, position - jit->start, sources);

	jit->inlined_calls = lines.calls;
	return count;
}

static struct genelf_kind jit_kind(struct image *image)
{
	return jit_function_kind(((struct jit_image *)image)->function);
}

static bool jit_prepare_naming(struct image *image)
{
	return jit_dump_prepare_decoding(((struct jit_image *)image)->function->dump);
}

static size_t jit_namer_sources(struct image_namer *namer, uint64_t position,
				const struct source_location **sources)
{
	const struct jit_image *jit = (struct jit_image *)namer->image;

	if (position - jit->start >= jit->function->code.size)
		return 0;
	if (!namer->lines.function) {
		namer->lines.function = &namer->decoded;
		namer->is_damaged = !jit_function_decode_sources(jit->function, &namer->scratch,
								 &namer->decoded);
	}
	return jit_lines_find(&namer->context, &namer->lines, position - jit->start, sources);
}

static struct image_code jit_code(struct image *image)
{
	struct jit_image *jit = (struct jit_image *)image;
	struct span code = jit->function->code;

	/* The first call also counts its pages as resident. */
	if (!jit->has_read_code || jit->function->patch)
		code = jit_function_code(jit->function);
	if (!jit->has_read_code)
		jit->has_read_code = true;
	return (struct image_code){.jit_code = code, .jit_start = jit->start};
}

static struct span supplied_cfi(struct jit_image *jit)
{
	if (jit->cfi)
		return *jit->cfi;
	AUTO(buffer_deinit) struct buffer decoded = {0};
	struct arena *arena = &jit->image.store->unwinding_arena;

	if (!jit_function_supplied_cfi(jit->function, &decoded))
		return (struct span){0};
	speculation_lock();
	struct span kept = {arena_copy(arena, decoded.data, decoded.size), decoded.size};

	jit->cfi = arena_copy(arena, &kept, sizeof(kept));
	speculation_unlock();
	return kept;
}

/* The normal form lies at the address of the code itself. */
static struct eh_tables jit_cfi(struct image *image)
{
	struct jit_image *jit = (struct jit_image *)image;
	struct target target = image->store->context.machine.target;
	struct span both = supplied_cfi(jit);
	size_t size = both.size ? eh_frame_measure(both, target.swap).frames_size : 0;

	if (!size)
		return (struct eh_tables){0};
	return (struct eh_tables){
		.header = {{both.data + size, both.size - size},
			   target,
			   .address = jit->start + size},
		.frames = {{both.data, size}, target, .address = jit->start},
	};
}

static const struct image_ops jit_ops = {
	.like = jit_like,
	.mangled_symbol = jit_symbol,
	.symbol_bounds = jit_bounds,
	.sources = jit_sources,
	.description = jit_description,
	.jit_kind = jit_kind,
	.prepare_naming = jit_prepare_naming,
	.namer_sources = jit_namer_sources,
	.load_code = jit_code,
	.load_cfi = jit_cfi,
};

struct image *image_for_jit(struct image_store *store, const char *path,
			    struct jit_function *function)
{
	struct jit_image *jit =
		image_create(store, IMAGE_JIT_FUNCTION, &jit_ops, sizeof(*jit), path);

	jit->function = function;
	jit->name = function->name;
	jit->start = genelf_text_offset(store->context.machine.target.arch, function->address);
	return &jit->image;
}

const struct jit_function *image_jit_function(const struct image *image)
{
	return image->kind == IMAGE_JIT_FUNCTION ? ((const struct jit_image *)image)->function
						 : NULL;
}

bool image_may_inline(struct image *image)
{
	if (image->kind == IMAGE_JIT_FUNCTION)
		return jit_function_has_inlines(((struct jit_image *)image)->function);
	return image->kind != IMAGE_BYTECODE;
}

bool image_calls_from_frame(const struct image *image)
{
	return image->kind == IMAGE_JIT_FUNCTION &&
	       jit_function_calls_from_frame(((const struct jit_image *)image)->function);
}

bool image_has_derived_cfi(const struct image *image)
{
	return image->kind == IMAGE_JIT_FUNCTION &&
	       jit_dump_allows_derived_rules(((const struct jit_image *)image)->function->dump);
}
