#include "inject/references/referenced.h"

#include "perfdata/fields/outer_chain.h"
#include "session/unwind/state/frame_state.h"

#define REGION_BITS 16
#define GRANULE_BITS 10
#define PREFETCH_DISTANCE 2048
#define NO_PC SIZE_MAX
/* Instructions are aligned, and bit 55 tells the kernel's addresses from a process's. */
#define NEVER_IN_SIGNED_RETURN (UINT64_C(1) << 55 | 3)

/* The registers or the stack of one sample. */
struct word_list {
	struct reference_finder *finder;
	const struct sample *sample;
	struct process *process;
	struct span bytes;
	bool are_registers;
	size_t pc_offset; /* of the register that is no return address, or NO_PC */
};

static bool *region_of(struct reference_finder *finder, uint64_t address)
{
	uint64_t region = address >> REGION_BITS;

	return &finder->has_code[(region ^ region >> 16) % REFERENCE_REGIONS];
}

void reference_finder_deinit(struct reference_finder *finder)
{
	free(finder->in_stack.items);
}

void reference_finder_add(struct reference_finder *finder, const struct mapping *mapping)
{
	uint64_t first = mapping->start >> REGION_BITS;
	/* A damaged record can claim any size. */
	uint64_t last = min_u64(mapping->end >> REGION_BITS, first + 2 * REFERENCE_REGIONS);

	for (uint64_t region = first; region <= last; region++) {
		*region_of(finder, region << REGION_BITS) = true;
		finder->may_have_code[region % REFERENCE_REGIONS] = true;
	}
	first = mapping->start >> GRANULE_BITS;
	last = min_u64(mapping->end >> GRANULE_BITS, first + REFERENCE_GRANULES);
	for (uint64_t granule = first; granule <= last; granule++)
		finder->changed[granule % REFERENCE_GRANULES] = mapping->order;
	finder->latest = mapping->order;
}

void reference_finder_forget(struct reference_finder *finder)
{
	finder->forgotten = finder->latest;
}

static bool is_function(const struct mapping *mapping)
{
	return mapping && mapping->kind == MAPPING_JIT;
}

/* Readers look a return address up as it is, or less one. */
static void learn_address(struct reference_finder *finder, struct process *process,
			  uint64_t address, struct known_address *known)
{
	struct address_lookup lookup = address_lookup_for(&finder->mappings, process);
	const struct mapping *at = lookup_mapping(&lookup, address);
	const struct mapping *before = lookup_mapping(&lookup, address - 1);

	*known = (struct known_address){address, process->self,
					max_u64(finder->latest, process->latest_mapping),
					.mappings = {at, before}};
	if (is_function(at))
		finder->referenced(finder->context, process, at, address);
	if (is_function(before) && before != at)
		finder->referenced(finder->context, process, before, address - 1);
}

static inline struct known_address *scan_address(struct reference_finder *finder,
						 struct process *process, uint64_t address)
{
	struct known_address *known =
		&finder->known[hash_pair(process->pid, address) % REFERENCE_SLOTS];
	uint64_t changed = finder->changed[(address >> GRANULE_BITS) % REFERENCE_GRANULES];

	if (known->address != address || known->process != process->self ||
	    known->order < max_u64(max_u64(changed, finder->forgotten), process->latest_mapping))
		learn_address(finder, process, address, known);
	return known;
}

/* `back` is 1 for the byte before the address, and otherwise 0. */
static inline const struct mapping *function_at(const struct reference_finder *finder,
						struct known_address *known, unsigned back)
{
	const struct mapping *mapping = known->mappings[back];

	if (known->has_function[back])
		return known->functions[back];
	if (mapping && mapping->kind == MAPPING_FILE && mapping->executable)
		mapping = finder->function_in_file(finder->context, mapping, known->address - back);
	known->has_function[back] = true;
	return known->functions[back] = is_function(mapping) ? mapping : NULL;
}

const struct mapping *reference_finder_function(struct reference_finder *finder,
						struct process *process, uint64_t address)
{
	return function_at(finder, scan_address(finder, process, address), 0);
}

static size_t register_offset(const struct sample *sample, unsigned perf_number)
{
	uint64_t lower = (UINT64_C(1) << perf_number) - 1;

	return 8 * (size_t)__builtin_popcountll(sample_attr(sample)->sample_regs_user & lower);
}

static bool is_link_register(const struct word_list *words, size_t offset)
{
	const struct arch *arch = words->finder->target.arch;

	return arch->link_register &&
	       offset == register_offset(words->sample, arch->perf_register[arch->return_address]);
}

static const struct mapping *function_in_memory(const struct word_list *words, size_t offset,
						struct known_address *known, unsigned back)
{
	const struct reference_finder *finder = words->finder;
	struct unnamed_word word = {words->sample, words->process, known->mappings[back],
				    known->address - back,
				    words->are_registers ? 0 : offset + WORD_SIZE};

	if (finder->function_in_memory && mapping_is_unnamed_code(word.memory) &&
	    (!words->are_registers || !back || is_link_register(words, offset)))
		known->functions[back] = finder->function_in_memory(finder->context, &word);
	/* cppcheck-suppress returnDanglingLifetime ; a function does not point to the word */
	return known->functions[back];
}

