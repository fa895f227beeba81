/* What the files of this folder share. */
#ifndef SESSION_JIT_INTERNAL_H
#define SESSION_JIT_INTERNAL_H

#include "base/table.h"
#include "session/jit/dump.h"
#include "session/jit/reader.h"

/* A dump gets at most one warning of each kind. */
enum jit_damage {
	DAMAGE_TAIL,
	DAMAGE_RECORD,
	DAMAGE_UNWINDING,
	DAMAGE_LINES,
	DAMAGE_INLINES,
	DAMAGE_KINDS,
};

struct jit_dump {
	const char *path;
	struct mapped_file file;
	struct jit_reader reader;
	struct target target;
	const struct observer *observer;
	bool warned[DAMAGE_KINDS];
	struct arena arena;
	ARRAY(struct jit_function) functions;
	void *zeros; /* JIT_MAX_OMITTED_CODE bytes, once some load needs them */

	struct buffer scratch;
	bool line_bias_is_known;
	unsigned line_bias;

	struct jit_side_file {
		bool is_opened;
		const char *path;
		struct mapped_file file;
		struct cursor in;
		struct table records; /* from a code index to its record's first byte */
	} inlines;
};

#define JIT_MAX_OMITTED_CODE (64u << 20)

/* Takes printf's arguments after the kind. */
#define jit_dump_warn(dump, damage, ...)                                                           \
	((dump)->warned[damage]                                                                    \
		 ? (void)0                                                                         \
		 : ((dump)->warned[damage] = true, observer_warn((dump)->observer, __VA_ARGS__)))

/* Fills `functions`, in the order of the file. */
void jit_index_functions(struct jit_dump *dump);

/* These allocate in the dump's arena. */
struct span jit_decode_unwinding(const struct jit_function *function);
void jit_decode_lines(const struct jit_function *function, struct genelf_function *description);
void jit_decode_inlines(const struct jit_function *function, struct genelf_function *description);

#endif
