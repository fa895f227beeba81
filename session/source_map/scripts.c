#include "session/source_map/scripts.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "session/source_map/function_name.h"
#include "session/source_map/url.h"

#define MAX_WARNINGS 5
#define MAX_DIGITS 9
#define COMPUTED "<computed>" /* V8's word for the key in "a[key] = function" */

struct mapped_script {
	struct script_record record;
	uint64_t time;
	struct mapped_script *earlier; /* an earlier script of the same name */
	bool was_read;
	struct source_map map; /* empty if it cannot be used */
};

void scripts_deinit(struct scripts *scripts)
{
	for (size_t i = 0; i < scripts->all.count; i++) {
		source_map_deinit(&scripts->all.items[i]->map);
		free(scripts->all.items[i]);
	}
	free(scripts->all.items);
	interner_deinit(&scripts->by_file);
	interner_deinit(&scripts->contents);
	interner_deinit(&scripts->names);
}

void scripts_add(struct scripts *scripts, const struct script_record *record, uint64_t time)
{
	struct interned *latest = intern(&scripts->by_file, record->file, strlen(record->file));
	struct mapped_script *script = allocate(1, sizeof(*script));

	*script = (struct mapped_script){*record, time, .earlier = latest->value};
	latest->value = script;
	array_push(&scripts->all, script);
}

/* Many packages are published without the maps that they name, which their user cannot mend. */
static bool is_installed(const char *file)
{
	return strstr(file, "/node_modules/") || strstr(file, "/.yarn/") ||
	       !strncmp(file, "/usr/share/", strlen("/usr/share/")) ||
	       !strncmp(file, "/usr/lib/", strlen("/usr/lib/"));
}

static struct error *absence(const struct script_record *record)
{
	bool is_common = record->error == ENOENT || record->error == EPERM;

	if (!record->error || (is_common && is_installed(record->file)))
		return NULL;
	switch (record->error) {
	case EPROTONOSUPPORT:
		return error_create("is a URL, which is never fetched");
	case EPERM:
		return error_create("is a file, and under Node's permission model none is read");
	case EREMOTE:
		return error_create("is on a network or FUSE mount that the script is not on");
	case ESTALE:
		return error_create("is stale: the script's file was not the code that ran");
	case EINVAL:
		return error_create("is damaged, or is not a source map");
	default:
		return error_create("could not be read (%s)", strerror((int)record->error));
	}
}

static const char *remedy_for(const struct script_record *record)
{
	if (record->map.size && source_map_reader_remedy())
		return source_map_reader_remedy();
	return record->error == EPERM
		       ? "build the script again with an inline map, and record again"
		       : "build the script again with a map beside it, and record again";
}

static void warn(const struct script_maps *how, const struct script_record *record,
		 struct error *err)
{
	size_t earlier = how->scripts->warnings++;

	if (earlier < MAX_WARNINGS)
		observer_warn(how->observer,
			      "%s: its source map%s%s %s, so its names and lines are those of the "
			      "generated code; %s",
			      record->file, *record->map_path ? " " : "", record->map_path,
			      err->message, remedy_for(record));
	else if (earlier == MAX_WARNINGS)
		observer_warn(how->observer,
			      "more source maps are ignored; only the first %d are listed",
			      MAX_WARNINGS);
	error_destroy(err);
}

static void note_contents(struct scripts *scripts, const struct source_map *map)
{
	static const struct span disputed;

	for (size_t i = 0; i < map->sources.count; i++) {
		const struct map_source *source = &map->sources.items[i];

		if (!source->path || !source->content.size)
			continue;
		struct interned *entry =
			intern(&scripts->contents, source->path, strlen(source->path));
		const struct span *known = entry->value;
		bool differs = known && !span_equal(*known, source->content);

		entry->value = (void *)(differs ? &disputed : &source->content);
	}
}

