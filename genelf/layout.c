#include "genelf/layout.h"

#include <elf.h>

const struct genelf_part_kind genelf_part_kinds[PART_COUNT] = {
	[PART_TEXT] = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 1, false},
	[PART_EH_FRAME] = {".eh_frame", SHT_PROGBITS, SHF_ALLOC, 8, false},
	[PART_EH_FRAME_HDR] = {".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC, 4, false},
	[PART_SYMTAB] = {".symtab", SHT_SYMTAB, 0, 0, false},
	[PART_STRTAB] = {".strtab", SHT_STRTAB, 0, 1, false},
	[PART_DEBUG_LINE] = {".debug_line", SHT_PROGBITS, 0, 1, true},
	[PART_DEBUG_INFO] = {".debug_info", SHT_PROGBITS, 0, 1, true},
	[PART_DEBUG_RANGES] = {".debug_ranges", SHT_PROGBITS, 0, 1, true},
	[PART_DEBUG_ARANGES] = {".debug_aranges", SHT_PROGBITS, 0, 1, true},
	[PART_KIND] = {GENELF_KIND_SECTION, SHT_PROGBITS, 0, 1, true},
	[PART_DEBUG_ABBREV] = {".debug_abbrev", SHT_PROGBITS, 0, 1, true},
	[PART_NOTE] = {".note.gnu.build-id", SHT_NOTE, 0, 4, false},
	[PART_SHSTRTAB] = {".shstrtab", SHT_STRTAB, 0, 1, false},
};

static const struct genelf_class *class_of(const struct arch *arch)
{
	static const struct genelf_class classes[] = {
		{4, sizeof(Elf32_Ehdr), sizeof(Elf32_Phdr), sizeof(Elf32_Shdr), sizeof(Elf32_Sym)},
		{8, sizeof(Elf64_Ehdr), sizeof(Elf64_Phdr), sizeof(Elf64_Shdr), sizeof(Elf64_Sym)},
	};

	return &classes[arch->word_size == 8];
}

/* The code keeps its address modulo 8, so that the tables are aligned in the file and in the
 * process alike. */
uint64_t genelf_text_offset(const struct arch *arch, uint64_t address)
{
	return align_up(class_of(arch)->file_header, 8) + address % 8;
}

static void number_sections(struct genelf_layout *layout)
{
	size_t names_size = 1;

	layout->section_count = 1;
	for (int i = 0; i < PART_COUNT; i++) {
		const struct genelf_part_kind *kind = &genelf_part_kinds[i];

		if (!kind->name || (kind->optional && !layout->parts[i].size))
			continue;
		layout->parts[i].section = layout->section_count++;
		layout->parts[i].name_offset = names_size;
		names_size += strlen(kind->name) + 1;
	}
	layout->parts[PART_SHSTRTAB].size = names_size;
	layout->parts[PART_SECTION_HEADERS].size =
		layout->section_count * layout->class->section_header;
}

struct genelf_layout genelf_plan(const struct genelf_function *function,
				 const struct genelf_contents *contents)
{
	struct genelf_layout layout = {
		.class = class_of(function->target.arch),
		.code_address = function->address,
		.tables = eh_frame_measure(function->eh_frame, function->target.swap),
		.file_size = genelf_text_offset(function->target.arch, function->address),
	};
	struct genelf_extent *parts = layout.parts;

	for (int i = 0; i < PART_COUNT; i++)
		parts[i].size = contents->parts[i].size;
	parts[PART_TEXT].size = function->code.size;
	parts[PART_EH_FRAME].size = layout.tables.frames_size;
	parts[PART_EH_FRAME_HDR].size = layout.tables.header_size;
	parts[PART_PROGRAM_HEADERS].size = GENELF_SEGMENT_COUNT * layout.class->program_header;
	parts[PART_SYMTAB].size = (GENELF_LOCAL_SYMBOLS + 1) * layout.class->symbol;
	parts[PART_STRTAB].size = strlen(function->name) + 2;
	parts[PART_NOTE].size = GENELF_BUILD_ID_OFFSET + BUILD_ID_MAX;
	number_sections(&layout);

	for (int i = 0; i < PART_COUNT; i++) {
		uint8_t alignment = genelf_part_kinds[i].alignment;

		parts[i].alignment = alignment ? alignment : layout.class->word;
		parts[i].offset = align_up(layout.file_size, parts[i].alignment);
		layout.file_size = parts[i].offset + parts[i].size;
	}
	for (int i = PART_TEXT; i <= PART_EH_FRAME_HDR; i++)
		parts[i].address = parts[i].offset;
	return layout;
}

static const char *check_file(const struct genelf_layout *layout)
{
	uint64_t end = layout->class->file_header;

	if (layout->file_size > INT32_MAX)
		return "the file would exceed 2 GiB";
	for (int i = 0; i < PART_COUNT; i++) {
		const struct genelf_extent *part = &layout->parts[i];

		if (part->offset < end || part->offset > layout->file_size ||
		    part->size > layout->file_size - part->offset)
			return "a part overlaps another or leaves the file";
		if (part->offset & (part->alignment - 1))
			return "a part is misaligned in the file";
		end = part->offset + part->size;
	}
	return NULL;
}

static const char *check_addresses(const struct genelf_layout *layout)
{
	const struct genelf_extent *text = &layout->parts[PART_TEXT];
	const struct genelf_extent *frames = &layout->parts[PART_EH_FRAME];
	const struct genelf_extent *header = &layout->parts[PART_EH_FRAME_HDR];

	if (text->address != text->offset || text->address % 8 != layout->code_address % 8)
		return ".text is not congruent with its offset and the code";
	if (frames->address % 8 || frames->offset % 8)
		return ".eh_frame is not at a multiple of 8";
	if (frames->address != align_up(text->address + text->size, 8))
		return ".eh_frame does not directly follow .text";
	if (header->address % 4)
		return ".eh_frame_hdr is not at a multiple of 4";
	if (header->address != frames->address + frames->size ||
	    header->offset != frames->offset + frames->size)
		return ".eh_frame_hdr does not directly follow .eh_frame";
	return NULL;
}

const char *genelf_check(const struct genelf_layout *layout)
{
	if (!layout->tables.is_normal)
		return "the unwinding data is not in normal form";
	if (layout->tables.code_end > layout->parts[PART_TEXT].size)
		return "an FDE is not inside .text";
	const char *fault = check_file(layout);

	return fault ? fault : check_addresses(layout);
}
