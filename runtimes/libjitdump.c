/* Any JIT that opens libjitdump with JITDUMP_IF_PROFILED. The library is often linked statically,
 * so no file tells of it. */
#include "jitdump_format.h"
#include "runtimes/descriptor/runtime.h"

static const char *answer(const char *variable, const char *value, const void *caller)
{
	(void)caller;
	return !strcmp(variable, JITDUMP_RECORDER_VARIABLE) && setup_begin() ? setup_folder()
									     : value;
}

const struct runtime_setup libjitdump_setup = {.answer = answer};

const struct runtime libjitdump_runtime = {.name = "libjitdump"};
