#include "libjitdump/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

static char *skip_fields(char *text, int count)
{
	while (count--) {
		text += strcspn(text, " ");
		text += strspn(text, " ");
	}
	return text;
}

int jd_for_each_mapping(void (*visit)(const struct jd_mapping *, void *), void *context)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t capacity = 0;
	char *line = NULL;

	if (!maps)
		return jd_errno();
	/* start-end permissions offset device inode path */
	while (getline(&line, &capacity, maps) > 0) {
		const char *dash = strchr(line, '-');

		line[strcspn(line, "\n")] = '\0';
		struct jd_mapping mapping = {
			.end = dash ? strtoull(dash + 1, NULL, 16) : 0,
			.inode = strtoull(skip_fields(line, 4), NULL, 10),
			.path = skip_fields(line, 5),
		};
		visit(&mapping, context);
	}
	int error = feof(maps) ? 0 : jd_errno();
	free(line);
	fclose(maps);
	return error;
}

struct jd_held_file {
	const char *path;
	uint64_t inode;
	bool mapped;
};

/* Devices are not compared: on overlayfs and btrfs, the maps and stat() name different ones. */
static void note_if_mapped(const struct jd_mapping *mapping, void *context)
{
	struct jd_held_file *file = context;
	const char *name = strrchr(mapping->path, '/');

	if (!strcmp(mapping->path, file->path) ||
	    (name && mapping->inode == file->inode && !strcmp(name, strrchr(file->path, '/'))))
		file->mapped = true;
}

static int check_descriptors(const struct stat *file)
{
	DIR *descriptors = opendir("/proc/self/fd");
	int error = 0;

	if (!descriptors)
		return jd_errno();
	for (const struct dirent *entry; !error && (entry = readdir(descriptors));) {
		int fd = strtol(entry->d_name, NULL, 10);
		struct stat status;

		if (entry->d_name[0] != '.' && !fstat(fd, &status) &&
		    status.st_dev == file->st_dev && status.st_ino == file->st_ino &&
		    (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
			error = -EBUSY;
	}
	closedir(descriptors);
	return error;
}

int jd_check_not_held(const char *path, const struct stat *file)
{
	struct jd_held_file held = {path, file->st_ino, false};
	int error = jd_for_each_mapping(note_if_mapped, &held);

	if (!error)
		error = held.mapped ? -EBUSY : check_descriptors(file);
	/* Without /proc nobody can tell, and a live dump must not be destroyed. */
	return jd_is_unavailable(error) ? -EBUSY : error;
}
