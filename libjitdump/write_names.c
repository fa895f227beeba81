/* The public calls that give names from the source: source maps, and the names of threads. */
#include "libjitdump/description.h"
#include "libjitdump/writer.h"

static int add_source_map(struct jitdump_writer *writer, struct jd_dump *dump,
			  const struct jitdump_source_map *map)
{
	int error = jd_dump_prepare(dump);

	if (error)
		return error;
	jd_put_source_map(&writer->inlines, map, jd_begin_addition(writer, dump, 0).time);
	jd_end_engine_record(&writer->inlines, 0);
	error = jd_add_side_records(writer, dump, jd_side_file_cap(writer));
	/* A map is far larger than any other record. */
	jd_buffer_deinit(&writer->inlines);
	writer->inlines = (struct jd_buffer){0};
	return error;
}

int jitdump_write_source_map(struct jitdump_writer *writer, const struct jitdump_source_map *map)
{
	struct jitdump_source_map copy;

	if (!jitdump_is_enabled(writer))
		return 0;
	int error = jd_import_source_map(map, &copy);

	if (error)
		return error;
	struct jd_dump *dump = jd_process_lock();

	return jd_end_call(writer, dump, add_source_map(writer, dump, &copy));
}

static int add_thread_name(struct jitdump_writer *writer, struct jd_dump *dump, uint32_t tid,
			   const char *name)
{
	int error = jd_dump_prepare(dump);

	if (error)
		return error;
	struct jd_stamp stamp = jd_begin_addition(writer, dump, 0);

	jd_put_thread_name(&writer->inlines, tid ? tid : stamp.tid, name, stamp.time);
	jd_end_engine_record(&writer->inlines, 0);
	return jd_add_side_records(writer, dump, jd_side_file_cap(writer));
}

int jitdump_name_thread(struct jitdump_writer *writer, uint32_t tid, const char *name)
{
	if (!jitdump_is_enabled(writer))
		return 0;
	if (!name || !*name)
		return JD_INVALID("name is %s", name ? "empty" : "NULL");
	struct jd_dump *dump = jd_process_lock();

	return jd_end_call(writer, dump, add_thread_name(writer, dump, tid, name));
}
