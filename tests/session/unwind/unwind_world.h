/* A made-up process for the unwinder's tests. Each function is an image with one FDE, which both
 * our reader and libdw read. The definitions here take the place of the session's. */
#ifndef TESTS_SESSION_UNWIND_UNWIND_WORLD_H
#define TESTS_SESSION_UNWIND_UNWIND_WORLD_H

#include <dwarf.h>
#include <gelf.h>

#include "base/cursor.h"
#include "session/image/code.h"
#include "session/space/space.h"
#include "session/unwind/unwind.h"
#include "tests/support/unit.h"

#define BYTES(...) ((struct span){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define NO_BYTES ((struct span){0})
#define SP UINT64_C(0x7ff000000000)
#define FUNCTION_SIZE 0x100
#define STACK_WORDS 160
#define MAX_FRAMES 32

/* DWARF's register numbers */
enum {
	RAX = 0,
	RBX = 3,
	RDI = 5,
	RBP = 6,
	RSP = 7,
	RIP = 16,
	X29 = 29,
	X30 = 30,
	XSP = 31
};

struct image {
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
		char names[16];
		uint8_t eh_frame[512];
	} file;
	uint8_t code[FUNCTION_SIZE];
	Elf *elf;
	Dwarf_CFI *cfi;
	unsigned lookups;
};

static struct world {
	struct target target;
	struct unwinder *unwinder;

	struct image images[8];
	struct mapping mappings[8];
	size_t count;
	bool only_libdw; /* images hide their search table, so that libdw reads their CFI */

	uint64_t registers[64], register_mask; /* by perf's numbers */
	uint64_t stack[STACK_WORDS];
	size_t stack_size, capacity;
	const struct read_stack *read_stack;

	struct unwound_frame frames[MAX_FRAMES];
	size_t depth;
	enum stack_end end;
} world;

static inline const struct mapping *world_mapping_at(uint64_t address)
{
	for (size_t i = world.count; i--;) {
		if (address >= world.mappings[i].start && address < world.mappings[i].end)
			return &world.mappings[i];
	}
	return NULL;
}

struct image_code image_load_code(struct image *image)
{
	return (struct image_code){.jit_code = {image->code, sizeof(image->code)}};
}

struct eh_tables image_load_cfi(struct image *image)
{
	/* One entry: code from address 0, and the FDE at offset 24. */
	static const struct {
		uint8_t start[4];
		uint32_t words[4];
	} header = {{1, 0x1b, 0x03, 0x3b}, {0, 1, 0, 24}};
	struct target target = {world.target.arch, false};

	image->lookups += !world.only_libdw;
	if (!image->cfi || world.only_libdw)
		return (struct eh_tables){0};
	return (struct eh_tables){
		.header = {.bytes = {(const uint8_t *)&header, sizeof(header)}, .target = target},
		.frames = {.bytes = {image->file.eh_frame, sizeof(image->file.eh_frame)},
			   .target = target},
	};
}

const struct function_rules *image_load_derived_rules(struct image *image,
						      const struct symbol *function)
{
	(void)image, (void)function;
	return NULL;
}

const struct derived_rule *function_rule_at(const struct function_rules *rules, uint64_t offset)
{
	(void)rules, (void)offset;
	return NULL;
}

Dwarf_Frame *image_libdw_frame(struct image *image, uint64_t position)
{
	Dwarf_Frame *frame;

	return image->cfi && !dwarf_cfi_addrframe(image->cfi, position, &frame) ? frame : NULL;
}

struct image *image_for_bytecode(struct image_store *store, const struct jit_bytecode *bytecode)
{
	(void)store, (void)bytecode;
	return NULL;
}

bool image_calls_from_frame(const struct image *image)
{
	(void)image;
	return false;
}

const struct jit_function *image_jit_function(const struct image *image)
{
	(void)image;
	return NULL;
}

const char *image_path(struct image *image)
{
	(void)image;
	return "/world";
}

bool image_function_named(struct image *image, const char *name, uint64_t near,
			  struct symbol *function)
{
	(void)image, (void)name, (void)near, (void)function;
	return false;
}

