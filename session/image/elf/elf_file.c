#include "session/image/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/cursor.h"
#include "os/file.h"
#include "session/image/elf/debug_sections.h"

/* Below the size at which malloc() itself would use mmap(). */
#define SMALL_FILE (64 << 10)

static bool next_segment(const struct elf_file *file, unsigned type, int *index, GElf_Phdr *segment)
{
	while (gelf_getphdr(file->elf, (*index)++, segment)) {
		if (segment->p_type == type)
			return true;
	}
	return false;
}

/* libdw skips a note that lacks its padding, which is how GNU ld writes an id of an odd length. */
static struct span unpadded_id(Elf_Scn *section)
{
	GElf_Shdr header;
	const Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE
				       ? elf_getdata(section, NULL)
				       : NULL;
	struct span bytes =
		data && data->d_buf ? (struct span){data->d_buf, data->d_size} : (struct span){0};
	struct cursor in = cursor_over(bytes, false);
	uint32_t name_size = cursor_u32(&in), size = cursor_u32(&in), type = cursor_u32(&in);
	struct span name = cursor_bytes(&in, name_size), id = cursor_bytes(&in, size);

	return !in.overran && type == NT_GNU_BUILD_ID && name.size == sizeof("GNU") &&
			       !memcmp(name.data, "GNU", name.size)
		       ? id
		       : (struct span){0};
}

struct span elf_build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	struct span id = size > 0 ? (struct span){bytes, size} : (struct span){0};

	for (Elf_Scn *section = NULL; !id.size && (section = elf_nextscn(elf, section));)
		id = unpadded_id(section);
	return id;
}

/* Takes ownership of `elf` and `memory`. */
static struct error *create(const char *path, Elf *elf, void *memory, struct elf_file **out)
{
	struct elf_file *file = allocate(1, sizeof(*file));
	GElf_Ehdr header;

	*file = (struct elf_file){.path = format_string("%s", path), .elf = elf, .memory = memory};
	if (elf && gelf_getehdr(elf, &header))
		file->bytes.data = (const uint8_t *)elf_rawfile(elf, &file->bytes.size);
	if (!file->bytes.data) {
		elf_file_destroy(file);
		return error_create("%s: not an ELF file", path);
	}
	file->machine = header.e_machine;
	file->swap = (header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
	file->build_id = elf_build_id(elf);
	GElf_Phdr segment;

	for (int i = 0; next_segment(file, PT_LOAD, &i, &segment);)
		array_push(&file->loads,
			   (struct elf_load){segment.p_offset, segment.p_vaddr, segment.p_filesz});
	*out = file;
	return NULL;
}

struct error *elf_file_adopt(const char *name, struct buffer *bytes, struct elf_file **file)
{
	struct buffer taken = *bytes;

	*bytes = (struct buffer){0};
	*file = NULL;
	elf_version(EV_CURRENT);
	return create(name, elf_memory((char *)taken.data, taken.size), taken.data, file);
}

static struct error *read_small(const char *path, int fd, size_t size, struct elf_file **file)
{
	AUTO(buffer_deinit) struct buffer bytes = {.data = allocate(size + 1, 1), .capacity = size};

	while (bytes.size < size) {
		ssize_t count = read(fd, bytes.data + bytes.size, size - bytes.size);

		if (count > 0)
			bytes.size += count;
		else if (!count)
			break;
		else if (errno != EINTR)
			return error_create("%s: %m", path);
	}
	return elf_file_adopt(path, &bytes, file);
}

static struct error *map_large(const char *path, int fd, struct elf_file **file)
{
	elf_version(EV_CURRENT);
	struct error *err = create(path, elf_begin(fd, ELF_C_READ_MMAP, NULL), NULL, file);

	if (*file)
		elf_cntl((*file)->elf, ELF_C_FDDONE);
	return err;
}

struct error *elf_file_of(int fd, const char *path, struct elf_file **file)
{
	struct stat status;

	*file = NULL;
	if (fstat(fd, &status))
		return error_create("%s: %m", path);
	return status.st_size <= SMALL_FILE ? read_small(path, fd, status.st_size, file)
					    : map_large(path, fd, file);
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
	struct stat status;
	int fd;
	struct error *err = file_open(path, &fd, &status);

	*file = NULL;
	if (err)
		return err;
	err = elf_file_of(fd, path, file);
	close(fd);
	return err;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	debug_sections_destroy(file->unpacked);
	elf_end(file->elf);
	free(file->line_tables);
	free(file->loads.items);
	free(file->memory);
	free(file->path);
	free(file);
}

void elf_file_release(const struct elf_file *file)
{
	/* If libelf could not map the file, it read the file into allocated memory, which must
	 * stay. */
	if (file && !file->memory && (uintptr_t)file->bytes.data % getpagesize() == 0)
		mapped_file_release(&(struct mapped_file){.bytes = file->bytes}, 0, UINT64_MAX);
}

bool elf_next_section(const struct elf_file *file, struct elf_section *section)
{
	size_t names;

	section->scn = elf_nextscn(file->elf, section->scn);
	if (!section->scn || !gelf_getshdr(section->scn, &section->header))
		return false;
	const char *name = elf_getshdrstrndx(file->elf, &names)
				   ? NULL
				   : elf_strptr(file->elf, names, section->header.sh_name);

	section->name = name ? name : "";
	return true;
}

bool elf_find_section(const struct elf_file *file, const char *name, struct elf_section *section)
{
	for (section->scn = NULL; elf_next_section(file, section);) {
		bool compressed = !strncmp(section->name, ".zdebug", strlen(".zdebug"));

		if (section->header.sh_type != SHT_NOBITS && section->header.sh_size &&
		    !strcmp(section->name + 2 * compressed, name + compressed))
			return true;
	}
	return false;
}

bool elf_has_section(const struct elf_file *file, const char *name)
{
	struct elf_section section;

	return elf_find_section(file, name, &section);
}

bool elf_section_at(const struct elf_file *file, uint64_t address, struct elf_section *section)
{
	const GElf_Shdr *header = &section->header;

	for (section->scn = NULL; elf_next_section(file, section);) {
		if ((header->sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address - header->sh_addr < header->sh_size)
			return true;
	}
	return false;
}

static struct span file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	struct cursor all = cursor_over(file->bytes, file->swap);

	return cursor_slice(&all, offset, size).bytes;
}

struct span elf_section_bytes(const struct elf_file *file, const struct elf_section *section)
{
	if (section->header.sh_type == SHT_NOBITS)
		return (struct span){0};
	return file_bytes(file, section->header.sh_offset, section->header.sh_size);
}

struct span elf_named_bytes(const struct elf_file *file, const char *name)
{
	struct elf_section section;

