#include "cfi/tables.h"

#include "cfi/eh_frame/dwarf_codes.h"
#include "cfi/eh_frame/normal_form.h"
#include "cfi/eh_frame/writer.h"

/* Offsets count single bytes, since nothing makes a JIT align its slots. */
#define DATA_ALIGNMENT (-1)
/* An advance, the CFA, each column and a mark. */
#define ROW_ROOM ((size_t)(DERIVE_MAX_COLUMNS + 3) * CFI_INSTRUCTION_ROOM)

struct table_builder {
	struct target target;
	struct derive_input input;
	uint8_t columns[DERIVE_MAX_COLUMNS];
	size_t column_count;
	derived_rows rows; /* empty until a gap between the supplied FDEs is found */
	size_t row;	   /* the last one that was encoded */
	ARRAY(struct eh_fde) fdes;
	struct buffer instructions; /* of the derived FDEs, one after the other */
};

/* A declined rule is written as the frame pointer's, because libunwind's own fallback gets the
 * caller's stack pointer wrong. A lost register is written as unchanged, because an undefined one
 * can end a stack. */
static struct derived_rule as_written(const struct table_builder *builder, struct derived_rule rule)
{
	const struct arch *arch = builder->target.arch;
	bool declines = derived_rule_declines(&rule);
	int word = arch->word_size;

	if (declines) {
		rule.cfa = (struct register_location){LOCATION_REGISTER, arch->frame_pointer,
						      2 * word};
		rule.columns[0] = (struct register_location){LOCATION_AT_CFA, 0, -word};
	}
	for (size_t i = 0; i < builder->column_count; i++) {
		if (declines && builder->columns[i] == arch->frame_pointer)
			rule.columns[i] = (struct register_location){LOCATION_AT_CFA, 0, -2 * word};
		else if (rule.columns[i].kind == LOCATION_LOST)
			rule.columns[i].kind = LOCATION_SAME;
	}
	return rule;
}

static uint8_t *store_cfa(uint8_t *at, const struct derived_rule *rule)
{
	if (rule->cfa.kind == LOCATION_REGISTER && rule->cfa.offset < 0)
		return store_sleb(cfi_store_opcode(at, DW_CFA_def_cfa_sf, rule->cfa.base),
				  rule->cfa.offset / DATA_ALIGNMENT);
	return cfi_store_cfa(at, rule->cfa, rule->cfa_addend);
}

/* Encodes what differs from the `previous` rule, which is NULL at the start of an FDE. */
static void put_row(struct table_builder *builder, uint32_t advance,
		    const struct derived_rule *previous, const struct derived_rule *next)
{
	struct derived_rule rule = as_written(builder, *next), old = {.cfa.kind = LOCATION_LOST};
	struct buffer *out = &builder->instructions;
	uint8_t *at =
		cfi_store_advance(buffer_extend(out, ROW_ROOM), advance, builder->target.swap);

	if (previous)
		old = as_written(builder, *previous);
	if (!same_location(old.cfa, rule.cfa) || old.cfa_addend != rule.cfa_addend)
		at = store_cfa(at, &rule);
	for (size_t i = 0; i < builder->column_count; i++) {
		if (same_location(old.columns[i], rule.columns[i]))
			continue;
		if (rule.columns[i].kind == LOCATION_SAME)
			*at++ = DW_CFA_restore | builder->columns[i];
		else
			at = cfi_store_register(at, builder->columns[i], rule.columns[i],
						DATA_ALIGNMENT);
	}
	if (derived_rule_declines(next))
		at = store_uleb(cfi_store_opcode(at, DW_CFA_register, MARK_DECLINED),
				MARK_DECLINED);
	else if (previous && derived_rule_declines(previous))
		*at++ = DW_CFA_restore | MARK_DECLINED;
	out->size = at - out->data;
}

