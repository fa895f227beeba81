#include "agent/jvmti/describe/failure.h"

#include "agent/common/recorder.h"

void report_failure(struct jitdump_writer *writer, const char *what, int error)
{
	char path[512] = "the dump";

	jitdump_get_path(writer, path, sizeof(path));
	agent_say_once("cannot write %.200s to %s: %s; profiles will lack some names and events",
		       what, path, jitdump_strerror(error));
}
