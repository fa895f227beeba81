#include "report/annotate/annotation.h"

#include "base/cursor.h"
#include "report/annotate/boundaries.h"
#include "report/annotate/pieces.h"
#include "report/frames/tier.h"
#include "session/catalog/catalog.h"
#include "session/image/image.h"

#define NO_CODE_IN_MAP                                                                             \
	"a text map holds no code, and none was read from the process; use jitperf record with "   \
	"the right to trace it, or have the runtime write a dump"
#define MAX_CODE_SIZE (16 << 20)
#define DATA_PER_LINE 8
/* Of a part's lighter pieces, only the sampled instructions are disassembled. */
#define MAX_WHOLE_PIECES 16

struct builder {
	struct annotation *annotation;
	struct arena *arena;
	struct annotator *annotator;
	const struct version *version;
	struct image *image;
	bool generated;
	struct span code;
	size_t next_hit;
	ARRAY(struct source_location)
	shown; /* the inlined calls of the previous instruction, outermost first */
	struct buffer scratch;
};

struct error *annotator_init(struct annotator *annotator, struct session *session,
			     enum syntax syntax, const struct source_search *search)
{
	const struct recording *recording = session_recording(session);

	*annotator = (struct annotator){.session = session, .files.search = *search};
	struct error *err =
		disassembler_create(recording->target.arch, syntax, &annotator->disassembler);

	return err ? error_wrap(err, "%s: %s", recording->path, err->message) : NULL;
}

void annotator_deinit(struct annotator *annotator)
{
	disassembler_destroy(annotator->disassembler);
	source_files_deinit(&annotator->files);
}

static const char *keep(const struct builder *builder, const char *text)
{
	return text ? arena_string(builder->arena, text) : NULL;
}

static uint64_t process_address_of(const struct version *version)
{
	return version->start - version->mapping->offset + version->mapping->start;
}

/* The address that the listing starts at. For a moved JIT function it is the load address, since
 * the recorded bytes hold calls that are relative to that address. */
static uint64_t address_of(const struct builder *builder)
{
	const struct version *version = builder->version;
	const struct mapping *mapping = version->mapping;
	uint64_t address;

	if (mapping->code)
		return mapping->code->function->load_address;
	if (mapping->kind == MAPPING_BYTECODE)
		return 0;
	if (!builder->generated && mapping->kind != MAPPING_KERNEL &&
	    image_address(builder->image, version->start, &address))
		return address;
	return process_address_of(version);
}

