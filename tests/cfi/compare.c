/* compare [-v] [-n STRIDE] FILE: derives rules for each function of a binary that has an FDE, or
 * for every STRIDEth, and counts the instructions at which they agree with the compiler's. -v lists
 * the others. The last lines count functions, and instructions right, declined and wrong. */
#include <Zydis/Zydis.h>
#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cursor.h"
#include "cfi/eh_frame/reader.h"
#include "session/image/elf/elf_file.h"
#include "tests/cfi/rows.h"

enum verdict {
	RIGHT,
	DECLINED,
	WRONG,
	VERDICTS
};

struct comparison {
	const struct arch *arch;
	struct elf_file *file;
	Dwarf_CFI *cfi;
	uint8_t columns[DERIVE_MAX_COLUMNS];
	size_t column_count;
	bool verbose;
	struct tally {
		uint64_t functions, counts[VERDICTS];
	} compiled, by_hand, *tally;
};

/* A place that no derived rule has. */
static const struct register_location strange = {.kind = UINT16_MAX};

static struct register_location based(enum location_kind kind, const Dwarf_Op *op)
{
	if (op->atom == DW_OP_bregx)
		return (struct register_location){kind, op->number, (int32_t)op->number2};
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return (struct register_location){kind, op->atom - DW_OP_breg0,
						  (int32_t)op->number};
	return strange;
}

static void read_cfa(Dwarf_Frame *frame, struct derived_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	rule->cfa = strange;
	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return;
	bool has_addend = count == 3 && ops[2].atom == DW_OP_plus_uconst;

	if (count == 1)
		rule->cfa = based(LOCATION_REGISTER, ops);
	else if (ops[1].atom == DW_OP_deref && (count == 2 || has_addend))
		rule->cfa = based(LOCATION_AT_REGISTER, ops);
	rule->cfa_addend = has_addend ? (int32_t)ops[2].number : 0;
}

static struct register_location read_column(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return strange;
	if (!count)
		return (struct register_location){.kind = LOCATION_SAME};
	if (count == 1 && ops->atom == DW_OP_regx)
		return (struct register_location){LOCATION_REGISTER, ops->number, 0};
	if (ops->atom != DW_OP_call_frame_cfa || count > 2)
		return count == 1 ? based(LOCATION_AT_REGISTER, ops) : strange;
	if (count == 2 && ops[1].atom != DW_OP_plus_uconst)
		return based(LOCATION_AT_REGISTER, &ops[1]);
	return (struct register_location){LOCATION_AT_CFA, 0,
					  count == 2 ? (int32_t)ops[1].number : 0};
}

static void read_truth(const struct comparison *all, const struct eh_fde *fde, derived_rows *truth)
{
	for (Dwarf_Addr at = fde->start; at < fde->start + fde->length;) {
		struct derived_row row = {.offset = at - fde->start, .rule.cfa = strange};
		Dwarf_Frame *frame = NULL;

		if (dwarf_cfi_addrframe(all->cfi, at, &frame) ||
		    dwarf_frame_info(frame, NULL, &at, NULL) < 0)
			at = UINT64_MAX;
		else
			read_cfa(frame, &row.rule);
		for (size_t i = 0; frame && i < all->column_count; i++)
			row.rule.columns[i] = read_column(frame, all->columns[i]);
		array_push(truth, row);
		free(frame);
	}
}

static bool is_ever_at(const derived_rows *truth, size_t column, struct register_location location)
{
	for (size_t i = 0; i < truth->count; i++) {
		if (same_location(truth->items[i].rule.columns[column], location))
			return true;
	}
	return false;
}

/* For a while a saved value is both in its register and in its slot, and a rule may name either:
 * from the save until the compiler mentions it, and from a pop until the return. */
static bool column_agrees(const derived_rows *truth, size_t column, struct register_location real,
			  struct register_location derived, bool was_popped)
{
	/* A register that is overwritten unsaved is written down as unchanged, as compilers do. */
	if (derived.kind == LOCATION_LOST)
		derived.kind = LOCATION_SAME;
	if (same_location(real, derived))
		return true;
	if (real.kind == LOCATION_SAME)
		return is_ever_at(truth, column, derived);
	return derived.kind == LOCATION_SAME && was_popped;
}

static enum verdict judge(const struct comparison *all, const derived_rows *truth,
			  const struct derived_rule *derived, uint64_t offset, uint32_t popped)
{
	const struct derived_rule *real = derived_rule_at(truth, offset);

	if (derived_rule_declines(derived))
		return DECLINED;
	if (!same_location(real->cfa, derived->cfa) || real->cfa_addend != derived->cfa_addend)
		return WRONG;
	for (size_t i = 0; i < all->column_count; i++) {
		if (!column_agrees(truth, i, real->columns[i], derived->columns[i],
				   popped >> all->columns[i] & 1))
			return WRONG;
	}
	return RIGHT;
}

