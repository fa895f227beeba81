#include "base/arena.h"

#include <string.h>

enum {
	FIRST_BLOCK = 256,
	DOUBLINGS = 10,
	/* An arena that has this many blocks, or about 4 MiB, goes on with huge pages. */
	SMALL_BLOCKS = DOUBLINGS + 15,
};

void arena_deinit(struct arena *arena)
{
	for (size_t i = 0; i < arena->blocks.count; i++)
		free(arena->blocks.items[i]);
	free(arena->blocks.items);
	*arena = (struct arena){0};
}

void arena_reset(struct arena *arena)
{
	if (!arena->next)
		return;
	uint8_t *last = arena->blocks.items[--arena->blocks.count];
	size_t used = arena->next - last;

	while (arena->blocks.count)
		free(arena->blocks.items[--arena->blocks.count]);
	array_push(&arena->blocks, last);
	arena->next = memset(last, 0, used);
	arena->left += used;
}

static void add_block(struct arena *arena, size_t size)
{
	if (arena->blocks.count >= SMALL_BLOCKS && size <= HUGE_PAGE / 16) {
		arena->left = HUGE_PAGE;
		arena->next = allocate_resident(arena->left);
	} else {
		arena->left = max_u64(size, FIRST_BLOCK << min_u64(arena->blocks.count, DOUBLINGS));
		arena->next = allocate(1, arena->left);
	}
	array_push(&arena->blocks, arena->next);
}

void *arena_allocate(struct arena *arena, size_t size)
{
	size = align_up(size, 8);
	if (!arena->next || size > arena->left)
		add_block(arena, size);
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_allocate(arena, size);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_string(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1);
}
