#include "agent/jvmti/describe/frames.h"

#include <errno.h>
#include <string.h>

#include "agent/common/frame_rule.h"
#include "cfi/hinted.h"

#define WORD 8
#define STACK_ALIGNMENT 16
#define FP_COLUMN (RETURN_COLUMN + 1)

/* The analysis of one method, stub or codelet of the interpreter. */
struct analysis {
	const struct hotspot_machine *machine;
	struct convention convention;
	struct flow flow;
	struct state scratch; /* for the result of follow_idiom() */
	bool is_interpreter;

	struct jitdump_cfi *cfi;
	uint32_t start;		       /* of the flow's code, in the code that `cfi` describes */
	struct derived_rule unreached; /* the rule for bytes that no walk reaches */
	int error;

	frame_observer *observe; /* may be NULL */
	void *observer;
};

/* Java code saves no register but the frame pointer. The C code that it calls keeps the ABI's. */
static struct convention hotspot_convention(const struct hotspot_machine *machine,
					    bool prefers_stack_pointer)
{
	const struct arch *arch = arch_for_machine(machine->elf_machine);
	struct runtime_hints hints = {
		.located = 1u << arch->frame_pointer,
		.preserved = arch->callee_saved,
		.paths_agree = true,
		.patches_saved_values = true,
		.callers_use_frame_pointer = true,
		.prefers_stack_pointer = prefers_stack_pointer,
	};

	return convention_of(arch, &hints);
}

/* There are `size` bytes from the stack pointer to the CFA. The top two words are the frame pointer
 * and the return address. */
static struct state fixed_frame(const struct convention *convention, int32_t size)
{
	struct state state = {
		.slots = {[RETURN_COLUMN] = cfa_plus(-WORD), [FP_COLUMN] = cfa_plus(-2 * WORD)},
		.has_called = true,
	};

	state.registers[convention->sp] = cfa_plus(-size);
	return state;
}

/* The frame pointer points at those two words. */
static struct state linked_frame(const struct convention *convention, struct value sp)
{
	struct state state = fixed_frame(convention, 2 * WORD);

	state.registers[convention->fp] = state.registers[convention->sp];
	state.registers[convention->sp] = sp;
	return state;
}

/* Nothing is known but that the frame pointer is the caller's. */
static struct state unknown_frame(const struct convention *convention)
{
	struct state state = {0};

	state.registers[convention->sp] = anchor_plus(0, 0);
	state.registers[convention->fp] = callers_value(FP_COLUMN);
	return state;
}

/* Code that aligns the stack pointer, and keeps no copy to get back by, relies on it being aligned
 * already. */
static bool is_aligned_already(const struct convention *convention, const struct effect *align,
			       const struct state *state)
{
	if (align->offset != -STACK_ALIGNMENT ||
	    state->registers[convention->sp].offset % STACK_ALIGNMENT)
		return false;
	for (unsigned number = 0; number < ARCH_MAX_REGISTERS; number++) {
		if ((state->registers[number].origin == ORIGIN_CFA) != (number == convention->sp))
			return false;
	}
	return true;
}

/* `mov fp, sp` ends a prologue, even in code that made up its own return address. But with a link
 * register, the interpreter also builds a record inside its frame, just to keep that register. */
static const struct state *after_linking(struct analysis *analysis, const struct node *node,
					 const struct state *before)
{
	const struct convention *convention = &analysis->convention;
	struct state *after = &analysis->scratch;

	if (analysis->is_interpreter && convention->arch->link_register)
		return NULL;
	*after = *before;
	state_apply(convention, &node->instruction, after);
	if (state_rule(convention, after).cfa.kind != LOCATION_REGISTER)
		*after = linked_frame(convention, cfa_plus(-2 * WORD));
	return after;
}

/* Loading both the frame pointer and the link register from the stack ends an epilogue, even in
 * code that has computed the stack pointer, as the deoptimiser does. */
static const struct state *after_popping_record(struct analysis *analysis, const struct node *node,
						const struct state *before)
{
	const struct convention *convention = &analysis->convention;
	const struct effect *effects = node->instruction.effects;

	if (analysis->is_interpreter || before->registers[convention->sp].origin == ORIGIN_CFA ||
	    effects[0].kind != EFFECT_LOAD || effects[0].value != convention->fp ||
	    effects[0].base != convention->sp ||
	    effects[1].value != convention->columns[RETURN_COLUMN])
		return NULL;
	analysis->scratch = state_at_entry(convention);
	return &analysis->scratch;
}

