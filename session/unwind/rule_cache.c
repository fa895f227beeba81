#include "session/unwind/rule_cache.h"

#include "session/unwind/sources.h"

void rule_cache_init(struct rule_cache *cache, const struct arch *arch)
{
	*cache = (struct rule_cache){.store.arch = arch};
	cache->frame_pointer = rule_for_frame_record(&cache->store, arch->frame_pointer);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	table_deinit(&cache->rules);
	interner_deinit(&cache->store.interner);
}

static const struct rule *rule_for_no_frame(struct rule_store *store)
{
	return rule_for_bare_frame(store, store->arch->link_register ? 0 : 1);
}

/* Some producers let the rule for a function's body stand for its epilogue, where the frame pointer
 * is the caller's again. A rule that counts from the stack pointer is trusted: it may be saying
 * that the return is really a jump. */
static bool may_be_stale(const struct arch *arch, const struct rule *rule)
{
	if (rule->flags & (RULE_OUTERMOST | RULE_SIGNAL))
		return false;
	return rule->cfa.kind != RECOVER_REGISTER || rule->cfa.source != arch->stack_pointer;
}

/* What the code's own bytes say where there is no CFI, or NULL. An analysis of whole functions
 * belongs here. */
static const struct rule *rule_from_code(struct rule_store *store, struct image *image,
					 uint64_t position, bool interrupted)
{
	switch (interrupted ? landmark_at(store->arch, image, position) : LANDMARK_NONE) {
	case LANDMARK_ENTRY:
	case LANDMARK_RETURN:
		return rule_for_no_frame(store);
	case LANDMARK_LAZY_BINDING:
		return rule_for_bare_frame(store, 2);
	case LANDMARK_RECORD_SAVED:
		return rule_for_frame_record(store, store->arch->stack_pointer);
	default:
		return NULL;
	}
}

static const struct rule *choose_rule(struct rule_cache *cache, struct image *image,
				      uint64_t position, bool interrupted)
{
	struct rule_store *store = &cache->store;
	const struct rule *rule = rule_from_cfi(store, image, position);

	if (rule && interrupted && may_be_stale(store->arch, rule) &&
	    landmark_at(store->arch, image, position) == LANDMARK_RETURN)
		return rule_for_no_frame(store);
	if (!rule)
		rule = rule_from_code(store, image, position, interrupted);
	return rule ? rule : cache->frame_pointer;
}

const struct rule *rule_cache_add(struct rule_cache *cache, struct image *image, uint64_t position,
				  bool interrupted)
{
	const struct rule *rule = choose_rule(cache, image, position, interrupted);

	table_put(&cache->rules, rule_cache_key(image, interrupted), position, (void *)rule);
	return rule;
}
