#include "record/code/code_reader.h"

#include "cfi/derive.h"
#include "os/clock.h"
#include "perfdata/fields/outer_chain.h"
#include "record/code/code_dump.h"
#include "record/code/code_pages.h"
#include "record/code/guest_code.h"
#include "session/dump/text_map.h"
#include "session/space/space.h"

/* A function that holds data may differ at every check. */
#define MAX_PATCHES 16
/* Longer lines are left to the text map. */
#define LONGEST_FUNCTION DERIVE_MAX_CODE

struct line {
	struct mapping mapping; /* only so that a range can point to the line */
	const char *name;
	uint64_t start, end;
	uint64_t earliest, latest; /* it was written between these times */
	uint64_t valid_from;	   /* 0 unless it overlaps an earlier line */
	bool replaces;		   /* an earlier line with another name */
	bool may_be_replaced;	   /* by a later line, before `latest` */
	bool is_overlapped;	   /* by a later line */
	bool is_block;		   /* see struct runtime's block_prefix */
	bool has_copy;		   /* its pages were read after it appeared */
};

/* A line that is in the dump. */
struct dumped {
	uint64_t index, time, checked_at;
	unsigned patches;
	struct buffer code; /* empty if the dump has none */
};

struct code_reader {
	struct code_readers *all;
	size_t users; /* its process, and each child's reader */
	struct code_reader *parent;
	struct arena arena;
	struct range_map lines;
	struct line *last;
	struct table dumped;		       /* by line */
	uint64_t mappings_start, mappings_end; /* all code memory lies between these */
	struct code_pages pages;
	struct code_dump dump;
	struct guest_code guest;
	uint64_t searched_at; /* when blocks were last looked for */

	/* Of this round. */
	struct table addresses;
	ARRAY(struct line *) new_lines;
};

struct code_reader *code_reader_create(struct code_readers *all, pid_t pid, uint64_t born)
{
	struct code_reader *reader = allocate(1, sizeof(*reader));

	*reader = (struct code_reader){.all = all,
				       .users = 1,
				       .mappings_start = UINT64_MAX,
				       .pages = {pid, .total_size = &all->kept_size},
				       .dump = {all->target, pid, .born = born}};
	return reader;
}

struct code_reader *code_reader_fork(struct code_reader *parent, pid_t pid, uint64_t born)
{
	struct code_reader *reader = code_reader_create(parent->all, pid, born);

	reader->parent = parent;
	parent->users++;
	reader->mappings_start = parent->mappings_start;
	reader->mappings_end = parent->mappings_end;
	reader->guest.has_offset = parent->guest.has_offset;
	reader->guest.offset = parent->guest.offset;
	reader->pages.regions = range_map_copy(&parent->pages.regions);
	return reader;
}

void code_reader_release(struct code_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->dumped.capacity; i++) {
		struct dumped *dumped = reader->dumped.slots[i].value;

		if (dumped)
			buffer_deinit(&dumped->code);
	}
	table_deinit(&reader->dumped);
	table_deinit(&reader->addresses);
	free((void *)reader->new_lines.items);
	code_pages_deinit(&reader->pages);
	code_dump_deinit(&reader->dump);
	guest_code_deinit(&reader->guest);
	for (struct code_reader *parent; reader && !--reader->users; reader = parent) {
		parent = reader->parent;
		range_map_deinit(&reader->lines);
		arena_deinit(&reader->arena);
		free(reader);
	}
}

bool code_reader_has_children(const struct code_reader *reader)
{
	return reader->users > 1;
}

void code_reader_note_mapping(struct code_reader *reader, uint64_t start, uint64_t end,
			      bool is_memory, bool is_shared)
{
	if (is_memory) {
		reader->mappings_start = min_u64(reader->mappings_start, start);
		reader->mappings_end = max_u64(reader->mappings_end, end);
	}
	code_pages_set_region(&reader->pages, start, end, is_memory, is_shared);
}

/* ---- Samples ---- */

static void note_address(struct code_reader *reader, uint64_t address)
{
	if (address < reader->mappings_start || address >= reader->mappings_end ||
	    !code_pages_hold(&reader->pages, address))
		return;
	table_put(&reader->addresses, address, 0, reader);
	code_pages_note_sample(&reader->pages, address);
}

