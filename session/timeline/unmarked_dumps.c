#include "session/timeline/unmarked_dumps.h"

#include <unistd.h>

#include "session/catalog/dump_probe.h"

/* A file that is named for another pid must be read to be ruled out. At most this many are read. */
#define MAX_OTHER_PIDS 32

void unmarked_deinit(struct unmarked *unmarked)
{
	candidates_deinit(&unmarked->dumps);
	candidates_deinit(&unmarked->near_dumps);
	candidates_deinit(&unmarked->near_maps);
}

static int newest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = compare_u64(b->status.st_mtime, a->status.st_mtime);

	return order ? order : strcmp(a->path, b->path);
}

static void list_files(struct unmarked *unmarked)
{
	const struct jit_catalog *catalog = unmarked->catalog;

	if (unmarked->is_listed && !catalog->live)
		return;
	unmarked_deinit(unmarked);
	unmarked->is_listed = true;
	if (!catalog->target.arch || recording_is_injected(catalog->clock.recording))
		return;
	unmarked->dumps = search_all_dumps(catalog->options);
	candidates_add_all_attached(&unmarked->dumps, &catalog->clock.recording->attachments);
	if (catalog->live)
		return;
	unmarked->near_dumps = search_near_recording(catalog->options, "jit-*.dump");
	unmarked->near_maps = search_near_recording(catalog->options, "perf-*.map");
	candidates_add_all_attached(&unmarked->near_dumps, &catalog->clock.recording->attachments);
	array_sort(&unmarked->near_dumps, newest_first);
	array_sort(&unmarked->near_maps, newest_first);
}

static bool is_free(const struct jit_catalog *catalog, const struct candidate *candidate,
		    const struct process *process)
{
	return S_ISREG(candidate->status.st_mode) &&
	       !jit_catalog_find(catalog, &candidate->status) &&
	       !(process->born &&
		 file_predates_recording(catalog->clock.recording, &candidate->status));
}

static uint32_t pid_in_name(const char *path)
{
	return strtoul(strchr(path_base(path), '-') + 1, NULL, 10);
}

/* Whether a file that is named for another pid may be this process's. In a PID namespace, the
 * process has a number that an unrelated process of the host may have too. */
static bool may_belong_to(const struct jit_catalog *catalog, const struct candidate *candidate,
			  const struct process *process)
{
	const struct process *named =
		space_find_process(process->space, pid_in_name(candidate->path));

	return named != process && !(named && named->has_code_memory) &&
	       is_free(catalog, candidate, process);
}

bool unmarked_may_have(struct unmarked *unmarked, const struct process *process)
{
	const struct jit_catalog *catalog = unmarked->catalog;

	list_files(unmarked);
	for (size_t i = 0; i < unmarked->dumps.count; i++) {
		if (file_is_named_for(unmarked->dumps.items[i].path, process->pid))
			return true;
	}
	for (size_t i = 0; i < unmarked->near_dumps.count; i++) {
		if (may_belong_to(catalog, &unmarked->near_dumps.items[i], process))
			return true;
	}
	for (size_t i = 0; i < unmarked->near_maps.count; i++) {
		if (may_belong_to(catalog, &unmarked->near_maps.items[i], process))
			return true;
	}
	return false;
}

/* Whether the dump fits the process. One of its functions must cover `address` or, if that is 0,
 * lie in the process's code memory. */
static bool fits(const struct jit_catalog *catalog, const struct dump_probe *probe,
		 struct process *process, uint64_t address)
{
	if (!probe->dump || probe->match.age != DUMP_OF_THIS_RUN)
		return false;
	bool is_timed = probe->match.clock != DUMP_CLOCK_UNMATCHED;

	/* If the recording uses the same clock, times that do not match are from another boot or
	 * process. */
	if (!is_timed && recording_is_monotonic(catalog->clock.recording) &&
	    !jit_dump_counts_cycles(probe->dump))
		return false;
	for (size_t i = 0; i < jit_dump_count(probe->dump); i++) {
		struct jit_outline at = jit_dump_outline(probe->dump, i);

		if (is_timed &&
		    dump_clock_time(&catalog->clock, &probe->match, at.time) < process->born)
			continue;
		if (address ? address - at.address < at.size
			    : mapping_is_unnamed_code(process_mapping_at(process, at.address)))
			return true;
	}
	return false;
}