static const struct state *follow_idiom(void *context, const struct node *node,
					const struct state *before)
{
	const struct effect *effect = node->instruction.effects;
	struct analysis *analysis = context;
	const struct convention *convention = &analysis->convention;

	if (node->instruction.effect_count == 3)
		return after_popping_record(analysis, node, before);
	if (node->instruction.effect_count != 1)
		return NULL;
	/* AArch64 computes the aligned stack pointer from another register. */
	if (effect->kind == EFFECT_ALIGN && !convention->arch->link_register)
		return is_aligned_already(convention, effect, before) ? before : NULL;
	if (effect->kind != EFFECT_SET || effect->value != convention->fp ||
	    effect->base != convention->sp || effect->offset)
		return NULL;
	return after_linking(analysis, node, before);
}

/* Begins to analyse the bytes from `start` to `end`. Returns false, with `error` set, on failure.
 */
static bool begin(struct analysis *analysis, const struct jitdump_code *code, size_t start,
		  size_t end)
{
	struct span bytes = {(const uint8_t *)code->start + start, end - start};

	analysis->error = hinted_init(&analysis->flow, &analysis->convention, bytes);
	analysis->start = start;
	analysis->flow.idiom = follow_idiom;
	analysis->flow.context = analysis;
	return !analysis->error;
}

static void describe(void *context, uint32_t offset, const struct derived_rule *rule)
{
	struct analysis *analysis = context;

	offset += analysis->start;
	rule = rule ? rule : &analysis->unreached;
	analysis->error = describe_frame_rule(analysis->cfi, &analysis->convention, offset, rule);
	/* A finished frame keeps the CFA just below its record. */
	if (analysis->observe)
		analysis->observe(analysis->observer, offset,
				  rule->cfa.kind == LOCATION_AT_REGISTER &&
					  rule->cfa.base == analysis->convention.fp);
}

/* Writes the CFI. Bytes that no walk has reached are taken to be in the state `unreached`. */
static int finish(struct analysis *analysis, const struct state *unreached)
{
	analysis->unreached = state_rule(&analysis->convention, unreached);
	int error = hinted_rules(&analysis->flow, describe, analysis);

	flow_deinit(&analysis->flow);
	if (error)
		analysis->error = error;
	return analysis->error;
}

/* Finds each epilogue by its bytes. No branch leads to those in exception handlers, and a return's
 * safepoint stub may lie right after a call that never returns. */
static void walk_epilogues(struct analysis *analysis, int32_t frame_size)
{
	struct code_pattern epilogue = analysis->machine->epilogue(frame_size);
	struct state body = fixed_frame(&analysis->convention, frame_size);
	struct flow *flow = &analysis->flow;

	for (size_t at = 0; (at = pattern_find(&epilogue, flow->code, at)) < flow->code.size; at++)
		hinted_walk(flow, at, &body);
}

/* A method calls interpreted code through a stub of its own, which may run with one more return
 * address on the stack. */
static void walk_call_stubs(struct analysis *analysis, const struct nmethod *method)
{
	struct state calling = fixed_frame(&analysis->convention, method->frame_size + WORD);
	struct flow *flow = &analysis->flow;

	if (!analysis->machine->is_call_stub)
		return;
	for (size_t at = method->stubs; at < flow->code.size; at++) {
		if (analysis->machine->is_call_stub(flow->code, at))
			hinted_walk(flow, at, &calling);
	}
}

int frames_of_method(const struct hotspot_machine *machine, const struct jitdump_code *code,
		     const struct nmethod *method, struct jitdump_cfi *cfi)
{
	/* Rules count from the stack pointer, since perf loses the frame pointer in the epilogue of
	 * a called C function. */
	struct analysis analysis = {machine, hotspot_convention(machine, true), .cfi = cfi};
	struct flow *flow = &analysis.flow;
	/* The intrinsics of method handles have no frame, and only jump on. */
	bool has_frame = method->frame_size >= 2 * WORD;
	struct state entry = state_at_entry(&analysis.convention);
	struct state body =
		has_frame ? fixed_frame(&analysis.convention, method->frame_size) : entry;

	if (!begin(&analysis, code, 0, code->length))
		return analysis.error;
	if (has_frame) {
		walk_epilogues(&analysis, method->frame_size);
		walk_call_stubs(&analysis, method);
	}
	/* The interpreter takes its own frame down before it jumps to an OSR entry. */
	hinted_walk(flow, method->osr_entry, &entry);
	hinted_walk(flow, method->verified_entry, &entry);
	hinted_walk(flow, method->entry, &entry);
	/* These reach exception handlers, the cases of jump tables, and code that is patched in. */
	hinted_walk(flow, method->frame_complete, &body);
	for (size_t i = 0; i < code->line_count; i++) {
		if (code->lines[i].offset > method->frame_complete)
			hinted_walk(flow, code->lines[i].offset, &body);
	}
	return finish(&analysis, &body);
}

