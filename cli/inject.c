#include "inject/inject.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/signals.h"

static struct inject_options settings;
static int layout;
static bool jit;

static const struct option options[] = {
	{"jit", "merge the JIT dumps into the recording", 'j', .flag = &jit},
	{"output", "the recording to write", 'o', "FILE", .text = &settings.output},
	{"all", "write a DSO for every function, needed or not", .flag = &settings.all},
	{"layout", "where unwind tables are mapped (default: auto)", 0, "auto|adjacent|distant",
	 .choice = &layout},
	{"dso-dir", "where DSOs go (default: beside each dump)", 0, "DIR",
	 .text = &settings.dso_folder},
	{0},
};

static struct error *check(void)
{
	if (!jit)
		return error_create("--jit is needed");
	if (!settings.output || !strcmp(settings.output, "-"))
		return error_create("-o needs to name the file to write");
	return NULL;
}

static void say_summary(const struct inject_summary *summary)
{
	AUTO(buffer_deinit) struct buffer line = {0};

	buffer_printf(&line, "wrote %s and %zu DSO%s", settings.output, summary->written,
		      plural(summary->written));
	if (summary->distant)
		buffer_printf(&line, " (%zu with distant unwind tables)", summary->distant);
	buffer_printf(&line, " from %zu dump%s; skipped %zu function%s that no sample needs",
		      summary->dumps, plural(summary->dumps), summary->skipped,
		      plural(summary->skipped));
	if (summary->unread_dumps)
		buffer_printf(&line, " and %zu unreadable dump%s", summary->unread_dumps,
			      plural(summary->unread_dumps));
	terminal_say("%.*s", (int)line.size, (const char *)line.data);
}

static struct error *run(void)
{
	static const enum inject_layout layouts[] = {LAYOUT_AUTO, LAYOUT_ADJACENT, LAYOUT_DISTANT};
	struct inject_summary summary = {0};
	struct session *session;
	struct error *err = input_open(&session);

	if (err)
		return err;
	settings.layout = layouts[layout];
	signals_defer_cancellation();
	err = inject_jit(session, &settings, &summary);
	session_destroy(session);
	if (!err && !verbosity.quiet)
		say_summary(&summary);
	return err;
}

const struct command inject_command = {
	.name = "inject",
	.summary = "Write a recording and DSOs that let stock perf see JIT code",
	.synopsis = "--jit [-i FILE] -o FILE [OPTIONS]",
	.options.tables =
		(const struct option *const[]){options, input_options, general_options, NULL},
	.options.lacking = " -b --build-ids -s --sched-stat --buildid-all --guest-data"
			   " --guestmount --ignore-vmlinux --itrace --known-build-ids"
			   " --strip --vm-time-correlation ",
	.check = check,
	.run = run,
};
