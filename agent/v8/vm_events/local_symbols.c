/* The file is read and not mapped, so that one which is cut short meanwhile raises no signal. */
#include "agent/v8/vm_events/local_symbols.h"
#include "agent/v8/engine/heap.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MAX_FUNCTION_SIZE = 1024,
	CHUNK_SIZE = 2048 * sizeof(ElfW(Sym)),
};

struct object {
	int fd;
	uintptr_t bias;
	ElfW(Ehdr) header;
	ElfW(Shdr) symbols, strings;
	void *chunk;
};

static bool read_exactly(const struct object *object, void *bytes, size_t size, uint64_t offset)
{
	return TEMP_FAILURE_RETRY(pread(object->fd, bytes, size, (off_t)offset)) == (ssize_t)size;
}

static bool read_section(const struct object *object, size_t index, ElfW(Shdr) * section)
{
	return index < object->header.e_shnum &&
	       read_exactly(object, section, sizeof(*section),
			    object->header.e_shoff + index * sizeof(*section));
}

static bool find_tables(struct object *object)
{
	if (!read_exactly(object, &object->header, sizeof(object->header), 0) ||
	    memcmp(object->header.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	for (size_t i = 0; read_section(object, i, &object->symbols); i++) {
		if (object->symbols.sh_type == SHT_SYMTAB)
			return read_section(object, object->symbols.sh_link, &object->strings);
	}
	return false;
}

/* Returns the number of bytes, which is 0 at the section's end. */
static size_t read_chunk(const struct object *object, const ElfW(Shdr) * section, uint64_t at)
{
	uint64_t left = at < section->sh_size ? section->sh_size - at : 0;
	size_t size = left < CHUNK_SIZE ? left : CHUNK_SIZE;

	return read_exactly(object, object->chunk, size, section->sh_offset + at) ? size : 0;
}

/* The name's offset in the string table, or 0. Chunks overlap, so that it is whole in one. */
static uint64_t find_name(const struct object *object, const char *name)
{
	size_t size, name_size = strlen(name) + 1;

	for (uint64_t at = 0; (size = read_chunk(object, &object->strings, at));
	     at += CHUNK_SIZE - name_size) {
		const char *found = memmem(object->chunk, size, name, name_size);

		if (found)
			return at + (found - (const char *)object->chunk);
	}
	return 0;
}

/* NULL unless the file and the memory agree on the function's code. */
static void *loaded_function(const struct object *object, const ElfW(Sym) * symbol)
{
	uint8_t bytes[MAX_FUNCTION_SIZE];
	struct heap heap = {0};
	ElfW(Shdr) section;

	if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size ||
	    symbol->st_size > sizeof(bytes) || !read_section(object, symbol->st_shndx, &section) ||
	    !read_exactly(object, bytes, symbol->st_size,
			  symbol->st_value - section.sh_addr + section.sh_offset))
		return NULL;
	struct span code = heap_bytes(&heap, object->bias + symbol->st_value, symbol->st_size);

	return code.data && !memcmp(code.data, bytes, code.size) ? (void *)code.data : NULL;
}

static void *find_function(const struct object *object, uint64_t name)
{
	const ElfW(Sym) *symbols = object->chunk;
	size_t size;

	for (uint64_t at = 0; name && (size = read_chunk(object, &object->symbols, at));
	     at += size) {
		for (size_t i = 0; i < size / sizeof(*symbols); i++) {
			if (symbols[i].st_name == name)
				return loaded_function(object, &symbols[i]);
		}
	}
	return NULL;
}

struct search {
	uintptr_t address;
	struct object *object;
};

static int open_if_it_holds(struct dl_phdr_info *loaded, size_t size, void *context)
{
	const struct search *search = context;

	(void)size;
	for (int i = 0; i < loaded->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD ||
		    search->address - loaded->dlpi_addr - segment->p_vaddr >= segment->p_memsz)
			continue;
		search->object->bias = loaded->dlpi_addr;
		search->object->fd = open(*loaded->dlpi_name ? loaded->dlpi_name : "/proc/self/exe",
					  O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		return 1;
	}
	return 0;
}

void *find_local_function(const void *in_object, const char *name)
{
	struct object object = {.fd = -1};
	void *function = NULL;

	dl_iterate_phdr(open_if_it_holds, &(struct search){(uintptr_t)in_object, &object});
	if (object.fd < 0)
		return NULL;
	object.chunk = malloc(CHUNK_SIZE);
	if (object.chunk && find_tables(&object))
		function = find_function(&object, find_name(&object, name));
	free(object.chunk);
	close(object.fd);
	return function;
}
