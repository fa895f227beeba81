/* Finds each tracepoint's format in a recording's tracing data. */
#ifndef SESSION_PERFDATA_TRACING_H
#define SESSION_PERFDATA_TRACING_H

#include "session/perfdata/recording.h"

/* Sets `tracing`, and `format` in the tracepoint events, as far as the data is whole. Those that
 * have no name yet get their tracepoint's. */
void tracing_read(struct recording *recording);

#endif
