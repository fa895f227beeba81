/* Finds the functions that a reader of the recording could meet, and when. It does not unwind:
 * unwinders differ, so every word of a copied stack counts as a possible return address. */
#include "inject/plan.h"

enum {
	REGION_BITS = 16,
	REGION_SLOTS = 1 << 16
};

struct survey {
	struct plan *plan;
	struct target target;
	uint64_t now;
	bool traced; /* there is AUX data, which may pass through any function at any time */
	struct table restored, strays;
	struct arena arena;
	bool has_code[REGION_SLOTS]; /* a coarse filter, which most words of a stack fail */
};

static bool *region_of(struct survey *survey, uint64_t address)
{
	uint64_t region = address >> REGION_BITS;

	return &survey->has_code[(region ^ region >> 16) % REGION_SLOTS];
}

static void list_new_functions(struct plan *plan)
{
	const struct jit_catalog *catalog = session_jit_catalog(plan->session);
	size_t first = catalog->sources.count;

	for (size_t listed = catalog->code_count; listed > plan->dsos.count;)
		listed -= catalog->sources.items[--first]->count;
	for (; first < catalog->sources.count; first++) {
		const struct jit_source *source = catalog->sources.items[first];

		for (size_t i = 0; i < source->count; i++) {
			const struct jit_function *function = source->codes[i].function;
			struct claim claim = {function->address,
					      function->address + function->code.size, 0, 0};

			array_push(&plan->dsos,
				   (struct dso){.code = &source->codes[i], .claim = claim});
		}
	}
}

/* Has the part of a function mapped again behind a later mapping. */
static void restore(struct survey *survey, struct range part, const struct mapping *cover)
{
	/* Parts of functions do not overlap at one moment, so the start tells which it is. */
	if (cover->order <= part.mapping->order ||
	    table_get(&survey->restored, cover->order, part.start))
		return;
	table_put(&survey->restored, cover->order, part.start, survey);
	array_push(&survey->plan->insertions, (struct insertion){part, cover});
}

/* The latest of `latest` and the mappings in [start, end). */
static const struct mapping *latest_in(const struct range_map *map, uint64_t start, uint64_t end,
				       const struct mapping *latest)
{
	for (const struct range *range; (range = range_map_first(map, start, end));
	     start = range->end) {
		if (range->mapping->order > latest->order)
			latest = range->mapping;
	}
	return latest;
}

static bool has_file(const struct range_map *map, uint64_t start, uint64_t end)
{
	for (const struct range *range; (range = range_map_first(map, start, end));
	     start = range->end) {
		if (range->mapping->kind == MAPPING_FILE)
			return true;
	}
	return false;
}

/* Other readers let any later mapping hide a function. Restoring only what is then met keeps a
 * runtime that protects its arena all the time from multiplying the records. */
static void check_covers(struct survey *survey, struct dso *dso, const struct process *process,
			 struct range part)
{
	bool is_whole = part.start == dso->claim.start && part.end == dso->claim.end;
	uint64_t end = is_whole ? dso_adjacent_end(dso) : part.end;

	dso->cramped |= !is_whole || has_file(&process->mappings, part.end, end);
	restore(survey, part, latest_in(&process->mappings, part.start, end, part.mapping));
	/* The layout makes no room for functions that only --all maps. */
	if (survey->plan->options->all)
		restore(survey, part, latest_in(&process->functions, part.end, end, part.mapping));
}

static void meet_function(struct survey *survey, const struct process *process,
			  const struct mapping *function, uint64_t address)
{
	struct dso *dso = plan_dso(survey->plan, function);
	uint64_t state =
		survey->plan->options->all ? process->latest_change : process->latest_mapping;

	dso->claim.last = max_u64(dso->claim.last, survey->now);
	if (dso->checked.mapping == function && dso->checked_state == state &&
	    address >= dso->checked.start && address < dso->checked.end)
		return;
	dso->checked = *range_map_first(&process->functions, address, address + 1);
	dso->checked_state = state;
	check_covers(survey, dso, process, dso->checked);
}

/* Gives what is mapped there. */
static const struct mapping *meet(struct survey *survey, struct process *process, uint64_t address)
{
	const struct mapping *mapping = process_mapping_at(process, address);

	if (mapping && mapping->kind == MAPPING_JIT)
		meet_function(survey, process, mapping, address);
	return mapping;
}

/* A word that may be a return address, which readers look up as it is or less one. */
static void meet_word(struct survey *survey, struct process *process, uint64_t word)
{
	const struct mapping *mapping = meet(survey, process, word);

	if (!mapping || mapping->kind != MAPPING_JIT ||
	    word == plan_dso(survey->plan, mapping)->checked.start)
		meet(survey, process, word - 1);
}

