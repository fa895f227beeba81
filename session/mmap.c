#include "session/mmap.h"

#include <sys/mman.h>

#include "session/catalog.h"

#define KERNEL_NAME "[kernel.kallsyms]"

struct image_store *images_for_session(const struct image_machine *machine,
				       const struct session_options *options)
{
	struct image_store *images = image_store_create(machine, options->observer);
	struct image_search search = options->search;

	search.recording = options->input;
	search.jit_folder = options->jit_folder;
	image_store_set_search(images, &search);
	return images;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Whether the name is the kernel's for memory that no file stands behind. */
static bool names_memory(const struct mmap_record *mmap)
{
	static const char *const prefixes[] = {"//",	      "/memfd:", "/dev/zero",
					       "/dev/ashmem", "/SYSV",	 "/anon_hugepage"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (starts_with(mmap->path, prefixes[i]))
			return true;
	}
	if (mmap->flags & MAP_SHARED && strstr(mmap->path, DELETED_MARK))
		return true;
	/* The vDSO of a 32-bit process is not the one that we can read. */
	return mmap->path[0] != '/' &&
	       (strcmp(mmap->path, "[vdso]") != 0 || mmap->start <= UINT32_MAX);
}

/* Under other names in brackets, such as "[vsyscall]", the code is the kernel's. */
static bool may_hold_generated_code(const char *memory)
{
	return memory[0] != '[' || starts_with(memory, "[anon") || starts_with(memory, "[heap") ||
	       starts_with(memory, "[stack");
}

void process_note_mapping(struct process *process, const struct mapping *mapping, const char *path)
{
	if (mapping->kind == MAPPING_MEMORY)
		process->has_code_memory |= mapping->executable && may_hold_generated_code(path);
	else if (mapping->kind == MAPPING_FILE && !process->has_jit_files)
		process->has_jit_files = is_jit_code_path(path);
}

struct mapping mapping_from_record(struct recording *recording, struct image_store *images,
				   const struct record *record, const struct mmap_record *mmap)
{
	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	bool is_kernel = in_kernel && starts_with(mmap->path, KERNEL_NAME);
	const struct build_id *id =
		mmap->id.size ? &mmap->id
			      : recording_build_id(recording, is_kernel ? KERNEL_NAME : mmap->path);
	struct mapping mapping = {
		.start = mmap->start,
		.end = mmap->start + min_u64(mmap->size, UINT64_MAX - mmap->start),
		.offset = mmap->start,
		.kind = in_kernel ? MAPPING_KERNEL : MAPPING_MEMORY,
		/* Not the protection, for which perf's own inject writes the file's mode. */
		.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
		.reserved = mmap->protection == PROT_NONE,
		.pid = mmap->pid,
		.tid = mmap->tid,
		.time = record->time,
		.place = place_after(record),
	};

	if (is_kernel) {
		mapping.image = image_for_kernel(images, id, mmap->path + strlen(KERNEL_NAME),
						 mmap->offset);
	} else if (in_kernel) {
		mapping.image = image_for_module(images, mmap->path, id, mmap->start);
	} else if (names_memory(mmap)) {
		mapping.image = mapping.executable && may_hold_generated_code(mmap->path)
					? image_for_code_memory(images, mmap->path, mmap->pid)
					: image_for_memory(images, mmap->path);
	} else {
		mapping.image = image_for_file(images, mmap->path, id);
		mapping.offset = mmap->offset;
		/* A shared file is how a JIT gets two views of its arena; loaders map privately. */
		if (!(mmap->flags & MAP_SHARED) || is_jit_code_path(mmap->path))
			mapping.kind = MAPPING_FILE;
	}
	return mapping;
}
