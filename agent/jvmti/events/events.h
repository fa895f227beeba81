/* Writes HotSpot's pauses for collection, its deoptimisations, and the methods that it unloads. */
#ifndef AGENT_JVMTI_EVENTS_EVENTS_H
#define AGENT_JVMTI_EVENTS_EVENTS_H

#include <jitdump.h>
#include <jvmti.h>

/* Calls of these two must not overlap. After the second, which calls nothing in the JVM, the writer
 * is no longer used. */
void vm_events_start(jvmtiEnv *jvmti, struct jitdump_writer *writer);
void vm_events_stop(void);

/* Call it on a Java thread, some time after vm_events_stop(). */
void vm_events_disable(jvmtiEnv *jvmti);

/* The callbacks for JVMTI's GarbageCollectionStart and GarbageCollectionFinish. */
void JNICALL vm_events_on_pause(jvmtiEnv *jvmti);
void JNICALL vm_events_on_pause_end(jvmtiEnv *jvmti);
/* Call it before the code is released. */
void vm_events_on_unload(const void *start);

#endif
