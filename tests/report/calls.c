/* A program with a known call graph: a fork, a recursion and two levels of inlined calls. */
#include <stdlib.h>

#define FUNCTION __attribute__((noinline)) static void
#define INLINED __attribute__((always_inline)) static inline void

static volatile long sink;

INLINED inner(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		sink += i;
}

INLINED outer(long rounds)
{
	inner(rounds);
	sink++;
}

FUNCTION holder(long rounds)
{
	outer(rounds);
	sink++;
}

FUNCTION plain(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		sink ^= i;
}

FUNCTION both(long rounds)
{
	holder(rounds);
	plain(rounds);
	sink++;
}

FUNCTION recurse(int depth, long rounds)
{
	if (depth)
		recurse(depth - 1, rounds);
	plain(rounds);
	sink++;
}

int main(void)
{
	for (int i = 0; i < 50; i++) {
		both(500000);
		recurse(2, 200000);
	}
	return EXIT_SUCCESS;
}
