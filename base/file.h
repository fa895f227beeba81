/* Reading files. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <sys/stat.h>

#include "base/error.h"

/* Opens a regular file for reading. Anything else is refused unopened, so that a path taken from a
 * recording cannot make us wait on a FIFO or touch a device. */
struct error *file_open(const char *path, int *fd, struct stat *status);

struct mapped_file {
	struct span bytes; /* no data if the file is empty */
	struct stat status;
};

struct error *mapped_file_init(struct mapped_file *file, const char *path);
void mapped_file_deinit(struct mapped_file *file);
/* Takes these bytes out of resident memory. They stay readable. */
void mapped_file_release(const struct mapped_file *file, uint64_t start, uint64_t end);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

const char *path_base(const char *path);
char *path_folder(const char *path); /* allocated; "." if the path has none */

#endif
