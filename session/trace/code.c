#include "session/trace/code.h"

#include "session/catalog.h"
#include "session/image/cfi.h"
#include "session/image/elf_file.h"
#include "session/image/search.h"
#include "session/trace/step.h"

void traced_code_deinit(struct traced_code *code)
{
	elf_file_destroy(code->kcore);
}

static size_t copy_from(struct span bytes, uint64_t offset, uint8_t *out, size_t size)
{
	if (offset >= bytes.size)
		return 0;
	size = min_u64(size, bytes.size - offset);
	memcpy(out, bytes.data + offset, size);
	return size;
}

static size_t read_kcore(struct traced_code *code, uint64_t address, uint8_t *out, size_t size)
{
	uint64_t start = 0;

	if (!code->kcore_tried) {
		AUTO_FREE char *path = if_present(format_string("%s/" KCORE_PATH, code->recording));
		struct error *err = path ? elf_file_open(path, &code->kcore) : NULL;

		if (err)
			observer_warn_error(code->observer,
					    error_wrap(err, "%s; copy the whole directory again",
						       err->message));
		code->kcore_tried = true;
	}
	if (!code->kcore)
		return 0;
	struct span segment = elf_segment_at(code->kcore, address, 1, &start);

	return copy_from(segment, address - start, out, size);
}

static size_t read_mapping(const struct mapping *mapping, uint64_t address, uint8_t *out,
			   size_t size)
{
	uint64_t elf_address;

	if (!mapping || mapping->kind == MAPPING_MEMORY)
		return 0;
	if (mapping->code) {
		struct span bytes = mapping->code->function->code;

		/* Zeros stand for code that a dump or a text map does not hold. */
		return is_zeros(bytes) ? 0 : copy_from(bytes, address - mapping->start, out, size);
	}
	if (!image_address(mapping->image, mapping_position(mapping, address), &elf_address))
		return 0;
	while (size && !image_read(mapping->image, elf_address, out, size))
		size--; /* the segment ends here */
	return size;
}

size_t traced_code_read(struct traced_code *code, struct process *process, uint64_t address,
			uint8_t *out, size_t size)
{
	if (cpumode_of_address(address) == PERF_RECORD_MISC_KERNEL) {
		size_t copied = read_kcore(code, address, out, size);

		if (copied)
			return copied;
		process = space_kernel(process->space);
	}
	return read_mapping(process_mapping_at(process, address), address, out, size);
}
