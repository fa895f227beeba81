/* For a runtime that writes its dump or its text map to a fixed place. */
#ifndef RUNTIMES_SETUP_DIVERTED_FILES_H
#define RUNTIMES_SETUP_DIVERTED_FILES_H

#include <stdbool.h>

/* From now on, when the object that holds this address creates or removes this process's
 * jit-PID.dump, in any folder, or /tmp/perf-PID.map, the file is in the recorder's folder. Its
 * descriptor is above the program's own and is closed at an exec, and a map is written line by
 * line. Call setup_begin() first. Returns false if the object opens no files through the C library.
 */
bool setup_divert_files(const void *address);

#endif