/* The size of the filler at an offset, or 0. */
static size_t filler_at(const struct analysis *analysis, size_t offset)
{
	const struct code_pattern *fillers = analysis->machine->fillers;

	for (size_t i = 0; i < COUNT_OF(analysis->machine->fillers); i++) {
		if (pattern_is_at(&fillers[i], analysis->flow.code, offset))
			return fillers[i].size;
	}
	return 0;
}

/* The first place from `offset` on that may hold an instruction, and is neither reached nor filler.
 * If there is none, the result is at least the code's size. */
static size_t next_unreached_code(const struct analysis *analysis, size_t offset)
{
	const struct flow *flow = &analysis->flow;
	size_t unit = flow->decoder->instruction_alignment;

	for (offset += -offset % unit; offset < flow->code.size;) {
		size_t filler = filler_at(analysis, offset);
		size_t next = filler ? offset + filler : hinted_next_gap(flow, offset);

		if (next == offset)
			break;
		offset = next;
	}
	return offset;
}

/* Adapters and locals lie between an interpreted frame and its caller's, so the CFA is passed in a
 * register and then kept below the frame record. */
static struct state interpreter_entry(const struct convention *convention, unsigned cfa_register)
{
	struct state state = unknown_frame(convention);

	state.registers[cfa_register] = cfa_plus(0);
	if (convention->arch->link_register)
		state.registers[convention->columns[RETURN_COLUMN]] = callers_value(RETURN_COLUMN);
	else
		state.slots[RETURN_COLUMN] = state.registers[convention->sp];
	return state;
}

static struct state interpreter_body(const struct convention *convention)
{
	struct state state = {
		.slots = {[RETURN_COLUMN] = anchor_plus(0, WORD), [FP_COLUMN] = anchor_plus(0, 0)},
		.links[0] = {.slot = anchor_plus(0, CALLERS_SP_SLOT), .value = cfa_plus(0)},
	};

	state.registers[convention->fp] = anchor_plus(0, 0);
	state.registers[convention->sp] = anchor_plus(1, 0);
	return state;
}

/* A bytecode's code leaves its frame, or one that it has built, in only one way. Most have no such
 * bytes. One rule then holds throughout, and they need no analysis. The JVM calls a bytecode by its
 * mnemonic, and all other codelets by several words. */
static bool keeps_its_frame(const struct analysis *analysis, const struct jitdump_code *code,
			    const struct codelet *codelet)
{
	struct span bytes = codelet_bytes(code->start, codelet);

	return !strchr(codelet->description, ' ') &&
	       pattern_find(&analysis->machine->leave, bytes, 0) == bytes.size;
}

/* Each codelet is analysed alone, or its padding would lead into the next one's header. */
static int analyse_codelets(struct analysis *analysis, const struct jitdump_code *code,
			    const struct hotspot *vm, const struct state *entry)
{
	struct state body = interpreter_body(&analysis->convention);
	struct flow *flow = &analysis->flow;
	struct codelet codelet = {0};

	analysis->unreached = state_rule(&analysis->convention, &body);
	describe(analysis, 0, NULL);
	while (!analysis->error && hotspot_next_codelet(vm, code->start, code->length, &codelet)) {
		if (keeps_its_frame(analysis, code, &codelet))
			continue;
		if (!begin(analysis, code, codelet.start, codelet.end))
			break;
		size_t size = flow->code.size, at = next_unreached_code(analysis, 0);

		if (strstr(codelet.description, "method entry point"))
			hinted_walk(flow, at, entry);
		for (; (at = next_unreached_code(analysis, at)) < size; at++)
			hinted_walk(flow, at, &body);
		if (!finish(analysis, &body))
			describe(analysis, size, NULL);
	}
	return analysis->error;
}

/* -1 if the interpreter does not show it. */
static int find_cfa_register(const struct hotspot_machine *machine, const struct jitdump_code *code,
			     const struct hotspot *vm)
{
	struct codelet codelet = {0};

	while (hotspot_next_codelet(vm, code->start, code->length, &codelet)) {
		if (!strcmp(codelet.description, ORDINARY_ENTRY))
			return machine->callers_sp_register(codelet_bytes(code->start, &codelet));
	}
	return machine->callers_sp_register((struct span){0});
}

