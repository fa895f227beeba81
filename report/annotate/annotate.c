#include "report/annotate/annotate.h"

#include <inttypes.h>

#include "base/text.h"
#include "os/file.h"
#include "report/frames/tier.h"
#include "report/profile/filter.h"
#include "report/profile/weight.h"

#define HOT_LINE_PERCENT 0.5
#define RULE_WIDTH 100

struct printer {
	const struct annotate_options *options;
	struct versions versions;
	struct annotator annotator;
	struct output *out;
};

static void format_frame(const struct source_location *source, bool full_paths, struct buffer *out)
{
	text_escape(out, !source->file ? "?" : full_paths ? source->file : path_base(source->file));
	print_line_number(out, source);
}

static void format_source(const struct annotation_line *line, bool full_paths, struct buffer *out)
{
	size_t start = out->size;

	buffer_fill(out, ' ', 2 * min_u64(line->depth, RULE_WIDTH / 4));
	format_frame(&line->source, full_paths, out);
	if (line->source.function) {
		buffer_text(out, " ");
		text_escape(out, line->source.function);
		buffer_text(out, " (inlined)");
	}
	if (*line->text) {
		pad_after(out, start, 18);
		buffer_text(out, "  ");
		text_escape(out, line->text);
	}
}

static void format_instruction(const struct annotation_line *line, struct buffer *out)
{
	buffer_printf(out, *line->operands ? "%-6s %s" : "%s%s", line->mnemonic, line->operands);
	if (line->reference == REFERENCE_MEMORY ||
	    (line->reference != REFERENCE_TARGET && line->referent_name))
		buffer_printf(out, "  # %#" PRIx64, line->referent);
	if (!line->referent_name)
		return;
	buffer_text(out, " <");
	text_escape(out, line->referent_name);
	if (line->referent_is_part)
		buffer_text(out, " [part]");
	if (line->referent_offset)
		buffer_printf(out, "+%#" PRIx64, line->referent_offset);
	buffer_text(out, ">");
}

void annotate_format_line(const struct annotation_line *line,
			  const struct annotate_options *options, struct buffer *out)
{
	if (line->kind == LINE_SOURCE) {
		format_source(line, options->full_paths, out);
		return;
	}
	buffer_printf(out, "  %" PRIx64 ":%s", line->address, line->bytes.size ? "  " : "");
	size_t start = out->size;

	for (size_t i = 0; options->bytes && i < line->bytes.size; i++)
		buffer_printf(out, "%02x ", line->bytes.data[i]);
	if (out->size > start)
		pad_after(out, start, 31);
	if (line->kind == LINE_INSTRUCTION)
		format_instruction(line, out);
	for (size_t i = 0; line->kind == LINE_DATA && i < line->bytes.size; i++)
		buffer_printf(out, "%s0x%02x", i ? "," : ".byte  ", line->bytes.data[i]);
	if (line->starts_part)
		buffer_text(out, "  [start of a part]");
	if (line->is_patched)
		buffer_text(out, "  [patched]");
}

static struct weight event_total(const struct versions *versions, const struct version *version)
{
	return versions->totals.items[version->event->index];
}

double annotate_share(const struct versions *versions, const struct version *version,
		      struct weight weight, enum percent_type type)
{
	struct weight whole = type == PERCENT_LOCAL_PERIOD || type == PERCENT_LOCAL_HITS
				      ? version->weight
				      : event_total(versions, version);

	return type < PERCENT_LOCAL_HITS ? percent_of(weight.period, whole.period)
					 : percent_of(weight.samples, whole.samples);
}

static double share_of(const struct printer *printer, const struct version *version,
		       struct weight weight)
{
	return annotate_share(&printer->versions, version, weight, printer->options->percent_type);
}

static int number_width(const struct annotate_options *options)
{
	return options->period ? 12 : 8;
}

static void start_remark(const struct printer *printer)
{
	buffer_printf(&printer->out->text, "%*s : ", number_width(printer->options), "");
}

