/*
 * What both agents do when a recorder loads them. The recorder names a folder, DIR, for the dump:
 *
 *   DIR/lease   The recorder holds an exclusive flock() on it while it records. When the lock is
 *               gone, the agent stops. A recorder that ends in order removes the file first, so if
 *               it is still there, the recorder was killed, and the agent removes its own files. A
 *               folder that has no lease from the start sets no limit.
 *   DIR/log     If it exists, the agent appends its messages, as "PID note TEXT\n".
 *
 * A dump goes into a new folder in DIR if DIR has one of its name: from before an exec, or from a
 * process with the same pid in another namespace.
 *
 * Neither file ever takes a descriptor number from the host.
 */
#ifndef AGENT_COMMON_RECORDER_H
#define AGENT_COMMON_RECORDER_H

#include <stdbool.h>

#define RECORDER_LEASE "lease"
#define RECORDER_LOG "log"
/* The name of the threads that wait for the lease to end. */
#define RECORDER_LEASE_THREAD "jitdump-lease"

#ifdef __cplusplus
extern "C" {
#endif

/* The two calls never overlap. They may call agent_say(), but nothing else in this header. */
struct recorder_callbacks {
	/* Opens the dump in `dir`. Returns 0, or a negative errno value. */
	int (*start)(const char *dir, void *context);
	/* Closes the dump before it returns. It runs on a native thread that has all signals
	 * blocked, possibly while the process exits, or on the thread of a later call below. */
	void (*stop)(void);
};

/*
 * Keeps the agent running until the lease in `dir`, an absolute path, has ended. If all earlier
 * leases have ended, this calls `stop` if that is still due, and then `start`. Otherwise it only
 * adds the lease, and the dump stays where it is. Joining the same lease again changes nothing.
 * `callbacks` must last as long as the process. A forked child has no leases.
 *
 * Returns 0, what `start` returned, -ESRCH if that recorder has already ended, or another negative
 * errno value if the lease cannot be watched.
 */
int recorder_join(const char *dir, const struct recorder_callbacks *callbacks, void *context);

/* Calls `stop` now if the agent runs for a recorder, so that the user can start it with a dump of
 * their own. The recorder keeps what was written, and messages go to standard error again. */
void recorder_yield(void);
/* Undoes recorder_yield(), if the user's start failed and a recorder is still there. */
void recorder_resume(const struct recorder_callbacks *callbacks, void *context);

/* Each agent defines this as the prefix of its lines on standard error. */
extern const char agent_name[];

/* Prints one line: to the recorders' logs after recorder_join(), and otherwise to standard error.
 * Any thread may call it. */
void agent_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether agent_say() prints to a recorder's log. A remark that is not worth a line on the host's
 * standard error is made only then. */
bool agent_speaks_to_recorder(void);

/* As agent_say(), but each call site prints only once in the process. */
#define agent_say_once(...)                                                                        \
	do {                                                                                       \
		static char said;                                                                  \
		if (!__atomic_test_and_set(&said, __ATOMIC_RELAXED))                               \
			agent_say(__VA_ARGS__);                                                    \
	} while (0)

#ifdef __cplusplus
}
#endif

#endif
