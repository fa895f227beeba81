/* An ELF file together with its debug files. Each table is loaded once, when it is first needed. */
#ifndef SESSION_IMAGE_ELF_BINARY_H
#define SESSION_IMAGE_ELF_BINARY_H

#include "cfi/eh_frame/row.h"
#include "session/image/elf/elf_file.h"
#include "session/image/elf/symbols.h"

struct binary;

/* Takes ownership of `file`. `path` is the recorded path, from which debug files are found. It must
 * outlive the binary. */
struct binary *binary_create(struct image_context *context, struct elf_file *file,
			     const char *path);
void binary_destroy(struct binary *binary);
/* Later look-ups allocate and warn in this context. Earlier ones must outlive the binary too. */
void binary_use_context(struct binary *binary, struct image_context *context);
/* Lets the pages that have been read leave resident memory. */
void binary_release(const struct binary *binary);

const struct elf_file *binary_file(const struct binary *binary);
const char *binary_path(const struct binary *binary);
/* The separate debug file, or NULL. */
struct elf_file *binary_debug_file(struct binary *binary);
/* Whichever file holds the DWARF, or NULL. */
struct elf_file *binary_dwarf_file(struct binary *binary);

/* Each of these works as the image_ function of the same name, but with ELF addresses in place of
 * positions. Names are still mangled. */
bool binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol);
bool binary_referent(struct binary *binary, uint64_t address, struct symbol *symbol);
bool binary_cold_part_owner(struct binary *binary, uint64_t address, size_t *next,
			    struct symbol *function);
bool binary_function_named(struct binary *binary, const char *name, struct symbol *function);
void binary_expect_sources(struct binary *binary);
size_t binary_sources(struct binary *binary, uint64_t address,
		      const struct source_location **sources);
Dwarf_Frame *binary_libdw_frame(struct binary *binary, uint64_t address);

/* .eh_frame and .eh_frame_hdr. They are empty if the file has none. */
const struct eh_tables *binary_cfi(struct binary *binary);

#endif
