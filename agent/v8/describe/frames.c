#include "agent/v8/describe/frames.h"

#include <string.h>

#include "agent/common/frame_rule.h"
#include "cfi/hinted.h"

#define MAX_LOOKAHEAD 32 /* instructions */
/* V8's handwritten builtins are all smaller than this. */
#define MAX_HANDWRITTEN 2048

struct analysis {
	const struct v8_machine *machine;
	struct convention convention;
	struct flow flow;
	struct state frameless, in_frame;
	struct state scratch; /* for the result of follow_idiom() */
	bool inherits_frame;  /* the code removes a frame that it did not build */
	bool needs_exact_cfa; /* and has not built its frame yet */
};

/* V8's code has no callee-saved register but the frame pointer. */
static struct convention v8_convention(const struct v8_machine *machine)
{
	const struct arch *arch = arch_for_machine(machine->elf_machine);
	struct runtime_hints hints = {
		.located = 1u << arch->frame_pointer,
		.preserved = 1u << arch->frame_pointer,
		.callers_use_frame_pointer = true,
	};

	return convention_of(arch, &hints);
}

/* The state of frameless code that has pushed `depth` bytes. */
static const struct state *frameless_at(struct analysis *analysis, int32_t depth)
{
	analysis->scratch = analysis->frameless;
	analysis->scratch.registers[analysis->convention.sp].offset -= depth;
	return &analysis->scratch;
}

static bool touches_frame(const struct convention *convention,
			  const struct instruction *instruction)
{
	bool touches = instruction->clobbers & (1u << convention->sp | 1u << convention->fp);

	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind == EFFECT_STORE)
			touches |= effect->base == convention->sp;
		else if (effect->kind != EFFECT_COMPARE)
			touches |= effect->kind == EFFECT_ALIGN ||
				   effect->value == convention->sp ||
				   effect->value == convention->fp;
	}
	return touches;
}

/* Before a tail call V8 reloads its caller's frame pointer, and a little later drops the frame by
 * adding to the stack pointer. What it adds then is the depth of the stack in between. A return
 * address that is in the link register is found without that depth. */
static const struct state *after_unlinking(struct analysis *analysis, size_t offset)
{
	static const struct state lost;
	const struct flow *flow = &analysis->flow;
	struct instruction next;

	for (int left = MAX_LOOKAHEAD; left && offset < flow->code.size; left--) {
		const struct effect *effect = next.effects;

		flow->decoder->decode(flow->code, offset, &next);
		if (next.effect_count == 1 && effect->kind == EFFECT_SET && effect->offset >= 0 &&
		    effect->value == flow->convention.sp && effect->base == flow->convention.sp)
			return frameless_at(analysis, effect->offset);
		if ((next.control != CONTROL_NEXT && next.control != CONTROL_PADDING) ||
		    touches_frame(&flow->convention, &next))
			break;
		offset += next.length;
	}
	return flow->convention.arch->link_register ? &analysis->frameless : &lost;
}

/* Whether the instruction loads the frame pointer and the link register together. */
static bool loads_record(const struct convention *convention, const struct instruction *instruction)
{
	const struct effect *effects = instruction->effects;

	if (instruction->effect_count < 2 || effects[0].kind != EFFECT_LOAD ||
	    effects[1].kind != EFFECT_LOAD)
		return false;
	return (1u << effects[0].value | 1u << effects[1].value) ==
	       (1u << convention->fp | 1u << convention->columns[RETURN_COLUMN]);
}

/* On AArch64, code that C++ calls saves that caller's registers before it builds a frame record.
 * Unlike V8's code, such a caller needs its exact stack pointer. */
static const struct state *after_linking(struct analysis *analysis, const struct node *node,
					 const struct state *before)
{
	const struct convention *convention = &analysis->convention;

	if (!analysis->needs_exact_cfa)
		return &analysis->in_frame;
	struct state after = *before;

	analysis->needs_exact_cfa = false;
	state_apply(convention, &node->instruction, &after);
	if (state_has_record(convention, &after) &&
	    after.slots[RETURN_COLUMN].origin == ORIGIN_CFA) {
		analysis->in_frame.registers[convention->fp] = after.registers[convention->fp];
		memcpy(analysis->in_frame.slots, after.slots, sizeof(after.slots));
	}
	return &analysis->in_frame;
}

