/* A function's lines and inlined calls as DWARF 4. */
#ifndef GENELF_DEBUG_INFO_H
#define GENELF_DEBUG_INFO_H

#include "genelf/layout.h"

/* Returns NULL, or a constant phrase that says which rule of genelf.h the function breaks. */
const char *genelf_check_debug_info(const struct genelf_function *function);

/* Sets the DWARF parts of `contents`, unless the function has neither lines nor inlined calls.
 * Their bytes are kept in `storage`, which starts empty. */
void genelf_encode_debug_info(const struct genelf_function *function, struct buffer *storage,
			      struct genelf_contents *contents);

#endif
