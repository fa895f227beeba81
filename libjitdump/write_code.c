/* The public calls about machine code. */
#include "libjitdump/description.h"
#include "libjitdump/writer.h"

/* NULL unless the dump has the function as it is now. */
static const struct jd_function *find_written(const struct jitdump_writer *writer,
					      const struct jd_dump *dump, uintptr_t start)
{
	const struct jd_function *function = jd_functions_find(&writer->functions, start);

	return function && function->index > writer->outdated_index &&
			       function->index > dump->outdated_index
		       ? function
		       : NULL;
}

static int not_written(const char *argument, uintptr_t start)
{
	return JD_MISSING("%s is 0x%llx, where no function was written since the last fork or "
			  "turning on; write it first",
			  argument, (unsigned long long)start);
}

/* `function` gets a line in the perf map, unless it is NULL. */
static int commit_addition(struct jitdump_writer *writer, struct jd_dump *dump,
			   const struct jd_function *function, struct span code)
{
	if (function && function->name)
		jd_put_map_line(&writer->map, function->start, function->length, function->name);
	if (writer->records.failed || writer->inlines.failed || writer->map.failed)
		return -ENOMEM;
	struct jd_addition addition = {
		.records = jd_buffer_span(&writer->records),
		.code = code,
		.inlines = jd_buffer_span(&writer->inlines),
		.map = jd_buffer_span(&writer->map),
	};
	bool keeps_room = writer->has_values && addition.inlines.size;

	return jd_dump_add(dump, &addition,
			   keeps_room ? jd_side_file_cap(writer) : writer->max_bytes);
}

static int write_load(struct jitdump_writer *writer, struct jd_dump *dump,
		      const struct jitdump_code *code, struct jd_fdes fdes,
		      struct jd_function *function)
{
	struct span bytes = {(const uint8_t *)(code->bytes ? code->bytes : code->start),
			     code->length};
	const struct jd_function *owner =
		code->part_of ? find_written(writer, dump, (uintptr_t)code->part_of) : NULL;
	int error = jd_dump_prepare(dump);

	if (error)
		return error;
	if (writer->writes_map) {
		function->name = strdup(code->name);
		if (!function->name)
			return -ENOMEM;
	}
	struct jd_stamp stamp = jd_begin_addition(writer, dump, ++dump->last_index);
	jd_put_function(&writer->records, code, fdes, &stamp);
	if (owner)
		function->owner = owner->owner ? owner->owner : owner->index;
	if (owner || code->tier)
		jd_put_code_kind(&writer->inlines, code, stamp.index, function->owner);
	if (code->inlined_call_count)
		jd_put_inlined_calls(&writer->inlines, code, stamp.index);
	error = commit_addition(writer, dump, function, bytes);
	if (error)
		return error;
	function->index = stamp.index;
	/* A part without its function, as in a forked child, has at least been given its name. */
	return code->part_of && !owner
		       ? not_written("jitdump_code.part_of", (uintptr_t)code->part_of)
		       : 0;
}

static int add_function(struct jitdump_writer *writer, struct jd_dump *dump,
			const struct jitdump_code *code)
{
	struct jd_fdes fdes;
	int error = jd_collect_fdes(code, &writer->fdes, &fdes);

	if (error)
		return error;
	struct jd_function *function = jd_functions_add(&writer->functions, (uintptr_t)code->start);
	if (!function)
		return -ENOMEM;
	function->length = code->length;
	/* The CFI stays registered even if the write fails. */
	if (writer->unwinders.count && fdes.count)
		error = jd_register(&writer->unwinders, fdes, function->start,
				    &function->registration);
	return error || !jd_is_on(writer) ? error : write_load(writer, dump, code, fdes, function);
}

/* Not inlined, so that a call while writing is off sets up no frame. */
__attribute__((noinline)) static int write_code(struct jitdump_writer *writer,
						const struct jitdump_code *code)
{
	struct jitdump_code copy;
	int error = jd_import_code(&code, &copy);

	if (!error)
		error = jd_check_code(code);
	if (error)
		return error;
	struct jd_dump *dump = jd_process_lock();

	return jd_end_call(writer, dump, add_function(writer, dump, code));
}

int jitdump_write_code(struct jitdump_writer *writer, const struct jitdump_code *code)
{
	return jd_is_idle(writer) ? 0 : write_code(writer, code);
}

static int move_function(struct jitdump_writer *writer, struct jd_dump *dump, uintptr_t from,
			 uintptr_t to)
{
	jd_functions_move(&writer->functions, from, to);
	if (!jd_is_on(writer))
		return 0;
	const struct jd_function *function = find_written(writer, dump, to);

	if (!function)
		return not_written("from", from);
	/* The function is in this dump, which is therefore open. */
	struct jd_stamp stamp = jd_begin_addition(writer, dump, function->index);
	jd_put_move(&writer->records, from, to, function->length, &stamp);
	return commit_addition(writer, dump, function, (struct span){0});
}

int jitdump_move_code(struct jitdump_writer *writer, const void *from, const void *to)
{
	if (jd_is_idle(writer))
		return 0;
	if (!from || !to)
		return JD_INVALID("%s is NULL", from ? "to" : "from");
	struct jd_dump *dump = jd_process_lock();

	return jd_end_call(writer, dump,
			   move_function(writer, dump, (uintptr_t)from, (uintptr_t)to));
}

static int patch_function(struct jitdump_writer *writer, struct jd_dump *dump, uintptr_t start,
			  size_t offset, struct span bytes)
{
	if (!jd_is_on(writer))
		return 0;
	const struct jd_function *function = find_written(writer, dump, start);

	if (!function)
		return not_written("start", start);
	if (offset > function->length || bytes.size > function->length - offset)
		return JD_INVALID("offset + length, %zu + %zu, is beyond the function's %u bytes",
				  offset, bytes.size, function->length);
	struct jd_stamp stamp = jd_begin_addition(writer, dump, function->index);

	jd_put_patch(&writer->records, start, function->length,
		     (struct jitdump_range){(uint32_t)offset, (uint32_t)bytes.size}, &stamp);
	return commit_addition(writer, dump, NULL, bytes);
}

int jitdump_patch_code(struct jitdump_writer *writer, const void *start, size_t offset,
		       size_t length, const void *bytes)
{
	if (!jitdump_is_enabled(writer) || !length)
		return 0;
	if (!start)
		return JD_INVALID("start is NULL");
	uintptr_t source = bytes ? (uintptr_t)bytes : (uintptr_t)start + offset;
	struct span changed = {(const uint8_t *)source, length};
	struct jd_dump *dump = jd_process_lock();

	return jd_end_call(writer, dump,
			   patch_function(writer, dump, (uintptr_t)start, offset, changed));
}

/* A failure is not reported: the memory then keeps the function's name, as it would in a dump
 * without release records. */
static void write_release(struct jitdump_writer *writer, struct jd_dump *dump,
			  const struct jd_function *function)
{
	if (!function || !function->index || !jd_is_on(writer) || jd_dump_prepare(dump))
		return;
	struct jd_stamp stamp = jd_begin_addition(writer, dump, function->index);

	jd_put_code_release(&writer->inlines, function->start, function->length, &stamp);
	commit_addition(writer, dump, NULL, (struct span){0});
}

void jitdump_release_code(struct jitdump_writer *writer, const void *start)
{
	if (jd_is_idle(writer))
		return;
	struct jd_dump *dump = jd_process_lock();

	write_release(writer, dump, jd_functions_find(&writer->functions, (uintptr_t)start));
	jd_functions_remove(&writer->functions, (uintptr_t)start);
	jd_process_unlock();
}
