#include "agent/v8/describe/cold_code.h"
#include "agent/v8/engine/machine.h"
#include "agent/v8/engine/safepoints.h"
#include "cfi/decoders.h"

static const struct source_position nowhere = {NO_CHARACTER, 0};

static struct source_position source_at(const position_list *positions, uint64_t offset)
{
	size_t count = count_up_to(positions->items, positions->count, offset, offset);

	return count ? positions->items[count - 1].source : nowhere;
}

static bool append(position_list *positions, uint32_t offset, struct source_position source)
{
	return offset < positions->items[positions->count - 1].offset ||
	       array_try_push(positions, (struct position){offset, source});
}

/* A slow path ends with a jump back to just after the code that it helps. */
static bool add_slow_paths(struct span code, position_list *positions)
{
	const struct decoder *decoder = decoder_for(arch_for_machine(v8_host->elf_machine));
	size_t at = positions->items[positions->count - 1].offset, start = 0;

	while (at < code.size) {
		struct instruction instruction;

		decoder->decode(code, at, &instruction);
		at += instruction.length;
		if (instruction.control < CONTROL_JUMP && instruction.control != CONTROL_TRAP)
			continue;
		int64_t target = (int64_t)at + instruction.target;
		bool comes_back = instruction.control == CONTROL_JUMP && instruction.has_target &&
				  target > 0 && target <= (int64_t)start;
		/* A trap between two paths. */
		bool is_filler = at - start == decoder->instruction_alignment &&
				 instruction.control != CONTROL_JUMP;

		if (start && !is_filler &&
		    !append(positions, start,
			    comes_back ? source_at(positions, target - 1) : nowhere))
			return false;
		start = at;
	}
	return !start || start >= code.size || append(positions, start, nowhere);
}

/* A profiler looks at the byte before a return address, so each exit is shifted back by one. */
static bool add_exits(const struct safepoints *table, uint32_t exits_start,
		      position_list *positions)
{
	if (!append(positions, exits_start - 1, nowhere))
		return false;
	for (size_t i = 0; i < table->count; i++) {
		struct safepoint call = safepoints_at(table, i);
		struct source_position source = source_at(positions, call.return_offset - 1);

		if (call.exit_offset && !append(positions, call.exit_offset - 1, source))
			return false;
	}
	return true;
}

bool cold_code_add_positions(struct heap *heap, const struct v8_event *event, uint32_t exits_start,
			     position_list *positions)
{
	struct span before_exits = {event->start, exits_start ? exits_start : event->length};

	if (!positions->count)
		return true;
	if (v8_host && !add_slow_paths(before_exits, positions))
		return false;
	if (!exits_start)
		return true;
	struct safepoints table = safepoints_find(heap, event, exits_start);

	return add_exits(&table, exits_start, positions);
}
