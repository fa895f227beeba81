#include "agent/v8/engine/source.h"
#include "agent/v8/engine/script_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_DIGITS = 9,
	MAX_UTF8_PER_UNIT = 3
};

/* Removes a final ":NUMBER" by shortening *length, and returns the number, or 0 if there is none.
 */
static uint32_t take_number(const char *text, size_t *length)
{
	uint32_t number = 0, scale = 1;
	size_t at = *length;

	for (; at && *length - at < MAX_DIGITS && isdigit((unsigned char)text[at - 1]); scale *= 10)
		number += scale * (text[--at] - '0');
	if (!at || at == *length || text[at - 1] != ':')
		return 0;
	*length = at - 1;
	return number;
}

/* Where the last `units` UTF-16 code units of UTF-8 text begin. */
static size_t start_of_last(const char *text, size_t length, int units)
{
	while (units > 0 && length > 0) {
		unsigned char byte = text[--length];

		if ((byte & 0xc0) != 0x80)
			units -= byte >= 0xf0 ? 2 : 1;
	}
	return length;
}

static bool is_string(struct v8_local *value)
{
	return !v8_is_empty(value) && v8.is_string(value);
}

static char *copy_string(struct v8_isolate *isolate, struct v8_local *string)
{
	size_t capacity = MAX_UTF8_PER_UNIT * (size_t)v8.string_length(string);
	char *text = calloc(capacity + 1, 1);

	if (text)
		v8.write_utf8(string, isolate, text, capacity, 0, 0);
	return text;
}

/* An event's name ends in " FILE:LINE:COLUMN", or in fewer numbers. Both the function's name and
 * the file's may hold spaces. Reading the script's name could allocate, but asking its length
 * cannot. */
struct definition definition_of(const struct v8_event *event)
{
	struct definition definition = {.line = 1};
	const char *name = event->name.text;
	size_t length = event->name.length;

	if (!v8.has_scripts || v8_is_empty(event->script))
		return definition;
	for (int numbers = 0; numbers < 2; numbers++) {
		uint32_t number = take_number(name, &length);

		if (!number)
			break;
		definition.column = numbers ? definition.line : 0;
		definition.line = number;
		definition.lacks_column = !numbers;
	}
	struct v8_local *url = v8.script_url(event->script);

	/* The URL comes from the parser, whose strings are flat, so reading it allocates nothing.
	 */
	if (is_string(url)) {
		definition.file = to_path(copy_string(event->isolate, url));
		return definition;
	}
	struct v8_local *script_name = v8.script_name(event->script);

	if (!is_string(script_name))
		return definition;
	size_t start = start_of_last(name, length, v8.string_length(script_name));

	/* V8 cuts long names short. */
	if (start && name[start - 1] == ' ')
		definition.file = to_path(strndup(name + start, length - start));
	return definition;
}

/* To V8's interface, a handle to a function's SharedFunctionInfo is a handle to its script. */
char *file_of_function(struct heap *heap, const struct v8_event *event, tagged function,
		       const struct script *script)
{
	bool handles_are_direct = (uintptr_t)event->script & HEAP_OBJECT_TAG;
	uintptr_t handle = handles_are_direct ? function : (uintptr_t)&function;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct v8_local *url = v8.script_url((struct v8_local *)handle);

	return to_path(is_string(url) ? copy_string(event->isolate, url)
				      : script_name(heap, script));
}

static const char tier_marks[] = "~^+*"; /* in the order of enum tier */

struct span tier_mark_of(const struct v8_event *event)
{
	const char *end = event->name.text + event->name.length;
	const char *colon = memchr(event->name.text, ':', event->name.length);
	const char *start = colon ? colon + 1 : end, *at = start;

	at += at < end && *at == 'o';
	if (at == end || !*at || !strchr(tier_marks, *at))
		return (struct span){(const uint8_t *)start, 0};
	at++;
	at += at < end && *at == '\'';
	return (struct span){(const uint8_t *)start, at - start};
}

enum tier tier_of(const struct v8_event *event)
{
	struct span mark = tier_mark_of(event);

	if (!mark.size || v8_is_empty(event->script))
		return TIER_NONE;
	return TIER_INTERPRETED + (strchr(tier_marks, mark.data[*mark.data == 'o']) - tier_marks);
}

bool is_named(const struct v8_event *event, const char *name)
{
	struct span mark = tier_mark_of(event);
	const char *start = (const char *)mark.data + mark.size;
	size_t length = strlen(name);

	return length < (size_t)(event->name.text + event->name.length - start) &&
	       !memcmp(start, name, length) && start[length] == ' ';
}

/* Like the script's URL, this one comes from the parser. */
char *source_map_url_of(const struct v8_event *event)
{
	struct v8_local *url = v8.source_map_url ? v8.source_map_url(event->script) : NULL;

	return is_string(url) ? copy_string(event->isolate, url) : NULL;
}

bool has_source_url(const struct v8_event *event)
{
	return is_string(v8.script_url(event->script));
}
