#include "record/binaries/finder.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "os/clock.h"
#include "os/folder.h"
#include "procfs/process.h"
#include "record/binaries/from_memory.h"
#include "record/binaries/installed.h"
#include "session/image/load/identity.h"
#include "session/search/process_file.h"

#define READ_STEP (256 << 10)
#define MOST_ANCESTORS 4

struct known_file {
	uint64_t generation;
	struct stat status;
	uint64_t checked_at;  /* when the file was last seen with that status */
	uint64_t fingerprint; /* 0 if the file is not a binary */
	struct build_id id;
};

struct search {
	const struct mmap_record *mmap;
	uint64_t mapped_at;
	int fd;
	uint64_t mtime;	     /* of the file, when it was accepted */
	bool saw_later_file; /* a newer file was found, which may have the same build id */
};

void finder_deinit(struct finder *finder)
{
	handover_receiver_deinit(&finder->receiver);
	interner_deinit(&finder->known);
	arena_deinit(&finder->arena);
}

static struct build_id id_of_file(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	struct build_id id = build_id_of(elf_build_id(elf));

	elf_end(elf);
	return id;
}

static bool has_id(int fd, const struct build_id *wanted)
{
	struct build_id id = id_of_file(fd);

	return build_id_equal(&id, wanted);
}

static bool is_older(struct timespec time, const struct search *search)
{
	/* A time in the future is from another machine's clock. */
	return time_in_ns(time) <= search->mapped_at ||
	       time_in_ns(time) > clock_now(CLOCK_REALTIME);
}

/* `cp` writes another build into the same inode, and may keep its mtime. Deleting a file changes
 * only its ctime. */
static bool is_mapped_file(struct search *search, int fd)
{
	const struct mmap_record *mmap = search->mmap;
	struct build_id id = {0};
	struct stat status;

	/* The id is read first, so that the status shows any change that it has seen. */
	if (!mmap->inode)
		id = id_of_file(fd);
	if (fstat(fd, &status))
		return false;
	bool is_untouched = is_older(status.st_ctim, search);
	bool is_unwritten = is_untouched || is_older(status.st_mtim, search);

	search->mtime = time_in_ns(status.st_mtim);
	if (mmap->inode)
		return has_inode(fd, &status, mmap->inode, mmap->generation) &&
		       (is_untouched || (is_unwritten && !status.st_nlink) ||
			proc_is_running((pid_t)mmap->pid));
	bool is_same = build_id_equal(&id, &mmap->id);

	/* A file that is being written has no id yet. It may be emptied before its times change. */
	search->saw_later_file |= !status.st_size || (!is_unwritten && (is_same || !id.size));
	return is_unwritten && is_same;
}

/* Takes the descriptor, which may be -1. */
static bool accept_file(struct search *search, int fd)
{
	if (fd >= 0 && is_mapped_file(search, fd))
		search->fd = fd;
	else
		fd_deinit(&fd);
	return search->fd >= 0;
}

static bool try_own_root(struct search *search, const char *path)
{
	struct stat status;
	int fd;

	error_destroy(file_open(path, &fd, &status));
	return accept_file(search, fd);
}

static bool try_process(struct search *search, enum process_file_way way, uint32_t pid)
{
	const struct mmap_record *mmap = search->mmap;

	return accept_file(search,
			   process_file_open(way, pid, mmap->path, mmap->start, mmap->size));
}

static bool try_elsewhere(const struct finder *finder, struct search *search)
{
	uint32_t pid = search->mmap->pid;

	for (enum process_file_way way = 0; way < WAY_COUNT; way++) {
		if (try_process(search, way, pid))
			return true;
	}
	for (size_t i = finder->receiver.files.count; i--;) {
		const struct handed_file *file = &finder->receiver.files.items[i];

		if (file->pid == pid && accept_file(search, fcntl(file->fd, F_DUPFD_CLOEXEC, 0)))
			return true;
	}
	/* A process that is gone probably had the same root as the process that started it. */
	for (int i = 0; i < MOST_ANCESTORS && (pid = code_maps_parent(finder->maps, pid)); i++) {
		if (try_process(search, WAY_ROOT, pid))
			return true;
	}
	return false;
}

static bool try_memory(struct search *search)
{
	int fd = binary_from_memory(search->mmap);

	/* Without a build id, the inode in the process's maps is the proof that this is the right
	 * memory. */
	if (fd >= 0 && (!search->mmap->id.size || has_id(fd, &search->mmap->id)))
		search->fd = fd;
	else
		fd_deinit(&fd);
	return search->fd >= 0;
}

