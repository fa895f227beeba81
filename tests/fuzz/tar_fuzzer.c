/* The input is an archive. Reading it must make progress, and end. */
#include "session/archive/tar.h"
#include "tests/fuzz/harness.h"

#define MOST_BYTES (1 << 20)

static bool skip(struct tar_reader *reader, uint64_t size)
{
	uint8_t chunk[4096];

	for (; size && reader->offset < MOST_BYTES; size -= min_u64(size, sizeof(chunk)))
		if (!tar_read(reader, chunk, min_u64(size, sizeof(chunk))))
			return false;
	return reader->offset < MOST_BYTES;
}

void fuzz(struct span input)
{
	AUTO(tar_reader_deinit) struct tar_reader reader = {0};
	struct tar_member member;

	if (!is_tar_or_zstd(input))
		return;
	tar_reader_init(&reader, input);
	for (uint64_t before = 0; tar_next(&reader, &member); before = reader.offset) {
		assert(reader.offset > before && reader.in.pos <= input.size);
		assert(!tar_name_is_safe(member.name) ||
		       (*member.name != '/' && strncmp(member.name, "../", 3) != 0));
		if (!skip(&reader, member.size))
			break;
	}
}
