#include "session/intel_pt/code_cache.h"

#include "session/catalog/catalog.h"
#include "session/image/code.h"
#include "session/image/elf/elf_file.h"
#include "session/intel_pt/decode/x86.h"
#include "session/search/paths.h"

#define MAX_BLOCK_LENGTH 64

struct block {
	uint64_t checked; /* the process's `latest_change` when the block was last checked */
	unsigned bits, count;
	struct intel_pt_insn instructions[];
};

void code_cache_deinit(struct code_cache *code)
{
	elf_file_destroy(code->kcore);
	table_deinit(&code->blocks);
	arena_deinit(&code->arena);
}

static size_t copy_from(struct span bytes, uint64_t offset, uint8_t *out, size_t size)
{
	if (offset >= bytes.size)
		return 0;
	size = min_u64(size, bytes.size - offset);
	memcpy(out, bytes.data + offset, size);
	return size;
}

static size_t read_kcore(struct code_cache *code, uint64_t address, uint8_t *out, size_t size)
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
		struct span bytes = jit_function_code(mapping->code->function);

		/* Zeros stand for code that a dump or a text map does not hold. */
		return is_zeros(bytes) ? 0 : copy_from(bytes, address - mapping->start, out, size);
	}
	if (!image_address(mapping->image, mapping_position(mapping, address), &elf_address))
		return 0;
	while (size && !image_read(mapping->image, elf_address, out, size))
		size--; /* the segment ends here */
	return size;
}

/* Copies up to `size` bytes, and returns their number. */
static size_t read_code(struct code_cache *code, struct process *process, uint64_t address,
			uint8_t *out, size_t size)
{
	if (cpumode_of_address(address) == PERF_RECORD_MISC_KERNEL) {
		size_t copied = read_kcore(code, address, out, size);

		if (copied)
			return copied;
	}
	return read_mapping(process_mapping_at(process, address), address, out, size);
}

static struct block *decode_block(struct code_cache *code, struct process *process,
				  uint64_t address, unsigned bits)
{
	struct intel_pt_insn found[MAX_BLOCK_LENGTH];
	unsigned count = 0;

	do {
		uint8_t bytes[MAX_INSTRUCTION_SIZE];
		size_t size = read_code(code, process, address, bytes, sizeof(bytes));

		if (!size || !x86_decode((struct span){bytes, size}, address, bits, &found[count]))
			break;
		address += found[count].size;
	} while (!found[count++].flags && count < MAX_BLOCK_LENGTH);
	if (!count)
		return NULL;
	struct block *block = arena_allocate(&code->arena, sizeof(*block) + count * sizeof(*found));

	*block = (struct block){.bits = bits, .count = count};
	for (unsigned i = 0; i < count; i++) {
		block->instructions[i] = found[i];
		block->instructions[i].after = count - 1 - i;
	}
	return block;
}

static bool is_unchanged(struct code_cache *code, struct process *process,
			 const struct block *block)
{
	for (unsigned i = 0; i < block->count; i++) {
		const struct intel_pt_insn *old = &block->instructions[i];
		uint8_t bytes[MAX_INSTRUCTION_SIZE];

		if (read_code(code, process, old->ip, bytes, old->size) != old->size ||
		    memcmp(bytes, old->bytes, old->size) != 0)
			return false;
	}
	return true;
}

const struct intel_pt_insn *code_cache_block(struct code_cache *code, struct process *process,
					     uint64_t address, unsigned bits)
{
	if (cpumode_of_address(address) == PERF_RECORD_MISC_KERNEL)
		process = space_kernel(process->space);
	struct block *block = table_get(&code->blocks, (uintptr_t)process, address);

	if (!block || block->bits != bits ||
	    (block->checked != process->latest_change && !is_unchanged(code, process, block))) {
		block = decode_block(code, process, address, bits);
		if (!block)
			return NULL;
		table_put(&code->blocks, (uintptr_t)process, address, block);
	}
	block->checked = process->latest_change;
	return block->instructions;
}
