/* RUNTIMES comes from mk/descriptors.mk, and has RUNTIME(NAME) for each descriptor. */
#include "runtimes/descriptor/runtime.h"

#include <ctype.h>
#include <fnmatch.h>

#include "os/file.h"

#define RUNTIME(name) extern const struct runtime name##_runtime;
RUNTIMES
#undef RUNTIME

#define RUNTIME(name) &name##_runtime,
const struct runtime *const known_runtimes[] = {RUNTIMES};
const size_t runtime_count = COUNT_OF(known_runtimes);

_Static_assert(COUNT_OF(known_runtimes) <= 32, "a set of runtimes must fit in uint32_t");

const struct runtime *runtime_of_file(const char *path)
{
	const char *name = path_base(path);

	for (size_t i = 0; i < runtime_count; i++) {
		for (const char *const *file = known_runtimes[i]->files; *file; file++) {
			if (**file == *name && !fnmatch(*file, name, 0))
				return known_runtimes[i];
		}
	}
	return NULL;
}

bool runtime_has_pe_file(const char *name)
{
	for (size_t i = 0; i < runtime_count; i++) {
		if (known_runtimes[i]->pe_files && !fnmatch(known_runtimes[i]->pe_files, name, 0))
			return true;
	}
	return false;
}

bool runtime_enters_with_link(const char *name)
{
	for (size_t i = 0; i < runtime_count; i++) {
		for (const char *const *each = known_runtimes[i]->entered_with_link; each && *each;
		     each++) {
			if (!fnmatch(*each, name, 0))
				return true;
		}
	}
	return false;
}

void runtimes_describe_pe_fixes(struct buffer *out)
{
	const char *separator = "";

	for (size_t i = 0; i < runtime_count; i++) {
		if (!known_runtimes[i]->pe_fix)
			continue;
		buffer_printf(out, "%sfor %s, %s", separator, known_runtimes[i]->name,
			      known_runtimes[i]->pe_fix);
		separator = "; ";
	}
}

const struct serial_prefix *runtime_serial_prefix_at(const char *text)
{
	for (size_t i = 0; i < runtime_count; i++) {
		const struct serial_prefix *prefix = known_runtimes[i]->names.serial_prefixes;

		for (; prefix && prefix->text; prefix++) {
			if (*prefix->text == *text &&
			    !strncmp(text, prefix->text, strlen(prefix->text)) &&
			    isdigit((uint8_t)text[strlen(prefix->text)]))
				return prefix;
		}
	}
	return NULL;
}

uint32_t runtime_bit(const struct runtime *runtime)
{
	for (size_t i = 0; i < runtime_count; i++) {
		if (known_runtimes[i] == runtime)
			return UINT32_C(1) << i;
	}
	return 0;
}
