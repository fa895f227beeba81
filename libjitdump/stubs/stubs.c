/*
 * What the amalgamation compiles to on a system other than Linux. No writer can be opened, so a
 * program needs no #ifdef. These calls have something to say; scripts/amalgamate adds the others,
 * which do nothing and return 0.
 */
#include "jitdump.h"

#include <errno.h>

int jitdump_open(const struct jitdump_options *options, struct jitdump_writer **writer)
{
	if (writer)
		*writer = NULL;
	return options && (options->flags & JITDUMP_IF_PROFILED) ? 0 : -ENOSYS;
}

int jitdump_get_path(struct jitdump_writer *writer, char *path, size_t capacity)
{
	(void)writer, (void)path, (void)capacity;
	return -ENOSYS;
}

const char *jitdump_strerror(int error)
{
	return error ? "libjitdump writes dumps only on Linux" : "success";
}

const char *jitdump_explain(int error)
{
	return jitdump_strerror(error);
}

int jitdump_room_needed(const struct jitdump_code *code, size_t *room)
{
	(void)code;
	if (room)
		*room = 0;
	return 0;
}

int jitdump_cfi_create(enum jitdump_arch arch, struct jitdump_cfi **cfi)
{
	(void)arch;
	if (cfi)
		*cfi = NULL;
	return 0;
}

int jitdump_cfi_encode(const struct jitdump_cfi *cfi, size_t length, void *data, size_t *size)
{
	(void)cfi, (void)length, (void)data;
	if (size)
		*size = 0;
	return -ENOSYS;
}
