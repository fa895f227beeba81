#include "cfi/eh_frame/decoder.h"

#include <elf.h>

#include "cfi/eh_frame/dwarf_codes.h"

/* Operands: r register, u unsigned, s signed, e expression, p pointer, 1 2 4 that many bytes. A
 * capital stands for the opcode's low bits: R register, D distance. */
#define CFI_FORM(name, operands, effect)                                                           \
	case DW_CFA_##name:                                                                        \
		return (struct cfi_form)                                                           \
		{                                                                                  \
#name, operands, effect                                                    \
		}

struct cfi_form {
	const char *name, *operands;
	enum cfi_effect effect;
};

/* An unknown opcode has no name. */
static struct cfi_form form_of(uint8_t opcode)
{
	switch (opcode) {
		CFI_FORM(nop, "", CFI_NOTHING);
		CFI_FORM(GNU_args_size, "u", CFI_NOTHING);
		CFI_FORM(set_loc, "p", CFI_ADVANCE);
		CFI_FORM(advance_loc, "D", CFI_ADVANCE);
		CFI_FORM(advance_loc1, "1", CFI_ADVANCE);
		CFI_FORM(advance_loc2, "2", CFI_ADVANCE);
		CFI_FORM(advance_loc4, "4", CFI_ADVANCE);
		CFI_FORM(def_cfa, "ru", CFI_CFA);
		CFI_FORM(def_cfa_sf, "rs", CFI_CFA);
		CFI_FORM(def_cfa_register, "r", CFI_CFA);
		CFI_FORM(def_cfa_offset, "u", CFI_CFA);
		CFI_FORM(def_cfa_offset_sf, "s", CFI_CFA);
		CFI_FORM(def_cfa_expression, "e", CFI_CFA);
		CFI_FORM(offset, "Ru", CFI_REGISTER);
		CFI_FORM(offset_extended, "ru", CFI_REGISTER);
		CFI_FORM(offset_extended_sf, "rs", CFI_REGISTER);
		CFI_FORM(GNU_negative_offset_extended, "ru", CFI_REGISTER);
		CFI_FORM(val_offset, "ru", CFI_REGISTER);
		CFI_FORM(val_offset_sf, "rs", CFI_REGISTER);
		CFI_FORM(expression, "re", CFI_REGISTER);
		CFI_FORM(val_expression, "re", CFI_REGISTER);
		CFI_FORM(register, "rr", CFI_REGISTER);
		CFI_FORM(undefined, "r", CFI_REGISTER);
		CFI_FORM(same_value, "r", CFI_REGISTER);
		CFI_FORM(restore, "R", CFI_REGISTER);
		CFI_FORM(restore_extended, "r", CFI_REGISTER);
		CFI_FORM(remember_state, "", CFI_STATE);
		CFI_FORM(restore_state, "", CFI_STATE);
		CFI_FORM(AARCH64_negate_ra_state, "", CFI_STATE);
	default:
		return (struct cfi_form){0};
	}
}

/* Other unwinders size their tables by the highest register number, so it must be bounded. */
static const char *check_register(const struct arch *arch, uint64_t number)
{
	return number < (arch->register_count ? 128u : 256u) ? NULL : "a register does not exist";
}

