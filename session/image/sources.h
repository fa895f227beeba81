/* Source lines and inlined calls, from DWARF. */
#ifndef SESSION_IMAGE_SOURCES_H
#define SESSION_IMAGE_SOURCES_H

#include "session/image/context.h"
#include "session/image/elf_file.h"

struct source_index;

/* Indexes the file's units; each is read when first hit. Gives NULL, with a warning, if the DWARF
 * cannot be read. The file must outlive the index. */
struct source_index *source_index_create(struct image_context *context, struct elf_file *file);
void source_index_destroy(struct source_index *index);

/* As image_sources(), for an ELF address. */
size_t source_index_find(struct source_index *index, uint64_t address,
			 const struct source **sources);

#endif
