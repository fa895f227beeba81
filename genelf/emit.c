/* Writes the ELF structures where the plan puts them. */
#include <elf.h>

#include "base/cursor.h"
#include "genelf/layout.h"
#include "genelf/pen.h"

static void put_file_header(struct pen pen, const struct genelf_layout *layout,
			    const struct arch *arch)
{
	const uint8_t ident[EI_NIDENT] = {
		ELFMAG0,
		ELFMAG1,
		ELFMAG2,
		ELFMAG3,
		pen.word_size == 8 ? ELFCLASS64 : ELFCLASS32,
		pen.swap != HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB,
		EV_CURRENT,
	};

	pen_bytes(&pen, ident, sizeof(ident));
	pen_u16(&pen, ET_DYN);
	pen_u16(&pen, arch->elf_machine);
	pen_u32(&pen, EV_CURRENT);
	pen_word(&pen, layout->parts[PART_TEXT].address);
	pen_word(&pen, layout->parts[PART_PROGRAM_HEADERS].offset);
	pen_word(&pen, layout->parts[PART_SECTION_HEADERS].offset);
	pen_u32(&pen, arch->elf_flags);
	pen_u16(&pen, layout->class->file_header);
	pen_u16(&pen, layout->class->program_header);
	pen_u16(&pen, GENELF_SEGMENT_COUNT);
	pen_u16(&pen, layout->class->section_header);
	pen_u16(&pen, layout->section_count);
	pen_u16(&pen, layout->parts[PART_SHSTRTAB].section);
}

static inline void put_segment(struct pen *pen, uint32_t type, uint32_t flags,
			       const struct genelf_extent *extent)
{
	pen_u32(pen, type);
	if (pen->word_size == 8)
		pen_u32(pen, flags);
	pen_word(pen, extent->offset);
	pen_word(pen, extent->address);
	pen_word(pen, extent->address);
	pen_word(pen, extent->size);
	pen_word(pen, type == PT_NOTE ? 0 : extent->size); /* the note is not loaded */
	if (pen->word_size == 4)
		pen_u32(pen, flags);
	pen_word(pen, extent->alignment);
}

static void put_program_headers(struct pen pen, const struct genelf_extent *parts)
{
	/* Readers round a segment's address down to its alignment, so that is not a page. */
	struct genelf_extent tables = parts[PART_EH_FRAME];
	const struct genelf_extent code = {
		.size = parts[PART_TEXT].offset + parts[PART_TEXT].size,
		.alignment = 1,
	};

	tables.size += parts[PART_EH_FRAME_HDR].size;
	put_segment(&pen, PT_LOAD, PF_R | PF_X, &code);
	put_segment(&pen, PT_LOAD, PF_R, &tables);
	put_segment(&pen, PT_NOTE, PF_R, &parts[PART_NOTE]);
	put_segment(&pen, PT_GNU_EH_FRAME, PF_R, &parts[PART_EH_FRAME_HDR]);
}

static void put_symbols(struct pen pen, const struct genelf_layout *layout)
{
	const struct genelf_extent *text = &layout->parts[PART_TEXT];

	pen.at += layout->class->symbol;
	pen_u32(&pen, 1); /* the name's offset */
	if (pen.word_size == 4) {
		pen_word(&pen, text->address);
		pen_word(&pen, text->size);
	}
	pen_u8(&pen, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC));
	pen_u8(&pen, STV_DEFAULT);
	pen_u16(&pen, text->section);
	if (pen.word_size == 8) {
		pen_word(&pen, text->address);
		pen_word(&pen, text->size);
	}
}

static void put_note(struct pen pen)
{
	pen_u32(&pen, sizeof(ELF_NOTE_GNU));
	pen_u32(&pen, BUILD_ID_MAX);
	pen_u32(&pen, NT_GNU_BUILD_ID);
	pen_bytes(&pen, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
}

static void put_section_headers(struct pen pen, struct pen names,
				const struct genelf_layout *layout)
{
	pen.at += layout->class->section_header;
	names.at++;
	for (int i = 0; i < PART_COUNT; i++) {
		const struct genelf_part_kind *kind = &genelf_part_kinds[i];
		const struct genelf_extent *part = &layout->parts[i];
		bool symbols = i == PART_SYMTAB;

		if (!part->section)
			continue;
		pen_bytes(&names, kind->name, strlen(kind->name) + 1);
		pen_u32(&pen, part->name_offset);
		pen_u32(&pen, kind->type);
		pen_word(&pen, kind->flags);
		pen_word(&pen, part->address);
		pen_word(&pen, part->offset);
		pen_word(&pen, part->size);
		pen_u32(&pen, symbols ? layout->parts[PART_STRTAB].section : 0);
		pen_u32(&pen, symbols ? 1 : 0); /* the first symbol that is not local */
		pen_word(&pen, part->alignment);
		pen_word(&pen, symbols ? layout->class->symbol : 0);
	}
}

static struct pen pen_at(const struct buffer *out, const struct genelf_layout *layout,
			 enum genelf_part part)
{
	return (struct pen){out->data + layout->parts[part].offset, out->swap, layout->class->word};
}

void genelf_emit(const struct genelf_layout *layout, const struct genelf_function *function,
		 const struct genelf_contents *contents, struct buffer *out)
{
	const struct genelf_extent *parts = layout->parts;

	out->size = 0;
	out->swap = function->target.swap;
	buffer_reserve(out, layout->file_size);
	buffer_fill(out, 0, parts[PART_TEXT].offset);
	buffer_bytes(out, function->code.data, function->code.size);
	buffer_fill(out, 0, parts[PART_EH_FRAME].offset - out->size);
	eh_frame_place(function->eh_frame, &layout->tables,
		       parts[PART_EH_FRAME].address - parts[PART_TEXT].address, out);
	buffer_fill(out, 0, layout->file_size - out->size);

	put_file_header((struct pen){out->data, out->swap, layout->class->word}, layout,
			function->target.arch);
	put_program_headers(pen_at(out, layout, PART_PROGRAM_HEADERS), parts);
	put_symbols(pen_at(out, layout, PART_SYMTAB), layout);
	memcpy(out->data + parts[PART_STRTAB].offset + 1, function->name,
	       parts[PART_STRTAB].size - 1);
	for (int i = PART_DEBUG_LINE; i <= PART_DEBUG_ABBREV; i++) {
		struct pen pen = pen_at(out, layout, i);

		pen_bytes(&pen, contents->parts[i].data, contents->parts[i].size);
	}
	put_note(pen_at(out, layout, PART_NOTE));
	put_section_headers(pen_at(out, layout, PART_SECTION_HEADERS),
			    pen_at(out, layout, PART_SHSTRTAB), layout);
}
