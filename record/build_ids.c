#include "record/build_ids.h"

#include <sys/mman.h>
#include <unistd.h>

#include "record/synthesize.h"
#include "session/image/context.h"
#include "session/image/elf_file.h"
#include "session/image/kernel.h"
#include "session/perfdata/encode.h"

void build_ids_deinit(struct build_ids *ids)
{
	interner_deinit(&ids->seen);
	buffer_deinit(&ids->entries);
}

/* The process may see other files than we do, as long as it lives. */
static struct build_id id_of_file(const struct mmap_record *mmap)
{
	AUTO_FREE char *inside = format_string("/proc/%u/root%s", mmap->pid, mmap->path);
	struct build_id id = {0};
	struct elf_file *file = NULL;
	struct error *err = elf_file_open(access(inside, R_OK) ? mmap->path : inside, &file);

	if (!err) {
		id = build_id_of(file->build_id);
		elf_file_destroy(file);
	}
	error_destroy(err);
	return id;
}

static struct build_id id_in_kernel(const char *name)
{
	if (!strcmp(name, KERNEL_NAME))
		return kernel_id_in_notes("/sys/kernel/notes");
	AUTO_FREE char *notes = format_string("/sys/module/%.*s/notes/.note.gnu.build-id",
					      (int)strlen(name) - 2, name + 1);

	return kernel_id_in_notes(notes);
}

/* The vDSO gets none: perf would then look for it only in its cache. */
static bool is_binary(const struct mmap_record *mmap)
{
	const char *extension = strrchr(mmap->path, '.');

	return mmap->protection & PROT_EXEC && mmap->path[0] == '/' && mmap->path[1] != '/' &&
	       !(extension && !strcmp(extension, ".dump"));
}

void build_ids_note(struct build_ids *ids, const struct record *record,
		    const struct mmap_record *mmap)
{
	uint16_t cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool in_kernel = cpumode == PERF_RECORD_MISC_KERNEL;
	const char *name =
		strncmp(mmap->path, KERNEL_NAME, strlen(KERNEL_NAME)) ? mmap->path : KERNEL_NAME;

	if (in_kernel ? *name != '[' : !is_binary(mmap))
		return;
	struct interned *seen = intern(&ids->seen, name, strlen(name));

	if (seen->value)
		return;
	struct build_id id = in_kernel ? id_in_kernel(name) : id_of_file(mmap);

	seen->value = ids;
	if (id.size)
		encode_build_id(&id, name, cpumode, &ids->entries);
}
