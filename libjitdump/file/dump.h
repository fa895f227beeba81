/* This process's dump, side file and perf map. Every call needs jd_process_lock(). */
#ifndef LIBJITDUMP_FILE_DUMP_H
#define LIBJITDUMP_FILE_DUMP_H

#include "libjitdump/file/output.h"

#include <pthread.h>

#define JD_PATH_SIZE 4096

/* Copies of the library share this, so a change of layout needs new tags in rendezvous.c. */
struct jd_dump {
	pthread_mutex_t lock;
	uint32_t *is_ours;   /* points to a page that reads 0 in a forked child */
	uint64_t generation; /* rises in each forked child */
	uint32_t pid;
	uint32_t writers;
	bool must_ask_pid; /* the kernel does not clear that page, so getpid() must be checked */

	uint64_t last_index;	 /* the first code_index is 1 */
	uint64_t outdated_index; /* loads up to this index went to an earlier dump */
	uint64_t created;	 /* the header's time */
	bool counts_cycles;
	bool has_close_record;
	void *marker;
	struct jd_output records;
	struct jd_output inlines;
	struct jd_output map;
	char dir[JD_PATH_SIZE];
};

/* What one call adds to each file. An empty part costs no system call. */
struct jd_addition {
	struct span records;
	struct span code;
	struct span inlines;
	struct span map;
};

/* Call these when a writer opens and closes. The first writer opens the dump in `dir`, and the last
 * closes it. */
JD_INTERNAL int jd_dump_join(struct jd_dump *dump, const char *dir, bool with_map);
JD_INTERNAL int jd_dump_leave(struct jd_dump *dump);

/* Opens the dump if it is not open, as in a forked child. */
JD_INTERNAL int jd_dump_prepare(struct jd_dump *dump);
/* Adds to every file or to none. `max_bytes` 0 is no cap. The dump must be prepared. Reopens files
 * whose descriptors the host has closed; -ESTALE if their paths no longer lead to them. */
JD_INTERNAL int jd_dump_add(struct jd_dump *dump, const struct jd_addition *addition,
			    uint64_t max_bytes);

/* Whether the dump's folder is gone, and the dump with it. */
JD_INTERNAL bool jd_dump_is_removed(struct jd_dump *dump);

JD_INTERNAL void jd_dump_close_files(struct jd_dump *dump);
/* Drops all knowledge of the files, without touching them or their descriptors. */
JD_INTERNAL void jd_dump_forget_files(struct jd_dump *dump);

JD_INTERNAL int jd_dump_path(const struct jd_dump *dump, const char *suffix, char *path,
			     size_t capacity);

#endif
