#include "libjitdump/output.h"
#include "libjitdump/proc.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

int jd_remove_stale(const char *path)
{
	struct stat status;

	if (lstat(path, &status))
		return errno == ENOENT ? 0 : jd_errno();
	if (S_ISLNK(status.st_mode))
		return -ELOOP;
	if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
		return -EEXIST;
	int error = jd_check_not_held(path, &status);
	if (error)
		return error;
	/* Truncating would also empty its hard links, and pull it from under a reader. */
	return unlink(path) && errno != ENOENT ? jd_errno() : 0;
}

static uint64_t file_size_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return UINT64_MAX;
	return limit.rlim_cur;
}

/* Readable, because the dump gets mapped. Private, because it holds the process's code. */
static int open_output(struct jd_output *output, const char *path, int flags)
{
	int fd = open(path, flags | O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	struct stat status;

	if (fd < 0)
		return jd_errno();
	if (fstat(fd, &status)) {
		int error = jd_errno();

		close(fd);
		return error;
	}
	*output = (struct jd_output){
		.size = status.st_size,
		.limit = file_size_limit(),
		.device = status.st_dev,
		.inode = status.st_ino,
		.fd = fd,
		.is_open = true,
	};
	return 0;
}

int jd_output_create(struct jd_output *output, const char *path, struct jd_span header)
{
	int error = jd_remove_stale(path);

	if (!error)
		error = open_output(output, path, O_CREAT | O_EXCL);
	if (error)
		return error;
	error = jd_output_append(output, header, (struct jd_span){0}, UINT64_MAX);
	if (error) {
		jd_output_close(output);
		*output = (struct jd_output){0};
		unlink(path);
	}
	return error;
}

int jd_output_reopen(struct jd_output *output, const char *path)
{
	struct jd_output found = {0};
	struct stat status;

	if (!output->inode || lstat(path, &status) || status.st_ino != output->inode)
		return -ESTALE;
	int error = open_output(&found, path, 0);
	if (error)
		return error;
	if (found.device != output->device || found.inode != output->inode ||
	    found.size < output->size || (found.size > output->size && !output->is_torn)) {
		jd_output_close(&found);
		return -ESTALE;
	}
	output->fd = found.fd;
	output->limit = found.limit;
	output->is_open = true;
	return 0;
}

void jd_output_close(struct jd_output *output)
{
	if (output->is_open)
		close(output->fd);
	output->is_open = false;
}

int jd_output_cut(struct jd_output *output, uint64_t size)
{
	if (size == output->size && !output->is_torn)
		return 0;
	output->size = size;
	output->is_torn = true;
	while (ftruncate(output->fd, size)) {
		if (errno != EINTR)
			return jd_errno();
	}
	output->is_torn = false;
	return 0;
}

/* One system call, unless it falls short. Then writing the rest finishes the job or tells why. */
static int write_whole(struct jd_output *output, struct iovec *parts, int count, uint64_t end)
{
	while (end <= output->limit) {
		ssize_t written = writev(output->fd, parts, count);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? jd_errno() : -EIO;
		for (; count && (size_t)written >= parts->iov_len; parts++, count--)
			written -= parts->iov_len;
		if (!count)
			return 0;
		parts->iov_base = (char *)parts->iov_base + written;
		parts->iov_len -= written;
		output->limit = file_size_limit();
	}
	return -EFBIG;
}

int jd_output_append(struct jd_output *output, struct jd_span head, struct jd_span tail,
		     uint64_t cap)
{
	struct iovec parts[] = {{(void *)head.data, head.size}, {(void *)tail.data, tail.size}};
	uint64_t end = output->size + head.size + tail.size;
	int error = jd_output_cut(output, output->size);

	if (error || end == output->size)
		return error;
	if (end > output->limit)
		output->limit = file_size_limit();
	if (end > cap || end > output->limit)
		return -EFBIG;
	error = write_whole(output, parts, tail.size ? 2 : 1, end);
	output->is_torn = error != 0;
	if (error)
		jd_output_cut(output, output->size);
	else
		output->size = end;
	return error;
}
