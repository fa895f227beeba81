#include "check/profile/explain.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/output/json.h"
#include "runtimes/descriptor/runtime.h"

#define LARGEST_COPY 65528
#define LEAST_ADVISED_COPY 32768

struct method_count {
	const char *key, *title;
	uint64_t count;
};

#define METHOD_COUNT 5

static void list_unwind_methods(const struct totals *totals,
				struct method_count methods[METHOD_COUNT])
{
	const uint64_t *unwound = totals->unwound;

	methods[0] = (struct method_count){"cfi", "unwinding tables", unwound[FRAME_BY_CFI]};
	methods[1] = (struct method_count){"code", "rules from the code", unwound[FRAME_BY_CODE]};
	methods[2] =
		(struct method_count){"frame_pointer", "frame pointers", unwound[FRAME_BY_POINTER]};
	methods[3] = (struct method_count){"signal", "signal frames", unwound[FRAME_BY_SIGNAL]};
	methods[4] = (struct method_count){
		"recorded", totals->has_converted ? "the converted chain" : "the kernel's chain",
		totals->recorded};
}

static bool is_made_by_jitperf(const struct recording *recording)
{
	struct cursor version = recording_feature(recording, FEATURE_VERSION);

	return !strncmp(feature_string(&version), "jitperf ", strlen("jitperf "));
}

/* The caller frees the result. */
static char *general_fix(const struct problem *problem, const struct census *census)
{
	const char *own = fixes_for_own_recordings[problem->cause];
	const struct totals *totals = &census->totals;
	uint64_t size = max_u64(4 * totals->copy_size, LEAST_ADVISED_COPY);

	if (problem->cause == CAUSE_STACK_COPY && totals->copy_size < LARGEST_COPY)
		return format_string("record with --call-graph dwarf,%" PRIu64,
				     min_u64(size, LARGEST_COPY));
	return format_string("%s", own && is_made_by_jitperf(census->recording)
					   ? own
					   : cause_texts[problem->cause].fix);
}

static const char *runtime_fix(const struct problem *problem, size_t runtime)
{
	return problem->runtimes >> runtime & 1 ? known_runtimes[runtime]->fixes[problem->cause]
						: NULL;
}

/* Rounding never gives 100.0% or 0.0%: those mean exactly all and exactly none. */
static double percent(uint64_t part, uint64_t whole)
{
	double exact = whole ? 100.0 * (double)part / (double)whole : 0;

	if (part && exact < 0.1)
		return 0.1;
	return part < whole && exact > 99.9 ? 99.9 : exact;
}

static void print_share(const char *title, uint64_t part, uint64_t whole, struct buffer *out)
{
	if (whole)
		buffer_printf(out, "  %-20s %5.1f%%  %" PRIu64 " of %" PRIu64 "\n", title,
			      percent(part, whole), part, whole);
}

static void print_waiting(const char *label, uint64_t part, uint64_t all, struct buffer *out)
{
	if (all)
		buffer_printf(out, "  %-20s %5.1f%%  %.2f of %.2f s\n", label, percent(part, all),
			      (double)part / 1e9, (double)all / 1e9);
}

static void print_summary(const struct census *census, struct buffer *out)
{
	const struct totals *totals = &census->totals;
	struct method_count methods[METHOD_COUNT];
	uint64_t callers = 0;

	text_escape(out, census->recording->name);
	buffer_printf(out, ": %" PRIu64 " sample%s", totals->samples, plural(totals->samples));
	if (totals->wait_stacks)
		buffer_printf(out, " (%" PRIu64 " of waits)", totals->wait_stacks);
	for (size_t i = 0; i < runtime_count; i++) {
		if (census->runtimes >> i & 1)
			buffer_printf(out, ", %s", known_runtimes[i]->name);
	}
	if (totals->copy_size)
		buffer_printf(out, ", stack copies of %" PRIu64 " bytes", totals->copy_size);
	buffer_text(out, "\n");
	print_share("samples named", totals->named_samples, totals->samples, out);
	print_share("frames named", totals->named, totals->frames, out);
	print_share("stacks whole", totals->whole, totals->stacks, out);
	print_waiting("waits' stacks whole", totals->whole_waiting, totals->waiting, out);
	print_waiting("waits estimated", totals->borrowed_waiting, totals->waiting, out);
	list_unwind_methods(totals, methods);
	for (size_t i = 0; i < METHOD_COUNT; i++)
		callers += methods[i].count;
	if (callers)
		buffer_text(out, "\nCallers were unwound by\n");
	for (size_t i = 0; i < METHOD_COUNT; i++) {
		if (methods[i].count)
			print_share(methods[i].title, methods[i].count, callers, out);
	}
}

