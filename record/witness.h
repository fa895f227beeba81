/* A process in our group that tells which signals were sent to the whole group. Nothing in a signal
 * says so, and a command in that group has had those already. */
#ifndef RECORD_WITNESS_H
#define RECORD_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

/* All zeros is none, which sees nothing. */
struct witness {
	pid_t pid;
	int line; /* a socket */
};

/* Call it before this process has threads. The witness closes `unwanted`, and ends with us. */
void witness_init(struct witness *witness, int unwanted);
void witness_deinit(struct witness *witness);
/* Whether it got the signal too, since it was last asked about that one. */
bool witness_saw(const struct witness *witness, int number);

#endif
