/* Writes the rows of DSOs, symbols, call paths, JIT code and its events. Each is written once, when
 * it is first needed. */
#ifndef REPORT_EXPORT_SQLITE_CODE_H
#define REPORT_EXPORT_SQLITE_CODE_H

#include "report/export/sqlite/tasks.h"
#include "report/frames/source_frames.h"

/* The parent of every outermost frame. */
#define ROOT_PATH 1

/* The ids of an address's DSO and symbol, and its offset in the symbol. All zeros where nothing is
 * mapped. */
struct site {
	uint64_t dso, symbol, offset;
};

/* Set the first three fields, and leave the rest zero. */
struct code_rows {
	struct database *database;
	struct source_frames *frames;
	struct task_rows *tasks;
	struct table dsos, paths, codes, lined;
	struct interner dso_names, symbols, files;
	ARRAY(struct site) sites; /* by source_frame.id; `symbol` is 0 until it is known */
	struct buffer key;
	struct arena arena;
};

/* Writes the rows that every database has. */
void code_rows_begin(struct code_rows *rows);
void code_rows_deinit(struct code_rows *rows);

struct site code_rows_site(struct code_rows *rows, struct source_frame *frame);
/* Returns the id of the call path that extends `parent` by one source frame. */
uint64_t code_rows_step(struct code_rows *rows, uint64_t parent, struct source_frame *frame,
			uint64_t address);
/* The same for a physical frame, with all its inlined calls. */
uint64_t code_rows_path(struct code_rows *rows, uint64_t parent, const struct frame *frame,
			uint64_t address);
/* `mapping` is that of a JIT function, or of its injected DSO. */
void code_rows_add_jit(struct code_rows *rows, const struct mapping *mapping);
void code_rows_add_event(struct code_rows *rows, const struct jit_event *event);

#endif
