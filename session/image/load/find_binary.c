#include "session/image/load/find_binary.h"

#include <fnmatch.h>
#include <link.h>
#include <sys/auxv.h>

#include "os/file.h"
#include "os/folder.h"
#include "runtimes/descriptor/runtime.h"
#include "session/image/load/attached.h"
#include "session/image/load/identity.h"
#include "session/search/dump_dir.h"
#include "session/search/paths.h"
#include "session/search/process_file.h"

struct span own_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	/* The kernel maps the whole file, and the section headers come last. */
	return (struct span){(const uint8_t *)header,
			     header ? header->e_shoff + header->e_shnum * header->e_shentsize : 0};
}

static struct error *copy_own_vdso(struct elf_file **file)
{
	struct span vdso = own_vdso();
	struct buffer bytes = {0};

	buffer_bytes(&bytes, vdso.data, vdso.size);
	return elf_file_adopt("[vdso]", &bytes, file);
}

/* `file` may be NULL. */
static struct build_id id_of(const struct elf_file *file)
{
	struct build_id none = {0};

	return file ? build_id_of(file->build_id) : none;
}

static struct error *check_identity(const struct image_context *context,
				    const struct mapped_identity *recorded,
				    const struct elf_file *file, int fd, const char *remedy)
{
	AUTO_FREE char *mismatch = identity_mismatch(context, recorded, file, fd);

	return mismatch
		       ? error_create("%s: %s, so it is not used; %s", file->path, mismatch, remedy)
		       : NULL;
}

static struct error *check_id(const struct image_context *context, const struct elf_file *file,
			      const struct build_id *id, const char *remedy)
{
	return check_identity(context, &(struct mapped_identity){.id = *id}, file, -1, remedy);
}

/* NULL unless the build-id cache has that entry, with the right id. */
static struct elf_file *open_cached(const struct image_context *context, const struct build_id *id,
				    const char *entry)
{
	AUTO_FREE char *path =
		search_cache(&context->search, (struct span){id->bytes, id->size}, entry);
	struct elf_file *file = NULL;

	if (path)
		error_destroy(elf_file_open(path, &file));
	struct build_id actual = id_of(file);

	if (build_id_equal(&actual, id))
		return file;
	elf_file_destroy(file);
	return NULL;
}

static struct error *check_vdso(const struct image_context *context, const struct elf_file *file,
				const struct build_id *id)
{
	static const char remedy[] = "run this under the kernel that made the recording";

	if (id->size)
		return check_id(context, file, id, remedy);
	if (image_same_release(context))
		return NULL;
	return error_create("[vdso]: the recording is not known to be from this kernel, so its "
			    "vDSO is not used; %s",
			    remedy);
}

/* `fd` is as for identity_mismatch(). */
static struct error *check_file(const struct image_context *context, const struct elf_file *file,
				const struct mapped_identity *recorded, int fd, bool deleted)
{
	static const char remedy[] =
		"restore the recorded file, name its root folder with --symfs, or record again";
	const struct arch *arch = context->machine.target.arch;

	if (recorded->id.size || recorded->fingerprint)
		return check_identity(context, recorded, file, fd, remedy);
	if (deleted)
		return error_create(
			"%s: replaced while in use, and no build id was recorded, so it "
			"is not used; restart the program and record again",
			file->path);
	/* A 64-bit kernel also runs the 32-bit programs of another ELF machine. */
	if (arch && gelf_getclass(file->elf) == ELFCLASS64 && arch->word_size == 8 &&
	    file->machine != arch->elf_machine)
		return error_create("%s: not built for %s, so it is not used; %s", file->path,
				    arch->name, remedy);
	return check_identity(context, recorded, file, fd, remedy);
}

/* What is at a recorded path now: a usable file, or else an error. */
struct found_file {
	struct elf_file *file;
	const char *path; /* as recorded, without " (deleted)" */
	struct error *error;
	enum image_trouble trouble;
	bool is_id_in_doubt;
};

static struct error *open_under_root(const struct image_context *context, const char *path, int *fd,
				     struct elf_file **file)
{
	AUTO_FREE char *full = format_string("%s%s%s", context->root,
					     *context->root && *path != '/' ? "/" : "", path);
	struct stat status;

	fd_deinit(fd);
	struct error *err = file_open(full, fd, &status);

	return err ? err : elf_file_of(*fd, full, file);
}

