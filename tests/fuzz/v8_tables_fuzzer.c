/* The input is what the V8 agent may take for V8's tables: positions, bytecode, the sizes of its
 * baseline code, safepoints and relocations. Whatever is accepted must ascend and lie inside the
 * code. */
#include "agent/v8/engine/positions.h"
#include "agent/v8/engine/safepoints.h"
#include "agent/v8/vm_events/exit_note.h"
#include "tests/fuzz/harness.h"

#define CODE_LENGTH 200
#define EXITS_START 100

/* The only memory that can be read. */
static struct span memory;

struct span heap_bytes(struct heap *heap, uintptr_t address, size_t size)
{
	size_t offset = address - (uintptr_t)memory.data;

	(void)heap;
	if (!size || offset > memory.size || size > memory.size - offset)
		return (struct span){0};
	return (struct span){memory.data + offset, size};
}

uint64_t heap_word(struct heap *heap, uintptr_t address)
{
	struct span bytes = heap_bytes(heap, address, sizeof(uint64_t));
	uint64_t word = 0;

	if (bytes.data)
		memcpy(&word, bytes.data, sizeof(word));
	return word;
}

static void check_positions(const position_list *positions, size_t end)
{
	for (size_t i = 0; i < positions->count; i++)
		assert(positions->items[i].offset < end &&
		       (!i || positions->items[i - 1].offset <= positions->items[i].offset));
}

static void check_safepoints(struct span bytes)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const uint8_t *code = (const uint8_t *)((uintptr_t)bytes.data - CODE_LENGTH);
	struct v8_event event = {.start = code, .length = CODE_LENGTH};

	memory = bytes;
	struct safepoints table = safepoints_find(NULL, &event, EXITS_START);

	for (size_t i = 0; i < table.count; i++) {
		struct safepoint call = safepoints_at(&table, i);

		assert(call.return_offset && call.return_offset <= EXITS_START);
		assert(call.exit_offset < CODE_LENGTH);
	}
}

void fuzz(struct span input)
{
	static const uint8_t sizes[] = {1, 1, 1, 2, 1, 1, 1, 3, 1, 1, 1, 5};
	struct span table = fuzz_next_file(&input);
	struct baseline_code baseline = {.bytecode = fuzz_next_file(&input), .length = CODE_LENGTH};
	position_list positions = {0};

	baseline.offsets = fuzz_next_file(&input);
	for (unsigned flag_bits = 1; flag_bits <= 2; flag_bits++) {
		if (!positions_decode(table, flag_bits, baseline.bytecode.size, &positions))
			continue;
		check_positions(&positions, baseline.bytecode.size);
		if (positions_move_to_baseline(&positions, &baseline,
					       (struct bytecode_sizes){sizes, COUNT_OF(sizes) / 3}))
			check_positions(&positions, CODE_LENGTH);
	}
	free(positions.items);
	check_safepoints(input);
	for (size_t distance = 0; distance < EXITS_START; distance += 4)
		exit_note_find(input, distance, &(struct exit_note){0});
}
