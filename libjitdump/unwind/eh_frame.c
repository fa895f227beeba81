#include "libjitdump/unwind/eh_frame.h"

#include "cfi/eh_frame/decoder.h"
#include "cfi/eh_frame/dwarf_codes.h"
#include "libjitdump/support/fault.h"

#define JD_ENTRY_ALIGNMENT 8

static uint8_t *extend_for_tables(struct jd_buffer *out, struct jd_fdes fdes)
{
	return jd_extend(out, min_u64(eh_tables_room(fdes.items, fdes.count), SIZE_MAX));
}

size_t jd_put_tables(struct jd_buffer *out, struct jd_fdes fdes, size_t code_length)
{
	struct eh_layout layout = {.alignment = JD_ENTRY_ALIGNMENT,
				   .code = -(uint64_t)JITDUMP_TABLES_OFFSET(code_length)};
	uint8_t *frames = extend_for_tables(out, fdes);

	if (!frames)
		return 0;
	uint8_t *header = eh_store_frames(frames, fdes.items, fdes.count, &layout);
	uint8_t *end = eh_store_header(header, frames, false);

	jd_trim(out, end);
	return end - header;
}

size_t jd_put_empty_table(struct jd_buffer *out)
{
	static const uint8_t rest[JITDUMP_CFI_HEADER_SIZE - sizeof(eh_header_start)] = {0};

	jd_put(out, eh_header_start, sizeof(eh_header_start));
	jd_put(out, rest, sizeof(rest));
	return JITDUMP_CFI_HEADER_SIZE;
}

void jd_put_absolute_frames(struct jd_buffer *out, struct jd_fdes fdes, uintptr_t start)
{
	struct eh_layout layout = {
		.alignment = JD_ENTRY_ALIGNMENT, .is_absolute = true, .code = start};
	uint8_t *at = extend_for_tables(out, fdes);

	if (at)
		jd_trim(out, eh_store_frames(at, fdes.items, fdes.count, &layout));
}

/* Checks that an FDE and its CIE hold whole instructions that stay true when they are copied.
 * DW_CFA_set_loc does not, since its operand is an address. */
static int check_instructions(const struct eh_section *section, const struct eh_fde *fde)
{
	struct cfi_decoder decoder = cfi_decoder_for(section, fde);
	struct cfi_instruction instruction = {.name = ""};

	decoder.checks_syntax_only = true;
	while (cfi_decoder_next(&decoder, &instruction) && instruction.opcode != DW_CFA_set_loc)
		continue;
	if (!instruction.name || instruction.opcode == DW_CFA_set_loc)
		return -ENOTSUP;
	return decoder.fault ? JD_INVALID("jitdump_code.eh_frame is malformed: %s", decoder.fault)
			     : 0;
}

static int import_fde(const struct eh_section *section, struct eh_fde fde,
		      const struct jitdump_code *code, struct jd_buffer *fdes)
{
	int base = fde.cie.pointer_encoding & DW_EH_PE_BASE;
	uintptr_t offset = fde.start - (uintptr_t)code->start;

	if ((base && base != DW_EH_PE_pcrel) || fde.cie.return_column > UINT8_MAX ||
	    fde.cie.tagged_stack)
		return -ENOTSUP;
	if (offset >= code->length || !fde.length)
		return 0;
	if (fde.length > code->length - offset)
		return JD_INVALID("jitdump_code.eh_frame has an FDE that ends beyond the code");
	int error = check_instructions(section, &fde);

	if (error)
		return error;
	fde.start = offset;
	jd_put(fdes, &fde, sizeof(fde));
	return jd_buffer_error(fdes);
}

static int sort_fdes(struct jd_buffer *buffer)
{
	struct eh_fde *fdes = (struct eh_fde *)buffer->data;
	size_t count = buffer->size / sizeof(*fdes);

	if (!count)
		return JD_INVALID("jitdump_code.eh_frame has no FDE that begins in the code; check "
				  "eh_frame_address");
	qsort(fdes, count, sizeof(*fdes), eh_compare_fdes);
	for (size_t i = 1; i < count; i++) {
		if (fdes[i].start < fdes[i - 1].start + fdes[i - 1].length)
			return JD_INVALID("jitdump_code.eh_frame has FDEs that overlap");
	}
	return 0;
}

int jd_import_eh_frame(const struct jitdump_code *code, struct jd_buffer *fdes)
{
	static const struct arch host = {.elf_machine = JD_HOST_MACHINE,
					 .word_size = sizeof(void *)};
	struct eh_section section = {
		.bytes = {(const uint8_t *)code->eh_frame, code->eh_frame_size},
		.target = {.arch = &host},
		.address = (uintptr_t)(code->eh_frame_address ? code->eh_frame_address
							      : code->eh_frame),
	};
	struct eh_reader reader = {.section = &section};
	struct eh_fde fde;

	while (eh_reader_next(&reader, &fde)) {
		int error = import_fde(&section, fde, code, fdes);

		if (error)
			return error;
	}
	if (reader.fault)
		return eh_fault_is_unsupported(reader.fault)
			       ? -ENOTSUP
			       : JD_INVALID("jitdump_code.eh_frame is malformed: %s", reader.fault);
	return sort_fdes(fdes);
}
