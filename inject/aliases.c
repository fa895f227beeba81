#include "inject/aliases.h"

#include "inject/undumped_code.h"
#include "perfdata/write/converted.h"
#include "session/samples/code_aliases.h"
#include "session/unwind/state/frame_state.h"

/* No processor has user addresses of more than 56 bits, and readers take only those with the top
 * bit for the kernel's. The pid in the address keeps the aliases of two runs of inject apart. */
#define FIRST_ALIAS_64 (UINT64_C(0x0a) << 56)
#define PID_SHIFT 34
#define PID_MASK ((1 << 22) - 1)
/* A 32-bit process has no spare bits, so its aliases take the lowest free addresses. */
#define FIRST_ALIAS_32 0x10000
/* This much stays free before each alias, for the ELF header. An alias also has its function's
 * address modulo this, which unwinding rules may depend on. */
#define SPACING 256

struct alias {
	uint64_t start, end;
	unsigned spelling; /* of its path */
};

void alias_writer_deinit(struct alias_writer *writer)
{
	table_deinit(&writer->by_code);
	table_deinit(&writer->spellings);
	table_deinit(&writer->mapped);
	arena_deinit(&writer->arena);
	buffer_deinit(&writer->path);
	buffer_deinit(&writer->bytes);
	buffer_deinit(&writer->body);
}

static const struct range *first_obstacle(const struct process *process, const struct alias *alias)
{
	const struct range *range =
		range_map_first(&process->mappings, alias->start - SPACING, alias->end);

	return range ? range
		     : range_map_first(&process->functions, alias->start - SPACING, alias->end);
}

/* Functions and undumped blocks cannot have the same key, since no id is as large as a pointer. */
static uint64_t key_of(const struct mapping *function)
{
	return as_undumped_block(function) ? (uintptr_t)function : function->code->id;
}

/* The first alias for the function that lies above `floor`. */
static struct alias alias_above(uint64_t floor, const struct mapping *function)
{
	uint64_t start = align_up(floor, SPACING) + SPACING + function->start % SPACING;
	const struct undumped_block *block = as_undumped_block(function);
	uint64_t size = block ? block->size_with_tables : size_with_tables(function->code);

	/* One more byte, for a return address at the very end. */
	return (struct alias){start, start + size + 1, 0};
}

static struct alias allocate_64(struct alias_writer *writer, const struct mapping *function)
{
	uint64_t base = FIRST_ALIAS_64 | (uint64_t)(function->pid & PID_MASK) << PID_SHIFT;
	struct alias alias = alias_above(base + writer->used_64, function);

	writer->used_64 = alias.end - base;
	return alias;
}

/* The alias ends beyond 32 bits if there is no room. */
static struct alias allocate_32(struct alias_writer *writer, const struct process *process,
				const struct mapping *function)
{
	struct alias alias = alias_above(FIRST_ALIAS_32 + writer->used_32, function);

	for (const struct range *obstacle;
	     alias.end <= UINT32_MAX && (obstacle = first_obstacle(process, &alias));)
		alias = alias_above(min_u64(obstacle->end, UINT32_MAX), function);
	if (alias.end <= UINT32_MAX)
		writer->used_32 = alias.end - FIRST_ALIAS_32;
	return alias;
}

/* NULL if a 32-bit process has no room. There, a function also needs a new alias once the address
 * of its old one has come into use. */
static const struct alias *alias_of(struct alias_writer *writer, const struct process *process,
				    const struct mapping *function, unsigned word_size)
{
	const struct alias *old = table_get(&writer->by_code, key_of(function), function->start);

	if (old && (word_size == 8 || (old->end <= UINT32_MAX && !first_obstacle(process, old))))
		return old;
	struct alias alias = word_size == 8 ? allocate_64(writer, function)
					    : allocate_32(writer, process, function);

	if (word_size == 4 && alias.end > UINT32_MAX)
		return NULL;
	int64_t earlier = index_get(&writer->spellings, key_of(function), 0) + 1;

	alias.spelling = index_put(&writer->spellings, key_of(function), 0, earlier) + 1;
	struct alias *kept = arena_copy(&writer->arena, &alias, sizeof(alias));

	table_put(&writer->by_code, key_of(function), function->start, kept);
	return kept;
}

static void map_alias(struct alias_writer *writer, struct injection *injection,
		      const struct scanned_sample *sample, const struct mapping *function,
		      const struct alias *alias)
{
	if (table_get(&writer->mapped, (uintptr_t)sample->process->self, alias->start))
		return;
	table_put(&writer->mapped, (uintptr_t)sample->process->self, alias->start, writer);
	const struct undumped_block *block = as_undumped_block(function);
	const char *path = block ? block->path : injection_dso_path(injection, function->code);
	struct mmap_record mmap = {
		.start = alias->start,
		.size = alias->end - alias->start,
		.offset = function->offset,
		.inode = function->start,
		.path = path_respell(path, alias->spelling, &writer->path),
	};

	injection_identify_respelled(injection, mmap.path,
				     block ? &block->id
					   : injection_dso_id(injection, function->code));
	injection_map_code(injection, mmap, sample->stamp);
}

