/* Builds the lines for one version of a function: its instructions with their weights, and source
 * lines between them. Strings are not escaped; whoever prints one must escape it. */
#ifndef REPORT_ANNOTATE_ANNOTATION_H
#define REPORT_ANNOTATE_ANNOTATION_H

#include "report/annotate/disassembler.h"
#include "report/annotate/versions.h"
#include "report/source/source_files.h"

enum line_kind {
	LINE_SOURCE,
	LINE_INSTRUCTION,
	LINE_DATA,
	LINE_NO_CODE, /* a sampled address whose instruction cannot be read */
};

struct annotation_line {
	enum line_kind kind;
	uint64_t address;
	struct weight weight;
	/* For an instruction, the innermost location; its file is NULL if unknown. */
	struct source_location source;

	unsigned depth;	  /* for a source line, how deeply it is inlined */
	const char *text; /* the source line's text, or "" */

	struct span bytes;
	const char *mnemonic, *operands;
	enum flow flow;
	enum reference reference;
	uint64_t referent;
	const char *referent_name; /* NULL if not known */
	uint64_t referent_offset;
	bool referent_is_part; /* the offset is then from the start of that part */

	bool is_patched;  /* it is not as it was compiled */
	bool starts_part; /* of a split function */
};

struct annotation {
	const struct version *version;
	/* The address of the first byte: an ELF address in a file, and otherwise the process
	 * address at which the code was loaded. */
	uint64_t address;
	const char
		*why_no_code; /* the reason and remedy if the lines are LINE_NO_CODE; else NULL */
	ARRAY(struct annotation_line) lines;
	struct arena arena;
};

/* The state that several annotations share. */
struct annotator {
	struct session *session;
	struct disassembler *disassembler;
	struct source_files files;
};

/* Release the annotator even on failure. */
struct error *annotator_init(struct annotator *annotator, struct session *session,
			     enum syntax syntax, const struct source_search *search);
void annotator_deinit(struct annotator *annotator);

/* Call versions_sort() first. `version` must outlive the annotation. */
void annotation_init(struct annotation *annotation, struct annotator *annotator,
		     const struct version *version);
void annotation_deinit(struct annotation *annotation);

#endif
