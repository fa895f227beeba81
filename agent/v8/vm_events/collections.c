/* V8 forbids running JavaScript in these callbacks, and they call nothing in V8 at all. */
#include "agent/v8/vm_events/collections.h"
#include "agent/v8/describe/dump.h"

/* v8::GCType. Its other values are steps of these three, or of the marking that precedes the last.
 */
enum {
	SCAVENGE = 1 << 0,
	MINOR_MARK_SWEEP = 1 << 1,
	MARK_COMPACT = 1 << 2,
};

/* v8::GCCallbackFlags. */
enum {
	IS_FORCED = 1 << 2,
	FREES_ALL = 1 << 4,
	FREES_EXTERNAL_MEMORY = 1 << 5,
};

static const char *name_of(int type)
{
	if (type == SCAVENGE)
		return "scavenge";
	return type == MARK_COMPACT ? "mark-compact" : "minor mark-sweep";
}

static const char *cause_of(int flags)
{
	if (flags & IS_FORCED)
		return "forced";
	if (flags & FREES_ALL)
		return "low memory";
	return flags & FREES_EXTERNAL_MEMORY ? "external memory" : NULL;
}

static void on_start(struct v8_isolate *isolate, int type, int flags, void *context)
{
	struct collections *collections = context;

	(void)isolate;
	(void)type;
	(void)flags;
	collections->start = jitdump_now(dump_acquire(collections->generation));
	dump_release();
}

static void on_end(struct v8_isolate *isolate, int type, int flags, void *context)
{
	struct collections *collections = context;
	struct jitdump_event event = {.size = sizeof(event),
				      .kind = JITDUMP_EVENT_GC,
				      .name = name_of(type),
				      .detail = cause_of(flags),
				      .start = collections->start};

	(void)isolate;
	collections->start = 0;
	if (event.start)
		dump_write_event(collections->generation, &event);
}

void collections_init(struct collections *collections, struct v8_isolate *isolate,
		      unsigned generation)
{
	const int types = SCAVENGE | MINOR_MARK_SWEEP | MARK_COMPACT;

	if (!v8.has_gc_callbacks)
		return;
	*collections = (struct collections){.isolate = isolate, .generation = generation};
	v8.add_gc_prologue(isolate, on_start, collections, types);
	v8.add_gc_epilogue(isolate, on_end, collections, types);
}

void collections_deinit(struct collections *collections)
{
	if (!collections->isolate)
		return;
	v8.remove_gc_prologue(collections->isolate, on_start, collections);
	v8.remove_gc_epilogue(collections->isolate, on_end, collections);
}