/* Sets `address`, which is in the function or at its end, to the same place in the alias. Returns
 * false if there is no alias. */
static inline bool move_to_alias(struct alias_writer *writer, struct injection *injection,
				 const struct scanned_sample *sample,
				 const struct mapping *function, unsigned word_size,
				 uint64_t *address)
{
	struct recent_alias *recent =
		&writer->recent[hash_pair((uintptr_t)sample->process->self, (uintptr_t)function) %
				RECENT_ALIASES];

	if (word_size == 8 && recent->function == function &&
	    recent->process == sample->process->self) {
		*address += recent->distance;
		return true;
	}
	const struct alias *alias = alias_of(writer, sample->process, function, word_size);

	if (!alias)
		return false;
	map_alias(writer, injection, sample, function, alias);
	if (word_size == 8)
		*recent = (struct recent_alias){function, sample->process->self,
						alias->start - function->start};
	*address += alias->start - function->start;
	return true;
}

static void copy_span(struct span bytes, bool swap, struct buffer *out)
{
	out->size = 0;
	out->swap = swap;
	buffer_bytes(out, bytes.data, bytes.size);
}

/* A body that has gained a deferred call chain is a copy, and ends as the record's bytes do. */
static bool has_own_body(const struct record *record)
{
	return record->body.data != record->bytes.data + RECORD_HEADER_SIZE;
}

static void copy_record(struct alias_writer *writer, const struct record *record, bool swap)
{
	struct record *copy = &writer->record;

	*copy = *record;
	copy->stays = false;
	copy_span(record->bytes, swap, &writer->bytes);
	copy->bytes = buffer_span(&writer->bytes);
	copy->body.data = copy->bytes.data + RECORD_HEADER_SIZE;
	if (has_own_body(record)) {
		copy_span(record->body, swap, &writer->body);
		copy->body = buffer_span(&writer->body);
	}
}

const struct record *alias_writer_rewrite(struct alias_writer *writer, struct injection *injection,
					  const struct scanned_sample *sample)
{
	const struct recording *recording = session_recording(injection->session);
	const struct record *record = sample->record;
	const uint8_t *body_end = record->body.data + record->body.size;
	struct sample fields;

	if (!sample->references->in_stack.count ||
	    !record_parse_sample(recording, record, &fields) || !fields.stack.size)
		return record;
	unsigned word_size = min_u64(stack_word_size(&fields), recording->target.arch->word_size);

	copy_record(writer, record, recording->target.swap);
	for (size_t i = 0; i < sample->references->in_stack.count; i++) {
		const struct stack_reference *word = &sample->references->in_stack.items[i];
		uint64_t value = word->address;

		if (word->function &&
		    !move_to_alias(writer, injection, sample, word->function, word_size, &value))
			continue;
		struct span field = word->in_register ? fields.registers : fields.stack;
		size_t from_end = body_end - (field.data + word->offset);
		unsigned size = word->in_register ? 8 : stack_word_size(&fields);

		buffer_patch(&writer->bytes, writer->bytes.size - from_end, value, size);
		if (has_own_body(record))
			buffer_patch(&writer->body, writer->body.size - from_end, value, size);
	}
	return &writer->record;
}

/* Points the word at `offset` of the copied record into an alias, if it is in a JIT function. */
static void rewrite_address(struct alias_writer *writer, struct injection *injection,
			    const struct scanned_sample *sample, size_t offset)
{
	uint64_t address = load_word(writer->bytes.data + offset, writer->bytes.swap);
	const struct mapping *function =
		reference_finder_function(sample->references, sample->process, address);

	if (function && move_to_alias(writer, injection, sample, function, 8, &address))
		buffer_patch(&writer->bytes, offset, address, 8);
}

const struct record *alias_writer_rewrite_chain(struct alias_writer *writer,
						struct injection *injection,
						const struct scanned_sample *sample)
{
	const struct recording *recording = session_recording(injection->session);
	const struct record *record = sample->record;
	struct sample fields;

	if (!sample->process->functions.root || !record_parse_sample(recording, record, &fields))
		return record;
	size_t chain = fields.callchain.data - record->bytes.data;

	copy_record(writer, record, recording->target.swap);
	if (record->event->attr.sample_type & PERF_SAMPLE_IP)
		rewrite_address(writer, injection, sample, sample_ip_offset(record->event));
	for (size_t at = 0; at < fields.callchain.size; at += 8)
		rewrite_address(writer, injection, sample, chain + at);
	return &writer->record;
}
