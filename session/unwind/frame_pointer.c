#include "session/unwind/frame_pointer.h"

#include "base/buffer.h"
#include "os/speculation.h"
#include "session/image/code.h"
#include "session/image/elf/plt.h"
#include "session/unwind/state/call_site.h"

#define MAX_TRIAL_FRAMES 256

bool rule_needs_frame_pointer(const struct arch *arch, const struct rule *rule)
{
	return !(rule->flags & (RULE_OUTERMOST | RULE_SIGNAL)) &&
	       (rule->cfa.kind != RECOVER_REGISTER || rule->cfa.source == arch->frame_pointer);
}

/* The FDE comes first, because a stripped file has one for every function. */
static struct function_range function_around(struct image *image, uint64_t position)
{
	struct symbol symbol;

	if (!image_is_jit(image)) {
		struct image_code code = image_load_code(image);
		struct eh_tables tables = image_load_cfi(image);
		struct eh_fde fde;
		uint64_t address;

		if (code_address(&code, position, &address) &&
		    eh_tables_find(&tables, address, &fde))
			return (struct function_range){position - (address - fde.start),
						       fde.length};
	}
	if (image_symbol_bounds(image, position, &symbol))
		return (struct function_range){symbol.start, symbol.size};
	return (struct function_range){0};
}

static uint64_t depth_of_record(const struct arch *arch, struct image *image, uint64_t position)
{
	struct function_range function = function_around(image, position);
	AUTO(buffer_deinit) struct buffer code = {0};
	uint8_t columns[DERIVE_MAX_COLUMNS];
	derived_rows rows = {0};

	if (!derive_supports(arch) || !function.size || function.size > DERIVE_MAX_CODE ||
	    !image_read_at(image, function.start, buffer_extend(&code, function.size),
			   function.size))
		return NO_DEPTH;
	derive_rows(&(struct derive_input){.arch = arch,
					   .code = buffer_span(&code),
					   .is_native = !image_is_jit(image),
					   .prefers_stack_pointer = true},
		    &rows);
	while (rows.items[rows.count - 1].offset > position - function.start)
		rows.count--;
	struct derived_rule rule = rows.items[rows.count - 1].rule;

	free(rows.items);
	if (rule.cfa.kind != LOCATION_REGISTER || rule.cfa.base != arch->stack_pointer)
		return NO_DEPTH;
	for (size_t i = derive_columns(arch, columns); i-- > 0;) {
		if (columns[i] == arch->frame_pointer && rule.columns[i].kind == LOCATION_AT_CFA)
			return min_u64((int64_t)rule.cfa.offset + rule.columns[i].offset, NO_DEPTH);
	}
	return NO_DEPTH;
}

uint64_t frame_record_depth(struct table *depths, const struct mapping *mapping,
			    const struct frame_state *state)
{
	if (!mapping || !mapping->image || mapping->kind == MAPPING_MEMORY)
		return NO_DEPTH;
	struct image *image = mapping->image;
	uint64_t position = mapping_position(mapping, frame_state_address(state));
	int64_t depth = index_get(depths, (uintptr_t)image, position);

	if (depth < 0) {
		depth = (int64_t)depth_of_record(state->arch, image, position);
		if (!speculation_has_failed())
			index_put(depths, (uintptr_t)image, position, depth);
	}
	return depth;
}

/* A frame of no fixed size, whose record is searched for. Its unused bytes hold the records of
 * calls that have returned, perhaps even of calls of the same function. */
struct search {
	const struct address_lookup *lookup;
	const struct mapping *mapping;
	const struct frame_state *state;
	const struct trial_walker *walker;
	struct function_range function; /* in the process's addresses */
	uint64_t end;
};

struct function_range function_at(const struct mapping *mapping, uint64_t address)
{
	if (!mapping || !mapping->image)
		return (struct function_range){0};
	uint64_t position = mapping_position(mapping, address);
	struct function_range function = function_around(mapping->image, position);

	function.start += address - position;
	return function;
}

/* The first record above `slot` whose return address follows a direct call of the function, or 0.
 * `may_recurse` is set if a return address on the way leads into the function. */
static uint64_t next_direct_record(const struct search *search, uint64_t slot, bool *may_recurse)
{
	struct function_range function = search->function;
	struct call_site site;

	for (; function.size &&
	       call_site_find(search->lookup, search->state, &slot, search->end, &site);
	     slot += WORD_SIZE) {
		*may_recurse |= site.return_address - function.start < function.size;
		if (site.kind == CALL_DIRECT && site.target == function.start)
			return slot - WORD_SIZE;
	}
	return 0;
}

enum verdict {
	LIVE,
	STALE,
	UNDECIDED,
};

/* Walks from `record` until it has left the frame that holds `rival`. Frames that have returned
 * lead nowhere, or to a call of another function. */
static enum verdict judge_record(const struct search *search, uint64_t record, uint64_t rival)
{
	const struct mapping *mapping = search->mapping;
	struct frame_state state = *search->state;
	bool is_confirmed = false;

