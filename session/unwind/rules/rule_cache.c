#include "session/unwind/rules/rule_cache.h"

#include "session/image/code.h"
#include "session/unwind/rules/translate.h"
#include "session/unwind/state/call_site.h"

/* Added to a key, for the answer of rule_cache_lacks_record(). */
#define KEY_OF_RECORD 2

void rule_cache_init(struct rule_cache *cache, const struct arch *arch)
{
	*cache = (struct rule_cache){.store.arch = arch,
				     .rules = shared_table_create(),
				     .recent = allocate(RECENT_RULES, sizeof(*cache->recent))};
	cache->frame_pointer = rule_for_frame_record(&cache->store, arch->frame_pointer, 0);
	cache->kept_frame_pointer =
		rule_for_frame_record(&cache->store, arch->frame_pointer, RULE_KEEPS_RECORD);
	cache->outermost = rule_intern(&cache->store, &(struct rule){.flags = RULE_OUTERMOST});
}

void rule_cache_fork(struct rule_cache *cache, const struct rule_cache *original)
{
	*cache = (struct rule_cache){.store.arch = original->store.arch,
				     .rules = original->rules,
				     .recent = allocate(RECENT_RULES, sizeof(*cache->recent)),
				     .is_fork = true,
				     .frame_pointer = original->frame_pointer,
				     .kept_frame_pointer = original->kept_frame_pointer,
				     .outermost = original->outermost};
	/* These are recognised by their addresses. */
	rule_adopt(&cache->store, cache->frame_pointer);
	rule_adopt(&cache->store, cache->kept_frame_pointer);
	rule_adopt(&cache->store, cache->outermost);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	if (!cache->is_fork)
		shared_table_destroy(cache->rules);
	free(cache->recent);
	table_deinit(&cache->store.framed);
	interner_deinit(&cache->store.interner);
}

static const struct rule *rule_for_no_frame(struct rule_store *store)
{
	return rule_for_bare_frame(store, store->arch->link_register ? 0 : 1);
}

/* Whether the rule may be wrong at a return instruction. Some producers let the rule for a
 * function's body cover its epilogue, where the frame pointer is already the caller's. A rule based
 * on the stack pointer is trusted, because it may mean that the return is really a jump. */
static bool may_be_stale(const struct arch *arch, const struct rule *rule)
{
	if (rule->flags & (RULE_OUTERMOST | RULE_SIGNAL))
		return false;
	return rule->cfa.kind != RECOVER_REGISTER || rule->cfa.source != arch->stack_pointer;
}

/* The rule that the instruction at the position implies by itself, or NULL. */
static const struct rule *rule_from_instruction(struct rule_store *store, struct image *image,
						uint64_t position, bool interrupted)
{
	switch (interrupted ? known_instruction_at(store->arch, image, position)
			    : INSTRUCTION_OTHER) {
	case INSTRUCTION_ENTRY:
	case INSTRUCTION_RETURN:
		return rule_for_no_frame(store);
	case INSTRUCTION_LAZY_BINDING:
		return rule_for_bare_frame(store, 2);
	case INSTRUCTION_RECORD_SAVED:
		return rule_for_frame_record(store, store->arch->stack_pointer, 0);
	default:
		return NULL;
	}
}

static const struct rule *choose_rule(struct rule_cache *cache, struct image *image,
				      uint64_t position, bool interrupted)
{
	struct rule_store *store = &cache->store;

	if (!interrupted && image_calls_from_frame(image))
		return cache->kept_frame_pointer;
	if (!interrupted && is_planted_return(store->arch, image, position))
		return cache->outermost;
	const struct rule *rule = rule_from_cfi(store, image, position);
	bool is_derived_cfi = !rule && image_has_derived_cfi(image);

	/* A recording must unwind in the same way before and after inject. */
	if (is_derived_cfi)
		rule = rule_from_code(store, image, position);
	if (rule && interrupted && may_be_stale(store->arch, rule) &&
	    known_instruction_at(store->arch, image, position) == INSTRUCTION_RETURN)
		return rule_for_no_frame(store);
	if (!rule && !is_derived_cfi)
		rule = rule_from_code(store, image, position);
	if (!rule || rule == cache->frame_pointer)
		rule = rule_from_instruction(store, image, position, interrupted);
	if (rule)
		return rule;
	return !interrupted && code_sets_frame_pointer(store, image, position)
		       ? cache->kept_frame_pointer
		       : cache->frame_pointer;
}

