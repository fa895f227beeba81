#include "session/image/load/map_files.h"

#include "os/speculation.h"
#include "session/dump/dump.h"
#include "session/dump/text_map.h"
#include "session/search/dump_names.h"
#include "session/search/paths.h"

void map_files_deinit(struct map_files *files)
{
	for (size_t i = 0; i < files->by_pid.capacity; i++) {
		struct map_file *file = files->by_pid.slots[i].value;

		if (file)
			text_map_destroy(file->map);
	}
	table_deinit(&files->by_pid);
}

static void name_file(struct map_file *file, uint32_t pid, const char *path)
{
	AUTO_FREE char *short_name = text_map_short_name(pid);

	file->path = arena_string(&file->context->arena, path);
	file->short_name = arena_string(&file->context->arena, short_name);
}

/* In a pipe, the attachment may arrive at any time. It is shown under the path that perf would
 * show. */
static void look_in_recording(struct map_file *file, uint32_t pid)
{
	const struct attachments *attachments = file->context->search.attachments;

	if (!attachments || attachments->count == file->attachments_seen || speculation_gives_up())
		return;
	AUTO_FREE char *name = attached_map_name(pid);
	AUTO_FREE char *path = text_map_usual_path(pid);

	file->attachments_seen = attachments->count;
	file->attachment = attachment_find(attachments, name);
	if (file->attachment)
		name_file(file, pid, path);
}

struct map_file *map_files_find(struct map_files *files, uint32_t pid)
{
	struct image_context *context = files->context;
	struct map_file *file = table_get(&files->by_pid, pid, 0);
	bool is_new = !file;

	if (is_new && speculation_gives_up())
		return NULL;
	if (is_new) {
		file = arena_allocate(&context->arena, sizeof(*file));
		file->context = context;
		table_put(&files->by_pid, pid, 0, file);
	}
	if (!file->attachment)
		look_in_recording(file, pid);
	if (is_new && !file->attachment) {
		AUTO_FREE char *path = search_text_map(&context->search, pid);

		if (path)
			name_file(file, pid, path);
	}
	return file->path ? file : NULL;
}

/* An attachment that has grown is read again if the map lacks the address. */
static const struct text_map *contents(struct map_file *file, uint64_t address)
{
	struct image_context *context = file->context;

	if (file->attachment && file->attachment->size > file->read_size &&
	    !(file->map && text_map_find(file->map, address)) && !speculation_gives_up()) {
		text_map_destroy(file->map);
		file->map = text_map_read_attached(file->attachment,
						   file->read_size ? NULL : context->observer);
		file->read_size = file->attachment->size;
	} else if (!file->attachment && !file->tried && !speculation_gives_up()) {
		struct error *err = text_map_read(file->path, context->search.any_owner,
						  context->observer, &file->map);

		if (err)
			image_warn(context, TROUBLE_UNREADABLE, err);
		file->tried = true;
	}
	return file->map;
}

bool map_file_bounds(struct map_file *file, uint64_t address, struct symbol *symbol)
{
	const struct text_map *map = file ? contents(file, address) : NULL;
	const struct text_map_function *function = map ? text_map_find(map, address) : NULL;

	if (function)
		*symbol = (struct symbol){function->name, function->start,
					  function->end - function->start, STB_GLOBAL};
	return function;
}

bool map_file_symbol(struct map_file *file, uint64_t address, struct symbol *symbol)
{
	if (!map_file_bounds(file, address, symbol))
		return false;
	symbol->name = image_demangle(file->context, image_intern(file->context, symbol->name));
	if (text_map_is_ambiguous(file->map, address)) {
		AUTO_FREE char *marked = format_string("%s" JIT_AMBIGUOUS_MARK, symbol->name);

		symbol->name = image_intern(file->context, marked);
	}
	return true;
}
