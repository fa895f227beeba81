/* A descriptor holds all that is known of one runtime. runtimes/NAME.c defines NAME_runtime, and
 * NAME_setup if `record` can turn its dump on. The build finds them by the file's name. */
#ifndef RUNTIMES_DESCRIPTOR_RUNTIME_H
#define RUNTIMES_DESCRIPTOR_RUNTIME_H

#include "runtimes/attach/common/request.h"
#include "runtimes/descriptor/cause.h"
#include "runtimes/descriptor/folding.h"
#include "runtimes/descriptor/name_forms.h"
#include "runtimes/frames/block_finder.h"
#include "runtimes/frames/frame_reader.h"
#include "runtimes/setup/setup.h"

/* Text in a name that a generated number follows. `diff` pairs functions whose numbers changed. */
struct serial_prefix {
	const char *text;
	/* The numbers follow the order of events in a run, not of the source, so they are ignored.
	 */
	bool is_unordered;
};

/* Any of these may be NULL. */
struct runtime_names {
	const struct name_form *generated; /* tried on the code of any JIT */
	const struct name_form *own;	   /* tried last, and only in this runtime's processes */
	const struct name_form *native;	   /* the symbols of its interpreter, in binaries */
	/* A name that begins with one of `tags` continues with one of the `tagged` forms, the last
	 * of which matches any text. `tags` ends with NULL. */
	const char *const *tags;
	const struct name_form *tagged;
	/* If the dump has a binary's symbol under another name, returns that name, allocated;
	 * otherwise NULL. */
	char *(*as_dumped)(const char *symbol);
	const struct serial_prefix *serial_prefixes; /* ends with a NULL text */
	/* The names of its own threads that the kernel cuts short, and that its side file lacks.
	 * Ends with NULL. */
	const char *const *threads;
};

/* What generated code does with the frame pointer. The unwinder needs this for code that is in no
 * dump. */
enum frame_pointer_use {
	FRAMES_UNKNOWN,
	FRAMES_KEPT,  /* sets the frame pointer before any call */
	FRAMES_SAVED, /* saves it below the return address, but may not set it */
};

struct runtime {
	const char *name;
	/* Patterns for base names, each beginning with a plain letter. A process that maps such a
	 * file runs this runtime. */
	const char *files[6];

	const char *agent;     /* the name of our agent for this runtime, or NULL */
	bool loads_agent_late; /* set-up loads it only when the JIT first compiles */
	const struct runtime_setup *setup;
	/* For an interpreter that needs no dump, because the recorder reads its frames. */
	const struct frame_reader *frame_reader;
	/* For an emulator that needs no dump, because the recorder finds its code. */
	const struct block_finder *block_finder;
	/* Turns on the dump of a running process. The dump includes the code that already
	 * exists. */
	struct error *(*attach)(const struct attach_request *request);
	bool attach_opens_port; /* attaching then needs --inspector */
	/* Turns the dump off again. An agent needs no such call: it stops when the recorder's lease
	 * ends. */
	struct error *(*detach)(pid_t pid);

	/* What the built-in writer leaves in /tmp beside the dump: whether it writes perf-PID.map,
	 * and the prefix of a further map, which no view needs. The recorder removes both. */
	bool writes_text_map;
	const char *other_map;

	struct runtime_names names;
	const struct folding_rules *folding; /* may be NULL */
	enum frame_pointer_use frames;
	/* If the runtime maps precompiled code from PE files, which treats the frame pointer as its
	 * generated code does: a pattern for their base names, and how to make it compile that
	 * code. */
	const char *pe_files, *pe_fix;
	/* It runs all programs further down its stack than a stack copy reaches. */
	bool starts_deep;
	bool reports_code_late; /* code runs for a while before the time in its record */

	/* For `check`, if the interpreter's frames appear both with and without frames for the
	 * interpreted functions: a pattern for the names of each. Other runtimes use a name form
	 * with CODE_ANY_FUNCTION. */
	const char *interpreter, *interpreted;
	const char *fixes[CAUSE_COUNT];

	/* If its JIT is optional: a pattern for the name of the executable memory that shows the
	 * JIT to be on. Without such memory, a process lacks no names. */
	const char *code_memory;
	/* A line of its text map whose name begins with this is a basic block. That runs in a frame
	 * which other code has set up with the frame pointer. */
	const char *block_prefix;
	/* The interpreter's function that jumps to generated code, which then runs in its frame. */
	const char *shares_frame_of;
	/* Patterns for the names of generated code that is jumped to, but always with its return
	 * address in the link register. Ends with NULL. */
	const char *const *entered_with_link;
};

/* In the order of their files' names. There are at most 32, so that a set fits in a word. */
extern const struct runtime *const known_runtimes[];
extern const size_t runtime_count;

/* The runtime that a process runs if it maps this file, or NULL. */
const struct runtime *runtime_of_file(const char *path);
/* Whether any runtime has precompiled code in a file of this base name. */
bool runtime_has_pe_file(const char *name);
/* Whether any runtime has this name among `entered_with_link`. */
bool runtime_enters_with_link(const char *name);
/* Appends "for RUNTIME, FIX" for each runtime that has PE files. */
void runtimes_describe_pe_fixes(struct buffer *out);
/* The serial prefix that `text` begins with, if a digit follows it; otherwise NULL. */
const struct serial_prefix *runtime_serial_prefix_at(const char *text);
/* A set with only this runtime: bit N stands for known_runtimes[N]. NULL gives the empty set. */
uint32_t runtime_bit(const struct runtime *runtime);

#endif
