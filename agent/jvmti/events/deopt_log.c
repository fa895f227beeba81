#include "agent/jvmti/events/deopt_log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "agent/common/imports.h"
#include "agent/common/java_name.h"

/* The formats of two notes begin like this, from Java 8 on. The first is for compiled code that
 * gives up, and the second for every frame that is then handed to the interpreter. */
#define TRAP_FORMAT "Uncommon trap: reason=%s action=%s pc="
#define FRAME_FORMAT "DEOPT PACKING pc="

#define WORD_SIZE 64
#define METHOD_SIZE 256

/* What vsnprintf() becomes in a JVM that was built with _FORTIFY_SOURCE. musl lacks it. */
int checked_vsnprintf(char *text, size_t size, int flag, size_t room, const char *format,
		      va_list arguments) __asm__("__vsnprintf_chk") __attribute__((weak));

static void (*report)(const struct jitdump_event *event);
/* This thread's next frame belongs to a trap that has been reported. */
static _Thread_local bool has_trapped;

/* The notes give return addresses. The byte before one belongs to the call, and has its line. */
static void report_at(uintptr_t pc, const char *name, const char *function, const char *detail)
{
	const void *call = (const void *)(pc - 1); /* NOLINT(performance-no-int-to-ptr) */

	report(&(struct jitdump_event){.size = sizeof(struct jitdump_event),
				       .kind = JITDUMP_EVENT_DEOPTIMISATION,
				       .name = name,
				       .function = function,
				       .detail = detail,
				       .address = call});
}

/* Turns "a.B.f(I)V" into "a.B.f(int)". A long name may have been cut off, and then stays so. */
static void spell_method(const char *method, char name[JAVA_NAME_CAPACITY(METHOD_SIZE)])
{
	size_t length = strcspn(method, "(");
	char *parameters = mempcpy(name, method, length);
	char *end = java_put_parameters(parameters, method + length, strlen(method + length));

	*(end ? end : parameters) = '\0';
	java_text_to_utf8(name);
}

static void read_trap(const char *text)
{
	char reason[WORD_SIZE], action[WORD_SIZE], method[METHOD_SIZE] = "";
	char name[JAVA_NAME_CAPACITY(METHOD_SIZE)];
	uintptr_t pc;

	/* NOLINTNEXTLINE(cert-err34-c): HotSpot has just printed the number from a pointer */
	if (sscanf(text, "Uncommon trap: reason=%63s action=%63s pc=%" SCNxPTR " method=%255s",
		   reason, action, &pc, method) < 3)
		return;
	has_trapped = true;
	spell_method(method, name);
	report_at(pc, reason, name, action);
}

static void read_frame(const char *text)
{
	uintptr_t pc;

	/* NOLINTNEXTLINE(cert-err34-c): as above */
	if (!has_trapped && sscanf(text, FRAME_FORMAT "%" SCNxPTR, &pc) == 1)
		report_at(pc, "invalidated", NULL, NULL);
	has_trapped = false;
}

static int read_note(const char *format, const char *text, size_t size, int result)
{
	if (result < 0 || !size)
		return result;
	if (!strncmp(format, TRAP_FORMAT, strlen(TRAP_FORMAT)))
		read_trap(text);
	else if (!strncmp(format, FRAME_FORMAT, strlen(FRAME_FORMAT)))
		read_frame(text);
	return result;
}

__attribute__((format(printf, 3, 0))) static int watch_plain(char *text, size_t size,
							     const char *format, va_list arguments)
{
	return read_note(format, text, size, vsnprintf(text, size, format, arguments));
}

static int watch_checked(char *text, size_t size, int flag, size_t room, const char *format,
			 va_list arguments)
{
	return read_note(format, text, size,
			 checked_vsnprintf(text, size, flag, room, format, arguments));
}

void deopt_log_watch(const void *in_jvm, void (*on_event)(const struct jitdump_event *event))
{
	report = on_event;
	import_redirect("vsnprintf", watch_plain, in_jvm);
	if (checked_vsnprintf)
		import_redirect("__vsnprintf_chk", watch_checked, in_jvm);
}
