/* Allocation. Running out of memory ends the program with a message, so none of these fails. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/span.h"

/* Releases a local variable when it goes out of scope: AUTO(buffer_deinit) struct buffer b = {0} */
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_indirect)
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define HUGE_PAGE (2 << 20)
#define CACHE_LINE 64

/* Appends an item to an ARRAY. */
#define array_push(array, ...)                                                                     \
	((array)->items = array_room((array)->items, (array)->count, &(array)->capacity,           \
				     sizeof(*(array)->items)),                                     \
	 (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)

/* For callers of code that reports a lack of memory instead. */
_Noreturn void exit_out_of_memory(void);
void *allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull)); /* zeroed */
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Not zeroed, and NULL if there is no room. */
void *try_allocate_large(size_t size);
/* The same, but never NULL. */
void *allocate_large(size_t size) __attribute__((returns_nonnull));
/* The same, and zeroed. All its pages become resident at once. */
void *allocate_resident(size_t size) __attribute__((returns_nonnull));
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

#endif
