/* One piece of the JVM's code -> one function in the dump. Any thread may call these. They wait for
 * no thread that is calling the JVM, and report each kind of failure once. */
#ifndef AGENT_JVMTI_DESCRIBE_H
#define AGENT_JVMTI_DESCRIBE_H

#include "agent/jvmti/hotspot.h"
#include "agent/jvmti/positions.h"

/* Constant once events are on. */
struct agent {
	jvmtiEnv *jvmti;
	struct jitdump_writer *writer;
	const struct hotspot *vm; /* NULL if the JVM is not recognised */
	bool writes_cfi, names_tiers;
};

void describe_method(const struct agent *agent, const struct compilation *compilation);
void describe_stub(const struct agent *agent, const char *name, const void *start, size_t size);

#endif
