#include "session/image/elf/debug_sections.h"

#include <zstd.h>

#include "base/cursor.h"
#include "os/job.h"
#include "session/image/elf/inflate.h"

enum {
	COMPRESS_ZSTD = 2,
	/* The most that zlib can shrink anything. */
	MAX_RATIO = 1032,
};

/* The sections from which lines, inlined calls and CFI are read, after the table of section
 * names. */
static const char *const wanted[] = {
	".shstrtab",	   ".debug_info",     ".debug_abbrev",	    ".debug_line",
	".debug_str",	   ".debug_line_str", ".debug_addr",	    ".debug_ranges",
	".debug_rnglists", ".debug_frame",    ".debug_str_offsets",
};

struct piece {
	struct span packed;
	uint32_t method; /* 0 if it is not compressed */
	uint8_t *out;
	size_t size;
	bool whole;
	struct job job;
};

struct headers {
	Elf64_Ehdr file;
	Elf64_Shdr none, sections[COUNT_OF(wanted)];
	char names[COUNT_OF(wanted)][sizeof(".debug_str_offsets")];
};

struct debug_sections {
	struct piece pieces[COUNT_OF(wanted)];
	uint8_t *bytes; /* the headers, then each piece */
	size_t size;
	Elf *elf;
};

static void unpack(void *context)
{
	struct piece *piece = context;
	struct span in = piece->packed;

	if (piece->method == ELFCOMPRESS_ZLIB) {
		piece->whole = inflate_exactly(in, piece->out, piece->size);
	} else if (piece->method == COMPRESS_ZSTD) {
		piece->whole =
			ZSTD_decompress(piece->out, piece->size, in.data, in.size) == piece->size;
	} else {
		piece->whole = memcpy(piece->out, in.data, in.size);
	}
}

/* Returns false for a section that is not understood. */
static bool find_piece(const struct elf_file *file, const char *name, struct piece *piece)
{
	struct elf_section section;

	if (!elf_find_section(file, name, &section))
		return true;
	struct cursor in = cursor_over(elf_section_bytes(file, &section), false);

	piece->size = section.header.sh_size;
	if (section.header.sh_flags & SHF_COMPRESSED) {
		Elf64_Chdr header;

		cursor_copy(&in, &header, sizeof(header));
		if (in.overran ||
		    (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != COMPRESS_ZSTD))
			return false;
		piece->method = header.ch_type;
		piece->size = header.ch_size;
	}
	piece->packed = cursor_bytes(&in, cursor_left(&in));
	return !strcmp(section.name, name) && piece->packed.size &&
	       piece->size / MAX_RATIO <= piece->packed.size;
}

static void lay_out(struct debug_sections *sections, const struct elf_file *file)
{
	struct headers headers = {0};
	size_t offset = sizeof(headers);

	gelf_getehdr(file->elf, &headers.file);
	headers.file.e_phoff = headers.file.e_phnum = 0;
	headers.file.e_shoff = offsetof(struct headers, none);
	headers.file.e_shentsize = sizeof(Elf64_Shdr);
	headers.file.e_shnum = 1 + COUNT_OF(wanted);
	headers.file.e_shstrndx = 1;
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		struct piece *piece = &sections->pieces[i];

		memcpy(headers.names[i], wanted[i], strlen(wanted[i]));
		headers.sections[i] = (Elf64_Shdr){
			.sh_name = i * sizeof(*headers.names),
			.sh_type = piece->size ? SHT_PROGBITS : SHT_NOBITS,
			.sh_offset = offset,
			.sh_size = piece->size,
		};
		piece->out = sections->bytes + offset;
		offset += piece->size;
	}
	headers.sections[0] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
					   .sh_offset = offsetof(struct headers, names),
					   .sh_size = sizeof(headers.names)};
	memcpy(sections->bytes, &headers, sizeof(headers));
}

struct debug_sections *debug_sections_create(const struct elf_file *file)
{
	struct debug_sections *sections = allocate(1, sizeof(*sections));
	bool understood = gelf_getclass(file->elf) == ELFCLASS64 && !file->swap, packed = false;

	sections->size = sizeof(struct headers);
	for (size_t i = 1; understood && i < COUNT_OF(wanted); i++) {
		understood = find_piece(file, wanted[i], &sections->pieces[i]);
		packed |= sections->pieces[i].method;
		sections->size += sections->pieces[i].size;
	}
	/* The sizes come from the file and are not yet checked, so a failed allocation is not
	 * fatal. */
	sections->bytes = understood && packed ? try_allocate_large(sections->size + 1) : NULL;
	if (!sections->bytes) {
		free(sections);
		return NULL;
	}
	/* libdw does not check that a string inside an entry ends. */
	sections->bytes[sections->size] = 0;
	lay_out(sections, file);
	for (size_t i = 1; i < COUNT_OF(wanted); i++) {
		if (sections->pieces[i].size)
			job_start(&sections->pieces[i].job, unpack, &sections->pieces[i]);
	}
	return sections;
}

void debug_sections_destroy(struct debug_sections *sections)
{
	if (!sections)
		return;
	for (size_t i = COUNT_OF(wanted); i--;)
		job_abandon(&sections->pieces[i].job);
	elf_end(sections->elf);
	free(sections->bytes);
	free(sections);
}

Elf *debug_sections_await(struct debug_sections *sections)
{
	bool whole = true;

	/* Start with the last piece, because the other threads start with the first. */
	for (size_t i = COUNT_OF(wanted); i--;) {
		job_await(&sections->pieces[i].job);
		whole &= sections->pieces[i].whole || !sections->pieces[i].size;
	}
	if (whole && !sections->elf)
		sections->elf = elf_memory((char *)sections->bytes, sections->size);
	return sections->elf;
}
