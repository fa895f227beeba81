/* Turns the entries of a debug record into lines that ascend and lie inside the code. */
#include "session/dump/internal.h"
#include "session/dump/records/debug_entries.h"

enum {
	/* V8, LLVM and Dart add this to every address, to suit old versions of perf. No flag in the
	 * dump says so. */
	LINE_BIAS = 0x40,
	BIAS_SAMPLE = 64, /* how many functions are examined to detect the bias */
};

/* The caller frees the entries. Repaired file names go into the arena. */
static struct jit_entry *read_entries(const struct jit_function *function, struct arena *arena,
				      size_t *count, bool *is_whole)
{
	const struct jit_dump *dump = function->dump;
	const struct jit_entry_owner owner = {function->name, function->code.size, arena};
	struct jit_record record;

	*count = 0;
	*is_whole = true;
	if (!function->debug_offset ||
	    jit_reader_at(&dump->reader, function->debug_offset, &record) != JIT_READ_RECORD)
		return NULL;
	struct jit_entry *entries = reallocate(NULL, record.debug.entry_count, sizeof(*entries));

	*count = jit_read_entries(&record.debug, dump->reader.in.swap, &owner, entries);
	*is_whole = *count == record.debug.entry_count;
	return entries;
}

/* Counts of the functions whose entries speak for or against a bias. */
struct evidence {
	unsigned early;	  /* an entry lies before the bias, which rules a bias out */
	unsigned late;	  /* an entry lies just past the code, which needs a bias */
	unsigned at_bias; /* the first entry is exactly at the bias, which suggests one */
};

static void weigh(const struct jit_function *function, struct evidence *evidence)
{
	int64_t size = (int64_t)function->code.size, first = INT64_MAX, last = INT64_MIN;
	size_t count;
	bool is_whole;
	AUTO(arena_deinit) struct arena names = {0};
	AUTO_FREE struct jit_entry *entries = read_entries(function, &names, &count, &is_whole);

	for (size_t i = 0; i < count; i++) {
		int64_t offset = entries[i].offset;

		if (offset < -JIT_ENTRY_REACH || offset > size + LINE_BIAS)
			continue;
		first = offset < first ? offset : first;
		last = offset > last ? offset : last;
	}
	if (first < LINE_BIAS)
		evidence->early++;
	else if (last > size)
		evidence->late++;
	else if (first == LINE_BIAS && last != size) /* at `size`, it is an end marker */
		evidence->at_bias++;
}

static unsigned detect_bias(struct jit_dump *dump)
{
	struct evidence evidence = {0};

	for (size_t i = 0, weighed = 0; i < dump->functions.count && weighed < BIAS_SAMPLE; i++) {
		if (jit_has_debug_record(dump, i) && !jit_dump_outline(dump, i).has_moved) {
			struct jit_function function = jit_peek_function(dump, i);

			weigh(&function, &evidence);
			weighed++;
		}
	}
	unsigned support = evidence.late + evidence.at_bias;

	/* One damaged record must not outvote the rest. */
	if (evidence.early)
		return support > 8 * evidence.early ? LINE_BIAS : 0;
	return evidence.late || support > 1 || dump->reader.header.pad1 == JIT_V8_MARK ? LINE_BIAS
										       : 0;
}

unsigned jit_dump_line_bias(struct jit_dump *dump)
{
	if (!dump->line_bias_is_known) {
		dump->line_bias = detect_bias(dump);
		dump->line_bias_is_known = true;
	}
	return dump->line_bias;
}

static int compare_entries(const void *left, const void *right)
{
	const struct jit_entry *a = left, *b = right;

	return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
				      : compare_u64(a->position, b->position);
}

static void sort_entries(struct jit_entry *entries, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (entries[i].offset < entries[i - 1].offset) {
			qsort(entries, count, sizeof(*entries), compare_entries);
			return;
		}
	}
}

/* An entry just before the code applies to its start. Of several entries at one offset, the last
 * wins. */
static size_t convert(const struct jit_entry *entries, size_t count, int64_t bias,
		      int64_t code_size, struct genelf_line *lines)
{
	size_t kept = 0;

	for (const struct jit_entry *entry = entries; entry < entries + count; entry++) {
		if (entry->offset < -JIT_ENTRY_REACH || entry->offset >= code_size + bias)
			continue;
		uint32_t offset = entry->offset > bias ? entry->offset - bias : 0;
		bool has_source = (int32_t)entry->line > 0;

		if (kept && lines[kept - 1].offset == offset)
			kept--;
		struct genelf_line line = {.offset = offset};

		if (has_source) {
			line.line = entry->line;
			line.column = entry->column > INT32_MAX ? 0 : entry->column;
			line.file = *entry->file ? entry->file : JIT_UNKNOWN_FILE;
		} else if (kept) {
			line.file = lines[kept - 1].file;
		} else {
			continue;
		}
		lines[kept++] = line;
	}
	return kept;
}

bool jit_read_lines(const struct jit_function *function, struct arena *arena,
		    struct genelf_function *description)
{
	size_t count;
	bool is_whole;

	if (!function->debug_offset || !function->code.size)
		return true;
	unsigned bias = jit_dump_line_bias(function->dump);
	AUTO_FREE struct jit_entry *entries = read_entries(function, arena, &count, &is_whole);

	if (count) {
		struct genelf_line *lines = arena_allocate(arena, count * sizeof(*lines));

		sort_entries(entries, count);
		description->lines = lines;
		description->line_count =
			convert(entries, count, bias, (int64_t)function->code.size, lines);
	}
	return is_whole;
}

void jit_decode_lines(const struct jit_function *function, struct genelf_function *description)
{
	struct jit_dump *dump = function->dump;

	if (!jit_read_lines(function, &dump->arena, description))
		jit_dump_warn(dump, DAMAGE_LINES,
			      "%s: the debug record of %s at offset %zu ends inside an entry, so "
			      "some lines are lost; report this to the runtime's authors",
			      dump->path, function->name, function->debug_offset);
}
