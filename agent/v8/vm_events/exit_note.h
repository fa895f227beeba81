/* Decodes what V8 notes, among optimised code's relocations, about each exit to the deoptimiser. */
#ifndef AGENT_V8_VM_EVENTS_EXIT_NOTE_H
#define AGENT_V8_VM_EVENTS_EXIT_NOTE_H

#include "agent/v8/engine/positions.h"

struct exit_note {
	struct source_position source;
	uint8_t reason;
};

/* Finds the note of the exit that ends `distance` bytes after the first exit's start. */
bool exit_note_find(struct span relocations, size_t distance, struct exit_note *note);

#endif
