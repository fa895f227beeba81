#include "agent/v8/events.h"
#include "agent/common/recorder.h"
#include "agent/v8/code_batch.h"
#include "agent/v8/describe/builtins.h"
#include "agent/v8/describe/dump.h"
#include "agent/v8/describe/interpreter.h"
#include "agent/v8/describe/source_maps.h"
#include "agent/v8/describe/sources.h"
#include "agent/v8/describe/unwinding.h"
#include "agent/v8/vm_events/collections.h"
#include "agent/v8/vm_events/deoptimisations.h"
#include "libjitdump/support/proc.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum {
	MAX_NAME_LENGTH = 1 << 16
};

struct follower {
	struct v8_isolate *isolate;
	unsigned generation;
	bool is_listing, takes_only_optimized_code;
	struct builtins builtins;
	struct code_batch unwritten_builtins; /* empty except while V8 lists the existing code */
	struct handler_run handlers[2];	      /* in the binary, and in its copy */
	struct unwinding unwinding;
	struct source_maps source_maps;
	struct sources sources;
	struct collections collections;
	struct deoptimisations deoptimisations;
};

static _Thread_local struct follower *this_follower;

/* Whether struct v8_event is what this V8 sends. */
static _Atomic enum {
	LAYOUT_UNCHECKED,
	LAYOUT_PROVED,
	LAYOUT_WRONG
} layout;

/* ---- Checking the layout ---- */

struct address_search {
	uintptr_t address;
	bool is_readable;
};

static void note_if_readable(const struct jd_mapping *mapping, void *context)
{
	struct address_search *search = context;

	if (search->address >= mapping->start && search->address < mapping->end)
		search->is_readable = mapping->is_readable;
}

/* True also if the mappings cannot be listed. */
static bool may_be_readable(const void *address)
{
	struct address_search search = {(uintptr_t)address, false};

	return jd_for_each_mapping(note_if_readable, &search) || search.is_readable;
}

/* The first event announces existing code that has no script, such as a builtin. The isolate is its
 * last field, so a field that was added or removed shows there. */
static bool fits_layout(const struct v8_event *event, const struct v8_isolate *isolate)
{
	return event->type == V8_CODE_ADDED && event->isolate == isolate &&
	       event->code_type <= V8_WASM_CODE && event->length <= INT32_MAX &&
	       (uintptr_t)event->start > event->length && v8_is_empty(event->script) &&
	       event->name.length && event->name.length <= MAX_NAME_LENGTH &&
	       may_be_readable(event->name.text) &&
	       memchr(event->name.text, ':', event->name.length);
}

/* ---- Writing ---- */

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* A regular expression is named by its source, which may hold anything. */
static char *copy_name(const struct v8_event *event)
{
	char *name = malloc(event->name.length + 1);

	if (!name)
		return NULL;
	memcpy(name, event->name.text, event->name.length);
	for (size_t i = 0; i < event->name.length; i++)
		if ((unsigned char)name[i] < ' ')
			name[i] = ' ';
	name[event->name.length] = '\0';
	return name;
}

/* A record of the interpreter must follow the code that it describes. */
static int add_builtin(struct follower *follower, struct jitdump_writer *writer,
		       const struct jitdump_code *code, struct handler_run *run)
{
	struct code_batch *batch = &follower->unwritten_builtins;
	bool is_handler = starts_with(code->name, "BytecodeHandler:");
	bool has_records = is_handler ? !interpreter_continues_run(run, code)
				      : interpreter_has_records_for(code);
	int error = code_batch_add(batch, code);

	if (has_records || !follower->is_listing || code_batch_is_full(batch)) {
		int unwritten = code_batch_write(batch, writer);

		error = error ? error : unwritten;
	}
	if (error)
		return error;
	return is_handler ? interpreter_add_handler(writer, run, code)
			  : interpreter_write_builtin(writer, code);
}

static int write_builtin(struct follower *follower, struct jitdump_code *code)
{
	const uint8_t *starts[] = {code->start, builtins_copy_of(&follower->builtins, code->start)};
	int error = 0;

	for (size_t i = 0; i < COUNT_OF(starts) && starts[i] && !error; i++) {
		if (!builtins_claim(&follower->builtins, starts[i]))
			continue;
		if (!code->bytes)
			unwinding_describe(&follower->unwinding, TIER_NONE, code);
		code->bytes = starts[0];
		code->start = starts[i];
		struct jitdump_writer *writer = dump_acquire(follower->generation);

		error = add_builtin(follower, writer, code, &follower->handlers[i]);
		dump_release();
	}
	return error;
}

static int add_code(struct follower *follower, const struct v8_event *event, const char *name,
		    struct definition definition)
{
	struct jitdump_code code = {
		.size = sizeof(code), .name = name, .start = event->start, .length = event->length};
	enum tier tier = tier_of(event);

	sources_describe(&follower->sources, event, definition, &code);
	/* V8 also reports a builtin under the name of a function that it implements. */
	if (!event->length || (tier <= TIER_INTERPRETED && !v8_is_empty(event->script) &&
			       builtins_is_claimed(&follower->builtins, event->start)))
		return 0;
	if (starts_with(name, "Builtin:") || starts_with(name, "BytecodeHandler:"))
		return write_builtin(follower, &code);
	unwinding_describe(&follower->unwinding, tier, &code);
	int error = jitdump_write_code(dump_acquire(follower->generation), &code);

	dump_release();
	return error;
}

