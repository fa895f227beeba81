/* The kinds of image. Each NAME_image.c defines a structure that begins with `struct image`, a
 * table of operations, and the image_for_ functions that make such images. */
#ifndef SESSION_IMAGE_INTERNAL_H
#define SESSION_IMAGE_INTERNAL_H

#include "session/image/code.h"
#include "session/image/jit_lines.h"
#include "session/image/load/attached.h"
#include "session/image/load/find_binary.h"
#include "session/image/load/kernel.h"
#include "session/image/load/map_files.h"

enum image_kind {
	IMAGE_FILE,
	IMAGE_JIT_DSO, /* a file that inject wrote for a JIT function */
	IMAGE_JIT_FUNCTION,
	IMAGE_BYTECODE,
	IMAGE_MEMORY,
	IMAGE_CODE_MEMORY,
	IMAGE_KERNEL,
	IMAGE_MODULE,
	IMAGE_KERNEL_SYMBOL,
};

/* See namer.h. */
struct image_namer {
	struct image_store *store;
	struct image_context context;
	struct image *image;
	/* The lines of `image`, if it is generated code. They are decoded into `scratch`, and so
	 * take no memory once the image has been named. */
	struct jit_lines lines;
	struct genelf_function decoded;
	bool is_damaged;
	struct arena scratch;
};

/* Each implements the function of the same name in image.h, code.h or namer.h. NULL means that the
 * kind has nothing of the sort. Every kind that a live session can map has `like`. */
struct image_ops {
	struct image *(*like)(struct image_store *store, const struct image *other,
			      struct jit_function *function);
	enum image_state (*state)(struct image *image); /* NULL means IMAGE_USABLE */
	void (*prefetch)(struct image *image);
	struct build_id (*build_id)(struct image *image);
	bool (*mangled_symbol)(struct image *image, uint64_t position, struct symbol *symbol);
	/* NULL if `mangled_symbol` will do. */
	bool (*symbol_bounds)(struct image *image, uint64_t position, struct symbol *symbol);
	size_t (*sources)(struct image *image, uint64_t position,
			  const struct source_location **sources);
	const struct genelf_function *(*description)(struct image *image);
	struct genelf_kind (*jit_kind)(struct image *image);
	bool (*prepare_naming)(struct image *image);
	/* NULL if `sources` will do. */
	size_t (*namer_sources)(struct image_namer *namer, uint64_t position,
				const struct source_location **sources);
	struct image_code (*load_code)(struct image *image);
	struct eh_tables (*load_cfi)(struct image *image);

	/* Finds and opens the ELF file. It is called once, by image_binary(). */
	struct binary *(*open)(struct image *image);
	/* The text map that lends the image its path, or NULL. */
	struct map_file *(*text_map)(struct image *image);
};

struct image {
	const struct image_ops *ops;
	struct image_store *store;
	const char *path, *short_name;
	enum image_kind kind;
	uint32_t pid; /* the last process that mapped it */
};

/* The start of a file, the kernel or a module: the kinds that have a build id. */
struct native_image {
	struct image image;
	struct build_id recorded_id;
	bool was_opened;
	struct binary *binary; /* NULL if there is none, or before image_binary() */
	struct native_image *next_opened;
};

struct image_store {
	struct image_context context;
	struct interner known;	     /* see image_entry() */
	struct native_image *opened; /* the latest first */
	struct kernel *kernel;
	struct attached_symbols attached_symbols;
	struct map_files map_files;
	struct table runtimes; /* by pid */
	ARRAY(struct image_namer *) namers;

	/* The rest is under speculation_lock(). */
	struct arena unwinding_arena;
	struct table function_rules;   /* by image and the function's start */
	struct interner rules_by_code; /* the same, for JIT stubs that have many copies */
	struct interner derived_rules; /* each distinct struct derived_rule */
};

/* Returns `size` bytes that begin with a `struct image`, and are otherwise zero. */
void *image_create(struct image_store *store, enum image_kind kind, const struct image_ops *ops,
		   size_t size, const char *path);
/* Returns the slot for the one image with this kind, path, id and number. It holds NULL at first.
 * `id` may be NULL. */
void **image_entry(struct image_store *store, enum image_kind kind, const char *path,
		   const struct build_id *id, uint64_t number);
/* A copy of `id`, which may be NULL, in the form that build_id_equal() needs. */
struct build_id padded_id(const struct build_id *id);

/* Opens the ELF file on first use. Returns NULL if the image has none. */
struct binary *image_binary(struct image *image);

/* Operations for the kinds that have an ELF file. */
bool binary_image_symbol(struct image *image, uint64_t position, struct symbol *symbol);
size_t binary_image_sources(struct image *image, uint64_t position,
			    const struct source_location **sources);
struct eh_tables binary_image_cfi(struct image *image);

#endif
