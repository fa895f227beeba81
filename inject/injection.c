#include "inject/injection.h"

#include <errno.h>
#include <sys/mman.h>

#include "inject/convert.h"
#include "os/folder.h"
#include "session/catalog/side_marker.h"

void injection_deinit(struct injection *injection)
{
	file_batch_deinit(&injection->files);
	recording_writer_destroy(injection->writer);
	converter_destroy(injection->converter);
	buffer_deinit(&injection->path);
	buffer_deinit(&injection->image);
	table_deinit(&injection->dso_ids);
	interner_deinit(&injection->identified);
	interner_deinit(&injection->folders);
	interner_deinit(&injection->kept);
	arena_deinit(&injection->arena);
}

static const char *folder_of(const struct injection *injection, const struct jit_code *code)
{
	return injection->dso_folder ? injection->dso_folder : code->source->folder;
}

const char *injection_folder_for(const struct injection *injection, uint32_t pid)
{
	const struct jit_catalog *catalog = session_jit_catalog(injection->session);
	const char *folder = NULL;

	if (injection->dso_folder)
		return injection->dso_folder;
	for (size_t i = 0; i < catalog->sources.count; i++) {
		const struct jit_source *source = catalog->sources.items[i];

		if (source->dump && (!folder || source->mapped_by == pid))
			folder = source->folder;
	}
	return folder;
}

const char *injection_dso_path(struct injection *injection, const struct jit_code *code)
{
	injection->path.size = 0;
	jit_code_path(code, folder_of(injection, code), &injection->path);
	return (const char *)injection->path.data;
}

static bool is_input(const struct injection *injection, const char *path)
{
	const struct recording *recording = session_recording(injection->session);
	struct stat status;

	return !strcmp(path_base(path), path_base(recording->path)) && !lstat(path, &status) &&
	       same_file(&status, &recording->file.status);
}

enum occupant {
	OCCUPANT_NONE, /* or nothing that a recording could use */
	OCCUPANT_SAME,
	OCCUPANT_OTHER,
};

static bool may_hold_dsos(const char *path)
{
	AUTO(dir_deinit) DIR *folder = opendir(path);
	const char *name;

	do
		name = folder_next(folder);
	while (name && !is_jit_code_path(name));
	return name || !folder;
}

/* Asking for a name costs a third of what making the file does, and waits for the threads that make
 * files. So one listing shows that all names are free. A stream may last too long to rely on it. */
static bool may_be_occupied(struct injection *injection, const char *path)
{
	struct interned *folder = intern(&injection->folders, path, path_base(path) - path);

	if (!folder->value) {
		bool answer = injection->is_streamed || may_hold_dsos(folder->key);

		folder->value = arena_copy(&injection->arena, &answer, sizeof(answer));
	}
	return *(const bool *)folder->value;
}

static enum occupant occupant_of(struct injection *injection, const char *path)
{
	AUTO(mapped_file_deinit) struct mapped_file file = {0};
	struct span bytes = buffer_span(&injection->image);
	struct stat status;

	if (!may_be_occupied(injection, path) || lstat(path, &status) || !S_ISREG(status.st_mode))
		return OCCUPANT_NONE;
	if ((uint64_t)status.st_size == bytes.size)
		error_destroy(mapped_file_init(&file, path));
	return file.bytes.data && file.bytes.size == bytes.size &&
			       !memcmp(file.bytes.data, bytes.data, bytes.size)
		       ? OCCUPANT_SAME
		       : OCCUPANT_OTHER;
}

/* A failure shows when the file is written. */
static void make_piece_folder(const char *path)
{
	AUTO_FREE char *folder = path_folder(path);

	if (!mkdir(folder, 0777) || errno != ENOENT)
		return;
	AUTO_FREE char *all = path_folder(folder);

	mkdir(all, 0777);
	mkdir(folder, 0777);
}

/* Another output may refer to a DSO that is there, so the function takes the next free name. Gives
 * its path, as injection_dso_path() does. */
static const char *add_file(struct injection *injection, struct jit_code *code)
{
	struct span image = buffer_span(&injection->image);
	enum occupant occupant;

	while ((occupant = occupant_of(injection, injection_dso_path(injection, code))) ==
	       OCCUPANT_OTHER)
		jit_catalog_rename(session_jit_catalog(injection->session), code);
	const char *path = injection_dso_path(injection, code);

	if (jit_code_path_piece(path))
		make_piece_folder(path);
	if (occupant == OCCUPANT_NONE)
		file_batch_add(&injection->files, path, image);
	return path;
}

