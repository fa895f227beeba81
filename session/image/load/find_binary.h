/* Finds the ELF file behind an image. Each open_ function returns a new binary, or warns and
 * returns NULL. The paths must outlive the binaries. */
#ifndef SESSION_IMAGE_LOAD_FIND_BINARY_H
#define SESSION_IMAGE_LOAD_FIND_BINARY_H

#include "session/image/elf/binary.h"

/* The vDSO of the running kernel, as it is mapped in this process. */
struct span own_vdso(void);
/* Tries these in order: the file or vDSO at `path`, unless it is known not to be the recorded one;
 * the file that `pid` or the first process to map it still has; the copy in the recording; and the
 * copy in the build-id cache. Sets `changed` if another file is at the path. */
struct binary *open_recorded(struct image_context *context, const char *path,
			     const struct mapped_identity *recorded, uint32_t pid, bool *changed);
/* Opens the vmlinux that the user named or that is in the build-id cache. If there is none, it does
 * not warn. The symbol `reference` was at `address`. Sets `shift` to what must be added to a
 * recorded address to get the address in the file. */
struct binary *open_vmlinux(struct image_context *context, const struct build_id *id,
			    const char *reference, uint64_t address, uint64_t *shift);
/* The build id of the file at the recorded path. Its size is 0 if the file is missing, is not the
 * recorded one or has no id. For the vDSO, the recording's copy comes first. Only damage to that
 * copy gives a warning. */
struct build_id find_build_id(struct image_context *context, const char *path,
			      const struct mapped_identity *recorded);

#endif
