/* An ELF file or the vDSO. Positions are file offsets. */
#include "os/speculation.h"
#include "session/image/internal.h"

struct file_image {
	struct native_image native;
	struct mapped_identity recorded;
	struct file_image *next_generation; /* another file that had the same path and inode */
	bool has_changed;		    /* another file is at its path now */
	bool expects_sources;
	struct genelf_kind jit_kind; /* read when a JIT function's DSO is opened */
};

/* Returns NULL for any other kind. */
static struct file_image *as_file(const struct image *image)
{
	return image->kind == IMAGE_FILE || image->kind == IMAGE_JIT_DSO
		       ? (struct file_image *)image
		       : NULL;
}

static struct image *file_like(struct image_store *store, const struct image *other,
			       struct jit_function *function)
{
	(void)function;
	return (other->kind == IMAGE_FILE ? image_for_file : image_for_jit_dso)(
		store, other->path, &as_file(other)->recorded);
}

static struct binary *file_open_binary(struct image *image)
{
	struct file_image *file = (struct file_image *)image;
	struct binary *binary = open_recorded(&image->store->context, image->path, &file->recorded,
					      image->pid, &file->has_changed);

	if (binary && image->kind == IMAGE_JIT_DSO)
		file->jit_kind = genelf_decode_kind(
			elf_named_bytes(binary_file(binary), GENELF_KIND_SECTION));
	return binary;
}

static struct genelf_kind file_jit_kind(struct image *image)
{
	if (image->kind == IMAGE_JIT_DSO)
		image_binary(image);
	return ((struct file_image *)image)->jit_kind;
}

static enum image_state file_state(struct image *image)
{
	if (image_binary(image))
		return IMAGE_USABLE;
	return ((struct file_image *)image)->has_changed ? IMAGE_CHANGED : IMAGE_MISSING;
}

static struct build_id file_build_id(struct image *image)
{
	return find_build_id(&image->store->context, image->path,
			     &((struct file_image *)image)->recorded);
}

static struct image_code file_code(struct image *image)
{
	const struct binary *binary = image_binary(image);

	return (struct image_code){.file = binary ? binary_file(binary) : NULL};
}

static bool file_prepare_naming(struct image *image)
{
	return ((struct native_image *)image)->binary;
}

static const struct image_ops file_ops = {
	.like = file_like,
	.state = file_state,
	.build_id = file_build_id,
	.mangled_symbol = binary_image_symbol,
	.sources = binary_image_sources,
	.jit_kind = file_jit_kind,
	.prepare_naming = file_prepare_naming,
	.load_code = file_code,
	.load_cfi = binary_image_cfi,
	.open = file_open_binary,
};

/* Mappings that were read from /proc have no generation. */
static bool may_be_same(const struct mapped_identity *a, const struct mapped_identity *b)
{
	return !a->generation || !b->generation || a->generation == b->generation;
}

static struct image *find_or_add(struct image_store *store, enum image_kind kind, const char *path,
				 const struct mapped_identity *identity)
{
	struct mapped_identity known = identity ? *identity : (struct mapped_identity){0};
	void **entry = image_entry(store, kind, path, &known.id,
				   known.fingerprint ? known.fingerprint : known.inode);
	struct file_image *first = *entry, **link = &first;

	known.id = first ? first->native.recorded_id : padded_id(&known.id);
	while (*link && !may_be_same(&(*link)->recorded, &known))
		link = &(*link)->next_generation;
	if (!*link) {
		*link = image_create(store, kind, &file_ops, sizeof(**link), path);
		(*link)->native.recorded_id = known.id;
		(*link)->recorded = known;
		*entry = first;
	}
	struct file_image *file = *link;
	uint64_t generation = max_u64(file->recorded.generation, known.generation);

	if (known.is_code && !file->recorded.is_code)
		file->recorded = known;
	file->recorded.generation = generation;
	return &file->native.image;
}

struct image *image_for_file(struct image_store *store, const char *path,
			     const struct mapped_identity *identity)
{
	return find_or_add(store, IMAGE_FILE, path, identity);
}

struct image *image_for_jit_dso(struct image_store *store, const char *path,
				const struct mapped_identity *identity)
{
	return find_or_add(store, IMAGE_JIT_DSO, path, identity);
}

uint64_t image_fingerprint(const struct image *image)
{
	const struct file_image *file = as_file(image);

	return file ? file->recorded.fingerprint : 0;
}

bool image_displaced_file(struct image *image, struct displaced_file *displaced)
{
	const struct binary *binary =
		has_attached_binary(&image->store->context, image_fingerprint(image))
			? image_binary(image)
			: NULL;

	if (!binary)
		return false;
	const struct elf_file *elf = binary_file(binary);

	*displaced = (struct displaced_file){binary_path(binary), elf->bytes,
					     build_id_of(elf->build_id)};
	return elf->is_displaced;
}

void image_expect_sources(struct image *image)
{
	struct file_image *file = as_file(image);

	if (!file || file->expects_sources || speculation_gives_up())
		return;
	file->expects_sources = true;
	if (image_binary(image))
		binary_expect_sources(file->native.binary);
}

bool image_cold_part_owner(struct image *image, uint64_t position, size_t *next,
			   struct symbol *function)
{
	uint64_t address;

	if (!as_file(image) || !image_address(image, position, &address) ||
	    !binary_cold_part_owner(image_binary(image), address, next, function))
		return false;
	function->start += position - address;
	return true;
}

bool image_function_named(struct image *image, const char *name, uint64_t near,
			  struct symbol *function)
{
	uint64_t address;

	if (!as_file(image) || !image_address(image, near, &address) ||
	    !binary_function_named(image_binary(image), name, function))
		return false;
	function->start += near - address;
	return true;
}

bool image_entry_point(struct image *image, uint64_t *elf_address)
{
	const struct binary *binary = as_file(image) ? image_binary(image) : NULL;
	GElf_Ehdr header;

	if (!binary || !gelf_getehdr(binary_file(binary)->elf, &header))
		return false;
	*elf_address = header.e_entry;
	return header.e_entry;
}
