/* Joins the listings of a version's pieces: its parts, and its code between one patch and the next.
 */
#ifndef REPORT_ANNOTATE_PIECES_H
#define REPORT_ANNOTATE_PIECES_H

#include "report/annotate/annotation.h"

/* The lines of one part. All zeros is empty. */
struct merged_lines {
	ARRAY(struct merged_line) lines;
	struct span code;	 /* that of the first piece */
	uint64_t address;	 /* of the first piece */
	struct interner by_text; /* from an address, referent and bytes to the index of the line */
	struct table by_address; /* to the index of the first piece's line that covers it */
};

/* Adds a piece's lines, whose code is `code`. `patches` is how many patches the piece has had. The
 * first piece gives the source lines and must be whole. Of the others, only the instructions that
 * differ are added; the weights of the rest are summed. */
void merged_lines_add(struct merged_lines *merged, const struct annotation *piece, struct span code,
		      uint32_t patches);
/* Appends the lines to `out` by address, and the forms of one instruction by age. Frees `merged`.
 */
void merged_lines_finish(struct merged_lines *merged, struct annotation *out);

#endif
