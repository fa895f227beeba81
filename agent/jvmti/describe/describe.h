/* Writes one piece of the JVM's code as one function in the dump. Any thread may call these. They
 * never wait for a thread that is calling the JVM, and report each kind of failure once. */
#ifndef AGENT_JVMTI_DESCRIBE_DESCRIBE_H
#define AGENT_JVMTI_DESCRIBE_DESCRIBE_H

#include "agent/jvmti/describe/interpreter.h"
#include "agent/jvmti/describe/positions.h"
#include "agent/jvmti/hotspot/hotspot.h"

/* WITHOUT_CFI ends each message about missing unwinding records. */
#if defined(__x86_64__) || defined(__aarch64__)
#define WITHOUT_CFI "jitperf derives the rules from the code, but stacks may end early"
#else
#define WITHOUT_CFI                                                                                \
	"for whole stacks, run it with -XX:+PreserveFramePointer and record with --call-graph fp"
#endif

/* It does not change between a start of the agent and the next stop. */
struct agent {
	jvmtiEnv *jvmti;
	struct jitdump_writer *writer;
	const struct hotspot *vm;	       /* NULL if the JVM is not recognised */
	const struct hotspot_machine *machine; /* NULL if no CFI is written */
	bool names_tiers;
};

void describe_method(const struct agent *agent, const struct compilation *compilation);
void describe_stub(const struct agent *agent, const char *name, const void *start, size_t size);
/* What describe_stub() found out about the interpreter, which the JVM reports once for a start. */
const struct interpreter *described_interpreter(void);
/* Frees what is kept between events. No other call may be in progress. */
void describe_forget_methods(void);

#endif
