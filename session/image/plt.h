/* Names the stubs of the procedure linkage table. */
#ifndef SESSION_IMAGE_PLT_H
#define SESSION_IMAGE_PLT_H

#include "session/image/elf_file.h"
#include "session/image/symbols.h"

bool plt_holds(const struct elf_file *file, uint64_t address);

/* Fills `stubs` with names such as "memcpy@plt" and "memcpy@got", ready for look-ups. The file's
 * `symbols` name the targets that are chosen at run time. */
void plt_read(struct image_context *context, const struct elf_file *file,
	      const struct ranges *symbols, struct ranges *stubs);

#endif
