#include "examples/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("minijit: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	fflush(stdout);
	_Exit(1);
}

void *allocated(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

/* An array is full when its count is a power of two, or 0. */
void *make_room(void *array, size_t count, size_t element_size)
{
	if (count & (count - 1))
		return array;
	return allocated(reallocarray(array, count ? 2 * count : 1, element_size));
}