	return elf_find_section(file, name, &section) ? elf_section_bytes(file, &section)
						      : (struct span){0};
}

struct span elf_strings(const struct elf_file *file, size_t section_index)
{
	struct elf_section section = {.scn = elf_getscn(file->elf, section_index)};

	if (!gelf_getshdr(section.scn, &section.header) || section.header.sh_type != SHT_STRTAB)
		return (struct span){0};
	struct span strings = elf_section_bytes(file, &section);

	while (strings.size && strings.data[strings.size - 1])
		strings.size--;
	return strings;
}

bool elf_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	struct elf_section section = {0};

	for (size_t i = 0; i < file->loads.count; i++) {
		const struct elf_load *load = &file->loads.items[i];

		if (offset - load->offset < load->size) {
			*address = offset - load->offset + load->address;
			return true;
		}
	}
	/* Some versions of perf write DSOs whose segments miss the code, or that have none. */
	while (elf_next_section(file, &section)) {
		const GElf_Shdr *header = &section.header;

		if (header->sh_flags & SHF_EXECINSTR && header->sh_type == SHT_PROGBITS &&
		    offset - header->sh_offset < header->sh_size) {
			*address = offset - header->sh_offset + header->sh_addr;
			return true;
		}
	}
	return false;
}

struct span elf_segment_at(const struct elf_file *file, uint64_t address, size_t size,
			   uint64_t *start)
{
	for (size_t i = 0; i < file->loads.count; i++) {
		const struct elf_load *load = &file->loads.items[i];
		struct cursor all = cursor_over(file_bytes(file, load->offset, load->size), false);

		*start = load->address;
		if (cursor_slice(&all, address - load->address, size).bytes.data)
			return all.bytes;
	}
	return (struct span){0};
}

bool elf_read(const struct elf_file *file, uint64_t address, void *out, size_t size)
{
	uint64_t start;
	struct span segment = elf_segment_at(file, address, size, &start);

	if (segment.data)
		memcpy(out, segment.data + (address - start), size);
	return segment.data;
}

bool elf_eh_frame_hdr(const struct elf_file *file, uint64_t *address)
{
	struct elf_section section;
	GElf_Phdr segment;
	int index = 0;

	if (next_segment(file, PT_GNU_EH_FRAME, &index, &segment) && segment.p_filesz)
		*address = segment.p_vaddr;
	else if (elf_find_section(file, ".eh_frame_hdr", &section))
		*address = section.header.sh_addr;
	else
		return false;
	return true;
}

/* If libdw saw .gnu_debugaltlink, it would open the file named there, even a FIFO, and keep it
 * open. So the section is hidden in our copy of its header while libdw starts. */
static Dwarf *begin_without_altlink(struct elf_file *file)
{
	struct elf_section link;

	if (!elf_find_section(file, ".gnu_debugaltlink", &link))
		return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	GElf_Shdr hidden = link.header;

	hidden.sh_type = SHT_NOBITS;
	gelf_update_shdr(link.scn, &hidden);
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

	gelf_update_shdr(link.scn, &link.header);
	return dwarf;
}

static void trim_after_last_nul(Elf_Data *data)
{
	if (!data || !data->d_buf)
		return;
	const char *start = data->d_buf, *last = memrchr(start, 0, data->d_size);

	data->d_size = last ? last + 1 - start : 0;
}

/* libdw's versions differ in which of a section's two descriptors they use. */
void elf_trim_dwarf_strings(Dwarf *dwarf)
{
	struct elf_file view = {.elf = dwarf_getelf(dwarf)};

	for (struct elf_section section = {0}; elf_next_section(&view, &section);) {
		if (fnmatch("*debug_?(line_)str?(.dwo)", section.name, FNM_EXTMATCH))
			continue;
		trim_after_last_nul(elf_getdata(section.scn, NULL));
		trim_after_last_nul(elf_rawdata(section.scn, NULL));
	}
}

void elf_expect_dwarf(struct elf_file *file)
{
	if (!file->dwarf_expected)
		file->unpacked = debug_sections_create(file);
	file->dwarf_expected = true;
}

bool elf_dwarf_is_damaged(struct elf_file *file)
{
	elf_expect_dwarf(file);
	return file->unpacked && !debug_sections_await(file->unpacked);
}

Dwarf *elf_dwarf(struct elf_file *file)
{
	if (file->dwarf_tried)
		return file->dwarf;
	elf_expect_dwarf(file);
	Elf *unpacked = file->unpacked ? debug_sections_await(file->unpacked) : NULL;

	file->dwarf_tried = true;
	file->dwarf = unpacked ? dwarf_begin_elf(unpacked, DWARF_C_READ, NULL)
			       : begin_without_altlink(file);
	if (file->dwarf)
		elf_trim_dwarf_strings(file->dwarf);
	return file->dwarf;
}
