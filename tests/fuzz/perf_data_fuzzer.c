/* The input is a byte that picks the command, one for the form and the options, and these files: a
 * recording or an archive, a dump, a text map, data.0 for a recording in a folder, and a side file.
 */
#include <fcntl.h>
#include <unistd.h>

#include "check/profile/explain.h"
#include "inject/inject.h"
#include "perfdata/read/hybrid.h"
#include "report/annotate/annotate.h"
#include "report/c2c/c2c.h"
#include "report/diff/diff.h"
#include "report/export/export.h"
#include "report/header/header.h"
#include "report/histogram/report.h"
#include "report/jit/report.h"
#include "report/modes/mode.h"
#include "report/raw/raw.h"
#include "report/raw/stats.h"
#include "report/script/script.h"
#include "report/summary/summary.h"
#include "session/archive/extract.h"
#include "session/pack.h"
#include "tests/fuzz/harness.h"

enum {
	AS_FOLDER = 1 << 0,
	AS_STREAM = 1 << 1,
	/* Each command gives its own meaning to the rest. */
	OPTION_A = 1 << 2,
	OPTION_B = 1 << 3,
	OPTION_C = 1 << 4,
	OPTION_D = 1 << 5,
	OPTION_E = 1 << 6,
};

#define PIPE_CAPACITY (1 << 20)

/* With an empty symfs, what is found does not depend on this machine's binaries. */
static struct session_options sources = {
	.jit_folder = ".", .observer = &fuzz_observer, .search.symfs = "."};

static void pipe_to_standard_input(struct span bytes)
{
	int ends[2];

	assert(!pipe2(ends, O_NONBLOCK) && bytes.size <= PIPE_CAPACITY);
	if ((size_t)fcntl(ends[1], F_GETPIPE_SZ) < bytes.size)
		fcntl(ends[1], F_SETPIPE_SZ, (int)bytes.size);
	assert(write(ends[1], bytes.data, bytes.size) == (ssize_t)bytes.size);
	assert(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO && !close(ends[0]) && !close(ends[1]));
}

/* Gives the path of the recording. */
static const char *lay_out(struct span input, unsigned choice)
{
	struct span recording = fuzz_next_file(&input);

	fuzz_write_file(DUMP_NAME, fuzz_next_file(&input));
	fuzz_write_file(TEXT_MAP_NAME, fuzz_next_file(&input));
	struct span rest = fuzz_next_file(&input);

	if (input.size)
		fuzz_write_file(SIDE_FILE_NAME, input);
	if (choice & AS_STREAM) {
		pipe_to_standard_input(recording);
		return "-";
	}
	if (choice & AS_FOLDER) {
		assert(!mkdir("perf.data", 0700));
		fuzz_write_file("perf.data/data.0", rest);
	}
	fuzz_write_file(choice & AS_FOLDER ? "perf.data/data" : "perf.data", recording);
	return "perf.data";
}

/* Under ASan, making room for stacks of the usual depth takes longer than all the rest. */
static struct stack_options stacks_in(enum view view)
{
	return (struct stack_options){.max_depth = 32, .inlines = true, .view = view};
}

static struct error *decode_trace(struct session *session, const char *letters)
{
	struct intel_pt_options options;

	assert(!intel_pt_options_parse(letters, &options));
	return session_decode_intel_pt(session, &options);
}

static struct error *run_script(struct session *session, unsigned choice, struct output *out)
{
	struct stack_options stacks = stacks_in(VIEW_MACHINE);
	struct script_options options = {.hide_stacks = choice & OPTION_A};

	assert(!script_fields_parse(&options.fields,
				    choice & OPTION_B ? "+srcline,+brstacksym" : "+pid"));
	assert(!script_fields_parse(&options.fields, choice & OPTION_C ? "+flags,+insn" : "+tid"));
	struct error *err = decode_trace(session, "i50igbepwxo");

	return err ? err : script_print(session, &stacks, &options, out);
}

static struct error *run_report(struct session *session, unsigned choice, struct output *out)
{
	struct stack_options stacks = stacks_in(VIEW_MACHINE);
	struct report_options options = {
		.rows = {.order = {{choice & OPTION_A ? &tid_key : &comm_key, &dso_key,
				    choice & OPTION_B ? &srcline_key : &symbol_key},
				   3},
			 .children = choice & OPTION_C,
			 .paths = true,
			 .callers_first = choice & OPTION_D},
		.graph.style = choice & OPTION_E ? GRAPH_FOLDED : GRAPH_TREE,
		.headings = true,
	};
	struct error *err = decode_trace(session, ITRACE_FOR_PROFILES);

	hybrid_join_events(session_recording(session), NULL);
	return err ? err : report_print(session, &stacks, &options, out, NULL);
}

static struct error *run_waits(struct session *session, unsigned choice, struct output *out)
{
	struct stack_options stacks = stacks_in(VIEW_PROGRAM);
	struct measure_options measure = {choice & OPTION_A ? MEASURE_WAIT : MEASURE_WALL,
					  .keeps_idle_threads = choice & OPTION_B};
	struct error *err = session_measure(session, &measure);

	return err ? err : summary_print(session, &stacks, &out->text);
}

