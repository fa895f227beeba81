/* JVMTI reports no deoptimisation. But HotSpot notes each in the log that it keeps in memory for
 * crash reports, and formats the note with the C library. The agent redirects that call. */
#ifndef AGENT_JVMTI_EVENTS_DEOPT_LOG_H
#define AGENT_JVMTI_EVENTS_DEOPT_LOG_H

#include <jitdump.h>

/* Call it once, with any address in the JVM's library. From then on, `on_event` is called on each
 * thread that deoptimises, inside the JVM, so it must not call the JVM. */
void deopt_log_watch(const void *in_jvm, void (*on_event)(const struct jitdump_event *event));

#endif
