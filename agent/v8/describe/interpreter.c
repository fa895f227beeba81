#include "agent/v8/describe/interpreter.h"
#include "agent/common/recorder.h"
#include "agent/v8/describe/frames.h"

#include <stdatomic.h>
#include <string.h>

enum {
	MAX_HEADER_SIZE = 256,
	SMALLEST_PAGE = 4096,
	MAX_BUILTIN_PADDING = 64,
};

/* The layout that V8 publishes for debuggers. `is_trusted` becomes false at the first bytecode
 * array that contradicts it. */
static struct {
	int frame_slot;	   /* the bytecode array, from the frame pointer */
	int position_slot; /* the running instruction, as a small integer added to the array's value
			    */
	int header_size;   /* from the array's start to its first instruction */
	int length_at;	   /* from the array's start to its length */
	int tagged_size;
	int position_register; /* in a handler; 0 if unknown */
	atomic_bool is_trusted, is_proved;
} layout;

void interpreter_load_layout(void)
{
	layout.is_trusted =
		v8_debug_constant("v8dbg_off_fp_bytecode_array", &layout.frame_slot) &&
		v8_debug_constant("v8dbg_off_fp_bytecode_offset", &layout.position_slot) &&
		v8_debug_constant("v8dbg_class_BytecodeArray__data__uintptr_t",
				  &layout.header_size) &&
		(v8_debug_constant("v8dbg_class_BytecodeArray__length__SMI", &layout.length_at) ||
		 v8_debug_constant("v8dbg_class_FixedArrayBase__length__SMI", &layout.length_at)) &&
		v8_debug_constant("v8dbg_TaggedSize", &layout.tagged_size) &&
		(layout.tagged_size == sizeof(uint32_t) ||
		 layout.tagged_size == sizeof(uint64_t)) &&
		layout.header_size <= MAX_HEADER_SIZE && layout.length_at > 0 &&
		layout.length_at <= layout.header_size - layout.tagged_size;
	/* From 8 on, V8 and DWARF number the registers alike, on x86-64 and on AArch64. */
	if (!v8_debug_constant("v8dbg_InterpreterBytecodeOffsetRegister",
			       &layout.position_register) ||
	    layout.position_register < JITDUMP_X86_R8)
		layout.position_register = 0;
}

/* A small integer fills the upper half of a 64-bit field, or all but one bit of a 32-bit field. */
static unsigned small_integer_shift(void)
{
	return layout.tagged_size == sizeof(uint64_t) ? 32 : 1;
}

static uint64_t read_small_integer(const uint8_t *field)
{
	uint64_t wide;
	uint32_t narrow;

	if (layout.tagged_size == sizeof(narrow)) {
		memcpy(&narrow, field, sizeof(narrow));
		return narrow >> small_integer_shift();
	}
	memcpy(&wide, field, sizeof(wide));
	return wide >> small_integer_shift();
}

/* The array must start at an aligned address, and hold the length that the event gives. Until one
 * array has passed, only the page that the event points into is known to be readable. */
static bool fits_layout(const struct v8_event *event)
{
	const uint8_t *array = event->start - layout.header_size;

	if ((uintptr_t)array % layout.tagged_size)
		return false;
	if (!layout.is_proved &&
	    (uintptr_t)event->start % SMALLEST_PAGE < (uintptr_t)layout.header_size)
		return true;
	if (read_small_integer(array + layout.length_at) != event->length)
		return false;
	if (!layout.is_proved)
		layout.is_proved = true;
	return true;
}

static uint64_t frame_value_of(const uint8_t *first_instruction)
{
	return (uintptr_t)first_instruction - layout.header_size + HEAP_OBJECT_TAG;
}

static int write_range(struct jitdump_writer *writer, const uint8_t *start, size_t length)
{
	struct jitdump_interpreter interpreter = {
		.size = sizeof(interpreter),
		.start = start,
		.length = length,
		.function = {JITDUMP_IN_SLOT, JITDUMP_REG_FP, layout.frame_slot},
		.position = {JITDUMP_IN_SLOT, JITDUMP_REG_FP, layout.position_slot},
		.position_shift = small_integer_shift(),
	};

	return jitdump_write_interpreter(writer, &interpreter);
}

/* Collects the stretches of the interpreter that run in its frame. Outside them the frame pointer
 * is still, or again, the caller's. */
struct stretches {
	struct jitdump_writer *writer;
	const uint8_t *code;
	bool is_open;
	uint32_t start; /* of the open one */
	int error;
};

static void close_stretch(struct stretches *all, uint32_t end)
{
	if (all->is_open && !all->error)
		all->error = write_range(all->writer, all->code + all->start, end - all->start);
	all->is_open = false;
}

