#include "agent/v8/vm_events/exit_note.h"

/*
 * Relocations are written from the array's end to its start. Each exit has four, with consecutive
 * modes: its character, inlined call, reason and number. Each is a byte with the mode, a byte with
 * the distance from the previous relocation, and the value. These are their places in a note.
 */
enum {
	CHARACTER_AT = 0,
	CALL_AT = 6,
	REASON_AT = 12,
	NUMBER_AT = 15,
	NOTE_SIZE = 21,
	DISTANCE = 1,
	VALUE = 2,

	MODE_TAG = 3, /* in the two lowest bits */
	NEXT_MODE = 4,
	MAX_EXIT_SIZE = 16,
};

static uint8_t byte_at(struct span relocations, size_t at)
{
	return relocations.data[relocations.size - 1 - at];
}

static uint32_t value_at(struct span relocations, size_t at)
{
	uint32_t value = 0;

	for (size_t i = 0; i < sizeof(value); i++)
		value |= (uint32_t)byte_at(relocations, at + VALUE + i) << 8 * i;
	return value;
}

/* The modes' numbers differ between versions, so a note is known by its shape. */
static bool is_note(struct span relocations, size_t at, uint32_t number)
{
	static const size_t later[] = {CALL_AT, REASON_AT, NUMBER_AT};

	if (relocations.size - at < NOTE_SIZE || (byte_at(relocations, at) & MODE_TAG) != MODE_TAG)
		return false;
	for (size_t i = 0; i < COUNT_OF(later); i++) {
		if (byte_at(relocations, at + later[i]) !=
			    byte_at(relocations, at) + (i + 1) * NEXT_MODE ||
		    byte_at(relocations, at + later[i] + DISTANCE))
			return false;
	}
	return value_at(relocations, at + NUMBER_AT) == number;
}

bool exit_note_find(struct span relocations, size_t distance, struct exit_note *note)
{
	size_t at = 0, start = 0;

	while (at < relocations.size && !is_note(relocations, at, 0))
		at++;
	if (at == relocations.size)
		return false;
	for (uint32_t next = 1; is_note(relocations, at + NOTE_SIZE, next); next++) {
		size_t size = byte_at(relocations, at + NOTE_SIZE + DISTANCE);

		if (start + size >= distance)
			break;
		start += size;
		at += NOTE_SIZE;
	}
	/* V8 has -1 for no character, and for the function itself. */
	*note = (struct exit_note){
		{value_at(relocations, at + CHARACTER_AT), value_at(relocations, at + CALL_AT) + 1},
		byte_at(relocations, at + REASON_AT + VALUE)};
	return distance > start && distance - start <= MAX_EXIT_SIZE;
}
