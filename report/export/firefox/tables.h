/* The tables of one thread: strings, resources, functions, symbols, frames, stacks and markers. */
#ifndef REPORT_EXPORT_FIREFOX_TABLES_H
#define REPORT_EXPORT_FIREFOX_TABLES_H

#include "report/export/firefox/grid.h"
#include "report/export/firefox/libs.h"

/* A frame of the stack that was added last. */
struct step {
	const struct place *place;
	int64_t stack;
};

/* All zeros but for `libs` is an empty set. */
struct thread_tables {
	struct libs *libs;
	ARRAY(const char *) strings;
	struct grid resources, functions, symbols, frames, stacks, markers;

	/* From what a row stands for to its index. */
	struct table string_rows, resource_rows, function_rows, symbol_rows, frame_rows, stack_rows;
	place_array chain;
	ARRAY(struct step) last; /* outermost first */
};

void thread_tables_deinit(struct thread_tables *tables);
/* Gives its row. Categories are numbered as tiers are. */
int64_t thread_tables_add_stack(struct thread_tables *tables, const struct profile_stack *stack);
/* `time` counts from the profile's start. */
void thread_tables_add_marker(struct thread_tables *tables, const struct compilation *compilation,
			      uint64_t time);
/* Appends them as members of the thread's object, each after a comma. */
struct error *thread_tables_write(const struct thread_tables *tables, struct export_job *job);

/* The JSON array that describes the markers. */
extern const char marker_schema[];

#endif
