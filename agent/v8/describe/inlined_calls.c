#include "agent/v8/describe/inlined_calls.h"
#include "agent/v8/describe/source_maps.h"
#include "agent/v8/engine/script_files.h"

#include <stdio.h>
#include <string.h>

static void clear(struct inlined_calls *all)
{
	for (size_t i = 0; i < all->scopes.count; i++) {
		struct scope *scope = &all->scopes.items[i];

		free(scope->file);
		free(scope->name);
		free(scope->ranges.items);
	}
	all->scopes.count = all->calls.count = all->columns.count = 0;
}

void inlined_calls_deinit(struct inlined_calls *all)
{
	clear(all);
	free(all->scopes.items);
	free(all->calls.items);
	free(all->columns.items);
}

/* Code from a call that cannot be described, such as one into WebAssembly, counts as the call. */
static struct source_position nearest_known(const struct inlined_calls *all,
					    struct source_position source)
{
	const struct scope *scope = &all->scopes.items[source.call];

	return source.call && !scope->name ? scope->site : source;
}

/* The name that V8 would give to the function if it were compiled like the code of `event`. */
static char *name_like(struct heap *heap, const struct v8_event *event,
		       struct definition definition, tagged function, struct script *script)
{
	char *own_name = function_name(heap, function), *name = NULL;
	struct line_and_column start = script_locate(heap, script, function_start(heap, function));
	char *place = script_name(heap, script);
	struct span mark = tier_mark_of(event);

	if (own_name && start.line &&
	    asprintf(&name, "JS:%.*s%s %s:%u:%u", (int)mark.size, (const char *)mark.data, own_name,
		     place ? place : "", start.line, start.column) < 0)
		name = NULL;
	place = to_path(place);
	if (name && definition.lacks_column && !source_maps_cover(place))
		*strrchr(name, ':') = '\0';
	free(own_name);
	free(place);
	return name;
}

bool inlined_calls_read(struct inlined_calls *all, struct heap *heap, const struct v8_event *event,
			struct definition definition, const struct deopt_data *deopt)
{
	tagged outermost = heap_object_of(heap, event->script);

	clear(all);
	for (size_t call = 0; call <= deopt->call_count; call++) {
		struct source_position site = {0};
		tagged function =
			call ? code_inlined_call(heap, deopt, call, outermost, &site) : outermost;

		if ((call && site.call >= call) || !array_try_push(&all->scopes, (struct scope){0}))
			return false;
		struct scope *scope = &all->scopes.items[call];

		scope->site = nearest_known(all, site);
		if (!function_script(heap, function, &scope->script))
			continue;
		scope->start = function_start(heap, function);
		all->lacked_lines |= !scope->script.line_ends;
		if (scope->script.object != all->scopes.items->script.object)
			scope->file = file_of_function(heap, event, function, &scope->script);
		else if (definition.file)
			scope->file = strdup(definition.file);
		if (call)
			scope->name = name_like(heap, event, definition, function, &scope->script);
	}
	return all->scopes.items->script.object;
}

struct jitdump_line inlined_calls_line(struct inlined_calls *all, struct heap *heap,
				       struct position position)
{
	struct source_position source = nearest_known(all, position.source);
	struct scope *scope = &all->scopes.items[source.call];
	struct line_and_column found = {0};
	/* Maglev gives character 0 to code that precedes a function's first statement, such as that
	 * which resumes a generator or fills in a default argument. */
	bool is_known = source.character != NO_CHARACTER && (source.character || !scope->start);

	if (scope->file && is_known)
		found = script_locate(heap, &scope->script, source.character);
	return (struct jitdump_line){position.offset, found.line, found.column,
				     found.line ? scope->file : NULL};
}

/* Adds the range to a call and to all that enclose it. */
static bool add_range(struct inlined_calls *all, uint32_t call, struct jitdump_range range)
{
	for (; call && range.length; call = all->scopes.items[call].site.call) {
		struct scope *scope = &all->scopes.items[call];
		struct jitdump_range *ranges = scope->ranges.items;
		size_t count = scope->ranges.count;

		if (count && ranges[count - 1].offset + ranges[count - 1].length == range.offset)
			ranges[count - 1].length += range.length;
		else if (!array_try_push(&scope->ranges, range))
			return false;
	}
	return true;
}

static bool add_call(struct inlined_calls *all, struct heap *heap, struct scope *scope)
{
	struct jitdump_line site = inlined_calls_line(all, heap, (struct position){0, scope->site});
	struct jitdump_inlined_call call = {
		.name = scope->name,
		.call_file = site.file,
		.call_line = site.line,
		.parent = all->scopes.items[scope->site.call].number,
		.ranges = scope->ranges.items,
		.range_count = scope->ranges.count,
	};

	scope->number = all->calls.count + 1;
	return array_try_push(&all->calls, call) && array_try_push(&all->columns, site.column);
}

bool inlined_calls_describe(struct inlined_calls *all, struct heap *heap,
			    const position_list *positions, struct jitdump_code *code)
{
	for (size_t i = 0; i < positions->count; i++) {
		struct position position = positions->items[i];
		size_t end =
			i + 1 < positions->count ? positions->items[i + 1].offset : code->length;

		if (!add_range(all, nearest_known(all, position.source).call,
			       (struct jitdump_range){position.offset, end - position.offset}))
			return false;
	}
	for (size_t call = 1; call < all->scopes.count; call++) {
		struct scope *scope = &all->scopes.items[call];

		if (scope->ranges.count && !add_call(all, heap, scope))
			return false;
	}
	code->inlined_calls = all->calls.items;
	code->inlined_call_columns = all->columns.items;
	code->inlined_call_count = all->calls.count;
	return true;
}
