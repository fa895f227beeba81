#include "libjitdump/description.h"
#include "libjitdump/unwind/builder.h"

/* No struct will grow this large, so a larger `size` means that the caller never set it. */
#define JD_MAX_STRUCT 4096
/* Samples hold no register with a higher DWARF number. */
#define JD_GENERAL_REGISTERS 32

int jd_copy_sized(void *ours, size_t size, const void *theirs, const char *type)
{
	const uint8_t *bytes = (const uint8_t *)theirs;
	size_t their_size;

	if (!theirs)
		return JD_INVALID("the pointer to the %s is NULL", type);
	memcpy(&their_size, theirs, sizeof(their_size));
	if (their_size < sizeof(size_t) || their_size % sizeof(size_t) ||
	    their_size > JD_MAX_STRUCT)
		return JD_INVALID("%s.size is %zu; set it to the struct's sizeof", type,
				  their_size);
	for (size_t i = size; i < their_size; i++) {
		if (bytes[i])
			return JD_UNKNOWN("%s has a field at byte %zu that this version of "
					  "libjitdump does not know",
					  type, i);
	}
	if (their_size < size) {
		memset(ours, 0, size);
		size = their_size;
	}
	memcpy(ours, theirs, size);
	return 0;
}

int jd_check_flags(uint64_t flags, uint64_t known, const char *type)
{
	if (flags & ~known)
		return JD_UNKNOWN(
			"%s.flags has 0x%llx, which this version of libjitdump does not know", type,
			(unsigned long long)(flags & ~known));
	return 0;
}

static int check_length(size_t length, const char *field)
{
	return length < JD_MAX_LENGTH ? 0 : JD_INVALID("%s is %zu, not below 1 GiB", field, length);
}

/* For a pointer that comes with a count or a size. */
static int check_array(const void *items, size_t count, const char *type, const char *field)
{
	if (count && !items)
		return JD_INVALID("%s.%s is NULL, but its count or size is %zu", type, field,
				  count);
	return 0;
}

int jd_import_code(const struct jitdump_code **code, struct jitdump_code *copy)
{
	int error = 0;

	if (!*code || (*code)->size != sizeof(*copy)) {
		error = jd_copy_sized(copy, sizeof(*copy), *code, "jitdump_code");
		*code = copy;
	}
	const struct jitdump_code *ours = *code;

	if (!error)
		error = jd_check_flags(ours->flags, JITDUMP_CODE_FRAME_POINTER, "jitdump_code");
	if (error)
		return error;
	if (!!ours->cfi + !!ours->eh_frame + !!(ours->flags & JITDUMP_CODE_FRAME_POINTER) > 1)
		return JD_INVALID("jitdump_code has more than one of cfi, eh_frame and "
				  "JITDUMP_CODE_FRAME_POINTER");
	error = check_length(ours->length, "jitdump_code.length");
	return error ? error
		     : check_array(ours->eh_frame, ours->eh_frame_size, "jitdump_code", "eh_frame");
}

/* `file`, which may be NULL, is used if the first line names no file. */
static int check_lines(const struct jitdump_line *lines, size_t count, size_t length,
		       const char *file, const char *type)
{
	uint32_t previous = 0;

	if (!count || !lines)
		return check_array(lines, count, type, "lines");
	if (!lines[0].file && !file)
		return JD_INVALID("%s.lines[0].file is NULL, and there is no file to repeat", type);
	for (size_t i = 0; i < count; i++) {
		if (lines[i].offset < previous)
			return JD_INVALID(
				"%s.lines[%zu].offset is %u, below the previous entry's %u", type,
				i, lines[i].offset, previous);
		if (lines[i].offset >= length)
			return JD_INVALID("%s.lines[%zu].offset is %u, not below the length of %zu",
					  type, i, lines[i].offset, length);
		previous = lines[i].offset;
	}
	return 0;
}

static uint64_t range_end(struct jitdump_range range)
{
	return (uint64_t)range.offset + range.length;
}

/* Whether the call's ranges cover the range. Several may do so together, if they touch. */
static bool call_covers(const struct jitdump_inlined_call *call, struct jitdump_range range)
{
	uint64_t covered = range.offset;
	size_t low = 0, high = call->range_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (range_end(call->ranges[middle]) <= covered)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < call->range_count && call->ranges[low].offset <= covered; low++) {
		covered = range_end(call->ranges[low]);
		if (covered >= range_end(range))
			return true;
	}
	return false;
}

