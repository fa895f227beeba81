/* What the libFuzzer targets share. Each runs in a scratch folder of its own, its working folder,
 * and aborts if the code under test writes elsewhere or opens anything but a file or a folder. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include <assert.h>

#include "procfs/memory.h"
#include "report/output/output.h"
#include "session/dump/dump.h"

#define DUMP_NAME "jit-100.dump"
#define SIDE_FILE_NAME "jit-100.inlines"
#define TEXT_MAP_NAME "perf-100.map"
/* No process can have this pid. The scratch folder stands in for its folder in /proc. */
#define FUZZ_PID 9999999

/* Each target defines this. The scratch folder is empty when it is called. */
void fuzz(struct span input);

extern const struct observer fuzz_observer;

/* Takes the next file from an input that holds several, with "\n--FILE--\n" between them. */
struct span fuzz_next_file(struct span *input);
void fuzz_write_file(const char *name, struct span bytes);
/* The bytes with a NUL after them; allocated. */
char *fuzz_text(struct span bytes);
/* One end of a socket pair, whose peer has sent the bytes and will send no more. It never blocks.
 * The harness closes it, at the next call or after the input. */
int fuzz_connection(struct span replies);
/* Text that goes nowhere. The caller releases it. */
struct output fuzz_output(void);

struct fuzz_memory {
	struct remote_memory memory;
	struct span bytes;
	uint64_t base;
};

/* A process that has these bytes at `base`. Its last page is filled with zeros. */
struct fuzz_memory fuzz_memory_of(struct span bytes, uint64_t base);

/* Builds each function's DSO, and names and unwinds its code. */
void fuzz_functions(struct jit_dump *dump, struct target target);
/* Checks and lists DUMP_NAME, and does the above. */
void fuzz_dump(void);

/* Appends a dump's header, and a load of `size` bytes at FUZZ_CODE with that index. */
#define FUZZ_CODE 0x10000
void fuzz_add_header(struct buffer *out, unsigned machine, uint32_t pid, uint64_t time);
void fuzz_add_record(struct buffer *out, uint32_t id, size_t size);
void fuzz_add_load(struct buffer *out, uint64_t index, size_t size);

#endif
