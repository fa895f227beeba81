#include "session/marker.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "jitdump_format.h"
#include "session/dump_trial.h"
#include "session/image/search.h"

static bool is_sound(const struct trial *trial)
{
	return trial->dump && trial->match.age == DUMP_OF_THIS_RUN;
}

static bool is_better(const struct trial *trial, const struct trial *best)
{
	return !best || (is_sound(trial) &&
			 (!is_sound(best) || trial->match.distance < best->match.distance));
}

/* Every container's first process writes jit-1.dump. A file that another marker has taken is this
 * one's only if something speaks for that. */
static bool is_anothers(const struct jit_catalog *catalog, const struct trial *trial,
			const struct mmap_record *marker)
{
	const struct jit_source *taken = jit_catalog_find(catalog, &trial->candidate->status);

	return taken && taken->inode && marker->inode && taken->mapped_by != marker->pid &&
	       (taken->inode != marker->inode || taken->device != marker->device) &&
	       taken->status.st_ino != marker->inode &&
	       !(trial->dump && trial->match.distance < taken->match.distance);
}

/* The first that can be of this run, or else the first. */
static struct trial *choose(const struct jit_catalog *catalog, const candidate_array *candidates,
			    const struct mmap_record *marker, uint64_t time)
{
	struct trial *best = NULL;

	for (size_t i = 0; i < candidates->count; i++) {
		const struct candidate *candidate = &candidates->items[i];

		if (best && is_sound(best) && candidate->rank > best->candidate->rank)
			break;
		struct trial *trial = trial_create(catalog, candidate, time);

		if (!is_anothers(catalog, trial, marker) && is_better(trial, best)) {
			trial_destroy(best);
			best = trial;
		} else {
			trial_destroy(trial);
		}
	}
	return best;
}

static void report_missing(const struct jit_catalog *catalog, struct jit_source *source)
{
	bool is_contained = !file_is_named_for(source->path, source->mapped_by);

	source->state = SOURCE_MISSING;
	observer_warn(catalog->options->observer,
		      "%s: the dump is missing, so its functions have no names; %s beside the "
		      "recording, or name its folder with --jit-dir",
		      source->path,
		      is_contained ? "if it is in a container, copy it from there to" : "put it");
}

/* In a container the map has the inner pid, as the dump has. Anywhere but beside the dump, that
 * number may be another process's. */
static char *find_text_map(const struct jit_catalog *catalog, const struct jit_source *source)
{
	const struct session_options *options = catalog->options;
	struct image_search search = options->search;
	char *path = NULL;

	search.recording = options->input;
	search.jit_folder = options->jit_folder;
	if (source->state == SOURCE_WHOLE && source->pid == source->mapped_by)
		return NULL;
	if (source->folder)
		path = if_present(
			format_string("%s/perf-%" PRIu32 ".map", source->folder, source->pid));
	return path ? path : search_text_map(&search, source->mapped_by);
}

static void fill_from_text_map(struct jit_catalog *catalog, struct jit_source *source)
{
	AUTO_FREE char *path = catalog->live ? NULL : find_text_map(catalog, source);
	struct text_map *map = path ? jit_catalog_read_map(catalog, path, source->mapped_at) : NULL;

	if (map)
		jit_catalog_fill(catalog, source, map, path);
	text_map_destroy(map);
}

static struct jit_source *read_source(struct jit_catalog *catalog, const struct mmap_record *marker,
				      const char *path, uint64_t time)
{
	AUTO(candidates_deinit)
	candidate_array candidates = search_marked_dump(catalog->options, marker, path);
	struct trial *trial = choose(catalog, &candidates, marker, time);
	struct jit_source *source =
		trial ? jit_catalog_find(catalog, &trial->candidate->status) : NULL;

	/* A file that was passed over for want of a marker has one now. */
	if (source && (source->dump ? !jit_dump_was_replaced(source->dump) : !source->unmarked)) {
		source->unmarked = false;
		trial_destroy(trial);
		return source;
	}
	source = jit_catalog_add(catalog, path, marker->pid, time);
	source->device = marker->device;
	source->inode = marker->inode;
	if (!file_is_named_for(path, marker->pid))
		source->pid = strtoul(path_base(path) + strlen(JITDUMP_FILE_PREFIX), NULL, 10);
	if (trial)
		trial_take(trial, catalog, source);
	else
		report_missing(catalog, source);
	/* An empty dump takes the marker out of an injected recording, where it would find that
	 * file free. */
	if (!trial && candidates.count)
		source->dump =
			jit_dump_create_growing(path, catalog->target, catalog->options->observer);
	trial_destroy(trial);
	fill_from_text_map(catalog, source);
	jit_catalog_list(catalog, source);
	return source;
}

struct jit_source *source_of_marker(struct jit_catalog *catalog, const struct mmap_record *marker,
				    uint64_t time)
{
	const char *name = path_base(marker->path);
	size_t length = strlen(marker->path);

	if (!fnmatch(JITDUMP_FILE_PREFIX "*" JITDUMP_FILE_SUFFIX DELETED_MARK, name, 0))
		length -= strlen(DELETED_MARK);
	else if (fnmatch(JITDUMP_FILE_PREFIX "*" JITDUMP_FILE_SUFFIX, name, 0))
		return NULL;
	AUTO(buffer_deinit) struct buffer key = {0};

	buffer_bytes(&key, marker->path, length);
	buffer_string(&key, "");
	buffer_uint(&key, marker->device, 8);
	buffer_uint(&key, marker->inode, 8);
	struct interned *known = intern(&catalog->by_marker, key.data, key.size);
	struct jit_source *earlier = known->value;

	if (earlier && earlier->growing)
		jit_catalog_follow(catalog, earlier, false);
	/* After exec or a reuse of the pid, another file has the name. */
	if (!earlier || (earlier->dump && jit_dump_was_replaced(earlier->dump)))
		known->value = read_source(catalog, marker, known->key, time);
	return known->value;
}
