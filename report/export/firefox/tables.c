#include "report/export/firefox/tables.h"

#include "base/text.h"

/* The indexes of the cells that are read back after a row is added. */
enum {
	FUNCTION_FILE = 3,
	FUNCTION_WIDTH
};

enum {
	FRAME_TIER = 2,
	FRAME_WIDTH = 6
};

enum {
	STACK_PREFIX,
	STACK_FRAME,
	STACK_TIER
};

void thread_tables_deinit(struct thread_tables *tables)
{
	struct column_table *owned[] = {&tables->resources, &tables->functions, &tables->symbols,
					&tables->frames};
	struct table *indexes[] = {&tables->string_rows,   &tables->resource_rows,
				   &tables->function_rows, &tables->symbol_rows,
				   &tables->stack_rows,	   &tables->file_rows};

	for (size_t i = 0; i < COUNT_OF(owned); i++)
		buffer_deinit(&owned[i]->cells);
	for (size_t i = 0; i < COUNT_OF(indexes); i++)
		table_deinit(indexes[i]);
	markers_deinit(&tables->markers);
	free(tables->stacks.items);
	free(tables->strings.items);
	free(tables->new_calls.items);
}

/* `text` must outlive the tables. Strings are looked up by pointer, so an equal string elsewhere in
 * memory gets a second row, which is harmless. */
static int64_t string_row(struct thread_tables *tables, const char *text)
{
	int64_t row = index_get(&tables->string_rows, (uintptr_t)text, 0);

	if (row >= 0)
		return row;
	array_push(&tables->strings, text);
	return index_put(&tables->string_rows, (uintptr_t)text, 0, tables->strings.count - 1);
}

/* The same for a file's name, which gets one row however many copies of it there are. */
static int64_t file_row(struct thread_tables *tables, const char *file)
{
	int64_t row = index_get(&tables->file_rows, (uintptr_t)file, 0);

	if (row >= 0)
		return row;
	row = string_row(tables, intern_string(&tables->libs->frames->names, file));
	return index_put(&tables->file_rows, (uintptr_t)file, 0, row);
}

static int64_t resource_row(struct thread_tables *tables, const struct lib *lib)
{
	int64_t row = lib ? index_get(&tables->resource_rows, lib->index, 0) : -1;

	if (row >= 0 || !lib)
		return row;
	int64_t name = string_row(tables, lib->name);

	return index_put(&tables->resource_rows, lib->index, 0,
			 column_table_add(&tables->resources, lib->index, name));
}

static int64_t symbol_row(struct thread_tables *tables, struct source_frame *real,
			  const struct lib_position *at)
{
	if (at->symbol_address < 0)
		return CELL_NULL;
	int64_t row = index_get(&tables->symbol_rows, at->lib->index, at->symbol_address);

	if (row >= 0)
		return row;
	int64_t name = string_row(tables, export_function(real));

	row = column_table_add(&tables->symbols, at->lib->index, at->symbol_address, name,
			       at->symbol_size);
	return index_put(&tables->symbol_rows, at->lib->index, at->symbol_address, row);
}

static int64_t function_row(struct thread_tables *tables, struct source_frame *frame,
			    const struct lib_position *at, int64_t file)
{
	const char *name = export_function(frame);
	int64_t row = index_get(&tables->function_rows, (uintptr_t)name, (uintptr_t)at->lib);

	if (row < 0) {
		int64_t string = string_row(tables, name), resource = resource_row(tables, at->lib);
		bool is_script = at->generated && source_frame_tier(frame) != TIER_STUB;

		row = column_table_add(&tables->functions, string, is_script, resource, CELL_NULL);
		index_put(&tables->function_rows, (uintptr_t)name, (uintptr_t)at->lib, row);
	}
	int64_t *cells = column_table_row(&tables->functions, row, FUNCTION_WIDTH);

	if (cells[FUNCTION_FILE] == CELL_NULL)
		cells[FUNCTION_FILE] = file;
	return row;
}

/* The format gives each function one file, so a line in any other file is left out. */
static int64_t add_frame(struct thread_tables *tables, struct source_frame *frame,
			 struct source_frame *real, const struct lib_position *at)
{
	const struct source_location *source = source_frame_line(frame);
	int64_t file = source ? file_row(tables, source->file) : CELL_NULL;
	int64_t function = function_row(tables, frame, at, file);
	int64_t symbol = symbol_row(tables, real, at);
	bool has_line = source && source->line &&
			column_table_row(&tables->functions, function,
					 FUNCTION_WIDTH)[FUNCTION_FILE] == file;

	return column_table_add(&tables->frames, at->address, real - frame,
				source_frame_tier(frame), function, symbol,
				has_line ? source->line : CELL_NULL);
}

static int64_t frame_row(struct thread_tables *tables, struct source_frame *frame)
{
	struct source_frame *real = frame;

	while (tables->frame_rows->count <= frame->id)
		array_push(tables->frame_rows, (struct frame_row){0});
	struct frame_row *known = &tables->frame_rows->items[frame->id];

	if (known->thread == tables->number)
		return known->row;
	while (real->inlined)
		real++;
	struct lib_position at = libs_locate(tables->libs, real);

	*known = (struct frame_row){tables->number, add_frame(tables, frame, real, &at)};
	return known->row;
}