static void print_culprit(const struct culprit *culprit, struct buffer *out)
{
	struct cost cost = culprit->cost;

	buffer_text(out, "  in:    ");
	if (culprit->function) {
		text_escape(out, culprit->function);
		buffer_text(out, " (");
	}
	text_escape(out, culprit->file);
	buffer_text(out, culprit->function ? ")" : "");
	if (cost.stacks)
		buffer_printf(out, ", %" PRIu64 " stack%s", cost.stacks, plural(cost.stacks));
	if (cost.frames)
		buffer_printf(out, ", %" PRIu64 " frame%s", cost.frames, plural(cost.frames));
	if (cost.unsampled)
		buffer_printf(out, ", worth %" PRIu64 " sample%s", cost.unsampled,
			      plural(cost.unsampled));
	buffer_text(out, "\n");
}

static void print_cost(const struct problem *problem, const struct totals *totals,
		       struct buffer *out)
{
	struct cost cost = problem->cost;

	if (problem->samples)
		buffer_printf(out, "  costs: %" PRIu64 " sample%s (%.1f%%)\n", problem->samples,
			      plural(problem->samples), 100 * problem->share);
	if (cost.unsampled || problem->cause == CAUSE_KERNEL_TIME)
		buffer_printf(out, "  costs: %.1f%% of the CPU time%s\n", 100 * problem->share,
			      cost.unsampled ? ", which the views show as [unsampled]" : "");
	if (problem->cause == CAUSE_STACKLESS_WAITS)
		buffer_printf(out,
			      "  costs: %.1f%% of the waiting, which the views show "
			      "under " STACK_UNKNOWN_NAME "\n",
			      100 * problem->share);
	if (cost.stacks)
		buffer_printf(out, "  costs: %s of %" PRIu64 " stack%s (%.1f%%)\n",
			      problem->cause == CAUSE_SKIPPED_CALLERS ? "a part" : "the rest",
			      cost.stacks, plural(cost.stacks),
			      percent(cost.stacks, totals->stacks));
	if (cost.leaves)
		buffer_printf(out, "  costs: the name of %" PRIu64 " sample%s (%.1f%%)\n",
			      cost.leaves, plural(cost.leaves),
			      percent(cost.leaves, totals->samples));
	if (cost.frames > cost.leaves)
		buffer_printf(out, "  costs: the name of %" PRIu64 " frame%s (%.1f%%)\n",
			      cost.frames, plural(cost.frames),
			      percent(cost.frames, totals->frames));
}

static void print_problem(const struct problem *problem, const struct census *census, size_t limit,
			  struct buffer *out)
{
	const struct cause_text *text = &cause_texts[problem->cause];
	AUTO_FREE char *fix = general_fix(problem, census);
	size_t count = problem->culprits.count;

	buffer_printf(out, "\n[%s] %s\n", text->name, text->why);
	print_cost(problem, &census->totals, out);
	for (size_t i = 0; i < count && i < limit; i++)
		print_culprit(problem->culprits.items[i], out);
	if (count > limit)
		buffer_printf(out, "         and %zu more, which --all lists\n", count - limit);
	buffer_printf(out, "  fix:   %s\n", fix);
	for (size_t i = 0; i < runtime_count; i++) {
		if (runtime_fix(problem, i))
			buffer_printf(out, "         for %s: %s\n", known_runtimes[i]->name,
				      runtime_fix(problem, i));
	}
}

