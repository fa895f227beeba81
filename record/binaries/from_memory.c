#include "record/binaries/from_memory.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>

#include "os/folder.h"
#include "procfs/maps.h"

#define LARGEST_IMAGE (256 << 20)
#define MOST_SEGMENTS 64
#define MOST_DYNAMIC_ENTRIES 512

struct loaded {
	int memory;
	uint64_t bias; /* from an ELF address to the process's */
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_SEGMENTS];
	uint64_t dynamic[DT_NUM], gnu_hash; /* as ELF addresses, where they are addresses */

	struct buffer file, sections, names;
};

static void loaded_deinit(struct loaded *loaded)
{
	fd_deinit(&loaded->memory);
	buffer_deinit(&loaded->file);
	buffer_deinit(&loaded->sections);
	buffer_deinit(&loaded->names);
}

/* The address at which the start of the file is mapped, or 0 if the mapping is gone. */
static uint64_t find_start(const struct mmap_record *wanted)
{
	AUTO(proc_maps_deinit) struct proc_maps maps = proc_maps_read((pid_t)wanted->pid);
	struct proc_mapping mapping, first = {0};

	while (proc_maps_next(&maps, &mapping)) {
		if (!mapping.inode)
			continue;
		if (!mapping.offset)
			first = mapping;
		if (wanted->start >= mapping.start && wanted->start < mapping.end)
			return first.inode == mapping.inode &&
					       (!wanted->inode || wanted->inode == mapping.inode)
				       ? first.start
				       : 0;
	}
	return 0;
}

static bool read_memory(const struct loaded *loaded, uint64_t address, void *out, size_t size)
{
	return read_at(loaded->memory, out, size, address + loaded->bias) == size;
}