/* The kernel adds " (deleted)" to the path of a file that is gone. Another may be in its place. */
static struct error *open_file(struct image_context *context, struct found_file *found, int *fd)
{
	struct error *err = open_under_root(context, found->path, fd, &found->file);
	AUTO_FREE char *plain = path_undeleted(found->path);

	if (!err || !strcmp(plain, found->path))
		return err;
	error_destroy(err);
	found->path = image_intern(context, plain);
	return open_under_root(context, found->path, fd, &found->file);
}

/* An archive keeps the recorded vDSO in its root folder. */
static bool root_has_vdso(const struct image_context *context)
{
	AUTO_FREE char *copy =
		*context->root ? if_present(format_string("%s/[vdso]", context->root)) : NULL;

	return copy;
}

/* Earlier versions of the recorder copied their agents into the dump folder, because the agents ran
 * from a temporary path. */
static struct elf_file *open_in_dump_dir(const struct image_context *context, const char *path)
{
	AUTO_FREE char *folder = dump_dir_of(context->search.recording);
	AUTO_FREE char *kept = folder ? format_string("%s/%s", folder, path_base(path)) : NULL;
	struct elf_file *file = NULL;

	if (kept)
		error_destroy(elf_file_open(kept, &file));
	return file;
}

/* inject writes its DSOs where it runs, which need not be the recorded machine. */
static struct elf_file *open_outside_root(const struct image_context *context, const char *path,
					  const struct mapped_identity *recorded)
{
	struct elf_file *file = NULL;

	if (*context->root && recorded->id.size && !fnmatch("jitted-*.so", path_base(path), 0))
		error_destroy(elf_file_open(path, &file));
	return file;
}

static struct found_file find_at_path(struct image_context *context, const char *path,
				      const struct mapped_identity *recorded)
{
	bool vdso = !strcmp(path, "[vdso]") && !root_has_vdso(context);
	struct found_file found = {.path = path, .trouble = TROUBLE_UNREADABLE};
	AUTO(fd_deinit) int fd = -1;

	found.error = vdso ? copy_own_vdso(&found.file) : open_file(context, &found, &fd);
	bool is_deleted = found.path != path;
	int original = context->machine.is_this_one && !context->search.symfs ? fd : -1;

	if (found.error && !vdso &&
	    ((found.file = open_in_dump_dir(context, found.path)) ||
	     (found.file = open_outside_root(context, found.path, recorded)))) {
		error_destroy(found.error);
		is_deleted = false;
		original = -1;
	} else if (found.error) {
		return found;
	}
	found.trouble = TROUBLE_OTHER_BUILD;
	found.error = vdso ? check_vdso(context, found.file, &recorded->id)
			   : check_file(context, found.file, recorded, original, is_deleted);
	if (found.error) {
		struct build_id actual = id_of(found.file);

		found.is_id_in_doubt = build_id_equal(&actual, &recorded->id);
		elf_file_destroy(found.file);
		found.file = NULL;
	}
	return found;
}

static bool is_pe_file(const struct image_context *context, const char *path)
{
	AUTO_FREE char *full = format_string("%s/%s", context->root, path);
	AUTO(mapped_file_deinit) struct mapped_file file = {0};

	error_destroy(mapped_file_init(&file, full));
	return file.bytes.size >= 2 && !memcmp(file.bytes.data, "MZ", 2);
}

/* The pid may be another process's by now, so the file must prove to be the recorded one. */
static struct elf_file *open_in_process(const struct image_context *context, const char *path,
					const struct mapped_identity *recorded, uint32_t pid)
{
	if (!context->machine.is_this_one ||
	    !(recorded->id.size || recorded->fingerprint || recorded->inode))
		return NULL;
	for (enum process_file_way way = 0; way < WAY_COUNT; way++) {
		AUTO(fd_deinit)
		int fd = process_file_open(way, pid, path, recorded->start, recorded->size);
		struct elf_file *file = NULL;

		if (fd >= 0)
			error_destroy(elf_file_of(fd, path, &file));
		AUTO_FREE char *mismatch =
			file ? identity_mismatch(context, recorded, file, fd) : NULL;

		if (file && !mismatch)
			return file;
		elf_file_destroy(file);
	}
	return NULL;
}

