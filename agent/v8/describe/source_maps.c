#include "agent/v8/describe/source_maps.h"
#include "agent/v8/describe/dump.h"
#include "agent/v8/engine/script_files.h"
#include "agent/v8/engine/source.h"

#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SOURCE_FILES "*.@(?([cm])[jt]s|[jt]sx|coffee|svelte|vue)"
#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* What was last seen under a script's name: V8's id for the script, or a digest of its map. */
struct latest {
	const char *file;
	uint64_t value;
};

/* A script, and the map that it names. */
struct named_map {
	struct v8_local *script;
	const char *file;
	const char *loaded; /* `file`, or "" if only a sourceURL comment has named it */
	const char *url;    /* empty if the script has no map */
	char *path;	    /* NULL unless the URL names a file */
	int refusal;	    /* why `path` may not be touched, or 0 */
};

/* Threads that load the same script write its map once. */
static pthread_mutex_t written_lock = PTHREAD_MUTEX_INITIALIZER;
static void *written;

static int compare_files(const void *a, const void *b)
{
	return strcmp(((const struct latest *)a)->file, ((const struct latest *)b)->file);
}

static struct latest *find_latest(void *const *tree, const char *file)
{
	struct latest **found = tfind(&(struct latest){.file = file}, tree, compare_files);

	return found ? *found : NULL;
}

/* Returns whether the value is new. Without memory, nothing is. */
static bool set_latest(void **tree, const char *file, uint64_t value)
{
	struct latest *latest = find_latest(tree, file);

	if (latest && latest->value == value)
		return false;
	if (!latest) {
		latest = malloc(sizeof(*latest) + strlen(file) + 1);
		if (!latest)
			return false;
		latest->file = memcpy(latest + 1, file, strlen(file) + 1);
		if (!tsearch(latest, tree, compare_files)) {
			free(latest);
			return false;
		}
	}
	latest->value = value;
	return true;
}

void source_maps_deinit(struct source_maps *maps)
{
	tdestroy(maps->scripts, free);
}

static uint64_t add_to_digest(uint64_t digest, const void *data, size_t size)
{
	for (const uint8_t *at = data; size--; at++)
		digest = (digest ^ *at) * FNV_PRIME;
	return digest;
}

static uint64_t digest_of(unsigned generation, const struct named_map *named)
{
	uint64_t digest = add_to_digest(FNV_OFFSET + generation, named->url, strlen(named->url));
	struct stat status;

	if (!named->refusal && !stat(named->path, &status))
		digest = add_to_digest(digest, &status.st_ctim, sizeof(status.st_ctim));
	return digest;
}

static const char *after_mark(const char *text)
{
	return strncmp(text, BYTE_ORDER_MARK, 3) ? text : text + 3;
}

/* A script may name any file as its map, and other files must stay out of the recording. */
static bool looks_like_map(const char *text)
{
	text = after_mark(text);
	text += strspn(text, " \t\r\n");
	return (*text == '{' || *text == ')') && strstr(text, "\"version\"") &&
	       strstr(text, "\"sources\"") && strstr(text, "\"mappings\"");
}

static bool has_length(struct v8_local *script, int units)
{
	return v8.line_number(script, units) >= 0 && v8.line_number(script, units + 1) < 0;
}

/* A loader may compile other code under the file's name, and a build may have replaced the file
 * since the program started. V8 does not give out the code, but its length shows in its lines. Some
 * loaders drop a byte order mark. */
static bool is_text_of(struct v8_local *script, const char *text, size_t size)
{
	int units = 0;

	for (size_t i = 0; i < size; i++)
		units += ((text[i] & 0xc0) != 0x80) + ((uint8_t)text[i] >= 0xf0);
	return has_length(script, units) ||
	       (after_mark(text) != text && has_length(script, units - 1));
}

static bool has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Fills in the map, and returns what the caller must free. */
static char *read_map(const struct named_map *named, struct jitdump_source_map *record)
{
	char *map = NULL;
	size_t size = 0;

	if (!*named->url || has_prefix(named->url, "data:")) {
		record->map = named->url;
		record->map_size = strlen(named->url);
		return NULL;
	}
	record->path = named->path ? named->path : named->url;
	record->error =
		named->refusal ? named->refusal : script_file_read(named->path, &map, &size);
	if (map && !looks_like_map(map))
		record->error = EINVAL;
	record->map = map;
	record->map_size = record->error ? 0 : size;
	return map;
}

/* Adds the script's file as the code that ran, or as the source that a loader has compiled. Returns
 * what the caller must free. */
static char *read_script(const struct named_map *named, struct jitdump_source_map *record)
{
	const char *file = named->file, *url = named->url;
	char *text = NULL;
	size_t size = 0;

	if (*file != '/' || script_file_check(file, named->loaded) ||
	    script_file_read(file, &text, &size) || !text)
		return NULL;
	const char *comment = memmem(text, size, url, strlen(url));

	if (comment && is_text_of(named->script, text, size)) {
		record->text = text;
		record->text_size = record->path ? size : (size_t)(comment - text);
	} else if (comment && record->path) {
		record->error = ESTALE;
		record->map_size = 0;
	} else if (!record->path && *named->loaded && !fnmatch(SOURCE_FILES, file, FNM_EXTMATCH)) {
		record->source = text;
		record->source_size = size;
	}
	return text;
}

static void write_map(unsigned generation, const struct named_map *named)
{
	struct jitdump_source_map record = {.size = sizeof(record), .file = named->file};
	char *map = read_map(named, &record);
	char *text = record.map_size ? read_script(named, &record) : NULL;

	dump_check(jitdump_write_source_map(dump_acquire(generation), &record));
	dump_release();
	free(map);
	free(text);
}

void source_maps_note(struct source_maps *maps, unsigned generation, const struct v8_event *event,
		      const char *file)
{
	if (!file)
		return;
	const struct latest *latest = find_latest(&maps->scripts, file);
	uint64_t id = v8.script_id(event->script);

	if (latest && latest->value == id)
		return;
	char *found = source_map_url_of(event);

	/* A script without a map matters only if it follows one of its name that had a map. */
	if ((found || latest) && set_latest(&maps->scripts, file, id)) {
		int saved = errno;
		struct named_map named = {
			.script = event->script,
			.file = file,
			.loaded = has_source_url(event) ? "" : file,
			.url = found ? found : "",
			.path = found ? path_of_map(file, found) : NULL,
		};

		named.refusal =
			named.path ? script_file_check(named.path, named.loaded) : EPROTONOSUPPORT;
		pthread_mutex_lock(&written_lock);
		if (set_latest(&written, file, digest_of(generation, &named)))
			write_map(generation, &named);
		pthread_mutex_unlock(&written_lock);
		free(named.path);
		errno = saved;
	}
	free(found);
}

bool source_maps_cover(const char *file)
{
	pthread_mutex_lock(&written_lock);
	bool is_covered = file && find_latest(&written, file);

	pthread_mutex_unlock(&written_lock);
	return is_covered;
}
