/* Symbol tables: intervals whose values are names, still mangled. */
#ifndef SESSION_IMAGE_ELF_SYMBOLS_H
#define SESSION_IMAGE_ELF_SYMBOLS_H

#include "session/image/common/context.h"
#include "session/image/common/intervals.h"

struct elf_file;

enum symbol_flag {
	SYMBOL_GLOBAL = 1,
	SYMBOL_WEAK = 2,
	SYMBOL_LABEL = 4,     /* neither a function nor an object */
	SYMBOL_SIZELESS = 8,  /* it ends at the next symbol; the size given is only a limit */
	SYMBOL_INDIRECT = 16, /* an IFUNC: its code only selects the function of this name */
};

/* Adds the file's SHT_SYMTAB or SHT_DYNSYM. The names stay in the file. */
void symbols_add_elf(struct intervals *symbols, const struct elf_file *file, unsigned type);
/* The address that `table`, which is ".symtab" or ".dynsym", gives to a name. */
bool symbols_address_in(const struct elf_file *file, const char *table, const char *name,
			uint64_t *address);
/* Makes the table ready for look-ups. */
void symbols_finish(struct intervals *symbols);
/* Finds the innermost symbol at an address, and picks the best of its aliases. The symbol's start
 * is an address, and its name is still mangled. */
bool symbols_find(const struct intervals *symbols, uint64_t address, struct symbol *symbol);
/* The name of the IFUNC whose resolver is at this address, or NULL. */
const char *symbols_indirect(const struct intervals *symbols, uint64_t resolver);

#endif
