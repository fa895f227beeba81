/* The stacks of one event or group -> sorted rows, one for each distinct value of the sort keys. */
#ifndef REPORT_HISTOGRAM_H
#define REPORT_HISTOGRAM_H

#include "report/profile.h"

enum sort_key {
	SORT_COMM,
	SORT_PID, /* as in perf, a thread */
	SORT_TID,
	SORT_TGID,
	SORT_CPU,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_SRCLINE,
	SORT_FUNCTION, /* a source function, with all its compiled versions and inlined copies */
	SORT_TIER,
	SORT_KEY_COUNT,
};

struct histogram_options {
	enum sort_key keys[SORT_KEY_COUNT]; /* none twice */
	size_t key_count;
	bool children;	    /* a sample also counts for each caller's row, once */
	bool paths;	    /* rows remember their stacks, for call trees */
	bool callers_first; /* paths lead from callers to callees */
};

/* The part of a row's key that comes from the code. Whatever is not sorted by is zero. */
struct location {
	const char *dso;
	const char *function;
	uint64_t position; /* where the function is not known */
	const char *line;  /* escaped */
	const char *source_function;
	uint16_t kernel, inlined;
	uint32_t tier;
};

/* A stack from one of its places on, in the histogram's direction. */
struct path {
	uint32_t stack; /* an index among the event's */
	uint32_t skipped;
};

/* What one event adds to a row. */
struct share {
	struct weight self;
	uint64_t period; /* with children, if they count */
};

struct row {
	const struct task *task;
	const struct location *location;
	ARRAY(struct path) paths; /* the leader's */

	size_t longest_path;
	const struct profile_stack *last_stack;
	struct share shares[]; /* by member */
};

struct histogram {
	struct profile *profile;
	const struct event_profile *event; /* the leader, which the other members follow */
	size_t members;
	const struct histogram_options *options;
	ARRAY(struct row *) rows; /* the heaviest first */

	const struct location **location_by_place;
	struct table row_by_key;
	struct interner keys;
	struct buffer scratch;
	struct arena arena;
};

bool histogram_sorts_by(const struct histogram_options *options, enum sort_key key);
/* What a profile must tell apart for these options. */
struct profile_options histogram_needs(const struct histogram_options *options);

/* The profile and the options must outlive the histogram. */
void histogram_init(struct histogram *histogram, struct profile *profile,
		    const struct event_profile *event, size_t members,
		    const struct histogram_options *options);
void histogram_deinit(struct histogram *histogram);

static inline const struct profile_stack *path_stack(const struct histogram *histogram,
						     struct path path)
{
	return histogram->event->stacks.items[path.stack];
}

static inline struct place *place_in_order(const struct histogram *histogram,
					   const struct profile_stack *stack, size_t index)
{
	return stack->places[histogram->options->callers_first ? stack->depth - 1 - index : index];
}

/* The place at which a path begins, or NULL if nothing is left of it. */
static inline struct place *path_head(const struct histogram *histogram, struct path path)
{
	const struct profile_stack *stack = path_stack(histogram, path);

	return path.skipped < stack->depth ? place_in_order(histogram, stack, path.skipped) : NULL;
}

#endif
