/* Which builds of V8 get a listener with the agent's methods. */
#include <stdlib.h>

#include "agent/v8/describe/dump.h"
#include "agent/v8/engine/heap.h"
#include "agent/v8/vm_events/deopt_exit.h"
#include "agent/v8/vm_events/deoptimisations.h"
#include "tests/support/unit.h"

enum {
	METHODS = 22
};

struct v8_api v8;

static struct build {
	const char *version;
	int tagged_size;
	bool has_offsets; /* in its tables of virtual methods */
	bool gets_listener;
} build;

static uintptr_t own_methods[METHODS];
static const void *listener, *enabled_methods;

bool v8_debug_constant(const char *name, int *value)
{
	(void)name;
	*value = build.tagged_size;
	return true;
}

bool deopt_exit_read(const struct v8_local *code, uintptr_t return_address, struct deopt_exit *exit)
{
	(void)code;
	(void)return_address;
	(void)exit;
	return false;
}

unsigned dump_generation(void)
{
	return 0;
}

void dump_write_event(unsigned generation, const struct jitdump_event *event)
{
	(void)generation;
	(void)event;
}

static const char *version(void)
{
	return build.version;
}

static void init(struct v8_code_event_handler *handler, struct v8_isolate *isolate)
{
	(void)isolate;
	for (size_t i = 0; i < METHODS; i++)
		own_methods[i] = build.has_offsets ? 0xfff01230fff04560 : (uintptr_t)&build;
	listener = own_methods;
	handler->listener = (void *)&listener;
}

static void enable(struct v8_code_event_handler *handler)
{
	enabled_methods = handler->listener->methods;
}

static void disable(struct v8_code_event_handler *handler)
{
	(void)handler;
}

/* V8 deletes the listener through its table. */
static void deinit(struct v8_code_event_handler *handler)
{
	assert_ptr_equal(handler->listener->methods, own_methods);
	listener = NULL;
}

static void only_a_known_v8_gets_one(void **state)
{
	static const struct build builds[] = {
		{"10.2.154.26-node.37", 8, .gets_listener = true},
		{"14.6.202.33-node.17", 8, .gets_listener = true},
		{"15.0.1", 8, .gets_listener = false},
		{"13.8.258-electron.0", 4, .gets_listener = false},
		{"13.6.233", 8, .has_offsets = true},
	};

	(void)state;
	v8 = (struct v8_api){.version = version,
			     .has_code_event_handlers = true,
			     .init_code_event_handler = init,
			     .enable_code_event_handler = enable,
			     .disable_code_event_handler = disable,
			     .deinit_code_event_handler = deinit};
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct deoptimisations deoptimisations = {0};

		build = builds[i];
		enabled_methods = NULL;
		heap_load_layout();
		deoptimisations_init(&deoptimisations, NULL);
		assert_int_equal(enabled_methods != NULL, build.gets_listener);
		assert_ptr_not_equal(enabled_methods, own_methods);
		deoptimisations_deinit(&deoptimisations);
		assert_null(listener);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_known_v8_gets_one)};

	return RUN_TESTS(tests, argc, argv);
}