static struct error *run_hardware(struct session *session, unsigned choice, struct output *out)
{
	struct stack_options stacks = stacks_in(VIEW_MACHINE);
	struct c2c_options c2c = {.coalescing = BY_TID | BY_INSTRUCTION,
				  .source_lines = true,
				  .nodes = choice & OPTION_C ? NODES_WITH_SHARES : NODES_WITH_CPUS};
	const struct report_mode *mode = choice & OPTION_B ? &memory_mode : &branch_mode;
	struct report_options options = {.headings = true};

	if (choice & OPTION_A)
		return c2c_print(session, &stacks, &c2c, out);
	assert(!mode_parse_keys(mode, "+tid", &options.rows.order));
	return mode_print(mode, session, &stacks, &options, out);
}

static struct error *run_stats(struct session *session, unsigned choice, struct output *out)
{
	header_print(session_recording(session), &out->text);
	return choice & OPTION_A ? raw_print(session, out) : stats_print(session, &out->text);
}

static struct error *run_code(struct session *session, unsigned choice, struct output *out)
{
	struct stack_options stacks = stacks_in(VIEW_MACHINE);
	struct annotate_options options = {.source = true, .hot_lines = choice & OPTION_B};

	return choice & OPTION_A
		       ? annotate_print(session, &stacks, &options, out)
		       : jit_report_print(session, &stacks, &(struct report_options){0}, out);
}

static struct error *read_injected(unsigned choice, struct output *out)
{
	struct session_options options = {"injected.data", .observer = &fuzz_observer};
	struct session *session;
	struct error *err = session_create(&options, &session);

	if (err)
		return err;
	err = choice & OPTION_D ? run_code(session, 0, out) : run_script(session, OPTION_B, out);
	session_destroy(session);
	return err;
}

static struct error *run_inject(struct session *session, unsigned choice, struct output *out)
{
	struct inject_options options = {
		.output = choice & OPTION_A ? "injected.data" : "/dev/null",
		.dso_folder = "dsos",
		.layout = choice & OPTION_B ? LAYOUT_ADJACENT : LAYOUT_ALIASES,
		.jit = true,
		.convert_callchain = (choice & OPTION_B) && (choice & OPTION_C),
		.build_ids = choice & OPTION_C,
		.form = {.compression = !!(choice & OPTION_D), .compatible = choice & OPTION_E},
	};
	struct inject_summary summary = {0};
	struct error *err = inject_run(session, &options, &summary);

	return err || !(choice & OPTION_A) ? err : read_injected(choice, out);
}

static struct error *run_export(struct session *session, unsigned choice, struct output *out)
{
#define FORMAT_ADDRESS(name) &name##_format,
	static const struct export_format *const formats[] = {EXPORT_FORMATS(FORMAT_ADDRESS)};
	struct stack_options stacks = stacks_in(choice & OPTION_A ? VIEW_PROGRAM : VIEW_MACHINE);
	struct export_options options = {formats[choice / OPTION_B % 8 % COUNT_OF(formats)],
					 "exported", .source_text = true};
	struct error *err =
		session_measure(session, &(struct measure_options){.measure = MEASURE_USUAL});

	(void)out;
	return err ? err : export_run(session, &stacks, &options);
}

static struct error *run_check(struct session *session, unsigned choice, struct output *out)
{
	struct stack_options stacks = stacks_in(choice & OPTION_A ? VIEW_PROGRAM : VIEW_MACHINE);
	AUTO(diagnosis_deinit) struct diagnosis diagnosis = {0};
	struct error *err = diagnosis_init(&diagnosis, session, &stacks);

	if (!err) {
		explain_as_text(&diagnosis, SIZE_MAX, &out->text);
		explain_as_json(&diagnosis, &out->text);
	}
	return err;
}

static struct error *run_archive(struct session *session, unsigned choice, struct output *out)
{
	struct pack_options options = {"packed.tar", .all = choice & OPTION_B};

	(void)out;
	return choice & OPTION_A ? archive_pack(session, &options, &(struct pack_summary){0})
				 : extract_jit_files(session_recording(session), "extracted",
						     &fuzz_observer, &(struct extract_summary){0});
}

/* Compares the recording with itself. */
static struct error *run_diff(struct session *session, unsigned choice, struct output *out)
{
	struct stack_options stacks = stacks_in(VIEW_PROGRAM);
	struct diff_options options = {
		.html = choice & OPTION_A, .order = {{&function_key}, 1}, .headings = true};
	struct session *sessions[SIDE_COUNT] = {session};
	struct error *err = session_create(&sources, &sessions[AFTER]);

	if (err)
		return err;
	err = diff_write(sessions, &stacks, &options, &out->text);
	session_destroy(sessions[AFTER]);
	return err;
}

void fuzz(struct span input)
{
	static struct error *(*const commands[])(struct session *, unsigned, struct output *) = {
		run_script, run_report, run_stats, run_inject,	run_hardware, run_waits,
		run_export, run_check,	run_code,  run_archive, run_diff};

	if (input.size < 2)
		return;
	unsigned choice = input.data[1];

	sources.input = lay_out((struct span){input.data + 2, input.size - 2}, choice);
	struct output out = fuzz_output();
	struct session *session;
	struct error *err = session_create(&sources, &session);

	if (!err) {
		err = commands[input.data[0] % COUNT_OF(commands)](session, choice, &out);
		session_destroy(session);
	}
	error_destroy(err);
	buffer_deinit(&out.text);
}
