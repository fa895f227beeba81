#include "agent/jvmti/describe/interpreter.h"

#include <string.h>

/* Where the method and the bytecode pointer are, in one part of the code. */
enum part {
	PART_NO_FRAME,	/* nowhere, since the frame has been taken down */
	PART_ENTERING,	/* the method is in its register, and has no frame yet */
	PART_RUNNING,	/* the method is in its slot, and the pointer in its register */
	PART_IN_A_CALL, /* both are in their slots, and the register may serve the call */
};

void interpreter_deinit(struct interpreter *interpreter)
{
	free(interpreter->framed.items);
	*interpreter = (struct interpreter){0};
}

/* A range that is still open reaches to the end of the code. */
void interpreter_note_frame(void *context, uint32_t offset, bool has_frame)
{
	struct interpreter *interpreter = context;
	size_t count = interpreter->framed.count;
	struct jitdump_range *ranges = interpreter->framed.items;
	bool is_open =
		count && ranges[count - 1].offset + ranges[count - 1].length == interpreter->size;

	if (is_open && !has_frame)
		ranges[count - 1].length = offset - ranges[count - 1].offset;
	if (!is_open && has_frame)
		interpreter->lacks_memory |=
			!array_try_push(&interpreter->framed,
					(struct jitdump_range){offset, interpreter->size - offset});
}

/* The offset in the interpreter by which a method's entry has stored the method, or 0. */
static size_t find_method_stored(const struct interpreter *interpreter, const struct hotspot *vm,
				 const struct codelet *codelet)
{
	size_t end = interpreter->machine->find_method_stored(
		codelet_bytes(interpreter->code, codelet), &vm->metadata);

	return end ? codelet->start + end : 0;
}

/* The offset in the interpreter by which an invoke has saved its position, or 0. */
static size_t find_position_saved(const struct interpreter *interpreter,
				  const struct codelet *codelet)
{
	struct position_store store = interpreter->machine->find_position_saved(
		codelet_bytes(interpreter->code, codelet));

	return store.end ? codelet->start + store.end : 0;
}

/* 0 unless the interpreter enters an ordinary method, and makes a call, in the expected way. */
static int32_t find_position_slot(const struct interpreter *interpreter, const struct hotspot *vm)
{
	const struct hotspot_machine *machine = interpreter->machine;
	struct codelet codelet = {0};
	bool builds_frame = false;
	int32_t slot = 0;

	while (hotspot_next_codelet(vm, interpreter->code, interpreter->size, &codelet)) {
		struct span bytes = codelet_bytes(interpreter->code, &codelet);

		if (!strcmp(codelet.description, ORDINARY_ENTRY))
			builds_frame = machine->computes_position(bytes, &vm->metadata);
		else if (!strcmp(codelet.description, "invokestatic"))
			slot = machine->find_position_saved(bytes).slot;
	}
	return builds_frame && slot < METHOD_SLOT && slot % 8 == 0 ? slot : 0;
}

bool interpreter_is_known(const struct interpreter *interpreter, const struct hotspot *vm)
{
	return interpreter->code && !interpreter->lacks_memory &&
	       find_position_slot(interpreter, vm);
}

/* Joins neighbouring stretches of one part, and writes each result. */
struct part_writer {
	const struct interpreter *interpreter;
	struct jitdump_writer *writer;
	int32_t position_slot;
	size_t next_framed; /* the first framed range that may reach beyond `end` */
	enum part part;
	size_t start, end; /* of the stretch that is not written yet */
	int error;
};

static void write_stretch(struct part_writer *out)
{
	const struct hotspot_machine *machine = out->interpreter->machine;
	struct jitdump_interpreter range = {
		.size = sizeof(range),
		.start = out->interpreter->code + out->start,
		.length = out->end - out->start,
		.function = {JITDUMP_IN_REGISTER, machine->method_register, 0},
	};

	if (out->part != PART_ENTERING) {
		range.function =
			(struct jitdump_location){JITDUMP_IN_SLOT, JITDUMP_REG_FP, METHOD_SLOT};
		range.position = (struct jitdump_location){JITDUMP_IN_SLOT, JITDUMP_REG_FP,
							   out->position_slot};
	}
	if (out->part == PART_RUNNING)
		range.running_position = (struct jitdump_location){JITDUMP_IN_REGISTER,
								   machine->position_register, 0};
	if (out->part != PART_NO_FRAME && range.length && !out->error)
		out->error = jitdump_write_interpreter(out->writer, &range);
	out->start = out->end;
}

static void extend(struct part_writer *out, size_t end, enum part part)
{
	if (end <= out->end)
		return;
	if (part != out->part)
		write_stretch(out);
	out->part = part;
	out->end = end;
}

/* As extend(), but only for the code that has a frame. */
static void extend_framed(struct part_writer *out, size_t end, enum part part)
{
	for (; out->next_framed < out->interpreter->framed.count; out->next_framed++) {
		struct jitdump_range range = out->interpreter->framed.items[out->next_framed];
		size_t range_end = (size_t)range.offset + range.length;

		extend(out, range.offset < end ? range.offset : end, PART_NO_FRAME);
		extend(out, range_end < end ? range_end : end, part);
		if (range_end > end)
			break;
	}
	extend(out, end, PART_NO_FRAME);
}

/* A codelet's header counts as part of it, since a return address may be its first instruction. */
static void add_codelet(struct part_writer *out, const struct hotspot *vm,
			const struct codelet *codelet)
{
	enum part last = PART_RUNNING;

	if (strstr(codelet->description, "method entry point")) {
		size_t stored = find_method_stored(out->interpreter, vm, codelet);

		/* The entries of intrinsics, such as Math.sin(), never build a frame. */
		extend(out, stored ? stored : codelet->end, PART_ENTERING);
	} else if (strstr(codelet->description, "return entry")) {
		last = PART_IN_A_CALL;
	} else if (strstr(codelet->description, "invoke")) {
		extend_framed(out, find_position_saved(out->interpreter, codelet), PART_RUNNING);
		last = PART_IN_A_CALL;
	}
	extend_framed(out, codelet->end, last);
}

int interpreter_write(const struct interpreter *interpreter, const struct hotspot *vm,
		      struct jitdump_writer *writer)
{
	struct part_writer out = {interpreter, writer,
				  .position_slot = find_position_slot(interpreter, vm)};
	struct codelet codelet = {0};

	while (hotspot_next_codelet(vm, interpreter->code, interpreter->size, &codelet))
		add_codelet(&out, vm, &codelet);
	write_stretch(&out);
	return out.error;
}
