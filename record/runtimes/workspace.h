/* A folder for one recording, where runtimes write and from which they can load the agents. */
#ifndef RECORD_RUNTIMES_WORKSPACE_H
#define RECORD_RUNTIMES_WORKSPACE_H

#include "base/error.h"

#define JVM_AGENT "libjitdump-jvmti.so"
#define JVM_AGENT_COPY "libjitdump-jvmti-" /* then a pid and .so, in the /tmp of that JVM */
#define V8_LOADER "jitdump-v8.js"
#define V8_PARTS "jitdump-v8*"

/* All zeros is one that was not made. */
struct workspace {
	char *path; /* needs no quoting */
	bool holds_agents;
};

struct error *workspace_init(struct workspace *workspace);
/* Removes it, unless processes that go on may still need it. */
void workspace_remove(const struct workspace *workspace, bool is_in_use);
void workspace_deinit(struct workspace *workspace);

/* The allocated path of an agent's file, or NULL if it is not installed. */
char *agent_find(const char *name);
/* As agent_find, but the path needs no quoting, and any user that a child may become can read it.
 * The files whose names match `parts` will be beside it. */
char *workspace_offer_agent(struct workspace *workspace, const char *name, const char *parts);

/* Takes an absolute path without links. */
bool is_readable_by_all(const char *path);
/* Whether a dump can be made in this open folder, and mapped as code. */
bool folder_suits_dumps(int folder);

#endif
