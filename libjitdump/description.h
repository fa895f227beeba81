/* Copies and checks the caller's descriptions of code, interpreters, bytecode and events. */
#ifndef LIBJITDUMP_DESCRIPTION_H
#define LIBJITDUMP_DESCRIPTION_H

#include "libjitdump/support/fault.h"
#include "libjitdump/unwind/eh_frame.h"

/* Copies a struct that begins with its own size, and may be from an older or newer jitdump.h.
 * `type` is the struct's name, for messages. */
JD_INTERNAL int jd_copy_sized(void *ours, size_t size, const void *theirs, const char *type);
JD_INTERNAL int jd_check_flags(uint64_t flags, uint64_t known, const char *type);

/* If *code is from another version of jitdump.h, converts it into `copy` and points *code there. */
JD_INTERNAL int jd_import_code(const struct jitdump_code **code, struct jitdump_code *copy);
JD_INTERNAL int jd_check_code(const struct jitdump_code *code);

/* These copy the caller's struct, fill in the defaults, and check it. */
JD_INTERNAL int jd_import_interpreter(const struct jitdump_interpreter *theirs,
				      struct jitdump_interpreter *ours);
JD_INTERNAL int jd_import_bytecode(const struct jitdump_bytecode *theirs,
				   struct jitdump_bytecode *ours);
JD_INTERNAL int jd_import_source_map(const struct jitdump_source_map *theirs,
				     struct jitdump_source_map *ours);
JD_INTERNAL int jd_import_event(const struct jitdump_event *theirs, struct jitdump_event *ours);

/* The function's FDEs, if any. They last until `storage` or the description changes. */
JD_INTERNAL int jd_collect_fdes(const struct jitdump_code *code, struct jd_buffer *storage,
				struct jd_fdes *fdes);

#endif
