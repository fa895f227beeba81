#include "agent/gdb/elf_symbols.h"

#include <string.h>

static bool holds(const struct elf_symbols *symbols, uint64_t offset, uint64_t size)
{
	return offset <= symbols->file_size && size <= symbols->file_size - offset;
}

static bool holds_table(const struct elf_symbols *symbols, uint64_t offset, uint64_t size)
{
	return holds(symbols, offset, size) && !(offset % sizeof(ElfW(Addr)));
}

/* NULL unless the section lies in the file and ends with a NUL. */
static const ElfW(Shdr) * string_table(const struct elf_symbols *symbols, size_t index)
{
	const ElfW(Shdr) *table = index < symbols->section_count ? &symbols->sections[index] : NULL;

	return table && table->sh_size && holds(symbols, table->sh_offset, table->sh_size) &&
			       !symbols->file[table->sh_offset + table->sh_size - 1]
		       ? table
		       : NULL;
}

static const char *string_at(const struct elf_symbols *symbols, const ElfW(Shdr) * table,
			     size_t offset)
{
	return table && offset < table->sh_size ? symbols->file + table->sh_offset + offset : "";
}

bool elf_symbols_init(struct elf_symbols *symbols, const void *file, size_t size)
{
	const ElfW(Ehdr) *header = file;

	*symbols = (struct elf_symbols){.file = file, .file_size = size};
	if (size < sizeof(*header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_shentsize != sizeof(ElfW(Shdr)) ||
	    !holds_table(symbols, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
		return false;
	symbols->sections = (const void *)(symbols->file + header->e_shoff);
	symbols->section_count = header->e_shnum;
	symbols->section_names = string_table(symbols, header->e_shstrndx);
	for (size_t i = 0; i < symbols->section_count; i++) {
		const ElfW(Shdr) *table = &symbols->sections[i];

		if (table->sh_type == SHT_SYMTAB &&
		    holds_table(symbols, table->sh_offset, table->sh_size)) {
			symbols->items = (const void *)(symbols->file + table->sh_offset);
			symbols->count = table->sh_size / sizeof(*symbols->items);
			symbols->strings = string_table(symbols, table->sh_link);
			return true;
		}
	}
	return false;
}

const char *elf_symbol_name(const struct elf_symbols *symbols, const ElfW(Sym) * symbol)
{
	return string_at(symbols, symbols->strings, symbol->st_name);
}

const ElfW(Shdr) * elf_section_named(const struct elf_symbols *symbols, const char *name)
{
	for (size_t i = 0; i < symbols->section_count; i++) {
		if (!strcmp(string_at(symbols, symbols->section_names,
				      symbols->sections[i].sh_name),
			    name))
			return &symbols->sections[i];
	}
	return NULL;
}
