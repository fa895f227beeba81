/* The public calls about events. */
#include "libjitdump/description.h"
#include "libjitdump/support/clock.h"
#include "libjitdump/writer.h"

uint64_t jitdump_now(const struct jitdump_writer *writer)
{
	if (!jitdump_is_enabled(writer))
		return 0;
	return jd_read_clock(__atomic_load_n(&writer->counts_cycles, __ATOMIC_RELAXED));
}

static int add_event(struct jitdump_writer *writer, struct jd_dump *dump,
		     struct jitdump_event *event)
{
	int error = jd_dump_prepare(dump);

	if (error)
		return error;
	struct jd_stamp stamp = jd_begin_addition(writer, dump, 0);

	if (!event->end)
		event->end = stamp.time;
	if (!event->start)
		event->start = event->end;
	if (event->end > stamp.time)
		return JD_INVALID("jitdump_event.end is in the future; take it from jitdump_now()");
	if (event->start > event->end)
		return JD_INVALID(
			"jitdump_event.start is after the end; take it from jitdump_now()");
	if (event->flags & JITDUMP_EVENT_ALL_THREADS)
		event->tid = 0;
	else if (!event->tid)
		event->tid = stamp.tid;
	jd_put_event(&writer->inlines, event, stamp.time);
	jd_end_engine_record(&writer->inlines, 0);
	return jd_add_side_records(writer, dump, jd_side_file_cap(writer));
}

int jitdump_write_event(struct jitdump_writer *writer, const struct jitdump_event *event)
{
	struct jitdump_event copy;

	if (!jitdump_is_enabled(writer))
		return 0;
	int error = jd_import_event(event, &copy);

	if (error)
		return error;
	struct jd_dump *dump = jd_process_lock();

	return jd_end_call(writer, dump, add_event(writer, dump, &copy));
}
