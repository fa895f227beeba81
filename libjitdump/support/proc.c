#include "libjitdump/support/proc.h"
#include "libjitdump/support/descriptor.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

static char *skip_fields(char *text, int count)
{
	while (count--) {
		text += strcspn(text, " ");
		text += strspn(text, " ");
	}
	return text;
}

/* The error to return if `fd`, a result of jd_open(), did not become a stream. Closes `fd`. */
static int stream_error(int fd)
{
	if (fd < 0)
		return fd;
	int error = jd_errno();

	close(fd);
	return error;
}

int jd_for_each_mapping(void (*visit)(const struct jd_mapping *, void *), void *context)
{
	int fd = jd_open("/proc/self/maps", O_RDONLY);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	size_t capacity = 0;
	char *line = NULL;

	if (!maps)
		return stream_error(fd);
	/* start-end permissions offset device inode path */
	while (getline(&line, &capacity, maps) > 0) {
		const char *dash = strchr(line, '-'), *access = skip_fields(line, 1);

		line[strcspn(line, "\n")] = '\0';
		bool has_access = strlen(access) > 2;
		struct jd_mapping mapping = {
			.start = strtoull(line, NULL, 16),
			.end = dash ? strtoull(dash + 1, NULL, 16) : 0,
			.inode = strtoull(skip_fields(line, 4), NULL, 10),
			.is_readable = has_access && access[0] == 'r',
			.is_writable = has_access && access[1] == 'w',
			.is_executable = has_access && access[2] == 'x',
			.path = skip_fields(line, 5),
		};
		visit(&mapping, context);
	}
	int error = feof(maps) ? 0 : jd_errno();
	free(line);
	fclose(maps);
	return error;
}

struct jd_deleted_search {
	uintptr_t start;
	bool found;
};

static void note_if_deleted(const struct jd_mapping *mapping, void *context)
{
	struct jd_deleted_search *search = (struct jd_deleted_search *)context;
	const char *suffix = strrchr(mapping->path, ' ');

	if (mapping->start == search->start && suffix && !strcmp(suffix, JD_DELETED_SUFFIX))
		search->found = true;
}

bool jd_maps_deleted_file(const void *start)
{
	struct jd_deleted_search search = {(uintptr_t)start, false};

	jd_for_each_mapping(note_if_deleted, &search);
	return search.found;
}

struct jd_held_file {
	const char *path;
	uint64_t inode;
	bool mapped;
};

/* Devices are not compared: on overlayfs and btrfs, the maps and stat() name different ones. */
static void note_if_mapped(const struct jd_mapping *mapping, void *context)
{
	struct jd_held_file *file = (struct jd_held_file *)context;
	const char *name = strrchr(mapping->path, '/');

	if (!strcmp(mapping->path, file->path) ||
	    (name && mapping->inode == file->inode && !strcmp(name, strrchr(file->path, '/'))))
		file->mapped = true;
}

static int check_descriptors(const struct stat *file)
{
	int folder = jd_open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
	DIR *descriptors = folder < 0 ? NULL : fdopendir(folder);
	int error = 0;

	if (!descriptors)
		return stream_error(folder);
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
	/* Without /proc this cannot be checked, and a dump that is in use must not be destroyed. */
	return jd_is_unavailable(error) ? -EBUSY : error;
}
