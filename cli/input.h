/* The options of the commands that read a recording. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/command.h"
#include "report/places.h"

extern const struct option input_options[]; /* which recording, and where its dumps are */
extern const struct option view_options[];  /* its header, and how stacks are made */

/* Opens the recording, lets `use` work on it, and closes it. */
struct error *input_use(struct error *(*use)(struct session *session));
/* Likewise, but first prints the header if that was asked for, and perhaps nothing else. */
struct error *input_view(struct error *(*view)(struct session *session,
					       const struct stack_options *stacks));
bool input_header_wanted(void);

#endif