struct found_file finder_open(struct finder *finder, const struct mmap_record *mmap,
			      uint64_t mapped_at)
{
	struct search search = {.mmap = mmap, .mapped_at = mapped_at, .fd = -1};
	AUTO_FREE char *path = path_undeleted(mmap->path);
	struct stat status;

	if (try_own_root(&search, path))
		return (struct found_file){
			search.fd, !fstat(search.fd, &status) && is_installed(path, &status), false,
			search.mtime};
	if (try_elsewhere(finder, &search))
		return (struct found_file){.fd = search.fd, .mtime = search.mtime};
	bool is_found = try_memory(&search);

	return (struct found_file){search.fd, false, !is_found && search.saw_later_file, 0};
}

static uint64_t fingerprint_of_contents(int fd)
{
	AUTO_FREE uint8_t *bytes = allocate(READ_STEP, 1);
	uint64_t sum = 0;

	for (size_t at = 0, size; (size = read_at(fd, bytes, READ_STEP, at)); at += size)
		sum = fingerprint_sum(sum, (struct span){bytes, size});
	return fingerprint_of_sum(sum);
}

static void read_identity(struct found_file file, struct known_file *known)
{
	int fd = file.fd;
	uint8_t magic[SELFMAG] = {0};
	GElf_Ehdr header;

	known->fingerprint = 0;
	known->id = (struct build_id){0};
	read_at(fd, magic, sizeof(magic), 0);
	Elf *elf = memcmp(magic, ELFMAG, SELFMAG) ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	if (gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN)) {
		known->id = build_id_of(elf_build_id(elf));
		known->fingerprint = fingerprint_in_notes(elf);
		if (known->id.size && !file.is_installed)
			known->fingerprint |= fingerprint_of_names(elf);
		if (!known->fingerprint)
			known->fingerprint = fingerprint_of_contents(fd);
	}
	elf_end(elf);
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
	return same_file(a, b) && time_in_ns(a->st_ctim) == time_in_ns(b->st_ctim) &&
	       a->st_size == b->st_size;
}

/* Returns false if the file is not found, or has changed since it was found. */
static bool check_again(struct found_file file, struct known_file *known)
{
	struct stat before, after;

	if (file.fd < 0 || fstat(file.fd, &before))
		return false;
	if (!is_same_version(&before, &known->status))
		read_identity(file, known);
	if (!fstat(file.fd, &after) && time_in_ns(before.st_mtim) == time_in_ns(after.st_mtim) &&
	    before.st_size == after.st_size &&
	    (!file.mtime || file.mtime == time_in_ns(after.st_mtim))) {
		known->status = before;
		return true;
	}
	*known = (struct known_file){0};
	return false;
}

static struct interned *entry_for(struct finder *finder, const struct mmap_record *mmap)
{
	AUTO(buffer_deinit) struct buffer key = {0};

	buffer_uint(&key, mmap->id.size ? fingerprint_of_id(&mmap->id) : mmap->device, 8);
	buffer_uint(&key, mmap->inode, 8);
	buffer_text(&key, mmap->id.size ? mmap->path : "");
	return intern(&finder->known, key.data, key.size);
}

/* A loader begins with a private mapping of the start of the file. */
static bool may_be_loaded(const struct mmap_record *mmap)
{
	return mmap->protection & PROT_EXEC ||
	       (!(mmap->flags & MAP_SHARED) && !mmap->offset && !(mmap->protection & PROT_WRITE));
}

void finder_identify(struct finder *finder, struct mmap_record *mmap, uint64_t mapped_at)
{
	if (!mmap->inode && !mmap->id.size)
		return;
	struct interned *entry = entry_for(finder, mmap);
	struct known_file *known = entry->value;

	if (!mmap->id.size && !may_be_loaded(mmap) && !(known && known->fingerprint))
		return;
	if (!known)
		known = entry->value =
			arena_copy(&finder->arena, &(struct known_file){0}, sizeof(*known));
	if (known->generation != mmap->generation || mapped_at > known->checked_at ||
	    time_in_ns(known->status.st_ctim) > mapped_at) {
		uint64_t now = clock_now(CLOCK_REALTIME);
		struct found_file file = finder_open(finder, mmap, mapped_at);
		bool is_checked = check_again(file, known);
		bool is_rewritten = file.was_rewritten || (file.fd >= 0 && !is_checked);

		fd_deinit(&file.fd);
		if (!is_checked && mmap->id.size)
			mmap->fingerprint =
				fingerprint_of_id(&mmap->id) |
				(is_rewritten ? NAMES_LOST : known->fingerprint & NAMES_MASK);
		if (!is_checked)
			return;
		known->generation = mmap->generation;
		known->checked_at = now;
	}
	/* The kernel also finds ids in files that cannot be loaded. */
	if (mmap->id.size && !known->fingerprint)
		known->fingerprint = fingerprint_of_id(&mmap->id);
	mmap->fingerprint = known->fingerprint;
	mmap->id = known->id;
}
