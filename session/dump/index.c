/* One pass over a dump, which pairs each load with its records and each move with its load. */
#include <sys/mman.h>

#include "base/text.h"
#include "session/dump/internal.h"

#define AHEAD 2048 /* how many bytes of the dump are prefetched */

/* The tables here hold offsets and indexes plus one, so that 0 can be stored. */
static void store_number(struct table *table, uint64_t a, uint64_t b, size_t number)
{
	table_put(table, a, b, (void *)(uintptr_t)(number + 1));
}

static bool find_number(const struct table *table, uint64_t a, uint64_t b, size_t *number)
{
	uintptr_t value = (uintptr_t)table_get(table, a, b);

	if (value)
		*number = value - 1;
	return value;
}

/* Stands for the missing half of a key in `placed`. */
#define ANY UINT64_MAX

static void note_debug(struct indexer *indexer, const struct jit_record *record)
{
	if (!record->debug.entry_count)
		return;
	if (indexer->debug_offset && indexer->debug_address != record->debug.address)
		store_number(&indexer->earlier_debug, indexer->debug_address, 0,
			     indexer->debug_offset);
	indexer->debug_offset = record->offset;
	indexer->debug_address = record->debug.address;
}

static size_t take_debug(struct indexer *indexer, uint64_t address)
{
	size_t offset = 0;

	if (find_number(&indexer->earlier_debug, address, 0, &offset))
		store_number(&indexer->earlier_debug, address, 0, 0);
	if (indexer->debug_offset && indexer->debug_address == address) {
		offset = indexer->debug_offset;
		indexer->debug_offset = 0;
	}
	return offset;
}

static void note_unwinding(struct indexer *indexer, const struct jit_record *record)
{
	bool has_frames = record->unwinding.data.size > record->unwinding.header_size;

	indexer->unwinding_offset = has_frames ? record->offset : 0;
	indexer->unwinding_is_shared =
		has_frames && jit_unwinding_is_shared(indexer->dump, &record->unwinding);
}

static size_t take_unwinding(struct indexer *indexer)
{
	size_t offset = indexer->unwinding_offset;

	if (!indexer->unwinding_is_shared)
		indexer->unwinding_offset = 0;
	return offset;
}

