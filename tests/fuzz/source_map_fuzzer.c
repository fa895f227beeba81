/* The input is a source map and then, as a second file, its script. Functions are named at every
 * segment, and just after it. The script is also taken for one that Deno has emitted. */
#include "runtimes/deno/emitted_scripts.c" /* NOLINT(bugprone-suspicious-include) */
#include "session/source_map/function_name.h"
#include "tests/fuzz/harness.h"

#define MOST_SEGMENTS 64

static void name_function(struct source_map *map, struct text_position start)
{
	const struct segment *found = source_map_find(map, start);
	AUTO(buffer_deinit) struct buffer name = {0};

	assert(!found || (segment_position(found).line == start.line &&
			  map->sources.items[found->source].path));
	source_map_find_line(map, start.line);
	for (size_t length = 0; length < 2; length++) {
		struct span generated = {(const uint8_t *)"n", length};

		name.size = 0;
		bool is_named = source_map_function_name(map, start, generated, &name);

		assert(is_named || !name.size);
	}
}

/* If a record is written, it has the size that it states. */
static void copy_as_emitted(struct span script)
{
	int fd = open(SIDE_FILE_NAME, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct jitdump_record_header header = {0};

	write_script(fd, "/a.ts", strlen("/a.ts"),
		     (struct file_bytes){(const char *)script.data, script.size});
	assert(pread(fd, &header, sizeof(header), 0) >= 0);
	assert(lseek(fd, 0, SEEK_END) == header.total_size && !close(fd));
}

void fuzz(struct span input)
{
	struct span json = fuzz_next_file(&input);
	struct source_map map;
	struct error *err = source_map_init(&map, json, "/app/dist/main.js.map", input);

	for (size_t i = 0; !err && i < min_u64(map.segments.count, MOST_SEGMENTS); i++) {
		struct text_position start = segment_position(&map.segments.items[i]);

		name_function(&map, start);
		start.column++;
		name_function(&map, start);
	}
	error_destroy(err);
	source_map_deinit(&map);
	copy_as_emitted(input);
}
