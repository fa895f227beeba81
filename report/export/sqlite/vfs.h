/* Makes SQLite keep a database in a file that is open already and may have no name, so that nothing
 * is left of one that was not finished. It takes no locks and can have no journal. */
#ifndef REPORT_EXPORT_SQLITE_VFS_H
#define REPORT_EXPORT_SQLITE_VFS_H

#include "report/export/sqlite/api.h"

struct descriptor_vfs {
	sqlite3_vfs base;
	sqlite3_vfs *system; /* it serves for the rest, such as the files of a large sort */
	int fd;
	int failure; /* the errno of a write that failed */
};

/* `fd` is open for reading and writing. The caller registers `base`. */
void descriptor_vfs_init(struct descriptor_vfs *vfs, sqlite3_vfs *system, int fd);

#endif
