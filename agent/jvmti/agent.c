/* The JVMTI agent's entry points and events. A dump that the user asked for is never closed: the
 * JVM's threads may report code until the process is gone, and nothing is buffered. A recorder's
 * dump is closed when the recording ends. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "agent/common/recorder.h"
#include "agent/jvmti/copies.h"
#include "agent/jvmti/describe/replay.h"
#include "agent/jvmti/events/events.h"
#include "agent/jvmti/interpreted.h"
#include "agent/jvmti/options.h"
#include "agent/jvmti/thread_names.h"

const char agent_name[] = "libjitdump-jvmti";

static JavaVM *java_vm;
static struct agent agent;
static struct hotspot hotspot;

static atomic_bool is_on;
/* Callbacks hold this for reading while they use `agent`, so that stop() can wait for them. */
static pthread_rwlock_t callbacks_lock = PTHREAD_RWLOCK_INITIALIZER;
/* Keeps a late disable_events() from undoing a new start. */
static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;

static jvmtiError set_events(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
	static const jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
					    JVMTI_EVENT_COMPILED_METHOD_LOAD,
					    JVMTI_EVENT_COMPILED_METHOD_UNLOAD};
	jvmtiError error = JVMTI_ERROR_NONE;

	for (size_t i = 0; !error && i < COUNT_OF(events); i++)
		error = (*jvmti)->SetEventNotificationMode(jvmti, mode, events[i], NULL);
	return error;
}

/* Only a Java thread may disable events, and the program would see a thread that the agent
 * attached. So the first event after stop() calls this. */
static void disable_events(jvmtiEnv *jvmti)
{
	if (pthread_mutex_trylock(&events_lock))
		return;
	if (!is_on) {
		set_events(jvmti, JVMTI_DISABLE);
		vm_events_disable(jvmti);
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_CLASS_PREPARE,
						   NULL);
	}
	pthread_mutex_unlock(&events_lock);
}

static void JNICALL on_method(jvmtiEnv *jvmti, jmethodID method, jint size, const void *start,
			      jint map_length, const jvmtiAddrLocationMap *map,
			      const void *compile_info)
{
	struct compilation compilation = {
		method, start, size, map, map && map_length > 0 ? map_length : 0, compile_info};

	pthread_rwlock_rdlock(&callbacks_lock);
	if (is_on && start && size > 0)
		describe_method(&agent, &compilation);
	pthread_rwlock_unlock(&callbacks_lock);
	if (!is_on)
		disable_events(jvmti);
}

/* HotSpot queues loads and unloads together, so this precedes the next method at that address. */
static void JNICALL on_unload(jvmtiEnv *jvmti, jmethodID method, const void *start)
{
	(void)jvmti;
	(void)method;
	vm_events_on_unload(start);
	pthread_rwlock_rdlock(&callbacks_lock);
	if (is_on)
		jitdump_release_code(agent.writer, start);
	pthread_rwlock_unlock(&callbacks_lock);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *start, jint size)
{
	(void)jvmti;
	name = name && *name ? name : "stub";
	pthread_rwlock_rdlock(&callbacks_lock);
	if (is_on && start && size > 0 && !replay_takes_stub(name, start, size))
		describe_stub(&agent, name, start, size);
	pthread_rwlock_unlock(&callbacks_lock);
}

/* The JVM must be live. The lock keeps a recorder's end from closing the dump meanwhile. */
static void write_what_exists(void)
{
	pthread_rwlock_rdlock(&callbacks_lock);
	if (is_on) {
		replay_code(&agent);
		interpreted_start(&agent, java_vm);
	}
	pthread_rwlock_unlock(&callbacks_lock);
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	(void)jvmti;
	(void)jni;
	(void)thread;
	write_what_exists();
}

static int open_dump(const struct options *options)
{
	struct jitdump_options settings = {
		.size = sizeof(settings),
		.dir = *options->dir ? options->dir : NULL,
		.max_bytes = options->max_bytes,
		.flags = options->perf_map ? JITDUMP_PERF_MAP : 0,
	};
	int error = jitdump_open(&settings, &agent.writer);
	const char *dir = settings.dir ? settings.dir : getenv("JITDUMPDIR");

	if (error)
		agent_say("cannot create a dump in %s: %s%s",
			  dir && *dir ? dir : "the current folder", jitdump_strerror(error),
			  options->is_for_recorder ? "" : "; name another folder with dir=DIR");
	return error;
}

static void recognise_jvm(void)
{
	const char *missing = hotspot_init(&hotspot, (const void *)(*agent.jvmti)->GenerateEvents);

	agent.vm = missing ? NULL : &hotspot;
	agent.machine = missing ? NULL : HOTSPOT_HOST;
	if (missing)
		agent_say("this JVM's structures are not recognised (no %s), so no unwinding "
			  "records or interpreted methods are written; " WITHOUT_CFI,
			  missing);
	else if (!agent.machine)
		agent_say("this JVM is not for x86-64 or AArch64, so no unwinding records or "
			  "interpreted methods are written; " WITHOUT_CFI);
}

