/* Keeps the files of a runtime's built-in writer out of the program's folders and out of /tmp. */
#ifndef RUNTIMES_SETUP_DIVERTED_FILES_H
#define RUNTIMES_SETUP_DIVERTED_FILES_H

/* After the call below, fopen() of this name gives a stream whose output goes nowhere. */
#define SETUP_DISCARDED_FILE "/dev/null/jitperf"

enum writer_file {
	SETUP_DUMP,	     /* in any folder */
	SETUP_TEXT_MAP,	     /* /tmp/perf-PID.map, opened with fopen() */
	SETUP_FRESH_TEXT_MAP /* the same, after unlink() of an old one */
};

/*
 * The first time that the binary which holds the address `runtime` creates this process's file of
 * that kind, the file is created in the recorder's folder. Its descriptor takes no number from the
 * program, and is closed by exec. A text map's stream is line-buffered.
 *
 * Some runtimes abort if they cannot create, map or write their dump. So the runtime gets a file in
 * memory if the folder is gone, and a write to a dump is never reported to have failed.
 */
void setup_divert_files(const void *runtime, enum writer_file kind);

/* The descriptor of the last dump that was diverted, or -1. */
int setup_diverted_dump(void);
/* Has `opened` called after that binary has opened any other file to read it. */
void setup_watch_reads(void (*opened)(const char *path));

#endif
