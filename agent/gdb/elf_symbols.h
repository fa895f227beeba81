/* Reads the symbol table of an ELF file of the host's class, which is in memory. */
#ifndef AGENT_GDB_ELF_SYMBOLS_H
#define AGENT_GDB_ELF_SYMBOLS_H

#include <link.h>
#include <stdbool.h>

struct elf_symbols {
	const char *file;
	size_t file_size;
	const ElfW(Shdr) * sections, *strings, *section_names;
	size_t section_count;
	const ElfW(Sym) * items;
	size_t count;
};

/* Returns false if the file is damaged or has no .symtab. */
bool elf_symbols_init(struct elf_symbols *symbols, const void *file, size_t size);
/* Never NULL. */
const char *elf_symbol_name(const struct elf_symbols *symbols, const ElfW(Sym) * symbol);
/* NULL if there is no section of this name. */
const ElfW(Shdr) * elf_section_named(const struct elf_symbols *symbols, const char *name);

#endif
