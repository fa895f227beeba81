/* What the recorder has learnt about the program that a process runs. */
#ifndef RECORD_DUMPS_RUNNING_PROGRAM_H
#define RECORD_DUMPS_RUNNING_PROGRAM_H

#include "runtimes/descriptor/runtime.h"

enum lineage {
	LINEAGE_UNRELATED, /* sampled only because of -a or -C, and never set up */
	LINEAGE_COMMAND,
	LINEAGE_ATTACHED,
};

/* What was seen of a process since its last exec. All zeros is an unrelated process. */
struct running_program {
	enum lineage lineage;
	bool is_counted;     /* its exec was recorded, and the summary has yet to count it */
	const char *path;    /* NULL until the executable is mapped */
	const char *blocker; /* the first ancestor program that ran without the set-up library */
	const struct runtime *runtime;
	const struct runtime *claimant; /* the runtime whose dump set-up has turned on, or NULL */
	const char *unread;		/* why its interpreted frames cannot be read, or NULL */
	bool has_read_frames;
	bool has_setup, has_agent, has_dump, generates_code;
	bool has_jit_on; /* see struct runtime's code_memory */
};

struct running_program program_after_fork(const struct running_program *parent);
struct running_program program_after_exec(const struct running_program *before);

#endif
