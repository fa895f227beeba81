#include "report/export/firefox/column_table.h"

void put_milliseconds(struct buffer *out, uint64_t nanoseconds)
{
	put_number(out, nanoseconds / 1000000, 10, 0, ' ');
	buffer_text(out, ".");
	put_number(out, nanoseconds % 1000000, 10, 6, '0');
}

static void put_cell(struct buffer *out, int64_t value, enum cell_form form)
{
	if (value == CELL_NULL)
		buffer_text(out, "null");
	else if (form == CELL_MILLISECONDS)
		put_milliseconds(out, value);
	else if (form == CELL_BOOLEAN)
		buffer_text(out, value ? "true" : "false");
	else
		json_int(&(struct json){.out = out}, NULL, value);
	buffer_text(out, ",");
}

static void put_cells(const struct array_source *source, size_t first, size_t end,
		      struct buffer *out)
{
	const struct column_table *table = source->items;
	const struct column *column = source->format;
	size_t width = table->rows ? table->cells.size / table->rows / sizeof(int64_t) : 0;

	for (size_t row = first; row < end; row++)
		put_cell(out,
			 table->cell_of ? table->cell_of(table->context, row, column->cell)
					: column_table_row(table, row, width)[column->cell],
			 column->form);
}

static void put_constants(const struct array_source *source, size_t first, size_t end,
			  struct buffer *out)
{
	const char *constant = source->format;
	size_t done = strlen(constant) + 1, size = (end - first) * done;
	uint8_t *text = buffer_extend(out, size);

	if (!size)
		return;
	memcpy(text, constant, done);
	text[done - 1] = ',';
	for (; done < size; done *= 2)
		memcpy(text + done, text, min_u64(done, size - done));
}

void column_table_write(struct array_writer *writer, const struct column_table *table,
			const struct column *columns)
{
	enum {
		CELL_SIZE = 6
	};

	json_uint(&writer->json, "length", table->rows);
	for (const struct column *column = columns; column->name; column++) {
		struct array_source source = {put_cells, table, column, table->rows, CELL_SIZE};

		if (column->constant)
			source = (struct array_source){put_constants, NULL, column->constant,
						       table->rows, strlen(column->constant) + 1};
		array_writer_add(writer, column->name, source);
	}
}