	frame_state_set(&state, state.arch->frame_pointer, record);
	for (size_t i = 0; frame_state_sp(&state) <= rival + WORD_SIZE; i++) {
		const struct mapping *callee = mapping;
		struct function_range function = function_at(callee, frame_state_address(&state));

		if (i == MAX_TRIAL_FRAMES)
			return UNDECIDED;
		if (!search->walker->step(search->walker->context, &mapping, &state))
			return STALE;
		struct call_site site = call_site_before(state.arch, search->lookup, state.pc);

		is_confirmed = site.kind == CALL_DIRECT && site.target == function.start;
		/* A call into another file goes through a stub. */
		if (!is_confirmed && site.kind == CALL_DIRECT && function.size && mapping == callee)
			return STALE;
	}
	return is_confirmed ? LIVE : UNDECIDED;
}

/* Chooses among the records of direct calls of the function. Returns 0 if there is none. */
static uint64_t find_direct_record(const struct search *search, bool *is_doubtful)
{
	bool may_recurse = false;
	uint64_t record =
		next_direct_record(search, frame_state_sp(search->state) + WORD_SIZE, &may_recurse);

	while (record) {
		may_recurse = false;
		uint64_t rival = next_direct_record(search, record + 2 * WORD_SIZE, &may_recurse);
		enum verdict verdict = rival ? judge_record(search, record, rival) : LIVE;

		/* A tail call in a recursion makes live frames look stale. */
		*is_doubtful |= verdict == UNDECIDED || (verdict == STALE && may_recurse);
		if (verdict != STALE)
			break;
		record = rival;
	}
	return record;
}

/* A direct call in a file reaches another file only through a stub. */
static bool may_leave_file(const struct call_site *site)
{
	struct image_code code = image_load_code(site->mapping->image);
	uint64_t target;

	/* Reading a file's sections is not safe on several threads. */
	return !code.file || speculation_gives_up() ||
	       !code_address(&code, mapping_position(site->mapping, site->target), &target) ||
	       plt_holds(code.file, target);
}

/* The first record that may be of a call through a pointer or a stub, or 0. The function's own
 * finished calls lie below its record, so the search begins again above the first of them. */
static uint64_t guess_record(const struct search *search)
{
	struct function_range function = search->function;
	uint64_t slot = frame_state_sp(search->state) + WORD_SIZE, record = 0;
	bool is_above_own_call = false;
	struct call_site site;

	for (; !(record && is_above_own_call) &&
	       call_site_find(search->lookup, search->state, &slot, search->end, &site);
	     slot += WORD_SIZE) {
		if (site.return_address - function.start < function.size) {
			is_above_own_call = true;
			record = 0;
		} else if (!record &&
			   (site.kind != CALL_DIRECT || !function.size ||
			    (site.mapping != search->mapping && may_leave_file(&site)))) {
			record = slot - WORD_SIZE;
		}
	}
	return record;
}

/* An interpreter fills its frames, so the first record is the right one. It enters its own
 * functions by a jump, so no call precedes their return addresses. */
static uint64_t find_interpreter_record(const struct search *search)
{
	const struct frame_state *state = search->state;
	const uint8_t *bytes;

	for (uint64_t record = frame_state_sp(state);
	     record < search->end && (bytes = frame_state_bytes(state, record, 2 * WORD_SIZE));
	     record += WORD_SIZE) {
		uint64_t saved = load_word(bytes, state->swap);
		uint64_t address = load_word(bytes + WORD_SIZE, state->swap) & state->code_mask;

		if (interpreters_at(&search->lookup->process->interpreters, address)
			    ? saved > record && saved - record < MAX_FRAME_SIZE
			    : call_site_before(state->arch, search->lookup, address).kind !=
				      CALL_NONE)
			return record;
	}
	return 0;
}

static uint64_t search_for_record(const struct search *search, bool *is_doubtful)
{
	if (interpreters_at(&search->lookup->process->interpreters,
			    frame_state_address(search->state)))
		return find_interpreter_record(search);
	uint64_t record = find_direct_record(search, is_doubtful);

	*is_doubtful |= !record;
	return record ? record : guess_record(search);
}

bool frame_pointer_recover(struct table *depths, const struct address_lookup *lookup,
			   const struct trial_walker *walker, const struct mapping *mapping,
			   struct frame_state *state)
{
	uint64_t depth = frame_record_depth(depths, mapping, state);
	uint64_t sp = frame_state_sp(state), record = sp + depth;
	bool is_doubtful = false;

	if (depth == NO_DEPTH)
		record = search_for_record(
			&(struct search){lookup, mapping, state, walker,
					 function_at(mapping, frame_state_address(state)),
					 sp + MAX_FRAME_SIZE},
			&is_doubtful);
	if (record)
		frame_state_set(state, state->arch->frame_pointer, record);
	return !is_doubtful;
}
