#include "session/catalog/catalog.h"

#include "os/speculation.h"

#define DSO_PREFIX "jitted-"
#define INTERPRETED_DSO_PREFIX DSO_PREFIX "interpreted-"
#define PIECES_FOLDER "/" DSO_PREFIX "pieces/"
#define DSO_SUFFIX ".so"

struct pid_functions {
	uint64_t highest_index;
	struct jit_source *plain_source; /* the one whose plain functions are made on demand */
};

void jit_catalog_deinit(struct jit_catalog *catalog)
{
	for (size_t i = 0; i < catalog->sources.count; i++) {
		jit_dump_destroy(catalog->sources.items[i]->dump);
		free((void *)catalog->sources.items[i]->codes.items);
		arena_deinit(&catalog->sources.items[i]->arena);
		if (catalog->sources.items[i]->late)
			late_loads_deinit(catalog->sources.items[i]->late);
		free(catalog->sources.items[i]->late);
	}
	free(catalog->codes.items);
	free(catalog->sources.items);
	interner_deinit(&catalog->by_marker);
	table_deinit(&catalog->by_file);
	table_deinit(&catalog->by_index);
	table_deinit(&catalog->by_pid);
	arena_deinit(&catalog->arena);
}

static void index_code(struct jit_catalog *catalog, struct jit_code *code)
{
	table_put(&catalog->by_index, code->function->pid, code->function->index, code);
}

struct jit_code *jit_source_code(struct jit_source *source, size_t number)
{
	struct jit_code *_Atomic *code = &source->codes.items[number];
	struct jit_code *known = *code;

	if (known)
		return known;
	struct jit_code made = {jit_dump_function(source->dump, number), source,
				.id = source->first_id + number};

	speculation_lock();
	if (!*code)
		*code = arena_copy(&source->arena, &made, sizeof(made));
	speculation_unlock();
	return *code;
}

struct jit_outline jit_source_outline(const struct jit_source *source, size_t number)
{
	const struct jit_code *code = source->codes.items[number];

	return code ? jit_function_outline(code->function) : jit_dump_outline(source->dump, number);
}

static bool may_have(const struct jit_source *source, uint64_t index)
{
	const struct jit_plain_functions *plain = jit_dump_plain_functions(source->dump);

	return index >= plain->lowest_index && index <= plain->highest_index;
}

/* A plain function was the first to have its index, so it replaces no other. */
static void index_plain_functions(struct jit_catalog *catalog, struct jit_source *source)
{
	while (source->indexed < source->codes.count) {
		struct jit_code *code = jit_source_code(source, source->indexed++);

		if (!table_get(&catalog->by_index, code->function->pid, code->function->index))
			index_code(catalog, code);
	}
}

const struct jit_code *jit_catalog_code(struct jit_catalog *catalog, uint64_t pid, uint64_t index)
{
	while (catalog->indexed < catalog->codes.count)
		index_code(catalog, catalog->codes.items[catalog->indexed++]);
	const struct jit_code *code = table_get(&catalog->by_index, pid, index);
	const struct pid_functions *known = table_get(&catalog->by_pid, pid, 0);

	if (code || !known || !known->plain_source || !may_have(known->plain_source, index))
		return code;
	index_plain_functions(catalog, known->plain_source);
	return table_get(&catalog->by_index, pid, index);
}

/* Notes a process's index, and returns false if it has had one as high before. */
static bool raise_highest(struct jit_catalog *catalog, uint32_t pid, uint64_t index)
{
	struct pid_functions *known = table_get(&catalog->by_pid, pid, 0);

	if (known && index <= known->highest_index)
		return false;
	if (!known) {
		known = arena_allocate(&catalog->arena, sizeof(*known));
		table_put(&catalog->by_pid, pid, 0, known);
	}
	known->highest_index = index;
	return true;
}

/* Whether an earlier dump with the same pid may have had the index. Its list may be gone. */
static bool follows_other_dump(const struct jit_catalog *catalog, const struct jit_code *code)
{
	const struct pid_functions *known = table_get(&catalog->by_pid, code->function->pid, 0);

	return known->plain_source && known->plain_source != code->source &&
	       may_have(known->plain_source, code->function->index);
}

