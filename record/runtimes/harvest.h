/* The files that recorded processes write about their code, and their way to the recording. */
#ifndef RECORD_RUNTIMES_HARVEST_H
#define RECORD_RUNTIMES_HARVEST_H

#include <sys/types.h>

#include "base/error.h"
#include "base/table.h"

#define DUMP_PATTERN "jit-*.dump"

/* All zeros but for the first two fields is an empty one. */
struct harvest {
	const struct observer *observer;
	time_t start;
	bool is_attached; /* the files are not ours, and stay */
	bool causes_v8_logs;
	struct table by_pid;
	ARRAY(struct writer *) writers;
	struct interner paths;
	ARRAY(struct noted_dump) dumps;
	ARRAY(int) open_files;

	/* Of the gathering: */
	const char *folder;
	size_t kept;
	bool left_files; /* some are still being written, or could not be kept */
};

void harvest_deinit(struct harvest *harvest);
void harvest_note_process(struct harvest *harvest, pid_t pid);
void harvest_note_mapping(struct harvest *harvest, pid_t pid, const char *path);
/* Whether a process has a text map that is not an earlier one's. */
bool harvest_has_text_map(struct harvest *harvest, pid_t pid);
bool harvest_has_survivors(const struct harvest *harvest);

/* Makes the folder if there is anything to put in it. Without one, files that would have been
 * moved are removed. */
void harvest_gather(struct harvest *harvest, const char *folder);
/* Keeps a copy of a file of our own with the others. */
void harvest_keep(struct harvest *harvest, const char *path);

#endif
