#include "report/annotate/choice.h"

#include <ctype.h>

#include "report/frames/tier.h"
#include "report/profile/weight.h"

#define MAX_SUGGESTIONS 5
#define MAX_COMPARED 64

typedef bool name_test(const char *symbol, const struct code_name *name, const char *wanted);

void choice_deinit(struct choice *choice)
{
	free(choice->items);
}

static bool is_same(const char *symbol, const struct code_name *name, const char *wanted)
{
	return !strcmp(symbol, wanted) || !strcmp(name->function, wanted) ||
	       !strcmp(name->bare, wanted);
}

static bool ends_with_name(const char *text, const char *wanted)
{
	size_t length = strlen(text), tail = strlen(wanted);

	return length > tail && strchr(".: ", text[length - tail - 1]) &&
	       !strcmp(text + length - tail, wanted);
}

static bool is_unqualified(const char *symbol, const struct code_name *name, const char *wanted)
{
	(void)symbol;
	return ends_with_name(name->bare, wanted) ||
	       (strchr(wanted, '(') && ends_with_name(name->function, wanted));
}

/* Returns the name of an inlined call that has samples in `version` and passes `test`, or NULL. */
static const char *find_inlined(struct source_frames *frames, const struct version *version,
				name_test *test, const char *wanted)
{
	const struct frame *frame = version->frame->physical;

	for (size_t i = 0; i < version->pieces.count; i++) {
		const char *found = find_inlined(frames, version->pieces.items[i], test, wanted);

		if (found)
			return found;
	}
	for (size_t i = 0; i < version->hits.count; i++) {
		const struct source_location *sources;
		size_t count = image_sources(
			frame->image, version->start + version->hits.items[i]->offset, &sources);

		for (size_t j = 0; j + 1 < count && sources[j].function; j++) {
			const struct code_name *name =
				source_frames_parse_name(frames, sources[j].function, frame);

			if (test(sources[j].function, name, wanted))
				return name->function;
		}
	}
	return NULL;
}

static void choose_by_test(struct choice *choice, struct versions *versions, name_test *test,
			   const char *wanted, bool inlines)
{
	struct source_frames *frames = versions->frames;

	for (size_t i = 0; i < versions->all.count; i++) {
		const struct version *version = versions->all.items[i];
		bool is_meant = test(source_frame_symbol(version->frame),
				     source_frame_code_name(version->frame), wanted);
		const char *inlined =
			is_meant || !inlines ? NULL : find_inlined(frames, version, test, wanted);

		if (is_meant || inlined)
			array_push(choice, ((struct chosen){version, inlined}));
	}
}

/* The fewest edits that make `wanted` a substring of `text`, ignoring case. */
static size_t distance_within(const char *text, const char *wanted)
{
	size_t length = min_u64(strlen(wanted), MAX_COMPARED), least = length;
	size_t column[MAX_COMPARED + 1];

	for (size_t i = 0; i <= length; i++)
		column[i] = i;
	for (; *text; text++) {
		for (size_t i = 1, diagonal = 0; i <= length; i++) {
			size_t replaced = diagonal + (tolower((unsigned char)*text) !=
						      tolower((unsigned char)wanted[i - 1]));

			diagonal = column[i];
			column[i] = min_u64(replaced, min_u64(column[i], column[i - 1]) + 1);
		}
		least = min_u64(least, column[length]);
	}
	return least;
}

/* Lists the heaviest functions whose names are at most `edits` away from `wanted`. Returns how many
 * it listed. */
static size_t suggest(struct versions *versions, const char *wanted, size_t edits,
		      struct buffer *out)
{
	AUTO(table_deinit) struct table listed = {0};

	for (size_t i = 0; i < versions->all.count && listed.count < MAX_SUGGESTIONS; i++) {
		struct source_frame *frame = versions->all.items[i]->frame;
		const char *function = source_frame_function(frame);

		if (table_get(&listed, (uintptr_t)function, 0) ||
		    min_u64(distance_within(function, wanted),
			    distance_within(source_frame_symbol(frame), wanted)) > edits)
			continue;
		buffer_printf(out, "%s'%s'", listed.count ? ", " : "", function);
		table_put(&listed, (uintptr_t)function, 0, frame);
	}
	return listed.count;
}

static struct error *refuse(struct versions *versions, const char *wanted)
{
	AUTO(buffer_deinit) struct buffer list = {0};
	size_t most = min_u64((strlen(wanted) + 1) / 3, 3);
	bool near = false;

	for (size_t edits = 0; !near && edits <= most; edits++)
		near = suggest(versions, wanted, edits, &list);
	if (!near)
		suggest(versions, wanted, SIZE_MAX, &list);
	buffer_string(&list, "");
	return error_create("%s: no sample is in a function named '%s'; %s %s",
			    session_recording(versions->session)->path, wanted,
			    near ? "try" : "the hottest are", (const char *)list.data);
}

struct error *choose_by_name(struct choice *choice, struct versions *versions, const char *name,
			     bool inlines)
{
	choose_by_test(choice, versions, is_same, name, inlines);
	if (!choice->count)
		choose_by_test(choice, versions, is_unqualified, name, inlines);
	return choice->count ? NULL : refuse(versions, name);
}

static bool is_exactly(const char *symbol, const struct code_name *name, const char *wanted)
{
	return !strcmp(symbol, wanted) || !strcmp(name->function, wanted);
}

size_t choose_all_versions(struct choice *choice, struct versions *versions, const char *name,
			   const struct event *event)
{
	const char *function = name;
	size_t kept = 0, first = 0;

	for (size_t i = 0; i < versions->all.count; i++) {
		if (!strcmp(versions->all.items[i]->name, name))
			function = source_frame_function(versions->all.items[i]->frame);
	}
	choose_by_test(choice, versions, is_exactly, function, versions->frames->inlines);
	for (size_t i = 0; i < choice->count; i++) {
		if (choice->items[i].version->event == event)
			choice->items[kept++] = choice->items[i];
	}
	choice->count = kept;
	while (first < kept && strcmp(choice->items[first].version->name, name) != 0)
		first++;
	return first < kept ? first : 0;
}

void choose_hottest(struct choice *choice, const struct versions *versions, double limit)
{
	const struct event *last_event = NULL;

	for (size_t i = 0; i < versions->all.count; i++) {
		const struct version *version = versions->all.items[i];
		uint64_t total = versions->totals.items[version->event->index].period;

		/* These samples are also counted in the interpreter's own code. */
		if (version->mapping->kind == MAPPING_BYTECODE)
			continue;
		if (version->event != last_event ||
		    percent_of(version->weight.period, total) >= limit)
			array_push(choice, ((struct chosen){version, NULL}));
		last_event = version->event;
	}
}
