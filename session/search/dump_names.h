/* The names of dumps: on disk, and as attachments of a recording.
 *
 *	dump/PID-N/NAME			the Nth dump that the recorder followed, and its side file
 *	marker/PID-TIME-INODE		the name of the dump that this marker stands for
 *	map/perf-PID.map		the lines of every text map of that pid, as they appeared
 *	code/PID-TIME			the dump that the recorder made from that map and the memory
 *					of the program that began at TIME
 *
 * Pids are the recording's, and NAME has the one that the process knew. */
#ifndef SESSION_SEARCH_DUMP_NAMES_H
#define SESSION_SEARCH_DUMP_NAMES_H

#include <stdbool.h>
#include <stdint.h>

#include "perfdata/format/attachments.h"

#define ATTACHED_DUMPS "dump/"
#define ATTACHED_MARKERS "marker/"
#define ATTACHED_MAPS "map/"
#define ATTACHED_CODE "code/"
#define ATTACHED_THREADS "threads/"

/* Whether a mapping of this path, with or without DELETED_MARK, is a dump's marker. */
bool is_dump_marker(const char *path);
/* The pid in a marker's name, or 0. */
uint32_t dump_name_pid(const char *path);
/* Whether the attachment is a dump, and not a side file or anything else. */
bool is_attached_dump(const char *name);

/* These return allocated names. */

char *attached_marker_name(uint32_t pid, uint64_t time, uint64_t inode);
char *attached_map_name(uint32_t pid);
char *attached_code_name(uint32_t pid, uint64_t born);
/* "RECORDING:NAME", which stands for the attachment in messages. */
char *attached_path(const struct attachment *attachment);

/* The text map that the recording holds for a pid, or NULL. */
const struct attachment *attached_map_of(const struct attachments *attachments, uint32_t pid);
/* Whether the recorder began to follow a dump of the pid at `since` or later. */
bool has_attached_dump(const struct attachments *attachments, uint32_t pid, uint64_t since);

/* What perf calls a process's text map, in `report` and in `script`. Both are allocated. */
char *text_map_short_name(uint32_t pid);
char *text_map_usual_path(uint32_t pid);

#endif
