/* Runs a session for a view, and applies --pid, --comms, --time and the other filters to its
 * samples. */
#ifndef REPORT_PROFILE_FILTER_H
#define REPORT_PROFILE_FILTER_H

#include "report/frames/jit_events.h"

/* A view's callbacks, and how it wants its samples. */
struct sample_reader {
	void *context;
	struct error *(*on_sample)(void *context, const struct sample *sample,
				   struct thread *thread);
	/* Gets each sample that passes --time and --cpu, but not the other filters. May be NULL. */
	void (*on_rejected)(void *context, const struct sample *sample);
	/* Gets each load or move of a JIT function that passes --pid and --time. May be NULL. */
	void (*on_jit_load)(void *context, const struct mapping *mapping);
	/* Gets each record that is not a sample, after the session has applied it. May be NULL. */
	void (*on_record)(void *context, const struct record *record, bool passes_filters);
	/* Is filled with the runtimes' events that pass the filters of time and thread. May be
	 * NULL.
	 */
	struct jit_events *jit_events;
	/* At the end, `on_sample` also gets the samples that stand for unsampled time. */
	bool wants_unsampled;
	bool skips_names; /* the view names no functions, so symbols are not read ahead */
	/* A sample also passes --dsos and --symbols if one of its callers does. */
	bool callers_match;
	bool filters_code_itself; /* the view applies --dsos and --symbols itself */
};

/* Passes the samples that `frames->filter` accepts to the reader, in time order. With leader
 * sampling, each counter of the group yields samples of its own. */
struct error *filter_run(struct session *session, struct source_frames *frames,
			 const struct sample_reader *reader);

/* Whether --dsos or --symbols is given, so that filtering looks into images. */
bool filters_by_code(const struct filter_options *options);
/* Whether the frame passes --dsos and --symbols. */
bool filter_accepts_frame(struct source_frame *frame);

#endif
