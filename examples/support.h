/* Being an example, minijit exits on any error. */
#ifndef EXAMPLES_SUPPORT_H
#define EXAMPLES_SUPPORT_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Adds an element to an allocated array, and is that element. */
#define APPEND(array, count)                                                                       \
	(*((array) = make_room(array, count, sizeof(*(array))), &(array)[(count)++]))

/* Defines a string that holds a file, whose path counts from the project's root. */
#define EMBED_TEXT(name, path)                                                                     \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");    \
	extern const char(name)[] __attribute__((visibility("hidden")))

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
/* Passes on the result of an allocation, unless it failed. */
__attribute__((returns_nonnull)) void *allocated(void *memory);
void *make_room(void *array, size_t count, size_t element_size);

#endif
