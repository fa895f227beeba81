/* The contents of .debug_line. */
#ifndef GENELF_LINE_TABLE_H
#define GENELF_LINE_TABLE_H

#include "genelf/genelf.h"

/* Appends the table for code at `text_address`. `call_files` gets the number of each inlined
 * call's file, or 0 where it has none. */
void genelf_put_line_table(const struct genelf_function *function, uint64_t text_address,
			   uint32_t *call_files, struct buffer *out);

#endif
