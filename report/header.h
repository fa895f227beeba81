/* What a recording says about itself and its machine, as comment lines. */
#ifndef REPORT_HEADER_H
#define REPORT_HEADER_H

#include "base/buffer.h"
#include "session/perfdata/recording.h"

void header_print(const struct recording *recording, struct buffer *out);

#endif
