#include "session/search/dump_names.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "jitdump_format.h"
#include "perfdata/format/record.h"

#define USUAL_NAME JITDUMP_FILE_PREFIX "*" JITDUMP_FILE_SUFFIX

/* JavaScriptCore, and so Bun, names its dump jit-TID-PID-RANDOM. Returns that pid, or 0. */
static uint32_t pid_in_random_name(const char *name)
{
	if (fnmatch(JITDUMP_FILE_PREFIX "+([0-9])-+([0-9])-+([0-9A-Za-z])?( [(]deleted[)])", name,
		    FNM_EXTMATCH))
		return 0;
	return strtoul(strchr(name + strlen(JITDUMP_FILE_PREFIX), '-') + 1, NULL, 10);
}

bool is_dump_marker(const char *path)
{
	const char *name = path_base(path);

	return !strncmp(name, JITDUMP_FILE_PREFIX, strlen(JITDUMP_FILE_PREFIX)) &&
	       (!fnmatch(USUAL_NAME, name, 0) || !fnmatch(USUAL_NAME DELETED_MARK, name, 0) ||
		pid_in_random_name(name));
}

uint32_t dump_name_pid(const char *path)
{
	const char *name = path_base(path);
	uint32_t pid = pid_in_random_name(name);

	if (strncmp(name, JITDUMP_FILE_PREFIX, strlen(JITDUMP_FILE_PREFIX)) != 0)
		return 0;
	return pid ? pid : strtoul(name + strlen(JITDUMP_FILE_PREFIX), NULL, 10);
}

bool is_attached_dump(const char *name)
{
	return !strncmp(name, ATTACHED_DUMPS, strlen(ATTACHED_DUMPS)) && is_dump_marker(name);
}

char *attached_marker_name(uint32_t pid, uint64_t time, uint64_t inode)
{
	return format_string(ATTACHED_MARKERS "%" PRIu32 "-%" PRIu64 "-%" PRIu64, pid, time, inode);
}

char *text_map_short_name(uint32_t pid)
{
	return format_string("[JIT] tid %" PRIu32, pid);
}

char *text_map_usual_path(uint32_t pid)
{
	return format_string("/tmp/perf-%" PRIu32 ".map", pid);
}

char *attached_map_name(uint32_t pid)
{
	return format_string(ATTACHED_MAPS "perf-%" PRIu32 ".map", pid);
}

char *attached_code_name(uint32_t pid, uint64_t born)
{
	return format_string(ATTACHED_CODE "%" PRIu32 "-%" PRIu64, pid, born);
}

char *attached_path(const struct attachment *attachment)
{
	return format_string("%s:%s", attachment->owner->path, attachment->name);
}

const struct attachment *attached_map_of(const struct attachments *attachments, uint32_t pid)
{
	AUTO_FREE char *name = attached_map_name(pid);

	return attachment_find(attachments, name);
}

bool has_attached_dump(const struct attachments *attachments, uint32_t pid, uint64_t since)
{
	AUTO_FREE char *prefix = format_string(ATTACHED_DUMPS "%" PRIu32 "-", pid);

	for (size_t i = 0; i < attachments->all.count; i++) {
		const struct attachment *attachment = attachments->all.items[i];

		if (!strncmp(attachment->name, prefix, strlen(prefix)) &&
		    attachment->chunks.items[0].time >= since)
			return true;
	}
	return false;
}
