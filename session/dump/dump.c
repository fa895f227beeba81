#include <sys/mman.h>

#include "cfi/tables.h"
#include "perfdata/format/attachments.h"
#include "session/dump/internal.h"

/* stdio flushes a full buffer in multiples of this. */
#define STDIO_BLOCK 4096

struct jit_details {
	struct genelf_function description;
	bool has_sources, has_derived_rules;
};

struct jit_dump *jit_dump_create_growing(const char *path, struct target target,
					 const struct observer *observer)
{
	struct jit_dump *dump = allocate(1, sizeof(*dump));

	dump->path = arena_string(&dump->arena, path);
	dump->target = target;
	dump->observer = observer;
	return dump;
}

/* `err` is the result of mapping the dump's file. */
static struct error *index_whole(struct jit_dump *made, struct error *err, struct jit_dump **dump)
{
	*dump = NULL;
	if (!err)
		err = jit_reader_init_leniently(&made->reader, made->file.bytes, made->path);
	if (err) {
		jit_dump_destroy(made);
		return err;
	}
	jit_index_functions(made, true);
	table_deinit(&made->indexer.placed);
	made->functions.capacity = made->functions.count;
	made->functions.items = reallocate(made->functions.items, made->functions.count,
					   sizeof(*made->functions.items));
	jit_sort_functions(made);
	*dump = made;
	return NULL;
}

struct error *jit_dump_create(const char *path, struct target target,
			      const struct observer *observer, struct jit_dump **dump)
{
	struct jit_dump *made = jit_dump_create_growing(path, target, observer);

	return index_whole(made, mapped_file_init(&made->file, path), dump);
}

struct error *jit_dump_create_attached(const struct attachment *attachment, const char *path,
				       bool is_growing, struct target target,
				       const struct observer *observer, struct jit_dump **dump)
{
	struct jit_dump *made = *dump = jit_dump_create_growing(path, target, observer);

	made->attachment = attachment;
	if (is_growing)
		return NULL;
	struct error *err = attachment_map(attachment, false, &made->file);

	if (err && made->file.bytes.size) {
		observer_warn_error(observer, err);
		err = NULL;
	}
	return index_whole(made, err, dump);
}

const struct attachment *jit_dump_attachment(const struct jit_dump *dump)
{
	return dump->attachment;
}

struct error *jit_dump_follow(struct jit_dump *dump, bool is_last)
{
	struct error *err = dump->attachment ? attachment_map(dump->attachment, true, &dump->file)
					     : mapped_file_follow(&dump->file, dump->path);
	struct jit_reader reader = {0};

	if (!dump->is_followed && !err) {
		err = jit_reader_init_leniently(&reader, dump->file.bytes, dump->path);
		if (!err)
			dump->reader = reader;
		dump->is_followed = !err;
	}
	if (dump->is_followed) {
		dump->reader.in.bytes = dump->file.bytes;
		jit_dump_follow_side_file(dump);
		dump->line_bias_is_known &= dump->line_bias != 0;
		jit_index_functions(dump, is_last);
		dump->was_incomplete |= jit_dump_is_incomplete(dump);
	}
	if (is_last)
		return err;
	error_destroy(err);
	return NULL;
}

bool jit_dump_was_replaced(const struct jit_dump *dump)
{
	return dump->file.replaced;
}

bool jit_dump_is_incomplete(const struct jit_dump *dump)
{
	return !dump->reader.header.magic || cursor_left(&dump->reader.in);
}

bool jit_dump_is_buffered(const struct jit_dump *dump)
{
	return jit_dump_is_incomplete(dump) ||
	       (dump->was_incomplete && dump->file.bytes.size % STDIO_BLOCK == 0);
}

bool jit_dump_is_damaged(const struct jit_dump *dump)
{
	return jit_dump_is_incomplete(dump) || dump->warned[DAMAGE_GAP];
}

void jit_dump_set_observer(struct jit_dump *dump, const struct observer *observer)
{
	dump->observer = observer;
}

void jit_function_mark_ambiguous(struct jit_function *function, const char *shown_name)
{
	AUTO_FREE char *name = format_string("%s" JIT_AMBIGUOUS_MARK, shown_name);

	function->name = arena_string(&function->dump->arena, name);
	function->is_ambiguous = true;
	function->details = NULL;
}

