#include "libjitdump/support/fault.h"

#include <stdarg.h>
#include <stdio.h>

static __thread struct jd_fault {
	int error;
	char text[160];
} jd_thread_fault;

void jd_note_fault(int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(jd_thread_fault.text, sizeof(jd_thread_fault.text), format, arguments);
	va_end(arguments);
	jd_thread_fault.error = error;
}

int jd_system_error(int error)
{
	if (error)
		jd_thread_fault.error = 0;
	return error;
}

const char *jd_last_fault(int error)
{
	return error && jd_thread_fault.error == error ? jd_thread_fault.text : NULL;
}
