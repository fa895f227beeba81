#include "libjitdump/eh_frame.h"
#include "libjitdump/dwarf.h"

/* In an FDE, the code's address follows the length and the pointer to the CIE. */
#define JD_PC_BEGIN_OFFSET 8

/* Pads the entry that began at `start` to a multiple of 8, and fills in its length. */
static void end_entry(struct jd_buffer *out, size_t start)
{
	static const uint8_t nops[8] = {JD_CFA_NOP};

	jd_put(out, nops, (start - out->size) % 8);
	jd_patch_u32(out, start, out->size - start - 4);
}

static void put_cie(struct jd_buffer *out, const struct jd_fde *fde, uint8_t encoding)
{
	static const uint8_t head[] = {0, 0, 0, 0, /* id */ 0, 0, 0, 0, /* version */ 1, 'z', 'R'};
	size_t start = out->size;

	jd_put(out, head, sizeof(head));
	if (fde->signal_frame)
		jd_put_u8(out, 'S');
	if (fde->b_key)
		jd_put_u8(out, 'B');
	jd_put_u8(out, '\0');
	jd_put_uleb(out, fde->code_alignment);
	jd_put_sleb(out, fde->data_alignment);
	const uint8_t tail[] = {fde->return_column, sizeof(encoding), encoding};
	jd_put(out, tail, sizeof(tail));
	jd_put(out, fde->initial.data, fde->initial.size);
	end_entry(out, start);
}

/* Each FDE directly follows a CIE of its own. `base` is the function's address, or for relative
 * pointers its distance from the start of `out`. */
static void put_frames(struct jd_buffer *out, struct jd_fdes fdes, uint8_t encoding, uintptr_t base)
{
	for (const struct jd_fde *fde = fdes.items; fde < fdes.items + fdes.count; fde++) {
		size_t cie = out->size;

		put_cie(out, fde, encoding);
		size_t start = out->size;
		jd_put_u32(out, 0);
		jd_put_u32(out, out->size - cie);
		if (encoding == JD_PE_ABSPTR) {
			const uintptr_t range[] = {base + fde->offset, fde->length};

			jd_put(out, range, sizeof(range));
		} else {
			jd_put_u32(out, base + fde->offset - out->size);
			jd_put_u32(out, fde->length);
		}
		jd_put_u8(out, 0); /* no augmentation data */
		jd_put(out, fde->steps.data, fde->steps.size);
		end_entry(out, start);
	}
	jd_put_u32(out, 0);
}

static size_t entry_size(const uint8_t *entry)
{
	uint32_t length;

	memcpy(&length, entry, sizeof(length));
	return length ? sizeof(length) + length : 0;
}

static void put_table_head(struct jd_buffer *out)
{
	static const uint8_t head[] = {1, JD_PE_PCREL | JD_PE_SDATA4, JD_PE_UDATA4,
				       JD_PE_DATAREL | JD_PE_SDATA4};

	jd_put(out, head, sizeof(head));
}

size_t jd_put_tables(struct jd_buffer *out, struct jd_fdes fdes, size_t code_length)
{
	size_t frames = out->size;
	uintptr_t code = frames - JITDUMP_TABLES_OFFSET(code_length);

	put_frames(out, fdes, JD_PE_PCREL | JD_PE_SDATA4, code);
	size_t header = out->size;
	put_table_head(out);
	jd_put_u32(out, frames - out->size);
	jd_put_u32(out, fdes.count);
	for (size_t i = 0, entry = frames; i < fdes.count && !out->failed; i++) {
		entry += entry_size(out->data + entry);
		jd_put_u32(out, code + fdes.items[i].offset - header);
		jd_put_u32(out, entry - header);
		entry += entry_size(out->data + entry);
	}
	return out->size - header;
}

size_t jd_put_empty_table(struct jd_buffer *out)
{
	static const uint8_t rest[JITDUMP_CFI_HEADER_SIZE - 4];

	put_table_head(out);
	jd_put(out, rest, sizeof(rest));
	return JITDUMP_CFI_HEADER_SIZE;
}

void jd_put_absolute_frames(struct jd_buffer *out, struct jd_fdes fdes, uintptr_t start)
{
	put_frames(out, fdes, JD_PE_ABSPTR, start);
}

void jd_shift_absolute_frames(uint8_t *frames, uintptr_t distance)
{
	while (entry_size(frames)) {
		uint8_t *fde = frames + entry_size(frames);
		uintptr_t address;

		memcpy(&address, fde + JD_PC_BEGIN_OFFSET, sizeof(address));
		address += distance;
		memcpy(fde + JD_PC_BEGIN_OFFSET, &address, sizeof(address));
		frames = fde + entry_size(fde);
	}
}