/* Any word may be a return address, which can lie just after its function. */
static void note_words(struct code_reader *reader, struct span words, size_t word_size,
		       uint64_t adjustment)
{
	uint64_t mask = arch_code_mask(reader->all->target.arch, reader->mappings_end);

	for (struct cursor in = cursor_over(words, false); cursor_left(&in) >= word_size;)
		note_address(reader, (cursor_word(&in, word_size) & mask) - adjustment);
}

void code_reader_note_sample(struct code_reader *reader, const struct sample *sample)
{
	if (sample->time < reader->dump.born)
		return;
	reader->pages.tid = (pid_t)sample->tid;
	note_address(reader, sample->ip);
	note_words(reader, sample->registers, sizeof(uint64_t), 0);
	note_words(reader, sample->branches, sizeof(uint64_t), 0);
	note_words(reader, sample->callchain, sizeof(uint64_t), 0);
	note_words(reader, sample->callchain, sizeof(uint64_t), 1);
	note_words(reader, outer_chain_bytes(sample), sizeof(uint64_t), 1);
	note_words(reader, sample->stack,
		   sample->register_abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(uint32_t)
								   : sizeof(uint64_t),
		   1);
}

/* ---- The dump ---- */

static struct dumped *dumped_of(const struct code_reader *reader, const struct line *line)
{
	return table_get(&reader->dumped, (uintptr_t)line, 0);
}

static void dump_load(struct code_reader *reader, const struct line *line, struct dumped *dumped,
		      uint64_t time, bool is_ambiguous)
{
	dumped->time = max_u64(dumped->time, time);
	/* While it is in doubt which code had the address, no rule may be derived from either. */
	struct span code = {dumped->code.data, is_ambiguous ? 0 : dumped->code.size};

	dumped->index = code_dump_add(&reader->dump,
				      &(struct code_load){line->name, line->start,
							  line->end - line->start, dumped->time,
							  code, is_ambiguous, line->is_block});
}

/* Takes over `code`. The line's name is in doubt from `valid_from` until `certain_from`. */
static void dump_line(struct code_reader *reader, const struct line *line, struct buffer *code,
		      uint64_t certain_from)
{
	struct dumped *dumped = arena_allocate(&reader->arena, sizeof(*dumped));

	*dumped = (struct dumped){.checked_at = reader->pages.now, .code = *code};
	*code = (struct buffer){0};
	table_put(&reader->dumped, (uintptr_t)line, 0, dumped);
	if (certain_from || line->may_be_replaced)
		dump_load(reader, line, dumped, line->valid_from, true);
	if (!line->may_be_replaced)
		dump_load(reader, line, dumped, max_u64(line->valid_from, certain_from), false);
}

static uint64_t certain_from(const struct line *line)
{
	return line->replaces ? line->latest : 0;
}

/* A sampled line is dumped before another line covers it, because the text map alone could no
 * longer name it. */
static void dump_replaced(struct code_reader *reader, const struct line *line)
{
	AUTO(buffer_deinit) struct buffer code = {0};

	if (line->is_overlapped || dumped_of(reader, line) ||
	    !code_pages_history(&reader->pages, line->start, line->end).is_sampled)
		return;
	if (line->has_copy)
		code_pages_get_copy(&reader->pages, line->start, line->end, &code);
	dump_line(reader, line, &code, certain_from(line));
}

/* A JIT may patch a function, or put new code in its place, without writing a new line. */
static void check_dumped(struct code_reader *reader, const struct line *line, struct dumped *dumped)
{
	AUTO(buffer_deinit) struct buffer code = {0};
	uint64_t intact_at = dumped->checked_at;

	if (!dumped->code.size || reader->pages.now == intact_at)
		return;
	dumped->checked_at = reader->pages.now;
	code_pages_get_live(&reader->pages, line->start, line->end, &code);
	if (!code.size || !memcmp(dumped->code.data, code.data, code.size))
		return;
	bool is_patch = !is_other_code(dumped->code.data, code.data, code.size);

	if (is_patch && dumped->patches++ < MAX_PATCHES)
		code_dump_patch(&reader->dump, dumped->index,
				&(struct code_load){.address = line->start,
						    .size = code.size,
						    .time = reader->pages.now,
						    .code = buffer_span(&code)},
				dumped->code.data);
	memcpy(dumped->code.data, code.data, code.size);
	if (is_patch) {
		/* A later line must not be loaded before the patch, which would map this one again.
		 */
		dumped->time = reader->pages.now;
		return;
	}
	dumped->patches = 0;
	/* Since the last check, a sample may have been in either code. */
	code_dump_add(&reader->dump, &(struct code_load){line->name, line->start, code.size,
							 max_u64(dumped->time, intact_at),
							 .is_inside_frame = line->is_block});
	dump_load(reader, line, dumped, reader->pages.now, false);
}

