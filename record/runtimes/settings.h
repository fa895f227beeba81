/* The runtimes that can be made to write dumps, and the environment that does it. */
#ifndef RECORD_RUNTIMES_SETTINGS_H
#define RECORD_RUNTIMES_SETTINGS_H

#include "base/buffer.h"
#include "record/runtimes.h"
#include "record/runtimes/workspace.h"

/* All zeros but for the first two fields is an empty environment. */
struct settings {
	const struct runtimes_options *options;
	struct workspace *workspace;
	char *const *command;
	ARRAY(char *) environment; /* ends with NULL */
	struct buffer changes;	   /* as they are told to the user */
	bool causes_v8_logs;
};

void settings_deinit(struct settings *settings);
/* Fills the environment with this process's. */
void settings_inherit(struct settings *settings);
/* Adds what each runtime needs, and says so. */
void settings_add_all(struct settings *settings, char *const *command);

/* Says how a process that runs without a dump could have one. */
void settings_advise(const struct runtimes_options *options, pid_t pid);

#endif
