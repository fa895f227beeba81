#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>

#include "base/memory.h"

const char *folder_next(DIR *dir)
{
	const struct dirent *entry;

	while (dir && (entry = readdir(dir)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	return remove(path) && errno != ENOENT ? -1 : 0;
}

int remove_tree(const char *path)
{
	const int open_folders = 16;

	if (!nftw(path, remove_entry, open_folders, FTW_DEPTH | FTW_PHYS))
		return 0;
	return errno == ENOENT ? 0 : errno;
}

static int copy_bytes(int from, int to)
{
	struct stat status;

	if (fstat(from, &status))
		return errno;
	for (off_t at = 0; at < status.st_size;) {
		ssize_t count = sendfile(to, from, &at, min_u64(status.st_size - at, 1 << 30));

		if (!count)
			break;
		if (count < 0 && errno != EINTR)
			return errno;
	}
	return 0;
}

int copy_file_to(int from, const char *path, mode_t mode)
{
	AUTO_FREE char *temporary = format_string("%s.XXXXXX", path);
	int to = mkostemp(temporary, O_CLOEXEC);

	if (to < 0)
		return errno;
	int failure = fchmod(to, mode) ? errno : copy_bytes(from, to);

	if (close(to) && !failure)
		failure = errno;
	if (!failure && rename(temporary, path))
		failure = errno;
	if (failure)
		unlink(temporary);
	return failure;
}
