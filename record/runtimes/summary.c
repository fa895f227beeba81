#include "record/runtimes/summary.h"

#include <fnmatch.h>
#include <stdio.h>

#include "os/file.h"
#include "record/dumps/agents.h"
#include "runtimes/setup/executable.h"

#define LARGEST_PID (4 << 20)
#define MOST_TEXTS 100000
#define LONGEST_TEXT 1024

/* A group of processes with the same result. */
struct outcome {
	const struct runtime *runtime; /* NULL for an unknown one */
	const char *reason;	       /* why they have no names; NULL if they have */
	const char *note;	       /* what set-up logged, with its own remedy; or NULL */
	const char *path;	       /* the program of the group's first process */
	pid_t pid;
	size_t count;
};

void runtime_summary_deinit(struct runtime_summary *summary)
{
	table_deinit(&summary->notes);
	table_deinit(&summary->claims);
	interner_deinit(&summary->texts);
	interner_deinit(&summary->outcome_keys);
	free(summary->outcomes.items);
	free(summary->privileged.items);
}

const struct runtime *runtime_named(const char *name)
{
	for (size_t i = 0; i < runtime_count; i++) {
		if (!strcmp(known_runtimes[i]->name, name))
			return known_runtimes[i];
	}
	return NULL;
}

/* Any user can write to root's log, so what is kept of it is bounded. */
static void take_line(struct runtime_summary *summary, uint64_t pid, const char *kind,
		      const char *text)
{
	if (!pid || pid > LARGEST_PID || summary->texts.table.count > MOST_TEXTS)
		return;
	if (!strcmp(kind, SETUP_LOG_CLAIM) && runtime_named(text)) {
		table_put(&summary->claims, pid, 0, (void *)runtime_named(text));
		return;
	}
	const char *earlier = table_get(&summary->notes, pid, 0);
	struct interned *known = intern(&summary->texts, text, strnlen(text, LONGEST_TEXT));

	/* Keeps the first note, which is the nearest to the cause. */
	if (!strcmp(kind, SETUP_LOG_NOTE) && (!earlier || !*earlier))
		table_put(&summary->notes, pid, 0, known->key);
	if (!strcmp(kind, SETUP_LOG_PRIVILEGED) && !known->value) {
		known->value = known;
		array_push(&summary->privileged, known->key);
	}
}

void runtime_summary_read_log(struct runtime_summary *summary, struct recorder_dir *dir)
{
	AUTO(buffer_deinit) struct buffer lines = {0};

	recorder_dir_read_log(dir, &lines);
	buffer_string(&lines, "");
	for (char *rest = (char *)lines.data, *line; (line = strsep(&rest, "\n"));) {
		uint64_t pid = strtoul(strsep(&line, " "), NULL, 10);
		const char *kind = strsep(&line, " ");

		if (line)
			take_line(summary, pid, kind, line);
	}
}

/* A table cannot delete an entry, so a claim that was taken is made to point to the summary. */
const struct runtime *runtime_summary_take_claim(struct runtime_summary *summary, pid_t inner_pid)
{
	const void *runtime = table_get(&summary->claims, inner_pid, 0);

	if (!runtime || runtime == summary)
		return NULL;
	table_probe(&summary->claims, inner_pid, 0)->value = summary;
	return runtime;
}

const char *runtime_summary_take_note(struct runtime_summary *summary, pid_t inner_pid)
{
	const char *note = table_get(&summary->notes, inner_pid, 0);

	if (!note || !*note)
		return NULL;
	table_put(&summary->notes, inner_pid, 0, (void *)"");
	return note;
}

void runtime_summary_note_mapping(struct runtime_summary *summary, struct running_program *program,
				  const char *path)
{
	const struct runtime *runtime = runtime_of_file(path);
	const char *name = path_base(path);

	/* A forked child counts once it loads a runtime of its own, as PostgreSQL's do. */
	program->is_counted |= runtime && runtime->setup && !program->runtime && program->has_setup;
	/* An embedded runtime is loaded after its host, so the later one wins. An emulator's guest
	 * does not. */
	if (runtime && !program->has_agent && !(program->runtime && program->runtime->block_finder))
		program->runtime = runtime;
	if (!program->is_counted)
		return;
	if (!program->path && *path == '/')
		program->path = intern_string(&summary->texts, path);
	program->has_agent |= program->runtime && program->runtime->agent &&
			      !strcmp(name, program->runtime->agent);
	program->has_setup |= !strcmp(name, SETUP_LIBRARY);
	program->generates_code |= !strcmp(path, "//anon");
	program->has_jit_on |= program->runtime && program->runtime->code_memory &&
			       !fnmatch(program->runtime->code_memory, path, 0);
}

void runtime_summary_note_reading(struct runtime_summary *summary, struct running_program *program,
				  const struct runtime *runtime, const char *failure)
{
	if (runtime && !program->runtime)
		program->runtime = runtime;
	program->has_read_frames = !*failure;
	if (*failure)
		program->unread = intern_string(&summary->texts, failure);
}

/* Why this program does not get the set-up library, or NULL if its file shows no reason. */
static const char *why_not_preloaded(const char *path)
{
	switch (path ? executable_kind(path) : EXECUTABLE_MISSING) {
	case EXECUTABLE_STATIC:
		return "is static or written in Go";
	case EXECUTABLE_FOREIGN:
		return "is for another processor or word size";
	case EXECUTABLE_OTHER_LIBC:
		return "does not use glibc 2.34 or later";
	case EXECUTABLE_LOADER:
		return "is the dynamic loader, run by hand";
	case EXECUTABLE_PRIVILEGED:
		return "is set-user-ID or has capabilities";
	case EXECUTABLE_UNREADABLE:
		return "cannot be read";
	default:
		return NULL;
	}
}