/* The register that an instruction pops or loads, as a bit by DWARF's numbers. */
static uint32_t popped_by(const ZydisDecodedInstruction *is)
{
	static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

	if (is->mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return UINT32_MAX;
	if (is->mnemonic == ZYDIS_MNEMONIC_MOV && is->opcode == 0x8b && is->raw.modrm.mod != 3 &&
	    (is->raw.modrm.rm == 4 || is->raw.modrm.rm == 5) && !is->raw.rex.B)
		return 1u << numbers[is->raw.modrm.reg + 8 * is->raw.rex.R];
	if (is->mnemonic != ZYDIS_MNEMONIC_POP || is->attributes & ZYDIS_ATTRIB_HAS_MODRM)
		return 0;
	return 1u << numbers[(is->opcode & 7) + 8 * is->raw.rex.B];
}

/* The little that the comparison must know of an instruction. It does not ask the decoder that it
 * judges. */
struct outline {
	size_t length;
	bool is_valid, is_padding, leaves;
	uint32_t popped;
	bool saves_x29, sets_x29; /* at an offset from sp */
	int32_t x29_offset;
};

static struct outline outline_x86(struct span code)
{
	ZydisDecodedInstruction is;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &is)))
		return (struct outline){.length = 1};
	return (struct outline){
		.length = is.length,
		.is_valid = true,
		.is_padding = is.mnemonic == ZYDIS_MNEMONIC_NOP,
		.leaves = is.mnemonic == ZYDIS_MNEMONIC_RET || is.mnemonic == ZYDIS_MNEMONIC_JMP,
		.popped = popped_by(&is),
	};
}

static struct outline outline_aarch64(struct span code)
{
	struct cursor in = cursor_over(code, HOST_IS_BIG_ENDIAN);
	uint32_t word = cursor_u32(&in), first = 1u << (word & 31),
		 second = 1u << (word >> 10 & 31);

	return (struct outline){
		.length = 4,
		.is_valid = code.size >= 4,
		.is_padding = word == 0xd503201f,
		.leaves = word >> 26 == 5 || (word & 0xffbffc1f) == 0xd61f0000, /* b; br, ret */
		.popped = (word & 0xfe4003e0) == 0xa84003e0   ? first | second	/* ldp from sp */
			  : (word & 0xfec003e0) == 0xf84003e0 ? first		/* ldr from sp */
							      : 0,
		.saves_x29 = (word & 0xfe4003ff) == 0xa80003fd, /* stp */
		.sets_x29 = (word & 0xffc003ff) == 0x910003fd,	/* add */
		.x29_offset = word >> 10 & 0xfff,
	};
}

static void list(const char *side, const struct derived_rule *rule)
{
	printf(" %s %d:r%d%+d", side, rule->cfa.kind, rule->cfa.base, rule->cfa.offset);
	for (size_t i = 0; i < DERIVE_MAX_COLUMNS; i++)
		printf(" %d:%d", rule->columns[i].kind, rule->columns[i].offset);
}

/* On AArch64, GCC counts the CFA from sp although there is a frame record. A rule that counts from
 * x29 must then have the distance that the prologue gave it, which is `x29_depth`. And it must be
 * right too if the analysis is told to prefer sp. */
static struct derived_rule as_compiler_counts(const struct comparison *all,
					      const struct derived_rule *real,
					      const struct derived_rule *derived,
					      const struct derived_rule *from_sp, int32_t x29_depth)
{
	struct derived_rule rule = *derived;

	if (real->cfa.base == all->arch->stack_pointer && rule.cfa.kind == LOCATION_REGISTER &&
	    rule.cfa.base == all->arch->frame_pointer && x29_depth && rule.cfa.offset == x29_depth)
		rule.cfa = from_sp->cfa;
	return rule;
}

/* `from_sp` has rows only for AArch64. */
static void compare_rows(struct comparison *all, uint64_t start, struct span code,
			 const derived_rows *truth, const derived_rows *rows,
			 const derived_rows *from_sp)
{
	struct outline is;
	uint32_t popped = 0;
	int32_t x29_depth = 0; /* below the CFA; 0 until a prologue has set it */
	bool has_left = false;

	for (size_t at = 0; at < code.size; at += is.length) {
		struct span rest = {code.data + at, code.size - at};
		const struct derived_rule *real = derived_rule_at(truth, at);
		struct derived_rule derived = *derived_rule_at(rows, at);

		is = all->arch->elf_machine == EM_AARCH64 ? outline_aarch64(rest)
							  : outline_x86(rest);
		if (!is.is_valid)
			continue;
		if (has_left && !is.is_padding)
			popped = has_left = false;
		if (from_sp->count)
			derived = as_compiler_counts(all, real, &derived,
						     derived_rule_at(from_sp, at),
						     popped >> AARCH64_FP & 1 ? 0 : x29_depth);
		enum verdict verdict = judge(all, truth, &derived, at, popped);

		all->tally->counts[verdict]++;
		if (all->verbose && verdict != RIGHT) {
			printf("%s %" PRIx64 " %" PRIx64, verdict == WRONG ? "wrong" : "declined",
			       start, start + at);
			list("real", real);
			list("derived", &derived);
			putchar('\n');
		}
		if (is.saves_x29 || is.sets_x29)
			x29_depth = is.sets_x29 ? real->cfa.offset - is.x29_offset : 0;
		popped |= is.popped;
		has_left |= is.leaves;
	}
}

