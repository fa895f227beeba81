/* JVMTI says only that a pause begins or ends. Which collector ran, and why, is read from the
 * counters that HotSpot keeps for jstat. */
#ifndef AGENT_JVMTI_EVENTS_GC_COUNTERS_H
#define AGENT_JVMTI_EVENTS_GC_COUNTERS_H

#define GC_TEXT_SIZE 96

/* Each is empty if it is not known, as with -XX:-UsePerfData. */
struct gc_description {
	char collector[GC_TEXT_SIZE], cause[GC_TEXT_SIZE];
};

/* Call it once, with any address in the JVM's library. */
void gc_counters_init(const void *in_jvm);

/* Call these only during a pause. They only read memory. */
void gc_counters_begin_pause(void);
void gc_counters_describe_pause(struct gc_description *description);

#endif
