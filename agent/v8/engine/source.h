/* Finds the file and line at which a function is defined. */
#ifndef AGENT_V8_ENGINE_SOURCE_H
#define AGENT_V8_ENGINE_SOURCE_H

#include "agent/v8/engine/function.h"

struct definition {
	char *file; /* the caller frees it; NULL if unknown */
	uint32_t line, column;
	bool lacks_column; /* the event gives a line alone, as in Node 18 */
};

/* For a V8_CODE_ADDED event. It allocates nothing on V8's heap, which is forbidden there. */
struct definition definition_of(const struct v8_event *event);

/* The file of a function that was inlined into the event's code. The caller frees it. NULL if it is
 * unknown. */
char *file_of_function(struct heap *heap, const struct v8_event *event, tagged function,
		       const struct script *script);

/* The mark in an event's name such as "JS:~main app.js:1:1": ~ for interpreted code, ^ for
 * baseline, + for Maglev's and * for TurboFan's. An o before it tells of on-stack replacement, and
 * a ' after it of specialised code. It is empty for other code. */
struct span tier_mark_of(const struct v8_event *event);

enum tier {
	TIER_NONE,
	TIER_INTERPRETED,
	TIER_BASELINE,
	TIER_MAGLEV,
	TIER_TURBOFAN
};

enum tier tier_of(const struct v8_event *event);

/* Whether the event gives its function this name. */
bool is_named(const struct v8_event *event, const char *name);

/* What the sourceMappingURL comment of the event's script says, or NULL. The caller frees it. */
char *source_map_url_of(const struct v8_event *event);

/* Whether the event's script has named itself with a sourceURL comment. */
bool has_source_url(const struct v8_event *event);

#endif
