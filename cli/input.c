#include "cli/input.h"

#include "report/header.h"

static struct session_options source = {.input = "perf.data", .observer = &terminal_observer};
static struct stack_options stacks = {.inlines = true};
static int unwinder;
static bool force, header, header_only;

static struct error *parse_max_stack(const char *text)
{
	struct error *err = parse_count(text, &stacks.max_depth);

	return err || stacks.max_depth ? err : error_create("a stack has at least one frame");
}

const struct option input_options[] = {
	{"input", "the recording (default: perf.data)", 'i', "FILE", .text = &source.input},
	{"jit-dir", "also look for jit-PID.dump files here", 0, "DIR", .text = &source.jit_folder},
	{"force", "read files whoever owns them (always so)", 'f', .flag = &force},
	{0},
};

const struct option view_options[] = {
	{"inline", "show inlined calls as frames (default)", .flag = &stacks.inlines},
	{"max-stack", "keep a stack's innermost N frames (default: 127)", 0, "N",
	 .parse = parse_max_stack},
	{"unwinder", "what unwinds copied stacks (default: builtin)", 0, "builtin|libunwind",
	 .choice = &unwinder},
	{"header", "print the recording's header first", .flag = &header},
	{"header-only", "print the header and nothing else", .flag = &header_only},
	{0},
};

struct error *input_open(struct session **session)
{
	return session_create(&source, session);
}

struct error *input_view(struct error *(*view)(struct session *session,
					       const struct stack_options *stacks))
{
	struct session *session;
	struct error *err = input_open(&session);

	if (err)
		return err;
	stacks.unwinder = unwinder ? UNWINDER_LIBUNWIND : UNWINDER_BUILTIN;
	if (input_header_wanted())
		header_print(session_recording(session), &terminal_output()->text);
	if (!header_only)
		err = view(session, &stacks);
	session_destroy(session);
	return err;
}

bool input_header_wanted(void)
{
	return header || header_only;
}
