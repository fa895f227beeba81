/* Allocation. Running out of memory ends the program with a message, so none of these fails. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Releases a local variable when it goes out of scope: AUTO(buffer_deinit) struct buffer b = {0} */
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_indirect)
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define CACHE_LINE 64
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array; all zeros is an empty one. Pushing may move the items. */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items; /* NOLINT(bugprone-macro-parentheses) */                              \
		size_t count, capacity;                                                            \
	}
#define array_push(array, ...)                                                                     \
	((array)->items = array_room((array)->items, (array)->count, &(array)->capacity,           \
				     sizeof(*(array)->items)),                                     \
	 (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)
#define array_sort(array, compare)                                                                 \
	((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare)  \
			: (void)0)

/* Bytes that something else owns. */
struct span {
	const uint8_t *data;
	size_t size;
};

void *allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull)); /* zeroed */
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Not zeroed, and NULL if there is no room. */
void *try_allocate_large(size_t size);
char *format_string(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

static inline void free_indirect(void *variable)
{
	free(*(void **)variable);
}

static inline void *array_room(void *items, size_t count, size_t *capacity, size_t size)
{
	if (items && count < *capacity)
		return items;
	*capacity = count < 4 ? 8 : count * 2;
	return reallocate(items, *capacity, size);
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

#endif