const uint8_t *jit_omitted_code(struct jit_dump *dump, uint64_t size)
{
	if (size > JIT_MAX_OMITTED_CODE)
		return NULL;
	if (!dump->zeros) {
		void *pages = mmap(NULL, JIT_MAX_OMITTED_CODE, PROT_READ,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		dump->zeros = pages == MAP_FAILED ? NULL : pages;
	}
	return dump->zeros;
}

static const char *add_load(struct indexer *indexer, const struct jit_record *record)
{
	const struct jit_load *load = &record->load;
	size_t debug_offset = take_debug(indexer, load->address);
	size_t unwinding_offset = take_unwinding(indexer);

	if (load->code.size != load->size && !jit_omitted_code(indexer->dump, load->size))
		return "a code load claims a huge size and holds no code";
	jit_list_load(indexer->dump, record, debug_offset, unwinding_offset);
	return NULL;
}

/* Finds the function by its index and old address. Some producers get one of the two wrong, so
 * either is enough. */
static struct jit_function *find_moved(struct indexer *indexer, const struct jit_move *move)
{
	size_t i;

	for (i = indexer->placed_count; i < indexer->dump->functions.count; i++) {
		struct jit_function function = jit_peek_function(indexer->dump, i);

		store_number(&indexer->placed, function.index, function.address, i);
		store_number(&indexer->placed, function.index, ANY, i);
		store_number(&indexer->placed, ANY, function.address, i);
	}
	indexer->placed_count = i;
	if (find_number(&indexer->placed, move->index, move->old_address, &i) ||
	    find_number(&indexer->placed, move->index, ANY, &i) ||
	    find_number(&indexer->placed, ANY, move->old_address, &i))
		return jit_dump_function(indexer->dump, i);
	return NULL;
}

static const char *add_move(struct indexer *indexer, const struct jit_record *record)
{
	struct jit_function *moved = find_moved(indexer, &record->move);

	if (!moved)
		return "a code move names no earlier load";
	if (record->move.patch.size && moved->record_offset >= indexer->pass_offset &&
	    moved->address == record->move.new_address && jit_patch_joins(moved, record->time))
		return jit_function_add_patch(moved, &record->move);
	struct jit_function function = *moved;

	function.address = record->move.new_address;
	function.time = record->time;
	function.pid = record->move.pid;
	function.tid = record->move.tid;
	function.record_offset = record->offset;
	if (function.code.size > UINT64_MAX - function.address)
		return "a code move runs past the end of memory";
	function.is_patch = false;
	const char *fault =
		record->move.patch.size ? jit_function_add_patch(&function, &record->move) : NULL;

	if (!fault)
		jit_list_function(&function);
	return fault;
}

static const char *add_record(struct indexer *indexer, const struct jit_record *record)
{
	if (record->fault) {
		/* Drop the records that were waiting for this damaged one, so that no later load
		 * gets them. */
		if (record->id == JITDUMP_CODE_LOAD) {
			take_debug(indexer, record->load.address);
			take_unwinding(indexer);
		} else if (record->id == JITDUMP_UNWINDING_INFO) {
			indexer->unwinding_offset = 0;
		}
		return record->fault;
	}
	if (record->id == JITDUMP_CODE_LOAD)
		return add_load(indexer, record);
	if (record->id == JITDUMP_CODE_MOVE)
		return add_move(indexer, record);
	if (record->id == JITDUMP_DEBUG_INFO)
		note_debug(indexer, record);
	else if (record->id == JITDUMP_UNWINDING_INFO)
		note_unwinding(indexer, record);
	return NULL;
}

/* A record that was cut off and then written over claims bytes of the next record. So the search
 * starts inside the last record that seemed whole. */
static bool skip_damage(struct jit_dump *dump, size_t offset, size_t limit)
{
	struct indexer *indexer = &dump->indexer;

	if (!jit_reader_resync(&dump->reader,
			       max_u64(indexer->last_offset + 1, sizeof(dump->reader.header)),
			       limit))
		return false;
	indexer->last_offset = dump->reader.in.offset;
	indexer->unwinding_offset = 0;
	jit_dump_warn(
		dump, DAMAGE_GAP,
		"%s: the bytes at offset %zu are no record, so some functions may lack names; "
		"have the runtime flush its dump before it forks",
		dump->path, offset);
	return true;
}

static enum jit_read next_record(struct jit_dump *dump, struct jit_record *record)
{
	for (;;) {
		enum jit_read outcome = jit_reader_next(&dump->reader, record);

		if (outcome == JIT_READ_END)
			return outcome;
		bool is_broken = outcome == JIT_READ_BROKEN;
		size_t end = is_broken ? dump->file.bytes.size : dump->reader.in.offset;
		bool is_sound = outcome == JIT_READ_RECORD && record->id <= JITDUMP_UNWINDING_INFO;

		if (is_sound || !skip_damage(dump, record->offset, end)) {
			if (!is_broken)
				dump->indexer.last_offset = record->offset;
			return outcome;
		}
	}
}

/* Each header gives the place of the next, so their cache misses could not overlap otherwise.
 * Returns how far the dump has been prefetched. */
static size_t prefetch_records(const struct jit_dump *dump, size_t done)
{
	size_t next = dump->reader.in.offset, end = min_u64(next + AHEAD, dump->file.bytes.size);

	for (done = max_u64(done, next); done < end; done += CACHE_LINE)
		__builtin_prefetch(dump->file.bytes.data + done);
	return done;
}

void jit_index_functions(struct jit_dump *dump, bool is_last)
{
	struct jit_record record;
	enum jit_read outcome;
	size_t prefetched = 0;

	dump->indexer.dump = dump;
	dump->indexer.pass_offset = dump->reader.in.offset;

	while ((outcome = next_record(dump, &record)) < JIT_READ_BROKEN) {
		const char *fault = add_record(&dump->indexer, &record);

		prefetched = prefetch_records(dump, prefetched);
		jit_dump_touch(dump, record.offset);
		if (fault)
			jit_dump_warn(dump, DAMAGE_RECORD,
				      "%s: %s at offset %zu, so such records are skipped; report "
				      "this to the runtime's authors",
				      dump->path, fault, record.offset);
	}
	if (outcome == JIT_READ_BROKEN) {
		dump->reader.in.offset = record.offset;
		dump->reader.in.overran = false;
	}
	if (outcome == JIT_READ_BROKEN && is_last)
		jit_dump_warn(
			dump, DAMAGE_TAIL,
			"%s: %s at offset %zu, so only the %zu function%s before it can be named; "
			"let the process exit normally, and check that the disk has room",
			dump->path, record.fault, record.offset, dump->functions.count,
			plural(dump->functions.count));
}