/* The JVMTI environment is made once, and reused each time that the agent starts. */
static bool connect_to_jvm(JavaVM *vm)
{
	jvmtiCapabilities needed = {.can_generate_compiled_method_load_events = 1};
	jvmtiCapabilities lines = {.can_get_line_numbers = 1, .can_get_source_file_name = 1};
	jvmtiEventCallbacks callbacks = {.VMInit = on_vm_init,
					 .ClassPrepare = interpreted_on_class,
					 .CompiledMethodLoad = on_method,
					 .CompiledMethodUnload = on_unload,
					 .DynamicCodeGenerated = on_stub,
					 .GarbageCollectionStart = vm_events_on_pause,
					 .GarbageCollectionFinish = vm_events_on_pause_end};
	jvmtiEnv *jvmti;

	/* The oldest version that has all we need, so that one build suits every JVM. */
	if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK) {
		agent_say("this JVM has no JVMTI, so no dump is written");
		return false;
	}
	jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &needed);

	if (!error)
		error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	if (error) {
		agent_say(
			"the JVM does not report its code (JVMTI error %d), so no dump is written",
			error);
		(*jvmti)->DisposeEnvironment(jvmti);
		return false;
	}
	if ((*jvmti)->AddCapabilities(jvmti, &lines))
		agent_say("the JVM gives no source lines, so none are written");
	java_vm = vm;
	agent.jvmti = jvmti;
	return true;
}

/* This calls nothing in the JVM, which may be exiting. */
static void stop(void)
{
	is_on = false;
	thread_names_stop();
	vm_events_stop();
	pthread_rwlock_wrlock(&callbacks_lock);
	interpreted_stop();
	jitdump_close(agent.writer);
	agent.writer = NULL;
	describe_forget_methods();
	pthread_rwlock_unlock(&callbacks_lock);
}

static int start(JavaVM *vm, const struct options *options, bool is_running)
{
	if (!agent.jvmti && !connect_to_jvm(vm))
		return -ENOTSUP;
	int error = open_dump(options);

	if (error)
		return error;
	agent.names_tiers = !options->no_tiers;
	recognise_jvm();
	replay_prepare();
	pthread_mutex_lock(&events_lock);
	is_on = true;
	jvmtiError refusal = set_events(agent.jvmti, JVMTI_ENABLE);

	pthread_mutex_unlock(&events_lock);
	if (refusal) {
		agent_say("the JVM refuses to send events (JVMTI error %d), so the dump is empty",
			  refusal);
		stop();
		return -ENOTSUP;
	}
	vm_events_start(agent.jvmti, agent.writer);
	thread_names_start(vm, agent.writer, is_running);
	if (is_running)
		write_what_exists();
	return 0;
}

/* The arguments of one call of Agent_OnLoad() or Agent_OnAttach(). */
struct load {
	JavaVM *vm;
	bool is_running;
};

static int start_for_recorder(const char *dir, void *context)
{
	const struct load *load = context;
	struct options options = {.is_for_recorder = true};

	snprintf(options.dir, sizeof(options.dir), "%s", dir);
	return start(load->vm, &options, load->is_running);
}

/* A load by the user takes over from a recorder's, and any later load changes nothing. */
JNIEXPORT bool jitdump_jvmti_load_1(JavaVM *vm, const char *text, bool is_running)
{
	static const struct recorder_callbacks callbacks = {start_for_recorder, stop};
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool runs_for_user;
	const char *folder = options_recorder_folder(text);
	struct load load = {vm, is_running};
	struct options options;
	bool ok;

	pthread_mutex_lock(&lock);
	if (folder) {
		ok = runs_for_user || !recorder_join(folder, &callbacks, &load);
	} else {
		recorder_yield();
		ok = options_parse(text, &options) &&
		     (runs_for_user || !start(vm, &options, is_running));
		runs_for_user |= ok;
		if (!runs_for_user)
			recorder_resume(&callbacks, &load);
	}
	pthread_mutex_unlock(&lock);
	return ok;
}

/* The kernel's copy of a stack ends at the first page that was never touched. The function that
 * starts the JVM has such pages in its frame and also runs Java code, so they are touched here. */
static void touch_callers_frames(void)
{
	const size_t smallest_page = 4096;
	pthread_attr_t attributes;
	size_t size;
	void *low;

	if (pthread_getattr_np(pthread_self(), &attributes))
		return;
	if (!pthread_attr_getstack(&attributes, &low, &size)) {
		size_t at = (uintptr_t)&attributes - (uintptr_t)low;

		for (; at < size; at += smallest_page)
			(void)((const volatile char *)low)[at];
	}
	pthread_attr_destroy(&attributes);
}

static bool enter(JavaVM *vm, const char *options, bool is_running)
{
	bool ok = first_copy_of_agent()(vm, options, is_running);

	if (ok)
		touch_callers_frames();
	return ok;
}

/* Always returns JNI_OK, since any other result would end the JVM. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	(void)reserved;
	enter(vm, options, false);
	return JNI_OK;
}

/* A recorder's launcher also calls this, on the thread that has just created the JVM. */
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	(void)reserved;
	return enter(vm, options, true) ? JNI_OK : JNI_ERR;
}
