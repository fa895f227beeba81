#include "record/ring/stack_trim.h"

#include <elf.h>

#include "perfdata/fields/outer_chain.h"
#include "perfdata/format/encode.h"

enum {
	WORD = 8,
	/* perf never reads a copy's last word. */
	MARGIN = 2 * WORD,
	/* The largest distance from the end of the auxiliary vector to the AT_RANDOM bytes. The
	 * kernel only aligns those bytes, but a loader that is run as a command moves the vector
	 * down over its own arguments. */
	MAX_RANDOM_GAP = 256,
	MAX_VECTOR_SIZE = 1024,
	/* In glibc's thread descriptor, the tid lies this far before the head of the list of robust
	 * mutexes. */
	GLIBC_TID_BEFORE = 16,
	GLIBC_FUTEX_OFFSET = -32,
	/* Offsets in musl's thread descriptor. Two words that precede them on x86-64 come last on
	 * AArch64. */
#ifdef __aarch64__
	MUSL_TID = 32,
#else
	MUSL_TID = 48,
#endif
	MUSL_ROBUST_HEAD = MUSL_TID + 88,
	MAX_VECTOR_TYPE = 127,
};

struct copy {
	struct span bytes;
	uint64_t address;
	size_t word_size;
};

/* Returns 0 outside the copy. */
static inline uint64_t word_at(const struct copy *copy, size_t offset)
{
	uint64_t word;
	uint32_t half;

	if (offset >= copy->bytes.size || copy->bytes.size - offset < copy->word_size)
		return 0;
	if (copy->word_size == WORD) {
		memcpy(&word, copy->bytes.data + offset, WORD);
		return word;
	}
	memcpy(&half, copy->bytes.data + offset, sizeof(half));
	return half;
}

static bool holds_tid(struct trimmer *trimmer, const struct copy *copy, size_t offset, uint32_t tid)
{
	struct cursor all = cursor_over(copy->bytes, false), in = cursor_slice(&all, offset, 4);
	uint32_t found = cursor_u32(&in);

	if (!found || found == tid)
		return found;
	return found == inner_tid(&trimmer->tids, tid);
}

/* A C library keeps a thread's descriptor above the thread's stack. The word at `offset` holds its
 * own address: glibc's empty list of robust mutexes, or musl's pointer to the descriptor. The
 * descriptor must have this thread's tid, because another thread's stack may be an array in one of
 * this thread's frames. */
static bool is_descriptor(struct trimmer *trimmer, const struct copy *copy, size_t offset,
			  uint32_t tid)
{
	uint64_t self = copy->address + offset;

	if (word_at(copy, offset + WORD) == (uint64_t)GLIBC_FUTEX_OFFSET)
		return word_at(copy, offset - WORD) == self &&
		       holds_tid(trimmer, copy, offset - GLIBC_TID_BEFORE, tid);
	return word_at(copy, offset + MUSL_ROBUST_HEAD) == self + MUSL_ROBUST_HEAD &&
	       holds_tid(trimmer, copy, offset + MUSL_TID, tid);
}

/* The auxiliary vector's AT_RANDOM entry points just past the vector's end. */
static bool is_random_entry(const struct copy *copy, size_t offset)
{
	uint64_t random = word_at(copy, offset + copy->word_size) - copy->address;
	size_t end = offset, entry = 2 * copy->word_size;

	if (random - offset > MAX_VECTOR_SIZE)
		return false;
	while (end < random && word_at(copy, end) != AT_NULL)
		end += entry;
	return end + entry <= copy->bytes.size && random - (end + entry) <= MAX_RANDOM_GAP;
}

/* Walks back from an entry of the auxiliary vector to its first entry. Returns 0 unless this is the
 * real vector, below which lie only the pointers to the arguments and the environment, and the
 * initial stack pointer. */
static size_t vector_start(const struct copy *copy, size_t offset)
{
	bool has_page_size = false;

	for (size_t entry = 2 * copy->word_size;; offset -= entry) {
		uint64_t type = word_at(copy, offset - entry);

		if (!type || type > MAX_VECTOR_TYPE)
			break;
		has_page_size |= type == AT_PAGESZ;
	}
	return has_page_size ? offset : 0;
}

/* The first word from `at` that holds its own address or AT_RANDOM, or the end of the copy. Every
 * sampled word passes here, so the halves of many words are compared at once, and only a block in
 * which one matches is looked at closely. */
static size_t next_candidate(const struct copy *copy, size_t at)
{
	typedef uint64_t words __attribute__((vector_size(16)));
	typedef uint32_t halves __attribute__((vector_size(16)));
	const size_t block = 8 * sizeof(words), size = copy->bytes.size;
	const halves random = (halves)(words){AT_RANDOM, AT_RANDOM};
	const words low_half = {UINT32_MAX, UINT32_MAX};

	while (at + WORD <= size) {
		words addresses = {copy->address + at, copy->address + at + WORD}, found = {0};

		if (size - at >= block) {
#pragma GCC unroll 8
			for (size_t i = 0; i < block;
			     i += sizeof(words), addresses += sizeof(words)) {
				halves pair;

				memcpy(&pair, copy->bytes.data + at + i, sizeof(pair));
				found |= (words)((pair == (halves)addresses) | (pair == random));
			}
			found &= low_half;
			if (!(found[0] | found[1])) {
				at += block;
				continue;
			}
		}
		for (size_t end = min_u64(at + block, size); at + WORD <= end; at += WORD) {
			uint64_t word = word_at(copy, at);

			if (word == copy->address + at || word == AT_RANDOM)
				return at;
		}
	}
	return size;
}

