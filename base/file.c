#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct error *file_open(const char *path, int *fd, struct stat *status)
{
	*fd = -1;
	if (stat(path, status))
		return error_create("%s: %m", path);
	if (!S_ISREG(status->st_mode))
		return error_create("%s: not a regular file", path);
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return *fd < 0 ? error_create("%s: %m", path) : NULL;
}

struct error *mapped_file_init(struct mapped_file *file, const char *path)
{
	int fd;

	*file = (struct mapped_file){0};
	struct error *err = file_open(path, &fd, &file->status);

	if (err)
		return err;
	if (file->status.st_size) {
		void *data = mmap(NULL, file->status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (data == MAP_FAILED)
			err = error_create("%s: cannot map it: %m", path);
		else
			file->bytes = (struct span){data, file->status.st_size};
	}
	close(fd);
	return err;
}

void mapped_file_deinit(struct mapped_file *file)
{
	if (file->bytes.data)
		munmap((void *)file->bytes.data, file->bytes.size);
	file->bytes = (struct span){0};
}

void mapped_file_release(const struct mapped_file *file, uint64_t start, uint64_t end)
{
	uint64_t page_mask = ~((uint64_t)getpagesize() - 1);

	start &= page_mask;
	end = min_u64(end, file->bytes.size) & page_mask;
	if (start < end)
		madvise((void *)(file->bytes.data + start), end - start, MADV_DONTNEED);
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
	int length = path_base(path) - path;

	return length ? format_string("%.*s", length > 1 ? length - 1 : 1, path)
		      : format_string(".");
}
