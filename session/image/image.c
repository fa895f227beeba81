/* The store, and the kinds of image that it hands out. */
#include "session/image/image.h"

#include "genelf/eh_frame.h"
#include "session/image/cfi.h"
#include "session/image/debug_file.h"
#include "session/image/holdings.h"
#include "session/image/jit_sources.h"
#include "session/image/kernel.h"
#include "session/image/map_files.h"
#include "session/image/origin.h"
#include "session/jit/dump.h"

enum image_kind {
	IMAGE_FILE,
	IMAGE_JIT,
	IMAGE_MEMORY,
	IMAGE_CODE_MEMORY,
	IMAGE_KERNEL,
	IMAGE_MODULE,
	IMAGE_KERNEL_SYMBOL,
};

struct image {
	struct image_store *store;
	struct image *next;
	const char *path, *short_name;
	enum image_kind kind;
	struct build_id id;
	uint32_t pid;		       /* the last process that mapped it */
	bool opened, expected, listed; /* the attempt was made */
	bool changed;		       /* another file is in its place */

	/* Where the one symbol of a JIT function or a kernel symbol is; for the kernel and its
	 * modules, the recorded address by which to relocate; for code memory, the pid. */
	uint64_t start, size;
	const char *symbol;

	struct jit_function *function;
	const struct ranges *inlined_calls;
	struct binary *binary; /* that of a JIT function has no lines */
	struct kernel_symbols kernel_symbols;
	const char *reference;	/* the kernel's symbol that was at `start` */
	uint64_t vmlinux_shift; /* from a recorded address to that in `binary` */
};

struct image_store {
	struct image_context context;
	struct image *first;
	struct interner known; /* images by kind, id and path */
	struct kernel *kernel;
	struct map_files map_files;
	struct table jvms; /* by pid */
};

struct image_store *image_store_create(const struct image_machine *machine,
				       const struct observer *observer)
{
	struct image_store *store = allocate(1, sizeof(*store));

	image_context_init(&store->context, machine, observer);
	store->map_files.context = &store->context;
	return store;
}

void image_store_destroy(struct image_store *store)
{
	if (!store)
		return;
	kernel_destroy(store->kernel);
	for (struct image *image = store->first; image; image = image->next)
		binary_destroy(image->binary);
	table_deinit(&store->jvms);
	map_files_deinit(&store->map_files);
	interner_deinit(&store->known);
	image_context_deinit(&store->context);
	free(store);
}

void image_store_release(struct image_store *store)
{
	for (size_t i = 0; i < store->known.table.capacity; i++) {
		const struct interned *entry = store->known.table.slots[i].value;
		const struct image *image = entry ? entry->value : NULL;

		if (image && image->binary)
			binary_release(image->binary);
	}
}

void image_store_set_search(struct image_store *store, const struct image_search *search)
{
	store->context.search = *search;
	store->context.root = search->symfs ? search->symfs : "";
}

static struct image *add_image(struct image_store *store, enum image_kind kind, const char *path)
{
	struct image *image = arena_allocate(&store->context.arena, sizeof(*image));

	*image = (struct image){.store = store, .next = store->first, .kind = kind};
	image->path = arena_string(&store->context.arena, path);
	image->short_name = path_base(image->path);
	store->first = image;
	return image;
}

static struct image *find_or_add(struct image_store *store, enum image_kind kind, const char *path,
				 const struct build_id *recorded, uint64_t start)
{
	struct build_id id = {0};
	AUTO(buffer_deinit) struct buffer key = {0};

	if (recorded)
		id = build_id_of((struct span){recorded->bytes, recorded->size});
	buffer_uint(&key, kind, 1);
	buffer_uint(&key, start, 8);
	buffer_bytes(&key, id.bytes, sizeof(id.bytes));
	buffer_text(&key, path);
	struct interned *entry = intern(&store->known, key.data, key.size);

	if (!entry->value) {
		struct image *image = add_image(store, kind, path);

		image->id = id;
		image->start = start;
		entry->value = image;
	}
	return entry->value;
}

struct image *image_for_file(struct image_store *store, const char *path, const struct build_id *id)
{
	return find_or_add(store, IMAGE_FILE, path, id, 0);
}

struct image *image_for_memory(struct image_store *store, const char *name)
{
	return find_or_add(store, IMAGE_MEMORY, name, NULL, 0);
}

struct image *image_for_code_memory(struct image_store *store, const char *name, uint32_t pid)
{
	return find_or_add(store, IMAGE_CODE_MEMORY, name, NULL, pid);
}

static struct map_file *map_file_of(struct image *image)
{
	return image->kind == IMAGE_CODE_MEMORY
		       ? map_files_find(&image->store->map_files, image->start)
		       : NULL;
}