const struct rule *rule_cache_add(struct rule_cache *cache, struct image *image, uint64_t position,
				  bool interrupted)
{
	const struct rule *rule = choose_rule(cache, image, position, interrupted);

	shared_table_put(cache->rules, rule_cache_key(image, interrupted), position,
			 (uintptr_t)rule);
	return rule;
}

/* Whether the code shows that the position cannot be returned to. A JIT may dump other bytes than
 * it runs, so its bytes count only if a rule could be derived from them. Signal trampolines and
 * thread starts are returned to without a call. */
static bool denies_return(struct rule_cache *cache, const struct rule *rule, struct image *image,
			  uint64_t position)
{
	if (rule->flags & (RULE_SIGNAL | RULE_OUTERMOST) ||
	    (image_is_jit(image) && (!(rule->flags & RULE_GUESS) || rule == cache->frame_pointer ||
				     rule == cache->kept_frame_pointer)))
		return false;
	return code_denies_return(cache->store.arch, image, position);
}

bool rule_cache_may_return_to(struct rule_cache *cache, struct image *image, uint64_t position)
{
	uint64_t key = rule_cache_key(image, false);
	uintptr_t known = rule_cache_find(cache, key, position);

	if (!(known & (RETURN_POSSIBLE | RETURN_DENIED))) {
		const struct rule *rule = rule_cache_get(cache, image, position, false);

		known = (uintptr_t)rule |
			(denies_return(cache, rule, image, position) ? RETURN_DENIED
								     : RETURN_POSSIBLE);
		shared_table_put(cache->rules, key, position, known);
		rule_cache_recent(cache, key, position)->value = 0;
	}
	return known & RETURN_POSSIBLE;
}

static bool counts_from_stack_pointer(const struct arch *arch, const struct rule *rule)
{
	return rule && rule->cfa.kind == RECOVER_REGISTER &&
	       rule->cfa.source == arch->stack_pointer;
}

static bool has_plain_eh_frame(struct image *image, uint64_t position)
{
	struct image_code code = image_load_code(image);
	struct eh_tables tables = image_load_cfi(image);
	struct cfi_row row;
	uint64_t address;

	return code_address(&code, position, &address) && cfi_find_row(&tables, address, &row) &&
	       !row.has_computed_values;
}

/* On AArch64, GCC's CFI counts from the stack pointer even where there is a frame record. So if the
 * frame pointer is saved, only the code shows whether it was also set. */
static bool lacks_record_despite_cfi(struct rule_cache *cache, const struct rule *rule,
				     struct image *image, uint64_t position)
{
	const struct arch *arch = cache->store.arch;

	return !(rule->saved & register_bit(arch->frame_pointer)) ||
	       counts_from_stack_pointer(arch, rule_from_code(&cache->store, image, position));
}

static bool lacks_record(struct rule_cache *cache, struct image *image, uint64_t position,
			 bool interrupted)
{
	const struct arch *arch = cache->store.arch;
	struct symbol function;

	/* This test spares most callers an analysis of their code. */
	if (!interrupted && code_sets_frame_pointer(&cache->store, image, position))
		return false;
	const struct rule *rule = rule_cache_get(cache, image, position, interrupted);

	if (rule->flags & RULE_SIGNAL)
		return true;
	if (rule->flags & RULE_OUTERMOST)
		return false;
	if (arch->link_register && rule->return_address.kind == RECOVER_REGISTER)
		return true;
	if (!counts_from_stack_pointer(arch, rule))
		return false;
	if (arch->link_register && !(rule->flags & RULE_GUESS))
		return lacks_record_despite_cfi(cache, rule, image, position);
	if (rule->flags & RULE_GUESS ||
	    (!image_is_jit(image) && has_plain_eh_frame(image, position)))
		return true;
	/* Go's .debug_frame, a JIT's CFI and hand-written CFI may be based on the stack pointer
	 * although there is a frame record, so the code decides. */
	return !image_symbol_bounds(image, position, &function) ||
	       counts_from_stack_pointer(arch, rule_from_code(&cache->store, image, position));
}

bool rule_cache_lacks_record(struct rule_cache *cache, struct image *image, uint64_t position,
			     bool interrupted)
{
	uint64_t key = rule_cache_key(image, interrupted) | KEY_OF_RECORD;
	uintptr_t known = shared_table_get(cache->rules, key, position);

	if (!known) {
		known = 1 + lacks_record(cache, image, position, interrupted);
		shared_table_put(cache->rules, key, position, known);
	}
	return known - 1;
}
