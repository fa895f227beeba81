#include "session/catalog.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#include "jitdump_format.h"
#include "session/companion.h"

#define DSO_PREFIX "jitted-"

void jit_catalog_deinit(struct jit_catalog *catalog)
{
	for (size_t i = 0; i < catalog->sources.count; i++) {
		jit_dump_destroy(catalog->sources.items[i]->dump);
		free(catalog->sources.items[i]->codes.items);
	}
	free(catalog->codes.items);
	free(catalog->sources.items);
	interner_deinit(&catalog->by_path);
	table_deinit(&catalog->by_index);
	arena_deinit(&catalog->arena);
}

/* The folder that holds the dump now, as an allocated absolute path, or NULL. */
static char *find_folder(const struct session_options *options, const char *recorded)
{
	AUTO_FREE char *as_recorded = path_folder(recorded);
	AUTO_FREE char *beside = path_folder(options->input);
	AUTO_FREE char *gathered = companion_folder(options->input);
	const char *folders[] = {options->jit_folder, gathered, as_recorded, options->input,
				 beside};

	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		if (!folders[i])
			continue;
		AUTO_FREE char *path = format_string("%s/%s", folders[i], path_base(recorded));

		if (!access(path, F_OK))
			return realpath(folders[i], NULL);
	}
	return NULL;
}

void jit_catalog_rename(struct jit_catalog *catalog, struct jit_code *code)
{
	const struct jit_function *function = code->function;
	const struct jit_code *latest =
		table_get(&catalog->by_index, function->pid, function->index);

	code->repeats = latest ? latest->repeats + 1 : 0;
	table_put(&catalog->by_index, function->pid, function->index, code);
}

static void list_codes(struct jit_catalog *catalog, struct jit_source *source)
{
	size_t count;
	struct jit_function *functions = jit_dump_functions(source->dump, &count);

	while (source->codes.count < count) {
		struct jit_code *code = arena_allocate(&catalog->arena, sizeof(*code));
		struct jit_function *function = &functions[source->codes.count];

		if (source->growing)
			function = arena_copy(&catalog->arena, function, sizeof(*function));
		*code = (struct jit_code){function, source, catalog->codes.count, 0};
		jit_catalog_rename(catalog, code);
		array_push(&source->codes, code);
		array_push(&catalog->codes, code);
	}
}

void jit_catalog_follow(struct jit_catalog *catalog, struct jit_source *source, bool is_last)
{
	struct error *err = jit_dump_follow(source->dump, is_last);

	if (err)
		observer_warn_error(catalog->options->observer, err);
	list_codes(catalog, source);
	source->growing = !is_last;
	if (is_last && jit_dump_is_incomplete(source->dump))
		source->state = SOURCE_CUT_OFF;
}

static struct error *read_source(struct jit_catalog *catalog, struct jit_source *source,
				 const char *recorded)
{
	AUTO_FREE char *folder = find_folder(catalog->options, recorded);

	source->path = recorded;
	source->state = folder ? SOURCE_UNREADABLE : SOURCE_MISSING;
	if (!folder)
		return error_create("%s: the dump is missing, so its functions have no names; put "
				    "it beside the recording, or name its folder with --jit-dir",
				    recorded);
	if (!catalog->target.arch)
		return error_create(
			"%s: the recording's architecture is not supported, so the dump "
			"is not read; use perf inject --jit",
			recorded);
	AUTO_FREE char *path = format_string("%s/%s", folder, path_base(recorded));
	const struct observer *observer = catalog->options->observer;

	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS))
		return error_create("%s: %m, so its functions have no names; run as its owner, or "
				    "have it made readable",
				    path);
	source->folder = catalog->options->code_folder ? catalog->options->code_folder
						       : arena_string(&catalog->arena, folder);
	source->path = arena_string(&catalog->arena, path);
	source->growing = catalog->live;
	if (source->growing) {
		source->state = SOURCE_WHOLE;
		source->dump = jit_dump_create_growing(path, catalog->target, observer);
		if (catalog->has_stacks)
			jit_dump_derive_rules(source->dump);
		jit_catalog_follow(catalog, source, false);
		return NULL;
	}
	struct error *err = jit_dump_create(path, catalog->target, observer, &source->dump);

	if (err)
		return err;
	source->state = jit_dump_is_incomplete(source->dump) ? SOURCE_CUT_OFF : SOURCE_WHOLE;
	if (catalog->has_stacks)
		jit_dump_derive_rules(source->dump);
	jit_dump_allow_for_delay(source->dump);
	list_codes(catalog, source);
	return NULL;
}

struct jit_source *jit_catalog_open(struct jit_catalog *catalog, const char *mapped_path)
{
	const char *name = path_base(mapped_path);
	size_t length = strlen(mapped_path);

	if (!fnmatch(JITDUMP_FILE_PREFIX "*" JITDUMP_FILE_SUFFIX DELETED_MARK, name, 0))
		length -= strlen(DELETED_MARK);
	else if (fnmatch(JITDUMP_FILE_PREFIX "*" JITDUMP_FILE_SUFFIX, name, 0))
		return NULL;
	struct interned *known = intern(&catalog->by_path, mapped_path, length);

	struct jit_source *earlier = known->value;

	if (earlier && earlier->growing)
		jit_catalog_follow(catalog, earlier, false);

	/* After exec or a reuse of the pid, another file has the name. */
	if (!earlier || (earlier->dump && jit_dump_was_replaced(earlier->dump))) {
		struct jit_source *source = arena_allocate(&catalog->arena, sizeof(*source));
		struct error *err = read_source(catalog, source, known->key);

		if (err)
			observer_warn_error(catalog->options->observer, err);
		source->pid = strtoul(name + strlen(JITDUMP_FILE_PREFIX), NULL, 10);
		array_push(&catalog->sources, source);
		known->value = source;
	}
	return known->value;
}

void jit_code_path(const struct jit_code *code, const char *folder, struct buffer *out)
{
	buffer_text(out, folder);
	buffer_printf(out, "/" DSO_PREFIX "%" PRIu32 "-%" PRIu64, code->function->pid,
		      code->function->index);
	if (code->repeats)
		buffer_printf(out, "-%" PRIu32, code->repeats);
	buffer_string(out, ".so");
}

bool is_jit_code_path(const char *path)
{
	return !fnmatch(DSO_PREFIX "*.so", path_base(path), 0);
}