static struct error *list_dso(struct injection *injection, const char *path,
			      const struct build_id *id)
{
	recording_writer_add_build_id(injection->writer, id, path, PERF_RECORD_MISC_USER);
	injection->summary.written++;
	return injection->is_streamed ? injection_finish_dsos(injection) : NULL;
}

struct error *injection_add_dso(struct injection *injection, const char *path,
				const struct build_id *id)
{
	struct span image = buffer_span(&injection->image);

	if (occupant_of(injection, path) != OCCUPANT_SAME)
		file_batch_add(&injection->files, path, image);
	return list_dso(injection, path, id);
}

const struct build_id *injection_dso_id(const struct injection *injection,
					const struct jit_code *code)
{
	return table_get(&injection->dso_ids, code->id, 0);
}

struct error *injection_write_dso(struct injection *injection, struct jit_code *code)
{
	if (injection_dso_id(injection, code))
		return NULL;
	struct jit_function *function = code->function;
	const char *path = injection_dso_path(injection, code);
	struct build_id *id = arena_allocate(&injection->arena, sizeof(*id));

	table_put(&injection->dso_ids, code->id, 0, id);
	jit_function_derive_rules(function);
	struct error *err = genelf_build(jit_function_describe(function), &injection->image, id);

	if (err)
		return error_wrap(err, "%s: %s; run jitperf check on the dump", path, err->message);
	if (is_input(injection, path))
		return error_create(
			"%s: a DSO would replace the input; rename that, or use --dso-dir", path);
	return list_dso(injection, add_file(injection, code), id);
}

struct error *injection_finish_dsos(struct injection *injection)
{
	int failure = file_batch_finish(&injection->files);

	if (failure)
		return error_create("%s: cannot write it: %s; name another folder with --dso-dir",
				    injection->files.failed_path, strerror(failure));
	return NULL;
}

static void add_mmap(struct injection *injection, struct mmap_record mmap,
		     struct record_stamp stamp)
{
	mmap.pid = stamp.pid;
	mmap.tid = stamp.tid;
	recording_writer_add_mmap(injection->writer, &mmap, stamp.time);
}

void injection_map_code(struct injection *injection, struct mmap_record mmap,
			struct record_stamp stamp)
{
	mmap.protection = PROT_READ | PROT_EXEC;
	mmap.flags = MAP_PRIVATE;
	add_mmap(injection, mmap, stamp);
}

void injection_unmap(struct injection *injection, const struct mapping *mapping,
		     struct record_stamp stamp)
{
	struct mmap_record mmap = {
		.start = mapping->start,
		.size = mapping->end - mapping->start,
		.offset = mapping->start,
		.flags = MAP_PRIVATE,
		.path = "//anon",
	};

	add_mmap(injection, mmap, stamp);
}

void injection_add_side_marker(struct injection *injection, const struct jit_source *source,
			       struct record_stamp stamp)
{
	add_mmap(injection, side_marker_for(source), stamp);
	injection->has_interpreters = true;
}

/* The id to fill in for a path that is new, or else NULL. */
static struct build_id *first_sight(struct injection *injection, const char *path)
{
	struct interned *known = intern(&injection->identified, path, strlen(path));

	if (known->value)
		return NULL;
	known->value = arena_allocate(&injection->arena, sizeof(struct build_id));
	return known->value;
}

void injection_identify(struct injection *injection, const struct mapping *mapping)
{
	bool in_kernel = mapping->kind == MAPPING_KERNEL;

	if (!injection->options->build_ids || !mapping->executable ||
	    !(in_kernel || mapping->kind == MAPPING_FILE))
		return;
	const char *path = image_path(mapping->image);
	struct build_id *id = first_sight(injection, path);

	if (!id || recording_build_id(session_recording(injection->session), path) ||
	    !image_build_id(mapping->image, id))
		return;
	recording_writer_add_build_id(injection->writer, id, path,
				      in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	injection->summary.build_ids++;
}

const struct build_id *injection_native_id(struct injection *injection, const char *path)
{
	const struct build_id *id = recording_build_id(session_recording(injection->session), path);

	return id ? id : intern(&injection->identified, path, strlen(path))->value;
}

void injection_identify_respelled(struct injection *injection, const char *path,
				  const struct build_id *id)
{
	if (id && id->size && first_sight(injection, path))
		recording_writer_add_build_id(injection->writer, id, path, PERF_RECORD_MISC_USER);
}