/* Sets `builder->code`. If the code cannot be read, returns the reason and a remedy. */
static const char *read_code(struct builder *builder)
{
	const struct version *version = builder->version;
	const struct jit_code *code = version->mapping->code;
	uint64_t address;

	if (image_is_bytecode(builder->image))
		return "it was interpreted, so these are offsets in its bytecode; for "
		       "instructions, "
		       "annotate the interpreter";
	if (image_is_memory(builder->image) || (code && code->function->is_from_text_map))
		return NO_CODE_IN_MAP;
	if (version->size > MAX_CODE_SIZE)
		return "the function has more than 16 MiB; use report --sort srcline";
	uint8_t *bytes = arena_allocate(builder->arena, version->size + 1);

	if (!image_address(builder->image, version->start, &address) ||
	    !image_read(builder->image, address, bytes, version->size))
		return version->mapping->kind == MAPPING_KERNEL
			       ? "the kernel's code is not at hand; for the kernel itself, give "
				 "--vmlinux"
			       : "its file holds no code; find the recorded one, and give --symfs";
	if (!bytes[0] && !memcmp(bytes, bytes + 1, version->size))
		return code && jit_code_is_from_text_map(code)
			       ? NO_CODE_IN_MAP
			       : "the runtime left the code out of its dump; use report --sort "
				 "srcline";
	builder->code = (struct span){bytes, version->size};
	return NULL;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_source(const struct source_location *a, const struct source_location *b)
{
	return a->line == b->line && same_text(a->file, b->file) &&
	       same_text(a->function, b->function);
}

static void add_source_line(struct builder *builder, struct source_location source,
			    uint64_t address)
{
	builder->scratch.size = 0;
	source_files_line(&builder->annotator->files, source.file ? source.file : "", source.line,
			  &builder->scratch);
	array_push(&builder->annotation->lines,
		   ((struct annotation_line){
			   .kind = LINE_SOURCE,
			   .address = address,
			   .source = source,
			   .depth = builder->shown.count,
			   .text = keep(builder, (const char *)builder->scratch.data),
		   }));
}

/* Adds a source line for each level of inlining that differs from the previous instruction's.
 * Returns the innermost location. */
static struct source_location add_sources(struct builder *builder, uint64_t offset)
{
	const struct source_location *sources;
	size_t count = image_sources(builder->image, builder->version->start + offset, &sources);
	size_t same = 0;

	while (same < min_u64(count, builder->shown.count) &&
	       same_source(&builder->shown.items[same], &sources[count - 1 - same]))
		same++;
	/* After an inlined call ends, the caller's line is shown again. */
	if (same && same == count && count < builder->shown.count)
		same--;
	for (builder->shown.count = same; same < count; same++) {
		struct source_location source = sources[count - 1 - same];

		if (source.function || (source.file && source.line))
			add_source_line(builder, source, builder->annotation->address + offset);
		array_push(&builder->shown, source);
	}
	return count && sources->line ? *sources : (struct source_location){0};
}

struct referent {
	struct symbol symbol;
	bool is_part;
};

static bool name_in(const struct mapping *mapping, uint32_t pid, uint64_t address,
		    struct referent *referent)
{
	struct symbol *symbol = &referent->symbol;

	if (!mapping || !mapping->executable)
		return false;
	uint64_t position = mapping_position(mapping, address);

	if (!image_symbol(image_in_process(mapping->image, pid, position), position, symbol))
		return false;
	symbol->start += address - position;
	referent->is_part = image_jit_kind(mapping->image).is_part;
	return true;
}

/* The symbol's start is set to the same kind of address as `annotation->address`. */
static bool find_symbol(const struct builder *builder, uint64_t address, struct referent *referent)
{
	const struct version *version = builder->version;

	if (address - builder->annotation->address < version->size) {
		referent->is_part = image_jit_kind(builder->image).is_part;
		referent->symbol = (struct symbol){.name = version->name,
						   .start = builder->annotation->address};
		return true;
	}
	if (version->mapping->kind == MAPPING_KERNEL)
		return name_in(session_kernel_mapping_at(builder->annotator->session, address), 0,
			       address, referent);
	if (!builder->generated)
		return image_referent(builder->image, address, &referent->symbol);
	/* A runtime may report a callee only after the caller has begun to run, so the later
	 * snapshot is tried too. */
	return name_in(snapshot_mapping_at(&version->first, address), version->pid, address,
		       referent) ||
	       name_in(snapshot_mapping_at(&version->last, address), version->pid, address,
		       referent);
}

static void name_referent(const struct builder *builder, struct annotation_line *line)
{
	uint64_t offset = line->referent - builder->annotation->address;
	struct referent found = {0};

	/* A JIT keeps distant call targets in a constant pool beside its code. */
	if (line->reference == REFERENCE_MEMORY && line->flow != FLOW_NEXT && builder->generated) {
		struct cursor all = cursor_over(builder->code, HOST_IS_BIG_ENDIAN);
		struct cursor slot = cursor_slice(&all, offset, sizeof(uint64_t));

		if (slot.bytes.data)
			line->referent = cursor_u64(&slot);
	}
	if (!line->reference || !find_symbol(builder, line->referent, &found))
		return;
	/* A 32-bit constant may point into a function by chance. It counts only if it is a
	 * function's start, and never in a file that was relocated. */
	if (line->reference == REFERENCE_CONSTANT && line->referent <= UINT32_MAX &&
	    (found.symbol.start != line->referent ||
	     (!builder->generated &&
	      builder->annotation->address != process_address_of(builder->version))))
		return;
	line->referent_name = found.symbol.name;
	line->referent_offset = line->referent - found.symbol.start;
	line->referent_is_part = found.is_part;
}

static bool is_patched(const struct builder *builder, uint64_t offset, size_t size)
{
	const struct jit_function *function = version_function(builder->version);

	return function && function->patch && size &&
	       memcmp(builder->code.data + offset, function->code.data + offset, size) != 0;
}

static void add_line(struct builder *builder, uint64_t offset, struct annotation_line line)
{
	const struct version *version = builder->version;

	line.address = builder->annotation->address + offset;
	line.is_patched = is_patched(builder, offset, line.bytes.size);
	if (line.kind != LINE_DATA)
		line.source = add_sources(builder, offset);
	for (; builder->next_hit < version->hits.count; builder->next_hit++) {
		const struct hit *hit = version->hits.items[builder->next_hit];

		if (hit->offset > offset &&
		    !(hit->is_call && hit->offset < offset + line.bytes.size))
			break;
		weight_add(&line.weight, hit->weight);
	}
	array_push(&builder->annotation->lines, line);
}

static void add_instruction(struct builder *builder, uint64_t offset,
			    const struct instruction *instruction)
{
	struct annotation_line line = {
		.kind = LINE_INSTRUCTION,
		.bytes = {builder->code.data + offset, instruction->size},
		.mnemonic = keep(builder, instruction->mnemonic),
		.operands = keep(builder, instruction->operands),
		.flow = instruction->flow,
		.reference = instruction->reference,
		.referent = instruction->referent,
	};

	name_referent(builder, &line);
	add_line(builder, offset, line);
}

static void add_data(struct builder *builder, uint64_t offset, size_t size, bool may_join)
{
	struct annotation *annotation = builder->annotation;
	struct annotation_line *last =
		annotation->lines.count ? &annotation->lines.items[annotation->lines.count - 1]
					: NULL;

	if (may_join && last && last->kind == LINE_DATA &&
	    last->bytes.size + size <= DATA_PER_LINE) {
		last->bytes.size += size;
		last->is_patched |= is_patched(builder, offset, size);
	} else {
		add_line(builder, offset,
			 (struct annotation_line){.kind = LINE_DATA,
						  .bytes = {builder->code.data + offset, size}});
	}
}

/* What was patched after a move is relative to the new address, unless it stays in the function. */
static bool decode(const struct builder *builder, uint64_t offset, size_t size,
		   struct instruction *instruction)
{
	struct disassembler *disassembler = builder->annotator->disassembler;
	const struct jit_function *function = version_function(builder->version);
	struct span code = {builder->code.data + offset, size};
	uint64_t address = builder->annotation->address;

	if (!disassemble(disassembler, code, address + offset, instruction))
		return false;
	if (is_patched(builder, offset, instruction->size) && function->patch->address != address &&
	    instruction->referent - address >= builder->code.size)
		return disassemble(disassembler, code, function->patch->address + offset,
				   instruction);
	return true;
}

/* Bytes that no known path reaches are disassembled too, but such an instruction may not overlap a
 * known one. */
static void add_code(struct builder *builder)
{
	struct disassembler *disassembler = builder->annotator->disassembler;
	uint64_t address = builder->annotation->address;
	struct span code = builder->code;
	AUTO_FREE uint8_t *marks = find_boundaries(disassembler, builder->version, code, address);
	struct instruction instruction;

	for (size_t offset = 0, room; offset < code.size; offset += room) {
		size_t left = min_u64(code.size - offset, INSTRUCTION_MAX_SIZE);
		bool known = marks[offset] == BOUNDARY_START;

		for (room = 1; room < left && marks[offset + room] != BOUNDARY_START &&
			       marks[offset + room] != BOUNDARY_DATA;)
			room++;
		if (marks[offset] != BOUNDARY_DATA &&
		    decode(builder, offset, known ? left : room, &instruction)) {
			add_instruction(builder, offset, &instruction);
			room = min_u64(room, instruction.size);
		} else {
			room = min_u64(room, disassembler_alignment(disassembler));
			add_data(builder, offset, room, !known);
		}
	}
}

/* A hit inside a call is left as an address. */
static void add_sampled_code(struct builder *builder)
{
	const struct version *version = builder->version;
	struct instruction instruction;

	while (builder->next_hit < version->hits.count) {
		const struct hit *hit = version->hits.items[builder->next_hit];

		if (!hit->is_call && hit->offset < builder->code.size &&
		    decode(builder, hit->offset,
			   min_u64(builder->code.size - hit->offset, INSTRUCTION_MAX_SIZE),
			   &instruction))
			add_instruction(builder, hit->offset, &instruction);
		else
			add_line(builder, hit->offset,
				 (struct annotation_line){.kind = LINE_NO_CODE});
	}
}

/* The version has no pieces. Strings and bytes go in `arena`. Returns the version's code. */
static struct span build(struct annotation *annotation, struct annotator *annotator,
			 struct arena *arena, bool is_whole)
{
	const struct version *version = annotation->version;
	struct builder builder = {
		.annotation = annotation,
		.arena = arena,
		.annotator = annotator,
		.version = version,
		.image = version->frame->physical->image,
		.generated = frame_is_generated(version->frame->physical),
	};

	annotation->address = address_of(&builder);
	annotation->why_no_code = read_code(&builder);
	if (!annotation->why_no_code && is_whole)
		add_code(&builder);
	add_sampled_code(&builder);
	free(builder.shown.items);
	buffer_deinit(&builder.scratch);
	return builder.code;
}

static void mark_start_of_part(struct annotation *annotation, size_t first)
{
	while (first < annotation->lines.count &&
	       annotation->lines.items[first].kind == LINE_SOURCE)
		first++;
	if (first < annotation->lines.count)
		annotation->lines.items[first].starts_part = true;
}

/* Adds the part to which the piece of this number belongs, and returns the next part's number. */
static size_t add_part(struct annotation *annotation, struct annotator *annotator, size_t first)
{
	struct version *const *pieces = annotation->version->pieces.items;
	const struct jit_function *part = version_function(pieces[first]);
	struct merged_lines merged = {0};
	size_t i = first, first_line = annotation->lines.count;

	for (; i < annotation->version->pieces.count &&
	       version_function(pieces[i])->load_offset == part->load_offset;
	     i++) {
		AUTO(annotation_deinit) struct annotation piece = {.version = pieces[i]};
		const struct jit_patch *patch = version_function(pieces[i])->patch;
		struct span code =
			build(&piece, annotator, &annotation->arena, i - first < MAX_WHOLE_PIECES);

		if (!i) {
			annotation->address = piece.address;
			annotation->why_no_code = piece.why_no_code;
		}
		merged_lines_add(&merged, &piece, code, patch ? patch->number : 0);
	}
	merged_lines_finish(&merged, annotation);
	if (jit_function_part_of(part))
		mark_start_of_part(annotation, first_line);
	return i;
}

void annotation_init(struct annotation *annotation, struct annotator *annotator,
		     const struct version *version)
{
	*annotation = (struct annotation){.version = version};
	for (size_t i = 0; i < version->pieces.count;)
		i = add_part(annotation, annotator, i);
	if (version->pieces.count)
		return;
	build(annotation, annotator, &annotation->arena, true);
	if (image_jit_kind(version->frame->physical->image).is_part)
		mark_start_of_part(annotation, 0);
}

void annotation_deinit(struct annotation *annotation)
{
	free(annotation->lines.items);
	arena_deinit(&annotation->arena);
}