static int add_bytecode(struct follower *follower, const struct v8_event *event, const char *name,
			struct definition definition)
{
	const line_list *lines = sources_of_bytecode(&follower->sources, event, definition);
	int error = interpreter_write_bytecode(dump_acquire(follower->generation), event, name,
					       definition.file, lines);

	dump_release();
	return error;
}

static int add(struct follower *follower, const struct v8_event *event)
{
	struct definition definition = definition_of(event);
	char *name = copy_name(event);
	int error = -ENOMEM;

	source_maps_note(&follower->source_maps, follower->generation, event, definition.file);
	if (name && definition.lacks_column && source_maps_cover(definition.file))
		sources_add_column(event, definition, &name);
	if (name && event->code_type == V8_BYTECODE)
		error = add_bytecode(follower, event, name, definition);
	else if (name)
		error = add_code(follower, event, name, definition);
	free(name);
	free(definition.file);
	return error;
}

/* The collector's threads report moves. Code may move before V8 has announced it. */
static int move(const struct v8_event *event)
{
	struct jitdump_writer *writer = dump_acquire(dump_generation());
	int error = event->code_type == V8_BYTECODE
			    ? interpreter_move_bytecode(writer, event)
			    : jitdump_move_code(writer, event->start, event->new_start);

	dump_release();
	return error == -ENOENT ? 0 : error;
}

static bool is_unwanted(const struct follower *follower, const struct v8_event *event)
{
	return follower->takes_only_optimized_code &&
	       (event->type != V8_CODE_ADDED || tier_of(event) < TIER_MAGLEV);
}

static void handle_event(const struct v8_event *event)
{
	struct follower *follower = this_follower;

	if (layout == LAYOUT_UNCHECKED && follower)
		layout = fits_layout(event, follower->isolate) ? LAYOUT_PROVED : LAYOUT_WRONG;
	if (layout != LAYOUT_PROVED)
		return;
	if (event->type == V8_CODE_MOVED)
		dump_check(move(event));
	else if (!follower || follower->isolate != event->isolate || is_unwanted(follower, event))
		return;
	else if (event->type == V8_CODE_ADDED)
		dump_check(add(follower, event));
	else if (event->type >= V8_POSITION && event->type <= V8_POSITIONS_END)
		sources_record(&follower->sources, event);
}

/* ---- Starting and stopping ---- */

static void stop_following(void)
{
	struct follower *follower = this_follower;

	v8.set_event_handler(follower->isolate, V8_NEW_CODE, NULL);
	this_follower = NULL;
	collections_deinit(&follower->collections);
	deoptimisations_deinit(&follower->deoptimisations);
	builtins_deinit(&follower->builtins);
	code_batch_deinit(&follower->unwritten_builtins);
	unwinding_deinit(&follower->unwinding);
	source_maps_deinit(&follower->source_maps);
	sources_deinit(&follower->sources);
	free(follower);
}

static void list_existing_code(struct follower *follower)
{
	follower->is_listing = true;
	v8.set_event_handler(follower->isolate, V8_EXISTING_CODE_TOO, handle_event);
	follower->is_listing = false;
	dump_check(code_batch_write(&follower->unwritten_builtins,
				    dump_acquire(follower->generation)));
	dump_release();
	code_batch_deinit(&follower->unwritten_builtins);
	for (size_t i = 0; i < COUNT_OF(follower->handlers); i++) {
		dump_check(interpreter_end_handlers(dump_acquire(follower->generation),
						    &follower->handlers[i]));
		dump_release();
	}
	/* V8 indexes a script's lines when it first lists one of its functions, which may be after
	 * code that has inlined such a function. */
	if (follower->sources.calls.lacked_lines) {
		follower->takes_only_optimized_code = true;
		v8.set_event_handler(follower->isolate, V8_EXISTING_CODE_TOO, handle_event);
		follower->takes_only_optimized_code = false;
	}
}

static void start_following(struct v8_isolate *isolate, unsigned generation)
{
	struct follower *follower = calloc(1, sizeof(*follower));

	if (!follower) {
		dump_check(-ENOMEM);
		return;
	}
	follower->isolate = isolate;
	follower->generation = generation;
	builtins_init(&follower->builtins, isolate, generation);
	unwinding_init(&follower->unwinding);
	collections_init(&follower->collections, isolate, generation);
	deoptimisations_init(&follower->deoptimisations, isolate);
	this_follower = follower;
	list_existing_code(follower);
	if (layout == LAYOUT_WRONG) {
		agent_say_once("the dump will be empty, because the code events of V8 %s have an "
			       "unknown layout; use --perf-prof, or a newer jitperf",
			       v8.version());
		stop_following();
		return;
	}
	/* V8 lists only the optimised code that a function points to. That leaves out code for
	 * on-stack replacement, and the code of a closure that has no instance just now. So all
	 * code is deoptimised, to be compiled and reported again. This follows the listing, because
	 * deoptimised code is not listed but may stay on the stack. */
	v8.deoptimize_all(isolate);
	if (!v8.has_scripts)
		agent_say_once("functions will have no source lines, because V8 %s lacks the calls "
			       "that give them",
			       v8.version());
}

void events_follow(struct v8_isolate *isolate, unsigned generation)
{
	if (this_follower && this_follower->generation != generation)
		stop_following();
	if (!this_follower && generation && layout != LAYOUT_WRONG)
		start_following(isolate, generation);
}
