#include "session/unwind/gap.h"

#include "runtimes/descriptor/runtime.h"
#include "session/image/code.h"
#include "session/unwind/state/call_site.h"

/* The addresses of a frame's function in the process. The size is 0 if no symbol covers the
 * frame. */
struct extent {
	uint64_t start, size;
};

static struct extent function_of(const struct pointer_step *step)
{
	const struct mapping *mapping = step->mapping;
	struct symbol symbol;

	if (!mapping || !mapping->image ||
	    !image_symbol_bounds(mapping->image, mapping_position(mapping, step->address), &symbol))
		return (struct extent){0};
	return (struct extent){symbol.start - mapping->offset + mapping->start, symbol.size};
}

static bool calls_into(struct call_site site, struct extent function)
{
	return site.kind == CALL_DIRECT && site.target - function.start < function.size;
}

/* Whether a return address on the stack may belong to a live call. Stack that a frame has not yet
 * written to holds return addresses of finished calls. The word below helps to tell: in an old
 * frame record, it is a frame pointer. */
static bool may_be_live(const struct frame_state *state, const struct pointer_step *step,
			enum frame_pointer_use use, uint64_t slot)
{
	const uint8_t *below = frame_state_bytes(state, slot - WORD_SIZE, WORD_SIZE);
	uint64_t saved = below ? load_word(below, state->swap) : 0;

	if (use == FRAMES_SAVED)
		return saved == step->fp;
	return saved % WORD_SIZE || saved - slot > MAX_FRAME_SIZE;
}

/* How the runtime's generated code uses the frame pointer. .NET's precompiled assemblies count as
 * such code. */
static enum frame_pointer_use frame_pointer_use_of(const struct mapping *mapping)
{
	if (!mapping || !mapping->image ||
	    (mapping->kind != MAPPING_MEMORY &&
	     !runtime_has_pe_file(image_short_name(mapping->image))))
		return FRAMES_UNKNOWN;
	const struct runtime *runtime = image_runtime(mapping->image);

	return runtime ? runtime->frames : FRAMES_UNKNOWN;
}

/* Code in a runtime's own binary that has neither rules nor symbols behaves like its generated
 * code. It is the runtime's built-in functions and interpreter, or all of Bun. */
static bool is_in_runtime_that_keeps_frames(const struct mapping *mapping)
{
	const struct runtime *runtime = mapping && mapping->image
						? runtime_of_file(image_short_name(mapping->image))
						: NULL;

	return runtime && runtime->frames == FRAMES_KEPT;
}

/* Whether the interrupted function still has its return address where the call put it. */
static bool is_frameless(const struct address_lookup *lookup, const struct pointer_step *step,
			 const struct frame_state *caller, struct extent function)
{
	uint64_t slot = step->sp;
	struct call_site site;

	if (!caller->arch->link_register)
		return step->sp < step->fp &&
		       call_site_find(lookup, caller, &slot, step->sp + WORD_SIZE, &site);
	return function.size && step->link - function.start > function.size &&
	       step->link != caller->pc && call_site_before(caller->arch, lookup, step->link).kind;
}

static bool has_rules_from_code(const struct pointer_step *step, struct extent function)
{
	return function.size && step->mapping->kind != MAPPING_MEMORY;
}

bool step_skips_callers(const struct address_lookup *lookup, const struct pointer_step *step,
			const struct frame_state *caller)
{
	enum frame_pointer_use use = frame_pointer_use_of(step->mapping);

	if (use == FRAMES_KEPT && !step->interrupted)
		return false;
	struct extent function = function_of(step);
	struct call_site taken = call_site_before(caller->arch, lookup, caller->pc), site;

	if (calls_into(taken, function))
		return false;
	/* In a stripped file, the call's target may be the start of the frame's function. It is not
	 * if another return address shows that a function begins in between. */
	bool may_be_called = !function.size && taken.kind == CALL_DIRECT && step->mapping &&
			     taken.target >= step->mapping->start && taken.target <= step->address;
	struct extent between = {taken.target + 1, step->address - taken.target};

	if (step->interrupted && !may_be_called && is_frameless(lookup, step, caller, function))
		return true;
	if (use == FRAMES_KEPT ||
	    (!function.size && is_in_runtime_that_keeps_frames(step->mapping)))
		return false;
	for (uint64_t slot = step->sp; call_site_find(lookup, caller, &slot, step->fp, &site);
	     slot += WORD_SIZE) {
		/* Calls made by the function itself have either finished or been unwound
		 * already. */
		if (site.return_address - function.start < function.size)
			continue;
		/* If the code could be analysed but gave no rule, it mostly runs in a frame that
		 * other code built. Then only a direct call of this function shows a skipped
		 * caller. */
		if (has_rules_from_code(step, function)) {
			if (site.kind == CALL_DIRECT && site.target == function.start)
				return true;
		} else if (may_be_live(caller, step, use, slot) &&
			   (!may_be_called || calls_into(site, between) ||
			    site.return_address - between.start < between.size)) {
			return true;
		}
	}
	return false;
}

bool chain_skips_callers(struct rule_cache *cache, const struct address_lookup *lookup,
			 const struct pointer_step *step, uint64_t return_address)
{
	const struct mapping *mapping = step->mapping;

	return mapping && mapping->image && mapping->kind != MAPPING_MEMORY &&
	       rule_cache_lacks_record(cache, mapping->image,
				       mapping_position(mapping, step->address),
				       step->interrupted) &&
	       !calls_into(call_site_before(cache->store.arch, lookup, return_address),
			   function_of(step));
}

static bool returns_by_link(const struct arch *arch, const struct rule *rule)
{
	return rule->return_address.kind == RECOVER_REGISTER &&
	       rule->return_address.source == arch->return_address;
}

/* Whether the code around an address begins as a function does. A part that was split off from one
 * begins with the return address saved. */
static bool is_in_main_part(struct rule_cache *cache, const struct mapping *mapping,
			    uint64_t address)
{
	struct extent part =
		function_of(&(struct pointer_step){.mapping = mapping, .address = address});

	return !part.size || mapping->kind == MAPPING_MEMORY ||
	       returns_by_link(cache->store.arch,
			       rule_cache_get(cache, mapping->image,
					      mapping_position(mapping, part.start), true));
}

bool link_is_skipped_caller(struct rule_cache *cache, const struct address_lookup *lookup,
			    const struct pointer_step *step)
{
	const struct arch *arch = cache->store.arch;
	const struct mapping *mapping = step->mapping;

	if (!step->link || !mapping || !mapping->image || mapping->kind == MAPPING_MEMORY)
		return false;
	uint64_t position = mapping_position(mapping, step->address);
	const struct rule *rule = rule_cache_get(cache, mapping->image, position, true);

	if (rule->flags & RULE_SIGNAL ||
	    !rule_cache_lacks_record(cache, mapping->image, position, true))
		return false;
	if (rule->return_address.kind == RECOVER_REGISTER)
		return returns_by_link(arch, rule) && lookup_code(lookup, step->link - 1);
	/* The return address is saved. The register still has it, unless the function has made a
	 * call since, which leaves an address in the function itself, or in another part of it. */
	struct extent function = function_of(step);
	struct call_site site = call_site_before(arch, lookup, step->link);

	if (!site.kind || !function.size || step->link - function.start <= function.size)
		return false;
	return calls_into(site, function) || (is_in_main_part(cache, mapping, step->address) &&
					      is_in_main_part(cache, site.mapping, step->link - 1));
}
