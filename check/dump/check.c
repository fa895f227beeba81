/* Checks a dump's header, and the order of its records. */
#include "check/dump/check.h"

#include <inttypes.h>
#include <stddef.h>

#include "perfdata/format/recording.h"

#define HEADER_FIELD(name) offsetof(struct jitdump_file_header, name)
/* A larger time is from the wall clock: as uptime it would be over thirty years. */
#define WALL_CLOCK_TIMES UINT64_C(1000000000000000000)

struct walk {
	struct lone_dump *lone;
	struct findings *findings;
	struct table loads; /* by code_index */
	uint64_t time;
	size_t last_debug, last_load; /* offsets */
	bool closed, clock_reported;
};

static void check_name(const char *path, struct findings *findings)
{
	const char *name = path_base(path);

	/* A dump that was given quite another name is taken for a copy. */
	if (strncmp(name, JITDUMP_FILE_PREFIX, strlen(JITDUMP_FILE_PREFIX)) != 0)
		return;
	const char *number = name + strlen(JITDUMP_FILE_PREFIX);
	size_t digits = strspn(number, "0123456789");

	if (!digits || strcmp(number + digits, JITDUMP_FILE_SUFFIX) != 0)
		found(findings, RULE_DUMP_NAME, 0, "the file is named %s", name);
}

static void check_header(const struct lone_dump *lone, struct findings *findings)
{
	const struct jitdump_file_header *header = &lone->reader.header;
	struct span bytes = lone->file.bytes;

	if (has_recording_magic(bytes)) {
		found(findings, RULE_MAGIC, 0,
		      "this is a perf recording; name the jit-PID.dump instead");
		return;
	}
	if (bytes.size >= sizeof(header->magic) && header->magic != JITDUMP_MAGIC) {
		found(findings, RULE_MAGIC, 0, "it begins with 0x%08" PRIX32, header->magic);
		return;
	}
	if (bytes.size < sizeof(*header)) {
		found(findings, RULE_CUT_OFF, bytes.size,
		      bytes.size ? "the file ends inside its header" : "the file is empty");
		return;
	}
	if (header->version != JITDUMP_FORMAT_VERSION)
		found(findings, RULE_VERSION, HEADER_FIELD(version), "it is %" PRIu32,
		      header->version);
	if (header->total_size < sizeof(*header) || header->total_size > bytes.size)
		found(findings, RULE_HEADER_SIZE, HEADER_FIELD(total_size),
		      "it is %" PRIu32 ", in a file of %zu bytes", header->total_size, bytes.size);
	if (header->flags & ~(uint64_t)JITDUMP_FLAG_ARCH_TIMESTAMP)
		found(findings, RULE_FLAGS, HEADER_FIELD(flags), "the flags are 0x%" PRIx64,
		      header->flags);
	if (!header->elf_mach || header->elf_mach > UINT16_MAX)
		found(findings, RULE_MACHINE, HEADER_FIELD(elf_mach), "it is %" PRIu32,
		      header->elf_mach);
}

static void check_time(struct walk *walk, const struct jit_record *record)
{
	bool is_wall_clock =
		record->time >= WALL_CLOCK_TIMES && !jit_dump_counts_cycles(walk->lone->dump);

	if (record->id == JITDUMP_CODE_LOAD && !walk->clock_reported &&
	    (!record->time || is_wall_clock)) {
		found(walk->findings, RULE_CLOCK, record->offset, "the time is %" PRIu64 "%s",
		      record->time, is_wall_clock ? ", which is a date" : "");
		walk->clock_reported = true;
	}
	/* No reader uses the time of a close record. */
	if (record->id == JITDUMP_CODE_CLOSE)
		return;
	if (record->time < walk->time)
		found(walk->findings, RULE_TIME_ORDER, record->offset,
		      "it is %" PRIu64 " ns earlier than the record before",
		      walk->time - record->time);
	walk->time = record->time;
}

static void check_load(struct walk *walk, const struct jit_record *record,
		       struct jit_function *function)
{
	const struct jit_load *load = &record->load;
	const struct jit_function *earlier = table_get(&walk->loads, load->index, 0);
	uint64_t room = record->size - sizeof(struct jitdump_load_record) - strlen(load->name) - 1;

