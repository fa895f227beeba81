#include "session/companion.h"

#include <string.h>

#include "base/memory.h"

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
