/* One ELF file, mapped or read into memory. It holds no file descriptor. */
#ifndef SESSION_IMAGE_ELF_ELF_FILE_H
#define SESSION_IMAGE_ELF_ELF_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/buffer.h"
#include "base/error.h"

struct elf_load {
	uint64_t offset, address, size;
};

struct elf_file {
	char *path;
	Elf *elf;
	struct span bytes;
	struct span build_id; /* at its full length; empty if there is none */
	uint16_t machine;
	bool swap;
	bool is_attached;  /* it is the copy in the recording, which may lack sections */
	bool is_displaced; /* it is that copy, or was opened through /proc, not at its path */
	ARRAY(struct elf_load) loads;

	void *memory; /* the bytes, unless libelf has mapped them */
	Dwarf *dwarf;
	struct debug_sections *unpacked;
	uint8_t *line_tables; /* the copy of .debug_line that line_tables.h may make */
	bool dwarf_expected, dwarf_tried;
};

/* Small files are read, not mapped, as there may be more of them than a process can map. */
struct error *elf_file_open(const char *path, struct elf_file **file);
/* The same for an open descriptor, which is not closed. */
struct error *elf_file_of(int fd, const char *path, struct elf_file **file);
/* Takes ownership of the buffer's bytes, even if it fails. */
struct error *elf_file_adopt(const char *name, struct buffer *bytes, struct elf_file **file);
void elf_file_destroy(struct elf_file *file);

/* The GNU build id, which lasts as long as `elf`; empty if there is none. */
struct span elf_build_id(Elf *elf);

/* Lets its pages leave resident memory, if it is mapped. */
void elf_file_release(const struct elf_file *file);

struct elf_section {
	Elf_Scn *scn;
	GElf_Shdr header;
	const char *name;
};

/* Moves to the next section. Start with a `section` of all zeros. */
bool elf_next_section(const struct elf_file *file, struct elf_section *section);
/* Finds a section that has contents. ".debug_x" also finds the compressed ".zdebug_x". */
bool elf_find_section(const struct elf_file *file, const char *name, struct elf_section *section);
bool elf_has_section(const struct elf_file *file, const char *name);
/* Finds the loaded section that holds an address. */
bool elf_section_at(const struct elf_file *file, uint64_t address, struct elf_section *section);
/* The section's bytes as they are in the file; empty if they are missing. */
struct span elf_section_bytes(const struct elf_file *file, const struct elf_section *section);
struct span elf_named_bytes(const struct elf_file *file, const char *name);
/* A string table up to its last terminator. */
struct span elf_strings(const struct elf_file *file, size_t section_index);

bool elf_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* Returns the PT_LOAD segment that holds `size` bytes at `address`, and sets `start` to its
 * address. Returns an empty span if there is none. */
struct span elf_segment_at(const struct elf_file *file, uint64_t address, size_t size,
			   uint64_t *start);
bool elf_read(const struct elf_file *file, uint64_t address, void *out, size_t size);
bool elf_eh_frame_hdr(const struct elf_file *file, uint64_t *address);

/* Starts to decompress the debug sections in the background. */
void elf_expect_dwarf(struct elf_file *file);
/* Whether a compressed debug section is damaged. libdw would skip it silently. */
bool elf_dwarf_is_damaged(struct elf_file *file);
/* NULL if there is none. */
Dwarf *elf_dwarf(struct elf_file *file);
/* Hides the bytes after the last NUL of each string section, since libdw 0.188 would read
 * such a string past the section's end. elf_dwarf() has done this for its result. */
void elf_trim_dwarf_strings(Dwarf *dwarf);

#endif
