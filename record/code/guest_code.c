#include "record/code/guest_code.h"

#include <fcntl.h>
#include <inttypes.h>

#include "os/file.h"
#include "procfs/maps.h"
#include "procfs/process.h"
#include "session/image/common/demangle.h"
#include "session/image/elf/elf_file.h"
#include "session/image/elf/symbols.h"

#define SMALLEST_PAGE 4096

struct guest_file {
	struct elf_file *elf; /* NULL if it cannot be read */
	struct intervals symbols;
};

/* What one call of guest_code_list() knows of the process. */
struct listing {
	struct guest_code *guest;
	const struct block_finder *finder;
	struct remote_memory memory;
	ARRAY(struct proc_mapping) mappings;
	bool has_searched; /* for the offset */
};

void guest_code_deinit(struct guest_code *guest)
{
	for (size_t i = 0; i < guest->files.capacity; i++) {
		struct guest_file *file = guest->files.slots[i].value;

		if (!file)
			continue;
		intervals_deinit(&file->symbols);
		elf_file_destroy(file->elf);
		free(file);
	}
	table_deinit(&guest->files);
}

static const struct proc_mapping *mapping_at(const struct listing *listing, uint64_t address)
{
	size_t count =
		count_up_to(listing->mappings.items, listing->mappings.count, start, address);

	return count && address < listing->mappings.items[count - 1].end
		       ? &listing->mappings.items[count - 1]
		       : NULL;
}

static const struct guest_file *file_of(const struct listing *listing,
					const struct proc_mapping *mapping)
{
	uint64_t device = (uint64_t)mapping->major << 32 | mapping->minor;
	struct guest_file *file = table_get(&listing->guest->files, device, mapping->inode);
	struct stat status;

	if (file)
		return file;
	file = allocate(1, sizeof(*file));
	table_put(&listing->guest->files, device, mapping->inode, file);
	AUTO_FREE char *path = format_string("/proc/%d/root%s", listing->memory.tid, mapping->path);

	if (*mapping->path == '/' && !stat(path, &status) && S_ISREG(status.st_mode))
		error_destroy(elf_file_open(path, &file->elf));
	if (file->elf) {
		symbols_add_elf(&file->symbols, file->elf, SHT_SYMTAB);
		symbols_add_elf(&file->symbols, file->elf, SHT_DYNSYM);
	}
	symbols_finish(&file->symbols);
	return file;
}

/* Where the mapping has its file's entry point, or 0. `fixed` gets the guest's address of that, or
 * 0 if the file can be loaded anywhere. The host's own files are executable, and the guest's are
 * not.
 */
static uint64_t entry_point_in(const struct listing *listing, const struct proc_mapping *mapping,
			       uint64_t *fixed)
{
	const struct elf_file *file = mapping->inode && !(mapping->protection & PROT_EXEC)
					      ? file_of(listing, mapping)->elf
					      : NULL;
	GElf_Ehdr header;

	if (!file || !gelf_getehdr(file->elf, &header))
		return 0;
	/* On 32-bit Arm, the lowest bit chooses the instruction set. */
	uint64_t entry = header.e_entry & ~UINT64_C(1);

	*fixed = header.e_type == ET_EXEC ? entry : 0;
	for (size_t i = 0; entry && i < file->loads.count; i++) {
		const struct elf_load *load = &file->loads.items[i];
		uint64_t offset = entry - load->address + load->offset - mapping->offset;

		if (entry - load->address < load->size && offset < mapping->end - mapping->start)
			return mapping->start + offset;
	}
	return 0;
}

static bool user_has_moved_guest(const struct listing *listing)
{
	AUTO(buffer_deinit) struct buffer words = proc_read_words(listing->memory.tid, "cmdline");
	AUTO_FREE char *value =
		proc_read_variable(listing->memory.tid, listing->finder->offset_variable);

	for (const char *word = NULL; (word = proc_next_word(&words, word));) {
		if (!strcmp(word, listing->finder->offset_option))
			return true;
	}
	return value;
}