struct image *image_for_heir(struct image *image, uint32_t pid, uint64_t position)
{
	struct image_store *store = image->store;
	struct symbol symbol;

	if (image->kind != IMAGE_CODE_MEMORY || image->start == pid ||
	    !map_file_symbol(map_files_find(&store->map_files, pid), position, &symbol))
		return image;
	return image_for_code_memory(store, image->path, pid);
}

struct image *image_for_kernel(struct image_store *store, const struct build_id *id,
			       const char *reference, uint64_t address)
{
	struct image *image = find_or_add(store, IMAGE_KERNEL, "[kernel.kallsyms]", id, address);

	image->reference = intern_string(&store->context.strings, reference ? reference : "");
	if (!store->kernel)
		store->kernel = kernel_create(&store->context, &image->id, image->reference);
	return image;
}

struct image *image_for_module(struct image_store *store, const char *path,
			       const struct build_id *id, uint64_t start)
{
	struct image *image = find_or_add(store, IMAGE_MODULE, path, id, start);
	AUTO_FREE char *name = kernel_module_name(path);

	image->short_name = intern_string(&store->context.strings, name);
	return image;
}

struct image *image_for_kernel_symbol(struct image_store *store, const char *name, uint64_t start,
				      uint64_t size)
{
	struct image *image = add_image(store, IMAGE_KERNEL_SYMBOL, name);

	image->symbol = image->short_name = image->path;
	image->start = start;
	image->size = size;
	return image;
}

struct image *image_for_jit(struct image_store *store, const char *path,
			    struct jit_function *function)
{
	struct image *image = add_image(store, IMAGE_JIT, path);

	image->function = function;
	image->symbol = function->name;
	image->start = genelf_text_offset(store->context.machine.target.arch, function->address);
	image->size = function->code.size;
	return image;
}

struct image *image_like(struct image_store *store, const struct image *other,
			 struct jit_function *function)
{
	switch (other->kind) {
	case IMAGE_JIT:
		return image_for_jit(store, other->path, function);
	case IMAGE_KERNEL:
		return image_for_kernel(store, &other->id, other->reference, other->start);
	case IMAGE_MODULE:
		return image_for_module(store, other->path, &other->id, other->start);
	case IMAGE_KERNEL_SYMBOL:
		return image_for_kernel_symbol(store, other->path, other->start, other->size);
	default:
		return find_or_add(store, other->kind, other->path, &other->id, other->start);
	}
}

const char *image_path(struct image *image)
{
	const struct map_file *file = map_file_of(image);

	return file ? file->path : image->path;
}

const char *image_short_name(struct image *image)
{
	const struct map_file *file = map_file_of(image);

	return file ? file->short_name : image->short_name;
}

void image_note_process(struct image *image, uint32_t pid)
{
	image->pid = pid;
	if (image->kind == IMAGE_FILE && !strcmp(image->short_name, "libjvm.so"))
		table_put(&image->store->jvms, pid, 0, image);
}

bool image_is_in_jvm(const struct image *image)
{
	return table_get(&image->store->jvms, image->pid, 0);
}

bool image_is_memory(const struct image *image)
{
	return image->kind == IMAGE_MEMORY || image->kind == IMAGE_CODE_MEMORY;
}

/* A recording may have modules and no mapping of the kernel itself. */
static struct kernel *kernel_of(struct image_store *store)
{
	if (!store->kernel)
		store->kernel = kernel_create(&store->context, &(struct build_id){0}, "");
	return store->kernel;
}

void image_prefetch(struct image *image)
{
	if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE)
		kernel_prefetch(kernel_of(image->store));
}

bool image_build_id(struct image *image, struct build_id *id)
{
	*id = (struct build_id){0};
	if (image->kind == IMAGE_FILE)
		*id = find_build_id(&image->store->context, image->path, &image->id);
	else if (image->kind == IMAGE_KERNEL)
		*id = kernel_running_id(kernel_of(image->store));
	else if (image->kind == IMAGE_MODULE)
		*id = kernel_module_id(kernel_of(image->store), image->short_name, &image->id);
	return id->size;
}

bool image_known_id(struct image *image, struct build_id *id)
{
	*id = image->id;
	return id->size || image_build_id(image, id);
}

static struct binary *generate_without_lines(struct image *image)
{
	struct image_context *context = &image->store->context;

	jit_function_derive_rules(image->function);
	struct genelf_function function = {
		.target = context->machine.target,
		.name = image->function->name,
		.address = image->function->address,
		.code = image->function->code,
		.eh_frame = jit_function_eh_frame(image->function),
	};