int frames_of_interpreter(const struct hotspot_machine *machine, const struct jitdump_code *code,
			  const struct hotspot *vm, struct jitdump_cfi *cfi,
			  frame_observer *observe, void *observer)
{
	struct analysis analysis = {machine,
				    hotspot_convention(machine, false),
				    .is_interpreter = true,
				    .cfi = cfi,
				    .observe = observe,
				    .observer = observer};
	int cfa_register = find_cfa_register(machine, code, vm);

	if (cfa_register < 0)
		return -ENOTSUP;
	struct state entry = interpreter_entry(&analysis.convention, cfa_register);

	return analyse_codelets(&analysis, code, vm, &entry);
}

/* These stubs move a virtual thread's frames, while the frame pointer stays in the frame that
 * carries them. The oldest of those frames returns to the start of one such stub, and so is unwound
 * by the rules of the stub before it. */
static bool is_continuation_stub(const char *name)
{
	return !strncasecmp(name, "cont_", 5) || !strncasecmp(name, "cont ", 5);
}

static bool has_throwing_pc(const struct analysis *analysis, const struct jitdump_code *code)
{
	return analysis->machine->load_throwing_pc.size && !strcmp(code->name, "ExceptionBlob");
}

/* Most stubs are called. Two are jumped to from a frame that has pushed no return address. */
static struct state stub_entry(const struct analysis *analysis, const struct jitdump_code *code)
{
	const struct hotspot_machine *machine = analysis->machine;
	struct state state = unknown_frame(&analysis->convention);

	if (has_throwing_pc(analysis, code)) {
		state.registers[analysis->convention.sp] = cfa_plus(0);
		state.registers[machine->throwing_pc_register] = callers_value(RETURN_COLUMN);
		return state;
	}
	/* The blob for loops makes room for the address, and fills it in once it has a frame. */
	if (!strcmp(code->name, "SafepointBlob") &&
	    pattern_is_at(&machine->loop_safepoint, (struct span){code->start, code->length}, 0))
		return state;
	return state_at_entry(&analysis->convention);
}

/* Before it jumps to the handler, the exception blob has taken its frame down, and loads the
 * throwing pc from the thread again. The state is then that of its entry. */
static void walk_exception_exit(struct analysis *analysis, const struct state *entry)
{
	const struct code_pattern *load = &analysis->machine->load_throwing_pc;
	struct flow *flow = &analysis->flow;

	hinted_walk(flow, pattern_find(load, flow->code, 0) + load->size + sizeof(int32_t), entry);
}

/* Replaces `state` with that of the last walk's last indirect jump, if the walk met one. */
static void note_indirect_jump(const struct flow *flow, struct state *state)
{
	for (size_t i = flow->reached.count; i--;) {
		const struct node *node = flow_reached(flow, flow->reached.items[i]);
		enum control control = node ? node->instruction.control : CONTROL_INVALID;

		if (control == CONTROL_INDIRECT || control == CONTROL_TABLE) {
			*state = *flow_state(flow, node);
			return;
		}
	}
}

/* Code that no branch reaches is a further entry, or else the target of a jump table. */
static void walk_further_entries(struct analysis *analysis)
{
	struct flow *flow = &analysis->flow;
	struct state entry = state_at_entry(&flow->convention), at_jump = entry;

	for (size_t at = 0; (at = next_unreached_code(analysis, at)) < flow->code.size; at++) {
		note_indirect_jump(flow, &at_jump);
		bool is_case =
			!pattern_is_at(&analysis->machine->enter, flow->code, at) &&
			state_rule(&flow->convention, &at_jump).cfa.base == flow->convention.fp;

		hinted_walk(flow, at, is_case ? &at_jump : &entry);
	}
}

int frames_of_stub(const struct hotspot_machine *machine, const struct jitdump_code *code,
		   struct jitdump_cfi *cfi)
{
	struct analysis analysis = {machine, hotspot_convention(machine, false), .cfi = cfi};
	struct state entry = stub_entry(&analysis, code);

	/* Its jumps come and go, and none touches the stack. */
	if (!strcmp(code->name, "InlineCacheBuffer"))
		return 0;
	if (!begin(&analysis, code, 0, code->length))
		return analysis.error;
	if (is_continuation_stub(code->name)) {
		entry = linked_frame(&analysis.convention, anchor_plus(0, 0));
	} else {
		if (has_throwing_pc(&analysis, code))
			walk_exception_exit(&analysis, &entry);
		hinted_walk(&analysis.flow, 0, &entry);
		walk_further_entries(&analysis);
	}
	return finish(&analysis, &entry);
}
