/* A table in the Firefox Profiler's format. It is filled by rows, and written as one JSON array for
 * each column. */
#ifndef REPORT_EXPORT_FIREFOX_COLUMN_TABLE_H
#define REPORT_EXPORT_FIREFOX_COLUMN_TABLE_H

#include "report/export/firefox/array_writer.h"

#define CELL_NULL INT64_MIN /* in a cell of any form */

enum cell_form {
	CELL_NUMBER,
	CELL_BOOLEAN,
	CELL_MILLISECONDS, /* the cell holds nanoseconds, and is written in milliseconds */
};

struct column {
	const char *name; /* NULL ends a list of columns */
	unsigned cell;
	enum cell_form form;
	const char *constant; /* if set, the JSON text for every row; `cell` is then unused */
};

/* All zeros is an empty table. All rows have the same number of cells. */
struct column_table {
	struct buffer cells;
	size_t rows;
	/* If set, it supplies the cells instead of `cells`, on any thread. */
	int64_t (*cell_of)(const void *context, size_t row, unsigned cell);
	const void *context;
};

/* Adds a row of the given cells, and returns its index. */
#define column_table_add(table, ...)                                                               \
	column_table_add_row(table, (const int64_t[]){__VA_ARGS__},                                \
			     sizeof((const int64_t[]){__VA_ARGS__}))

static inline int64_t column_table_add_row(struct column_table *table, const int64_t *cells,
					   size_t size)
{
	buffer_bytes(&table->cells, cells, size);
	return (int64_t)table->rows++;
}

static inline int64_t *column_table_row(const struct column_table *table, size_t row, size_t width)
{
	return (int64_t *)(void *)table->cells.data + row * width;
}

/* Adds "length" and the columns to the open object. The table and the columns must last until the
 * writer is flushed. */
void column_table_write(struct array_writer *writer, const struct column_table *table,
			const struct column *columns);

void put_milliseconds(struct buffer *out, uint64_t nanoseconds);

#endif
