#include "agent/v8/engine/script_files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_SIZE (256 << 20)
#define PERMISSION_OPTION "--?(experimental[-_])permission?(=*)"
#define REMOTE_TYPES "@(nfs*|cifs|smb*|fuse|fuse.*|autofs|9p|afs|ceph|lustre)"

static bool has_permission_model;

char *to_path(char *name)
{
	static const char scheme[] = "file://";

	if (name && !strncmp(name, scheme, sizeof(scheme) - 1)) {
		char *out = name;

		for (const char *in = name + sizeof(scheme) - 1; *in && *in != '?' && *in != '#';
		     in++) {
			if (*in == '%' && isxdigit((unsigned char)in[1]) &&
			    isxdigit((unsigned char)in[2])) {
				*out++ = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
				in += 2;
			} else {
				*out++ = *in;
			}
		}
		*out = '\0';
	}
	if (name && *name)
		return name;
	free(name);
	return NULL;
}

/* As in any URL, "." and ".." are resolved without looking at the folders. */
static void remove_dots(char *path)
{
	char *out = path;

	for (const char *part = path; *part;) {
		size_t length = 1 + strcspn(part + 1, "/");

		if (length == 3 && !strncmp(part, "/..", 3)) {
			while (out > path && *--out != '/')
				;
		} else if (length > 2 || (length == 2 && part[1] != '.')) {
			out = (char *)memmove(out, part, length) + length;
		}
		part += length;
	}
	*out = '\0';
}

char *path_of_map(const char *file, const char *url)
{
	bool is_file_url = !strncmp(url, "file:///", strlen("file:///"));
	char *named, *path;

	if (!is_file_url && (url[strcspn(url, ":/")] == ':' || !strncmp(url, "//", 2)))
		return NULL;
	if (asprintf(&named, "%s%s", is_file_url ? "" : "file://", url) < 0 ||
	    !(named = to_path(named)))
		return NULL;
	const char *slash = *named == '/' ? NULL : strrchr(file, '/');

	if (asprintf(&path, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, named) < 0)
		path = NULL;
	free(named);
	if (path && *path == '/')
		remove_dots(path);
	return path;
}

/* What follows the script belongs to the program. A word after an option may be its value. */
static bool asks_for_permissions(FILE *arguments)
{
	char *word = NULL;
	size_t capacity = 0;
	bool is_found = false, may_be_value = true;

	while (!is_found && getdelim(&word, &capacity, '\0', arguments) > 0 &&
	       (*word == '-' || may_be_value)) {
		is_found = !fnmatch(PERMISSION_OPTION, word, FNM_EXTMATCH);
		may_be_value = *word == '-';
	}
	free(word);
	return is_found;
}

void script_files_init(void)
{
	const char *options = getenv("NODE_OPTIONS");
	FILE *arguments = fopen("/proc/self/cmdline", "re");

	has_permission_model = !arguments || asks_for_permissions(arguments) ||
			       (options && strstr(options, "-permission"));
	if (arguments)
		fclose(arguments);
}

static bool is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return !strncmp(path, folder, length) && (path[length] == '/' || length == 1);
}

static bool are_neighbours(const char *a, const char *b)
{
	const char *slash = strrchr(a, '/');

	return slash && !strncmp(a, b, slash + 1 - a) && !strchr(b + (slash + 1 - a), '/');
}

/* Only the text of the paths is compared, because even stat() waits for a server. Mounts are listed
 * after those that they cover. */
static bool is_remote(const char *path, const char *loaded)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char line[PATH_MAX];
	bool is_found = false;

	while (mounts && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (is_within(path, mount.mnt_dir))
			is_found = !fnmatch(REMOTE_TYPES, mount.mnt_type, FNM_EXTMATCH) &&
				   !is_within(loaded, mount.mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
	return is_found;
}

int script_file_check(const char *path, const char *loaded)
{
	if (has_permission_model)
		return EPERM;
	return !are_neighbours(loaded, path) && is_remote(path, loaded) ? EREMOTE : 0;
}

/* Only a regular file is opened, since opening a device or a pipe may have effects. */
int script_file_read(const char *path, char **text, size_t *size)
{
	struct stat status;

	if (stat(path, &status))
		return errno;
	if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE)
		return S_ISREG(status.st_mode) ? EFBIG : EINVAL;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return errno;
	*text = calloc(status.st_size + 1, 1);
	for (ssize_t count = 1; *text && count > 0 && *size < (size_t)status.st_size;) {
		count = TEMP_FAILURE_RETRY(read(fd, *text + *size, status.st_size - *size));
		*size += count > 0 ? count : 0;
	}
	close(fd);
	return *text ? 0 : ENOMEM;
}