static void print_title(const struct printer *printer, const struct version *version)
{
	static const char *const types[] = {"local period", "global period", "local hits",
					    "global hits"};
	const struct annotate_options *options = printer->options;
	struct buffer *out = &printer->out->text;
	const char *title = options->period ? "Period" : options->samples ? "Samples" : "Percent";

	buffer_printf(out, "%*s | Source code & Disassembly of ", number_width(options), title);
	text_escape(out, source_frame_dso(version->frame));
	buffer_text(out, " for ");
	text_escape(out, version->event->name);
	buffer_printf(out, " (%" PRIu64 " samples, percent: %s)\n", version->weight.samples,
		      types[options->percent_type]);
	buffer_fill(out, '-', RULE_WIDTH);
	buffer_text(out, "\n");
}

void annotate_format_identity(const struct versions *versions, struct chosen chosen,
			      struct buffer *out)
{
	const struct version *version = chosen.version;
	const char *maker = source_frame_code_name(version->frame)->kind.maker;

	buffer_printf(out, "%.2f%% of the event, %" PRIu64 " byte%s, %s",
		      percent_of(version->weight.period, event_total(versions, version).period),
		      version->size, plural(version->size),
		      tier_name(source_frame_tier(version->frame)));
	if (maker)
		buffer_printf(out, " (%s)", maker);
	if (chosen.inlined) {
		buffer_text(out, ", holds an inlined copy of ");
		text_escape(out, chosen.inlined);
	}
}