/* Anyone can write to /tmp, so the file must belong to root, the user or the recording's owner. */
static bool is_trusted(const struct jit_catalog *catalog, const struct candidate *candidate)
{
	uid_t owner = candidate->status.st_uid;

	if (!owner || owner == geteuid() || catalog->options->search.any_owner ||
	    owner == catalog->clock.recording->file.status.st_uid)
		return true;
	observer_warn(
		catalog->options->observer,
		"%s: the recording does not point to it and it belongs to another user, so its "
		"functions have no names; pass -f if you trust it",
		candidate->path);
	return false;
}

static struct jit_source *try_dump(struct jit_catalog *catalog, const struct candidate *candidate,
				   struct process *process, uint64_t address)
{
	struct dump_probe *probe = dump_probe_create(catalog, candidate, process->born);
	struct jit_source *source = NULL;

	if (fits(catalog, probe, process, address)) {
		source = jit_catalog_add(catalog, candidate->path, process->pid, process->born);
		source->unmarked = true;
		source->state = SOURCE_UNREADABLE;
		source->status = candidate->status;
		if (is_trusted(catalog, candidate))
			dump_probe_accept(probe, catalog, source);
		jit_catalog_list(catalog, source);
	}
	dump_probe_destroy(probe);
	return source;
}

static struct jit_source *try_map(struct jit_catalog *catalog, const struct candidate *candidate,
				  const struct process *process, uint64_t address)
{
	struct text_map *map = jit_catalog_read_map(catalog, candidate->path, process->born);
	struct jit_source *source = NULL;

	if (map && text_map_find(map, address)) {
		source = jit_catalog_add(catalog, candidate->path, process->pid, process->born);
		source->unmarked = true;
		source->status = candidate->status;
		source->folder = arena_string(&catalog->arena, candidate->folder);
		jit_catalog_fill(catalog, source, map, candidate->path);
		jit_catalog_list(catalog, source);
	}
	text_map_destroy(map);
	return source;
}

static bool has_own_map(struct process *process, uint64_t address)
{
	struct image *image = process_mapping_at(process, address)->image;
	struct symbol symbol;

	return image_symbol(image_in_process(image, process->pid, address), address, &symbol);
}

static struct jit_source *find_under_other_pids(const struct unmarked *unmarked,
						struct process *process, uint64_t address)
{
	struct jit_catalog *catalog = unmarked->catalog;
	const candidate_array *dumps = &unmarked->near_dumps, *maps = &unmarked->near_maps;
	struct jit_source *source = NULL;

	if (has_own_map(process, address))
		return NULL;
	for (size_t i = 0; !source && i < min_u64(dumps->count, MAX_OTHER_PIDS); i++) {
		if (may_belong_to(catalog, &dumps->items[i], process))
			source = try_dump(catalog, &dumps->items[i], process, address);
	}
	for (size_t i = 0; !source && i < min_u64(maps->count, MAX_OTHER_PIDS); i++) {
		if (may_belong_to(catalog, &maps->items[i], process))
			source = try_map(catalog, &maps->items[i], process, address);
	}
	return source;
}

struct jit_source *unmarked_find(struct unmarked *unmarked, struct process *process,
				 uint64_t address)
{
	for (size_t i = 0; i < unmarked->dumps.count; i++) {
		const struct candidate *candidate = &unmarked->dumps.items[i];

		if (!file_is_named_for(candidate->path, process->pid) ||
		    !is_free(unmarked->catalog, candidate, process))
			continue;
		struct jit_source *source = try_dump(unmarked->catalog, candidate, process, 0);

		if (source)
			return source;
	}
	/* A forked child has the same addresses as its relatives, so an address cannot identify its
	 * file. */
	return address && process->ancestor == process
		       ? find_under_other_pids(unmarked, process, address)
		       : NULL;
}