static void note_frame(void *context, uint32_t offset, bool has_frame)
{
	struct stretches *all = context;

	if (!has_frame) {
		close_stretch(all, offset);
	} else if (!all->is_open) {
		all->is_open = true;
		all->start = offset;
	}
}

/* The frames that the deoptimiser builds return to the first instruction of a builtin. A profiler
 * looks just before a return address, and there V8 always leaves padding, which is named here. */
static int write_return_site(struct jitdump_writer *writer, const struct jitdump_code *builtin,
			     bool is_interpreted)
{
	size_t length = v8_host ? v8_host->builtin_padding : sizeof(uint32_t);
	struct jitdump_code padding = {
		.size = sizeof(padding),
		.name = builtin->name,
		.start = (const uint8_t *)builtin->start - length,
		.length = length,
		.flags = JITDUMP_CODE_FRAME_POINTER,
	};
	int error = jitdump_write_code(writer, &padding);

	return error || !is_interpreted || !layout.is_trusted
		       ? error
		       : write_range(writer, padding.start, length);
}

static bool resumes_bytecode(const struct jitdump_code *builtin)
{
	return strstr(builtin->name, "InterpreterEnterAt");
}

static bool is_interpreter_entry(const struct jitdump_code *builtin)
{
	return !strcmp(builtin->name, "Builtin:InterpreterEntryTrampoline");
}

bool interpreter_has_records_for(const struct jitdump_code *builtin)
{
	return resumes_bytecode(builtin) || is_interpreter_entry(builtin);
}

int interpreter_write_builtin(struct jitdump_writer *writer, const struct jitdump_code *builtin)
{
	if (resumes_bytecode(builtin) || strstr(builtin->name, ":ContinueTo"))
		return write_return_site(writer, builtin, resumes_bytecode(builtin));
	if (!layout.is_trusted || !is_interpreter_entry(builtin))
		return 0;
	if (!v8_host)
		return write_range(writer, builtin->start, builtin->length);
	struct stretches all = {.writer = writer, .code = builtin->start};
	int error =
		frames_analyse(v8_host, builtin->name,
			       (struct span){builtin->bytes, builtin->length}, note_frame, &all);

	close_stretch(&all, builtin->length);
	return error ? error : all.error;
}

int interpreter_end_handlers(struct jitdump_writer *writer, struct handler_run *run)
{
	struct jitdump_interpreter handlers = {
		.size = sizeof(handlers),
		.start = run->start,
		.length = (uintptr_t)run->end - (uintptr_t)run->start,
		.running_position = {JITDUMP_IN_REGISTER, layout.position_register, 0},
	};

	*run = (struct handler_run){0};
	return handlers.length && layout.is_trusted && layout.position_register
		       ? jitdump_write_interpreter(writer, &handlers)
		       : 0;
}

bool interpreter_continues_run(const struct handler_run *run, const struct jitdump_code *handler)
{
	return (uintptr_t)handler->start - (uintptr_t)run->end <= MAX_BUILTIN_PADDING;
}

int interpreter_add_handler(struct jitdump_writer *writer, struct handler_run *run,
			    const struct jitdump_code *handler)
{
	bool continues = interpreter_continues_run(run, handler);
	int error = continues ? 0 : interpreter_end_handlers(writer, run);

	if (!continues)
		run->start = handler->start;
	run->end = (const uint8_t *)handler->start + handler->length;
	return error;
}

int interpreter_write_bytecode(struct jitdump_writer *writer, const struct v8_event *event,
			       const char *name, const char *file, const line_list *lines)
{
	if (!layout.is_trusted || !fits_layout(event)) {
		agent_say_once("interpreted functions will have no names, because the bytecode "
			       "layout of V8 %s is unknown; --interpreted-frames-native-stack "
			       "names them",
			       v8.version());
		/* The bytecode that was written earlier would go stale, so it is all released. */
		return atomic_exchange(&layout.is_trusted, false)
			       ? jitdump_release_bytecode(writer, 1, UINT64_MAX - 1)
			       : 0;
	}
	struct jitdump_bytecode bytecode = {
		.size = sizeof(bytecode),
		.name = name,
		.file = file,
		.value = frame_value_of(event->start),
		.first_position = layout.header_size - HEAP_OBJECT_TAG,
		.length = event->length,
		.lines = lines->items,
		.line_count = lines->count,
	};

	return jitdump_write_bytecode(writer, &bytecode);
}

int interpreter_move_bytecode(struct jitdump_writer *writer, const struct v8_event *event)
{
	struct jitdump_bytecode_move move = {frame_value_of(event->start),
					     frame_value_of(event->new_start)};

	return layout.is_trusted ? jitdump_move_bytecode(writer, &move, 1) : 0;
}
