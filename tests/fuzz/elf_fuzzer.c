/* The input is an ELF file. It goes to the views, to the recorder, to set-up and to the agents. */
#include "agent/gdb/elf_symbols.h"
#include "agent/v8/vm_events/local_symbols.c" /* NOLINT(bugprone-suspicious-include) */
#include "os/folder.h"
#include "record/binaries/copy.h"
#include "record/binaries/from_memory.h"
#include "runtimes/setup/executable.h"
#include "session/image/code.h"
#include "session/image/load/identity.h"
#include "tests/fuzz/harness.h"

#define NAME "f.so"
/* The seeds have their code here. */
#define FIRST_POSITION 0x200
#define LAST_POSITION 0x400
#define STEP 24
#define BASE 0x1000
#define LARGEST_SEGMENT (1 << 16)

static void look_up(struct image *image, uint64_t position)
{
	struct eh_tables tables = image_load_cfi(image);
	const struct source_location *sources;
	struct symbol symbol;
	struct cfi_row row;
	uint64_t address;

	if (image_symbol(image, position, &symbol)) {
		assert(symbol.name && position - symbol.start <= symbol.size);
		function_rule_at(image_load_derived_rules(image, &symbol), position - symbol.start);
	}
	image_sources(image, position, &sources);
	image_cold_part_owner(image, position, &(size_t){0}, &symbol);
	if (!image_address(image, position, &address))
		return;
	image_referent(image, address, &symbol);
	if (!cfi_find_row(&tables, address, &row))
		free(image_libdw_frame(image, position));
}

static void read_as_image(unsigned elf_machine)
{
	struct image_machine machine = {.target.arch = arch_for_machine(elf_machine)};
	struct image_store *store = image_store_create(&machine, &fuzz_observer);

	image_store_set_search(store, &(struct image_search){.symfs = "."});
	struct image *image = image_for_file(store, "/" NAME, NULL);
	const struct elf_file *file = image_load_code(image).file;

	if (file) {
		fingerprint_in_notes(file->elf);
		fingerprint_of_names(file->elf);
		image_function_named(image, "f", FIRST_POSITION, &(struct symbol){0});
	}
	for (uint64_t position = FIRST_POSITION; file && position < LAST_POSITION; position += STEP)
		look_up(image, position);
	image_store_destroy(store);
}

static void plan_copy(void)
{
	AUTO(binary_copy_deinit) struct binary_copy copy = {.fd = -1, .needs_no_dwarf = true};

	binary_copy_hold(&copy, open(NAME, O_RDONLY | O_CLOEXEC));
	binary_copy_expect(&copy, LAST_POSITION);
	binary_copy_touch(&copy, FIRST_POSITION, 1);
	binary_copy_plan(&copy, false);
}

/* A process may have loaded 256 MiB. Such a copy would only take time. */
static bool claims_large_segment(struct span input, ElfW(Ehdr) header)
{
	ElfW(Phdr) segment;

	for (size_t i = 0, at = header.e_phoff; i < header.e_phnum; i++, at += sizeof(segment)) {
		if (at > input.size || input.size - at < sizeof(segment))
			return true;
		memcpy(&segment, input.data + at, sizeof(segment));
		if (segment.p_type == PT_LOAD &&
		    (segment.p_offset | segment.p_filesz) > LARGEST_SEGMENT)
			return true;
	}
	return false;
}

static void rebuild_from_memory(struct span input)
{
	static const char maps[] = "1000-9000 r-xp 0 0:1 1 /" NAME;
	AUTO(buffer_deinit) struct buffer memory = {0};

	buffer_fill(&memory, 0, BASE);
	buffer_bytes(&memory, input.data, input.size);
	fuzz_write_file("mem", buffer_span(&memory));
	fuzz_write_file("maps", (struct span){(const uint8_t *)maps, strlen(maps)});
	int fd = binary_from_memory(&(struct mmap_record){.pid = FUZZ_PID, .start = BASE});

	fd_deinit(&fd);
}

static void read_as_v8_agent(void)
{
	static ElfW(Sym) chunk[CHUNK_SIZE / sizeof(ElfW(Sym))];
	struct object object = {open(NAME, O_RDONLY | O_CLOEXEC), .segments = {(uint8_t *)"", 0},
				.chunk = chunk};

	find_in_file(&object, "_DYN", &(struct local_data){0});
	close(object.fd);
}

static void read_as_gdb_agent(struct span input)
{
	struct elf_symbols symbols;

	if (!elf_symbols_init(&symbols, input.data, input.size))
		return;
	const ElfW(Shdr) *section = elf_section_named(&symbols, ".eh_frame");

	assert(!section || (size_t)(section - symbols.sections) < symbols.section_count);
	for (size_t i = 0; i < symbols.count; i++)
		assert(strlen(elf_symbol_name(&symbols, &symbols.items[i])) < input.size);
}

void fuzz(struct span input)
{
	ElfW(Ehdr) header = {0};

	memcpy(&header, input.data, min_u64(input.size, sizeof(header)));
	fuzz_write_file(NAME, input);
	read_as_gdb_agent(input);
	read_as_v8_agent();
	executable_read(NAME);
	read_as_image(header.e_machine == EM_AARCH64 ? EM_AARCH64 : EM_X86_64);
	plan_copy();
	if (!claims_large_segment(input, header))
		rebuild_from_memory(input);
}