/* While indexes ascend, as they do in most dumps, a new one cannot be a repeat, so `by_index` is
 * not filled. */
void jit_catalog_rename(struct jit_catalog *catalog, struct jit_code *code)
{
	const struct jit_function *function = code->function;

	if (raise_highest(catalog, function->pid, function->index))
		return;
	const struct jit_code *latest = jit_catalog_code(catalog, function->pid, function->index);

	code->repeats = latest ? latest->repeats + 1 : follows_other_dump(catalog, code);
	if (latest && latest->id < code->id && latest->source == code->source &&
	    latest->function->load_offset == function->load_offset)
		code->moved_from = latest;
	index_code(catalog, code);
}

static int compare_times(const void *left, const void *right)
{
	const struct jit_code *a = *(struct jit_code *const *)left;
	const struct jit_code *b = *(struct jit_code *const *)right;
	int order = compare_u64(a->function->time, b->function->time);

	return order ? order : compare_u64(a->id, b->id);
}

/* Passes the functions from `first_new` on to late_loads_add(), and changes the times of those from
 * `first` on. */
static void backdate(struct jit_source *source, size_t first_new, size_t first)
{
	if (source->match.clock != DUMP_CLOCK_MONOTONIC)
		return;
	for (size_t i = first_new; i < source->codes.count; i++) {
		struct jit_function *function = jit_source_code(source, i)->function;
		uint64_t time = late_loads_add(source->late, function);

		if (i >= first)
			function->time = time;
	}
	if (first < source->codes.count)
		qsort((void *)(source->codes.items + first), source->codes.count - first,
		      sizeof(*source->codes.items), compare_times);
}

void jit_source_backdate(struct jit_source *source, size_t first)
{
	source->late = allocate(1, sizeof(*source->late));
	source->indexed = 0; /* the order changes */
	backdate(source, 0, first);
}

/* Whether the dump's plain functions can be left unmade. They can if no other has their pid yet, so
 * that none is a repeat. */
static bool claim_plain_functions(struct jit_catalog *catalog, struct jit_source *source)
{
	const struct jit_plain_functions *plain = jit_dump_plain_functions(source->dump);

	if (!plain->count || source->growing || table_get(&catalog->by_pid, plain->pid, 0))
		return false;
	raise_highest(catalog, plain->pid, plain->highest_index);
	((struct pid_functions *)table_get(&catalog->by_pid, plain->pid, 0))->plain_source = source;
	return true;
}

static struct jit_code *make_code(struct jit_catalog *catalog, struct jit_source *source,
				  size_t number)
{
	struct jit_function *function = jit_dump_function(source->dump, number);
	struct jit_code *code = arena_allocate(&catalog->arena, sizeof(*code));

	/* A later move copies the dump's own, whose time and name must stay as they were. */
	if (source->growing)
		function = arena_copy(&catalog->arena, function, sizeof(*function));
	*code = (struct jit_code){function, source, .id = catalog->code_count};
	return code;
}

static void list_codes(struct jit_catalog *catalog, struct jit_source *source)
{
	size_t count = jit_dump_count(source->dump), first_new = source->codes.count;
	bool skips_plain = !first_new && claim_plain_functions(catalog, source);

	jit_dump_link_parts(source->dump, first_new);
	source->untimed = source->match.clock == DUMP_CLOCK_UNMATCHED;
	if (!source->codes.items) {
		source->first_id = catalog->code_count;
		source->codes.items = allocate(count, sizeof(*source->codes.items));
		source->codes.capacity = count;
	}
	for (size_t i = first_new; i < count; i++, catalog->code_count++) {
		bool is_plain = skips_plain && jit_dump_is_plain(source->dump, i);
		struct jit_code *code = is_plain && !jit_dump_has_made(source->dump, i)
						? NULL
						: make_code(catalog, source, i);

		if (!is_plain)
			jit_catalog_rename(catalog, code);
		/* A patch has a folder of its own, and keeps the file's name. */
		if (code && code->moved_from && code->function->is_patch)
			code->repeats = code->moved_from->repeats;
		if (code)
			array_push(&catalog->codes, code);
		source->codes.items =
			array_room((void *)source->codes.items, i, &source->codes.capacity,
				   sizeof(*source->codes.items));
		atomic_init(&source->codes.items[source->codes.count++], code);
	}
	if (source->late)
		backdate(source, first_new, first_new);
}

