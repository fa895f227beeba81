/* A diagnosis as text and as JSON. */
#ifndef CHECK_PROFILE_EXPLAIN_H
#define CHECK_PROFILE_EXPLAIN_H

#include "check/profile/diagnosis.h"

/* Lists at most `limit` culprits for each problem. */
void explain_as_text(const struct diagnosis *diagnosis, size_t limit, struct buffer *out);
void explain_as_json(const struct diagnosis *diagnosis, struct buffer *out);

#endif