	return open_generated(context, image->path, &function);
}

static struct binary *binary_of(struct image *image)
{
	struct image_context *context = &image->store->context;

	if (image->opened)
		return image->binary;
	image->opened = true;
	if (image->kind == IMAGE_JIT)
		image->binary = generate_without_lines(image);
	else if (image->kind == IMAGE_FILE)
		image->binary = open_recorded(context, image->path, &image->id, &image->changed);
	else if (image->kind == IMAGE_KERNEL)
		image->binary = open_vmlinux(context, &image->id, image->reference, image->start,
					     &image->vmlinux_shift);
	return image->binary;
}

enum image_state image_state(struct image *image)
{
	if (image->kind == IMAGE_CODE_MEMORY)
		return IMAGE_GENERATED;
	if (image->kind == IMAGE_MEMORY)
		return IMAGE_NO_CODE;
	if (image->kind != IMAGE_FILE || binary_of(image))
		return IMAGE_USABLE;
	return image->changed ? IMAGE_CHANGED : IMAGE_MISSING;
}

static bool locate(const struct image *image, const struct binary *binary, uint64_t position,
		   uint64_t *address)
{
	if (!binary)
		return false;
	if (image->kind != IMAGE_KERNEL)
		return elf_address_of(binary_file(binary), position, address);
	*address = position + image->vmlinux_shift;
	return true;
}

/* A list that the user names comes before a vmlinux, and that before any other list. */
static bool has_listed_names(struct image *image)
{
	if (image->kind == IMAGE_KERNEL)
		return image->store->context.search.kallsyms || !binary_of(image);
	return image->kind == IMAGE_MODULE;
}

static bool kernel_symbol(struct image *image, uint64_t position, struct symbol *symbol)
{
	struct kernel_symbols *symbols = &image->kernel_symbols;
	struct kernel *kernel = kernel_of(image->store);

	if (!image->listed)
		*symbols = image->kind == IMAGE_KERNEL
				   ? kernel_core_symbols(kernel, image->start)
				   : kernel_module_symbols(kernel, image->short_name, &image->id,
							   image->start);
	image->listed = true;
	if (!symbols->table || !symbols_find(&image->store->context, symbols->table,
					     position + symbols->shift, symbol))
		return false;
	symbol->start -= symbols->shift;
	return true;
}

bool image_symbol(struct image *image, uint64_t position, struct symbol *symbol)
{
	uint64_t address;

	if (has_listed_names(image))
		return kernel_symbol(image, position, symbol);
	if (image->kind == IMAGE_CODE_MEMORY)
		return map_file_symbol(map_file_of(image), position, symbol);
	if (image->symbol) {
		if (position - image->start >= image->size)
			return false;
		*symbol = (struct symbol){image_demangle(&image->store->context, image->symbol),
					  image->start, image->size, STB_GLOBAL};
		return true;
	}
	if (!image_address(image, position, &address) ||
	    !binary_symbol(image->binary, address, symbol))
		return false;
	symbol->start += position - address;
	return true;
}

void image_expect_sources(struct image *image)
{
	if (image->kind == IMAGE_FILE && !image->expected && binary_of(image))
		binary_expect_sources(image->binary);
	image->expected = true;
}

bool image_may_inline(struct image *image)
{
	return image->kind != IMAGE_JIT || jit_function_has_inlines(image->function);
}

bool image_referent(struct image *image, uint64_t elf_address, struct symbol *symbol)
{
	struct binary *binary = binary_of(image);

	return binary && binary_referent(binary, elf_address, symbol);
}

size_t image_sources(struct image *image, uint64_t position, const struct source **sources)
{
	uint64_t offset = position - image->start, address;

	*sources = NULL;
	if (image->kind != IMAGE_JIT)
		return image_address(image, position, &address)
			       ? binary_sources(image->binary, address, sources)
			       : 0;
	if (offset >= image->size)
		return 0;
	return jit_sources_find(&image->store->context, jit_function_describe(image->function),
				&image->inlined_calls, offset, sources);
}

/* A JIT function's DSO need not be made for these: its addresses are its positions. */
static bool is_jit_code(const struct image *image, uint64_t position, uint64_t size)
{
	return image->kind == IMAGE_JIT && position - image->start < image->size &&
	       size <= image->size - (position - image->start);
}

static struct eh_tables jit_tables(const struct image *image)
{
	struct target target = image->store->context.machine.target;

	jit_function_derive_rules(image->function);
	struct span both = jit_function_eh_frame(image->function);
	size_t size = both.size ? eh_frame_measure(both, target.swap).frames_size : 0;