static bool is_in_file(const struct listing *listing, uint64_t address)
{
	const struct proc_mapping *mapping = mapping_at(listing, address);

	return mapping && mapping->inode && file_of(listing, mapping)->elf;
}

/* The offset is usually 0. Otherwise a program with a fixed address shows it. So does the first
 * block, which is an entry point until the emulator flushes its code, as at the first new thread.
 */
static bool find_offset(const struct listing *listing, struct memory_range code, uint64_t *offset)
{
	struct translated_block first;
	bool is_found = false;

	if (!listing->finder->find_first(&listing->memory, code, &first))
		return false;
	*offset = 0;
	if (!first.is_moved && !user_has_moved_guest(listing) &&
	    (first.guest_address > UINT32_MAX || is_in_file(listing, first.guest_address)))
		return true;
	for (size_t i = 0; i < listing->mappings.count; i++) {
		uint64_t fixed = 0;
		uint64_t entry = entry_point_in(listing, &listing->mappings.items[i], &fixed);

		if (entry && fixed && is_in_file(listing, first.guest_address + entry - fixed)) {
			*offset = entry - fixed;
			return true;
		}
		if (entry && !((entry - first.guest_address) % SMALLEST_PAGE)) {
			*offset = entry - first.guest_address;
			is_found = true;
		}
	}
	return is_found;
}

/* Allocated. Code without a symbol is named after its file, and code without a known file by its
 * page. NULL if the guest has no memory there, since the block was then misread. */
static char *name_of(const struct listing *listing, uint64_t guest_address)
{
	bool has_offset = listing->guest->has_offset;
	uint64_t address = guest_address + listing->guest->offset;
	const struct proc_mapping *mapping = has_offset ? mapping_at(listing, address) : NULL;
	const struct guest_file *file =
		mapping && mapping->inode ? file_of(listing, mapping) : NULL;
	struct symbol symbol;

	if (has_offset && (!mapping || !(mapping->protection & PROT_READ)))
		return NULL;
	if (!file || !file->elf)
		return format_string("0x%" PRIx64, guest_address - guest_address % SMALLEST_PAGE);
	if (!elf_address_of(file->elf, address - mapping->start + mapping->offset, &address) ||
	    !symbols_find(&file->symbols, address, &symbol))
		return format_string("[%s]", path_base(mapping->path));
	char *plain = demangle(symbol.name);

	return plain ? plain : format_string("%s", symbol.name);
}

static void list_block(struct listing *listing, uint64_t address, struct buffer *lines)
{
	const struct proc_mapping *mapping = mapping_at(listing, address);
	struct guest_code *guest = listing->guest;
	struct translated_block block;

	if (!mapping)
		return;
	struct memory_range code = {mapping->start, mapping->end - mapping->start};

	if (!listing->finder->find(&listing->memory, code, address, &block))
		return;
	if (!guest->has_offset && !listing->has_searched)
		guest->has_offset = find_offset(listing, code, &guest->offset);
	listing->has_searched = true;
	AUTO_FREE char *name = name_of(listing, block.guest_address);

	if (name)
		buffer_printf(lines, "%" PRIx64 " %zx %s%.*s\n", block.code.address,
			      block.code.size, listing->finder->prefix, (int)strcspn(name, "\r\n"),
			      name);
}

void guest_code_list(struct guest_code *guest, const struct block_finder *finder, pid_t tid,
		     const struct table *addresses, struct buffer *lines)
{
	AUTO(proc_maps_deinit) struct proc_maps maps = proc_maps_read(tid);
	struct listing listing = {
		.guest = guest, .finder = finder, .memory = remote_memory_of(tid)};

	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);)
		array_push(&listing.mappings, mapping);
	for (size_t i = 0; i < addresses->capacity; i++) {
		if (addresses->slots[i].value)
			list_block(&listing, addresses->slots[i].a, lines);
	}
	free(listing.mappings.items);
}
