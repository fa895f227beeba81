#include "report/export/sqlite/code.h"

#include "report/export/common/stacks.h"
#include "report/frames/tier.h"
#include "session/catalog/catalog.h"

static uint64_t tier_id(enum tier tier)
{
	return tier == TIER_UNKNOWN ? 0 : tier + 1;
}

void code_rows_begin(struct code_rows *rows)
{
	for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
		if (tier_id(tier))
			database_put(rows->database, TABLE_TIERS, tier_id(tier),
				     TEXT(tier_name(tier)));
	}
	database_add(rows->database, TABLE_CALL_PATHS, INT(0), INT(0), INT(0));
}

void code_rows_deinit(struct code_rows *rows)
{
	table_deinit(&rows->dsos);
	interner_deinit(&rows->symbols);
	table_deinit(&rows->paths);
	table_deinit(&rows->codes);
	table_deinit(&rows->lined);
	interner_deinit(&rows->dso_names);
	interner_deinit(&rows->files);
	free(rows->sites.items);
	buffer_deinit(&rows->key);
	arena_deinit(&rows->arena);
}

/* Returns where the id for `key` is stored. The id is 0 until the caller sets it. */
static uint64_t *id_for(struct code_rows *rows, struct interner *ids, const void *key, size_t size)
{
	struct interned *entry = intern(ids, key, size);

	if (!entry->value)
		entry->value = arena_allocate(&rows->arena, sizeof(uint64_t));
	return entry->value;
}

static uint64_t file_row(struct code_rows *rows, const char *path)
{
	uint64_t *id = id_for(rows, &rows->files, path, strlen(path));

	if (!*id)
		*id = database_add(rows->database, TABLE_FILES, TEXT(path));
	return *id;
}

/* Several images may share one row, as the anonymous memory of different processes does, and the
 * patched versions of a function. */
static uint64_t dso_row(struct code_rows *rows, struct image *image)
{
	uint64_t *id = table_get(&rows->dsos, (uintptr_t)image, 0);
	const struct jit_function *function = image_jit_function(image);
	struct build_id build_id = {0};

	if (!id && function && function->is_patch)
		id = table_get(&rows->dsos, (uintptr_t)function->dump, function->load_offset);
	if (id)
		return *id;
	image_known_id(image, &build_id);
	struct id_text hex = export_id_text(&build_id);

	rows->key.size = 0;
	buffer_string(&rows->key, hex.text);
	buffer_string(&rows->key, image_path(image));
	id = id_for(rows, &rows->dso_names, rows->key.data, rows->key.size);
	if (!*id)
		*id = database_add(rows->database, TABLE_DSOS, INT(HOST_MACHINE),
				   TEXT(image_short_name(image)), TEXT(image_path(image)),
				   TEXT(hex.text));
	table_put(&rows->dsos, (uintptr_t)image, 0, id);
	if (function)
		table_put(&rows->dsos, (uintptr_t)function->dump, function->load_offset, id);
	return *id;
}

/* An inlined function has one row in each DSO, with a start and end of 0. So does the code that no
 * symbol covers. */
static uint64_t symbol_row(struct code_rows *rows, uint64_t dso, struct source_frame *frame,
			   const struct symbol *symbol)
{
	const char *name = source_frame_symbol(frame);
	const uint64_t key[] = {dso, (uintptr_t)name, symbol->start, frame->inlined};
	uint64_t *id = id_for(rows, &rows->symbols, key, sizeof(key));

	if (*id != 0)
		return *id;
	const char *function = source_frame_merged_function(frame);

	*id = database_add(rows->database, TABLE_SYMBOLS, INT(dso), INT(symbol->start),
			   INT(symbol->start + symbol->size), INT(symbol->binding),
			   TEXT(name ? name : "unknown"));
	return database_put(rows->database, TABLE_SYMBOL_TIERS, *id,
			    INT(tier_id(source_frame_tier(frame))), TEXT(function),
			    INT(frame->inlined));
}

static struct site site_of(struct code_rows *rows, struct source_frame *frame)
{
	const struct frame *physical = frame->physical;
	struct symbol symbol = {0};

	if (!physical->image)
		return (struct site){0};
	while (rows->sites.count <= frame->id)
		array_push(&rows->sites, (struct site){0});
	struct site *site = &rows->sites.items[frame->id];

	if (site->symbol)
		return *site;
	if (frame->inlined || !image_symbol(physical->image, physical->position, &symbol))
		symbol = (struct symbol){0};
	site->dso = dso_row(rows, physical->image);
	site->symbol = symbol_row(rows, site->dso, frame, &symbol);
	site->offset = physical->shown_position - symbol.start;
	return *site;
}

/* Writes the rows of `jit_lines`, and joins adjacent ranges that have the same line. */
struct line_writer {
	struct code_rows *rows;
	uint64_t symbol, start, file, line; /* `line` is 0 for code that has none */
};

