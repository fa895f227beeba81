/* A recording, summed up: for each event, a tree of calls and the distinct stacks that end in it.
 * Every view that aggregates samples starts from a profile. */
#ifndef REPORT_PROFILE_PROFILE_H
#define REPORT_PROFILE_PROFILE_H

#include "report/frames/jit_events.h"
#include "report/frames/program_view.h"
#include "report/profile/task.h"
#include "report/profile/weight.h"

/* Flags for what a view needs of a profile. They combine with those of enum task_field. */
enum profile_need {
	NEED_NAMES = 1 << 4,  /* function names or source lines, so symbols are read early */
	NEED_STACKS = 1 << 5, /* without it, only the sampled instruction is kept */
	/* A stack's leaf is the innermost inlined call, not the function that it was inlined into.
	 */
	NEED_INLINED_LEAVES = 1 << 6,
	NEED_TIMELINE = 1 << 7,	    /* event_profile.samples, at 24 bytes a sample */
	NEED_COMPILATIONS = 1 << 8, /* profile.compilations and profile.jit_events */
	NEED_LINES = 1 << 15,	    /* of every frame, so they are looked up ahead, on all cores */
	NEED_BOTH_VIEWS = 1 << 9,   /* for profile_event_in() and profile_choose_view() */
};

struct profile_options {
	unsigned needs;
	bool callers_match; /* a sample also passes --dsos and --symbols if one of its callers does
			     */
	bool absolute;	    /* the events' totals include the samples that the filters reject */

	/* Is called for each sample that passes the filters. It may keep copies of a process's
	 * maps, to look addresses up later. May be NULL. */
	void (*on_sample)(void *context, const struct sample *sample, const struct thread *thread);
	void *context;
};

/* A node of the call tree. Each event has one tree for each task. */
struct call {
	struct source_frame *frame; /* NULL in the root */
	struct weight total;	    /* of the stacks that pass through this call or end in it */
	struct call *caller, *first_callee, *next;
	struct profile_stack *first_stack; /* heads the list of the stacks that end here */
	uint32_t id;			   /* the index in event_profile.calls */
	uint32_t depth;			   /* 0 in the root */
};

/* All the samples that have the same task, call chain and sampled instruction. */
struct profile_stack {
	struct source_frame *leaf;  /* the sampled instruction */
	const struct task *task;    /* equal tasks are equal pointers */
	struct call *innermost;	    /* the root, if stacks were not recorded or not needed */
	struct profile_stack *next; /* another stack that ends in the same call */
	struct weight weight;
	uint32_t index; /* in event_profile.stacks */
	enum stack_end end : 8;
	bool is_wait; /* its leaf is the kind of a wait */
	/* Only in the machine view: the same samples' stack in the program view, once that exists,
	 * and what folding needs to know of their thread. */
	struct profile_stack *folded;
	struct fold_state begin;
};

struct timed_sample {
	uint64_t time, period;
	const struct profile_stack *stack;
};

struct event_profile {
	const struct event *event;
	struct weight total;
	ARRAY(struct profile_stack *) stacks; /* in the order of their first samples */
	ARRAY(struct call *) calls;	      /* callers before their callees */
	ARRAY(struct timed_sample) samples;   /* by time */
	struct call *call_block;	      /* holds the calls of the machine view */
};

struct profile {
	const struct observer *observer;
	unsigned needs;
	struct source_frames frames;
	struct event_profile *events; /* in the chosen view, which is `frames.view` */
	struct event_profile
		*views[VIEW_COUNT]; /* the program view is NULL until it is asked for */
	size_t event_count;
	/* Each load or move of a JIT function, by time. An injected recording has only those that
	 * inject wrote. */
	ARRAY(const struct mapping *) compilations;
	ARRAY(const struct mapping *) parts; /* of split functions; they are no compilations */
	struct jit_events jit_events;
	uint64_t lost_samples;
	uint64_t first_time, last_time; /* of the samples */

	struct interner tasks;
	struct task_names names;
	struct arena arena;
};

/* Runs the session, which must outlive the profile. Release the profile even on failure. */
struct error *profile_init(struct profile *profile, struct session *session,
			   const struct stack_options *stacks,
			   const struct profile_options *options);
void profile_deinit(struct profile *profile);

/* Returns the same event in a view. It may add source frames. */
const struct event_profile *profile_event_in(struct profile *profile,
					     const struct event_profile *event, enum view view);
/* Changes `profile->events`. */
void profile_choose_view(struct profile *profile, enum view view);

/* Turns NEED_INLINED_LEAVES on or off in a finished profile. Earlier histograms become invalid. */
void profile_choose_leaves(struct profile *profile, bool inlined_leaves);

#endif
