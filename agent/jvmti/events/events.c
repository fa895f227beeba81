/*
 * JVMTI reports a pause while all Java threads are stopped, and allows almost no call of the JVM
 * meanwhile. So nothing here calls it, and the locks that are taken, this file's and libjitdump's,
 * are never held by a thread that does.
 */
#include "agent/jvmti/events/events.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>

#include "agent/jvmti/describe/failure.h"
#include "agent/jvmti/events/deopt_log.h"
#include "agent/jvmti/events/gc_counters.h"

static pthread_rwlock_t writer_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct jitdump_writer *current_writer;

/* Pauses do not overlap. This is 0 if the agent did not see the present one begin. */
static uint64_t pause_start;

static void write_event(const struct jitdump_event *event)
{
	int saved_errno = errno;

	pthread_rwlock_rdlock(&writer_lock);
	int error = jitdump_write_event(current_writer, event);

	if (error)
		report_failure(current_writer, "an event", error);
	pthread_rwlock_unlock(&writer_lock);
	errno = saved_errno;
}

static uint64_t now(void)
{
	pthread_rwlock_rdlock(&writer_lock);
	uint64_t time = jitdump_now(current_writer);

	pthread_rwlock_unlock(&writer_lock);
	return time;
}

void JNICALL vm_events_on_pause(jvmtiEnv *jvmti)
{
	(void)jvmti;
	gc_counters_begin_pause();
	pause_start = now();
}

void JNICALL vm_events_on_pause_end(jvmtiEnv *jvmti)
{
	struct jitdump_event event = {.size = sizeof(event),
				      .kind = JITDUMP_EVENT_GC,
				      .start = pause_start,
				      .end = now(),
				      .flags = JITDUMP_EVENT_ALL_THREADS};
	struct gc_description description;

	(void)jvmti;
	pause_start = 0;
	if (!event.start || !event.end)
		return;
	gc_counters_describe_pause(&description);
	event.name = description.collector;
	event.detail = description.cause;
	write_event(&event);
}

void vm_events_on_unload(const void *start)
{
	write_event(&(struct jitdump_event){.size = sizeof(struct jitdump_event),
					    .kind = JITDUMP_EVENT_CACHE_FLUSH,
					    .name = "method unloaded",
					    .address = start,
					    .flags = JITDUMP_EVENT_ALL_THREADS});
}

static void set_writer(struct jitdump_writer *writer)
{
	pthread_rwlock_wrlock(&writer_lock);
	current_writer = writer;
	pthread_rwlock_unlock(&writer_lock);
}

static void set_events(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
	(*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
	(*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH,
					   NULL);
}

void vm_events_start(jvmtiEnv *jvmti, struct jitdump_writer *writer)
{
	static bool is_prepared;
	jvmtiCapabilities pauses = {.can_generate_garbage_collection_events = 1};

	if (!is_prepared) {
		const void *in_jvm = (const void *)(*jvmti)->GenerateEvents;

		gc_counters_init(in_jvm);
		deopt_log_watch(in_jvm, write_event);
		is_prepared = true;
	}
	set_writer(writer);
	if (!(*jvmti)->AddCapabilities(jvmti, &pauses))
		set_events(jvmti, JVMTI_ENABLE);
}

void vm_events_stop(void)
{
	set_writer(NULL);
}

void vm_events_disable(jvmtiEnv *jvmti)
{
	set_events(jvmti, JVMTI_DISABLE);
}
