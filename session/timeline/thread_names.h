/* The kernel keeps 15 bytes of a thread's name. A runtime's side file may have all of it. */
#ifndef SESSION_TIMELINE_THREAD_NAMES_H
#define SESSION_TIMELINE_THREAD_NAMES_H

#include "session/catalog/catalog.h"
#include "session/dump/side_event.h"
#include "session/space/space.h"

/* The tids that the threads of containers have there. All zeros is an empty table. */
struct contained_threads {
	struct table tids;	 /* by the recording's pid and tid */
	struct table outer_tids; /* the other way round */
	struct table bytes_read; /* of each pid's attachment */
};

void contained_threads_deinit(struct contained_threads *contained);

/* The recording's tid for the thread that the source's process knows as `tid`, or 0. */
uint32_t recorded_tid(const struct jit_source *source, const struct process *process, uint32_t tid,
		      struct contained_threads *contained);

/* Whether the source gives names to the threads of this process. */
bool source_names_threads(const struct jit_source *source, const struct process *process);
/* Applies a THREAD_NAME event. */
void thread_name_apply(const struct jit_source *source, struct process *process,
		       const struct side_event *event);
/* For a thread that the kernel has named since: finds the name that the kernel's was cut from. */
void thread_name_complete(const struct jit_source *source, struct thread *thread,
			  struct contained_threads *contained);

#endif
