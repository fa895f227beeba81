#include "report/annotate/pieces.h"

struct merged_line {
	struct annotation_line line;
	uint32_t patches; /* the fewest that a piece with this line has had */
	size_t order;
};

static struct interned *entry_of(struct merged_lines *merged, const struct annotation_line *line)
{
	uint64_t key[5] = {line->address, line->referent, line->bytes.size};

	if (line->bytes.size)
		memcpy(key + 3, line->bytes.data, min_u64(line->bytes.size, 2 * sizeof(*key)));
	return intern(&merged->by_text, key, sizeof(key));
}

static struct merged_line *first_line_at(const struct merged_lines *merged, uint64_t address)
{
	int64_t index = index_get(&merged->by_address, address, 0);

	return index < 0 ? NULL : &merged->lines.items[index];
}

/* Data may be decoded in another way in each piece, since their samples differ. So a line that is
 * new, but has neither samples nor other bytes nor another target, is no change. */
static bool is_change(const struct merged_lines *merged, const struct annotation_line *line)
{
	const struct merged_line *first = first_line_at(merged, line->address);
	uint64_t offset = line->address - merged->address;

	if (line->weight.samples || !first || offset + line->bytes.size > merged->code.size)
		return line->weight.samples;
	return memcmp(line->bytes.data, merged->code.data + offset, line->bytes.size) != 0 ||
	       (first->line.address == line->address && first->line.kind == line->kind &&
		first->line.bytes.size == line->bytes.size);
}

static void push_line(struct merged_lines *merged, const struct annotation_line *line,
		      uint32_t patches)
{
	array_push(&merged->lines, ((struct merged_line){*line, patches, merged->lines.count}));
	if (line->kind != LINE_SOURCE)
		entry_of(merged, line)->value = (void *)(uintptr_t)merged->lines.count;
}

static void merge_line(struct merged_lines *merged, const struct annotation_line *line,
		       uint32_t patches)
{
	uintptr_t number = (uintptr_t)entry_of(merged, line)->value;
	struct merged_line *same = number ? &merged->lines.items[number - 1] : NULL;

	if (!same && line->kind == LINE_NO_CODE)
		same = first_line_at(merged, line->address);
	if (same) {
		weight_add(&same->line.weight, line->weight);
		same->patches = min_u64(same->patches, patches);
	} else if (is_change(merged, line)) {
		push_line(merged, line, patches);
	}
}

void merged_lines_add(struct merged_lines *merged, const struct annotation *piece, struct span code,
		      uint32_t patches)
{
	bool is_first = !merged->lines.count;

	if (is_first) {
		merged->code = code;
		merged->address = piece->address;
	}
	for (size_t i = 0; i < piece->lines.count; i++) {
		const struct annotation_line *line = &piece->lines.items[i];

		for (size_t j = 0; is_first && j < line->bytes.size; j++)
			index_put(&merged->by_address, line->address + j, 0, merged->lines.count);
		if (is_first)
			push_line(merged, line, patches);
		else if (line->kind != LINE_SOURCE)
			merge_line(merged, line, patches);
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct merged_line *a = left, *b = right;
	int order = compare_u64(a->line.address, b->line.address);

	if (!order)
		order = (a->line.kind != LINE_SOURCE) - (b->line.kind != LINE_SOURCE);
	if (!order && a->line.kind != LINE_SOURCE)
		order = compare_u64(a->patches, b->patches);
	return order ? order : compare_u64(a->order, b->order);
}

void merged_lines_finish(struct merged_lines *merged, struct annotation *out)
{
	array_sort(&merged->lines, compare_lines);
	for (size_t i = 0; i < merged->lines.count; i++) {
		struct annotation_line line = merged->lines.items[i].line;
		const struct annotation_line *before = i ? &merged->lines.items[i - 1].line : NULL;

		/* A call through a patched constant has the same bytes, but another target. */
		line.is_patched |=
			before && before->kind != LINE_SOURCE && before->address == line.address;
		array_push(&out->lines, line);
	}
	free(merged->lines.items);
	interner_deinit(&merged->by_text);
	table_deinit(&merged->by_address);
	*merged = (struct merged_lines){0};
}