bool image_has_derived_cfi(const struct image *image)
{
	(void)image;
	return false;
}

bool image_mangled_symbol(struct image *image, uint64_t position, struct symbol *symbol)
{
	(void)image, (void)position, (void)symbol;
	return false;
}

bool image_symbol_bounds(struct image *image, uint64_t position, struct symbol *symbol)
{
	return image_mangled_symbol(image, position, symbol);
}

bool image_symbol(struct image *image, uint64_t position, struct symbol *symbol)
{
	return image_mangled_symbol(image, position, symbol);
}

struct image *image_in_process(struct image *image, uint32_t pid, uint64_t position)
{
	(void)pid, (void)position;
	return image;
}

const char *image_short_name(struct image *image)
{
	(void)image;
	return "";
}

const struct runtime *image_runtime(const struct image *image)
{
	(void)image;
	return NULL;
}

enum image_state image_state(struct image *image)
{
	(void)image;
	return IMAGE_USABLE;
}

bool image_is_jit(const struct image *image)
{
	(void)image;
	return false;
}

static inline void world_end(void)
{
	unwinder_destroy(world.unwinder);
	for (size_t i = 0; i < world.count; i++) {
		dwarf_cfi_end(world.images[i].cfi);
		elf_end(world.images[i].elf);
	}
	memset(&world, 0, sizeof(world));
}

static inline void set_register(unsigned number, uint64_t value)
{
	world.registers[world.target.arch->perf_register[number]] = value;
}

/* Starts afresh, with all registers recorded. The stack and all but its pointer are zero. */
static inline void world_begin(unsigned machine, bool swap)
{
	world_end();
	elf_version(EV_CURRENT);
	world.target = (struct target){arch_for_machine(machine), swap};
	world.register_mask = machine == EM_X86_64 ? 0xff0fff : 0x1ffffffff;
	world.stack_size = sizeof(world.stack);
	world.capacity = MAX_FRAMES;
	set_register(world.target.arch->stack_pointer, SP);
	assert_null(unwinder_create(UNWINDER_BUILTIN, world.target, &world.unwinder));
}

/* The CIE gives the state at a function's entry. Its code and data factors are 1 and -8.
 */
static inline void write_eh_frame(struct image *image, struct span instructions, bool signal)
{
	const struct arch *arch = world.target.arch;
	struct {
		uint32_t cie_size, id;
		uint8_t cie[16];
		uint32_t fde_size, cie_pointer;
		uint64_t start, size;
		uint8_t augmentation_size, instructions[463];
		uint64_t terminator;
	} frame = {.cie_size = 20, .fde_size = 484, .cie_pointer = 28, .size = FUNCTION_SIZE};
	const uint8_t cie[] = {1,
			       'z',
			       signal ? 'S' : 'R',
			       0,
			       1,
			       0x78,
			       arch->return_address,
			       1,
			       0,
			       DW_CFA_def_cfa,
			       arch->stack_pointer,
			       arch->link_register ? 0 : 8};

	memcpy(frame.cie, cie, sizeof(cie));
	if (!arch->link_register)
		memcpy(frame.cie + sizeof(cie), (uint8_t[]){DW_CFA_offset + RIP, 1}, 2);
	assert_true(instructions.size <= sizeof(frame.instructions));
	memcpy(frame.instructions, instructions.data, instructions.size);
	memcpy(image->file.eh_frame, &frame, sizeof(image->file.eh_frame));
}

static inline void give_cfi(struct image *image, struct span instructions, bool signal)
{
	image->file.header = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64,
			    HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
		.e_type = ET_DYN,
		.e_machine = world.target.arch->elf_machine,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct image, file.sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 3,
		.e_shstrndx = 1,
	};
	image->file.sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
					       .sh_offset = offsetof(struct image, file.names),
					       .sh_size = sizeof(image->file.names)};
	image->file.sections[2] = (Elf64_Shdr){.sh_name = 1,
					       .sh_type = SHT_PROGBITS,
					       .sh_offset = offsetof(struct image, file.eh_frame),
					       .sh_size = sizeof(image->file.eh_frame)};
	memcpy(image->file.names + 1, ".eh_frame", sizeof(".eh_frame"));
	write_eh_frame(image, instructions, signal);
	image->elf = elf_memory((char *)&image->file, sizeof(image->file));
	image->cfi = dwarf_getcfi_elf(image->elf);
	assert_non_null(image->cfi);
}

