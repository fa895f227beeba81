#include "agent/v8/engine/code.h"
#include "agent/v8/engine/function.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum {
	MAX_CODE_POINTER_DISTANCE = 64,
	MAX_CODE_OBJECT_SIZE = 128,
	MAX_CODE_SIZE = 64 << 20,
	BYTECODE_FIELDS = 5,
	MAX_FLAG_BITS = 3,
	SEARCHED_ISOLATE_SIZE = 64 << 10,
	MAX_BYTECODES = 256,
	THE_FUNCTION_ITSELF = -1,
};

/* V8's InliningPosition. */
struct inlined_call {
	uint64_t site;
	int32_t literal; /* the index of the function, or THE_FUNCTION_ITSELF */
};

static struct {
	int bytecode_header_size;
	int code_header_size; /* only in Node 18, where the instructions lie in the Code object */
	/* Elements of the deoptimisation data. Node 18 does not publish them. */
	int literals_index, calls_index;
	/* Found in the first bytecode array that suits. The first is stored last. */
	atomic_size_t bytecode_positions_at;
	atomic_uint flag_bits;
} layout = {.literals_index = 2, .calls_index = 7};

void code_load_layout(void)
{
	v8_debug_constant("v8dbg_class_BytecodeArray__data__uintptr_t",
			  &layout.bytecode_header_size);
	v8_debug_constant("v8dbg_class_Code__instruction_start__uintptr_t",
			  &layout.code_header_size);
	v8_debug_constant("v8dbg_DeoptimizationDataLiteralArrayIndex", &layout.literals_index);
	v8_debug_constant("v8dbg_DeoptimizationDataInliningPositionsIndex", &layout.calls_index);
}

/* ---- Bytecode ---- */

static bool decode_field(struct heap *heap, tagged array, size_t field_at, unsigned flag_bits,
			 position_list *positions)
{
	return positions_decode(heap_byte_array(heap, heap_field(heap, array, field_at)), flag_bits,
				heap_length(heap, array), positions);
}

/* Searches for the field and the encoding with which the positions begin at the function's entry,
 * and end at its last bytecode, which is usually a return. */
static void find_positions(struct heap *heap, const struct v8_event *event, tagged array,
			   position_list *positions)
{
	if (layout.bytecode_positions_at)
		return;
	uint32_t entry = function_start(heap, heap_object_of(heap, event->script));

	for (size_t field = 1; field <= BYTECODE_FIELDS; field++) {
		for (unsigned bits = 1; bits <= MAX_FLAG_BITS; bits++) {
			if (!decode_field(heap, array, field * HEAP_WORD, bits, positions) ||
			    positions->count < 3)
				continue;
			struct position first = positions->items[0];
			struct position last = positions->items[positions->count - 1];

			if (!first.offset && first.source.character == entry && !last.source.call &&
			    last.source.character > entry &&
			    last.offset == heap_length(heap, array) - 1) {
				layout.flag_bits = bits;
				layout.bytecode_positions_at = field * HEAP_WORD;
				return;
			}
		}
	}
}

static bool has_calls_beyond(const position_list *positions, size_t call_count)
{
	for (size_t i = 0; i < positions->count; i++) {
		if (positions->items[i].source.call > call_count)
			return true;
	}
	return false;
}

static bool read_bytecode_positions(struct heap *heap, tagged array, position_list *positions)
{
	size_t at = layout.bytecode_positions_at;

	return at && heap_type_of(heap, array) == HEAP_BYTECODE_ARRAY &&
	       decode_field(heap, array, at, layout.flag_bits, positions) &&
	       !has_calls_beyond(positions, 0);
}

bool code_read_bytecode(struct heap *heap, const struct v8_event *event, position_list *positions)
{
	tagged array = (uintptr_t)event->start - layout.bytecode_header_size + HEAP_OBJECT_TAG;

	if (heap_length(heap, array) != event->length)
		return false;
	find_positions(heap, event, array, positions);
	return read_bytecode_positions(heap, array, positions);
}

