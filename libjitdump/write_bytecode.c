/* The public calls about interpreters. */
#include "libjitdump/description.h"
#include "libjitdump/writer.h"

static void begin_engine_record(struct jitdump_writer *writer, struct jd_dump *dump,
				enum jitdump_inlines_id id)
{
	/* Engine ids share the counter of code indexes, so they are unique across copies of the
	 * library and across fork(). */
	if (!writer->engine)
		writer->engine = ++dump->last_index;
	struct jd_stamp stamp = jd_begin_addition(writer, dump, writer->engine);

	jd_begin_engine_record(&writer->inlines, id, &stamp);
}

void jd_forget_values(struct jitdump_writer *writer, struct jd_dump *dump)
{
	if (!writer->has_values || !dump->marker || jd_dump_prepare(dump))
		return;
	begin_engine_record(writer, dump, JITDUMP_INLINES_BYTECODE_RELEASE);
	jd_put_bytecode_release(&writer->inlines, 0, UINT64_MAX);
	jd_end_engine_record(&writer->inlines, 0);
	writer->has_values = jd_add_side_records(writer, dump, writer->max_bytes) != 0;
}

/* The arguments of one call about an interpreter. Only the fields that its id needs are set. */
struct jd_engine_call {
	enum jitdump_inlines_id id;
	const struct jitdump_interpreter *interpreter;
	const struct jitdump_bytecode *bytecodes; /* the caller's array, not yet checked */
	const struct jitdump_bytecode_move *moves;
	uint64_t value, count;
};

/* The caller's struct may be larger or smaller than the library's. */
static int import_element(const struct jitdump_bytecode *array, size_t index,
			  struct jitdump_bytecode *copy)
{
	const struct jitdump_bytecode *element =
		(const struct jitdump_bytecode *)((const char *)array + index * array->size);

	if (element->size != array->size)
		return JD_INVALID("bytecodes[%zu].size differs from that of the first", index);
	return jd_import_bytecode(element, copy);
}

static int put_bytecodes(struct jd_buffer *out, const struct jitdump_bytecode *array, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct jitdump_bytecode copy;
		int error = import_element(array, i, &copy);

		if (error)
			return error;
		size_t start = i ? jd_repeat_engine_header(out) : 0;

		jd_put_bytecode(out, &copy);
		jd_end_engine_record(out, start);
	}
	return 0;
}

static int add_engine_call(struct jitdump_writer *writer, struct jd_dump *dump,
			   const struct jd_engine_call *call)
{
	struct jd_buffer *out = &writer->inlines;
	int error = jd_dump_prepare(dump);

	if (error)
		return error;
	begin_engine_record(writer, dump, call->id);
	if (call->interpreter)
		jd_put_interpreter(out, call->interpreter);
	else if (call->moves)
		jd_put_bytecode_moves(out, call->moves, call->count);
	else if (!call->bytecodes)
		jd_put_bytecode_release(out, call->value, call->count);
	if (call->bytecodes)
		error = put_bytecodes(out, call->bytecodes, call->count);
	else
		jd_end_engine_record(out, 0);
	if (error)
		return error;
	error = jd_add_side_records(writer, dump, jd_side_file_cap(writer));
	if (error)
		jd_forget_values(writer, dump);
	else if (call->bytecodes)
		writer->has_values = true;
	return error;
}

static int write_engine_call(struct jitdump_writer *writer, struct jd_engine_call call)
{
	struct jd_dump *dump = jd_process_lock();
	int error = jd_is_on(writer) ? add_engine_call(writer, dump, &call) : 0;

	return jd_end_call(writer, dump, error);
}

int jitdump_write_interpreter(struct jitdump_writer *writer,
			      const struct jitdump_interpreter *interpreter)
{
	struct jitdump_interpreter copy;

	if (!jitdump_is_enabled(writer))
		return 0;
	int error = jd_import_interpreter(interpreter, &copy);
	if (error)
		return error;
	return write_engine_call(writer, (struct jd_engine_call){.id = JITDUMP_INLINES_INTERPRETER,
								 .interpreter = &copy});
}

int jitdump_write_bytecode(struct jitdump_writer *writer, const struct jitdump_bytecode *bytecode)
{
	return jitdump_write_bytecodes(writer, bytecode, 1);
}

int jitdump_write_bytecodes(struct jitdump_writer *writer, const struct jitdump_bytecode *bytecodes,
			    size_t count)
{
	if (!jitdump_is_enabled(writer) || !count)
		return 0;
	if (!bytecodes)
		return JD_INVALID("the pointer to the jitdump_bytecode is NULL");
	return write_engine_call(writer, (struct jd_engine_call){.id = JITDUMP_INLINES_BYTECODE,
								 .bytecodes = bytecodes,
								 .count = count});
}

int jitdump_move_bytecode(struct jitdump_writer *writer, const struct jitdump_bytecode_move *moves,
			  size_t count)
{
	if (!jitdump_is_enabled(writer) || !count)
		return 0;
	if (!moves)
		return JD_INVALID("moves is NULL");
	if (count > JD_MAX_LENGTH / sizeof(*moves))
		return JD_INVALID("count is %zu, so the moves take more than 1 GiB", count);
	return write_engine_call(writer,
				 (struct jd_engine_call){.id = JITDUMP_INLINES_BYTECODE_MOVES,
							 .moves = moves,
							 .count = count});
}

int jitdump_release_bytecode(struct jitdump_writer *writer, uint64_t value, uint64_t count)
{
	if (!jitdump_is_enabled(writer) || !count)
		return 0;
	if (count > UINT64_MAX - value)
		return JD_INVALID("value + count wraps around");
	return write_engine_call(writer,
				 (struct jd_engine_call){.id = JITDUMP_INLINES_BYTECODE_RELEASE,
							 .value = value,
							 .count = count});
}