/* `prefix` is as in struct stack_row, and so is the result. */
static uint32_t row_below(struct thread_tables *tables, uint32_t prefix, struct source_frame *frame)
{
	struct stack_row wanted = {prefix, frame_row(tables, frame)};

	/* Most rows directly follow their caller's, so `stack_rows` leaves those out. */
	if (tables->merges_stacks && prefix < tables->stacks.count) {
		struct stack_row next = tables->stacks.items[prefix];

		if (next.prefix == prefix && next.frame == wanted.frame)
			return prefix + 1;
		int64_t row = index_get(&tables->stack_rows, prefix, wanted.frame);

		if (row >= 0)
			return row + 1;
		index_put(&tables->stack_rows, prefix, wanted.frame, tables->stacks.count);
	}
	array_push(&tables->stacks, wanted);
	return tables->stacks.count;
}

static int64_t stack_cell(const void *context, size_t row, unsigned cell)
{
	const struct thread_tables *tables = context;
	struct stack_row stack = tables->stacks.items[row];

	if (cell == STACK_PREFIX)
		return stack.prefix ? stack.prefix - 1 : CELL_NULL;
	return cell == STACK_FRAME
		       ? stack.frame
		       : column_table_row(&tables->frames, stack.frame, FRAME_WIDTH)[FRAME_TIER];
}

static uint32_t row_of_call(struct thread_tables *tables, const struct call *call)
{
	for (; call->depth && !tables->call_rows[call->id]; call = call->caller)
		array_push(&tables->new_calls, call);
	uint32_t row = tables->call_rows[call->id];

	while (tables->new_calls.count) {
		call = tables->new_calls.items[--tables->new_calls.count];
		row = tables->call_rows[call->id] = row_below(tables, row, call->frame);
	}
	return row;
}

int64_t thread_tables_add_stack(struct thread_tables *tables, const struct profile_stack *stack)
{
	struct source_frame_list leaves;
	uint32_t row = row_of_call(tables, export_split(tables->libs->frames, stack, &leaves));

	for (size_t i = leaves.count; i--;)
		row = row_below(tables, row, &leaves.items[i]);
	return row - 1;
}

static void add_marker_strings(struct thread_tables *tables)
{
	struct markers *markers = &tables->markers;

	for (size_t i = 0; i < markers->events.count; i++)
		markers->events.items[i].title_row =
			string_row(tables, markers->events.items[i].title);
	if (!markers->list.count)
		return;
	markers->title_row = string_row(tables, MARKER_TITLE);
	markers->first_name_row = (int64_t)tables->strings.count;
	for (size_t i = 0; i < markers->list.count; i++)
		array_push(&tables->strings, markers->list.items[i].name);
}

static void put_strings(const struct array_source *source, size_t first, size_t end,
			struct buffer *out)
{
	const char *const *strings = source->items;

	for (size_t i = first; i < end; i++) {
		text_quote_json(out, strings[i]);
		buffer_text(out, ",");
	}
}

static const struct column resource_columns[] = {
	{"lib", .cell = 0},
	{"name", .cell = 1},
	{"host", .constant = "null"},
	{"type", .constant = "1"}, /* 1 means a library */
	{0},
};

static const struct column function_columns[] = {
	{"name", .cell = 0},
	{"isJS", .cell = 1, .form = CELL_BOOLEAN},
	{"relevantForJS", .constant = "false"},
	{"resource", .cell = 2},
	{"fileName", .cell = FUNCTION_FILE},
	{"lineNumber", .constant = "null"},
	{"columnNumber", .constant = "null"},
	{0},
};

static const struct column symbol_columns[] = {
	{"libIndex", .cell = 0},
	{"address", .cell = 1},
	{"name", .cell = 2},
	{"functionSize", .cell = 3},
	{0},
};

static const struct column frame_columns[] = {
	{"address", .cell = 0},
	{"inlineDepth", .cell = 1},
	{"category", .cell = FRAME_TIER},
	{"subcategory", .constant = "0"},
	{"func", .cell = 3},
	{"nativeSymbol", .cell = 4},
	{"innerWindowID", .constant = "0"},
	{"implementation", .constant = "null"},
	{"line", .cell = 5},
	{"column", .constant = "null"},
	{0},
};

static const struct column stack_columns[] = {
	{"prefix", .cell = STACK_PREFIX},
	{"frame", .cell = STACK_FRAME},
	{"category", .cell = STACK_TIER},
	{"subcategory", .constant = "0"},
	{0},
};

struct error *thread_tables_write(struct thread_tables *tables, struct array_writer *writer)
{
	enum {
		STRING_SIZE = 64
	};
	const struct column_table stacks = {
		.rows = tables->stacks.count, .cell_of = stack_cell, .context = tables};
	const struct {
		const char *name;
		const struct column_table *table;
		const struct column *columns;
	} parts[] = {
		{"resourceTable", &tables->resources, resource_columns},
		{"funcTable", &tables->functions, function_columns},
		{"nativeSymbols", &tables->symbols, symbol_columns},
		{"frameTable", &tables->frames, frame_columns},
		{"stackTable", &stacks, stack_columns},
	};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		json_open(&writer->json, parts[i].name, '{');
		column_table_write(writer, parts[i].table, parts[i].columns);
		json_close(&writer->json, '}');
	}
	add_marker_strings(tables);
	markers_write(&tables->markers, writer);
	array_writer_add(writer, "stringArray",
			 (struct array_source){put_strings, tables->strings.items, NULL,
					       tables->strings.count, STRING_SIZE});
	return array_writer_flush(writer);
}