/* Adds an FDE whose `instructions.data` is still NULL, since the buffer may move. */
static void add_derived_fde(struct table_builder *builder, uint32_t start, uint32_t end)
{
	static const uint8_t mark[] = {DW_CFA_register, MARK_DERIVED, MARK_DERIVED};
	const struct arch *arch = builder->target.arch;
	size_t old_size = builder->instructions.size, row = builder->row;

	if (!builder->rows.count)
		derive_rows(&builder->input, &builder->rows);
	const struct derived_row *rows = builder->rows.items;

	while (row + 1 < builder->rows.count && rows[row + 1].offset <= start)
		row++;
	put_row(builder, 0, NULL, &rows[row].rule);
	for (; row + 1 < builder->rows.count && rows[row + 1].offset < end; row++)
		put_row(builder, rows[row + 1].offset - max_u64(start, rows[row].offset),
			&rows[row].rule, &rows[row + 1].rule);
	builder->row = row;
	struct eh_fde fde = {
		.cie = {.offset = SIZE_MAX, /* unlike that of any supplied CIE */
			.code_alignment = 1,
			.data_alignment = DATA_ALIGNMENT,
			.return_column = arch->return_address,
			.instructions = {mark, sizeof(mark)}},
		.start = start,
		.length = end - start,
		.instructions.size = builder->instructions.size - old_size,
	};

	array_push(&builder->fdes, fde);
}

/* Lists the supplied FDEs, and derived ones for the code that they do not cover. */
static void collect_fdes(struct table_builder *builder, const struct eh_section *supplied)
{
	struct eh_reader reader = {.section = supplied};
	uint64_t covered = 0;
	struct eh_fde fde;

	while (eh_reader_next(&reader, &fde)) {
		if (fde.start > covered)
			add_derived_fde(builder, covered, fde.start);
		array_push(&builder->fdes, fde);
		covered = fde.start + fde.length;
	}
	/* A few bytes after the last supplied FDE are padding. */
	if (builder->input.code.size > covered + (covered ? EH_FRAME_MAX_PADDING : 0))
		add_derived_fde(builder, covered, builder->input.code.size);
	for (size_t i = 0, offset = 0; i < builder->fdes.count; i++) {
		struct eh_fde *each = &builder->fdes.items[i];

		if (each->cie.offset != SIZE_MAX)
			continue;
		each->instructions.data = builder->instructions.data + offset;
		offset += each->instructions.size;
	}
}

/* Frees what the builder holds. */
static bool build_tables(struct table_builder *builder, struct span supplied, struct buffer *out)
{
	struct eh_section section = {.bytes = supplied, .target = builder->target};
	bool has_added = false;

	builder->column_count = derive_columns(builder->target.arch, builder->columns);
	collect_fdes(builder, &section);
	if (builder->rows.count) {
		struct error *err =
			eh_frame_normalize_fdes(&section, builder->fdes.items, builder->fdes.count,
						0, builder->input.code.size, out);

		has_added = !err;
		error_destroy(err);
	}
	free(builder->rows.items);
	free(builder->fdes.items);
	buffer_deinit(&builder->instructions);
	return has_added;
}

bool derive_tables(struct target target, const struct derive_input *input, struct span supplied,
		   struct buffer *out)
{
	struct table_builder builder = {.target = target, .input = *input};

	return derive_supports(target.arch) && input->code.size <= INT32_MAX &&
	       build_tables(&builder, supplied, out);
}

void frame_pointer_tables(struct target target, uint32_t size, struct buffer *out)
{
	struct table_builder builder = {.target = target, .input.code.size = size};

	array_push(&builder.rows, ((struct derived_row){.rule.cfa.kind = LOCATION_LOST}));
	build_tables(&builder, (struct span){0}, out);
}

void fixed_frame_tables(struct target target, const struct fixed_frame *frame, uint32_t size,
			struct buffer *out)
{
	struct table_builder builder = {.target = target, .input.code.size = size};
	size_t count = derive_columns(target.arch, builder.columns);
	int word = target.arch->word_size;
	struct derived_rule rule = {
		.cfa = {LOCATION_REGISTER, target.arch->stack_pointer, (int32_t)frame->size},
		.columns = {{LOCATION_AT_CFA, 0, -word}}};

	for (size_t column = 1; column < count; column++) {
		for (int i = 0; i < frame->saved_count; i++) {
			if (frame->saved[i] == builder.columns[column])
				rule.columns[column] = (struct register_location){
					LOCATION_AT_CFA, 0, -(i + 2) * word};
		}
	}
	array_push(&builder.rows, ((struct derived_row){.rule = rule}));
	build_tables(&builder, (struct span){0}, out);
}