/* Maps a function, with no FDE for NO_BYTES, and gives an address in the middle of it. */
static inline uint64_t add_any_function(struct span instructions, bool signal)
{
	size_t index = world.count++;
	uint64_t start = 0x10000 * (index + 1);

	if (instructions.data)
		give_cfi(&world.images[index], instructions, signal);
	world.mappings[index] = (struct mapping){.start = start,
						 .end = start + FUNCTION_SIZE,
						 .image = &world.images[index],
						 .executable = true};
	return start + FUNCTION_SIZE / 2;
}

static inline uint64_t add_function(struct span instructions)
{
	return add_any_function(instructions, false);
}

static inline uint64_t add_outermost(void)
{
	return add_function(BYTES(DW_CFA_undefined, world.target.arch->return_address));
}

static inline void put_code(uint64_t address, struct span code)
{
	const struct mapping *mapping = world_mapping_at(address);

	memcpy(mapping->image->code + mapping_position(mapping, address), code.data, code.size);
}

static inline uint64_t in_target_order(uint64_t word)
{
	return world.target.swap ? __builtin_bswap64(word) : word;
}

static inline void assert_libdw_agrees(const struct unwind_input *input)
{
	struct unwound_frame frames[MAX_FRAMES];
	struct unwinder *unwinder;
	enum stack_end end;

	assert_null(unwinder_create(UNWINDER_BUILTIN, world.target, &unwinder));
	world.only_libdw = true;
	assert_int_equal(unwind(unwinder, input, frames, world.capacity, &end), world.depth);
	world.only_libdw = false;
	assert_int_equal(end, world.end);
	for (size_t i = 0; i < world.depth; i++)
		assert_int_equal(frames[i].address, world.frames[i].address);
	unwinder_destroy(unwinder);
}

/* The copy has an allocation of just its size, so that the sanitizer sees a read beyond it. */
static inline void unwind_from(uint64_t pc)
{
	AUTO_FREE uint8_t *copy = allocate(1, world.stack_size);
	uint64_t registers[64], stack[STACK_WORDS];
	size_t count = 0;
	AUTO_FREE struct mapping_cache *cache = allocate(1, sizeof(*cache));
	struct process process = {.versions = {4, 5, 6, 7}};

	world.registers[world.target.arch->perf_pc] = pc;
	for (unsigned number = 0; number < 64; number++) {
		if (world.register_mask >> number & 1)
			registers[count++] = in_target_order(world.registers[number]);
	}
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = in_target_order(world.stack[i]);
	memcpy(copy, stack, world.stack_size);
	for (const struct mapping *each = world.mappings; each < world.mappings + world.count;
	     each++)
		range_map_set(&process.mappings, (struct range){each->start, each->end, each});
	const struct unwind_input input = {
		.lookup = address_lookup_for(cache, &process),
		.register_mask = world.register_mask,
		.registers = {(const uint8_t *)registers, count * sizeof(registers[0])},
		.stack = {copy, world.stack_size},
		.read_stack = world.read_stack,
	};

	world.depth = unwind(world.unwinder, &input, world.frames, world.capacity, &world.end);
	assert_libdw_agrees(&input);
	range_map_deinit(&process.mappings);
}

/* Unwinds from the first address, and expects all of them as frames. */
#define assert_stack(reason, ...)                                                                  \
	do {                                                                                       \
		const uint64_t expected[] = {__VA_ARGS__};                                         \
		unwind_from(expected[0]);                                                          \
		assert_int_equal(world.depth, COUNT_OF(expected));                                 \
		for (size_t at = 0; at < COUNT_OF(expected); at++)                                 \
			assert_int_equal(world.frames[at].address, expected[at]);                  \
		assert_int_equal(world.end, reason);                                               \
	} while (0)

#endif
