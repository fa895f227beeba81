/* Finds data that a loaded object does not export, in the symbol table of its file. */
#ifndef AGENT_V8_VM_EVENTS_LOCAL_SYMBOLS_H
#define AGENT_V8_VM_EVENTS_LOCAL_SYMBOLS_H

#include <stddef.h>
#include <stdint.h>

struct local_data {
	uintptr_t address; /* only the file vouches for it, so read it with heap_bytes() */
	size_t size;	   /* 0 if there is no such symbol */
	char suffix[8];	   /* what the compiler has added to the name */
};

/* Looks in the object that holds `in_object` for a symbol whose name starts with `prefix`. */
struct local_data find_local_data(const void *in_object, const char *prefix);

#endif
