/* The records of a recording, in the order in which they happened. */
#ifndef SESSION_PERFDATA_ORDER_H
#define SESSION_PERFDATA_ORDER_H

#include "session/perfdata/record.h"

typedef struct error *record_handler(void *context, const struct record *record);

/* Records without a time come as they are met, and records of equal time in the file's order.
 * Each CPU's buffer is written in turns, so a record waits until the round after its own has
 * finished. Damage ends the reading with a warning. */
struct error *records_in_order(const struct recording *recording, const struct observer *observer,
			       record_handler *handle, void *context);

#endif
