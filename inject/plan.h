/* What inject will write. It goes through the recording once to fill this in (survey.c), gives the
 * unwind tables their addresses (layout.c), and writes the DSOs (dsos.c) and the new recording
 * (rewrite.c).
 *
 * Moments are counted in mappings: moment N lasts from the session's Nth mapping to the next. */
#ifndef INJECT_PLAN_H
#define INJECT_PLAN_H

#include "base/output_file.h"
#include "inject/inject.h"
#include "session/catalog.h"

#define FOREVER UINT64_MAX

/* Addresses that must stay readable from one moment to another. */
struct claim {
	uint64_t start, end;
	uint64_t first, last;
};

enum tables_place {
	TABLES_UNMAPPED, /* there are none, or there is no room: the mapping has the code alone */
	TABLES_ADJACENT,
	TABLES_DISTANT,
};

/* A function's file. */
struct dso {
	const struct jit_code *code;
	struct claim claim; /* of its code; `last` is 0 unless the recording needs it */
	bool cramped;	    /* a file lies behind its code, or another function inside it */
	enum tables_place place;
	uint64_t tables; /* the address of .eh_frame, where they are mapped */
	struct build_id id;
	bool created; /* this run made the file, and replaced none */

	/* The part of the code that was last checked for covers, and the process's state then. */
	struct range checked;
	uint64_t checked_state;
};

/* A mapping record to add: a function's own, or one that restores it after another covered it. */
struct insertion {
	struct range range;	      /* of the code; empty for distant tables alone */
	const struct mapping *behind; /* gives the time, the process and the place in the file */
};

struct removal {
	uint64_t offset, size;
};

struct plan {
	struct session *session;
	const struct inject_options *options;
	const char *dso_folder; /* absolute; NULL for each dump's own */
	ARRAY(struct dso) dsos; /* by the id of their code */
	ARRAY(struct insertion) insertions;
	ARRAY(struct removal) markers;
	ARRAY(const struct mapping *) mappings; /* all but the kernel's and the functions' */
	ARRAY(struct claim) strays;		/* sampled code that no dump describes */
	uint64_t data_end;			/* of the last whole record */
};

struct error *plan_survey(struct plan *plan);
void plan_layout(struct plan *plan);
struct error *plan_write_dsos(struct plan *plan);
/* Removes the files that plan_write_dsos created. */
void plan_remove_dsos(const struct plan *plan);
struct error *plan_write_recording(struct plan *plan, struct output_file *out);

static inline struct dso *plan_dso(const struct plan *plan, const struct mapping *function)
{
	return &plan->dsos.items[function->code->id];
}

static inline bool plan_writes(const struct plan *plan, const struct dso *dso)
{
	return dso->claim.last || plan->options->all;
}

static inline const char *plan_folder(const struct plan *plan, const struct dso *dso)
{
	return plan->dso_folder ? plan->dso_folder : dso->code->source->folder;
}

/* Valid until `scratch` changes. */
static inline const char *plan_path(const struct plan *plan, const struct dso *dso,
				    struct buffer *scratch)
{
	scratch->size = 0;
	jit_code_path(dso->code, plan_folder(plan, dso), scratch);
	return (const char *)scratch->data;
}

/* How many bytes of tables a reader must find mapped. An empty table is never looked at. */
static inline uint64_t dso_tables_size(const struct dso *dso)
{
	struct span eh_frame = jit_function_eh_frame(dso->code->function);

	return eh_frame.size ? genelf_tables_size(eh_frame) : 0;
}

static inline uint64_t dso_adjacent_distance(const struct dso *dso)
{
	return genelf_adjacent_distance(dso->claim.start, dso->claim.end - dso->claim.start);
}

/* Where adjacent tables would end; the end of the code if there are none. */
static inline uint64_t dso_adjacent_end(const struct dso *dso)
{
	uint64_t size = dso_tables_size(dso);

	return size ? dso->claim.start + dso_adjacent_distance(dso) + size : dso->claim.end;
}

#endif
