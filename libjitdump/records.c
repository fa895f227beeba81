#include "libjitdump/records.h"

#include <inttypes.h>
#include <stdio.h>

/* Fills in the size of the record that began at `start`. Both files keep it in the same place. */
static void end_record(struct jd_buffer *out, size_t start, size_t still_to_come)
{
	jd_patch_u32(out, start + offsetof(struct jitdump_record_header, total_size),
		     out->size - start + still_to_come);
}

static void put_debug_record(struct jd_buffer *out, const struct jitdump_code *code, uint64_t time)
{
	struct jitdump_debug_record record = {
		.header = {.id = JITDUMP_DEBUG_INFO, .timestamp = time},
		.code_addr = (uintptr_t)code->start,
		.nr_entry = code->line_count + 1,
	};
	struct jitdump_debug_entry entry = {0};
	size_t start = out->size, file_size = 0;
	const char *file = NULL;

	jd_put(out, &record, sizeof(record));
	for (size_t i = 0; i < code->line_count; i++) {
		const struct jitdump_line *line = &code->lines[i];

		if (line->file && line->file != file) {
			file = line->file;
			file_size = strlen(file) + 1;
		}
		entry = (struct jitdump_debug_entry){record.code_addr + line->offset, line->line,
						     line->column};
		jd_put(out, &entry, sizeof(entry));
		jd_put(out, file, file_size);
	}
	/* perf ends the line table at the last entry, and would lose that entry's code. */
	entry.addr = record.code_addr + code->length;
	jd_put(out, &entry, sizeof(entry));
	jd_put(out, file, file_size);
	end_record(out, start, 0);
}

static void put_unwinding_record(struct jd_buffer *out, const struct jitdump_code *code,
				 struct jd_fdes fdes, uint64_t time)
{
	struct jitdump_unwinding_record record = {
		.header = {.id = JITDUMP_UNWINDING_INFO, .timestamp = time},
	};
	size_t start = out->size;

	jd_put(out, &record, sizeof(record));
	record.eh_frame_hdr_size =
		fdes.count ? jd_put_tables(out, fdes, code->length) : jd_put_empty_table(out);
	record.header.total_size = out->size - start;
	record.unwinding_size = out->size - start - sizeof(record);
	/* perf maps this much after the code, over any function that lies there. */
	if (fdes.count && code->reserved >= jd_room_for_tables(code->length, record.unwinding_size))
		record.mapped_size = record.unwinding_size;
	jd_patch(out, start, &record, sizeof(record));
}

void jd_put_function(struct jd_buffer *out, const struct jitdump_code *code, struct jd_fdes fdes,
		     struct jd_stamp stamp)
{
	struct jitdump_load_record load = {
		.header = {.id = JITDUMP_CODE_LOAD, .timestamp = stamp.time},
		.pid = stamp.pid,
		.tid = stamp.tid,
		.vma = (uintptr_t)code->start,
		.code_addr = (uintptr_t)code->start,
		.code_size = code->length,
		.code_index = stamp.index,
	};

	if (code->line_count)
		put_debug_record(out, code, stamp.time);
	if (fdes.count || code->flags & JITDUMP_CODE_FRAME_POINTER)
		put_unwinding_record(out, code, fdes, stamp.time);
	size_t start = out->size;
	jd_put(out, &load, sizeof(load));
	jd_put_string(out, code->name);
	end_record(out, start, code->length);
}

void jd_put_move(struct jd_buffer *out, uintptr_t from, uintptr_t to, size_t length,
		 struct jd_stamp stamp)
{
	struct jitdump_move_record move = {
		.header = {JITDUMP_CODE_MOVE, sizeof(move), stamp.time},
		.pid = stamp.pid,
		.tid = stamp.tid,
		.vma = to,
		.old_code_addr = from,
		.new_code_addr = to,
		.code_size = length,
		.code_index = stamp.index,
	};

	jd_put(out, &move, sizeof(move));
}

void jd_put_inlined_calls(struct jd_buffer *out, const struct jitdump_code *code, uint64_t index)
{
	struct jitdump_inlines_record record = {
		.id = JITDUMP_INLINES_CALLS,
		.code_index = index,
		.call_count = code->inlined_call_count,
	};
	size_t start = out->size;

	_Static_assert(sizeof(struct jitdump_range) == sizeof(struct jitdump_inlines_range),
		       "ranges are copied as they are");
	jd_put(out, &record, sizeof(record));
	for (size_t i = 0; i < code->inlined_call_count; i++) {
		const struct jitdump_inlined_call *call = &code->inlined_calls[i];
		struct jitdump_inlines_call head = {call->parent, call->call_line,
						    call->range_count};

		jd_put(out, &head, sizeof(head));
		jd_put(out, call->ranges, call->range_count * sizeof(*call->ranges));
		jd_put_string(out, call->name);
		jd_put_string(out, call->call_file ? call->call_file : "");
	}
	end_record(out, start, 0);
}

void jd_put_map_line(struct jd_buffer *out, uintptr_t start, size_t length, const char *name)
{
	char numbers[2 * sizeof("ffffffffffffffff") + 1];

	jd_put(out, numbers,
	       snprintf(numbers, sizeof(numbers), "%" PRIxPTR " %zx ", start, length));
	for (; *name; name++)
		jd_put_u8(out, *name == '\n' ? ' ' : *name);
	jd_put_u8(out, '\n');
}
