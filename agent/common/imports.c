#include "agent/common/imports.h"

#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__) && defined(__LP64__)
#define IS_IMPORT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#elif defined(__aarch64__)
#define IS_IMPORT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#else
#define IS_IMPORT(type) false
#endif

struct redirection {
	const char *name;
	void *replacement;
	const void *only_in;
	bool is_done;
	void *original; /* of an entry in a table */
};

struct relocations {
	const Elf64_Rela *items;
	size_t size; /* in bytes */
};

struct dynamic_tables {
	const Elf64_Sym *symbols;
	const char *strings;
	struct relocations calls, data;
	size_t relative_count; /* these come first in `data`, and name no symbol */
};

static void *pointer_to(uintptr_t address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* NULL if no segment of this type holds the address. */
static const ElfW(Phdr) *
	segment_at(const struct dl_phdr_info *object, uint32_t type, const void *address)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == type &&
		    (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

/* glibc adds the load address to these entries, except in the vDSO. musl never does. */
static const void *table_at(const struct dl_phdr_info *object, const ElfW(Dyn) * entry)
{
	const void *table = pointer_to(entry->d_un.d_ptr);

	return segment_at(object, PT_LOAD, table)
		       ? table
		       : pointer_to(object->dlpi_addr + entry->d_un.d_ptr);
}

static struct dynamic_tables read_dynamic_tables(const struct dl_phdr_info *object)
{
	struct dynamic_tables tables = {0};
	const ElfW(Dyn) *entry = NULL;

	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = pointer_to(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_SYMTAB)
			tables.symbols = table_at(object, entry);
		else if (entry->d_tag == DT_STRTAB)
			tables.strings = table_at(object, entry);
		else if (entry->d_tag == DT_JMPREL)
			tables.calls.items = table_at(object, entry);
		else if (entry->d_tag == DT_PLTRELSZ)
			tables.calls.size = entry->d_un.d_val;
		else if (entry->d_tag == DT_RELA)
			tables.data.items = table_at(object, entry);
		else if (entry->d_tag == DT_RELASZ)
			tables.data.size = entry->d_un.d_val;
		else if (entry->d_tag == DT_RELACOUNT)
			tables.relative_count = entry->d_un.d_val;
	}
	return tables;
}

/* The dynamic linker protects the RELRO segment's pages, except for a last one that is partial. */
static bool store(const struct dl_phdr_info *object, void **slot, void *value)
{
	const ElfW(Phdr) *load = segment_at(object, PT_LOAD, slot);
	uintptr_t page_size = sysconf(_SC_PAGESIZE);
	char *page = pointer_to((uintptr_t)slot & -page_size);
	bool is_protected = segment_at(object, PT_GNU_RELRO, slot) &&
			    segment_at(object, PT_GNU_RELRO, page + page_size - 1);

	if (!load || !(load->p_flags & PF_W) ||
	    (is_protected && mprotect(page, page_size, PROT_READ | PROT_WRITE)))
		return false;
	__atomic_store_n(slot, value, __ATOMIC_RELEASE);
	if (is_protected)
		mprotect(page, page_size, PROT_READ);
	return true;
}

static void redirect_in_table(struct redirection *redirection, const struct dl_phdr_info *object,
			      const struct dynamic_tables *tables, struct relocations relocations,
			      size_t first)
{
	for (size_t i = first; relocations.items && i < relocations.size / sizeof(Elf64_Rela);
	     i++) {
		const Elf64_Rela *relocation = &relocations.items[i];

		if (!IS_IMPORT(ELF64_R_TYPE(relocation->r_info)))
			continue;
		const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];

		if (!strcmp(tables->strings + symbol->st_name, redirection->name))
			redirection->is_done |=
				store(object, pointer_to(object->dlpi_addr + relocation->r_offset),
				      redirection->replacement);
	}
}

static int redirect_in_object(struct dl_phdr_info *object, size_t size, void *context)
{
	struct redirection *redirection = context;

	(void)size;
	if (segment_at(object, PT_LOAD, redirection->replacement) ||
	    (redirection->only_in && !segment_at(object, PT_LOAD, redirection->only_in)))
		return 0;
	struct dynamic_tables tables = read_dynamic_tables(object);

	if (tables.symbols && tables.strings) {
		redirect_in_table(redirection, object, &tables, tables.calls, 0);
		redirect_in_table(redirection, object, &tables, tables.data, tables.relative_count);
	}
	return 0;
}

bool import_redirect(const char *name, void *replacement, const void *only_in)
{
	struct redirection redirection = {name, replacement, only_in, false, NULL};

	dl_iterate_phdr(redirect_in_object, &redirection);
	return redirection.is_done;
}

static bool is_named_function(const struct dl_phdr_info *object, void *const *pair,
			      const char *name)
{
	const ElfW(Phdr) *code = pair[0] ? segment_at(object, PT_LOAD, pair[1]) : NULL;
	const ElfW(Phdr) *text =
		code && code->p_flags & PF_X ? segment_at(object, PT_LOAD, pair[0]) : NULL;

	return text && text->p_flags & PF_R &&
	       text == segment_at(object, PT_LOAD, (char *)pair[0] + strlen(name)) &&
	       !strcmp(pair[0], name);
}

static int replace_in_object(struct dl_phdr_info *object, size_t size, void *context)
{
	struct redirection *redirection = context;

	(void)size;
	if (!segment_at(object, PT_LOAD, redirection->only_in))
		return 0;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		void **end = pointer_to((start + segment->p_filesz) & -sizeof(void *));

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		for (void **pair = pointer_to((start + sizeof(void *) - 1) & -sizeof(void *));
		     pair + 1 < end; pair++) {
			if (!is_named_function(object, pair, redirection->name))
				continue;
			redirection->original = pair[1];
			redirection->is_done = store(object, &pair[1], redirection->replacement);
			return 1;
		}
	}
	return 1;
}

void *import_replace_in_table(const char *name, void *replacement, const void *only_in)
{
	struct redirection redirection = {name, replacement, only_in, false, NULL};

	dl_iterate_phdr(replace_in_object, &redirection);
	return redirection.is_done ? redirection.original : NULL;
}
