/* Finds functions that a loaded object does not export, in the symbol table of its file. */
#ifndef AGENT_V8_VM_EVENTS_LOCAL_SYMBOLS_H
#define AGENT_V8_VM_EVENTS_LOCAL_SYMBOLS_H

/* Looks in the object that holds `in_object`. NULL if its file has no such symbol, or if the
 * function's bytes in the file are not those in memory, as after an upgrade. */
void *find_local_function(const void *in_object, const char *name);

#endif