/* Skips the operands of one of the operations that the standard allows in a frame's rules. */
static const char *skip_operation(struct cursor *in, const struct arch *arch)
{
	uint8_t op = cursor_u8(in);

	if (op == DW_OP_addr) {
		cursor_bytes(in, arch->word_size);
	} else if (op >= DW_OP_const1u && op <= DW_OP_const8s) {
		cursor_bytes(in, 1u << (op - DW_OP_const1u) / 2);
	} else if (op == DW_OP_constu || op == DW_OP_consts || op == DW_OP_plus_uconst ||
		   (op >= DW_OP_breg0 && op <= DW_OP_breg31)) {
		cursor_uleb(in);
	} else if (op == DW_OP_pick || op == DW_OP_deref_size) {
		cursor_u8(in);
	} else if (op == DW_OP_regx || op == DW_OP_bregx) {
		uint64_t number = cursor_uleb(in);

		if (op == DW_OP_bregx)
			cursor_sleb(in);
		return check_register(arch, number);
	} else if (op == DW_OP_bra || op == DW_OP_skip) {
		int16_t distance = (int16_t)cursor_u16(in);

		/* A loop could hang a reader. */
		if (distance < 0 || (size_t)distance > cursor_left(in))
			return "an expression jumps backwards or past its end";
	} else if (op != DW_OP_deref && op != DW_OP_nop && (op < DW_OP_dup || op > DW_OP_breg0)) {
		return "an expression has an unknown operation";
	}
	return NULL;
}

static const char *check_expression(struct span expression, struct target target)
{
	struct cursor in = cursor_over(expression, target.swap);
	const char *fault = NULL;

	while (!fault && cursor_left(&in))
		fault = skip_operation(&in, target.arch);
	return in.overran ? "an expression is cut short" : fault;
}

static const char *read_operand(struct cfi_decoder *decoder, char kind,
				struct cfi_instruction *instruction, uint64_t *value)
{
	const struct eh_section *section = decoder->section;
	struct cursor *in = &decoder->in;
	size_t start = in->offset;

	switch (kind) {
	case 'R':
	case 'D':
		*value = instruction->bytes.data[0] & DW_CFA_OPERAND;
		return NULL;
	case '1':
		*value = cursor_u8(in);
		return NULL;
	case '2':
		*value = cursor_u16(in);
		return NULL;
	case '4':
		*value = cursor_u32(in);
		return NULL;
	case 'p':
		return eh_read_pointer(section, in, decoder->fde->cie.pointer_encoding,
				       decoder->fde->start, value);
	default:
		*value = kind == 's' ? (uint64_t)cursor_sleb(in) : cursor_uleb(in);
	}
	if (in->offset - start > 10)
		return "a number is longer than 64 bits";
	if (kind == 'e')
		instruction->expression = cursor_bytes(in, *value);
	if (decoder->checks_syntax_only)
		return NULL;
	if (kind == 'e')
		return check_expression(instruction->expression, section->target);
	return kind == 'r' ? check_register(section->target.arch, *value) : NULL;
}

static const char *advance_location(struct cfi_decoder *decoder,
				    const struct cfi_instruction *instruction)
{
	uint64_t factor = decoder->fde->cie.code_alignment;
	uint64_t operand = instruction->operands[0];
	uint64_t location = decoder->location + operand * factor;

	if (decoder->in_cie)
		return "a CIE advances the location";
	if (instruction->opcode == DW_CFA_set_loc) {
		location = operand - decoder->fde->start;
		if (location > decoder->fde->length || location % factor)
			return "set_loc names no instruction of its FDE";
	}
	if (location < decoder->location)
		return "the location moves backwards";
	decoder->location = location;
	return NULL;
}

/* Follows as much of the state as it takes to tell whether the instruction makes sense here. */
static const char *check_in_context(struct cfi_decoder *decoder,
				    const struct cfi_instruction *instruction)
{
	switch (instruction->opcode) {
	case DW_CFA_remember_state:
		decoder->remembered++;
		return NULL;
	case DW_CFA_restore_state:
		return decoder->remembered-- ? NULL : "restore_state has no remember_state";
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		return decoder->in_cie ? "a CIE restores a register" : NULL;
	case DW_CFA_AARCH64_negate_ra_state:
		if (decoder->section->target.arch->elf_machine != EM_AARCH64)
			return "an instruction belongs to another architecture";
		return NULL;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		return NULL;
	default:
		decoder->has_cfa |= instruction->effect == CFI_CFA;
		return instruction->effect == CFI_ADVANCE ? advance_location(decoder, instruction)
							  : NULL;
	}
}

