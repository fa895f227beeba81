#include "session/timeline/reused_lines.h"

#include "session/search/dump_names.h"

/* A line of the map, and the times between which it was written. */
struct dated_line {
	const struct text_map_function *line;
	uint64_t earliest, latest;
	bool replaces;	      /* it overlaps an earlier line with another name */
	bool may_be_replaced; /* a later line of that kind may have been written before `latest` */
};

typedef ARRAY(struct dated_line) line_array;

static line_array date_reused_lines(const struct attachment *attachment, const struct text_map *map)
{
	const struct attachment_chunk *chunk = attachment->chunks.items;
	size_t count;
	const struct text_map_function *lines = text_map_functions(map, &count);
	line_array dated = {0};
	uint64_t earliest = 0;

	for (size_t i = 0; i < count; i++) {
		for (; chunk->offset + chunk->size <= lines[i].offset; chunk++) {
			if (!chunk->size)
				earliest = chunk->time;
		}
		if (lines[i].is_reused)
			array_push(&dated,
				   (struct dated_line){&lines[i], earliest,
						       .latest = max_u64(earliest, chunk->time)});
	}
	return dated;
}

/* Sets `replaces` and `may_be_replaced`. The ranges of the map point to lines instead of
 * mappings. */
static void find_overlaps(line_array *lines)
{
	struct placed {
		struct mapping mapping;
		struct dated_line *dated;
	};
	AUTO_FREE struct placed *placed = allocate(lines->count, sizeof(*placed));
	AUTO(range_map_deinit) struct range_map present = {0};

	for (size_t i = 0; i < lines->count; i++) {
		struct dated_line *next = placed[i].dated = &lines->items[i];
		const struct range *range;

		for (uint64_t at = next->line->start;
		     at < next->line->end &&
		     (range = range_map_first(&present, at, next->line->end));
		     at = range->end) {
			struct dated_line *earlier = ((const struct placed *)range->mapping)->dated;

			if (!strcmp(earlier->line->name, next->line->name) && !earlier->replaces)
				continue;
			next->replaces = true;
			earlier->may_be_replaced |= next->earliest < earlier->latest;
		}
		range_map_set(&present, (struct range){next->line->start, next->line->end,
						       &placed[i].mapping});
	}
}

static void add_functions(struct jit_dump *dump, const line_array *lines, uint32_t pid)
{
	for (size_t i = 0; i < lines->count; i++) {
		const struct dated_line *dated = &lines->items[i];

		if (!dated->replaces) {
			jit_dump_add_line(dump, dated->line, pid, 0, dated->may_be_replaced);
			continue;
		}
		jit_dump_add_line(dump, dated->line, pid, dated->earliest, true);
		if (!dated->may_be_replaced)
			jit_dump_add_line(dump, dated->line, pid, dated->latest, false);
	}
	jit_sort_functions(dump);
}

struct jit_source *source_of_reused_lines(struct jit_catalog *catalog,
					  const struct process *process)
{
	const struct attachment *attachment =
		catalog->target.arch
			? attached_map_of(&catalog->clock.recording->attachments, process->pid)
			: NULL;

	if (!attachment || catalog->live || !recording_is_monotonic(catalog->clock.recording))
		return NULL;
	struct text_map *map = text_map_read_attached(attachment, NULL);
	line_array lines = date_reused_lines(attachment, map);
	struct jit_source *source = NULL;

	if (lines.count && !has_attached_dump(attachment->owner, process->pid, 0)) {
		AUTO_FREE char *path = attached_path(attachment);

		source = jit_catalog_add(catalog, path, process->pid, process->born);
		source->unmarked = true;
		source->folder = "/tmp";
		source->text_map = source->path;
		source->dump =
			jit_dump_create_growing(path, catalog->target, catalog->options->observer);
		find_overlaps(&lines);
		add_functions(source->dump, &lines, process->pid);
		jit_catalog_list(catalog, source);
	}
	free(lines.items);
	text_map_destroy(map);
	return source;
}
