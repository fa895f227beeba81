#include "session/timeline/restored_dumps.h"

#include <inttypes.h>
#include <unistd.h>

#include "jitdump_format.h"
#include "session/catalog/marker.h"
#include "session/search/dump_candidates.h"
#include "session/search/dump_names.h"

struct dso_name {
	uint64_t pid, index;
};

void restored_dumps_deinit(struct restored_dumps *restored)
{
	table_deinit(&restored->tried);
	table_deinit(&restored->found);
}

static bool read_name(const char *path, struct dso_name *name)
{
	char *end;

	if (!is_jit_code_path(path))
		return false;
	name->pid = strtoull(strchr(path_base(path), '-') + 1, &end, 10);
	if (*end != '-')
		return false;
	const char *piece = jit_code_path_piece(path);

	name->index = strtoull(piece ? piece : end + 1, NULL, 10);
	return true;
}

/* A DSO's first mapping starts at its function's address. A dump from another run will not match
 * that. */
static bool has_function(struct jit_source *source, struct dso_name name,
			 const struct mmap_record *mmap)
{
	for (size_t i = 0; i < source->codes.count; i++) {
		const struct jit_function *function = jit_source_code(source, i)->function;

		if (function->index == name.index && function->address == mmap->start &&
		    function->code.size <= mmap->size)
			return true;
	}
	return false;
}

static struct jit_source *find_dump(struct restored_dumps *restored, struct dso_name name,
				    const struct mmap_record *mmap)
{
	const struct session_options *options = restored->catalog->options;
	AUTO_FREE char *with_dso = jit_code_path_folder(mmap->path);
	AUTO_FREE char *beside = path_folder(options->input);
	const char *folders[] = {options->jit_folder, with_dso, beside, "/tmp"};
	AUTO(candidates_deinit) candidate_array attached = {0};

	candidates_add_all_attached(&attached, &restored->catalog->clock.recording->attachments);
	for (size_t i = 0; i < attached.count; i++) {
		struct mmap_record marker = {.pid = mmap->pid, .path = attached.items[i].path};
		struct jit_source *source =
			dump_name_pid(marker.path) == name.pid
				? source_of_marker(restored->catalog, &marker, 0)
				: NULL;

		if (source && source->dump && has_function(source, name, mmap))
			return source;
	}
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		if (!folders[i])
			continue;
		AUTO_FREE char *path =
			format_string("%s/" JITDUMP_FILE_PREFIX "%" PRIu64 JITDUMP_FILE_SUFFIX,
				      folders[i], name.pid);
		struct mmap_record marker = {.pid = mmap->pid, .path = path};
		struct jit_source *source =
			access(path, R_OK) ? NULL : source_of_marker(restored->catalog, &marker, 0);

		if (source && source->dump && has_function(source, name, mmap))
			return source;
	}
	return NULL;
}

bool restored_dumps_replace(struct restored_dumps *restored, const struct mmap_record *mmap,
			    const struct thread *thread)
{
	struct dso_name name;

	if (!read_name(mmap->path, &name))
		return false;
	const struct jit_code *code = jit_catalog_code(restored->catalog, name.pid, name.index);

	if (code && table_get(&restored->found, (uintptr_t)code->source, 0) &&
	    code->source == jit_timeline_source_of(restored->timeline, thread->process))
		return true;
	if (table_get(&restored->tried, name.pid, (uintptr_t)thread->process))
		return false;
	table_put(&restored->tried, name.pid, (uintptr_t)thread->process, restored);
	struct jit_source *source = find_dump(restored, name, mmap);

	if (source) {
		table_put(&restored->found, (uintptr_t)source, 0, source);
		jit_timeline_attach(restored->timeline, source, thread, 0);
	}
	return source;
}
