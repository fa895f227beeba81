/* It starts no thread to wait for the recorder's end, because Python warns when a process with
 * threads forks. */
#include "agent/gdb/agent.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <jitdump.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/common/dump_folder.h"
#include "agent/gdb/elf_symbols.h"

#define LIST_SYMBOL "__jit_debug_descriptor"
#define LIST_VERSION 1

/* GDB's manual defines these two. LLVM puts a new entry first. */
struct code_entry {
	const struct code_entry *next, *previous;
	const void *object;
	uint64_t size;
};

struct code_list {
	uint32_t version, action;
	const struct code_entry *relevant, *first;
};

static const struct code_list *list;
static const struct code_entry *newest_written;
static struct jitdump_writer *writer;

static const void *pointer_to(uintptr_t address)
{
	return (const void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static const void *find_in_symbol_table(const char *path, uintptr_t base)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	struct elf_symbols symbols;
	const void *found = NULL;

	if (fd < 0)
		return NULL;
	void *file = fstat(fd, &status) ? MAP_FAILED
					: mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	close(fd);
	if (file == MAP_FAILED)
		return NULL;
	elf_symbols_init(&symbols, file, status.st_size);
	for (size_t i = 0; !found && i < symbols.count; i++) {
		const ElfW(Sym) *symbol = &symbols.items[i];

		if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
		    !strcmp(elf_symbol_name(&symbols, symbol), LIST_SYMBOL))
			found = pointer_to(base + symbol->st_value);
	}
	munmap(file, status.st_size);
	return found;
}

/* A library that has LLVM linked in does not export the list. */
static const struct code_list *find_list(const void *library)
{
	Dl_info file, owner;

	if (!dladdr(library, &file))
		return NULL;
	const void *found = find_in_symbol_table(file.dli_fname, (uintptr_t)file.dli_fbase);

	/* The file may have been replaced since it was loaded. */
	if (found)
		return dladdr(found, &owner) && owner.dli_fbase == file.dli_fbase ? found : NULL;
	void *handle = dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD);

	found = handle ? dlsym(handle, LIST_SYMBOL) : NULL;
	dlerror();
	return found;
}

/* The JIT has set each section's address to where it is loaded. */
static void write_function(const struct elf_symbols *symbols, const ElfW(Sym) * symbol,
			   const ElfW(Shdr) * eh_frame)
{
	uintptr_t section = symbols->sections[symbol->st_shndx].sh_addr;
	struct jitdump_code code = {.size = sizeof(code),
				    .name = elf_symbol_name(symbols, symbol),
				    .start = pointer_to(section + symbol->st_value),
				    .length = symbol->st_size};
	struct jitdump_code with_rules = code;

	if (eh_frame && eh_frame->sh_addr) {
		with_rules.eh_frame = pointer_to(eh_frame->sh_addr);
		with_rules.eh_frame_size = eh_frame->sh_size;
	}
	/* The section may have no rules for this function. */
	if (section && jitdump_write_code(writer, &with_rules))
		jitdump_write_code(writer, &code);
}

static void write_object(const struct code_entry *entry)
{
	struct elf_symbols symbols;

	if (!elf_symbols_init(&symbols, entry->object, entry->size))
		return;
	const ElfW(Shdr) *eh_frame = elf_section_named(&symbols, ".eh_frame");

	for (size_t i = 0; i < symbols.count; i++) {
		const ElfW(Sym) *symbol = &symbols.items[i];

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size &&
		    symbol->st_shndx < symbols.section_count)
			write_function(&symbols, symbol, eh_frame);
	}
}

static const char *start(const char *folder, const void *library)
{
	char room[PATH_MAX];

	list = find_list(library);
	if (!list || list->version != LIST_VERSION)
		return "its LLVM is stripped of the symbol " LIST_SYMBOL
		       "; use a build that has it";
	struct jitdump_options options = {.size = sizeof(options),
					  .dir = free_dump_folder(folder, room, sizeof(room))};
	int error = jitdump_open(&options, &writer);

	return error ? jitdump_strerror(error) : NULL;
}

__attribute__((visibility("default"))) gdb_agent_update jitdump_gdb_update;

const char *jitdump_gdb_update(const char *folder, const void *library)
{
	if (!folder) {
		jitdump_close(writer);
		writer = NULL;
		return NULL;
	}
	const char *failure = writer ? NULL : start(folder, library);

	if (failure)
		return failure;
	const struct code_entry *written = list->first;

	while (written && written != newest_written)
		written = written->next;
	/* If the JIT has removed that entry, it was freeing code, and those that remain are old. */
	if (written == newest_written) {
		for (const struct code_entry *entry = list->first; entry != written;
		     entry = entry->next)
			write_object(entry);
	}
	newest_written = list->first;
	return NULL;
}
