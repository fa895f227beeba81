/*
 * The builder holds the whole frame and encodes only what a step changes. It therefore needs
 * neither DW_CFA_remember_state nor DW_CFA_restore, on which unwinders disagree.
 */
#include "libjitdump/unwind/builder.h"
#include "cfi/eh_frame/dwarf_codes.h"

#define JD_DATA_ALIGNMENT (-8)

static const uint8_t jd_x86_64_entry[] = {DW_CFA_def_cfa, X86_64_SP, 8,
					  DW_CFA_offset | (int)X86_64_RETURN_ADDRESS, 1};
static const uint8_t jd_aarch64_entry[] = {DW_CFA_def_cfa, AARCH64_SP, 0};

static const struct jd_arch jd_arches[] = {
	{
		.machine = EM_X86_64,
		.sp = X86_64_SP,
		.fp = X86_64_FP,
		.ra = X86_64_RETURN_ADDRESS,
		.registers = 17,
		.bases = 16,
		.call_bytes = 8,
		.push_bytes = 8,
		.code_alignment = 1,
		.ret_length = 1,
		.link_length = 3,
		.initial = {jd_x86_64_entry, sizeof(jd_x86_64_entry)},
	},
	{
		.machine = EM_AARCH64,
		.sp = AARCH64_SP,
		.fp = AARCH64_FP,
		.ra = AARCH64_LR,
		.registers = JD_MAX_REGISTERS,
		.bases = JD_GENERAL_REGISTERS,
		.call_bytes = 0,
		.push_bytes = 16,
		.code_alignment = 4,
		.ret_length = 4,
		.link_length = 4,
		.initial = {jd_aarch64_entry, sizeof(jd_aarch64_entry)},
	},
};

int jitdump_cfi_create(enum jitdump_arch arch, struct jitdump_cfi **cfi)
{
	int machine = arch == JITDUMP_ARCH_HOST ? JD_HOST_MACHINE : (int)arch;

	if (!cfi)
		return JD_INVALID("cfi is NULL");
	*cfi = NULL;
	for (size_t i = 0; i < COUNT_OF(jd_arches); i++) {
		if (jd_arches[i].machine != machine)
			continue;
		*cfi = (struct jitdump_cfi *)calloc(1, sizeof(**cfi));
		if (!*cfi)
			return -ENOMEM;
		(*cfi)->arch = &jd_arches[i];
		jitdump_cfi_reset(*cfi);
		return 0;
	}
	return -ENOTSUP;
}

void jitdump_cfi_destroy(struct jitdump_cfi *cfi)
{
	if (cfi)
		jd_buffer_deinit(&cfi->steps);
	free(cfi);
}

void jitdump_cfi_reset(struct jitdump_cfi *cfi)
{
	if (!cfi)
		return;
	jd_buffer_clear(&cfi->steps);
	cfi->at = 0;
	cfi->encoded_at = 0;
	cfi->fault = NULL;
	cfi->has_remembered = false;
	jd_entry_frame(cfi->arch, &cfi->frame);
}

void jd_entry_frame(const struct jd_arch *arch, struct jd_frame *frame)
{
	*frame = (struct jd_frame){
		.cfa = {LOCATION_REGISTER, (uint16_t)arch->sp, arch->call_bytes},
		.depth = arch->call_bytes,
	};
	if (arch->call_bytes)
		frame->registers[arch->ra] =
			(struct register_location){LOCATION_AT_CFA, 0, -arch->call_bytes};
}

/* Reserves room for one instruction that takes effect at the current step. NULL on failure. */
static uint8_t *begin_instruction(struct jitdump_cfi *cfi)
{
	uint32_t steps = (cfi->at - cfi->encoded_at) / cfi->arch->code_alignment;
	uint8_t *at = jd_extend(&cfi->steps, 2 * (size_t)CFI_INSTRUCTION_ROOM);

	cfi->encoded_at = cfi->at;
	if (!at)
		return NULL;
	return steps > UINT8_MAX ? cfi_store_long_advance(at, steps, false)
				 : cfi_store_advance(at, steps, false);
}

/* Whether DW_CFA_def_cfa can express the CFA. */
static bool is_plain_cfa(struct register_location cfa)
{
	return cfa.kind == LOCATION_REGISTER && cfa.offset >= 0;
}

void jd_cfi_set_cfa(struct jitdump_cfi *cfi, struct register_location cfa, int32_t addend)
{
	struct register_location old = cfi->frame.cfa;

	if (same_location(old, cfa) && cfi->frame.cfa_addend == addend)
		return;
	cfi->frame.cfa = cfa;
	cfi->frame.cfa_addend = addend;
	uint8_t *at = begin_instruction(cfi);

	if (at && is_plain_cfa(old) && is_plain_cfa(cfa) && old.base == cfa.base)
		jd_trim(&cfi->steps, cfi_store_opcode(at, DW_CFA_def_cfa_offset, cfa.offset));
	else if (at)
		jd_trim(&cfi->steps, cfi_store_cfa(at, cfa, addend));
}

void jd_cfi_set_register(struct jitdump_cfi *cfi, int reg, struct register_location location)
{
	if (same_location(cfi->frame.registers[reg], location))
		return;
	cfi->frame.registers[reg] = location;
	uint8_t *at = begin_instruction(cfi);

	if (at)
		jd_trim(&cfi->steps, cfi_store_register(at, reg, location, JD_DATA_ALIGNMENT));
}

void jd_cfi_set_frame(struct jitdump_cfi *cfi, const struct jd_frame *frame)
{
	jd_cfi_set_cfa(cfi, frame->cfa, frame->cfa_addend);
	for (int reg = 0; reg < cfi->arch->registers; reg++)
		jd_cfi_set_register(cfi, reg, frame->registers[reg]);
	cfi->frame.depth = frame->depth;
}

int jd_cfi_to_fde(const struct jitdump_cfi *cfi, size_t length, struct eh_fde *fde)
{
	int error = jd_cfi_status(cfi);

	if (error)
		return error;
	if (length >= JD_MAX_LENGTH)
		return JD_INVALID("length is %zu, not below 1 GiB", length);
	if (cfi->at > length)
		return JD_INVALID("the jitdump_cfi step at offset %u is beyond the length of %zu",
				  cfi->at, length);
	*fde = (struct eh_fde){
		.length = length,
		.instructions = jd_buffer_span(&cfi->steps),
	};
	fde->cie.code_alignment = cfi->arch->code_alignment;
	fde->cie.data_alignment = JD_DATA_ALIGNMENT;
	fde->cie.return_column = cfi->arch->ra;
	fde->cie.instructions = cfi->arch->initial;
	return 0;
}

int jitdump_cfi_encode(const struct jitdump_cfi *cfi, size_t length, void *data, size_t *size)
{
	struct jd_buffer tables = {0};
	struct eh_fde fde;
	int error = size ? jd_cfi_to_fde(cfi, length, &fde) : JD_INVALID("size is NULL");

	if (error)
		return error;
	jd_put_tables(&tables, (struct jd_fdes){&fde, 1}, length);
	error = jd_buffer_error(&tables);
	if (!error) {
		if (data && tables.size <= *size)
			memcpy(data, tables.data, tables.size);
		else
			error = -ERANGE;
		*size = tables.size;
	}
	jd_buffer_deinit(&tables);
	return error;
}
