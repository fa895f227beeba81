#include "session/unwind/shared_frame.h"

#include "os/speculation.h"
#include "runtimes/descriptor/runtime.h"
#include "session/image/code.h"

/* The body's rule is the one that most of this many positions have. The others are in a prologue,
 * an epilogue or a call with arguments on the stack. */
#define PROBES 9

uint32_t runtimes_with_shared_frame(void)
{
	uint32_t runtimes = 0;

	for (size_t i = 0; i < runtime_count; i++) {
		if (known_runtimes[i]->shares_frame_of)
			runtimes |= runtime_bit(known_runtimes[i]);
	}
	return runtimes;
}

static const struct rule *rule_of_body(struct rule_cache *cache, struct image *image,
				       const struct symbol *function)
{
	const struct rule *rules[PROBES], *best = NULL;
	size_t most = 0;

	for (size_t i = 0; i < PROBES; i++) {
		size_t count = 0;

		rules[i] = rule_cache_get(cache, image,
					  function->start + function->size * (i + 1) / (PROBES + 1),
					  false);
		for (size_t j = 0; j <= i; j++)
			count += rules[j]->cfa.source == rules[i]->cfa.source &&
				 rules[j]->cfa.offset == rules[i]->cfa.offset;
		if (count > most && !(rules[i]->flags & RULE_GUESS)) {
			most = count;
			best = rules[i];
		}
	}
	return best;
}

static const struct rule *find_rule(struct rule_cache *cache, const struct process *process)
{
	const struct range *range;

	for (uint64_t at = 0;
	     at < UINT64_MAX && (range = range_map_first(&process->mappings, at, UINT64_MAX));
	     at = range->end) {
		const struct mapping *mapping = range->mapping;
		const struct runtime *runtime =
			mapping->kind == MAPPING_FILE && mapping->executable
				? runtime_of_file(image_path(mapping->image))
				: NULL;
		uint64_t middle = range->start + (range->end - range->start) / 2;
		struct symbol function;

		if (runtime && runtime->shares_frame_of &&
		    image_function_named(mapping->image, runtime->shares_frame_of,
					 mapping_position(mapping, middle), &function))
			return rule_of_body(cache, mapping->image, &function);
	}
	return NULL;
}

const struct rule *shared_frame_rule(struct table *known, struct rule_cache *cache,
				     const struct process *process)
{
	const void *rule = table_get(known, process->pid, process->born);

	if (!rule) {
		rule = find_rule(cache, process);
		if (!speculation_has_failed())
			table_put(known, process->pid, process->born, rule ? (void *)rule : known);
	}
	return rule == known ? NULL : rule;
}
