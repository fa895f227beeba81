/* What an unwinder reads of an image. An image_load_ function does its work once, on the first
 * call. What it returns never changes, and the look-ups in it write nothing. Speculative work
 * (os/speculation.h) may call all of these. */
#ifndef SESSION_IMAGE_CODE_H
#define SESSION_IMAGE_CODE_H

#include "cfi/derive.h"
#include "cfi/eh_frame/row.h"
#include "session/image/elf/elf_file.h"
#include "session/image/image.h"

/* The bytes of an image. All zeros stands for an image that has none. */
struct image_code {
	const struct elf_file *file; /* NULL for a JIT function */
	bool is_kernel;		     /* then a position plus `kernel_shift` is an ELF address */
	uint64_t kernel_shift;
	struct span jit_code;
	uint64_t jit_start; /* the position of `jit_code` */
};

struct image_code image_load_code(struct image *image);
/* As image_address() and image_read(). */
bool code_address(const struct image_code *code, uint64_t position, uint64_t *elf_address);
bool code_read(const struct image_code *code, uint64_t elf_address, void *out, size_t size);
/* image_address() and image_read() together. */
bool image_read_at(struct image *image, uint64_t position, void *out, size_t size);

/* The .eh_frame of a file, or the CFI that a runtime supplied for a JIT function; or all zeros. */
struct eh_tables image_load_cfi(struct image *image);
bool cfi_find_row(const struct eh_tables *tables, uint64_t elf_address, struct cfi_row *row);

/* The rules that an analysis of a function's machine code gives. */
struct function_rules;

/* `function` is a symbol of the image, and derive_supports() the architecture. It may return
 * NULL in speculative work that has given up. */
const struct function_rules *image_load_derived_rules(struct image *image,
						      const struct symbol *function);
const struct derived_rule *function_rule_at(const struct function_rules *rules, uint64_t offset);

/* As image_symbol(), but the name may be mangled. It leaves the demangling cache alone. */
bool image_mangled_symbol(struct image *image, uint64_t position, struct symbol *symbol);
/* The same, but only the start and the size are set. */
bool image_symbol_bounds(struct image *image, uint64_t position, struct symbol *symbol);
/* If the position is in a symbol "f.cold", finds the next symbol "f" from the index `*next` on.
 * Start with 0. Several source files may each have an "f". */
bool image_cold_part_owner(struct image *image, uint64_t position, size_t *next,
			   struct symbol *function);
/* Finds a file's function by its name. `near` is any position in the same segment. */
bool image_function_named(struct image *image, const char *name, uint64_t near,
			  struct symbol *function);
/* Whether the frame pointer is known to be right at every call in the image. */
bool image_calls_from_frame(const struct image *image);
/* Whether the image is a JIT function whose derived rules inject would write into its DSO. */
bool image_has_derived_cfi(const struct image *image);
/* Returns false unless the image is a file that can be run. */
bool image_entry_point(struct image *image, uint64_t *elf_address);

/* The fallback for a file whose CFI cfi_find_row() cannot read: .eh_frame without a search table,
 * and .debug_frame. Returns an allocated frame, or NULL. */
Dwarf_Frame *image_libdw_frame(struct image *image, uint64_t position);

#endif
