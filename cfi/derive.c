/* Guesses how a function is entered, decides how far to trust the walk, and makes the rows. */
#include "cfi/derive.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "cfi/analysis/evidence.h"
#include "cfi/analysis/indirect_targets.h"
#include "cfi/decoders.h"

static const struct derived_rule declined = {.cfa.kind = LOCATION_LOST};

/* Zeros between a function and its cold part, which no instruction reaches across. */
#define COLD_GAP 32

enum trust {
	TRUST_NOTHING,
	TRUST_RECORD, /* calls move the stack pointer, so after one only a frame record is trusted
		       */
	TRUST_ALL,
};

struct analysis {
	struct flow flow;
	struct state entry;
	enum trust trust;
	uint32_t last_walk;    /* walks with higher numbers are not trusted */
	bool is_frame_assumed; /* the code does not build the frame record that the states have */
};

bool derive_supports(const struct arch *arch)
{
	return decoder_for(arch);
}

size_t derive_columns(const struct arch *arch, uint8_t numbers[DERIVE_MAX_COLUMNS])
{
	struct convention convention = convention_of(arch, NULL);

	memcpy(numbers, convention.columns, convention.column_count);
	return convention.column_count;
}

static struct evidence walk_again(struct analysis *analysis)
{
	flow_undo(&analysis->flow);
	return walk_for_evidence(&analysis->flow, 0, &analysis->entry);
}

/* Code that takes over a running function, as in on-stack replacement, pops more than it pushed.
 * The excess is the frame that it inherits. That locates only a return address which a call has
 * pushed. */
static void inherit_frame(struct analysis *analysis, const struct evidence *evidence)
{
	const struct convention *convention = &analysis->flow.convention;
	struct state *entry = &analysis->entry;

	entry->registers[convention->sp] = cfa_plus(-convention->entry_depth - evidence->excess);
	for (unsigned column = RETURN_COLUMN + 1; column < convention->column_count; column++) {
		if (!evidence->popped[column].origin)
			continue;
		entry->slots[column] = cfa_plus(evidence->popped[column].offset - evidence->excess);
		entry->registers[convention->columns[column]] = (struct value){0};
	}
}

static bool is_confirmed(const struct evidence *evidence)
{
	return evidence->returns || evidence->has_record;
}

/* Threaded code runs in its interpreter's frame, with that interpreter's state in callee-saved
 * registers. */
static bool is_threaded_code(const struct flow *flow, const struct evidence *evidence)
{
	return evidence->loses_register && evidence->branches_before_call &&
	       (!flow->convention.arch->link_register || evidence->loses_return_address);
}

/* Threaded code that makes no call finds the link register as the last call of other such code has
 * left it. That address follows a call, so no later check could refuse it. */
static bool may_have_stale_link(const struct flow *flow, const struct evidence *evidence,
				const struct derive_input *input)
{
	return flow->convention.arch->link_register && evidence->loses_register &&
	       !input->is_entered_with_link;
}

/* Most code is called. Some is jumped to with a frame in location, and some has it built by a call.
 */
static struct evidence find_entry(struct analysis *analysis, bool is_native)
{
	struct flow *flow = &analysis->flow;

	analysis->entry = state_at_entry(&flow->convention);
	struct evidence evidence = walk_again(analysis);

	if (!evidence.returns && evidence.excess > 0 && !flow->convention.arch->link_register) {
		inherit_frame(analysis, &evidence);
		evidence = walk_again(analysis);
	}
	/* HotSpot's code for on-stack replacement begins with a call that never runs, and then
	 * builds a frame of its own. */
	bool has_own_frame = evidence.saves_frame_pointer && !flow->convention.arch->link_register;

	if (!is_native && evidence.calls_frameless && !is_confirmed(&evidence) && !has_own_frame &&
	    !is_threaded_code(flow, &evidence)) {
		analysis->is_frame_assumed = flow->first_call_builds_frame = true;
		evidence = walk_again(analysis);
	}
	if (evidence.uses_callers_frame) {
		analysis->is_frame_assumed = true;
		analysis->entry = state_in_built_frame(&flow->convention);
		evidence = walk_again(analysis);
	}
	return evidence;
}

static enum trust judge(const struct flow *flow, const struct evidence *evidence,
			const struct derive_input *input)
{
	if (evidence->meets_data || evidence->returns_wrongly)
		return evidence->has_record ? TRUST_RECORD : TRUST_NOTHING;
	if (is_confirmed(evidence))
		return TRUST_ALL;
	/* With no return to confirm the entry, code that breaks the calling convention is taken
	 * for a fragment. */
	if (!evidence->transfers_control || is_threaded_code(flow, evidence) ||
	    may_have_stale_link(flow, evidence, input) ||
	    (input->is_native && (evidence->calls_misaligned || evidence->loses_register)))
		return TRUST_NOTHING;
	return TRUST_ALL;
}

