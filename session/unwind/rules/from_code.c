/* Makes rules from an analysis of machine code, for functions that have no CFI. */
#include <dwarf.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "cfi/derive.h"
#include "os/speculation.h"
#include "session/image/code.h"
#include "session/unwind/rules/translate.h"

static struct recovery by_expression(struct rule_store *store, enum recovery_kind kind,
				     struct register_location location, const int32_t *addend)
{
	const Dwarf_Op ops[] = {
		{.atom = DW_OP_bregx, .number = location.base, .number2 = (int64_t)location.offset},
		{.atom = DW_OP_deref, .offset = 1},
		{.atom = DW_OP_plus_uconst, .number = addend ? (int64_t)*addend : 0, .offset = 2},
	};
	struct recovery recovery = {0};

	recovery.expression =
		expression_intern(&store->interner, ops, addend ? COUNT_OF(ops) : 1, 0);
	recovery.kind = recovery.expression ? kind : RECOVER_NOTHING;
	return recovery;
}

static struct recovery recovery_from(struct rule_store *store, struct register_location location)
{
	if (location.kind == LOCATION_AT_REGISTER)
		return by_expression(store, RECOVER_AT_EXPRESSION, location, NULL);
	return location.kind == LOCATION_AT_CFA ? saved_at_cfa(location.offset)
						: register_plus(location.base, location.offset);
}

static const struct rule *translate(struct rule_store *store, const struct derived_rule *derived)
{
	union rule_draft draft = {.room = {0}};
	uint8_t columns[DERIVE_MAX_COLUMNS];
	size_t count = derive_columns(store->arch, columns);

	draft.rule.flags = RULE_GUESS;
	draft.rule.kept = store->arch->callee_saved;
	draft.rule.cfa = derived->cfa.kind == LOCATION_AT_REGISTER
				 ? by_expression(store, RECOVER_EXPRESSION, derived->cfa,
						 &derived->cfa_addend)
				 : recovery_from(store, derived->cfa);
	draft.rule.return_address = derived->columns[RETURN_COLUMN].kind == LOCATION_SAME
					    ? register_plus(columns[RETURN_COLUMN], 0)
					    : recovery_from(store, derived->columns[RETURN_COLUMN]);
	draft.rule.return_address.target = columns[0];
	for (size_t i = 1; i < count; i++) {
		struct register_location location = derived->columns[i];

		if (location.kind != LOCATION_SAME && location.kind != LOCATION_LOST)
			rule_recover(&draft.rule, columns[i], recovery_from(store, location));
	}
	return rule_intern(store, &draft.rule);
}

const struct rule *rule_from_code(struct rule_store *store, struct image *image, uint64_t position)
{
	struct symbol function;

	if (!derive_supports(store->arch) || !image_symbol_bounds(image, position, &function))
		return NULL;
	const struct function_rules *rules = image_load_derived_rules(image, &function);

	if (!rules)
		return NULL;
	const struct derived_rule *derived = function_rule_at(rules, position - function.start);

	return derived_rule_declines(derived) ? NULL : translate(store, derived);
}

/* mov x29, sp; or add x29, sp, #n */
static bool sets_x29(struct span code)
{
	for (struct cursor in = cursor_over(code, HOST_IS_BIG_ENDIAN); cursor_left(&in) >= 4;) {
		if ((cursor_u32(&in) & 0xffc003ff) == 0x910003fd)
			return true;
	}
	return false;
}

static bool has_prologue(const struct arch *arch, struct span code)
{
	if (arch->elf_machine == EM_AARCH64)
		return sets_x29(code);
	/* push %rbp; mov %rsp,%rbp, in either encoding */
	return memmem(code.data, code.size, "\x55\x48\x89\xe5", 4) ||
	       memmem(code.data, code.size, "\x55\x48\x8b\xec", 4);
}

bool code_sets_frame_pointer(struct rule_store *store, struct image *image, uint64_t position)
{
	struct symbol function;

	if (!image_symbol_bounds(image, position, &function))
		return false;
	int64_t sets = index_get(&store->framed, (uintptr_t)image, function.start);

	if (sets < 0) {
		AUTO(buffer_deinit) struct buffer bytes = {0};

		sets = function.size && function.size <= DERIVE_MAX_CODE &&
		       image_read_at(image, function.start, buffer_extend(&bytes, function.size),
				     function.size) &&
		       has_prologue(store->arch, buffer_span(&bytes));
		if (!speculation_has_failed())
			index_put(&store->framed, (uintptr_t)image, function.start, sets);
	}
	return sets;
}

bool code_denies_return(const struct arch *arch, struct image *image, uint64_t position)
{
	uint8_t before[DERIVE_CALL_BYTES], after[DERIVE_CALL_BYTES];
	struct span ahead = {after, image_is_jit(image) ? sizeof(after) : 0};
	struct image_code code = image_load_code(image);
	uint64_t last;

	if (!code_address(&code, position, &last) ||
	    !code_read(&code, last + 1 - sizeof(before), before, sizeof(before)))
		return false;
	while (ahead.size && !code_read(&code, last + 1, after, ahead.size))
		ahead.size--;
	return !derive_may_return_to(arch, (struct span){before, sizeof(before)}, ahead);
}
