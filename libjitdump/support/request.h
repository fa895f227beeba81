/* Whether anyone has asked this process for a dump; see JITDUMP_IF_PROFILED. */
#ifndef LIBJITDUMP_SUPPORT_REQUEST_H
#define LIBJITDUMP_SUPPORT_REQUEST_H

#include "libjitdump/support/internal.h"

struct jd_request {
	bool is_made;
	const char *recorder_dir; /* set if a recorder asks, and the user does not */
};

JD_INTERNAL struct jd_request jd_read_request(void);

#endif