static const struct state *after_popping_record(struct analysis *analysis)
{
	const struct convention *convention = &analysis->convention;
	struct value record = analysis->in_frame.registers[convention->fp];

	return frameless_at(analysis, -record.offset - 2 * convention->word);
}

/* Inside a frame the stack pointer is not followed, because callees pop their arguments. So the
 * instructions that build and remove a frame are recognised here. */
static const struct state *follow_idiom(void *context, const struct node *node,
					const struct state *before)
{
	struct analysis *analysis = context;
	const struct convention *convention = &analysis->flow.convention;
	const struct effect *first = node->instruction.effects;
	unsigned sp = convention->sp, fp = convention->fp, count = node->instruction.effect_count;
	bool has_frame = state_has_record(convention, before);

	if (!count)
		return has_frame ? before : NULL;
	if (first->kind == EFFECT_SET && first->value == fp && first->base == sp)
		return after_linking(analysis, node, before);
	if (loads_record(convention, &node->instruction))
		return first->base == fp
			       ? after_unlinking(analysis, node->offset + node->instruction.length)
			       : after_popping_record(analysis);
	/* mov rsp, rbp; or leave, which pops the frame pointer too */
	if (first->kind == EFFECT_SET && first->value == sp && first->base == fp &&
	    (!first->offset || count > 1)) {
		analysis->inherits_frame |= state_holds(convention, before, convention->fp_column);
		return count > 1 ? &analysis->frameless : &analysis->in_frame;
	}
	if (has_frame && first->kind == EFFECT_LOAD && first->value == fp) {
		if (count > 1) /* pop rbp */
			return &analysis->frameless;
		if (first->base == fp && !first->offset)
			return after_unlinking(analysis, node->offset + node->instruction.length);
	}
	if (has_frame)
		return before;
	/* V8 pops the return address to add or drop arguments, and then pushes it again. */
	if (!convention->arch->link_register && first->kind == EFFECT_STORE && count > 1 &&
	    first->value != NO_REGISTER && !before->slots[RETURN_COLUMN].origin &&
	    same_value(before->registers[first->value], callers_value(RETURN_COLUMN)) &&
	    state_holds(convention, before, convention->fp_column))
		return &analysis->frameless;
	return NULL;
}

static const struct state *entry_state(struct analysis *analysis, const char *name)
{
	static const char builtin[] = "Builtin:";

	if (strncmp(name, builtin, sizeof(builtin) - 1) != 0)
		return &analysis->frameless;
	/* After a deoptimisation or an exception, V8 lays out a frame and jumps to one of these. */
	if (strstr(name, "EnterAt") || strstr(name, "ContinueTo") ||
	    strstr(name, "NotifyDeoptimized") || strstr(name, "PrologueDeopt"))
		return &analysis->in_frame;
	/* This builtin builds its caller's frame, so it stands in for that caller. */
	if (strstr(name, "BaselineOutOfLinePrologue") && analysis->machine->builtin_builds_record)
		return frameless_at(analysis, analysis->convention.word);
	return &analysis->frameless;
}

/* C++ calls regular expressions, JSEntry, JSConstructEntry and JSRunMicrotasksEntry. */
static bool is_called_from_cpp(const char *name)
{
	static const char regexp[] = "RegExp", prefix[] = "Builtin:JS", suffix[] = "Entry";

	return !strncmp(name, regexp, sizeof(regexp) - 1) ||
	       (!strncmp(name, prefix, sizeof(prefix) - 1) &&
		!strcmp(name + strlen(name) - (sizeof(suffix) - 1), suffix));
}

static void walk_frame_exits(struct analysis *analysis)
{
	struct span code = analysis->flow.code;

	for (size_t i = 0; i < COUNT_OF(analysis->machine->frame_exits); i++) {
		const struct code_pattern *pattern = &analysis->machine->frame_exits[i];

		for (size_t at = 0; (at = pattern_find(pattern, code, at)) < code.size; at++)
			hinted_walk(&analysis->flow, at, &analysis->in_frame);
	}
}

/* With `skips_frames`, code that runs in a frame is not decoded, and so counts as unreached. That
 * saves most of the work, but suits only the output of V8's compilers. After 0, call finish(). */