void jit_catalog_follow(struct jit_catalog *catalog, struct jit_source *source, bool is_last)
{
	const struct session_options *options = catalog->options;
	struct error *err = jit_dump_follow(source->dump, is_last);

	if (err)
		observer_warn_error(options->observer, err);
	if (!source->codes.count)
		source->match = dump_clock_match(&catalog->clock, source->dump, source->mapped_at);
	list_codes(catalog, source);
	source->growing = !is_last;
	if (is_last && jit_dump_is_damaged(source->dump))
		source->state =
			jit_dump_status(source->dump)->st_size ? SOURCE_CUT_OFF : SOURCE_EMPTY;
}

struct jit_source *jit_catalog_add(struct jit_catalog *catalog, const char *path, uint32_t pid,
				   uint64_t mapped_at)
{
	struct jit_source *source = arena_allocate(&catalog->arena, sizeof(*source));

	source->path = arena_string(&catalog->arena, path);
	source->pid = source->mapped_by = pid;
	source->mapped_at = mapped_at;
	source->match = (struct clock_match){DUMP_CLOCK_MONOTONIC, .distance = UINT64_MAX};
	array_push(&catalog->sources, source);
	return source;
}

void jit_catalog_list(struct jit_catalog *catalog, struct jit_source *source)
{
	if (source->status.st_ino)
		table_put(&catalog->by_file, source->status.st_dev, source->status.st_ino, source);
	if (!source->dump)
		return;
	if (catalog->options->code_folder)
		source->folder = catalog->options->code_folder;
	if (catalog->has_stacks)
		jit_dump_allow_derived_rules(source->dump);
	list_codes(catalog, source);
}

struct jit_source *jit_catalog_adopt(struct jit_catalog *catalog, struct jit_source *other)
{
	struct jit_source *source = arena_copy(&catalog->arena, other, sizeof(*other));

	source->path = arena_string(&catalog->arena, other->path);
	source->folder = other->folder ? arena_string(&catalog->arena, other->folder) : NULL;
	source->text_map = NULL;
	source->followed_in = 0;
	source->late = NULL;
	source->arena = (struct arena){0};
	memset(&source->codes, 0, sizeof(source->codes));
	other->dump = NULL;
	array_push(&catalog->sources, source);
	jit_catalog_list(catalog, source);
	if (other->late)
		jit_source_backdate(source, source->codes.count);
	return source;
}

void jit_source_forget_list(struct jit_source *source)
{
	if (source->dump)
		jit_dump_forget_list(source->dump);
	free((void *)source->codes.items);
	memset(&source->codes, 0, sizeof(source->codes));
}

void jit_catalog_forget_lists(struct jit_catalog *catalog)
{
	for (size_t i = 0; i < catalog->sources.count; i++)
		jit_source_forget_list(catalog->sources.items[i]);
}

struct jit_source *jit_catalog_find(const struct jit_catalog *catalog, const struct stat *status)
{
	return table_get(&catalog->by_file, status->st_dev, status->st_ino);
}

/* The map is read silently here. Its faults are reported when a frame is looked up in it. */
struct text_map *jit_catalog_read_map(const struct jit_catalog *catalog, const char *path,
				      uint64_t born)
{
	const struct observer silent = {0};
	struct text_map *map = NULL;
	struct stat status;

	if (catalog->target.arch && !stat(path, &status) &&
	    !(born && file_predates_recording(catalog->clock.recording, &status)))
		error_destroy(
			text_map_read(path, catalog->options->search.any_owner, &silent, &map));
	return map;
}