static void print_identity(const struct printer *printer, const struct annotation *annotation,
			   const char *inlined)
{
	const struct version *version = annotation->version;
	struct buffer *out = &printer->out->text;

	start_remark(printer);
	buffer_printf(out, "%016" PRIx64 " <", annotation->address);
	text_escape(out, source_frame_symbol(version->frame));
	buffer_text(out, ">:\n");
	start_remark(printer);
	annotate_format_identity(&printer->versions, (struct chosen){version, inlined}, out);
	buffer_text(out, "\n");
	if (annotation->why_no_code) {
		start_remark(printer);
		buffer_printf(out, "Addresses only: %s.\n", annotation->why_no_code);
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct annotation_line *a = left, *b = right;
	int order = strcmp(a->source.file, b->source.file);

	return order ? order : compare_u64(a->source.line, b->source.line);
}

static int compare_weights(const void *left, const void *right)
{
	const struct annotation_line *a = left, *b = right;
	int order = compare_u64(b->weight.period, a->weight.period);

	return order ? order : compare_places(a, b);
}

static void print_hot_lines(const struct printer *printer, const struct annotation *annotation)
{
	ARRAY(struct annotation_line) hot = {0};
	struct buffer *out = &printer->out->text;
	size_t count = 0;

	for (size_t i = 0; i < annotation->lines.count; i++) {
		if (annotation->lines.items[i].weight.samples &&
		    annotation->lines.items[i].source.file)
			array_push(&hot, annotation->lines.items[i]);
	}
	array_sort(&hot, compare_places);
	for (size_t i = 0; i < hot.count; i++) {
		if (count && !compare_places(&hot.items[count - 1], &hot.items[i]))
			weight_add(&hot.items[count - 1].weight, hot.items[i].weight);
		else
			hot.items[count++] = hot.items[i];
	}
	hot.count = count;
	array_sort(&hot, compare_weights);
	for (size_t i = 0; i < count; i++) {
		if (percent_of(hot.items[i].weight.period, annotation->version->weight.period) <
		    HOT_LINE_PERCENT)
			break;
		buffer_printf(out, "%s%8.2f ", i ? "" : "Hottest source lines:\n",
			      share_of(printer, annotation->version, hot.items[i].weight));
		format_frame(&hot.items[i].source, printer->options->full_paths, out);
		buffer_text(out, "\n");
	}
	free(hot.items);
}

static void print_line(const struct printer *printer, const struct version *version,
		       const struct annotation_line *line)
{
	const struct annotate_options *options = printer->options;
	struct buffer *out = &printer->out->text;

	if (line->kind == LINE_SOURCE && !options->source)
		return;
	if (line->kind == LINE_SOURCE)
		start_remark(printer);
	else if (options->period || options->samples)
		buffer_printf(out, "%*" PRIu64 " : ", number_width(options),
			      options->period ? line->weight.period : line->weight.samples);
	else
		buffer_printf(out, "%8.2f : ", share_of(printer, version, line->weight));
	annotate_format_line(line, options, out);
	buffer_text(out, "\n");
}

static struct error *print_version(struct printer *printer, struct chosen chosen)
{
	const struct version *version = chosen.version;
	AUTO(annotation_deinit) struct annotation annotation = {0};
	struct error *err = NULL;

	annotation_init(&annotation, &printer->annotator, version);
	if (annotation.why_no_code && printer->options->skip_missing)
		return NULL;
	if (printer->options->hot_lines)
		print_hot_lines(printer, &annotation);
	print_title(printer, version);
	print_identity(printer, &annotation, chosen.inlined);
	for (size_t i = 0; !err && i < annotation.lines.count; i++) {
		print_line(printer, version, &annotation.lines.items[i]);
		err = output_flush_if_full(printer->out);
	}
	buffer_text(&printer->out->text, "\n");
	return err;
}

/* Drops the versions below the limit, but always keeps the first. */
static void drop_light(struct choice *choice, const struct versions *versions, double limit)
{
	size_t kept = 1;

	for (size_t i = 1; i < choice->count; i++) {
		const struct version *version = choice->items[i].version;

		if (annotate_share(versions, version, version->weight, PERCENT_GLOBAL_PERIOD) >=
		    limit)
			choice->items[kept++] = choice->items[i];
	}
	choice->count = kept;
}

static struct error *print_versions(struct printer *printer, bool inlines)
{
	const struct annotate_options *options = printer->options;
	struct versions *versions = &printer->versions;
	AUTO(choice_deinit) struct choice choice = {0};
	struct error *err = NULL;

	if (!versions->all.count)
		return error_create("%s: no sample is in a function that has a name; see what "
				    "`jitperf report` shows with the same filters",
				    session_recording(versions->session)->path);
	versions_sort(versions);
	if (options->symbol)
		err = choose_by_name(&choice, versions, options->symbol, inlines);
	else
		choose_hottest(&choice, versions, options->percent_limit);
	if (!err && options->symbol)
		drop_light(&choice, versions, options->percent_limit);
	if (!err && options->show)
		return options->show(
			&(struct annotate_subject){versions, &printer->annotator, &choice},
			options);
	for (size_t i = 0; !err && i < choice.count; i++) {
		err = print_version(printer, choice.items[i]);
		if (!err)
			err = observer_progress(session_observer(versions->session),
						"disassembling", i, choice.count);
	}
	return err;
}

static struct error *take(void *context, const struct sample *sample, struct thread *thread)
{
	struct versions *versions = context;

	if (versions->frames->view == VIEW_PROGRAM)
		versions_add_folded(versions, sample, thread);
	else
		versions_add(versions, sample, thread);
	return NULL;
}

static void pass_over(void *context, const struct sample *sample)
{
	versions_count(context, sample);
}

struct error *annotate_print(struct session *session, const struct stack_options *stacks,
			     const struct annotate_options *options, struct output *out)
{
	AUTO(source_frames_deinit) struct source_frames frames = {0};
	struct printer printer = {
		options, {&frames, session, .only_innermost_calls = !options->symbol}, .out = out};
	struct sample_reader reader = {&printer.versions, take, .on_rejected = pass_over};
	struct error *err =
		annotator_init(&printer.annotator, session, options->syntax, &options->search);

	session_restore_dumps(session);
	if (!err)
		err = source_frames_init(&frames, session, stacks);
	if (!err)
		err = filter_run(session, &frames, &reader);
	if (!err)
		err = print_versions(&printer, stacks->inlines);
	versions_deinit(&printer.versions);
	annotator_deinit(&printer.annotator);
	return err;
}
