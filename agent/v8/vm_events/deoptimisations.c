/*
 * V8 tells its internal listeners of each deoptimisation, but passes none on through its public
 * interface. A v8::CodeEventHandler owns such a listener. So the agent makes a handler, and gives
 * that one listener a table of virtual methods of its own. That is safe only for an interface that
 * is known, so it is not done in a newer V8, or in a build of another kind.
 */
#include "agent/v8/vm_events/deoptimisations.h"
#include "agent/v8/describe/dump.h"
#include "agent/v8/engine/heap.h"
#include "agent/v8/vm_events/deopt_exit.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum {
	METHOD_COUNT = 64, /* V8 14 has 22 */
	/* The place of CodeDeoptEvent(). V8 11 added a method before it. */
	OLD_DEOPT_METHOD = 16,
	DEOPT_METHOD = 17,
	FIRST_V8_WITH_BYTECODE_MOVES = 11,
	NEWEST_KNOWN_V8 = 14, /* Node 26's */
	EAGER = 0,	      /* a DeoptimizeKind */
};

typedef void any_method(void);

static any_method *methods[METHOD_COUNT];

/* Stands for every other method. Those that have a result ask whether the listener listens, and
 * whether code may be moved. */
static bool agree(void)
{
	return true;
}

/* If this is another method after all, deopt_exit_read() refuses its arguments. */
static bool on_deoptimisation(void *listener, const struct v8_local *code, uint8_t kind,
			      uintptr_t return_address)
{
	int saved_errno = errno;
	struct deopt_exit exit;

	(void)listener;
	if (deopt_exit_read(code, return_address, &exit)) {
		struct jitdump_event event = {.size = sizeof(event),
					      .kind = JITDUMP_EVENT_DEOPTIMISATION,
					      .name = *exit.reason ? exit.reason : "eager",
					      .detail = exit.place,
					      .address = exit.address};

		if (kind != EAGER)
			event.name = "lazy";
		dump_write_event(dump_generation(), &event);
	}
	errno = saved_errno;
	return true;
}

static void fill_methods(void)
{
	bool is_old = strtol(v8.version(), NULL, 10) < FIRST_V8_WITH_BYTECODE_MOVES;

	for (size_t i = 0; i < METHOD_COUNT; i++)
		methods[i] = (any_method *)agree;
	methods[is_old ? OLD_DEOPT_METHOD : DEOPT_METHOD] = (any_method *)on_deoptimisation;
}

/* Embedders that compress pointers, such as Electron, are also those whose compiler may check or
 * bypass virtual calls. The heap cannot be read there, nor can any deoptimisation. */
static bool is_known_v8(void)
{
	return v8.has_code_event_handlers && heap_has_layout() &&
	       strtol(v8.version(), NULL, 10) <= NEWEST_KNOWN_V8;
}

/* A compiler may also fill the table with offsets, of which two make no address. */
static bool holds_pointers(const void *table)
{
	struct heap heap = {0};

	for (size_t i = 0; i <= DEOPT_METHOD; i++) {
		if (!heap_bytes(&heap, heap_word(&heap, (uintptr_t)table + i * HEAP_WORD), 1).data)
			return false;
	}
	return true;
}

void deoptimisations_init(struct deoptimisations *deoptimisations, struct v8_isolate *isolate)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct v8_code_event_handler *handler = &deoptimisations->handler;

	if (!is_known_v8())
		return;
	pthread_once(&once, fill_methods);
	v8.init_code_event_handler(handler, isolate);
	if (!handler->listener)
		return;
	deoptimisations->own_methods = handler->listener->methods;
	if (!holds_pointers(deoptimisations->own_methods))
		return;
	handler->listener->methods = methods;
	v8.enable_code_event_handler(handler);
}

void deoptimisations_deinit(struct deoptimisations *deoptimisations)
{
	struct v8_code_event_handler *handler = &deoptimisations->handler;

	if (!handler->listener)
		return;
	v8.disable_code_event_handler(handler);
	handler->listener->methods = deoptimisations->own_methods;
	v8.deinit_code_event_handler(handler);
}
