#include "record/dumps/growing_map.h"

#include <unistd.h>

#include "os/clock.h"
#include "session/search/dump_names.h"

enum {
	END_SIZE = 256,
	STEP = 4 << 20,
};

void growing_map_deinit(struct growing_map *map)
{
	if (map->is_open)
		close(map->fd);
	buffer_deinit(&map->head);
	buffer_deinit(&map->tail);
	stdio_buffer_deinit(&map->buffered);
	*map = (struct growing_map){.seen_at = map->seen_at, .marked_at = map->marked_at};
}

void growing_map_open(struct growing_map *map, int fd)
{
	growing_map_deinit(map);
	map->is_open = true;
	map->fd = fd;
	fstat(fd, &map->status);
}

/* The bytes that the writer's stdio buffer adds to the file. */
static struct span buffered_bytes(const struct growing_map *map)
{
	return map->buffered.offset == (uint64_t)map->status.st_size
		       ? buffer_span(&map->buffered.bytes)
		       : (struct span){0};
}

static uint64_t size_with_buffer(const struct growing_map *map)
{
	return map->status.st_size + buffered_bytes(map).size;
}

static size_t read_with_buffer(const struct growing_map *map, uint8_t *out, size_t size,
			       uint64_t offset)
{
	struct span buffered = buffered_bytes(map);
	size_t done = read_at(map->fd, out, size, offset);
	uint64_t skipped = offset + done - map->status.st_size;

	if (skipped >= buffered.size)
		return done;
	size_t more = min_u64(size - done, buffered.size - skipped);

	memcpy(out + done, buffered.data + skipped, more);
	return done + more;
}

static bool still_holds(const struct growing_map *map, const struct buffer *bytes, uint64_t offset)
{
	uint8_t now[END_SIZE];

	return read_with_buffer(map, now, bytes->size, offset) == bytes->size &&
	       !memcmp(now, bytes->data, bytes->size);
}

/* A map is rewritten after an exec, or by a second 'jcmd Compiler.perfmap'. The new map may begin
 * with the same lines as the old one. */
static bool is_written_anew(const struct growing_map *map)
{
	return map->copied && (!still_holds(map, &map->head, 0) ||
			       !still_holds(map, &map->tail, map->copied - map->tail.size));
}

static void note_copied(struct growing_map *map, const uint8_t *text, size_t size)
{
	size_t end = min_u64(size, END_SIZE);

	if (!map->copied) {
		map->head.size = map->tail.size = 0;
		buffer_bytes(&map->head, text, end);
	}
	buffer_bytes(&map->tail, text + size - end, end);
	if (map->tail.size > END_SIZE)
		buffer_drop_front(&map->tail, map->tail.size - END_SIZE);
	map->copied += size;
}

struct period {
	uint64_t start, end;
};

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* The file's mtime dates its last write to within a clock tick, unless someone has changed the
 * mtime. */
static struct period last_write(const struct stat *status, struct period known)
{
	uint64_t age = clock_now(CLOCK_REALTIME) - nanoseconds(status->st_mtim);
	uint64_t time = clock_now(CLOCK_MONOTONIC) - age;
	struct timespec tick;

	/* Some file systems keep only seconds. */
	if (clock_getres(CLOCK_REALTIME_COARSE, &tick) || !status->st_mtim.tv_nsec ||
	    time > known.end || time + 2 * nanoseconds(tick) < known.start)
		return known;
	return (struct period){max_u64(time, known.start),
			       min_u64(time + 2 * nanoseconds(tick), known.end)};
}

static void append(struct growing_map *map, struct span lines, struct period period,
		   const struct map_output *out)
{
	if (!lines.size)
		return;
	AUTO_FREE char *name = attached_map_name(out->pid);

	if (!map->is_buffered) {
		map->marked_at = period.start;
		attachment_append(out->attachments, name, (struct span){0}, period.start);
	}
	attachment_append(out->attachments, name, lines, period.end);
	out->take(out->context, lines, map->marked_at, period.end);
}

static size_t size_of_whole_lines(const uint8_t *text, size_t size)
{
	const uint8_t *end = memrchr(text, '\n', size);

	return end ? (size_t)(end + 1 - text) : 0;
}

/* Returns whether there may be more. */
static bool copy_step(struct growing_map *map, struct period period, bool is_last,
		      const struct map_output *out)
{
	uint64_t left = size_with_buffer(map) - map->copied;
	AUTO_FREE uint8_t *text = reallocate(NULL, min_u64(left, STEP) + 1, 1);
	size_t size = read_with_buffer(map, text, min_u64(left, STEP), map->copied);
	size_t whole = size_of_whole_lines(text, size);
	struct period last = buffered_bytes(map).size ? period : last_write(&map->status, period);
	bool is_all = size == left;

	map->is_buffered |= is_all && whole < size;
	if (whole < size && (is_all ? is_last : !whole)) {
		text[size] = '\n';
		whole = size + 1;
	}
	size_t before_last = is_all && whole ? size_of_whole_lines(text, whole - 1) : whole;

	append(map, (struct span){text, before_last}, (struct period){period.start, last.end}, out);
	append(map, (struct span){text + before_last, whole - before_last}, last, out);
	note_copied(map, text, min_u64(whole, size));
	return size && !is_all;
}

bool growing_map_has_grown(const struct growing_map *map)
{
	struct stat status;

	return map->is_open && !fstat(map->fd, &status) && status.st_size != map->status.st_size;
}

void growing_map_follow(struct growing_map *map, bool is_last, const struct map_output *out)
{
	struct period period = {map->seen_at, 0};
	off_t size_before = map->status.st_size;

	map->seen_at = clock_now(CLOCK_MONOTONIC);
	if (!map->is_open)
		return;
	if (stdio_buffer_is_followed(&map->buffered))
		stdio_buffer_update(&map->buffered, (pid_t)out->pid, map->fd);
	if (fstat(map->fd, &map->status))
		return;
	period.end = clock_now(CLOCK_MONOTONIC);
	/* Lines that were copied from the buffer are missing while it is being flushed. */
	if (map->status.st_size >= size_before && size_with_buffer(map) < map->copied)
		return;
	if (is_written_anew(map))
		map->copied = 0;
	while (size_with_buffer(map) > map->copied && copy_step(map, period, is_last, out))
		continue;
}