static const Elf64_Phdr *segment_at(const struct loaded *loaded, uint64_t address)
{
	for (size_t i = 0; i < loaded->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &loaded->segments[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

static bool read_headers(struct loaded *loaded, uint64_t start)
{
	Elf64_Ehdr *header = &loaded->header;

	if (!read_memory(loaded, start, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum > MOST_SEGMENTS ||
	    !read_memory(loaded, start + header->e_phoff, loaded->segments,
			 header->e_phnum * sizeof(Elf64_Phdr)))
		return false;
	for (size_t i = 0; i < header->e_phnum; i++) {
		if (loaded->segments[i].p_type == PT_LOAD && !loaded->segments[i].p_offset) {
			loaded->bias = start - loaded->segments[i].p_vaddr;
			return true;
		}
	}
	return false;
}

static bool read_segment(struct loaded *loaded, const Elf64_Phdr *segment)
{
	uint64_t end = segment->p_offset + segment->p_filesz;

	if (segment->p_offset > LARGEST_IMAGE || segment->p_filesz > LARGEST_IMAGE)
		return false;
	if (end > loaded->file.size)
		buffer_fill(&loaded->file, 0, end - loaded->file.size);
	return !segment->p_filesz || (segment->p_flags & (PF_W | PF_X)) == PF_W ||
	       read_memory(loaded, segment->p_vaddr, loaded->file.data + segment->p_offset,
			   segment->p_filesz);
}

/* glibc relocates the addresses in place, and musl does not. */
static void read_dynamic(struct loaded *loaded, const Elf64_Phdr *segment)
{
	Elf64_Dyn entry;

	for (size_t i = 0;
	     i < MOST_DYNAMIC_ENTRIES &&
	     read_memory(loaded, segment->p_vaddr + i * sizeof(entry), &entry, sizeof(entry)) &&
	     entry.d_tag != DT_NULL;
	     i++) {
		uint64_t value = entry.d_un.d_val;

		if (segment_at(loaded, value - loaded->bias))
			value -= loaded->bias;
		if (entry.d_tag == DT_GNU_HASH)
			loaded->gnu_hash = value;
		else if ((uint64_t)entry.d_tag < DT_NUM)
			loaded->dynamic[entry.d_tag] = value;
	}
}

static uint64_t offset_of(const struct loaded *loaded, uint64_t address)
{
	const Elf64_Phdr *segment = address ? segment_at(loaded, address) : NULL;

	return segment ? address - segment->p_vaddr + segment->p_offset : loaded->file.size;
}

static struct cursor bytes_from(const struct loaded *loaded, uint64_t address)
{
	uint64_t offset = offset_of(loaded, address);

	return cursor_over((struct span){loaded->file.data + offset, loaded->file.size - offset},
			   false);
}

/* Only the hash tables tell how many dynamic symbols there are. In GNU's table, the last symbol is
 * the end of the chain that starts last. */
static uint64_t count_symbols(const struct loaded *loaded)
{
	struct cursor old = bytes_from(loaded, loaded->dynamic[DT_HASH]);
	struct cursor in = bytes_from(loaded, loaded->gnu_hash);
	uint32_t buckets = cursor_u32(&in), first = cursor_u32(&in), last = 0;
	uint64_t filter_words = cursor_u32(&in);

	cursor_u32(&old);
	if (in.overran)
		return cursor_u32(&old);
	cursor_bytes(&in, 4 + 8 * filter_words);
	for (uint32_t i = 0; i < buckets && !in.overran; i++)
		last = max_u64(last, cursor_u32(&in));
	if (last < first)
		return first;
	cursor_bytes(&in, 4 * (uint64_t)(last - first));
	while (!(cursor_u32(&in) & 1) && !in.overran)
		last++;
	return in.overran ? 0 : (uint64_t)last + 1;
}

/* Returns the section's index. */
static uint16_t add_section(struct loaded *loaded, const char *name, Elf64_Shdr header)
{
	header.sh_name = loaded->names.size;
	if (header.sh_flags & SHF_ALLOC)
		header.sh_offset = offset_of(loaded, header.sh_addr);
	buffer_string(&loaded->names, name);
	buffer_bytes(&loaded->sections, &header, sizeof(header));
	return loaded->sections.size / sizeof(header) - 1;
}

static uint16_t add_segment(struct loaded *loaded, const char *name, const Elf64_Phdr *segment,
			    uint32_t type, uint64_t flags)
{
	return add_section(loaded, name,
			   (Elf64_Shdr){.sh_type = type,
					.sh_flags = SHF_ALLOC | flags,
					.sh_addr = segment->p_vaddr,
					.sh_size = segment->p_filesz,
					.sh_addralign = min_u64(segment->p_align, 8)});
}

/* The symbols refer to section headers that were not loaded, so each symbol gets the section that
 * was made for its segment. */
static void add_symbols(struct loaded *loaded, const uint16_t *section_of_segment)
{
	uint64_t address = loaded->dynamic[DT_SYMTAB], offset = offset_of(loaded, address);
	uint64_t count =
		min_u64(count_symbols(loaded), (loaded->file.size - offset) / sizeof(Elf64_Sym));

	for (uint64_t i = 0; i < count; i++, offset += sizeof(Elf64_Sym)) {
		Elf64_Sym symbol;

		memcpy(&symbol, loaded->file.data + offset, sizeof(symbol));
		const Elf64_Phdr *home = segment_at(loaded, symbol.st_value);

		if (symbol.st_shndx && symbol.st_shndx < SHN_LORESERVE)
			symbol.st_shndx = home ? section_of_segment[home - loaded->segments] : 0;
		memcpy(loaded->file.data + offset, &symbol, sizeof(symbol));
	}
	uint16_t strings = add_section(loaded, ".dynstr",
				       (Elf64_Shdr){.sh_type = SHT_STRTAB,
						    .sh_flags = SHF_ALLOC,
						    .sh_addr = loaded->dynamic[DT_STRTAB],
						    .sh_size = loaded->dynamic[DT_STRSZ]});

	add_section(loaded, ".dynsym",
		    (Elf64_Shdr){.sh_type = SHT_DYNSYM,
				 .sh_flags = SHF_ALLOC,
				 .sh_addr = address,
				 .sh_size = count * sizeof(Elf64_Sym),
				 .sh_link = strings,
				 .sh_entsize = sizeof(Elf64_Sym)});
}

/* .eh_frame_hdr has a pc-relative pointer to .eh_frame, which ends with a terminator. */
static void add_unwind_tables(struct loaded *loaded, const Elf64_Phdr *header)
{
	const uint8_t relative_32_bits = 0x1b;
	struct cursor in = bytes_from(loaded, header->p_vaddr);

	cursor_u8(&in);
	uint8_t encoding = cursor_u8(&in);

	cursor_u16(&in);
	uint64_t address = header->p_vaddr + 4 + (int32_t)cursor_u32(&in);
	struct cursor frames = bytes_from(loaded, address);

	add_segment(loaded, ".eh_frame_hdr", header, SHT_PROGBITS, 0);
	if (encoding != relative_32_bits)
		return;
	size_t size = 0;

	for (uint32_t length; (length = cursor_u32(&frames)) && cursor_bytes(&frames, length).data;)
		size = frames.offset;
	add_section(loaded, ".eh_frame",
		    (Elf64_Shdr){.sh_type = SHT_PROGBITS,
				 .sh_flags = SHF_ALLOC,
				 .sh_addr = address,
				 .sh_size = size});
}

static void add_sections(struct loaded *loaded)
{
	uint16_t section_of_segment[MOST_SEGMENTS] = {0};

	add_section(loaded, "", (Elf64_Shdr){0});
	for (size_t i = 0; i < loaded->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &loaded->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			section_of_segment[i] =
				add_segment(loaded, ".text", segment, SHT_PROGBITS, SHF_EXECINSTR);
		else if (segment->p_type == PT_NOTE)
			add_segment(loaded, ".note", segment, SHT_NOTE, 0);
		else if (segment->p_type == PT_GNU_EH_FRAME)
			add_unwind_tables(loaded, segment);
		else if (segment->p_type == PT_DYNAMIC)
			read_dynamic(loaded, segment);
	}
	add_symbols(loaded, section_of_segment);
}

static void append_section_table(struct loaded *loaded)
{
	struct buffer *file = &loaded->file;
	Elf64_Ehdr *header = &loaded->header;

	header->e_shstrndx =
		add_section(loaded, ".shstrtab",
			    (Elf64_Shdr){.sh_type = SHT_STRTAB,
					 .sh_offset = file->size,
					 .sh_size = loaded->names.size + sizeof(".shstrtab")});
	buffer_bytes(file, loaded->names.data, loaded->names.size);
	buffer_fill(file, 0, -file->size % 8);
	header->e_shoff = file->size;
	header->e_shnum = header->e_shstrndx + 1;
	header->e_shentsize = sizeof(Elf64_Shdr);
	buffer_bytes(file, loaded->sections.data, loaded->sections.size);
	memcpy(file->data, header, sizeof(*header));
}

int binary_from_memory(const struct mmap_record *mmap)
{
	uint64_t start = find_start(mmap);
	AUTO_FREE char *path = format_string("/proc/%" PRIu32 "/mem", mmap->pid);
	AUTO(loaded_deinit)
	struct loaded loaded = {.memory = start ? open(path, O_RDONLY | O_CLOEXEC) : -1};

	if (loaded.memory < 0 || !read_headers(&loaded, start))
		return -1;
	for (size_t i = 0; i < loaded.header.e_phnum; i++) {
		if (loaded.segments[i].p_type == PT_LOAD &&
		    !read_segment(&loaded, &loaded.segments[i]))
			return -1;
	}
	if (loaded.file.size < sizeof(loaded.header))
		return -1;
	add_sections(&loaded);
	append_section_table(&loaded);
	return memory_file("binary", buffer_span(&loaded.file));
}
