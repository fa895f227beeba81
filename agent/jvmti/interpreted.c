#include "agent/jvmti/interpreted.h"

#include "agent/common/recorder.h"
#include "agent/jvmti/describe/classes.h"
#include "agent/jvmti/describe/failure.h"
#include "agent/jvmti/describe/redefinition.h"

/* A copy, since a wrapped call may outlast the start of the agent that made it. */
static struct metadata layout;
static bool is_proved;

/* Returns NULL, or the name of what is not as expected. */
static const char *prove(const struct agent *agent, JNIEnv *jni)
{
	if (agent->vm->metadata_fault)
		return agent->vm->metadata_fault;
	if (!interpreter_is_known(described_interpreter(), agent->vm))
		return "interpreted frames";
	if (is_proved)
		return NULL;
	layout = agent->vm->metadata;
	const char *fault = metadata_prove(&layout, agent->jvmti, jni);

	is_proved = !fault;
	return fault;
}

/* The event comes first, so that no class falls between it and the list. */
static const char *start_classes(const struct agent *agent, JavaVM *vm, JNIEnv *jni)
{
	jvmtiEnv *jvmti = agent->jvmti;

	classes_start(jvmti, &layout, agent->writer);
	if (!redefinition_watch(vm, jvmti) ||
	    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE,
					       NULL)) {
		classes_stop();
		return "JVMTI functions";
	}
	classes_write_loaded(jni);
	return NULL;
}

void interpreted_start(const struct agent *agent, JavaVM *vm)
{
	const jint references = 16;
	JNIEnv *jni;

	/* Where the agent writes no CFI, it has already said that it names no frames either. */
	if (!agent->machine || (*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_2) != JNI_OK)
		return;
	/* Without a frame, a launcher's thread would keep every class loaded. */
	if ((*jni)->PushLocalFrame(jni, references)) {
		(*jni)->ExceptionClear(jni);
		return;
	}
	const char *fault = prove(agent, jni);

	if (!fault)
		fault = start_classes(agent, vm, jni);
	(*jni)->PopLocalFrame(jni, NULL);
	if (fault) {
		agent_say_once("this JVM's layout is not recognised (%s), so every interpreted "
			       "method is named Interpreter",
			       fault);
		return;
	}
	int error = interpreter_write(described_interpreter(), agent->vm, agent->writer);

	if (error)
		report_failure(agent->writer, "interpreted methods", error);
}

void interpreted_stop(void)
{
	classes_stop();
}

void JNICALL interpreted_on_class(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
	(void)jvmti;
	(void)thread;
	classes_write(jni, &class, 1);
}
