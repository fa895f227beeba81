/* The input is an ELF file, as the agent for GDB's JIT interface finds it in memory. */
#include "agent/gdb/elf_symbols.h"
#include "tests/fuzz/harness.h"

void fuzz(struct span input)
{
	struct elf_symbols symbols;

	if (!elf_symbols_init(&symbols, input.data, input.size))
		return;
	const ElfW(Shdr) *section = elf_section_named(&symbols, ".eh_frame");

	assert(!section || (size_t)(section - symbols.sections) < symbols.section_count);
	for (size_t i = 0; i < symbols.count; i++)
		assert(strlen(elf_symbol_name(&symbols, &symbols.items[i])) < input.size);
}
