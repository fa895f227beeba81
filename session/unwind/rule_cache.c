#include "session/unwind/rule_cache.h"

#include "session/image/cfi.h"
#include "session/unwind/sources.h"

void rule_cache_init(struct rule_cache *cache, const struct arch *arch)
{
	*cache = (struct rule_cache){.store.arch = arch};
	cache->frame_pointer = rule_for_frame_record(&cache->store, arch->frame_pointer);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	table_deinit(&cache->rules);
	table_deinit(&cache->store.derived);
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

/* What one instruction says where nothing else is known, or NULL. */
static const struct rule *rule_from_landmark(struct rule_store *store, struct image *image,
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

	if (!interrupted && image_calls_from_frame(image))
		return cache->frame_pointer;
	const struct rule *rule = rule_from_cfi(store, image, position);

	if (rule && interrupted && may_be_stale(store->arch, rule) &&
	    landmark_at(store->arch, image, position) == LANDMARK_RETURN)
		return rule_for_no_frame(store);
	if (!rule)
		rule = rule_from_code(store, image, position);
	if (!rule || rule == cache->frame_pointer)
		rule = rule_from_landmark(store, image, position, interrupted);
	return rule ? rule : cache->frame_pointer;
}

const struct rule *rule_cache_add(struct rule_cache *cache, struct image *image, uint64_t position,
				  bool interrupted)
{
	const struct rule *rule = choose_rule(cache, image, position, interrupted);

	table_put(&cache->rules, rule_cache_key(image, interrupted), position, (void *)rule);
	return rule;
}

/* A JIT may dump other bytes than it runs, so they count only where they made sense as a function.
 * Nothing calls a signal's trampoline or the start of a thread. */
static bool denies_return(struct rule_cache *cache, const struct rule *rule, struct image *image,
			  uint64_t position)
{

	if (rule->flags & (RULE_SIGNAL | RULE_OUTERMOST) ||
	    (image_is_generated(image) &&
	     (!(rule->flags & RULE_GUESS) || rule == cache->frame_pointer)))
		return false;
	return code_denies_return(cache->store.arch, image, position);
}

bool rule_cache_may_return_to(struct rule_cache *cache, struct image *image, uint64_t position)
{
	const struct rule *rule = rule_cache_get(cache, image, position, false);
	void **value = &table_probe(&cache->rules, rule_cache_key(image, false), position)->value;

	if (rule && *value == rule)
		*value = (char *)*value + (denies_return(cache, rule, image, position)
						   ? RETURN_DENIED
						   : RETURN_POSSIBLE);
	return (uintptr_t)*value & RETURN_POSSIBLE;
}
