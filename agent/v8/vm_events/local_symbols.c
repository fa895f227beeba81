/* The file is read and not mapped, so that one which is cut short meanwhile raises no signal. */
#include "agent/v8/vm_events/local_symbols.h"
#include "base/span.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	CHUNK_SIZE = 2048 * sizeof(ElfW(Sym)),
};

struct object {
	int fd;
	uintptr_t bias;
	struct span segments; /* the program headers in memory */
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

/* After an upgrade, the path leads to another file. */
static bool is_loaded_file(const struct object *object)
{
	return object->segments.size <= CHUNK_SIZE &&
	       read_exactly(object, object->chunk, object->segments.size, object->header.e_phoff) &&
	       !memcmp(object->chunk, object->segments.data, object->segments.size);
}

static bool find_tables(struct object *object)
{
	if (!read_exactly(object, &object->header, sizeof(object->header), 0) ||
	    memcmp(object->header.e_ident, ELFMAG, SELFMAG) != 0 || !is_loaded_file(object))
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

/* The offset in the string table of the first name that starts so, or 0. Chunks overlap, so that
 * the prefix is whole in one. */
static uint64_t find_name(const struct object *object, const char *prefix)
{
	size_t size, length = strlen(prefix);

	for (uint64_t at = 0; (size = read_chunk(object, &object->strings, at));
	     at += CHUNK_SIZE - length) {
		const char *found = memmem(object->chunk, size, prefix, length);

		if (found)
			return at + (found - (const char *)object->chunk);
	}
	return 0;
}

static bool find_data(const struct object *object, uint64_t name, struct local_data *data)
{
	const ElfW(Sym) *symbols = object->chunk;
	size_t size;

	for (uint64_t at = 0; name && (size = read_chunk(object, &object->symbols, at));
	     at += size) {
		for (size_t i = 0; i < size / sizeof(*symbols); i++) {
			if (symbols[i].st_name != name)
				continue;
			data->address = object->bias + symbols[i].st_value;
			data->size = symbols[i].st_size;
			return true;
		}
	}
	return false;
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
		search->object->segments = (struct span){(const uint8_t *)loaded->dlpi_phdr,
							 loaded->dlpi_phnum * sizeof(*segment)};
		search->object->fd = open(*loaded->dlpi_name ? loaded->dlpi_name : "/proc/self/exe",
					  O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		return 1;
	}
	return 0;
}

static bool find_in_file(struct object *object, const char *prefix, struct local_data *data)
{
	if (!find_tables(object))
		return false;
	uint64_t name = find_name(object, prefix);

	return find_data(object, name, data) &&
	       read_exactly(object, data->suffix, sizeof(data->suffix) - 1,
			    object->strings.sh_offset + name + strlen(prefix));
}

struct local_data find_local_data(const void *in_object, const char *prefix)
{
	struct object object = {.fd = -1};
	struct local_data data = {0};

	dl_iterate_phdr(open_if_it_holds, &(struct search){(uintptr_t)in_object, &object});
	if (object.fd < 0)
		return data;
	object.chunk = malloc(CHUNK_SIZE);
	if (!object.chunk || !find_in_file(&object, prefix, &data))
		data.size = 0;
	free(object.chunk);
	close(object.fd);
	return data;
}