	if (!size)
		return (struct eh_tables){.frames.target = target};
	return (struct eh_tables){
		.header = {{both.data + size, both.size - size},
			   target,
			   .address = image->start + size},
		.frames = {{both.data, size}, target, .address = image->start},
	};
}

bool image_cfi_row(struct image *image, uint64_t position, struct cfi_row *row)
{
	uint64_t address;
	struct eh_fde fde;

	if (!image_address(image, position, &address))
		return false;
	struct eh_tables tables =
		image->kind == IMAGE_JIT ? jit_tables(image) : *binary_tables(image->binary);

	return eh_tables_find(&tables, address, &fde) && !fde.cie.signal_frame &&
	       fde.cie.return_column == tables.frames.target.arch->return_address &&
	       cfi_row_at(&tables.frames, &fde, address, row);
}

Dwarf_Frame *image_cfi_frame(struct image *image, uint64_t position)
{
	uint64_t address;

	if (image->kind == IMAGE_JIT)
		jit_function_derive_rules(image->function);
	if (image->kind == IMAGE_JIT && !jit_function_eh_frame(image->function).size)
		return NULL;
	return locate(image, binary_of(image), position, &address)
		       ? binary_frame(image->binary, address)
		       : NULL;
}

bool image_address(struct image *image, uint64_t position, uint64_t *elf_address)
{
	*elf_address = position;
	return is_jit_code(image, position, 1) ||
	       locate(image, binary_of(image), position, elf_address);
}

bool image_read(struct image *image, uint64_t elf_address, void *out, size_t size)
{
	if (is_jit_code(image, elf_address, size))
		return memcpy(
			out, jit_function_code(image->function).data + (elf_address - image->start),
			size);
	const struct binary *binary = binary_of(image);

	return binary && elf_read(binary_file(binary), elf_address, out, size);
}

bool image_warm_part(struct image *image, uint64_t position, size_t *next, struct symbol *function)
{
	uint64_t address;

	if (image->kind != IMAGE_FILE || !image_address(image, position, &address) ||
	    !binary_warm_part(image->binary, address, next, function))
		return false;
	function->start += position - address;
	return true;
}

bool image_calls_from_frame(const struct image *image)
{
	return image->kind == IMAGE_JIT && jit_function_calls_from_frame(image->function);
}

bool image_is_generated(struct image *image)
{
	return image->kind == IMAGE_JIT ||
	       !strncmp(image->short_name, "jitted-", strlen("jitted-"));
}

bool image_eh_frame_hdr(struct image *image, uint64_t *elf_address)
{
	const struct binary *binary = binary_of(image);

	return binary && elf_eh_frame_hdr(binary_file(binary), elf_address);
}

bool image_entry_point(struct image *image, uint64_t *elf_address)
{
	const struct binary *binary = image->kind == IMAGE_FILE ? binary_of(image) : NULL;
	GElf_Ehdr header;

	if (!binary || !gelf_getehdr(binary_file(binary)->elf, &header))
		return false;
	*elf_address = header.e_entry;
	return header.e_entry;
}

static void visit_binary(struct image *image, const struct holdings_visitor *visitor)
{
	const char *path = binary_path(image->binary);
	const struct elf_file *debug = binary_debug_file(image->binary);
	const struct elf_file *dwarf = binary_dwarf_file(image->binary);
	struct elf_file *shared = dwarf ? find_dwz_file(&image->store->context, dwarf) : NULL;

	if (image->kind == IMAGE_KERNEL)
		visitor->vmlinux(visitor->context, binary_file(image->binary));
	else
		visitor->binary(visitor->context, path, binary_file(image->binary));
	if (debug)
		visitor->debug_file(visitor->context, path, debug);
	if (shared)
		visitor->debug_file(visitor->context, path, shared);
	elf_file_destroy(shared);
}

void image_store_visit(struct image_store *store, const struct holdings_visitor *visitor)
{
	const struct table *maps = &store->map_files.by_pid;

	for (size_t i = 0; i < maps->capacity; i++) {
		const struct map_file *file = maps->slots[i].value;

		if (file && file->map)
			visitor->text_map(visitor->context, maps->slots[i].a, file->path);
	}
	for (struct image *image = store->first; image; image = image->next)
		if (image->binary && (image->kind == IMAGE_FILE || image->kind == IMAGE_KERNEL))
			visit_binary(image, visitor);
	AUTO(buffer_deinit) struct buffer symbols = {0};
	AUTO(buffer_deinit) struct buffer modules = {0};

	if (store->kernel && kernel_copy_lists(store->kernel, &symbols, &modules))
		visitor->kallsyms(visitor->context, buffer_span(&symbols), buffer_span(&modules));
}
