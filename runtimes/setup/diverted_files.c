#include "runtimes/setup/diverted_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/common/imports.h"
#include "runtimes/setup/setup.h"

#define FIRST_DESCRIPTOR 1024
#define MAP_FOLDER "/tmp/"

/* The file's path in the recorder's folder, or NULL if it is not diverted. */
static const char *diverted(const char *path, setup_path result)
{
	const char *name = path ? basename(path) : "";
	char own[sizeof("jit-4294967295.dump")];

	if (!strncmp(name, "jit-", strlen("jit-")))
		snprintf(own, sizeof(own), "jit-%u.dump", (unsigned)getpid());
	else if (*name && !strncmp(path, MAP_FOLDER "perf-", strlen(MAP_FOLDER "perf-")))
		snprintf(own, sizeof(own), "perf-%u.map", (unsigned)getpid());
	else
		return NULL;
	return strcmp(name, own) != 0 ? NULL : setup_path_in(result, setup_folder(), name, "");
}

/* Where the limit on descriptors is lower, the file gets one of the last that are allowed. */
static int move_up(int fd)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);
	int first =
		limit.rlim_cur > FIRST_DESCRIPTOR + 8 ? FIRST_DESCRIPTOR : (int)limit.rlim_cur - 8;
	int high = fd < 0 || first <= fd ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, first);

	if (high < 0)
		return fd;
	close(fd);
	return high;
}

/* A runtime may die if it cannot create the file. So once the recorder's folder is gone or out of
 * reach, it gets a file in memory. */
static int create(const char *path, int flags)
{
	int saved_errno = errno;
	int fd = setup_folder_is_live(setup_folder())
			 ? open(path, flags | O_NOFOLLOW | O_CLOEXEC, 0600)
			 : -1;

	fd = move_up(fd < 0 ? memfd_create("jitperf", MFD_CLOEXEC) : fd);
	if (fd >= 0)
		errno = saved_errno;
	return fd;
}

static int open_diverted(const char *path, int flags, mode_t mode)
{
	setup_path ours;

	return flags & O_CREAT && diverted(path, ours) ? create(ours, flags)
						       : open(path, flags, mode);
}

static FILE *fopen_diverted(const char *path, const char *mode)
{
	setup_path ours;

	if (*mode == 'r' || !diverted(path, ours))
		return fopen(path, mode);
	int fd = create(ours, O_CREAT | (strchr(mode, '+') ? O_RDWR : O_WRONLY) |
				      (*mode == 'a' ? O_APPEND : O_TRUNC));
	FILE *file = fd < 0 ? NULL : fdopen(fd, mode);

	if (file && *basename(ours) == 'p')
		setlinebuf(file);
	if (!file && fd >= 0)
		close(fd);
	return file;
}

static int unlink_diverted(const char *path)
{
	setup_path ours;

	return unlink(diverted(path, ours) ? ours : path);
}

bool setup_divert_files(const void *address)
{
	import_redirect("unlink", unlink_diverted, address);
	bool opens = import_redirect("open", open_diverted, address);

	opens |= import_redirect("open64", open_diverted, address);
	opens |= import_redirect("fopen", fopen_diverted, address);
	opens |= import_redirect("fopen64", fopen_diverted, address);
	return opens;
}
