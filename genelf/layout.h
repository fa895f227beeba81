/* Where everything goes in a function's DSO. docs/reference/dsos.md has the picture. */
#ifndef GENELF_LAYOUT_H
#define GENELF_LAYOUT_H

#include "cfi/eh_frame/normal_form.h"
#include "genelf/genelf.h"

/* The parts of the file after its ELF header, in order. */
enum genelf_part {
	PART_TEXT,
	PART_EH_FRAME,
	PART_EH_FRAME_HDR,
	PART_PROGRAM_HEADERS,
	PART_SYMTAB,
	PART_STRTAB,
	PART_DEBUG_LINE,
	PART_DEBUG_INFO,
	PART_DEBUG_RANGES,
	PART_DEBUG_ARANGES,
	PART_KIND,
	/* The build id is a hash of all the bytes before this part. */
	PART_DEBUG_ABBREV,
	PART_NOTE,
	PART_SHSTRTAB,
	PART_SECTION_HEADERS,
	PART_COUNT,
};

struct genelf_part_kind {
	const char *name; /* NULL in a part that is not a section */
	uint32_t type, flags;
	uint8_t alignment; /* 0: a word */
	bool optional;	   /* left out when it is empty */
};

extern const struct genelf_part_kind genelf_part_kinds[PART_COUNT];

/* The sizes of ELF's structures in one class. */
struct genelf_class {
	uint8_t word, file_header, program_header, section_header, symbol;
};

enum {
	GENELF_SEGMENT_COUNT = 4,
	GENELF_LOCAL_SYMBOLS = 2,    /* the null symbol and .eh_frame's; the function's follows */
	GENELF_BUILD_ID_OFFSET = 16, /* in the note */
};

struct genelf_layout {
	const struct genelf_class *class;
	struct genelf_extent {
		uint64_t offset, size;
		uint64_t address; /* in the ELF file; 0 if it is not loaded */
		uint8_t alignment;
		uint8_t section;     /* its index; 0 if it has none */
		uint8_t name_offset; /* in .shstrtab */
	} parts[PART_COUNT];
	unsigned section_count;
	uint64_t file_size;
	uint64_t code_address; /* in the process */
	struct eh_frame_shape tables;
};

/* The contents of the parts that are encoded before the plan is made: DWARF and the kind. */
struct genelf_contents {
	struct span parts[PART_COUNT];
};

/* A pure function, which takes any input; only the check refuses. */
struct genelf_layout genelf_plan(const struct genelf_function *function,
				 const struct genelf_contents *contents);
/* Returns NULL, or a constant phrase that says what is wrong. */
const char *genelf_check(const struct genelf_layout *layout);
/* Follows a checked plan, and replaces what `out` held. The build id is left as zeros. */
void genelf_emit(const struct genelf_layout *layout, const struct genelf_function *function,
		 const struct genelf_contents *contents, struct buffer *out);

#endif
