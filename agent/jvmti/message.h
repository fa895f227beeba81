/* The agent's lines on standard error. */
#ifndef AGENT_JVMTI_MESSAGE_H
#define AGENT_JVMTI_MESSAGE_H

#include <stdatomic.h>

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Once for each place that calls it, whichever threads come by. */
#define say_once(...)                                                                              \
	do {                                                                                       \
		static atomic_flag said = ATOMIC_FLAG_INIT;                                        \
		if (!atomic_flag_test_and_set(&said))                                              \
			say(__VA_ARGS__);                                                          \
	} while (0)

#endif