/* What is wrong with one of the call's ranges, or NULL. */
static const char *range_fault(const struct jitdump_code *code,
			       const struct jitdump_inlined_call *call, size_t index)
{
	struct jitdump_range range = call->ranges[index];

	if (!range.length)
		return "is empty";
	if (index && range.offset < range_end(call->ranges[index - 1]))
		return "begins before the previous range ends";
	if (range_end(range) > code->length)
		return "ends beyond the code's length";
	if (call->parent && !call_covers(&code->inlined_calls[call->parent - 1], range))
		return "is not inside the parent's ranges";
	return NULL;
}

static int check_call(const struct jitdump_code *code, size_t index)
{
	const struct jitdump_inlined_call *call = &code->inlined_calls[index];

	if (!call->name)
		return JD_INVALID("jitdump_code.inlined_calls[%zu].name is NULL", index);
	if (call->parent > index)
		return JD_INVALID("jitdump_code.inlined_calls[%zu].parent is %u, which is no "
				  "earlier call; calls count from 1",
				  index, call->parent);
	if (!call->ranges || !call->range_count)
		return JD_INVALID("jitdump_code.inlined_calls[%zu].%s", index,
				  call->ranges ? "range_count is 0" : "ranges is NULL");
	for (size_t i = 0; i < call->range_count; i++) {
		const char *fault = range_fault(code, call, i);

		if (fault)
			return JD_INVALID("jitdump_code.inlined_calls[%zu].ranges[%zu] %s", index,
					  i, fault);
	}
	return 0;
}

static int check_extent(const void *start, size_t length, const char *type)
{
	if (!start)
		return JD_INVALID("%s.start is NULL", type);
	if (length > UINTPTR_MAX - (uintptr_t)start)
		return JD_INVALID("%s.length reaches past the end of memory", type);
	return 0;
}

static int check_kind(const struct jitdump_code *code)
{
	if (code->tier > JITDUMP_TIER_STUB)
		return JD_UNKNOWN(
			"jitdump_code.tier is %llu, which this version of libjitdump does not know",
			(unsigned long long)code->tier);
	if (code->tier_name && !code->tier && !code->part_of)
		return JD_INVALID("jitdump_code.tier_name is set, but tier is not");
	if (code->part_of == code->start)
		return JD_INVALID("jitdump_code.part_of is the part's own start");
	return 0;
}

int jd_check_code(const struct jitdump_code *code)
{
	const char *type = "jitdump_code";
	int error = code->name ? check_extent(code->start, code->length, type)
			       : JD_INVALID("jitdump_code.name is NULL");

	if (!error)
		error = check_kind(code);
	if (!error)
		error = check_lines(code->lines, code->line_count, code->length, NULL, type);
	if (!error)
		error = check_array(code->inlined_calls, code->inlined_call_count, type,
				    "inlined_calls");
	for (size_t i = 0; !error && i < code->inlined_call_count; i++)
		error = check_call(code, i);
	return error;
}

static int check_location(struct jitdump_location location, const char *field)
{
	if (location.kind == JITDUMP_NOWHERE)
		return 0;
	if (location.kind > JITDUMP_IN_SLOT)
		return JD_INVALID("jitdump_interpreter.%s.kind is %u, which is no kind of location",
				  field, location.kind);
	if (location.reg < JITDUMP_REG_FP || location.reg >= JD_GENERAL_REGISTERS)
		return JD_INVALID("jitdump_interpreter.%s.reg is %d, which is no general register",
				  field, location.reg);
	if (location.kind == JITDUMP_IN_REGISTER && location.offset)
		return JD_INVALID(
			"jitdump_interpreter.%s.offset must be 0 with JITDUMP_IN_REGISTER", field);
	return 0;
}

int jd_import_interpreter(const struct jitdump_interpreter *theirs,
			  struct jitdump_interpreter *ours)
{
	const char *type = "jitdump_interpreter";
	int error = jd_copy_sized(ours, sizeof(*ours), theirs, type);

	if (!error)
		error = jd_check_flags(ours->flags, 0, type);
	if (!error)
		error = check_extent(ours->start, ours->length, type);
	if (error)
		return error;
	if (!ours->length)
		return JD_INVALID("jitdump_interpreter.length is 0");
	if (ours->position_shift >= 64)
		return JD_INVALID("jitdump_interpreter.position_shift is %u, not below 64",
				  ours->position_shift);
	error = check_location(ours->function, "function");
	if (!error)
		error = check_location(ours->position, "position");
	return error ? error : check_location(ours->running_position, "running_position");
}

