/* Which installation of a runtime a command will probably start, and what that one can do. */
#ifndef RECORD_RUNTIMES_PROGRAMS_H
#define RECORD_RUNTIMES_PROGRAMS_H

#include <stdbool.h>

/* The command's words, a script among them, and the package.json that it would run; allocated. */
char *command_text(char *const *command);
/* The allocated real path of the program of this name: one whose path is in that text or follows
 * from a variable that is set there, else $HOME_VARIABLE/bin/NAME, else the one on PATH. NULL if
 * there is none. `home_variable` may be NULL. */
char *program_find(char *const *command, const char *name, const char *home_variable);
/* False if it is an ELF file for another machine, word size or C library than this program's. */
bool program_is_native(const char *path);
/* What a program prints, allocated; "" if it fails or takes long. Its environment lacks `unset`. */
char *program_ask(char *const *arguments, const char *unset);
/* The allocated rest of the first line in a file after `text`, or NULL if it does not have it. */
char *file_text_after(const char *path, const char *text);

#endif
