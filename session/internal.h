/* What the files behind session.h share. */
#ifndef SESSION_INTERNAL_H
#define SESSION_INTERNAL_H

#include "perfdata/fields/read_frames.h"
#include "perfdata/fields/wait_record.h"
#include "session/archive/unpack.h"
#include "session/samples/code_aliases.h"
#include "session/samples/counters.h"
#include "session/samples/losses.h"
#include "session/samples/unsampled.h"
#include "session/session.h"
#include "session/timeline/live_dumps.h"
#include "session/timeline/restored_dumps.h"
#include "session/timeline/side_replay.h"
#include "session/timeline/unnamed_code.h"

/* See exits.c. */
struct exits {
	bool frees_code;
	heap waiting;	      /* processes, by the time of their exit */
	uint64_t latest_loss; /* when the kernel last reported that it had dropped records */
};

struct session {
	const struct session_options *options;
	/* Unless the session is live, `options` points to this copy. Its observer keeps warnings in
	 * order with the queue's samples, and passes them on to `given_observer`. */
	struct session_options own_options;
	struct observer own_observer;
	const struct observer *given_observer;
	const struct session_consumer *consumer;
	struct walk_queue *queue; /* may be NULL */
	struct archive archive;
	struct recording recording;
	struct image_store *images;
	struct space *space;
	struct mapping_cache *mappings; /* for the look-ups that the session itself makes */
	struct jit_catalog catalog;
	struct jit_timeline timeline;
	struct table deferred; /* by source and process; see jit_loads.c */
	struct side_replay side_replay;
	struct live_dumps live;
	/* Its catalog is NULL unless session_restore_dumps() was called. */
	struct restored_dumps restored;
	struct unnamed_code unnamed;
	struct intel_pt *intel_pt; /* NULL unless Intel PT is being decoded */
	bool expects_symbols, borrows_recording;
	struct buffer path;   /* scratch */
	uint64_t latest_time; /* the latest time of the records that a live session was fed */

	/* The latest frames that the recorder read, which wait for their sample. */
	struct {
		struct read_stack stack;
		uint32_t tid; /* 0 if there are none */
		uint64_t time;
	} pending;
	struct stack_parts stack_parts;

	struct code_aliases aliases;
	struct counters counters;
	struct losses losses;
	struct exits exits;
	struct unsampled unsampled;
	struct activity activity;
	enum measure measure;
	bool hides_samples;  /* the consumer gets only those of `waits` */
	struct waits *waits; /* NULL unless it is MEASURE_WAIT or MEASURE_WALL */
	uint64_t damaged, first_damage;
};

/* Creates the image store, the address spaces, the catalog and the timeline. */
void session_init_state(struct session *session, bool is_live);
/* These two are callbacks of a `struct record_sink`. `context` is the session. */
struct error *session_handle_record(void *context, const struct record *record);
bool session_must_wait(void *context, const struct record *record);

/* Applies a record that is no sample to `session->waits`. */
struct error *session_take_wait_record(struct session *session, const struct record *record);

/* Loads the JIT functions that are due by `now`. */
void session_load_functions(struct session *session, uint64_t now);
void session_free_deferred_loads(struct table *deferred);
/* No range map may hold a stand-in for that process's functions from that dump. */
void session_forget_deferred(struct session *session, const struct jit_source *source,
			     const struct process *process);
/* `in` is a cursor over the body of an EXIT record. */
void session_apply_exit(struct session *session, struct cursor in, uint64_t time);
void session_add_mapping(struct session *session, struct process *process,
			 const struct mapping *mapping);
/* Applies a record that is not a sample. Returns false if it is too short for its fields. */
bool session_apply(struct session *session, const struct record *record);

#endif
