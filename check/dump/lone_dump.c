#include "check/dump/lone_dump.h"

#include <fnmatch.h>
#include <stdio.h>

#include "jitdump_format.h"
#include "session/archive/unpack.h"

/* Keeps only warnings about the side file. The checks find the dump's own damage from its records.
 */
static void note_side_file_fault(void *context, const char *message)
{
	struct lone_dump *lone = context;
	size_t length = strlen(lone->path);

	if (!lone->side_file_fault &&
	    (strncmp(message, lone->path, length) != 0 || message[length] != ':'))
		lone->side_file_fault = format_string("%s", message);
}

static void find_owners(struct lone_dump *lone)
{
	size_t count;
	struct jit_function *functions = jit_dump_functions(lone->dump, &count);

	for (struct jit_function *function = functions; count--; function++) {
		size_t offsets[] = {function->record_offset, function->debug_offset,
				    function->unwinding_offset};

		for (size_t i = 0; i < COUNT_OF(offsets); i++) {
			if (offsets[i] && !table_get(&lone->owners, offsets[i], 0))
				table_put(&lone->owners, offsets[i], 0, function);
		}
	}
}

struct error *lone_dump_init(struct lone_dump *lone, const char *path)
{
	*lone = (struct lone_dump){.path = path,
				   .observer = {.warning = note_side_file_fault, .context = lone}};
	struct error *err = mapped_file_init(&lone->file, path);

	if (err)
		return error_wrap(err, "%s; name a jit-PID.dump file", err->message);
	lone->header_fault = jit_reader_init(&lone->reader, lone->file.bytes, path);
	if (lone->header_fault)
		return NULL;
	const struct arch *arch = arch_for_machine(lone->reader.header.elf_mach);

	lone->target = (struct target){arch ? arch : arch_of_host(), lone->reader.in.swap};
	if (!lone->target.arch)
		return error_create(
			"%s: its architecture is not supported; check it with perf inject", path);
	err = jit_dump_create(path, lone->target, &lone->observer, &lone->dump);
	if (err)
		return err;
	jit_dump_link_parts(lone->dump, 0);
	find_owners(lone);
	return NULL;
}

void lone_dump_deinit(struct lone_dump *lone)
{
	jit_dump_destroy(lone->dump);
	table_deinit(&lone->owners);
	error_destroy(lone->header_fault);
	mapped_file_deinit(&lone->file);
	free(lone->side_file_fault);
}

struct jit_function *lone_dump_owner(const struct lone_dump *lone, const struct jit_record *record)
{
	return table_get(&lone->owners, record->offset, 0);
}

struct eh_section lone_dump_eh_frame(const struct lone_dump *lone,
				     const struct jit_unwinding *unwinding,
				     const struct jit_function *function)
{
	uint64_t code = function ? function->load_address : 0;
	struct eh_section section = {
		.bytes = {unwinding->data.data, unwinding->data.size - unwinding->header_size},
		.target = lone->target,
		.address = code + JITDUMP_TABLES_OFFSET(function ? function->code.size : 0),
		.text_base = code,
	};

	section.data_base = section.address + section.bytes.size;
	if (jit_header_is_first(unwinding, lone->target.swap))
		section.bytes.data += unwinding->header_size;
	if (function && jit_unwinding_is_shared(lone->dump, unwinding))
		section.address = jit_shared_address(function, unwinding);
	return section;
}

bool is_meant_as_recording(const char *path)
{
	struct stat status;
	char magic[8] = {0};
	uint32_t word;

	if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)) ||
	    is_archive(path))
		return true;
	FILE *file = fopen(path, "re");

	if (file) {
		if (!fread(magic, 1, sizeof(magic), file))
			magic[0] = 0;
		fclose(file);
	}
	memcpy(&word, magic, sizeof(word));
	if (word == JITDUMP_MAGIC || word == __builtin_bswap32(JITDUMP_MAGIC))
		return false;
	return !memcmp(magic, "PERF", 4) || !memcmp(magic + 4, "FREP", 4) || is_archive(path) ||
	       !fnmatch("*.data*", path_base(path), 0);
}