static uint8_t opcode_of(uint8_t byte)
{
	return byte > DW_CFA_OPERAND ? byte & ~DW_CFA_OPERAND : byte;
}

static const char *decode_instruction(struct cfi_decoder *decoder,
				      struct cfi_instruction *instruction)
{
	struct cursor *in = &decoder->in;
	const uint8_t *start = in->bytes.data + in->offset;
	uint8_t opcode = opcode_of(cursor_u8(in));
	struct cfi_form form = form_of(opcode);
	const char *fault = NULL;

	*instruction = (struct cfi_instruction){
		.name = form.name,
		.opcode = opcode,
		.effect = form.effect,
		.in_cie = decoder->in_cie,
		.bytes = {.data = start},
	};
	if (!form.name)
		return "an instruction is unknown";
	for (size_t i = 0; form.operands[i] && !fault; i++)
		fault = read_operand(decoder, form.operands[i], instruction,
				     &instruction->operands[i]);
	if (in->overran)
		return "an instruction is cut short";
	if (!fault && !decoder->checks_syntax_only)
		fault = check_in_context(decoder, instruction);
	instruction->bytes.size = in->bytes.data + in->offset - start;
	instruction->location = decoder->location;
	return fault;
}

/* Most instructions of a long FDE have operands of one byte, below 128, which is both a whole
 * LEB128 number and a valid register. They need few checks, so they skip the general path. Returns
 * false, having read nothing, for the others. */
static bool decode_common_instruction(struct cfi_decoder *decoder,
				      struct cfi_instruction *instruction)
{
	const uint8_t *bytes = decoder->in.bytes.data + decoder->in.offset;

	if (cursor_left(&decoder->in) < 3 || decoder->checks_syntax_only)
		return false;
	uint8_t opcode = opcode_of(bytes[0]);
	uint64_t location = decoder->location, first = bytes[0] & DW_CFA_OPERAND, second = 0;
	size_t size = 1;

	switch (opcode) {
	case DW_CFA_nop:
		break;
	case DW_CFA_advance_loc:
		location += first * decoder->fde->cie.code_alignment;
		if (decoder->in_cie || location < decoder->location)
			return false;
		break;
	case DW_CFA_offset:
		second = bytes[size++];
		break;
	case DW_CFA_def_cfa_offset:
		first = bytes[size++];
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_register:
		first = bytes[size++];
		second = bytes[size++];
		break;
	default:
		return false;
	}
	if ((first | second) >= 0x80)
		return false;
	*instruction = (struct cfi_instruction){
		.name = form_of(opcode).name,
		.opcode = opcode,
		.effect = form_of(opcode).effect,
		.in_cie = decoder->in_cie,
		.location = location,
		.operands = {first, second},
		.bytes = {bytes, size},
	};
	decoder->has_cfa |= opcode == DW_CFA_def_cfa;
	decoder->location = location;
	decoder->in.offset += size;
	return true;
}

struct cfi_decoder cfi_decoder_for(const struct eh_section *section, const struct eh_fde *fde)
{
	return (struct cfi_decoder){
		.section = section,
		.fde = fde,
		.in = cursor_over(fde->cie.instructions, section->target.swap),
		.in_cie = true,
		.fault = check_register(section->target.arch, fde->cie.return_column),
	};
}

bool cfi_decoder_next(struct cfi_decoder *decoder, struct cfi_instruction *instruction)
{
	if (decoder->fault)
		return false;
	if (decoder->in_cie && !cursor_left(&decoder->in)) {
		decoder->in = cursor_over(decoder->fde->instructions, decoder->in.swap);
		decoder->in_cie = false;
	}
	if (!cursor_left(&decoder->in)) {
		if (!decoder->has_cfa && !decoder->checks_syntax_only)
			decoder->fault = "the CFA is never defined";
		return false;
	}
	if (decode_common_instruction(decoder, instruction))
		return true;
	decoder->fault = decode_instruction(decoder, instruction);
	return !decoder->fault;
}