/* ---- Machine code ---- */

static bool has_word(struct heap *heap, tagged object, uint64_t word)
{
	for (size_t at = HEAP_WORD; at < MAX_CODE_OBJECT_SIZE; at += HEAP_WORD) {
		if (heap_field(heap, object, at) == word)
			return true;
	}
	return false;
}

/* A pointer to the Code object lies shortly before the instructions, and the object points back. */
static tagged find_code_object(struct heap *heap, uintptr_t start)
{
	if (layout.code_header_size) {
		tagged code = start - layout.code_header_size + HEAP_OBJECT_TAG;

		return heap_type_of(heap, code) == HEAP_CODE ? code : 0;
	}
	for (size_t before = HEAP_WORD; before <= MAX_CODE_POINTER_DISTANCE; before += HEAP_WORD) {
		tagged code = heap_word(heap, start - before);

		if (heap_type_of(heap, code) == HEAP_CODE && has_word(heap, code, start))
			return code;
	}
	return 0;
}

const uint8_t *code_start(struct heap *heap, tagged code, uintptr_t address)
{
	if (heap_type_of(heap, code) != HEAP_CODE)
		return NULL;
	for (size_t at = HEAP_WORD; at < MAX_CODE_OBJECT_SIZE; at += HEAP_WORD) {
		uintptr_t start = layout.code_header_size
					  ? code - HEAP_OBJECT_TAG + layout.code_header_size
					  : heap_field(heap, code, at);

		if (address - start < MAX_CODE_SIZE && !(start & HEAP_OBJECT_TAG) &&
		    find_code_object(heap, start) == code)
			return heap_bytes(heap, start, 1).data;
	}
	return NULL;
}

/* One field of a Code object holds what the code was compiled from, and the next its table. Returns
 * the first if it has this type, or else 0. */
static tagged find_tables(struct heap *heap, tagged code, enum heap_type type, struct span *table)
{
	size_t at = heap_find_field(heap, code, type);
	tagged second = heap_field(heap, code, at + HEAP_WORD);

	*table = heap_byte_array(heap, second);
	return at && heap_type_of(heap, second) == HEAP_BYTE_ARRAY ? heap_field(heap, code, at) : 0;
}

static tagged bytecode_of_baseline(struct heap *heap, tagged code, struct span *offsets)
{
	tagged array = find_tables(heap, code, HEAP_BYTECODE_ARRAY, offsets);

	/* With --interpreted-frames-native-stack, the array is one step further away. */
	return array ? array
		     : heap_find(heap, find_tables(heap, code, HEAP_INTERPRETER_DATA, offsets),
				 HEAP_BYTECODE_ARRAY);
}

/* A function points to its bytecode, or to the baseline code that was made from that. */
static tagged bytecode_of_function(struct heap *heap, tagged function)
{
	tagged array = heap_find(heap, function, HEAP_BYTECODE_ARRAY);
	struct span offsets;

	return array ? array
		     : bytecode_of_baseline(heap, heap_find(heap, function, HEAP_CODE), &offsets);
}

static bool read_optimized(struct heap *heap, tagged code, size_t length, position_list *positions,
			   struct deopt_data *deopt)
{
	struct span table;
	tagged data = find_tables(heap, code, HEAP_FIXED_ARRAY, &table);

	deopt->array = data;
	deopt->calls = heap_byte_array(heap, heap_element(heap, data, layout.calls_index));
	deopt->call_count = deopt->calls.size / sizeof(struct inlined_call);
	deopt->literals = heap_element(heap, data, layout.literals_index);
	/* The next element. Code that cannot be deoptimised has none. */
	deopt->exits_start = heap_integer(heap_element(heap, data, layout.calls_index + 1));
	if (deopt->exits_start > length)
		deopt->exits_start = 0;
	return data && layout.bytecode_positions_at &&
	       deopt->calls.size % sizeof(struct inlined_call) == 0 &&
	       positions_decode(table, layout.flag_bits, length, positions) &&
	       !has_calls_beyond(positions, deopt->call_count);
}

