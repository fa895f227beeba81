/* Besides its stubs, HotSpot replays the buffers that hold them and those that its compilers work
 * in. Written as they come, these would hide the stubs. */
#include "agent/jvmti/replay.h"

#include <string.h>

#include "agent/jvmti/message.h"

struct stub {
	char *name;
	uintptr_t start, end;
};

typedef LIST(struct stub) stub_list;

static _Thread_local stub_list *replayed;

static bool is_work_space(const char *name)
{
	return strstr(name, "temporary CodeBuffer") || strstr(name, "Compile::") ||
	       !strcmp(name, "adapters");
}

bool replay_takes_stub(const char *name, const void *start, size_t size)
{
	if (!replayed)
		return false;
	if (is_work_space(name))
		return true;
	struct stub stub = {strdup(name), (uintptr_t)start, (uintptr_t)start + size};

	if (stub.name && list_append(replayed, stub))
		return true;
	free(stub.name);
	return false;
}

/* A buffer comes directly before the first stub in it. */
static int compare_stubs(const void *left, const void *right)
{
	const struct stub *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->end < b->end) - (a->end > b->end);
}

static jvmtiError replay_stubs(const struct agent *agent)
{
	stub_list stubs = {0};

	replayed = &stubs;
	jvmtiError error =
		(*agent->jvmti)->GenerateEvents(agent->jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);

	replayed = NULL;
	if (stubs.count)
		qsort(stubs.items, stubs.count, sizeof(*stubs.items), compare_stubs);
	for (size_t i = 0; i < stubs.count; i++) {
		const struct stub *stub = &stubs.items[i];

		if (i + 1 == stubs.count || stub[1].end > stub->end)
			describe_stub(agent, stub->name, (const void *)stub->start,
				      stub->end - stub->start);
		free(stub->name);
	}
	free(stubs.items);
	return error;
}

void replay_code(const struct agent *agent)
{
	jvmtiError stub_error = replay_stubs(agent);
	jvmtiError method_error =
		(*agent->jvmti)->GenerateEvents(agent->jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);

	if (stub_error || method_error)
		say("the JVM does not list the code that it has (JVMTI error %d), so only new code "
		    "is "
		    "written",
		    stub_error ? stub_error : method_error);
}
