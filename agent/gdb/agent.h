/* The agent for a JIT that describes its code only to debuggers, as ELF objects in the list of
 * GDB's JIT interface. Set-up loads it, and calls it whenever that list may have changed. */
#ifndef AGENT_GDB_AGENT_H
#define AGENT_GDB_AGENT_H

#define GDB_AGENT "libjitdump-gdb.so"
#define GDB_AGENT_UPDATE "jitdump_gdb_update"

/* Writes the functions of the objects that are new since the last call to a dump in `folder`. A
 * NULL folder closes the dump. `library` is an address in the library that has the list, or that is
 * linked against the one that has. The list must not change during the call, and calls must not
 * overlap. Returns NULL, or why there will be no dump. */
typedef const char *gdb_agent_update(const char *folder, const void *library);

#endif
