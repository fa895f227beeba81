#include "report/histogram/call_labels.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/frames/tier.h"

void call_labels_deinit(struct call_labels *labels)
{
	free(labels->all.items);
	free(labels->by_frame.items);
	interner_deinit(&labels->by_text);
	table_deinit(&labels->by_function);
	buffer_deinit(&labels->scratch);
}

/* Puts the label's text and a NUL in `scratch`. Bytes after the NUL tell apart labels that have the
 * same text. */
static void format_label(struct call_labels *labels, struct source_frame *frame,
			 const char *function)
{
	struct buffer *out = &labels->scratch;
	enum call_key key = labels->key;

	out->size = 0;
	if (function)
		text_escape(out, function);
	else
		buffer_printf(out, "%#" PRIx64, frame->physical->shown_position);
	if (function &&
	    (key == CALL_KEY_ADDRESS || (key == CALL_KEY_SRCLINE && source_frame_line(frame)))) {
		buffer_text(out, " ");
		source_frame_print_line(out, frame);
	}
	buffer_string(out, frame->inlined && !labels->merges_tiers ? " (inlined)" : "");
	if (!function || key == CALL_KEY_ADDRESS) {
		buffer_uint(out, (uintptr_t)frame->physical->image, 8);
		buffer_uint(out, frame->physical->shown_position, 8);
	}
}

static uint32_t label_by_text(struct call_labels *labels, struct source_frame *frame,
			      const char *function)
{
	format_label(labels, frame, function);
	struct interned *entry =
		intern(&labels->by_text, labels->scratch.data, labels->scratch.size);

	if (!entry->value) {
		uint32_t index = labels->all.count;

		array_push(&labels->all, ((struct call_label){entry->key, frame}));
		entry->value = arena_copy(&labels->by_text.arena, &index, sizeof(index));
	}
	return *(uint32_t *)entry->value;
}

/* A function's frames have one label, so it is formatted once. */
static uint32_t label_by_function(struct call_labels *labels, struct source_frame *frame,
				  const char *function)
{
	int64_t index = index_get(&labels->by_function, (uintptr_t)function, frame->inlined);

	return index >= 0 ? index
			  : index_put(&labels->by_function, (uintptr_t)function, frame->inlined,
				      label_by_text(labels, frame, function));
}

uint32_t call_labels_add(struct call_labels *labels, struct source_frame *frame)
{
	const char *function =
		(labels->merges_tiers ? source_frame_merged_function : source_frame_symbol)(frame);
	uint32_t index = function && labels->key == CALL_KEY_FUNCTION
				 ? label_by_function(labels, frame, function)
				 : label_by_text(labels, frame, function);

	while (labels->by_frame.count <= frame->id)
		array_push(&labels->by_frame, 0);
	labels->by_frame.items[frame->id] = index + 1;
	return index;
}