static int walk(struct analysis *analysis, const struct v8_machine *machine, const char *name,
		struct span code, bool skips_frames)
{
	struct flow *flow = &analysis->flow;

	*analysis = (struct analysis){machine, v8_convention(machine),
				      .needs_exact_cfa = is_called_from_cpp(name)};
	int error = hinted_init(flow, &analysis->convention, code);

	if (error)
		return error;
	analysis->frameless = state_at_entry(&analysis->convention);
	analysis->in_frame = state_in_built_frame(&analysis->convention);
	/* So that the states with a frame are all equal, and no path is walked twice for them. */
	analysis->in_frame.has_called = true;
	/* Code for on-stack replacement is entered after a call that aborts, so it has a frame
	 * there too. Write barriers, which leave the stack as it was, save registers before they
	 * call. */
	flow->first_call_builds_frame = analysis->machine->builtin_builds_record;
	flow->stops_at_frame = skips_frames;
	flow->idiom = follow_idiom;
	flow->context = analysis;
	hinted_walk(flow, 0, entry_state(analysis, name));
	if (analysis->inherits_frame) {
		flow_undo(flow);
		hinted_walk(flow, 0, &analysis->in_frame);
	}
	if (skips_frames)
		walk_frame_exits(analysis);
	return 0;
}

static int finish(struct analysis *analysis, rule_visitor *visit, void *context)
{
	int error = hinted_rules(&analysis->flow, visit, context);

	flow_deinit(&analysis->flow);
	return error;
}

struct visit {
	frame_visitor *visit;
	void *context;
	unsigned fp;
};

static void visit_rule(void *context, uint32_t offset, const struct derived_rule *rule)
{
	const struct visit *out = context;

	if (rule)
		out->visit(out->context, offset,
			   !derived_rule_declines(rule) && rule->cfa.base == out->fp);
}

int frames_analyse(const struct v8_machine *machine, const char *name, struct span code,
		   frame_visitor *visit, void *context)
{
	struct analysis analysis;
	int error = walk(&analysis, machine, name, code, false);
	struct visit out = {visit, context, analysis.convention.fp};

	return error ? error : finish(&analysis, visit_rule, &out);
}

/* Code that keeps the stack pointer in another register is moving its arguments, and the return
 * address with them. The analysis cannot follow that. */
static bool is_plainly_frameless(const struct convention *convention,
				 const struct derived_rule *rule)
{
	return rule && rule->cfa.kind == LOCATION_REGISTER && rule->cfa.base == convention->sp &&
	       rule->columns[convention->fp_column].kind != LOCATION_LOST;
}

struct description {
	struct jitdump_cfi *cfi;
	struct convention convention;
	struct derived_rule by_frame_pointer;
	bool is_by_frame_pointer; /* at the latest step */
	int error;
};

static void describe(void *context, uint32_t offset, const struct derived_rule *rule)
{
	struct description *out = context;
	bool is_by_frame_pointer = !is_plainly_frameless(&out->convention, rule);

	if (!is_by_frame_pointer || !out->is_by_frame_pointer)
		out->error =
			describe_frame_rule(out->cfi, &out->convention, offset,
					    is_by_frame_pointer ? &out->by_frame_pointer : rule);
	out->is_by_frame_pointer = is_by_frame_pointer;
}

static int describe_code(const struct v8_machine *machine, const char *name, struct span code,
			 bool skips_frames, struct jitdump_cfi *cfi)
{
	struct analysis analysis;
	int error = walk(&analysis, machine, name, code, skips_frames);

	if (error)
		return error;
	struct description out = {cfi, analysis.convention,
				  .by_frame_pointer =
					  state_rule(&analysis.convention, &analysis.in_frame)};

	jitdump_cfi_reset(cfi);
	error = finish(&analysis, describe, &out);
	describe(&out, code.size, NULL);
	return error ? error : out.error;
}

int frames_describe(const struct v8_machine *machine, const char *name, struct span code,
		    struct jitdump_cfi *cfi)
{
	return describe_code(machine, name, code, code.size > MAX_HANDWRITTEN, cfi);
}

int frames_describe_function(const struct v8_machine *machine, struct span code,
			     struct jitdump_cfi *cfi)
{
	return describe_code(machine, "", code, true, cfi);
}
