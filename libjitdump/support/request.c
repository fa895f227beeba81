#include "libjitdump/support/request.h"

#include <sys/auxv.h>
#include <unistd.h>

__asm__(".pushsection .note.jitdump, \"a\", %note\n"
	".balign 4\n"
	".long 8, 0, 1\n"
	".asciz \"" JITDUMP_NOTE_OWNER "\"\n"
	".popsection");

struct jd_request jd_read_request(void)
{
	const char *choice = secure_getenv("JITDUMP_ENABLE");
	struct jd_request request = {false, NULL};

	if (choice && (!strcmp(choice, "0") || !strcmp(choice, "1"))) {
		request.is_made = *choice == '1';
	} else if (!getauxval(AT_SECURE)) {
		/* The recorder answers getenv(), but not secure_getenv(). */
		request.recorder_dir = getenv(JITDUMP_RECORDER_VARIABLE);
		request.is_made = request.recorder_dir && !access(request.recorder_dir, W_OK);
	}
	return request;
}
