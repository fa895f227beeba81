/* The folder beside a recording that holds its dumps and text maps, by their base names. */
#ifndef SESSION_COMPANION_H
#define SESSION_COMPANION_H

#include "base/error.h"

#define COMPANION_SUFFIX ".jit"

/* Its allocated absolute path, or NULL if the recording has none. `recording` may be NULL. */
char *companion_folder(const char *recording);
/* The allocated path of a dump's side file. */
char *companion_side_file(const char *dump);
/* Gives a recording that was made from another that one's text maps. */
struct error *companion_pass_on(const char *recording, const char *derived);

#endif
