/* Finds the dump that our recorder wrote for a program that has only a text map. It has the
 * functions that samples point into, with the code that was read from the process. */
#ifndef SESSION_CATALOG_READ_CODE_H
#define SESSION_CATALOG_READ_CODE_H

#include "session/catalog/catalog.h"

/* `born` is the time of the program's fork or exec, or 0. Returns NULL if there is no such dump. */
struct jit_source *source_of_read_code(struct jit_catalog *catalog, uint32_t pid, uint64_t born);

#endif