void explain_as_text(const struct diagnosis *diagnosis, size_t limit, struct buffer *out)
{
	print_summary(&diagnosis->census, out);
	for (size_t i = 0; i < diagnosis->problem_count; i++)
		print_problem(&diagnosis->problems[i], &diagnosis->census, limit, out);
	if (!diagnosis->problem_count)
		buffer_text(out, "\nNothing is amiss.\n");
}

static void put_cost(struct json *json, struct cost cost)
{
	json_uint(json, "stacks", cost.stacks);
	json_uint(json, "frames", cost.frames);
	json_uint(json, "leaves", cost.leaves);
	if (cost.unsampled)
		json_uint(json, "unsampled", cost.unsampled);
}

static void put_problem(const struct problem *problem, const struct census *census,
			struct json *json)
{
	AUTO_FREE char *fix = general_fix(problem, census);

	json_separate(json, ", ");
	buffer_text(json->out, "\n  ");
	json_open(json, NULL, '{');
	json_string(json, "cause", cause_texts[problem->cause].name);
	json_string(json, "message", cause_texts[problem->cause].why);
	json_uint(json, "samples", problem->samples);
	put_cost(json, problem->cost);
	json_string(json, "fix", fix);
	json_open(json, "runtime_fixes", '{');
	for (size_t i = 0; i < runtime_count; i++) {
		if (runtime_fix(problem, i))
			json_string(json, known_runtimes[i]->name, runtime_fix(problem, i));
	}
	json_close(json, '}');
	json_open(json, "places", '[');
	for (size_t i = 0; i < problem->culprits.count; i++) {
		const struct culprit *culprit = problem->culprits.items[i];

		json_open(json, NULL, '{');
		json_string(json, "function", culprit->function);
		json_string(json, "file", culprit->file);
		put_cost(json, culprit->cost);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void put_totals(const struct totals *totals, struct json *json)
{
	struct method_count methods[METHOD_COUNT];

	json_uint(json, "samples", totals->samples);
	json_uint(json, "named_samples", totals->named_samples);
	json_uint(json, "frames", totals->frames);
	json_uint(json, "named_frames", totals->named);
	json_uint(json, "stacks", totals->stacks);
	json_uint(json, "whole_stacks", totals->whole);
	if (totals->waiting) {
		json_uint(json, "waiting_ns", totals->waiting);
		json_uint(json, "whole_waiting_ns", totals->whole_waiting);
		json_uint(json, "estimated_waiting_ns", totals->borrowed_waiting);
		json_uint(json, "stackless_waiting_ns", totals->stackless_waiting);
	}
	json_open(json, "unwound", '{');
	list_unwind_methods(totals, methods);
	for (size_t i = 0; i < METHOD_COUNT; i++)
		json_uint(json, methods[i].key, methods[i].count);
	json_close(json, '}');
}

void explain_as_json(const struct diagnosis *diagnosis, struct buffer *out)
{
	const struct census *census = &diagnosis->census;
	struct json *json = &(struct json){out, .spaced = true};

	json_open(json, NULL, '{');
	json_uint(json, "version", 1);
	json_string(json, "file", census->recording->name);
	put_totals(&census->totals, json);
	json_open(json, "runtimes", '[');
	for (size_t i = 0; i < runtime_count; i++) {
		if (census->runtimes >> i & 1)
			json_string(json, NULL, known_runtimes[i]->name);
	}
	json_close(json, ']');
	json_open(json, "findings", '[');
	for (size_t i = 0; i < diagnosis->problem_count; i++)
		put_problem(&diagnosis->problems[i], census, json);
	buffer_text(out, "\n");
	json_close(json, ']');
	json_close(json, '}');
	buffer_text(out, "\n");
}
