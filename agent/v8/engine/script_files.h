/* Finds and reads the files that scripts name. A comment can name any path, and the program waits
 * while the agent reads. */
#ifndef AGENT_V8_ENGINE_SCRIPT_FILES_H
#define AGENT_V8_ENGINE_SCRIPT_FILES_H

#include <stddef.h>

/* ES modules go by URL, but profilers open paths. Rewrites `name` in place, and returns it. An
 * empty one is freed, and gives NULL. */
char *to_path(char *name);

/* The file that the URL of `file`'s source map names, or NULL if it is not on this machine. The
 * caller frees it. */
char *path_of_map(const char *file, const char *url);

/* Looks at Node's options. Call it once and early, since process.title overwrites them. */
void script_files_init(void);

/* Returns 0 if `path` may be touched. Returns EPERM under Node's permission model, whose grants the
 * agent cannot see. Returns EREMOTE for a mount that may hang, unless it holds `loaded`: the file
 * that the program has just loaded, or "". */
int script_file_check(const char *path, const char *loaded);

/* Returns 0 or an errno value. `path` must have passed the check. The caller frees `*text`, which
 * ends with a NUL. */
int script_file_read(const char *path, char **text, size_t *size);

#endif