/* An address that is known to be code. If no function has it, no tables may lie over it either. */
static void meet_code(struct survey *survey, struct process *process, uint64_t address)
{
	const struct mapping *mapping = process_mapping_at(process, address);

	meet_word(survey, process, address);
	if (!mapping || mapping->kind != MAPPING_MEMORY)
		return;
	struct claim *stray = table_get(&survey->strays, address, 0);

	if (!stray) {
		stray = arena_allocate(&survey->arena, sizeof(*stray));
		table_put(&survey->strays, address, 0, stray);
	}
	*stray = (struct claim){address, address + 1, 0, survey->now};
}

static void meet_words(struct survey *survey, struct process *process, struct span words,
		       unsigned size)
{
	struct cursor in = cursor_over(words, survey->target.swap);
	uint64_t mask =
		survey->target.arch->code_mask ? survey->target.arch->code_mask : UINT64_MAX;

	while (cursor_left(&in) >= size) {
		uint64_t word = cursor_word(&in, size) & mask;

		if (*region_of(survey, word))
			meet_word(survey, process, word);
	}
}

static struct error *on_sample(void *context, const struct sample *sample, struct thread *thread)
{
	struct survey *survey = context;
	struct process *process = thread->process;
	struct cursor chain = cursor_over(sample->callchain, survey->target.swap);
	struct cursor branches = cursor_over(sample->branches, survey->target.swap);

	if (!process->functions.root)
		return NULL;
	meet_code(survey, process, sample->ip);
	while (cursor_left(&chain))
		meet_code(survey, process, cursor_u64(&chain));
	while (cursor_left(&branches)) {
		meet_code(survey, process, cursor_u64(&branches));
		meet_code(survey, process, cursor_u64(&branches));
		cursor_u64(&branches); /* its flags */
	}
	meet_words(survey, process, sample->registers, 8);
	meet_words(survey, process, sample->stack,
		   sample->register_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8);
	return NULL;
}

static void on_function(struct survey *survey, const struct mapping *function,
			const struct process *process)
{
	struct dso *dso = plan_dso(survey->plan, function);

	if (!dso->claim.first)
		dso->claim.first = function->order;
	if (survey->traced)
		dso->claim.last = FOREVER;
	if (survey->traced || survey->plan->options->all)
		dso->cramped |= has_file(&process->mappings, function->end, dso_adjacent_end(dso));
	array_push(&survey->plan->insertions,
		   (struct insertion){{function->start, function->end, function}, function});
	for (uint64_t region = function->start >> REGION_BITS;
	     region <= function->end >> REGION_BITS; region++)
		*region_of(survey, region << REGION_BITS) = true;
}

static void on_mapping(void *context, const struct mapping *mapping, struct process *process)
{
	struct survey *survey = context;

	survey->now = mapping->order;
	if (mapping->kind == MAPPING_JIT)
		on_function(survey, mapping, process);
	if (mapping->kind == MAPPING_JIT || mapping->kind == MAPPING_KERNEL)
		return;
	array_push(&survey->plan->mappings, mapping);
	if (!survey->traced)
		return;
	const struct range *part;

	for (uint64_t at = mapping->start;
	     (part = range_map_first(&process->functions, at, mapping->end)); at = part->end)
		restore(survey, *part, mapping);
}

static void on_marker(void *context, const struct record *record)
{
	struct survey *survey = context;

	array_push(&survey->plan->markers, (struct removal){record->offset, record->size});
	list_new_functions(survey->plan);
}

static struct error *on_record(void *context, const struct record *record)
{
	struct survey *survey = context;

	survey->traced |= record->type == RECORD_AUXTRACE_INFO || record->type == RECORD_AUXTRACE;
	survey->plan->data_end = max_u64(survey->plan->data_end, record->offset + record->size);
	return NULL;
}

struct error *plan_survey(struct plan *plan)
{
	const struct recording *recording = session_recording(plan->session);
	AUTO_FREE struct survey *survey = allocate(1, sizeof(*survey));
	struct session_consumer consumer = {survey, on_record, on_sample, on_mapping, on_marker};

	survey->plan = plan;
	survey->target = recording->target;
	plan->data_end = recording->data_offset;
	struct error *err = session_run(plan->session, &consumer);

	for (size_t i = 0; survey->traced && i < plan->dsos.count; i++)
		plan->dsos.items[i].claim.last = FOREVER;
	for (size_t i = 0; i < survey->strays.capacity; i++) {
		const struct claim *stray = survey->strays.slots[i].value;

		if (stray)
			array_push(&plan->strays, *stray);
	}
	table_deinit(&survey->restored);
	table_deinit(&survey->strays);
	arena_deinit(&survey->arena);
	return err;
}
