/* The tables and views: those of perf's export, then our own. docs/reference/sqlite.md describes
 * them. */
#ifndef REPORT_EXPORT_SQLITE_SCHEMA_H
#define REPORT_EXPORT_SQLITE_SCHEMA_H

#include <stdbool.h>

/* Stored in `PRAGMA user_version`. Raise it when a query that worked may stop working. */
#define SCHEMA_VERSION 1

enum table_id {
	TABLE_EVENTS,
	TABLE_MACHINES,
	TABLE_THREADS,
	TABLE_COMMS,
	TABLE_COMM_THREADS,
	TABLE_DSOS,
	TABLE_SYMBOLS,
	TABLE_BRANCH_TYPES,
	TABLE_SAMPLES,
	TABLE_CALL_PATHS,
	TABLE_CALLS,
	TABLE_SWITCHES,

	TABLE_TIERS,
	TABLE_SYMBOL_TIERS,
	TABLE_FILES,
	TABLE_PATH_LINES,
	TABLE_JIT_CODE,
	TABLE_JIT_LINES,
	TABLE_JIT_EVENTS,
	TABLE_COUNT,
};

struct table_schema {
	const char *name;
	const char *columns; /* the columns after `id`; commas may only separate them */
	/* The values of those columns in row 0; NULL if there is no such row. */
	const char *unknown;
	const char *view;    /* the query of NAME_view, or NULL */
	const char *indexes; /* statements to run once the table is filled, or NULL */
	bool only_with_rows;
};

extern const struct table_schema schema[TABLE_COUNT];

#endif
