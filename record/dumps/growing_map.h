/* Copies a text map into an attachment as it grows. A text map has no times, so the chunks date its
 * lines: a line appeared after the last empty chunk before it, and no later than its own chunk. */
#ifndef RECORD_DUMPS_GROWING_MAP_H
#define RECORD_DUMPS_GROWING_MAP_H

#include "perfdata/write/attachment_writer.h"
#include "record/dumps/stdio_buffer.h"

/* All zeros is a closed map. */
struct growing_map {
	bool is_open;
	int fd;
	struct stat status;
	uint64_t copied;	      /* bytes, always up to the end of a line */
	struct buffer head, tail;     /* the first and last of the copied bytes */
	uint64_t seen_at;	      /* when the file was last read or searched for */
	bool is_buffered;	      /* the file once ended inside a line, so its writer buffers */
	struct stdio_buffer buffered; /* the lines that follow the file's end */
	uint64_t marked_at;	      /* the time of the last empty chunk */
};

/* Where a map's new lines go. */
struct map_output {
	uint32_t pid;
	struct attachment_writer *attachments;
	/* Gets whole lines, which were written between the two times. */
	void (*take)(void *context, struct span lines, uint64_t earliest, uint64_t latest);
	void *context;
};

/* Takes over the descriptor. If a file was open already, it is closed, and the new file's lines are
 * appended to its lines. */
void growing_map_open(struct growing_map *map, int fd);
void growing_map_deinit(struct growing_map *map);
/* Whether the file has changed its size since it was last followed. */
bool growing_map_has_grown(const struct growing_map *map);
/* Call it in every round, even while the map is not open. With `is_last`, an unfinished line is
 * copied too. */
void growing_map_follow(struct growing_map *map, bool is_last, const struct map_output *out);

#endif