static void read_map(const struct script_maps *how, struct mapped_script *script)
{
	const struct script_record *record = &script->record;
	const char *base = *record->map_path ? record->map_path : record->file;
	struct error *err = record->map.size
				    ? source_map_init(&script->map, record->map, base, record->text)
				    : absence(record);

	script->was_read = true;
	if (err) {
		source_map_deinit(&script->map);
		warn(how, record, err);
	}
	for (size_t i = 0; i < script->map.sources.count; i++) {
		struct map_source *source = &script->map.sources.items[i];

		if (!source->content.size && source->path && !strcmp(source->path, record->file))
			source->content = record->source;
	}
	note_contents(how->scripts, &script->map);
}

/* NULL if no script of this name was written before the function. */
static struct source_map *map_of(const struct script_maps *how, const char *file)
{
	/* V8's own writer has a module's URL in each line entry. */
	AUTO_FREE char *path = strncmp(file, "file:", strlen("file:")) ? NULL : file_url_path(file);

	if (path)
		file = path;
	struct mapped_script *script = intern(&how->scripts->by_file, file, strlen(file))->value;

	while (script && script->time > how->time)
		script = script->earlier;
	if (script && !script->was_read)
		read_map(how, script);
	return script ? &script->map : NULL;
}

void translate_line(const struct script_maps *how, struct genelf_line *line)
{
	const struct source_map *map =
		how->scripts && line->file && line->line ? map_of(how, line->file) : NULL;

	if (!map)
		return;
	const struct segment *segment =
		line->column ? source_map_find(map, (struct text_position){line->line - 1,
									   line->column - 1})
			     : source_map_find_line(map, line->line - 1);

	if (segment)
		*line = (struct genelf_line){line->offset, segment->original.line + 1,
					     segment->original.column + 1,
					     map->sources.items[segment->source].path};
}

/* ---- Names ---- */

/* "JS:*a.b /app/main.js:3:14" has the path "a." and the identifier "b". */
struct located_name {
	const char *path, *identifier, *end; /* the last is the space before the file */
	struct text_position start;
	struct source_map *map;
};

/* Takes ":NUMBER" from before `*end`, and makes the number count from 0. */
static bool take_number(const char *name, const char **end, uint32_t *number)
{
	const char *at = *end;

	while (at > name && *end - at < MAX_DIGITS && isdigit((uint8_t)at[-1]))
		at--;
	if (at == *end || at == name || at[-1] != ':')
		return false;
	*number = max_u64(strtoul(at, NULL, 10), 1) - 1;
	*end = at - 1;
	return true;
}

static const char *start_of_path(const char *name, const char *at)
{
	for (size_t length = strlen(COMPUTED);; at -= length) {
		while (at > name && (is_identifier_part(at[-1]) || at[-1] == '.'))
			at--;
		if ((size_t)(at - name) < length || memcmp(at - length, COMPUTED, length) != 0)
			return at;
	}
}

/* Both the function's name and the file's may hold spaces, so each space is tried. */
static bool locate(const struct script_maps *how, const char *name, const char *file,
		   struct located_name *found)
{
	const char *end = name + strlen(name), *space = name;

	if (!take_number(name, &end, &found->start.column) ||
	    !take_number(name, &end, &found->start.line))
		return false;
	for (found->map = NULL; !found->map && (space = memchr(space, ' ', end - space)); space++) {
		AUTO_FREE char *url = format_string("%.*s", (int)(end - space - 1), space + 1);
		AUTO_FREE char *path = file_url_path(!*url && file ? file : url);

		found->map = map_of(how, path);
		found->end = space;
	}
	if (!found->map)
		return false;
	const char *at = found->end;

	while (at > name && (is_identifier_part(at[-1]) || at[-1] == '#'))
		at--;
	found->identifier = at;
	found->path = start_of_path(name, at);
	return true;
}

/* A name that V8 has made up, such as "<static_initializer>", is kept. The path that V8 puts before
 * an identifier is dropped, since a minifier renames it even where the identifier stays. */
