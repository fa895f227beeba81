/* Pairs the calls and returns among traced branches. A row is written when its function ends. */
#ifndef REPORT_EXPORT_SQLITE_CALLS_H
#define REPORT_EXPORT_SQLITE_CALLS_H

#include "report/export/sqlite/code.h"

/* All zeros but for the first field is an empty set. */
struct call_rows {
	struct code_rows *code;
	struct table by_thread;
	ARRAY(struct open_calls *) threads;
};

void call_rows_deinit(struct call_rows *rows);
void call_rows_add_types(struct database *database);

/* Takes a branch whose row in `samples` will have this id. Gives the path of the function that it
 * is in. */
uint64_t call_rows_take(struct call_rows *rows, const struct sample *sample,
			const struct thread *thread, uint64_t id);
/* Writes the calls that have not returned. */
void call_rows_finish(struct call_rows *rows);

#endif