void jit_dump_destroy(struct jit_dump *dump)
{
	if (!dump)
		return;
	jit_dump_forget_pages(dump);
	if (dump->zeros)
		munmap(dump->zeros, JIT_MAX_OMITTED_CODE);
	table_deinit(&dump->indexer.earlier_debug);
	table_deinit(&dump->indexer.placed);
	table_deinit(&dump->owners);
	interner_deinit(&dump->patched_code);
	table_deinit(&dump->inlines.split);
	table_deinit(&dump->inlines.records);
	table_deinit(&dump->inlines.thread_names);
	free(dump->inlines.script_offsets.items);
	scripts_deinit(&dump->inlines.scripts);
	mapped_file_deinit(&dump->inlines.file);
	mapped_file_deinit(&dump->file);
	interner_deinit(&dump->derived);
	buffer_deinit(&dump->scratch);
	arena_deinit(&dump->arena);
	arena_deinit(&dump->function_arena);
	free(dump->copies.items);
	free(dump->functions.items);
	free(dump);
}

const struct stat *jit_dump_status(const struct jit_dump *dump)
{
	return &dump->file.status;
}

size_t jit_dump_size(const struct jit_dump *dump)
{
	return dump->file.bytes.size;
}

uint64_t jit_dump_creation_time(const struct jit_dump *dump)
{
	return dump->reader.header.timestamp;
}

bool jit_dump_counts_cycles(const struct jit_dump *dump)
{
	return dump->reader.header.flags & JITDUMP_FLAG_ARCH_TIMESTAMP;
}

bool jit_dump_allows_derived_rules(const struct jit_dump *dump)
{
	return dump->derives_rules;
}

void jit_dump_allow_derived_rules(struct jit_dump *dump)
{
	dump->derives_rules = derive_supports(dump->target.arch);
}

struct span jit_function_code(const struct jit_function *function)
{
	if (function->patch)
		return jit_patched_code(function);
	jit_dump_touch(function->dump, function->record_offset);
	return function->code;
}

static struct span copy_supplied_cfi(const struct jit_function *function)
{
	struct buffer *cfi = &function->dump->scratch;

	if (!jit_function_supplied_cfi(function, cfi) || !cfi->size)
		return (struct span){0};
	return (struct span){arena_copy(&function->dump->arena, cfi->data, cfi->size), cfi->size};
}

static struct jit_details *details_of(struct jit_function *function)
{
	if (!function->details) {
		function->details =
			arena_allocate(&function->dump->arena, sizeof(struct jit_details));
		function->details->description = (struct genelf_function){
			.target = function->dump->target,
			.name = function->name,
			.address = function->address,
			.code = jit_function_code(function),
			.eh_frame = copy_supplied_cfi(function),
			.kind = jit_function_kind(function),
		};
	}
	return function->details;
}

static struct span with_derived_rules(struct jit_dump *dump, const struct derive_input *input,
				      struct span supplied)
{
	struct buffer *tables = &dump->scratch;

	if (!derive_tables(dump->target, input, supplied, tables))
		return supplied;
	return (struct span){arena_copy(&dump->arena, tables->data, tables->size), tables->size};
}

void jit_function_derive_rules(struct jit_function *function)
{
	struct jit_dump *dump = function->dump;

	if (!dump->derives_rules || details_of(function)->has_derived_rules)
		return;
	struct span *eh_frame = &function->details->description.eh_frame;
	struct derive_input input = jit_function_derive_input(function);

	function->details->has_derived_rules = true;
	if (eh_frame->size || input.code.size > JIT_COPIED_STUB_SIZE ||
	    !derive_needs_only_code(&input)) {
		*eh_frame = with_derived_rules(dump, &input, *eh_frame);
		return;
	}
	struct interned *same = intern(&dump->derived, input.code.data, input.code.size);

	if (!same->value) {
		*eh_frame = with_derived_rules(dump, &input, *eh_frame);
		same->value = eh_frame;
	}
	*eh_frame = *(struct span *)same->value;
}

struct span jit_function_eh_frame(struct jit_function *function)
{
	if (!function->unwinding_offset && !function->details)
		return (struct span){0};
	return details_of(function)->description.eh_frame;
}

const struct genelf_function *jit_function_describe(struct jit_function *function)
{
	struct jit_details *details = details_of(function);

	if (!details->has_sources) {
		jit_dump_touch(function->dump, function->record_offset);
		jit_decode_lines(function, &details->description);
		jit_decode_inlines(function, &details->description);
		struct script_maps maps = jit_dump_source_maps(function->dump, function->time);

		translate_function(&maps, &details->description, &function->dump->arena);
		details->has_sources = true;
	}
	return &details->description;
}

bool jit_dump_prepare_decoding(struct jit_dump *dump)
{
	jit_dump_line_bias(dump);
	return !jit_side_file_of(dump)->scripts.all.count;
}

bool jit_function_decode_sources(const struct jit_function *function, struct arena *arena,
				 struct genelf_function *description)
{
	*description = (struct genelf_function){.code = function->code};
	jit_dump_touch(function->dump, function->record_offset);
	return jit_read_lines(function, arena, description) &&
	       !jit_read_inlines(function, arena, description);
}