/* If other code has taken the line's place since its pages were read, that was perhaps after the
 * sample. Returns whether the line was dumped for that reason. */
static bool dump_overwritten(struct code_reader *reader, const struct line *line,
			     struct buffer *code)
{
	AUTO(buffer_deinit) struct buffer copy = {0};

	code_pages_get_copy(&reader->pages, line->start, line->end, &copy);
	if (!copy.size || copy.size != code->size ||
	    !is_other_code(copy.data, code->data, copy.size))
		return false;
	dump_line(reader, line, &(struct buffer){0}, certain_from(line));
	if (!line->may_be_replaced) {
		struct dumped *dumped = dumped_of(reader, line);

		dumped->code = *code;
		*code = (struct buffer){0};
		dump_load(reader, line, dumped, reader->pages.now, false);
	}
	return true;
}

static void dump_sampled(struct code_reader *reader, const struct line *line, bool is_own)
{
	struct dumped *dumped = dumped_of(reader, line);
	AUTO(buffer_deinit) struct buffer code = {0};

	if (line->is_overlapped)
		return;
	if (dumped) {
		check_dumped(reader, line, dumped);
		return;
	}
	struct code_history history = code_pages_history(&reader->pages, line->start, line->end);

	code_pages_get_live(&reader->pages, line->start, line->end, &code);
	if (is_own && line->has_copy && !history.replaced_at &&
	    dump_overwritten(reader, line, &code))
		return;
	if (!code.size &&
	    ((is_own && line->has_copy) || (history.was_read_after_sample && !line->replaces)))
		code_pages_get_copy(&reader->pages, line->start, line->end, &code);
	/* Otherwise the text map says as much as the dump could. */
	if (code.size || line->replaces || line->is_block || history.replaced_at)
		dump_line(reader, line, &code,
			  line->replaces ? certain_from(line) : history.replaced_at);
}

/* ---- Lines ---- */

static struct line *line_of(const struct range *range)
{
	return range ? (struct line *)range->mapping : NULL;
}

static void place(struct code_reader *reader, struct line *line)
{
	range_map_set(&reader->lines, (struct range){line->start, line->end, &line->mapping});
}

/* A compiler of blocks takes back a jump at the end of its last block, if the target comes next.
 * Returns whether the block has become a part of that last one. */
static bool follow_last_block(struct code_reader *reader, const struct text_map_function *block)
{
	struct line *last = reader->last;

	if (!last || block->start < last->start || block->start > last->end)
		return false;
	if (block->start < last->end)
		range_map_set(&reader->lines, (struct range){block->start, last->end, NULL});
	last->end = block->start;
	if (!reader->new_lines.count || last->valid_from || strcmp(last->name, block->name) != 0 ||
	    block->end - last->start > LONGEST_FUNCTION ||
	    range_map_first(&reader->lines, block->start, block->end))
		return false;
	last->end = block->end;
	place(reader, last);
	return true;
}

static void cover_earlier_lines(struct code_reader *reader, struct line *line)
{
	const struct range *range;

	for (uint64_t at = line->start;
	     at < line->end && (range = range_map_first(&reader->lines, at, line->end));
	     at = range->end) {
		struct line *earlier = line_of(range);

		if (earlier->replaces || strcmp(earlier->name, line->name) != 0) {
			line->replaces = true;
			earlier->may_be_replaced |= line->earliest < earlier->latest;
		}
		dump_replaced(reader, earlier);
		earlier->is_overlapped = true;
		const struct dumped *dumped = dumped_of(reader, earlier);

		line->valid_from = max_u64(line->valid_from,
					   max_u64(line->earliest, dumped ? dumped->time : 0));
	}
}

