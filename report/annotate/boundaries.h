/* Where the instructions of a function begin, though there may be data among them. */
#ifndef REPORT_ANNOTATE_BOUNDARIES_H
#define REPORT_ANNOTATE_BOUNDARIES_H

#include "report/annotate/disassembler.h"
#include "report/annotate/versions.h"

enum boundary {
	BOUNDARY_UNKNOWN,
	BOUNDARY_START,
	BOUNDARY_INSIDE,
	BOUNDARY_DATA, /* the code reads it */
};

/* Gives an allocated `enum boundary` for each byte. Every sampled offset is a start; then comes
 * what the sampled instructions lead to, and last what the entry does. */
uint8_t *find_boundaries(struct disassembler *disassembler, const struct version *version,
			 struct span code, uint64_t address);

#endif
