#include "session/companion.h"

#include <string.h>

#include "base/memory.h"
#include "jitdump_format.h"

static char *folder_for(const char *recording)
{
	AUTO_FREE char *path = format_string("%s" COMPANION_SUFFIX "/", recording);

	return realpath(path, NULL);
}

char *companion_folder(const char *recording)
{
	if (!recording || !strcmp(recording, "-"))
		return NULL;
	AUTO_FREE char *behind_links = realpath(recording, NULL);
	char *folder = folder_for(recording);

	return folder || !behind_links ? folder : folder_for(behind_links);
}

char *companion_side_file(const char *dump)
{
	size_t length = strlen(dump), suffix = strlen(JITDUMP_FILE_SUFFIX);

	if (length >= suffix && !strcmp(dump + length - suffix, JITDUMP_FILE_SUFFIX))
		length -= suffix;
	return format_string("%.*s" JITDUMP_INLINES_SUFFIX, (int)length, dump);
}