size_t trim_stack(struct trimmer *trimmer, struct span stack, uint64_t stack_pointer, uint32_t tid)
{
	const struct copy copy = {stack, stack_pointer, WORD};

	for (size_t at = -stack_pointer % WORD; (at = next_candidate(&copy, at)) < stack.size;
	     at += WORD) {
		uint64_t word = word_at(&copy, at);
		size_t end = 0;

		if (word == stack_pointer + at && is_descriptor(trimmer, &copy, at, tid))
			end = at;
		else if (word == AT_RANDOM && is_random_entry(&copy, at))
			end = vector_start(&copy, at);
		if (end)
			return min_u64(align_up(end + MARGIN, WORD), stack.size);
	}
	return stack.size;
}

/* For a 32-bit process, only the end of the main thread's stack is recognised. That is the stack
 * which the environment follows. */
static size_t trim_32_bit_stack(struct span stack, uint64_t stack_pointer)
{
	const struct copy copy = {stack, stack_pointer, sizeof(uint32_t)};

	for (size_t at = -stack_pointer % copy.word_size; at < stack.size; at += copy.word_size) {
		size_t end = word_at(&copy, at) == AT_RANDOM && is_random_entry(&copy, at)
				     ? vector_start(&copy, at)
				     : 0;

		if (end)
			return min_u64(align_up(end + MARGIN, WORD), stack.size);
	}
	return stack.size;
}

static size_t needed_size(struct trimmer *trimmer, struct target target,
			  const struct sample *sample, size_t room)
{
	if (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE)
		return sample->stack.size;
	uint64_t sp = sample_stack_pointer(target, sample);

	if (sample->register_abi == PERF_SAMPLE_REGS_ABI_32)
		return trim_32_bit_stack(sample->stack, sp);
	size_t size = trim_stack(trimmer, sample->stack, sp, sample->tid);

	if (size && size == sample->stack.size && size < room)
		stack_prefault_pages(&trimmer->prefault, sample->pid, sample->time, sp + size,
				     sp + room);
	return size;
}

/* The part of the chain from PERF_CONTEXT_USER on, if the recording is not to have it. */
static struct span unwanted_chain(const struct sample *sample)
{
	struct cursor in = cursor_over(sample->callchain, false);

	while (sample->event->attr.exclude_callchain_user && cursor_left(&in)) {
		size_t left = cursor_left(&in);

		if (cursor_u64(&in) == (uint64_t)PERF_CONTEXT_USER)
			return (struct span){sample->callchain.data + sample->callchain.size - left,
					     left};
	}
	return (struct span){0};
}

/* Appends the sample's bytes before `end`, without `unwanted`, which is the end of its chain. */
static void append_head(struct span bytes, size_t end, struct span chain, struct span unwanted,
			struct buffer *out)
{
	size_t from = 0;

	if (unwanted.size) {
		buffer_bytes(out, bytes.data, chain.data - WORD - bytes.data);
		buffer_uint(out, (chain.size - unwanted.size) / WORD, WORD);
		buffer_bytes(out, chain.data, chain.size - unwanted.size);
		from = chain.data + chain.size - bytes.data;
	}
	buffer_bytes(out, bytes.data + from, end - from);
}

void trim_record(struct trimmer *trimmer, const struct recording *recording, struct span bytes,
		 struct buffer *out)
{
	struct record record;
	struct sample sample;

	if (!record_read(recording, bytes, &record) || record.type != PERF_RECORD_SAMPLE ||
	    !record.event || !record.event->attr.sample_stack_user ||
	    !record_parse_sample(recording, &record, &sample)) {
		buffer_bytes(out, bytes.data, bytes.size);
		return;
	}
	/* The field has three parts: a size, that many bytes, and the number of those bytes that
	 * are valid. */
	size_t start = out->size, field = sample.stack.data - WORD - bytes.data;
	size_t room = word_at(&(struct copy){bytes, 0, WORD}, field);
	size_t after = field + WORD + (room ? room + WORD : 0);
	size_t kept = needed_size(trimmer, recording->target, &sample, room);
	struct span user_chain = unwanted_chain(&sample);
	struct outer_chain outer;
	bool goes_on = kept && kept == room && sample.register_abi == PERF_SAMPLE_REGS_ABI_64 &&
		       outer_chain_find(recording->target, &sample, user_chain, &outer);

	append_head(bytes, field, sample.callchain, user_chain, out);
	buffer_uint(out, align_up(kept, WORD) + (goes_on ? outer_chain_size(&outer) : 0), WORD);
	if (kept) {
		buffer_bytes(out, sample.stack.data, kept);
		buffer_fill(out, 0, -kept % WORD);
		if (goes_on)
			outer_chain_append(&outer, out);
		buffer_uint(out, kept, WORD);
	}
	buffer_bytes(out, bytes.data + after, bytes.size - after);
	end_record(out, start);
}
