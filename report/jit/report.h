/* `report --jit`: time by tier, recompiled and stuck functions, code that never ran, and the
 * runtime's events. */
#ifndef REPORT_JIT_REPORT_H
#define REPORT_JIT_REPORT_H

#include "report/histogram/report.h"

/* Runs the session. Of the options, it uses only `percent_limit` and `relative`. */
struct error *jit_report_print(struct session *session, const struct stack_options *stacks,
			       const struct report_options *options, struct output *out);

#endif
