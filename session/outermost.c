#include "session/outermost.h"

#include <string.h>

#include "session/image/cfi.h"

/* The code at an entry point makes its calls within this many bytes. */
#define ENTRY_CODE_SIZE 0x48

/* Without their leading underscores, glibc's "GI_" and any version. */
static const char *const LIBC_STARTS[] = {
	"clone",	 "clone3",	    "start_thread",	    "thread_start",
	"start_context", "libc_start_main", "libc_start_main_impl", "libc_start_call_main",
	"dl_start_user",
};

static const char *const OTHER_STARTS[] = {
	"_start",
	"_start_c",
	"erts_beamasm:normal_exit/0",
	"erts_beamasm:normal_exit/0-CodeInfoPrologue",
	"start_task",
	"runtime.goexit",
	"runtime.goexit.abi0",
	"runtime.mstart",
	"runtime.mstart.abi0",
	"runtime.rt0_go",
	"runtime.rt0_go.abi0",
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
	size_t length = strcspn(name, "@");

	for (size_t i = 0; i < count; i++)
		if (!strncmp(name, names[i], length) && !names[i][length])
			return true;
	return false;
}

/* A program may well have a "clone" of its own. */
static bool may_hold_libc(struct image *image, const char *name)
{
	const char *file = image_short_name(image);

	return strchr(name, '_') || !strncmp(file, "libc", 4) || !strncmp(file, "ld-", 3);
}

bool is_outermost_code(struct image *image, uint64_t position)
{
	struct symbol symbol;
	uint64_t entry, address;

	if (!image_symbol(image, position, &symbol))
		return image_entry_point(image, &entry) &&
		       image_address(image, position, &address) &&
		       address - entry < ENTRY_CODE_SIZE;
	const char *bare = symbol.name + strspn(symbol.name, "_");

	if (!strncmp(bare, "GI_", 3))
		bare += 3 + strspn(bare + 3, "_");
	return is_among(symbol.name, OTHER_STARTS, COUNT_OF(OTHER_STARTS)) ||
	       (is_among(bare, LIBC_STARTS, COUNT_OF(LIBC_STARTS)) &&
		may_hold_libc(image, symbol.name));
}