static void append_function(const char *name, const struct located_name *found, struct buffer *out)
{
	struct span identifier = {(const uint8_t *)found->identifier,
				  found->end - found->identifier};
	AUTO(buffer_deinit) struct buffer original = {0};

	if ((found->path > name && strchr(">]", found->path[-1])) ||
	    !source_map_function_name(found->map, found->start, identifier, &original)) {
		buffer_bytes(out, name, found->end - name);
		return;
	}
	buffer_bytes(out, name, found->path - name);
	buffer_bytes(out, original.data, original.size);
}

const char *translate_name(const struct script_maps *how, const char *name, const char *file)
{
	struct located_name found;

	if (!how->scripts || !locate(how, name, file, &found))
		return name;
	const struct source_map *map = found.map;
	const struct segment *segment = source_map_find(map, found.start);
	AUTO(buffer_deinit) struct buffer text = {0};

	if (found.path == found.end && !position_key(found.start)) {
		/* The script's top level belongs to a source only if there is no other. */
		if (map->sources.count != 1 || !map->sources.items[0].path)
			return name;
		buffer_printf(&text, "%.*s %s:1:1", (int)(found.end - name), name,
			      map->sources.items[0].path);
	} else if (segment) {
		append_function(name, &found, &text);
		buffer_printf(&text, " %s:%" PRIu32 ":%" PRIu32,
			      map->sources.items[segment->source].path, segment->original.line + 1,
			      segment->original.column + 1);
	} else {
		return name;
	}
	return intern(&how->scripts->names, text.data, text.size)->key;
}

/* The script of an inlined function, or of the function itself for -1. It is the file of any call
 * in it. If there is none, it is the file of any of its code. */
static const char *script_of(const struct genelf_function *function, int32_t index)
{
	for (size_t i = index + 1; i < function->inline_count; i++) {
		if (function->inlines[i].parent == index)
			return function->inlines[i].call_file;
	}
	const struct genelf_inline *call = index < 0 ? NULL : &function->inlines[index];
	size_t count = call && call->range_count
			       ? count_up_to(function->lines, function->line_count, offset,
					     call->ranges->start)
			       : !call && function->line_count;

	return count ? function->lines[count - 1].file : NULL;
}

/* V8 leaves the file out of the name of code that was given to eval(). */
static const char *translate_name_in(const struct script_maps *how,
				     const struct genelf_function *function, int32_t index)
{
	const char *name = index < 0 ? function->name : function->inlines[index].name;

	return translate_name(how, name, strstr(name, " :") ? script_of(function, index) : NULL);
}

static void translate_call(const struct script_maps *how, struct genelf_inline *call)
{
	struct genelf_line site = {0, call->call_line, call->call_column, call->call_file};

	translate_line(how, &site);
	call->call_file = site.file;
	call->call_line = site.line;
	call->call_column = site.column;
}

const char *translate_file(const struct script_maps *how, const char *name, const char *file)
{
	struct located_name found;
	const struct segment *segment = how->scripts && locate(how, name, file, &found)
						? source_map_find(found.map, found.start)
						: NULL;

	return segment ? found.map->sources.items[segment->source].path : file;
}

void translate_function(const struct script_maps *how, struct genelf_function *function,
			struct arena *arena)
{
	if (!how->scripts)
		return;
	struct genelf_line *lines = arena_allocate(arena, function->line_count * sizeof(*lines));
	struct genelf_inline *calls =
		arena_allocate(arena, function->inline_count * sizeof(*calls));

	function->name = translate_name_in(how, function, -1);
	for (size_t i = 0; i < function->line_count; i++) {
		lines[i] = function->lines[i];
		translate_line(how, &lines[i]);
	}
	for (size_t i = 0; i < function->inline_count; i++) {
		calls[i] = function->inlines[i];
		calls[i].name = translate_name_in(how, function, (int32_t)i);
		translate_call(how, &calls[i]);
	}
	function->lines = lines;
	function->inlines = calls;
}

bool scripts_source_text(struct scripts *scripts, const char *path, struct span *text)
{
	const struct span *known = scripts->contents.table.count
					   ? intern(&scripts->contents, path, strlen(path))->value
					   : NULL;

	if (known)
		*text = *known;
	return known;
}