void jit_catalog_fill(struct jit_catalog *catalog, struct jit_source *source,
		      const struct text_map *map, const char *path)
{
	if (!source->dump)
		source->dump = jit_dump_create_growing(source->path, catalog->target,
						       catalog->options->observer);
	if (!source->folder) {
		AUTO_FREE char *beside = path_folder(catalog->options->input);
		AUTO_FREE char *folder = realpath(beside, NULL);

		source->folder = arena_string(&catalog->arena, folder ? folder : "/tmp");
	}
	if (!jit_dump_fill(source->dump, map, source->pid))
		return;
	source->text_map = arena_string(&catalog->arena, path);
	if (source->state != SOURCE_WHOLE)
		observer_warn(catalog->options->observer,
			      "%s: it names the functions that the dump lacks, without their lines "
			      "and code",
			      path);
}

void jit_code_path(const struct jit_code *code, const char *folder, struct buffer *out)
{
	const struct jit_function *function = code->function;
	uint64_t part_of = jit_function_part_of(function);

	buffer_text(out, folder);
	if (part_of || function->patch) {
		buffer_text(out, PIECES_FOLDER);
		put_number(out, function->index, 10, 0, 0);
		buffer_text(out, ".");
		put_number(out, function->patch ? function->patch->number : 0, 10, 0, 0);
	}
	buffer_text(out, "/" DSO_PREFIX);
	put_number(out, function->pid, 10, 0, 0);
	buffer_text(out, "-");
	put_number(out, part_of ? part_of : function->index, 10, 0, 0);
	if (code->repeats) {
		buffer_text(out, "-");
		put_number(out, code->repeats, 10, 0, 0);
	}
	buffer_string(out, DSO_SUFFIX);
}

bool is_jit_code_path(const char *path)
{
	const char *name = path_base(path);

	return !strncmp(name, DSO_PREFIX, strlen(DSO_PREFIX)) &&
	       !strcmp(name + strlen(name) - strlen(DSO_SUFFIX), DSO_SUFFIX);
}

const char *jit_code_path_piece(const char *path)
{
	const char *name = path_base(path);
	const char *slash = name > path ? memrchr(path, '/', name - 1 - path) : NULL;
	size_t length = strlen(PIECES_FOLDER);

	return slash && (size_t)(slash + 1 - path) >= length &&
			       !strncmp(slash + 1 - length, PIECES_FOLDER, length)
		       ? slash + 1
		       : NULL;
}

char *jit_code_path_folder(const char *path)
{
	const char *piece = jit_code_path_piece(path);

	if (!piece)
		return path_folder(path);
	AUTO_FREE char *pieces = format_string("%.*s", (int)(piece - 1 - path), path);

	return path_folder(pieces);
}

bool recording_is_injected(const struct recording *recording)
{
	struct cursor in = recording_feature(recording, FEATURE_BUILD_ID);
	struct build_id id;
	const char *path;

	while (build_id_entry_read(&in, &id, &path)) {
		if (is_jit_code_path(path))
			return true;
	}
	return false;
}

static void end_with_build_id(const struct build_id *id, struct buffer *out)
{
	for (size_t i = 0; i < id->size; i++)
		put_number(out, id->bytes[i], 16, 2, '0');
	buffer_string(out, DSO_SUFFIX);
}

void interpreted_dso_path(const char *folder, const struct build_id *id, struct buffer *out)
{
	buffer_text(out, folder);
	buffer_text(out, "/" INTERPRETED_DSO_PREFIX);
	end_with_build_id(id, out);
}

void undumped_dso_path(const char *folder, uint64_t address, const struct build_id *id,
		       struct buffer *out)
{
	buffer_text(out, folder);
	buffer_text(out, "/" DSO_PREFIX "undumped-");
	put_number(out, address, 16, 0, 0);
	buffer_text(out, "-");
	end_with_build_id(id, out);
}

bool is_interpreted_dso_path(const char *path)
{
	return is_jit_code_path(path) &&
	       !strncmp(path_base(path), INTERPRETED_DSO_PREFIX, strlen(INTERPRETED_DSO_PREFIX));
}
