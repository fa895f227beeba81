#include "agent/v8/vm_events/deopt_exit.h"
#include "agent/v8/engine/code.h"
#include "agent/v8/engine/function.h"
#include "agent/v8/vm_events/exit_note.h"
#include "agent/v8/vm_events/local_symbols.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define REASON_TO_STRING "_ZN2v88internal24DeoptimizeReasonToStringENS0_16DeoptimizeReasonE"
#define REASON_TABLE                                                                               \
	"_ZZN2v88internal24DeoptimizeReasonToStringENS0_"                                          \
	"16DeoptimizeReasonEE24kDeoptimizeReasonStrings"
#define NO_REASON "(unknown)"
#define MAX_HEADER_SIZE 128 /* of the object that holds the instructions */

static bool has_note(struct heap *heap, tagged array, size_t distance, struct exit_note *note)
{
	return heap_type_of(heap, array) == HEAP_BYTE_ARRAY &&
	       exit_note_find(heap_byte_array(heap, array), distance, note);
}

/* A word before the instructions points to their relocations. In Node 20, the Code object's first
 * field does. */
static bool find_note(struct heap *heap, tagged code, uintptr_t start, size_t distance,
		      struct exit_note *note)
{
	for (size_t before = HEAP_WORD; before <= MAX_HEADER_SIZE; before += HEAP_WORD) {
		if (has_note(heap, heap_word(heap, start - before), distance, note))
			return true;
	}
	return has_note(heap, heap_field(heap, code, HEAP_WORD), distance, note);
}

static const char *(*reason_to_string)(uint8_t reason);
static struct local_data reason_table;

/* From Node 24 on, the function is not exported. Its table is then read, since nothing says how a
 * local function must be called. */
static void find_reasons(void)
{
	if (!find_symbol(&reason_to_string, REASON_TO_STRING))
		reason_table = find_local_data(v8.version(), REASON_TABLE);
}

/* The address of the text, or 0. Clang may replace the table's pointers with offsets. */
static uintptr_t reason_text(struct heap *heap, uint8_t reason)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_reasons);
	if (reason_to_string)
		return (uintptr_t)reason_to_string(reason);
	bool is_relative = !strcmp(reason_table.suffix, ".rel");
	size_t width = is_relative ? sizeof(int32_t) : HEAP_WORD;

	if (reason >= reason_table.size / width)
		return 0;
	uint64_t entry = heap_word(heap, reason_table.address + reason * width);

	return is_relative && entry ? reason_table.address + (int32_t)entry : entry;
}

static void copy_reason(struct heap *heap, uint8_t reason, struct deopt_exit *exit)
{
	uintptr_t text = reason_text(heap, reason);

	for (size_t i = 0; text && i < sizeof(exit->reason) - 1; i++) {
		struct span byte = heap_bytes(heap, text + i, 1);

		if (!byte.data || !*byte.data)
			break;
		exit->reason[i] = (char)*byte.data;
	}
	if (!strcmp(exit->reason, NO_REASON))
		*exit->reason = '\0';
}

/* The offset of code that has this position, or 0. Of several entries at one offset, the last
 * counts. */
static uint32_t offset_of(const position_list *positions, struct source_position wanted)
{
	for (size_t i = 0; i < positions->count; i++) {
		const struct position *at = &positions->items[i];

		if (at->offset && at->source.character == wanted.character &&
		    at->source.call == wanted.call &&
		    (i + 1 == positions->count || at[1].offset > at->offset))
			return at->offset;
	}
	return 0;
}

static void write_place(struct heap *heap, const struct deopt_data *deopt,
			struct source_position source, struct deopt_exit *exit)
{
	struct source_position site;
	struct script script;
	tagged function = code_function(heap, deopt);

	if (source.call > deopt->call_count)
		return;
	if (source.call)
		function = code_inlined_call(heap, deopt, source.call, function, &site);
	if (!function_script(heap, function, &script))
		return;
	uint32_t line = script_locate(heap, &script, source.character).line;
	char *name = line ? script_name(heap, &script) : NULL;
	const char *slash = name ? strrchr(name, '/') : NULL;

	if (name)
		snprintf(exit->place, sizeof(exit->place), "at %.100s:%" PRIu32,
			 slash ? slash + 1 : name, line);
	free(name);
}

/* Maglev's table of positions has few of its checks, and it gives character 0 to a prologue. */
static void locate(struct heap *heap, const position_list *positions,
		   const struct deopt_data *deopt, struct source_position source,
		   struct deopt_exit *exit)
{
	if (!source.character || source.character == NO_CHARACTER)
		return;
	uint32_t offset = offset_of(positions, source);

	exit->address += offset;
	if (!offset)
		write_place(heap, deopt, source, exit);
}

bool deopt_exit_read(const struct v8_local *code, uintptr_t return_address, struct deopt_exit *exit)
{
	struct heap heap = {0};
	tagged object = heap_object_of(&heap, code);
	position_list positions = {0};
	struct deopt_data deopt;
	struct exit_note note;

	*exit = (struct deopt_exit){.address = code_start(&heap, object, return_address)};
	if (!exit->address)
		return false;
	uintptr_t start = (uintptr_t)exit->address;

	if (code_read_again(&heap, object, &positions, &deopt) && deopt.exits_start &&
	    find_note(&heap, object, start, return_address - start - deopt.exits_start, &note)) {
		copy_reason(&heap, note.reason, exit);
		locate(&heap, &positions, &deopt, note.source, exit);
	}
	free(positions.items);
	return true;
}
