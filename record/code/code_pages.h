/* Copies of the pages that hold a process's generated code. They are kept in the recorder's memory,
 * for a function that is sampled or named only after its process has ended. */
#ifndef RECORD_CODE_CODE_PAGES_H
#define RECORD_CODE_CODE_PAGES_H

#include <sys/types.h>

#include "base/buffer.h"
#include "base/table.h"
#include "session/space/range_map.h"

/* To initialise it, set the first two fields and zero the rest. */
struct code_pages {
	pid_t pid;
	size_t *total_size; /* of the pages of all processes, which is bounded */

	pid_t tid;		  /* a thread that was sampled lately, or 0 */
	uint64_t now;		  /* a page is read at most once for each value of this */
	struct range_map regions; /* executable memory with no file behind it */
	struct table by_number;
	size_t size;
};

/* What is known of a range of addresses. */
struct code_history {
	bool is_sampled;
	bool was_read_after_sample; /* so the copy has the code that ran */
	uint64_t replaced_at;	    /* when sampled code was last found overwritten, or 0 */
};

void code_pages_deinit(struct code_pages *pages);
void code_pages_set_region(struct code_pages *pages, uint64_t start, uint64_t end, bool is_code,
			   bool is_shared);
bool code_pages_hold(const struct code_pages *pages, uint64_t address);
bool code_pages_are_shared(const struct code_pages *pages, uint64_t address);

void code_pages_note_sample(struct code_pages *pages, uint64_t address);
/* Reads the pages of a function. Returns false if the process has ended or cannot be traced. */
bool code_pages_read(struct code_pages *pages, uint64_t start, uint64_t end);
/* Reads the pages around a sampled address, whose function's extent is not known yet. */
void code_pages_read_around(struct code_pages *pages, uint64_t address);

/* These replace the contents of `out`, and leave it empty if any byte is missing. */
void code_pages_get_live(struct code_pages *pages, uint64_t start, uint64_t end,
			 struct buffer *out);
void code_pages_get_copy(const struct code_pages *pages, uint64_t start, uint64_t end,
			 struct buffer *out);

struct code_history code_pages_history(const struct code_pages *pages, uint64_t start,
				       uint64_t end);
/* Whether `after` is other code than `before`, and not the same code with patches. */
bool is_other_code(const uint8_t *before, const uint8_t *after, size_t size);

#endif