/* Allocated. */
static char *why_without_setup(const struct runtime_summary *summary,
			       const struct running_program *program)
{
	const char *own = why_not_preloaded(program->path),
		   *above = why_not_preloaded(program->blocker);
	bool has_option = above && !summary->options->follows_static &&
			  executable_kind(program->blocker) == EXECUTABLE_STATIC;

	if (own)
		return format_string("it %s", own);
	if (above)
		return format_string("it runs below %s, which %s%s", program->blocker, above,
				     has_option ? ", and --follow-static was not given" : "");
	return format_string("its sandbox hides the recorder's folder or filters system calls, or "
			     "its start was not seen");
}

static const char *why_unnamed(struct runtime_summary *summary,
			       const struct running_program *program)
{
	const struct runtime *runtime = program->runtime;

	if (runtime && runtime->frame_reader)
		return "--no-runtime-setup was given";
	if (runtime && runtime->block_finder)
		return "it ended before its code was read, or jitperf may not read its memory";
	if (runtime && !runtime->setup)
		return "jitperf knows no safe way to turn its dump on";
	if (program->lineage == LINEAGE_ATTACHED)
		return "its parent was already running, and so could not set it up";
	if (summary->disabled_reason)
		return summary->disabled_reason;
	if (runtime && program->has_setup)
		return runtime->setup->unmet;
	AUTO_FREE char *reason = why_without_setup(summary, program);

	return intern_string(&summary->texts, reason);
}

static void add_outcome(struct runtime_summary *summary, struct outcome outcome)
{
	const void *key[] = {outcome.runtime, outcome.reason, outcome.note};
	struct interned *known = intern(&summary->outcome_keys, key, sizeof(key));

	if (!known->value) {
		known->value = arena_copy(&summary->outcome_keys.arena, &outcome, sizeof(outcome));
		array_push(&summary->outcomes, known->value);
	}
	((struct outcome *)known->value)->count++;
}

void runtime_summary_count(struct runtime_summary *summary, struct running_program *program,
			   pid_t pid, pid_t inner_pid)
{
	if (!program->is_counted)
		return;
	/* A shell that ran first in this process must not take the runtime's note. */
	const char *note = program->runtime ? runtime_summary_take_note(summary, inner_pid) : NULL;
	struct outcome outcome = {program->runtime, .path = program->path ? program->path : "?",
				  .pid = pid};

	program->is_counted = false;
	if (!program->runtime &&
	    (program->has_dump || program->has_setup || !program->generates_code))
		return;
	/* An agent that wrote no dump and logged nothing has seen no code, as in `node
	 * --version`. */
	bool is_set_up = program->has_agent || (program->has_setup && program->runtime &&
						program->runtime->loads_agent_late);

	if (!program->has_dump && is_set_up && !note)
		return;
	if (!program->has_dump && program->runtime && program->runtime->code_memory &&
	    !program->has_jit_on && !note)
		return;
	outcome.note = note;
	if (program->runtime && program->runtime->frame_reader && summary->options->set_up) {
		/* Nothing is known of a process that had no sample with a stack. */
		if (!program->has_dump && !program->has_read_frames && !program->unread)
			return;
		outcome.reason = outcome.note =
			program->has_dump || program->has_read_frames ? NULL : program->unread;
	} else if (!program->has_dump) {
		outcome.reason = note ? note : why_unnamed(summary, program);
	}
	add_outcome(summary, outcome);
}

static void say_named(const struct runtime_summary *summary, const struct runtime *runtime)
{
	size_t count = 0;

	for (size_t i = 0; i < summary->outcomes.count; i++) {
		const struct outcome *outcome = summary->outcomes.items[i];

		count += outcome->runtime == runtime && !outcome->reason ? outcome->count : 0;
	}
	if (!count)
		return;
	runtimes_say(summary->options->say, "%s: names for %zu process%s", runtime->name, count,
		     count == 1 ? "" : "es");
	if (runtime->setup && !summary->disabled_reason)
		runtimes_say(summary->options->say_verbosely,
			     "%s: unless its own settings give a dump, %s", runtime->name,
			     runtime->setup->summary);
}

static void warn_of(const struct runtime_summary *summary, const struct outcome *outcome)
{
	const struct runtime *runtime = outcome->runtime;
	const char *name = runtime ? runtime->name : "generated code";
	char more[sizeof(" and 18446744073709551615 more")] = "";

	if (outcome->count > 1)
		snprintf(more, sizeof(more), " and %zu more", outcome->count - 1);
	AUTO_FREE char *advice = runtime ? agent_advice(runtime) : NULL;
	AUTO_FREE char *who = format_string("process %d (%s)%s", outcome->pid, outcome->path, more);

	if (outcome->reason && outcome->note)
		observer_warn(summary->options->observer, "%s: no names for %s: %s", name, who,
			      outcome->note);
	else if (outcome->reason)
		observer_warn(summary->options->observer,
			      "%s: no names for %s: %s; to get them, %s", name, who,
			      outcome->reason, runtime ? advice : "turn on its jitdump output");
	else if (outcome->note)
		observer_warn(summary->options->observer, "%s: %s: %s", name, who, outcome->note);
}

void runtime_summary_print(const struct runtime_summary *summary)
{
	for (size_t i = 0; i < runtime_count; i++)
		say_named(summary, known_runtimes[i]);
	for (size_t i = 0; i < summary->outcomes.count; i++)
		warn_of(summary, summary->outcomes.items[i]);
	for (size_t i = 0; i < summary->privileged.count; i++)
		observer_warn(summary->options->observer,
			      "%s is set-user-ID or has capabilities, so neither it nor what it "
			      "starts has samples or names; run jitperf itself with those rights",
			      summary->privileged.items[i]);
}