static void begin_line(struct line_writer *writer, uint64_t offset, const char *path, uint32_t line)
{
	uint64_t file = path && line ? file_row(writer->rows, path) : 0;

	line = file ? line : 0;
	if (file == writer->file && line == writer->line)
		return;
	if (writer->line && offset > writer->start)
		database_add(writer->rows->database, TABLE_JIT_LINES, INT(writer->symbol),
			     INT(writer->start), INT(offset), INT(writer->file), INT(writer->line));
	*writer = (struct line_writer){writer->rows, writer->symbol, offset, file, line};
}

/* A dump lists a function's lines. An injected DSO has to be asked about each byte. */
static void add_lines(struct code_rows *rows, const struct mapping *mapping, uint64_t symbol,
		      uint64_t size)
{
	struct line_writer writer = {.rows = rows, .symbol = symbol};
	const struct genelf_function *code = image_description(mapping->image);
	const struct source_location *source;

	for (size_t i = 0; code && i < code->line_count; i++)
		begin_line(&writer, code->lines[i].offset, code->lines[i].file,
			   code->lines[i].line);
	for (uint64_t offset = 0; !code && offset < size; offset++) {
		bool found = image_sources(mapping->image, mapping->offset + offset, &source);

		begin_line(&writer, offset, found ? source->file : NULL, found ? source->line : 0);
	}
	begin_line(&writer, size, NULL, 0);
}

void code_rows_add_jit(struct code_rows *rows, const struct mapping *mapping)
{
	if (!export_is_new_code(&rows->codes, mapping))
		return;
	const struct frame *entry = stack_entry_of(rows->frames->walker, mapping);
	struct site site = site_of(rows, source_frame_of_leaf(rows->frames, entry));
	uint64_t thread = task_rows_thread(rows->tasks, mapping->pid, mapping->tid);
	uint64_t size = export_code_size(mapping);
	struct genelf_kind kind = image_jit_kind(mapping->image);
	bool is_patch = mapping->code ? mapping->code->function->is_patch : kind.is_patched;

	if (!kind.is_part && !is_patch)
		database_add(rows->database, TABLE_JIT_CODE, INT(site.dso), INT(site.symbol),
			     INT(thread), INT(mapping->time), INT(mapping->start), INT(size));
	if (index_get(&rows->lined, site.symbol, 0) >= 0)
		return;
	index_put(&rows->lined, site.symbol, 0, 0);
	if (mapping->code || source_frame_symbol(source_frame_of_leaf(rows->frames, entry)))
		add_lines(rows, mapping, site.symbol, size);
}

/* Sampled JIT code gets its row in `jit_code` even if the filters left out its load. */
struct site code_rows_site(struct code_rows *rows, struct source_frame *frame)
{
	const struct mapping *mapping = frame->physical->mapping;

	if (frame->id < rows->sites.count && rows->sites.items[frame->id].symbol)
		return rows->sites.items[frame->id];
	if (mapping && mapping->kind != MAPPING_MEMORY && frame_is_generated(frame->physical))
		code_rows_add_jit(rows, mapping);
	return site_of(rows, frame);
}

uint64_t code_rows_step(struct code_rows *rows, uint64_t parent, struct source_frame *frame,
			uint64_t address)
{
	uint64_t symbol = code_rows_site(rows, frame).symbol;
	int64_t id = index_get(&rows->paths, parent << 32 | symbol, address);

	if (id >= 0)
		return id;
	const struct source_location *source = source_frame_line(frame);

	id = index_put(&rows->paths, parent << 32 | symbol, address,
		       database_add(rows->database, TABLE_CALL_PATHS, INT(parent), INT(symbol),
				    INT(address)));
	if (source && source->line) {
		uint64_t file = file_row(rows, source->file);

		database_put(rows->database, TABLE_PATH_LINES, id, INT(file), INT(source->line));
	}
	return id;
}

uint64_t code_rows_path(struct code_rows *rows, uint64_t parent, const struct frame *frame,
			uint64_t address)
{
	const struct source_frame_list *list = source_frames_of_call(rows->frames, frame);

	for (size_t i = list->count; i--;)
		parent = code_rows_step(rows, parent, &list->items[i], address);
	return parent;
}

void code_rows_add_event(struct code_rows *rows, const struct jit_event *event)
{
	uint64_t process = task_rows_thread(rows->tasks, event->pid, event->pid);
	uint64_t thread = event->tid ? task_rows_thread(rows->tasks, event->pid, event->tid) : 0;
	uint64_t file = event->file ? file_row(rows, event->file) : 0;
	struct site site = {0};

	if (event->code)
		site = code_rows_site(rows, source_frame_of_entry(rows->frames, event->code));
	database_add(rows->database, TABLE_JIT_EVENTS, INT(process), INT(thread), INT(event->start),
		     INT(event->end - event->start), TEXT(jit_event_kind_name(event->kind)),
		     TEXT(event->name), INT(site.symbol), TEXT(event->function), INT(file),
		     INT(event->line), TEXT(event->detail));
}
