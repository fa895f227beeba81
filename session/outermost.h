/* The functions in which a thread begins. Many have no rule that says so. */
#ifndef SESSION_OUTERMOST_H
#define SESSION_OUTERMOST_H

#include "session/image/image.h"

/* Whether a stack that has reached this position lacks nothing of the program. It reads symbols. */
bool is_outermost_code(struct image *image, uint64_t position);

#endif