int jd_import_bytecode(const struct jitdump_bytecode *theirs, struct jitdump_bytecode *ours)
{
	const char *type = "jitdump_bytecode";
	int error = jd_copy_sized(ours, sizeof(*ours), theirs, type);

	if (!error)
		error = jd_check_flags(ours->flags, 0, type);
	if (error)
		return error;
	if (!ours->value_count)
		ours->value_count = 1;
	if (!ours->name)
		return JD_INVALID("jitdump_bytecode.name is NULL");
	if (ours->value_count > UINT64_MAX - ours->value)
		return JD_INVALID("jitdump_bytecode.value + value_count wraps around");
	error = check_length(ours->length, "jitdump_bytecode.length");
	return error ? error
		     : check_lines(ours->lines, ours->line_count, ours->length, ours->file, type);
}

static int check_text(const char *text, size_t size, const char *field)
{
	if (size >= JD_MAX_LENGTH)
		return JD_INVALID("jitdump_source_map.%s_size is %zu, not below 1 GiB", field,
				  size);
	return check_array(text, size, "jitdump_source_map", field);
}

int jd_import_source_map(const struct jitdump_source_map *theirs, struct jitdump_source_map *ours)
{
	int error = jd_copy_sized(ours, sizeof(*ours), theirs, "jitdump_source_map");

	if (error)
		return error;
	if (!ours->file)
		return JD_INVALID("jitdump_source_map.file is NULL");
	error = check_text(ours->map, ours->map_size, "map");
	if (!error)
		error = check_text(ours->text, ours->text_size, "text");
	return error ? error : check_text(ours->source, ours->source_size, "source");
}

int jd_import_event(const struct jitdump_event *theirs, struct jitdump_event *ours)
{
	int error = jd_copy_sized(ours, sizeof(*ours), theirs, "jitdump_event");

	if (!error)
		error = jd_check_flags(ours->flags, JITDUMP_EVENT_ALL_THREADS, "jitdump_event");
	if (error)
		return error;
	if (ours->kind > JITDUMP_EVENT_CACHE_FLUSH)
		return JD_UNKNOWN(
			"jitdump_event.kind is %u, which this version of libjitdump does not know",
			ours->kind);
	if (ours->kind == JITDUMP_EVENT_OTHER && (!ours->name || !*ours->name))
		return JD_INVALID("jitdump_event.name is needed for JITDUMP_EVENT_OTHER");
	if (ours->tid && ours->flags & JITDUMP_EVENT_ALL_THREADS)
		return JD_INVALID("jitdump_event.tid must be 0 with JITDUMP_EVENT_ALL_THREADS");
	return 0;
}

int jd_collect_fdes(const struct jitdump_code *code, struct jd_buffer *storage,
		    struct jd_fdes *fdes)
{
	int error = 0;

	jd_buffer_clear(storage);
	if (code->eh_frame) {
		error = jd_import_eh_frame(code, storage);
	} else if (code->cfi) {
		struct eh_fde *fde = (struct eh_fde *)jd_extend(storage, sizeof(*fde));

		error = fde ? jd_cfi_to_fde(code->cfi, code->length, fde) : -ENOMEM;
		if (!code->length)
			jd_buffer_clear(storage);
	}
	*fdes = (struct jd_fdes){(const struct eh_fde *)storage->data,
				 storage->size / sizeof(struct eh_fde)};
	return error ? error : jd_buffer_error(storage);
}

int jitdump_room_needed(const struct jitdump_code *code, size_t *room)
{
	struct jd_buffer storage = {0}, tables = {0};
	struct jitdump_code copy;
	struct jd_fdes fdes;
	int error = room ? jd_import_code(&code, &copy) : JD_INVALID("room is NULL");

	if (error)
		return error;
	*room = 0;
	error = jd_collect_fdes(code, &storage, &fdes);
	if (!error && fdes.count) {
		jd_put_tables(&tables, fdes, code->length);
		error = jd_buffer_error(&tables);
		if (!error)
			*room = jd_room_for_tables(code->length, tables.size);
	}
	jd_buffer_deinit(&storage);
	jd_buffer_deinit(&tables);
	return error;
}
