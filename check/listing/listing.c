#include "check/listing/listing.h"

#include <inttypes.h>

#include "base/text.h"
#include "session/dump/records/debug_entries.h"

static void add_header(const struct lone_dump *lone, struct buffer *out)
{
	const struct jitdump_file_header *header = &lone->reader.header;
	const struct arch *arch = arch_for_machine(header->elf_mach);

	buffer_printf(out,
		      "%8d HEADER version=%" PRIu32 " size=%" PRIu32 " machine=%" PRIu32
		      " (%s) pid=%" PRIu32 " time=%" PRIu64 " flags=0x%" PRIx64 " %s-endian\n",
		      0, header->version, header->total_size, header->elf_mach,
		      arch ? arch->name : "unknown", header->pid, header->timestamp, header->flags,
		      lone->target.swap != HOST_IS_BIG_ENDIAN ? "big" : "little");
}

static void add_inlines(const struct genelf_function *function, struct buffer *out)
{
	for (size_t i = 0; i < function->inline_count; i++) {
		const struct genelf_inline *call = &function->inlines[i];

		buffer_printf(out, "           inlined %zu in %" PRId32 ":", i + 1,
			      call->parent + 1);
		for (size_t j = 0; j < call->range_count; j++)
			buffer_printf(out, " +0x%" PRIx32 "..+0x%" PRIx32, call->ranges[j].start,
				      call->ranges[j].end);
		buffer_text(out, " ");
		text_escape(out, call->name);
		buffer_text(out, ", called at ");
		text_escape(out, call->call_file);
		buffer_printf(out, ":%" PRIu32, call->call_line);
		if (call->call_column)
			buffer_printf(out, ":%" PRIu32, call->call_column);
		buffer_text(out, "\n");
	}
}

static void add_kind(const struct jit_function *function, struct buffer *out)
{
	static const char *const tiers[] = {NULL,     "interpreter", "baseline",
					    "middle", "optimised",   "stub"};
	struct genelf_kind kind = jit_function_kind(function);

	if (kind.is_part) {
		buffer_printf(out, "           part of index %" PRIu64 "\n",
			      jit_function_part_of(function));
	} else if (kind.tier) {
		buffer_printf(out, "           tier %s%s", tiers[kind.tier],
			      kind.tier_name ? ": " : "");
		text_escape(out, kind.tier_name ? kind.tier_name : "");
		buffer_text(out, "\n");
	}
}

static void add_move(const struct jit_move *move, struct buffer *out)
{
	buffer_printf(out,
		      " pid=%" PRIu32 " tid=%" PRIu32 " index=%" PRIu64 " from=0x%" PRIx64
		      " to=0x%" PRIx64 " size=%" PRIu64 "\n",
		      move->pid, move->tid, move->index, move->old_address, move->new_address,
		      move->size);
	if (!move->patch.size)
		return;
	buffer_printf(out, "           patch at +0x%" PRIx32 ":", move->patch_offset);
	for (size_t i = 0; i < move->patch.size; i++)
		buffer_printf(out, " %02x", move->patch.data[i]);
	buffer_text(out, "\n");
}

static void add_load(const struct jit_load *load, struct jit_function *function, struct buffer *out)
{
	buffer_printf(out,
		      " pid=%" PRIu32 " tid=%" PRIu32 " index=%" PRIu64 " address=0x%" PRIx64
		      " size=%" PRIu64 " name=",
		      load->pid, load->tid, load->index, load->address, load->size);
	text_escape(out, load->name);
	buffer_text(out, "\n");
	if (!function)
		return;
	add_kind(function, out);
	add_inlines(jit_function_describe(function), out);
}

void listing_add_line(int64_t offset, const char *file, uint32_t line, uint32_t column,
		      struct buffer *out)
{
	buffer_text(out, "           ");
	listing_add_offset(offset, out);
	buffer_text(out, " ");
	text_escape(out, file);
	buffer_printf(out, ":%" PRIu32 ":%" PRIu32 "\n", line, column);
}

static void add_lines(const struct lone_dump *lone, const struct jit_debug *debug,
		      const struct jit_function *function, struct buffer *out)
{
	AUTO(arena_deinit) struct arena arena = {0};
	AUTO_FREE struct jit_entry *entries = allocate(debug->entry_count, sizeof(*entries));
	struct jit_entry_owner owner = {function ? function->name : "",
					function ? function->code.size : UINT32_MAX, &arena};
	size_t count = jit_read_entries(debug, lone->target.swap, &owner, entries);

	buffer_printf(out, " address=0x%" PRIx64 " entries=%" PRIu64 "\n", debug->address,
		      debug->entry_count);
	for (size_t i = 0; i < count; i++)
		listing_add_line(entries[i].offset, entries[i].file, entries[i].line,
				 entries[i].column, out);
	if (count < debug->entry_count)
		buffer_text(out, "           malformed: the record ends inside an entry\n");
}

static void add_unwinding(const struct lone_dump *lone, const struct jit_unwinding *unwinding,
			  const struct jit_function *function, struct buffer *out)
{
	struct eh_section section = lone_dump_eh_frame(lone, unwinding, function);

	buffer_printf(out, " size=%zu header_size=%" PRIu64 " mapped_size=%" PRIu64 "\n",
		      unwinding->data.size, unwinding->header_size, unwinding->mapped_size);
	if (section.bytes.size)
		listing_add_cfi(&section, section.text_base, out);
	else
		buffer_text(out, "           no FDE: follow the frame pointer\n");
}

static void add_record(const struct lone_dump *lone, const struct jit_record *record,
		       struct buffer *out)
{
	static const char *const names[] = {"CODE_LOAD", "CODE_MOVE", "DEBUG_INFO", "CODE_CLOSE",
					    "UNWINDING_INFO"};
	struct jit_function *function = lone_dump_owner(lone, record);

	buffer_printf(out, "%8zu %s time=%" PRIu64, record->offset,
		      record->id < COUNT_OF(names) ? names[record->id] : "UNKNOWN", record->time);
	if (record->fault)
		buffer_printf(out, " malformed: %s\n", record->fault);
	else if (record->id == JITDUMP_CODE_LOAD)
		add_load(&record->load, function, out);
	else if (record->id == JITDUMP_CODE_MOVE)
		add_move(&record->move, out);
	else if (record->id == JITDUMP_DEBUG_INFO)
		add_lines(lone, &record->debug, function, out);
	else if (record->id == JITDUMP_UNWINDING_INFO)
		add_unwinding(lone, &record->unwinding, function, out);
	else if (record->id == JITDUMP_CODE_CLOSE)
		buffer_text(out, "\n");
	else
		buffer_printf(out, " id=%" PRIu32 " size=%" PRIu32 "\n", record->id, record->size);
}

struct error *listing_print(struct lone_dump *lone, struct output *out)
{
	struct jit_reader reader = lone->reader;
	struct jit_record record;
	enum jit_read outcome;

	if (lone->header_fault)
		return error_create("%s", lone->header_fault->message);
	add_header(lone, &out->text);
	while ((outcome = jit_reader_next(&reader, &record)) < JIT_READ_BROKEN) {
		add_record(lone, &record, &out->text);
		struct error *err = output_flush_if_full(out);

		if (err)
			return err;
	}
	if (outcome == JIT_READ_BROKEN)
		return error_create("%s: %s at offset %zu; jitperf check says what to do",
				    lone->path, record.fault, record.offset);
	return listing_print_interpreters(lone, out);
}
