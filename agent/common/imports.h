/* Redirects the calls that loaded objects make to a function of another object. */
#ifndef AGENT_COMMON_IMPORTS_H
#define AGENT_COMMON_IMPORTS_H

#include <stdbool.h>

/*
 * Points the global offset table entries for `name` at `replacement`: in the object that holds the
 * address `only_in`, or in every loaded object if that is NULL. The object that holds `replacement`
 * is left alone, so the replacement can call the original by its name.
 *
 * Returns whether any entry was changed. It allocates nothing, and may run in a constructor. Calls
 * must not overlap, because each makes a read-only page writable for a moment.
 */
bool import_redirect(const char *name, void *replacement, const void *only_in);

/* For a function that no symbol leads to. Searches the data of the object that holds `only_in` for
 * a pointer to the text `name` that is followed by a pointer to a function, and replaces the
 * second. Returns that function, or NULL. */
void *import_replace_in_table(const char *name, void *replacement, const void *only_in);

#endif
