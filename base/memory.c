#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void exit_out_of_memory(void)
{
	fputs("jitperf: out of memory; raise the limit or use a shorter recording\n", stderr);
	exit(1);
}

static void *checked(void *memory)
{
	if (!memory)
		exit_out_of_memory();
	return memory;
}

void *allocate(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size));
}

/* Asks for huge pages: one of those costs far less than faulting in its small pages. */
void *try_allocate_large(size_t size)
{
	void *memory;

	if (size < HUGE_PAGE)
		return malloc(size);
	if (posix_memalign(&memory, HUGE_PAGE, size))
		return NULL;
	madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}

void *allocate_large(size_t size)
{
	return checked(try_allocate_large(size ? size : 1));
}

void *allocate_resident(size_t size)
{
	void *memory = allocate_large(size);

	/* Unlike calloc(), this writes to the pages. One that is read first faults twice. */
	explicit_bzero(memory, size);
	return memory;
}

char *format_string(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}
