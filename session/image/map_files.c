#include "session/image/map_files.h"

#include <inttypes.h>

#include "session/image/search.h"
#include "session/jit/text_map.h"

void map_files_deinit(struct map_files *files)
{
	for (size_t i = 0; i < files->by_pid.capacity; i++) {
		struct map_file *file = files->by_pid.slots[i].value;

		if (file)
			text_map_destroy(file->map);
	}
	table_deinit(&files->by_pid);
}

static struct map_file *look_for(struct image_context *context, uint32_t pid)
{
	struct map_file *file = arena_allocate(&context->arena, sizeof(*file));
	AUTO_FREE char *path = search_text_map(&context->search, pid);
	AUTO_FREE char *short_name = format_string("[JIT] tid %" PRIu32, pid);

	if (path)
		*file = (struct map_file){.context = context,
					  .path = arena_string(&context->arena, path),
					  .short_name = arena_string(&context->arena, short_name)};
	return file;
}

struct map_file *map_files_find(struct map_files *files, uint32_t pid)
{
	struct map_file *file = table_get(&files->by_pid, pid, 0);

	if (!file) {
		file = look_for(files->context, pid);
		table_put(&files->by_pid, pid, 0, file);
	}
	return file->path ? file : NULL;
}

static const struct text_map *contents(struct map_file *file)
{
	struct image_context *context = file->context;

	if (!file->tried) {
		struct error *err = text_map_read(file->path, context->search.any_owner,
						  context->observer, &file->map);

		if (err)
			image_warn(context, TROUBLE_UNREADABLE, err);
		file->tried = true;
	}
	return file->map;
}

bool map_file_symbol(struct map_file *file, uint64_t address, struct symbol *symbol)
{
	const struct text_map *map = file ? contents(file) : NULL;
	const struct text_map_function *function = map ? text_map_find(map, address) : NULL;

	if (function)
		*symbol = (struct symbol){image_demangle(file->context, function->name),
					  function->start, function->end - function->start,
					  STB_GLOBAL};
	return function;
}
