#include "session/dump/records/reader.h"

/* The specification's title says 2, and Mono follows it. The layout is the same. */
#define NEWEST_VERSION 2

struct error *jit_reader_init(struct jit_reader *reader, struct span bytes, const char *path)
{
	struct jitdump_file_header *header = &reader->header;
	struct cursor *in = &reader->in;

	if (!bytes.size)
		return error_create("%s: the dump is empty; let the process exit normally, so that "
				    "it writes out what it has buffered",
				    path);
	*in = cursor_over(bytes, false);
	header->magic = cursor_u32(in);
	in->swap = header->magic == JITDUMP_MAGIC_SWAPPED;
	if (in->swap)
		header->magic = JITDUMP_MAGIC;
	if (!in->overran && header->magic != JITDUMP_MAGIC)
		return error_create(
			"%s: not a jitdump file, as it has no magic number at offset 0; "
			"use the file that the recorded process wrote",
			path);
	header->version = cursor_u32(in);
	header->total_size = cursor_u32(in);
	header->elf_mach = cursor_u32(in);
	header->pad1 = cursor_u32(in);
	header->pid = cursor_u32(in);
	header->timestamp = cursor_u64(in);
	header->flags = cursor_u64(in);
	if (in->overran || header->total_size > bytes.size)
		return error_create("%s: cut off at offset %zu, inside its header; let the process "
				    "exit normally, and check that the disk has room",
				    path, bytes.size);
	if (header->version > NEWEST_VERSION)
		return error_create("%s: jitdump version %u is not known; have the runtime write "
				    "version %u",
				    path, header->version, JITDUMP_FORMAT_VERSION);
	if (header->total_size < sizeof(*header))
		return error_create("%s: the header's size, at offset 8, is %u instead of at least "
				    "%zu; report this to the runtime's authors",
				    path, header->total_size, sizeof(*header));
	cursor_bytes(in, header->total_size - sizeof(*header));
	return NULL;
}

/* Readers disagree about where a load's padding goes, so it may be on either side of the code. */
static void skip_leading_padding(struct cursor *in, uint64_t code_size)
{
	if (cursor_left(in) <= code_size)
		return;
	const uint8_t *rest = in->bytes.data + in->offset;
	size_t padding = cursor_left(in) - code_size;

	if (is_zeros((struct span){rest, padding}) &&
	    !is_zeros((struct span){rest + code_size, padding}))
		cursor_bytes(in, padding);
}

static const char *read_load(struct cursor *in, struct jit_load *load)
{
	load->pid = cursor_u32(in);
	load->tid = cursor_u32(in);
	load->vma = cursor_u64(in);
	load->address = cursor_u64(in);
	load->size = cursor_u64(in);
	load->index = cursor_u64(in);
	load->name = cursor_string(in);
	load->code = (struct span){0};
	if (in->overran)
		return "a code load ends before its name does";
	if (load->size > UINT64_MAX - load->address)
		return "a code load runs past the end of memory";
	if (!cursor_left(in))
		return NULL;
	skip_leading_padding(in, load->size);
	load->code = cursor_bytes(in, load->size);
	return in->overran ? "a code load holds less code than it claims" : NULL;
}

static const char *read_move(struct cursor *in, struct jit_move *move)
{
	move->pid = cursor_u32(in);
	move->tid = cursor_u32(in);
	move->vma = cursor_u64(in);
	move->old_address = cursor_u64(in);
	move->new_address = cursor_u64(in);
	move->size = cursor_u64(in);
	move->index = cursor_u64(in);
	move->patch = (struct span){0};
	if (in->overran)
		return "a code move is too short";
	if (move->old_address != move->new_address || cursor_u32(in) != JITDUMP_PATCH_MAGIC)
		return NULL;
	move->patch_offset = cursor_u32(in);
	move->patch = cursor_bytes(in, cursor_u32(in));
	return in->overran ? "a patch holds fewer bytes than it claims" : NULL;
}

static const char *read_debug(struct cursor *in, struct jit_debug *debug)
{
	debug->address = cursor_u64(in);
	debug->entry_count = cursor_u64(in);
	debug->entries = cursor_bytes(in, cursor_left(in));
	if (in->overran ||
	    debug->entry_count > debug->entries.size / (sizeof(struct jitdump_debug_entry) + 1))
		return "a debug record holds fewer entries than it claims";
	return NULL;
}

static const char *read_unwinding(struct cursor *in, struct jit_unwinding *unwinding)
{
	uint64_t size = cursor_u64(in);

	unwinding->header_size = cursor_u64(in);
	unwinding->mapped_size = cursor_u64(in);
	unwinding->data = cursor_bytes(in, size);
	if (in->overran)
		return "an unwinding record holds less data than it claims";
	return unwinding->header_size > size ? "an unwinding record's header exceeds its data"
					     : NULL;
}

static const char *read_fields(struct cursor *in, struct jit_record *record)
{
	switch (record->id) {
	case JITDUMP_CODE_LOAD:
		return read_load(in, &record->load);
	case JITDUMP_CODE_MOVE:
		return read_move(in, &record->move);
	case JITDUMP_DEBUG_INFO:
		return read_debug(in, &record->debug);
	case JITDUMP_UNWINDING_INFO:
		return read_unwinding(in, &record->unwinding);
	default:
		return NULL;
	}
}

enum jit_read jit_reader_next(struct jit_reader *reader, struct jit_record *record)
{
	const size_t header_size = sizeof(struct jitdump_record_header);
	struct cursor *in = &reader->in;

	if (!cursor_left(in))
		return JIT_READ_END;
	record->offset = in->offset;
	record->id = cursor_u32(in);
	record->size = cursor_u32(in);
	record->time = cursor_u64(in);
	bool is_framed = in->overran || record->size >= header_size;
	bool is_known = record->id <= JITDUMP_UNWINDING_INFO;
	struct span body = cursor_bytes(in, is_framed ? record->size - header_size : UINT64_MAX);

	if (in->overran) {
		record->fault = is_framed && is_known ? "the dump is cut off inside a record"
						      : "the dump ends in bytes that are no record";
		return JIT_READ_BROKEN;
	}
	struct cursor fields = cursor_over(body, in->swap);

	record->fault = read_fields(&fields, record);
	return record->fault ? JIT_READ_MALFORMED : JIT_READ_RECORD;
}

enum jit_read jit_reader_at(const struct jit_reader *reader, size_t offset,
			    struct jit_record *record)
{
	struct jit_reader again = {.in = cursor_over(reader->in.bytes, reader->in.swap)};

	cursor_bytes(&again.in, offset);
	return jit_reader_next(&again, record);
}

bool jit_header_is_first(const struct jit_unwinding *unwinding, bool swap)
{
	const uint8_t header_version = 1;
	struct cursor in = cursor_over(unwinding->data, swap);
	bool starts_with_cie = cursor_u32(&in) < unwinding->data.size && !cursor_u32(&in);

	return unwinding->header_size >= JIT_HEADER_POINTER_OFFSET + 4 &&
	       unwinding->data.data[0] == header_version && !starts_with_cie;
}
