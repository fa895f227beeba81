/* The labels in call graphs. Frames that count as the same call share a label, and all the graphs
 * of a histogram share the labels. */
#ifndef REPORT_HISTOGRAM_CALL_LABELS_H
#define REPORT_HISTOGRAM_CALL_LABELS_H

#include "report/frames/source_frames.h"

/* What makes two calls the same. */
enum call_key {
	CALL_KEY_FUNCTION,
	CALL_KEY_SRCLINE,
	CALL_KEY_ADDRESS,
};

struct call_label {
	const char *text;	    /* escaped */
	struct source_frame *frame; /* the first that got this label */
};

/* Set the first two fields, and zero the rest. */
struct call_labels {
	enum call_key key;
	bool merges_tiers;
	ARRAY(struct call_label) all;
	ARRAY(uint32_t) by_frame; /* by the frame's id: an index in `all` plus 1, or 0 */
	struct interner by_text;
	struct table by_function;
	struct buffer scratch;
};

void call_labels_deinit(struct call_labels *labels);
/* Gives a label to a frame that has none yet, and returns its index. */
uint32_t call_labels_add(struct call_labels *labels, struct source_frame *frame);

/* Returns -1 if the frame with this id has no label yet. */
static inline int64_t call_labels_find(const struct call_labels *labels, size_t frame)
{
	return frame < labels->by_frame.count ? (int64_t)labels->by_frame.items[frame] - 1 : -1;
}

#endif