static struct derive_input input_for(const struct comparison *all, const struct eh_fde *fde,
				     struct buffer *code)
{
	if (!elf_read(all->file, fde->start, buffer_extend(code, fde->length), fde->length))
		code->size = 0;
	return (struct derive_input){all->arch, buffer_span(code), .is_native = true};
}

/* No compiler counts the CFA from rax or r9. OpenSSL's assembly does, and such a rule differs from
 * one that counts from rsp even where both give the same address. */
static bool is_written_by_hand(const derived_rows *truth)
{
	for (size_t i = 0; i < truth->count; i++) {
		struct register_location cfa = truth->items[i].rule.cfa;

		if (cfa.kind == LOCATION_REGISTER && (cfa.base == 0 || cfa.base == 9))
			return true;
	}
	return false;
}

/* These libraries have lost the names by which a cold part is paired with its function. But GCC
 * puts its FDE next after the function's, and its code before all the functions. */
static void compare_function(struct comparison *all, const struct eh_fde *fde,
			     const struct eh_fde *previous)
{
	AUTO(buffer_deinit) struct buffer code = {0}, other = {0};
	struct derive_input input = input_for(all, fde, &code);
	derived_rows truth = {0}, rows = {0}, from_sp = {0};

	read_truth(all, fde, &truth);
	all->tally = all->arch->elf_machine == EM_X86_64 && is_written_by_hand(&truth)
			     ? &all->by_hand
			     : &all->compiled;
	all->tally->functions++;
	if (fde->start < previous->start) {
		struct derive_input function = input_for(all, previous, &other);

		derive_cold_rows(&function, input.code, (int64_t)(fde->start - previous->start),
				 &rows);
	}
	if (!rows.count || derived_nothing(&rows))
		derive_rows(&input, &rows);
	input.prefers_stack_pointer = true;
	if (all->arch->elf_machine == EM_AARCH64)
		derive_rows(&input, &from_sp);
	compare_rows(all, fde->start, input.code, &truth, &rows, &from_sp);
	free(from_sp.items);
	free(truth.items);
	free(rows.items);
}

/* The linker gives each table of stubs one FDE, but it is no function. */
static bool is_function(const struct comparison *all, const struct eh_fde *fde)
{
	struct elf_section section;

	return fde->length && elf_section_at(all->file, fde->start, &section) &&
	       strncmp(section.name, ".plt", 4) != 0;
}

static void compare_file(struct comparison *all, unsigned long stride)
{
	struct elf_section found;

	if (!elf_find_section(all->file, ".eh_frame", &found))
		return;
	struct eh_section section = {.bytes = elf_section_bytes(all->file, &found),
				     .target.arch = all->arch,
				     .address = found.header.sh_addr};
	struct eh_reader reader = {.section = &section};
	struct eh_fde fde, previous = {0};

	for (size_t i = 0; eh_reader_next(&reader, &fde); i++, previous = fde) {
		if (i % stride == 0 && is_function(all, &fde))
			compare_function(all, &fde, &previous);
	}
}

static void print_tally(const char *name, const struct tally *tally)
{
	printf("%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", name, tally->functions,
	       tally->counts[RIGHT], tally->counts[DECLINED], tally->counts[WRONG]);
}

int main(int argc, char **argv)
{
	struct comparison all = {0};
	unsigned long stride = 1;

	for (int option; (option = getopt(argc, argv, "vn:")) != -1;) {
		all.verbose |= option == 'v';
		stride = option == 'n' ? max_u64(1, strtoul(optarg, NULL, 10)) : stride;
	}
	elf_version(EV_CURRENT);
	struct error *err = elf_file_open(optind < argc ? argv[optind] : "", &all.file);

	if (err) {
		fprintf(stderr, "%s\n", err->message);
		error_destroy(err);
		return 1;
	}
	GElf_Ehdr header;

	all.arch = gelf_getehdr(all.file->elf, &header) ? arch_for_machine(header.e_machine) : NULL;
	if (!derive_supports(all.arch)) {
		fprintf(stderr, "%s: rules are derived only for x86-64 and AArch64\n",
			argv[optind]);
		elf_file_destroy(all.file);
		return 1;
	}
	all.column_count = derive_columns(all.arch, all.columns);
	all.cfi = dwarf_getcfi_elf(all.file->elf);
	compare_file(&all, stride);
	print_tally("assembly", &all.by_hand);
	print_tally("compiled", &all.compiled);
	dwarf_cfi_end(all.cfi);
	elf_file_destroy(all.file);
	return 0;
}
