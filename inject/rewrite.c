/* Copies the recording, less its markers and with the functions' mappings.
 *
 * Each new record goes next to the one that it follows or precedes in time. It so lands in a round
 * that may hold its time, and FINISHED_ROUND stays true. */
#include <sys/mman.h>

#include "inject/plan.h"
#include "session/perfdata/encode.h"

/* How much is copied before it is taken out of resident memory. */
#define COPY_STEP (8 << 20)

/* At an offset of the input, bytes are added and then bytes are left out. */
struct edit {
	uint64_t offset, added, removed;
	uint64_t growth; /* of the data by this edit and those before it; may wrap */
};

struct rewrite {
	struct plan *plan;
	const struct recording *input;
	struct output_file *out;
	ARRAY(struct edit) edits;
	struct buffer added; /* what the edits add, in their order */
	struct buffer path, build_ids, aux_index, head, tail;
	uint64_t copied, released; /* offsets in the input */
};

static void rewrite_deinit(struct rewrite *rewrite)
{
	free(rewrite->edits.items);
	buffer_deinit(&rewrite->added);
	buffer_deinit(&rewrite->path);
	buffer_deinit(&rewrite->build_ids);
	buffer_deinit(&rewrite->aux_index);
	buffer_deinit(&rewrite->head);
	buffer_deinit(&rewrite->tail);
}

static void encode_insertion(struct rewrite *rewrite, const struct insertion *insertion)
{
	const struct mapping *function = insertion->range.mapping, *behind = insertion->behind;
	const struct dso *dso = plan_dso(rewrite->plan, function);
	bool has_code = insertion->range.start < insertion->range.end;
	bool has_tail = dso->place == TABLES_ADJACENT && insertion->range.end == function->end;
	struct mmap_record mmap = {
		.pid = behind->pid,
		.tid = behind->tid,
		.start = insertion->range.start,
		.size = (has_tail ? dso_adjacent_end(dso) : insertion->range.end) -
			insertion->range.start,
		.offset = mapping_position(function, insertion->range.start),
		.protection = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
		.path = plan_path(rewrite->plan, dso, &rewrite->path),
	};

	if (has_code)
		encode_mmap(rewrite->input, &mmap, behind->time, &rewrite->added);
	if (dso->place == TABLES_DISTANT && (behind == function || !has_code)) {
		mmap.start = dso->tables;
		mmap.size = dso_tables_size(dso);
		mmap.offset = function->offset + dso_adjacent_distance(dso);
		mmap.protection = PROT_READ;
		encode_mmap(rewrite->input, &mmap, behind->time, &rewrite->added);
	}
}

static bool is_wanted(const struct plan *plan, const struct insertion *insertion)
{
	const struct mapping *function = insertion->range.mapping, *behind = insertion->behind;
	const struct dso *dso = plan_dso(plan, function);

	/* Another function covers only the tail, which just the adjacent layout has. */
	if (behind != function && behind->kind == MAPPING_JIT)
		return dso->place == TABLES_ADJACENT;
	return plan_writes(plan, dso);
}

static int compare_insertions(const void *left, const void *right)
{
	const struct insertion *a = left, *b = right;
	int order = compare_u64(a->behind->record_offset, b->behind->record_offset);

	order = order ? order : compare_u64(a->behind->order, b->behind->order);
	order = order ? order : (b->range.mapping == b->behind) - (a->range.mapping == a->behind);
	order = order ? order : compare_u64(a->range.mapping->order, b->range.mapping->order);
	return order ? order : compare_u64(a->range.start, b->range.start);
}

static int compare_removals(const void *a, const void *b)
{
	return compare_u64(((const struct removal *)a)->offset,
			   ((const struct removal *)b)->offset);
}

static uint64_t growth_so_far(const struct rewrite *rewrite, size_t edits)
{
	return edits ? rewrite->edits.items[edits - 1].growth : 0;
}

static void add_edit(struct rewrite *rewrite, uint64_t offset, uint64_t added, uint64_t removed)
{
	uint64_t growth = growth_so_far(rewrite, rewrite->edits.count) + added - removed;

	array_push(&rewrite->edits, (struct edit){offset, added, removed, growth});
}

static void list_edits(struct rewrite *rewrite)
{
	struct plan *plan = rewrite->plan;
	size_t kept = 0, next = 0;

	for (size_t i = 0; i < plan->insertions.count; i++) {
		if (is_wanted(plan, &plan->insertions.items[i]))
			plan->insertions.items[kept++] = plan->insertions.items[i];
	}
	plan->insertions.count = kept;
	array_sort(&plan->insertions, compare_insertions);
	array_sort(&plan->markers, compare_removals);
	for (size_t i = 0; i <= plan->markers.count; i++) {
		struct removal marker = i < plan->markers.count
						? plan->markers.items[i]
						: (struct removal){plan->data_end, 0};

		for (; next < kept &&
		       plan->insertions.items[next].behind->record_offset <= marker.offset;
		     next++) {
			const struct insertion *insertion = &plan->insertions.items[next];
			size_t before = rewrite->added.size;

			encode_insertion(rewrite, insertion);
			add_edit(rewrite, insertion->behind->record_offset,
				 rewrite->added.size - before, 0);
		}
		add_edit(rewrite, marker.offset, 0, marker.size);
	}
}

