/* How many records of each type a recording has, and how many samples of each event. */
#ifndef REPORT_STATS_H
#define REPORT_STATS_H

#include "base/buffer.h"
#include "session/session.h"

/* Runs the session. */
struct error *stats_print(struct session *session, struct buffer *out);

#endif
