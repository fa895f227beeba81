/* The part of SQLite that the export uses. It is loaded on demand. */
#ifndef REPORT_EXPORT_SQLITE_API_H
#define REPORT_EXPORT_SQLITE_API_H

#include <sqlite3.h>

#include "base/error.h"

/* clang-format off */
#define SQLITE_FUNCTIONS(F) \
	F(bind_int64) F(bind_text64) F(close) F(errmsg) F(exec) F(finalize) F(open_v2) \
	F(prepare_v2) F(reset) F(step) F(vfs_find) F(vfs_register) F(vfs_unregister)
/* clang-format on */

struct sqlite_api {
#define DECLARE(name) __typeof__(sqlite3_##name) *(name);
	SQLITE_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct error *sqlite_api_load(struct sqlite_api *api);

#endif