static struct derived_rule rule_at_entry(const struct convention *convention)
{
	struct state entry = state_at_entry(convention);

	return state_rule(convention, &entry);
}

/* Whether the node may be the call that builds the frame. A stack meets its return address both
 * before and after the frame exists, so no one rule is right. */
static bool builds_frame(const struct flow *flow, const struct node *node)
{
	return flow->first_call_builds_frame && node->instruction.control == CONTROL_CALL &&
	       flow_reached(flow, node->offset + node->instruction.length);
}

static bool is_believed(const struct analysis *analysis, const struct node *node)
{
	const struct flow *flow = &analysis->flow;
	const struct state *state = flow_state(flow, node);

	if (node->walk > analysis->last_walk || builds_frame(flow, node))
		return false;
	/* Code that moves its pushed return address aside is building a frame for its caller. */
	if (state_has_record(&flow->convention, state))
		return !analysis->is_frame_assumed &&
		       (flow->convention.arch->link_register ||
			same_value(state->slots[RETURN_COLUMN], cfa_plus(-flow->convention.word)));
	return analysis->trust == TRUST_ALL || !state->has_called;
}

/* With a link register, a call's rule also serves while the callee runs. By then that register is
 * overwritten, so a copy in a callee-saved one is better. */
static struct derived_rule rule_in_state(const struct flow *flow, const struct node *node)
{
	const struct convention *convention = &flow->convention;
	struct derived_rule rule = state_rule(convention, flow_state(flow, node));

	if (node->instruction.control != CONTROL_CALL ||
	    rule.columns[RETURN_COLUMN].kind != LOCATION_SAME)
		return rule;
	struct state called = *flow_state(flow, node);

	state_apply(convention, &node->instruction, &called);
	struct derived_rule in_callee = state_rule(convention, &called);

	return derived_rule_declines(&in_callee) ? rule : in_callee;
}

static struct derived_rule rule_of(const struct analysis *analysis, const struct node *node)
{
	const struct convention *convention = &analysis->flow.convention;
	struct derived_rule rule = declined;

	if (is_believed(analysis, node))
		rule = rule_in_state(&analysis->flow, node);
	if (node->instruction.control == CONTROL_RETURN && derived_rule_declines(&rule))
		return rule_at_entry(convention);
	return rule;
}

/* The rule for bytes that no walk reached. If a stub sets up no frame, the code after its embedded
 * data is assumed to have none. */
static struct derived_rule rule_for_unreached(const struct analysis *analysis)
{
	const struct flow *flow = &analysis->flow;
	struct derived_rule frameless = rule_at_entry(&flow->convention);

	if (analysis->last_walk != UINT32_MAX)
		return declined;
	for (size_t i = 0; i < flow->nodes.count; i++) {
		const struct node *node = &flow->nodes.items[i];

		if (node->state == UNREACHED)
			continue;
		struct derived_rule rule = rule_of(analysis, node);

		if (!same_location(rule.cfa, frameless.cfa))
			return declined;
	}
	return frameless;
}

static void add_row(derived_rows *rows, uint32_t offset, const struct derived_rule *rule)
{
	if (!rows->count || memcmp(&rows->items[rows->count - 1].rule, rule, sizeof(*rule)) != 0)
		array_push(rows, (struct derived_row){offset, *rule});
}

/* Padding never runs, and so needs no row. */
static void add_rows(struct analysis *analysis, derived_rows *rows)
{
	struct derived_rule rest = rule_for_unreached(analysis);
	struct flow *flow = &analysis->flow;
	uint32_t start = flow->cold_part.offset, covered = 0, last_state = UNREACHED;

	for (uint32_t offset = start; offset < flow->code.size;
	     offset += flow->decoder->instruction_alignment) {
		if (offset < covered && !flow_reached(flow, offset))
			continue;
		const struct node *node = flow_node(flow, offset);
		enum control control = node->instruction.control;
		bool is_special = control == CONTROL_RETURN || control == CONTROL_CALL;

		covered = max_u64(covered, offset + node->instruction.length);
		if (node->state == UNREACHED) {
			if (offset == start ||
			    (control != CONTROL_PADDING && control != CONTROL_TRAP))
				add_row(rows, offset - start, &rest);
		} else if (node->state != last_state || is_special) {
			struct derived_rule rule = rule_of(analysis, node);

			add_row(rows, offset - start, &rule);
		}
		last_state = is_special ? UNREACHED : node->state;
	}
}