	if (room < load->size)
		found(walk->findings, RULE_FIELD_SIZE, record->offset,
		      "%s claims %" PRIu64 " bytes of code and holds %" PRIu64, load->name,
		      load->size, room);
	else if (room > load->size)
		found(walk->findings, RULE_PADDED_LOAD, record->offset,
		      "%s has %" PRIu64 " spare bytes", load->name, room - load->size);
	if (earlier)
		found(walk->findings, RULE_REPEATED_INDEX, record->offset,
		      "%s has code_index %" PRIu64 ", as does %s at offset %zu", load->name,
		      load->index, earlier->name, earlier->record_offset);
	if (function) {
		table_put(&walk->loads, load->index, 0, function);
		if (function->debug_offset && (function->debug_offset != walk->last_debug ||
					       function->debug_offset < walk->last_load))
			found(walk->findings, RULE_PAIRING, function->debug_offset,
			      "the load of %s comes only at offset %zu", load->name,
			      record->offset);
		jit_function_describe(function); /* reads the side file */
	}
	walk->findings->functions++;
	walk->last_load = record->offset;
}

static void check_move(struct walk *walk, const struct jit_record *record)
{
	const struct jit_move *move = &record->move;
	const struct jit_function *load = table_get(&walk->loads, move->index, 0);

	if (!load)
		found(walk->findings, RULE_UNKNOWN_MOVE, record->offset,
		      "no load so far has code_index %" PRIu64, move->index);
	else if (load->code.size != move->size)
		found(walk->findings, RULE_UNKNOWN_MOVE, record->offset,
		      "%s was loaded with %zu bytes and is moved with %" PRIu64, load->name,
		      load->code.size, move->size);
	else if (move->patch.size && move->patch_offset + move->patch.size > move->size)
		found(walk->findings, RULE_FIELD_SIZE, record->offset,
		      "a patch of %zu bytes at offset %" PRIu32 " lies outside the %" PRIu64
		      " bytes of %s",
		      move->patch.size, move->patch_offset, move->size, load->name);
}

static void check_record(struct walk *walk, const struct jit_record *record)
{
	struct jit_function *function = lone_dump_owner(walk->lone, record);
	struct findings *findings = walk->findings;

	switch (record->id) {
	case JITDUMP_CODE_LOAD:
		check_load(walk, record, function);
		break;
	case JITDUMP_CODE_MOVE:
		check_move(walk, record);
		break;
	case JITDUMP_DEBUG_INFO:
		walk->last_debug = record->offset;
		if (function)
			check_lines(walk->lone, record, function, findings);
		else if (record->debug.entry_count)
			found(findings, RULE_ORPHAN, record->offset,
			      "no load takes the lines for 0x%" PRIx64, record->debug.address);
		break;
	case JITDUMP_UNWINDING_INFO:
		check_unwinding(walk->lone, record, function, findings);
		break;
	case JITDUMP_CODE_CLOSE:
		walk->closed = true;
		break;
	default:
		found(findings, RULE_UNKNOWN_RECORD, record->offset, "its id is %" PRIu32,
		      record->id);
	}
}

static void check_end(const struct lone_dump *lone, size_t offset, struct findings *findings)
{
	size_t left = lone->file.bytes.size - offset;
	struct cursor in = cursor_slice(&lone->reader.in, offset, left);
	uint32_t id = cursor_u32(&in), size = cursor_u32(&in);

	if (in.overran)
		found(findings, RULE_CUT_OFF, offset, "the file ends %zu bytes into a record",
		      left);
	else if (id <= JITDUMP_UNWINDING_INFO && size >= sizeof(struct jitdump_record_header))
		found(findings, RULE_CUT_OFF, offset,
		      "the file ends %zu bytes into a record of %" PRIu32, left, size);
	else
		found(findings, RULE_RECORD_SIZE, offset,
		      "the id is %" PRIu32 " and total_size is %" PRIu32 ", with %zu bytes left",
		      id, size, left);
}

static void check_records(struct lone_dump *lone, struct findings *findings)
{
	struct walk walk = {.lone = lone, .findings = findings};
	struct jit_reader reader = lone->reader;
	struct jit_record record;
	enum jit_read outcome;

	while ((outcome = jit_reader_next(&reader, &record)) < JIT_READ_BROKEN) {
		findings->records++;
		if (walk.closed)
			found(findings, RULE_AFTER_CLOSE, record.offset, "a record follows it");
		walk.closed = false;
		check_time(&walk, &record);
		if (outcome == JIT_READ_MALFORMED)
			found(findings, RULE_FIELD_SIZE, record.offset, "%s", record.fault);
		else
			check_record(&walk, &record);
	}
	if (outcome == JIT_READ_BROKEN)
		check_end(lone, record.offset, findings);
	table_deinit(&walk.loads);
}

void check_dump(struct lone_dump *lone, struct findings *findings)
{
	check_name(lone->path, findings);
	check_header(lone, findings);
	if (!lone->header_fault) {
		check_records(lone, findings);
		check_overlaps(lone, findings);
		check_interpreters(lone, findings);
	}
	if (lone->side_file_fault)
		found(findings, RULE_INLINES, 0, "%s", lone->side_file_fault);
	findings_sort(findings);
}
