/* The runtimes that can be told by what they map, and the fixes that are their own. */
#ifndef CHECK_PROFILE_RUNTIMES_H
#define CHECK_PROFILE_RUNTIMES_H

#include <stddef.h>
#include <stdint.h>

#include "check/profile/causes.h"

struct known_runtime {
	const char *name;
	const char *files[4]; /* patterns for the name of its program or library */
	const char *fixes[CAUSE_COUNT];
	/* Patterns for its interpreter, and for the frames that it can give to interpreted
	 * functions. */
	const char *interpreter, *interpreted;
};

extern const struct known_runtime known_runtimes[];
extern const size_t known_runtime_count;

/* A set of runtimes has bit N for known_runtimes[N]. This one has one member, or none. */
uint32_t runtimes_of_file(const char *path);

#endif