static void scan_word(const struct word_list *words, size_t offset, uint64_t address)
{
	struct known_address *known = scan_address(words->finder, words->process, address);
	/* A return address belongs to the call before it. */
	unsigned back = offset != words->pc_offset;
	const struct mapping *function = function_at(words->finder, known, back);

	if (!function && is_function(known->mappings[0]))
		function = known->mappings[0];
	if (!function)
		function = function_in_memory(words, offset, known, back);
	if (function)
		array_push(&words->finder->in_stack,
			   ((struct stack_reference){function, address, words->are_registers,
						     offset}));
}

static inline void scan_words(const struct word_list *words, size_t start, size_t end,
			      unsigned size)
{
	struct target target = words->finder->target;
	uint64_t mask = process_code_mask(words->process, target.arch);

	for (size_t at = start; at + size <= end; at += size) {
		struct cursor in =
			cursor_over((struct span){words->bytes.data + at, size}, target.swap);
		uint64_t address = cursor_word(&in, size) & mask;

		if (*region_of(words->finder, address))
			scan_word(words, at, address);
	}
}

/* For 64-bit words in the host's byte order. Nearly all of a recording's bytes pass here. */
static void scan_native_words(const struct word_list *words)
{
	const bool *may_have_code = words->finder->may_have_code;
	size_t line = 0;

	for (; line + CACHE_LINE <= words->bytes.size; line += CACHE_LINE) {
		const uint8_t *data = words->bytes.data + line;
		bool any = false;

		/* The processor's own prefetching stops at the end of each page. */
		__builtin_prefetch((const void *)((uintptr_t)data + PREFETCH_DISTANCE));
#pragma GCC unroll 8
		for (size_t at = 0; at < CACHE_LINE; at += 8)
			any |= may_have_code[(load_word(data + at, false) >> REGION_BITS) %
					     REFERENCE_REGIONS];
		if (any)
			scan_words(words, line, line + CACHE_LINE, 8);
	}
	scan_words(words, line, words->bytes.size, 8);
}

/* perf does not tell its unwinders which bits are an authentication code, so they would stop at the
 * first native function that signs its return address. */
static void find_signed_returns(const struct word_list *words)
{
	struct reference_finder *finder = words->finder;
	struct address_lookup lookup = address_lookup_for(&finder->mappings, words->process);
	uint64_t mask = process_code_mask(words->process, finder->target.arch);

	for (size_t at = 0; at + WORD_SIZE <= words->bytes.size; at += WORD_SIZE) {
		uint64_t word = load_word(words->bytes.data + at, finder->target.swap);

		if (word > mask && !(word & NEVER_IN_SIGNED_RETURN) &&
		    lookup_code(&lookup, (word & mask) - 1))
			array_push(&finder->in_stack,
				   ((struct stack_reference){NULL, word & mask,
							     words->are_registers, at}));
	}
}

/* Where perf's number for the program counter is not known, the sample's ip tells which it is. */
static size_t pc_offset(struct target target, const struct sample *sample)
{
	if (target.arch->register_count)
		return register_offset(sample, target.arch->perf_pc);
	for (size_t at = 0; at + 8 <= sample->registers.size; at += 8) {
		if (load_word(sample->registers.data + at, target.swap) == sample->ip)
			return at;
	}
	return NO_PC;
}

void reference_finder_scan(struct reference_finder *finder, const struct sample *sample,
			   struct process *process)
{
	struct cursor chain = cursor_over(sample->callchain, finder->target.swap);
	struct cursor branches = cursor_over(sample->branches, finder->target.swap);
	struct outer_chain outer;

	finder->in_stack.count = 0;
	if (!finder->target.arch)
		return;
	struct word_list registers = {finder,  sample,
				      process, sample->registers,
				      true,    pc_offset(finder->target, sample)};
	struct word_list stack = {finder, sample, process, sample->stack, false, NO_PC};

	if (finder->target.arch->signs_returns && stack_word_size(sample) == WORD_SIZE) {
		find_signed_returns(&registers);
		find_signed_returns(&stack);
	}
	if (!process->functions.root)
		return;
	scan_address(finder, process, sample->ip);
	if (sample->addr)
		scan_address(finder, process, sample->addr);
	while (cursor_left(&chain))
		scan_address(finder, process, cursor_u64(&chain));
	if (outer_chain_read(sample, finder->target.swap, &outer)) {
		for (chain = cursor_over(outer.callers, finder->target.swap); cursor_left(&chain);)
			scan_address(finder, process, cursor_u64(&chain));
	}
	while (cursor_left(&branches)) {
		scan_address(finder, process, cursor_u64(&branches));
		scan_address(finder, process, cursor_u64(&branches));
		cursor_u64(&branches); /* its flags */
	}
	scan_words(&registers, 0, registers.bytes.size, 8);
	if (stack_word_size(sample) == 4)
		scan_words(&stack, 0, stack.bytes.size, 4);
	else if (finder->target.swap)
		scan_words(&stack, 0, stack.bytes.size, 8);
	else
		scan_native_words(&stack);
}
