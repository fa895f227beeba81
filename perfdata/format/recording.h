/* A recording in file, pipe or directory form: its events and features, and where its records are.
 */
#ifndef PERFDATA_FORMAT_RECORDING_H
#define PERFDATA_FORMAT_RECORDING_H

#include <linux/perf_event.h>

#include "base/arch.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/table.h"
#include "os/file.h"
#include "perfdata/format/attachments.h"
#include "perfdata/format/stream.h"

enum {
	FILE_HEADER_SIZE = 104,
	PIPE_HEADER_SIZE = 16,
	SECTION_SIZE = 16,	     /* an offset and a size */
	BUILD_ID_HAS_SIZE = 1 << 15, /* in the misc field of a build id's entry */
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU_DESCRIPTION = 8,
	FEATURE_CPU_ID = 9,
	FEATURE_TOTAL_MEMORY = 10,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_DESCRIPTIONS = 12,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_GROUPS = 17,
	FEATURE_AUX_INDEX = 18,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_MEMORY_TOPOLOGY = 22,
	FEATURE_CLOCK_RESOLUTION = 23,
	FEATURE_DIRECTORY = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_CACHE_LINE_SIZE = 34,
	FEATURE_LIMIT = 256,
};

/* The types of the records that perf writes itself, and kernel types that older headers lack. */
enum record_type {
	RECORD_KSYMBOL = 17,
	RECORD_DEFERRED_CALLCHAIN = 22,
	RECORD_FIRST_OF_TOOL = 64,
	RECORD_ATTR = 64,
	RECORD_ATTACHMENT = 65, /* perf's HEADER_EVENT_TYPE, which it has ignored since 3.12 */
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_TYPE_LIMIT = 128,
};

/* The members of a group follow its leader. An event outside any is a group of one. */
struct group {
	const char *name; /* NULL if no group was recorded */
	size_t leader, size;
};

/* How the kernel describes a tracepoint's fields. Whatever the recording lacks is zero. */
struct tracepoint_format {
	const char *system;
	const char *name; /* "system:event" */
	struct span text;
};

/* What holds for all tracepoints. */
struct tracing {
	const char *version;
	bool big_endian;
	unsigned long_size, page_size;
	struct span strings; /* the kernel's constant strings, by address */
};

struct event {
	size_t index;
	const char *name;
	struct perf_event_attr
		attr;	      /* in the host's byte order; zero where the file's is shorter */
	struct span raw_attr; /* as in the file */
	struct span ids;      /* eight bytes each, as in the file */
	struct group group;
	const struct tracepoint_format *format; /* NULL unless it is a tracepoint */
	bool is_trace;	      /* has no samples, but an Intel PT trace that is being decoded */
	bool is_synthesized;  /* its samples are made from an Intel PT trace */
	bool is_elapsed_time; /* its samples are made from switches; see session/wait/waits.h */
};

/* A mapped file with records in it. */
struct part {
	const char *path;
	struct mapped_file *file;
	struct span records;
	uint64_t offset;
};

struct recording {
	const char *path;
	const char *name; /* for titles and advice: `path`, or the archive that it came from */
	struct mapped_file file;  /* the file with the header; empty for a stream */
	ARRAY(struct part) parts; /* `file`, and the other files of a directory */
	struct stream stream;	  /* replaces `parts` when the input is a real pipe */
	bool is_pipe;
	uint64_t preamble_size; /* of the records that serve as the pipe form's header */
	struct target target;	/* its arch is NULL if the recording's is not known */
	uint64_t data_offset, data_size;
	bool cut_off; /* the data section runs to the file's end, and a warning has said so */
	struct event *events;
	size_t event_count;		     /* at least 1 */
	struct span features[FEATURE_LIMIT]; /* no data where the feature is absent */
	struct tracing tracing;
	struct attachments attachments;

	struct table event_by_id;
	struct interner build_ids;
	struct arena arena;
};

/* Whether the bytes begin as a recording does. */
bool has_recording_magic(struct span bytes);

/* "-" is standard input. Call recording_deinit() even after a failure. */
struct error *recording_init(struct recording *recording, const char *path,
			     const struct observer *observer);
void recording_deinit(struct recording *recording);
/* Copies the rest of a real pipe into a temporary file, so that the records can be read twice. */
struct error *recording_spool(struct recording *recording, const struct observer *observer);

/* Adds entries in the format of FEATURE_BUILD_ID. */
void recording_add_build_ids(struct recording *recording, struct span entries);
/* The id that the header lists for a path, or NULL. */
const struct build_id *recording_build_id(struct recording *recording, const char *path);

static inline struct cursor recording_feature(const struct recording *recording, unsigned feature)
{
	return cursor_over(recording->features[feature], recording->target.swap);
}

/* Reads a string as features hold them: a length, then padded text. "" if it is damaged. */
const char *feature_string(struct cursor *in);
/* Reads an entry of FEATURE_BUILD_ID. Returns false at the end, or at damage. */
bool build_id_entry_read(struct cursor *in, struct build_id *id, const char **path);

#endif