/* A map that is written anew repeats most of its lines. */
static bool is_known(const struct code_reader *reader, const struct text_map_function *function)
{
	const struct line *line =
		line_of(range_map_first(&reader->lines, function->start, function->end));

	return line && !line->is_overlapped && line->start == function->start &&
	       line->end == function->end && !strcmp(line->name, function->name);
}

void code_reader_add_lines(struct code_reader *reader, struct span text, uint64_t earliest,
			   uint64_t latest, const struct runtime *runtime)
{
	static const struct observer silent;
	struct text_map *map = text_map_parse(text, "", &silent);
	const char *prefix = runtime ? runtime->block_prefix : NULL;
	size_t count;
	const struct text_map_function *function = text_map_functions(map, &count);

	for (; count--; function++) {
		bool is_block = prefix && !strncmp(function->name, prefix, strlen(prefix));

		if (function->start == function->end ||
		    function->end - function->start > LONGEST_FUNCTION ||
		    is_known(reader, function) || (is_block && follow_last_block(reader, function)))
			continue;
		struct line *line = reader->last = arena_allocate(&reader->arena, sizeof(*line));

		*line = (struct line){.mapping.kind = MAPPING_MEMORY,
				      .name = arena_string(&reader->arena, function->name),
				      .start = function->start,
				      .end = function->end,
				      .earliest = earliest,
				      .latest = latest,
				      .is_block = is_block};
		cover_earlier_lines(reader, line);
		place(reader, line);
		array_push(&reader->new_lines, line);
	}
	text_map_destroy(map);
}

bool code_reader_find_blocks(struct code_reader *reader, const struct runtime *runtime)
{
	AUTO(buffer_deinit) struct buffer lines = {0};
	uint64_t earliest = reader->searched_at;

	reader->searched_at = clock_now(CLOCK_MONOTONIC);
	if (!reader->addresses.count)
		return false;
	reader->dump.frame = runtime->block_finder->frame;
	guest_code_list(&reader->guest, runtime->block_finder, reader->pages.tid,
			&reader->addresses, &lines);
	if (lines.size)
		code_reader_add_lines(reader, buffer_span(&lines), earliest,
				      clock_now(CLOCK_MONOTONIC), runtime);
	return lines.size;
}

/* A forked child has the code that its ancestors had at the fork, and all that is in shared
 * memory. */
static const struct line *inherited_line(const struct code_reader *reader, uint64_t address)
{
	bool is_shared = code_pages_are_shared(&reader->pages, address);

	for (; reader->parent; reader = reader->parent) {
		const struct line *line =
			line_of(range_map_first(&reader->parent->lines, address, address + 1));

		if (line)
			return is_shared || line->earliest <= reader->dump.born ? line : NULL;
	}
	return NULL;
}

static void read_new_line(struct code_reader *reader, struct line *line)
{
	if (line->is_overlapped || line->start == line->end)
		return;
	line->has_copy = code_pages_read(&reader->pages, line->start, line->end);
	if (code_pages_history(&reader->pages, line->start, line->end).is_sampled)
		dump_sampled(reader, line, true);
}

static void read_sampled(struct code_reader *reader, uint64_t address)
{
	const struct line *own = line_of(range_map_first(&reader->lines, address, address + 1));
	const struct line *line = own ? own : inherited_line(reader, address);

	if (line)
		dump_sampled(reader, line, own);
	else
		code_pages_read_around(&reader->pages, address);
}

bool code_reader_end_round(struct code_reader *reader, struct attachment_writer *out)
{
	bool has_new_lines = reader->new_lines.count;

	reader->pages.now = clock_now(CLOCK_MONOTONIC);
	for (size_t i = 0; i < reader->new_lines.count; i++)
		read_new_line(reader, reader->new_lines.items[i]);
	for (size_t i = 0; i < reader->addresses.capacity; i++) {
		if (reader->addresses.slots[i].value)
			read_sampled(reader, reader->addresses.slots[i].a);
	}
	reader->new_lines.count = 0;
	table_deinit(&reader->addresses);
	reader->addresses = (struct table){0};
	reader->pages.tid = 0;
	code_dump_flush(&reader->dump, out);
	return has_new_lines;
}