static bool has_reached_cold_part(const struct flow *flow)
{
	for (size_t i = 0; i < flow->reached.count; i++) {
		if (flow->reached.items[i] >= flow->cold_part.offset)
			return true;
	}
	return false;
}

static void walk_function(struct analysis *analysis, const struct derive_input *input,
			  derived_rows *rows)
{
	bool is_native = input->is_native;
	struct evidence evidence = find_entry(analysis, is_native);

	analysis->trust = judge(&analysis->flow, &evidence, input);
	if (analysis->trust == TRUST_NOTHING || !analysis->flow.steps_left)
		return;
	/* Patched code is believed only if the jump can be reached: its entry may be gone. */
	if (!is_native && !input->has_parts && !has_reached_cold_part(&analysis->flow))
		return;
	analysis->last_walk = analysis->flow.walk;
	if (walk_indirect_targets(&analysis->flow, &analysis->entry,
				  is_native && !evidence.loses_register))
		analysis->last_walk = UINT32_MAX;
	add_rows(analysis, rows);
}

static bool starts_with_instruction(const struct decoder *decoder, struct span code)
{
	struct instruction first;

	decoder->decode(code, 0, &first);
	return first.control != CONTROL_INVALID;
}

/* If there is a cold part, the rows are only that part's. */
static void analyse(const struct derive_input *input, struct cold_part cold_part,
		    derived_rows *rows)
{
	const struct decoder *decoder = decoder_for(input->arch);

	rows->count = 0;
	if (decoder && input->code.size && input->code.size <= DERIVE_MAX_CODE &&
	    starts_with_instruction(decoder, input->code)) {
		struct convention convention = convention_of(input->arch, NULL);
		struct analysis analysis = {0};

		convention.hints.prefers_stack_pointer = input->prefers_stack_pointer;
		if (!flow_init(&analysis.flow, decoder, &convention, input->code))
			exit_out_of_memory();
		analysis.flow.cold_part = cold_part;
		analysis.flow.may_be_unlinked = true;
		analysis.flow.may_pop_arguments = !input->is_native;
		analysis.flow.is_split = input->has_parts;
		if (flow_mark_targets(&analysis.flow) || !cold_part.offset || input->has_parts)
			walk_function(&analysis, input, rows);
		if (analysis.flow.out_of_memory)
			exit_out_of_memory();
		flow_deinit(&analysis.flow);
	}
	if (!rows->count)
		add_row(rows, 0, &declined);
}

/* The jump to a part shows the frame in which it runs. That jump may be patched in later. If there
 * is none to be seen, the part is tried in each of the function's frames. */
static void derive_part_rows(const struct derive_input *part, derived_rows *rows)
{
	struct derive_input function = {.arch = part->arch,
					.code = part->owner.patched,
					.prefers_stack_pointer = part->prefers_stack_pointer};

	if (function.code.size) {
		derive_cold_rows(&function, part->code, part->owner.distance, rows);
		if (!derived_nothing(rows))
			return;
	}
	function.code = part->owner.code;
	function.has_parts = true;
	derive_cold_rows(&function, part->code, part->owner.distance, rows);
}

void derive_rows(const struct derive_input *input, derived_rows *rows)
{
	if (input->owner.code.size)
		derive_part_rows(input, rows);
	else
		analyse(input, (struct cold_part){0}, rows);
}

void derive_cold_rows(const struct derive_input *function, struct span cold, int64_t distance,
		      derived_rows *rows)
{
	AUTO(buffer_deinit) struct buffer both = {0};
	struct derive_input input = *function;

	buffer_bytes(&both, function->code.data, function->code.size);
	buffer_fill(&both, 0, COLD_GAP);
	struct cold_part cold_part = {both.size, (int64_t)(distance - both.size),
				      function->code.size};

	buffer_bytes(&both, cold.data, cold.size);
	input.code = buffer_span(&both);
	analyse(&input, cold_part, rows);
}

bool derive_may_return_to(const struct arch *arch, struct span before, struct span after)
{
	const struct decoder *decoder = decoder_for(arch);
	struct instruction next;

	if (!decoder || is_zeros(before) || decoder->ends_in_call(before))
		return true;
	if (!after.size)
		return false;
	decoder->decode(after, 0, &next);
	return next.control == CONTROL_CALL;
}
