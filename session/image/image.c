/* The calls that every kind of image answers. Most are passed on to the kind. */
#include "runtimes/descriptor/runtime.h"
#include "session/image/internal.h"

struct image *image_like(struct image_store *store, const struct image *other,
			 struct jit_function *function)
{
	return other->ops->like(store, other, function);
}

void image_prefetch(struct image *image)
{
	if (image->ops->prefetch)
		image->ops->prefetch(image);
}

static const struct map_file *text_map_of(struct image *image)
{
	return image->ops->text_map ? image->ops->text_map(image) : NULL;
}

bool image_has_text_map(struct image *image)
{
	return text_map_of(image);
}

const char *image_path(struct image *image)
{
	const struct map_file *file = text_map_of(image);

	return file ? file->path : image->path;
}

const char *image_short_name(struct image *image)
{
	const struct map_file *file = text_map_of(image);

	return file ? file->short_name : image->short_name;
}

void image_note_process(struct image *image, uint32_t pid)
{
	if (image->pid != pid)
		image->pid = pid;
	const struct runtime *runtime =
		image->kind == IMAGE_FILE ? runtime_of_file(image->short_name) : NULL;

	/* A JVM may embed another runtime. The JVM wins, because its names are read only by its own
	 * forms. */
	if (runtime && (runtime->names.own || (runtime->frames && !image_runtime(image))))
		table_put(&image->store->runtimes, pid, 0, (void *)runtime);
}

uint32_t image_last_process(const struct image *image)
{
	return image->pid;
}

const struct runtime *image_runtime(const struct image *image)
{
	return table_get(&image->store->runtimes, image->pid, 0);
}

bool image_is_memory(const struct image *image)
{
	return image->kind == IMAGE_MEMORY || image->kind == IMAGE_CODE_MEMORY;
}

bool image_is_bytecode(const struct image *image)
{
	return image->kind == IMAGE_BYTECODE;
}

bool image_is_jit(const struct image *image)
{
	return image->kind == IMAGE_JIT_FUNCTION || image->kind == IMAGE_JIT_DSO;
}

enum image_state image_state(struct image *image)
{
	return image->ops->state ? image->ops->state(image) : IMAGE_USABLE;
}

bool image_build_id(struct image *image, struct build_id *id)
{
	*id = image->ops->build_id ? image->ops->build_id(image) : (struct build_id){0};
	return id->size;
}

bool image_known_id(struct image *image, struct build_id *id)
{
	*id = image->ops->build_id ? ((struct native_image *)image)->recorded_id
				   : (struct build_id){0};
	return id->size || image_build_id(image, id);
}

bool image_mangled_symbol(struct image *image, uint64_t position, struct symbol *symbol)
{
	return image->ops->mangled_symbol && image->ops->mangled_symbol(image, position, symbol);
}

bool image_symbol_bounds(struct image *image, uint64_t position, struct symbol *symbol)
{
	return image->ops->symbol_bounds ? image->ops->symbol_bounds(image, position, symbol)
					 : image_mangled_symbol(image, position, symbol);
}

bool image_symbol(struct image *image, uint64_t position, struct symbol *symbol)
{
	if (!image_mangled_symbol(image, position, symbol))
		return false;
	symbol->name = image_demangle(&image->store->context, symbol->name);
	return true;
}

bool image_referent(struct image *image, uint64_t elf_address, struct symbol *symbol)
{
	struct binary *binary = image_binary(image);

	if (!binary || !binary_referent(binary, elf_address, symbol))
		return false;
	symbol->name = image_demangle(&image->store->context, symbol->name);
	return true;
}

const struct genelf_function *image_description(struct image *image)
{
	return image->ops->description ? image->ops->description(image) : NULL;
}

size_t image_sources(struct image *image, uint64_t position, const struct source_location **sources)
{
	*sources = NULL;
	return image->ops->sources ? image->ops->sources(image, position, sources) : 0;
}

struct image_code image_load_code(struct image *image)
{
	return image->ops->load_code ? image->ops->load_code(image) : (struct image_code){0};
}

struct eh_tables image_load_cfi(struct image *image)
{
	return image->ops->load_cfi ? image->ops->load_cfi(image) : (struct eh_tables){0};
}

bool image_address(struct image *image, uint64_t position, uint64_t *elf_address)
{
	struct image_code code = image_load_code(image);

	return code_address(&code, position, elf_address);
}

bool image_read(struct image *image, uint64_t elf_address, void *out, size_t size)
{
	struct image_code code = image_load_code(image);

	return code_read(&code, elf_address, out, size);
}

Dwarf_Frame *image_libdw_frame(struct image *image, uint64_t position)
{
	struct binary *binary = image_binary(image);
	uint64_t address;

	return binary && image_address(image, position, &address)
		       ? binary_libdw_frame(binary, address)
		       : NULL;
}

bool binary_image_symbol(struct image *image, uint64_t position, struct symbol *symbol)
{
	uint64_t address;

	if (!image_address(image, position, &address) ||
	    !binary_symbol(image_binary(image), address, symbol))
		return false;
	symbol->start += position - address;
	return true;
}

size_t binary_image_sources(struct image *image, uint64_t position,
			    const struct source_location **sources)
{
	uint64_t address;

	return image_address(image, position, &address)
		       ? binary_sources(image_binary(image), address, sources)
		       : 0;
}

struct eh_tables binary_image_cfi(struct image *image)
{
	struct binary *binary = image_binary(image);

	return binary ? *binary_cfi(binary) : (struct eh_tables){0};
}

struct genelf_kind image_jit_kind(struct image *image)
{
	return image->ops->jit_kind ? image->ops->jit_kind(image) : (struct genelf_kind){0};
}
