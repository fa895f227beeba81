/* Opens and closes writers, and turns them on and off. */
#include "libjitdump/writer.h"

#include "libjitdump/description.h"
#include "libjitdump/support/clock.h"
#include "libjitdump/support/request.h"

#include <stdio.h>
#include <unistd.h>

#define JD_KNOWN_OPTIONS                                                                           \
	(JITDUMP_PERF_MAP | JITDUMP_REGISTER_CFI | JITDUMP_START_DISABLED | JITDUMP_IF_PROFILED)

static int join_dump(struct jitdump_writer *writer, struct jd_dump *dump, const char *dir)
{
	int error = jd_system_error(jd_dump_join(dump, dir, writer->writes_map));

	writer->has_joined = !error;
	__atomic_store_n(&writer->counts_cycles, dump->counts_cycles, __ATOMIC_RELAXED);
	return error;
}

/* A recorder's folder may already have a dump of this name: from before an exec, or from a process
 * with this pid in another namespace. The recorder may not have read it yet, so it must stay. */
static int join_recorders_dump(struct jitdump_writer *writer, struct jd_dump *dump, const char *dir)
{
	char path[JD_PATH_SIZE];

	snprintf(path, sizeof(path), "%s/" JITDUMP_FILE_PREFIX "%u" JITDUMP_FILE_SUFFIX, dir,
		 dump->pid);
	if (dump->writers || access(path, F_OK))
		return join_dump(writer, dump, dir);
	snprintf(path, sizeof(path), "%s/" JITDUMP_FILE_PREFIX "XXXXXX", dir);
	return mkdtemp(path) ? join_dump(writer, dump, path) : jd_errno();
}

static int start_writer(struct jitdump_writer *writer, const struct jitdump_options *options)
{
	struct jd_request request = {true, NULL};

	if (options->flags & JITDUMP_IF_PROFILED)
		request = jd_read_request();
	if (!request.is_made) {
		writer->dir = options->dir ? strdup(options->dir) : NULL;
		return options->dir && !writer->dir ? -ENOMEM : 0;
	}
	struct jd_dump *dump = jd_process_lock();
	int error = request.recorder_dir ? join_recorders_dump(writer, dump, request.recorder_dir)
					 : join_dump(writer, dump, options->dir);

	jd_process_unlock();
	writer->serves_recorder = request.recorder_dir;
	writer->enabled = !(options->flags & JITDUMP_START_DISABLED);
	return error;
}

int jitdump_open(const struct jitdump_options *options, struct jitdump_writer **writer)
{
	struct jitdump_options copy = {0};

	if (!writer)
		return JD_INVALID("writer is NULL");
	*writer = NULL;
	int error = options ? jd_copy_sized(&copy, sizeof(copy), options, "jitdump_options") : 0;

	if (!error)
		error = jd_check_flags(copy.flags, JD_KNOWN_OPTIONS, "jitdump_options");
	if (error)
		return error;

	struct jitdump_writer *made = (struct jitdump_writer *)calloc(1, sizeof(*made));
	if (!made)
		return -ENOMEM;
	made->writes_map = copy.flags & JITDUMP_PERF_MAP;
	made->max_bytes = copy.max_bytes;
	if (copy.flags & JITDUMP_REGISTER_CFI)
		error = jd_find_unwinders(&made->unwinders);
	if (!error)
		error = jd_process_init();
	if (!error)
		error = start_writer(made, &copy);
	if (error)
		free(made);
	else
		*writer = made;
	return error;
}

int jitdump_close(struct jitdump_writer *writer)
{
	if (!writer)
		return 0;
	struct jd_dump *dump = jd_process_lock();

	jd_forget_values(writer, dump);
	int error = writer->has_joined ? jd_dump_leave(dump) : 0;
	jd_functions_deinit(&writer->functions);
	jd_process_unlock();
	jd_buffer_deinit(&writer->fdes);
	jd_buffer_deinit(&writer->records);
	jd_buffer_deinit(&writer->inlines);
	jd_buffer_deinit(&writer->map);
	free(writer->dir);
	free(writer);
	return error;
}

int jitdump_is_enabled(const struct jitdump_writer *writer)
{
	return writer && jd_is_on(writer);
}

void jitdump_set_enabled(struct jitdump_writer *writer, int enabled)
{
	if (!writer)
		return;
	struct jd_dump *dump = jd_process_lock();

	if (enabled && !writer->has_joined)
		enabled = !join_dump(writer, dump, writer->dir);
	__atomic_store_n(&writer->enabled, enabled != 0, __ATOMIC_SEQ_CST);
	if (!enabled) {
		writer->outdated_index = dump->last_index;
		jd_forget_values(writer, dump);
	}
	if (jd_is_idle(writer))
		jd_functions_deinit(&writer->functions);
	jd_process_unlock();
}

int jitdump_get_path(struct jitdump_writer *writer, char *path, size_t capacity)
{
	if (!writer || !path)
		return JD_INVALID("%s is NULL", writer ? "path" : "writer");
	const struct jd_dump *dump = jd_process_lock();
	int error =
		writer->has_joined ? 0 : JD_MISSING("writer has no dump, as none was asked for");

	if (!error && jd_dump_path(dump, JITDUMP_FILE_SUFFIX, path, capacity))
		error = -ERANGE;
	jd_process_unlock();
	return error;
}

/* A program may outlive its recorder, and must not go on filling a file that nobody can read. The
 * file is looked at after a failure, and once in 256 calls. */
int jd_end_call(struct jitdump_writer *writer, struct jd_dump *dump, int error)
{
	bool is_over = writer->serves_recorder && jd_is_on(writer) && (error || !++writer->calls) &&
		       jd_dump_is_removed(dump);

	jd_process_unlock();
	if (is_over)
		jitdump_set_enabled(writer, 0);
	return is_over ? 0 : error;
}

struct jd_stamp jd_begin_addition(struct jitdump_writer *writer, const struct jd_dump *dump,
				  uint64_t index)
{
	jd_buffer_clear(&writer->records);
	jd_buffer_clear(&writer->inlines);
	jd_buffer_clear(&writer->map);
	return (struct jd_stamp){jd_read_clock(dump->counts_cycles), index, dump->pid,
				 jd_thread_id()};
}

uint64_t jd_side_file_cap(const struct jitdump_writer *writer)
{
	const uint64_t room = sizeof(struct jitdump_bytecode_release_record);

	if (!writer->max_bytes)
		return 0;
	return writer->max_bytes > room ? writer->max_bytes - room : 1;
}

int jd_add_side_records(struct jitdump_writer *writer, struct jd_dump *dump, uint64_t max_bytes)
{
	if (writer->inlines.failed)
		return -ENOMEM;
	if (writer->inlines.size > UINT32_MAX)
		return -EFBIG;
	struct jd_addition addition = {.inlines = jd_buffer_span(&writer->inlines)};

	return jd_dump_add(dump, &addition, max_bytes);
}