/* The size of the new data section up to the record that has this offset in the input. */
static uint64_t size_before(const struct rewrite *rewrite, uint64_t offset)
{
	size_t low = 0;

	for (size_t high = rewrite->edits.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (rewrite->edits.items[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return offset - rewrite->input->data_offset + growth_so_far(rewrite, low);
}

static struct span rebuild_aux_index(struct rewrite *rewrite)
{
	struct cursor in = recording_feature(rewrite->input, FEATURE_AUX_INDEX);

	/* simpleperf writes no count before the pairs. */
	if (cursor_left(&in) % SECTION_SIZE)
		buffer_uint(&rewrite->aux_index, cursor_u64(&in), 8);
	while (cursor_left(&in) >= SECTION_SIZE) {
		uint64_t offset = size_before(rewrite, cursor_u64(&in));

		buffer_uint(&rewrite->aux_index, encoded_data_offset(rewrite->input) + offset, 8);
		buffer_uint(&rewrite->aux_index, cursor_u64(&in), 8);
	}
	return buffer_span(&rewrite->aux_index);
}

static struct span extend_build_ids(struct rewrite *rewrite)
{
	struct cursor in = recording_feature(rewrite->input, FEATURE_BUILD_ID);
	const struct plan *plan = rewrite->plan;
	struct build_id id;
	const char *path;
	size_t whole = 0;

	while (build_id_entry_read(&in, &id, &path))
		whole = in.offset;
	buffer_bytes(&rewrite->build_ids, in.bytes.data, whole);
	for (size_t i = 0; i < plan->dsos.count; i++) {
		const struct dso *dso = &plan->dsos.items[i];

		if (plan_writes(plan, dso))
			encode_build_id(&dso->id, plan_path(plan, dso, &rewrite->path),
					&rewrite->build_ids);
	}
	return rewrite->build_ids.size ? buffer_span(&rewrite->build_ids) : in.bytes;
}

static struct error *copy_until(struct rewrite *rewrite, uint64_t end)
{
	const struct mapped_file *file = &rewrite->input->file;
	struct error *err = NULL;

	while (!err && rewrite->copied < end) {
		uint64_t size = min_u64(end - rewrite->copied, COPY_STEP);

		output_file_write(rewrite->out,
				  (struct span){file->bytes.data + rewrite->copied, size});
		rewrite->copied += size;
		if (rewrite->copied - rewrite->released < COPY_STEP)
			continue;
		err = output_file_flush(rewrite->out);
		mapped_file_release(file, rewrite->released, rewrite->copied);
		rewrite->released = rewrite->copied;
		if (!err)
			err = observer_progress(session_observer(rewrite->plan->session),
						"writing the recording", rewrite->copied,
						rewrite->plan->data_end);
	}
	return err;
}

static struct error *write_data(struct rewrite *rewrite)
{
	struct cursor added = cursor_over(buffer_span(&rewrite->added), false);

	rewrite->copied = rewrite->input->data_offset;
	for (size_t i = 0; i < rewrite->edits.count; i++) {
		const struct edit *edit = &rewrite->edits.items[i];
		struct error *err = copy_until(rewrite, edit->offset);

		if (err)
			return err;
		output_file_write(rewrite->out, cursor_bytes(&added, edit->added));
		rewrite->copied += edit->removed;
	}
	return NULL;
}

struct error *plan_write_recording(struct plan *plan, struct output_file *out)
{
	const struct recording *input = session_recording(plan->session);
	const struct buffer empty = {.swap = input->target.swap};
	AUTO(rewrite_deinit)
	struct rewrite rewrite = {
		.plan = plan,
		.input = input,
		.out = out,
		.added = empty,
		.build_ids = empty,
		.aux_index = empty,
		.head = empty,
		.tail = empty,
	};
	struct span features[FEATURE_LIMIT];

	list_edits(&rewrite);
	memcpy(features, input->features, sizeof(features));
	features[FEATURE_BUILD_ID] = extend_build_ids(&rewrite);
	if (features[FEATURE_AUX_INDEX].size)
		features[FEATURE_AUX_INDEX] = rebuild_aux_index(&rewrite);
	uint64_t data_size = size_before(&rewrite, plan->data_end);

	encode_head(input, data_size, features, &rewrite.head);
	encode_features(input, data_size, features, &rewrite.tail);
	output_file_write(out, buffer_span(&rewrite.head));
	struct error *err = write_data(&rewrite);

	if (err)
		return err;
	output_file_write(out, buffer_span(&rewrite.tail));
	return output_file_flush(out);
}
