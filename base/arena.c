#include "base/arena.h"

#include <string.h>

enum {
	FIRST_BLOCK = 256,
	DOUBLINGS = 10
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

void *arena_allocate(struct arena *arena, size_t size)
{
	size = align_up(size, 8);
	if (!arena->next || size > arena->left) {
		arena->left = max_u64(size, FIRST_BLOCK << min_u64(arena->blocks.count, DOUBLINGS));
		arena->next = allocate(1, arena->left);
		array_push(&arena->blocks, arena->next);
	}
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