static struct elf_file *open_elsewhere(struct image_context *context, const char *path,
				       const struct mapped_identity *recorded, uint32_t pid)
{
	struct elf_file *file = open_in_process(context, path, recorded, recorded->pid);

	if (!file && pid != recorded->pid)
		file = open_in_process(context, path, recorded, pid);
	return file || !recorded->fingerprint
		       ? file
		       : attached_binary(context, path, recorded->fingerprint);
}

static struct error *explain_pe_file(struct error *err, const char *root, const char *path)
{
	AUTO(buffer_deinit) struct buffer fixes = {0};

	runtimes_describe_pe_fixes(&fixes);
	return error_wrap(err,
			  "%s%s: a PE file, whose names and unwinding rules are not read; %.*s and "
			  "record again",
			  root, path, (int)fixes.size, (const char *)fixes.data);
}

static void report(struct image_context *context, struct found_file found,
		   const struct elf_file *cached)
{
	struct error *err = found.error;

	if (cached && (found.trouble == TROUBLE_UNREADABLE || !strcmp(found.path, "[vdso]"))) {
		error_destroy(err);
		return;
	}
	if (cached)
		err = error_wrap(err,
				 "%s%s: its build id is not the recorded one, so the copy %s is "
				 "used; record again to profile the new file",
				 context->root, found.path, cached->path);
	else if (found.trouble == TROUBLE_UNREADABLE && is_pe_file(context, found.path))
		err = explain_pe_file(err, context->root, found.path);
	else if (found.trouble == TROUBLE_UNREADABLE)
		err = error_wrap(err, "%s; restore it to name and unwind its code", err->message);
	image_warn(context, found.trouble, err);
}

struct binary *open_recorded(struct image_context *context, const char *path,
			     const struct mapped_identity *recorded, uint32_t pid, bool *changed)
{
	bool is_vdso = !strcmp(path, "[vdso]");
	struct elf_file *vdso = is_vdso ? attached_vdso(context) : NULL;

	if (vdso)
		return binary_create(context, vdso, path);
	struct found_file found = find_at_path(context, path, recorded);

	*changed = found.error && found.trouble == TROUBLE_OTHER_BUILD;
	if (found.error && (found.file = open_elsewhere(context, found.path, recorded, pid))) {
		found.file->is_displaced = true;
		error_destroy(found.error);
	} else if (found.error) {
		if (!found.is_id_in_doubt)
			found.file = open_cached(context, &recorded->id, is_vdso ? "vdso" : "elf");
		report(context, found, found.file);
	}
	return found.file ? binary_create(context, found.file, found.path) : NULL;
}

static struct elf_file *open_named_vmlinux(struct image_context *context, const struct build_id *id)
{
	struct elf_file *file;
	struct error *err = elf_file_open(context->search.vmlinux, &file);

	if (err)
		err = error_wrap(err, "%s; give --vmlinux the kernel's uncompressed ELF file",
				 err->message);
	else if (id->size)
		err = check_id(context, file, id, "give --vmlinux the file of the recorded kernel");
	else
		err = check_file(context, file, &(struct mapped_identity){0}, -1, false);
	if (!err)
		return file;
	observer_warn_error(context->observer, err);
	elf_file_destroy(file);
	return NULL;
}

struct binary *open_vmlinux(struct image_context *context, const struct build_id *id,
			    const char *reference, uint64_t address, uint64_t *shift)
{
	struct elf_file *named = context->search.vmlinux ? open_named_vmlinux(context, id) : NULL;
	struct elf_file *file = named ? named : open_cached(context, id, "elf");
	const char *needed = *reference ? reference : "_text";
	uint64_t linked;

	if (file && symbols_address_in(file, ".symtab", needed, &linked)) {
		*shift = address && *reference ? linked - address : 0;
		return binary_create(context, file, file->path);
	}
	if (named)
		observer_warn(context->observer,
			      "%s: it has no symbol %s, so it is not used; give --vmlinux the "
			      "kernel's file with its symbols",
			      named->path, needed);
	elf_file_destroy(file);
	return NULL;
}

struct build_id find_build_id(struct image_context *context, const char *path,
			      const struct mapped_identity *recorded)
{
	struct found_file found = {.file = strcmp(path, "[vdso]") ? NULL : attached_vdso(context)};

	if (!found.file)
		found = find_at_path(context, path, recorded);
	struct build_id id = id_of(found.file);

	error_destroy(found.error);
	elf_file_destroy(found.file);
	return id;
}
