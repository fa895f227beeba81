/* Loads the agent into a running JVM, over HotSpot's attach socket. */
#ifndef RECORD_RUNTIMES_HOTSPOT_H
#define RECORD_RUNTIMES_HOTSPOT_H

#include <sys/types.h>

#include "base/error.h"

bool is_hotspot(pid_t pid);
/* Returns when the code that exists is in the dump. The JVM gets SIGQUIT only if it will surely
 * take that as the request to listen. */
struct error *hotspot_load_agent(pid_t pid);

#endif
