#include "record/code/code_dump.h"

#include "cfi/eh_frame/normal_form.h"
#include "cfi/tables.h"
#include "jitdump_format.h"
#include "os/clock.h"
#include "session/dump/dump.h"
#include "session/image/common/demangle.h"
#include "session/search/dump_names.h"

void code_dump_deinit(struct code_dump *dump)
{
	buffer_deinit(&dump->waiting);
}

static void add_header(struct code_dump *dump)
{
	struct jitdump_file_header header = {.magic = JITDUMP_MAGIC,
					     .version = JITDUMP_FORMAT_VERSION,
					     .total_size = sizeof(header),
					     .elf_mach = dump->target.arch->elf_machine,
					     .pid = dump->pid,
					     .timestamp = dump->born};

	buffer_bytes(&dump->waiting, &header, sizeof(header));
}

static void add_frame_rule(struct code_dump *dump, uint32_t size, uint64_t time)
{
	AUTO(buffer_deinit) struct buffer tables = {0};

	if (dump->frame)
		fixed_frame_tables(dump->target, dump->frame, size, &tables);
	else
		frame_pointer_tables(dump->target, size, &tables);
	struct eh_frame_shape shape = eh_frame_measure(buffer_span(&tables), false);
	struct jitdump_unwinding_record record = {
		{JITDUMP_UNWINDING_INFO, sizeof(record) + tables.size, time},
		.unwinding_size = tables.size,
		.eh_frame_hdr_size = shape.header_size};

	buffer_bytes(&dump->waiting, &record, sizeof(record));
	eh_frame_place(buffer_span(&tables), &shape, JITDUMP_TABLES_OFFSET(size), &dump->waiting);
}

/* Allocated. A name with the mark could not be demangled any more. */
static char *name_of(const struct code_load *load)
{
	AUTO_FREE char *plain = load->is_ambiguous ? demangle(load->name) : NULL;

	return format_string("%s%s", plain ? plain : load->name,
			     load->is_ambiguous ? JIT_AMBIGUOUS_MARK : "");
}

uint64_t code_dump_add(struct code_dump *dump, const struct code_load *load)
{
	AUTO_FREE char *name = name_of(load);
	uint64_t time = max_u64(load->time, dump->born);
	struct jitdump_load_record record = {
		{JITDUMP_CODE_LOAD, sizeof(record) + strlen(name) + 1 + load->code.size, time},
		.pid = dump->pid,
		.tid = dump->pid,
		.vma = load->address,
		.code_addr = load->address,
		.code_size = load->size,
		.code_index = ++dump->count};

	if (dump->count == 1)
		add_header(dump);
	if (load->is_inside_frame && derive_supports(dump->target.arch))
		add_frame_rule(dump, load->size, time);
	buffer_bytes(&dump->waiting, &record, sizeof(record));
	buffer_string(&dump->waiting, name);
	buffer_bytes(&dump->waiting, load->code.data, load->code.size);
	return dump->count;
}

void code_dump_patch(struct code_dump *dump, uint64_t index, const struct code_load *load,
		     const uint8_t *before)
{
	size_t start = 0, end = load->code.size;

	while (start < end && load->code.data[start] == before[start])
		start++;
	while (start < end && load->code.data[end - 1] == before[end - 1])
		end--;
	struct jitdump_patch_trailer trailer = {JITDUMP_PATCH_MAGIC, start, end - start};
	struct jitdump_move_record record = {
		{JITDUMP_CODE_MOVE, sizeof(record) + sizeof(trailer) + trailer.length, load->time},
		.pid = dump->pid,
		.tid = dump->pid,
		.vma = load->address,
		.old_code_addr = load->address,
		.new_code_addr = load->address,
		.code_size = load->size,
		.code_index = index};

	buffer_bytes(&dump->waiting, &record, sizeof(record));
	buffer_bytes(&dump->waiting, &trailer, sizeof(trailer));
	buffer_bytes(&dump->waiting, load->code.data + start, trailer.length);
}

void code_dump_flush(struct code_dump *dump, struct attachment_writer *out)
{
	if (!dump->waiting.size)
		return;
	AUTO_FREE char *name = attached_code_name(dump->pid, dump->born);

	attachment_append(out, name, buffer_span(&dump->waiting), clock_now(CLOCK_MONOTONIC));
	dump->waiting.size = 0;
}