bool code_read_optimized(struct heap *heap, const struct v8_event *event, position_list *positions,
			 struct deopt_data *deopt)
{
	if (!layout.bytecode_positions_at)
		find_positions(heap, event,
			       bytecode_of_function(heap, heap_object_of(heap, event->script)),
			       positions);
	return read_optimized(heap, find_code_object(heap, (uintptr_t)event->start), event->length,
			      positions, deopt);
}

bool code_read_again(struct heap *heap, tagged code, position_list *positions,
		     struct deopt_data *deopt)
{
	return read_optimized(heap, code, MAX_CODE_SIZE, positions, deopt);
}

/* The element before the inlined calls is the function or, from Node 22 on, points to it. */
tagged code_function(struct heap *heap, const struct deopt_data *deopt)
{
	tagged element = heap_element(heap, deopt->array, layout.calls_index - 1);

	return heap_type_of(heap, element) == HEAP_SHARED_FUNCTION_INFO
		       ? element
		       : heap_find(heap, element, HEAP_SHARED_FUNCTION_INFO);
}

tagged code_inlined_call(struct heap *heap, const struct deopt_data *deopt, size_t number,
			 tagged outermost, struct source_position *site)
{
	struct inlined_call call;

	memcpy(&call, deopt->calls.data + (number - 1) * sizeof(call), sizeof(call));
	*site = source_position_unpack(call.site);
	return call.literal == THE_FUNCTION_ITSELF
		       ? outermost
		       : heap_element(heap, deopt->literals, (uint32_t)call.literal);
}

/* ---- Baseline code ---- */

/* V8's table of sizes starts with four prefixes, and with breakpoints that have 0 to 3 operands. */
static bool is_start_of_sizes(const uint8_t *sizes, int operand_size)
{
	for (int i = 0; i < 8; i++) {
		if (sizes[i] != 1 + (i < 4 ? 0 : (i - 4) * operand_size))
			return false;
	}
	return true;
}

static struct bytecode_sizes sizes_at(struct heap *heap, uintptr_t address)
{
	struct span bytes = heap_bytes(heap, address, 3 * (size_t)MAX_BYTECODES);

	if (!bytes.data || !is_start_of_sizes(bytes.data, 1))
		return (struct bytecode_sizes){0};
	for (size_t count = 1; count <= MAX_BYTECODES; count++) {
		if (is_start_of_sizes(bytes.data + count, 2) &&
		    is_start_of_sizes(bytes.data + 2 * count, 4))
			return (struct bytecode_sizes){bytes.data, count};
	}
	return (struct bytecode_sizes){0};
}

/* V8 does not always export the table. But its interpreter needs it, so each isolate lists its
 * address among those of other constants and functions. */
static struct bytecode_sizes find_bytecode_sizes(struct heap *heap, struct v8_isolate *isolate)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct bytecode_sizes found;
	static bool has_searched;

	pthread_mutex_lock(&lock);
	for (size_t at = 0; !has_searched && !found.sizes && at < SEARCHED_ISOLATE_SIZE;
	     at += HEAP_WORD)
		found = sizes_at(heap, heap_word(heap, (uintptr_t)isolate + at));
	has_searched = true;
	pthread_mutex_unlock(&lock);
	return found;
}

bool code_read_baseline(struct heap *heap, const struct v8_event *event, position_list *positions)
{
	struct baseline_code baseline = {.length = event->length};
	tagged code = find_code_object(heap, (uintptr_t)event->start);
	tagged array = bytecode_of_baseline(heap, code, &baseline.offsets);

	find_positions(heap, event, array, positions);
	if (!read_bytecode_positions(heap, array, positions))
		return false;
	baseline.bytecode = heap_bytes(heap, array - HEAP_OBJECT_TAG + layout.bytecode_header_size,
				       heap_length(heap, array));
	return positions_move_to_baseline(positions, &baseline,
					  find_bytecode_sizes(heap, event->isolate));
}
