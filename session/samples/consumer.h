/* The callbacks through which a command receives what a session reads. */
#ifndef SESSION_SAMPLES_CONSUMER_H
#define SESSION_SAMPLES_CONSUMER_H

#include "perfdata/format/record.h"
#include "session/catalog/catalog.h"
#include "session/samples/jit_event.h"
#include "session/space/space.h"

/* The callbacks are called in time order. Any of them may be NULL. */
struct wait_stack;

struct session_consumer {
	void *context;
	/* Every record as it is, before the session acts on it. */
	struct error *(*record)(void *context, const struct record *record);
	struct error *(*sample)(void *context, const struct sample *sample, struct thread *thread);
	/* The stack of each wait that the recorder read, whatever the wait's length. */
	struct error *(*wait_stack)(void *context, const struct wait_stack *wait,
				    struct thread *thread);
	/* A mapping or JIT function that has just appeared in a process. */
	void (*mapping)(void *context, const struct mapping *mapping, struct process *process);
	/* The marker of a dump that could be read. */
	void (*marker)(void *context, const struct record *record);
	/* Every record again, after all the above. */
	struct error *(*done)(void *context, const struct record *record);
	bool without_dumps; /* read no dumps, and treat markers as ordinary mappings */
	/* For a record that holds several counters, call `sample` once for each that has
	 * changed. */
	bool by_counter;
	/* An interpreted function that a process has described. It needs
	 * session_create_walker(). */
	void (*bytecode)(void *context, const struct mapping *mapping, struct process *process);
	/* A process's side file describes an interpreter. In `moment`, only `pid`, `tid` and `time`
	 * are set. */
	void (*interpreter)(void *context, const struct jit_source *source,
			    const struct mapping *moment);
	/* Is called after `mapping` for a made-up mapping that replaces a released function. */
	void (*released)(void *context, const struct mapping *mapping,
			 const struct mapping *function);
	/* An event from a side file, after it has ended. It may lie outside session_time_span().
	 * Its strings last only for the call. */
	void (*jit_event)(void *context, const struct jit_event *event);
	/* The samples that stand for unsampled CPU time; see unsampled.h. They come after all other
	 * samples, unless the session is live. */
	struct error *(*unsampled)(void *context, const struct sample *sample,
				   struct thread *thread);
	/* Whether a sample passes the view's filters. The share of unsampled time is also checked
	 * for those samples alone. */
	bool (*chooses)(void *context, const struct sample *sample, const struct thread *thread);
};

#endif
