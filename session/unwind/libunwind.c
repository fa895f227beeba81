#include "session/unwind/libunwind.h"

#include <dwarf.h>
#include <elf.h>
#include <libunwind.h>

#include "cfi/eh_frame/normal_form.h"
#include "cfi/tables.h"
#include "session/dump/dump.h"
#include "session/image/code.h"
#include "session/unwind/state/interpreted.h"

#if defined(__x86_64__)
#define BUILT_FOR EM_X86_64
#define PC_REGISTER UNW_X86_64_RIP
#elif defined(__aarch64__)
#define BUILT_FOR EM_AARCH64
#define PC_REGISTER UNW_AARCH64_PC
#else
#define BUILT_FOR EM_NONE
#define PC_REGISTER UNW_REG_IP
#endif

/* libunwind exports this, and no header declares it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *context);

struct libunwind {
	unw_addr_space_t space;
	struct target target;
	struct table jit_tables; /* by image */
	struct arena arena;
};

/* libunwind reads nothing but .eh_frame, so it gets a JIT function's rules in that form. The tables
 * are made to lie right after the code, as they do in the function's DSO. */
struct jit_tables {
	struct span bytes; /* .eh_frame, then .eh_frame_hdr */
	uint64_t address, header_address;
};

/* The context of libunwind's callbacks. */
struct walk {
	struct libunwind *libunwind;
	const struct address_lookup *lookup;
	struct frame_state *state;
	/* The frame that is being left. */
	uint64_t address;
	struct image_code code;
	const struct jit_tables *tables; /* NULL unless it is a JIT function from a dump */
	uint64_t bias;			 /* a process address minus the ELF address */
	bool has_fde;
	/* For each register that the sampled function has already popped, its old stack slot; else
	 * 0. */
	uint64_t popped[ARCH_MAX_REGISTERS];
};

/* The start of the only kind of .eh_frame_hdr that libunwind can search. */
struct table_header {
	uint8_t version, pointer_encoding, count_encoding, table_encoding;
	int32_t eh_frame;
	uint32_t count;
};

static const struct jit_tables *jit_tables_of(struct libunwind *libunwind, struct image *image,
					      const struct image_code *code)
{
	struct jit_tables *tables = table_get(&libunwind->jit_tables, (uintptr_t)image, 0);

	if (tables)
		return tables;
	AUTO(buffer_deinit) struct buffer derived = {0}, placed = {.swap = libunwind->target.swap};
	struct eh_tables supplied = image_load_cfi(image);
	struct span all = {supplied.frames.bytes.data,
			   supplied.frames.bytes.size + supplied.header.bytes.size};

	struct derive_input input = jit_function_derive_input(image_jit_function(image));

	if (derive_tables(libunwind->target, &input, all, &derived))
		all = buffer_span(&derived);
	struct eh_frame_shape shape = eh_frame_measure(all, libunwind->target.swap);

	tables = arena_allocate(&libunwind->arena, sizeof(*tables));
	tables->address = align_up(code->jit_start + code->jit_code.size, 8);
	tables->header_address = tables->address + shape.frames_size;
	if (shape.is_normal) {
		eh_frame_place(all, &shape, tables->address - code->jit_start, &placed);
		tables->bytes = (struct span){
			arena_copy(&libunwind->arena, placed.data, placed.size), placed.size};
	}
	table_put(&libunwind->jit_tables, (uintptr_t)image, 0, tables);
	return tables;
}

/* Reads from the image of the frame that is being left. */
static bool read_bytes(const struct walk *walk, uint64_t elf_address, void *out, size_t size)
{
	const struct jit_tables *tables = walk->tables;

	if (!tables || elf_address < tables->address)
		return code_read(&walk->code, elf_address, out, size);
	struct cursor all = cursor_over(tables->bytes, false);
	struct span bytes = cursor_slice(&all, elf_address - tables->address, size).bytes;

	return bytes.data && memcpy(out, bytes.data, size);
}

static bool read_table_header(const struct walk *walk, uint64_t *address,
			      struct table_header *header)
{
	if (walk->tables)
		*address = walk->tables->header_address;
	else if (!elf_eh_frame_hdr(walk->code.file, address))
		return false;
	return read_bytes(walk, *address, header, sizeof(*header)) && header->version == 1 &&
	       (header->pointer_encoding & 7) == DW_EH_PE_udata4 &&
	       header->count_encoding == DW_EH_PE_udata4 &&
	       header->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && header->count;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
			  int need_unwind_info, void *context)
{
	struct walk *walk = context;
	const struct mapping *mapping = lookup_mapping(walk->lookup, address);
	struct table_header header;
	uint64_t elf_address, table;

	walk->address = address;
	walk->code = (struct image_code){0};
	walk->tables = NULL;
	walk->has_fde = false;
	if (!mapping || !mapping->image)
		return -UNW_ENOINFO;
	struct image_code code = image_load_code(mapping->image);

	if (!code_address(&code, mapping_position(mapping, address), &elf_address))
		return -UNW_ENOINFO;
	walk->code = code;
	if (!code.file)
		walk->tables = jit_tables_of(walk->libunwind, mapping->image, &code);
	walk->bias = address - elf_address;
	if (!read_table_header(walk, &table, &header))
		return -UNW_ENOINFO;
	unw_dyn_info_t tables = {
		.start_ip = mapping->start,
		.end_ip = mapping->end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti.segbase = walk->bias + table,
		.u.rti.table_data = walk->bias + table + sizeof(header),
		.u.rti.table_len =
			(uint64_t)header.count * 2 * sizeof(int32_t) / sizeof(unw_word_t),
	};
	int status = search_unwind_table(space, address, &tables, info, need_unwind_info, walk);

	walk->has_fde = status >= 0;
	return status;
}

/* libunwind reads bytes as whole words, which may reach over the edge of a segment. */
static bool read_image(const struct walk *walk, uint64_t address, unw_word_t *word)
{
	bool found = false;

	if (read_bytes(walk, address - walk->bias, word, sizeof(*word)))
		return true;
	*word = 0;
	for (size_t i = 0; i < sizeof(*word); i++)
		found |= read_bytes(walk, address - walk->bias + i, (uint8_t *)word + i, 1);
	return found;
}

static bool read_stack(struct walk *walk, uint64_t address, uint64_t *value)
{
	if (address >= walk->state->stack_start)
		return frame_state_read(walk->state, address, WORD_SIZE, value);
	for (unsigned number = 0; address && number < ARCH_MAX_REGISTERS; number++) {
		if (walk->popped[number] == address)
			return frame_state_register(walk->state, number, value);
	}
	return false;
}

/* Try the frame's image first. The process has other data at the addresses where we put a JIT
 * function's tables. */
static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
		      void *context)
{
	uint64_t value;

	(void)space;
	if (write)
		return -UNW_EINVAL;
	if (read_image(context, address, word))
		return 0;
	if (!read_stack(context, address, &value))
		return -UNW_EINVAL;
	*word = value;
	return 0;
}

/* On both architectures libunwind numbers the general registers as DWARF does. */
static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *word, int write,
		      void *context)
{
	const struct walk *walk = context;
	uint64_t value = walk->state->pc;

	(void)space;
	if (write)
		return -UNW_EREADONLYREG;
	if (number != PC_REGISTER && !frame_state_register(walk->state, number, &value))
		return -UNW_EBADREG;
	*word = value;
	return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
	(void)space, (void)info, (void)context;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *list, void *context)
{
	(void)space, (void)list, (void)context;
	return -UNW_ENOINFO;
}

static int access_fpreg(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
			void *context)
{
	(void)space, (void)number, (void)value, (void)write, (void)context;
	return -UNW_EBADREG;
}

struct error *libunwind_create(struct target target, struct libunwind **libunwind)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = get_dyn_info_list_addr,
		.access_mem = access_mem,
		.access_reg = access_reg,
		.access_fpreg = access_fpreg,
	};

	if (!target.arch || target.arch->elf_machine != BUILT_FOR || target.swap)
		return error_create("libunwind cannot unwind a recording from %s on this machine; "
				    "leave out --unwinder libunwind",
				    target.arch ? target.arch->name : "an unknown architecture");
	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);

	if (!space)
		return error_create("libunwind could not start; leave out --unwinder libunwind");
	/* libunwind caches by address, but what is at an address depends on the process and the
	 * time. */
	unw_set_caching_policy(space, UNW_CACHE_NONE);
	*libunwind = allocate(1, sizeof(**libunwind));
	(*libunwind)->space = space;
	(*libunwind)->target = target;
	return NULL;
}

void libunwind_destroy(struct libunwind *libunwind)
{
	if (!libunwind)
		return;
	unw_destroy_addr_space(libunwind->space);
	table_deinit(&libunwind->jit_tables);
	arena_deinit(&libunwind->arena);
	free(libunwind);
}

/* libunwind reads a saved register only when it is needed, and expects to find it even below the
 * stack pointer. After the first step, this notes which registers stand in for such slots. */
static void note_popped_registers(struct walk *walk, unw_cursor_t *cursor)
{
	for (uint32_t left = walk->state->arch->callee_saved; left; left &= left - 1) {
		int number = __builtin_ctz(left);
		unw_save_loc_t location;

		if (!unw_get_save_loc(cursor, number, &location) &&
		    location.type == UNW_SLT_MEMORY && location.u.addr < walk->state->stack_start)
			walk->popped[number] = location.u.addr;
	}
}

static enum stack_end reason_for(const struct walk *walk, int status)
{
	if (!status && walk->has_fde)
		return STACK_END_NO_CALLER;
	return walk->state->ran_out ? STACK_END_COPY : STACK_END_NO_RULE;
}

/* `cursor` is in the frame, and `pc` is its program counter. */
static void read_values_if_interpreted(struct walk *walk, unw_cursor_t *cursor, uint64_t pc,
				       struct unwound_frame *frame)
{
	const struct interpreter *interpreter =
		interpreters_at(&walk->lookup->process->interpreters, frame->address);

	if (!interpreter)
		return;
	struct frame_state state = *walk->state;
	const struct arch *arch = state.arch;
	uint32_t kept = arch->callee_saved | register_bit(arch->stack_pointer);

	state.interrupted = frame->address == pc;
	state.known = 0;
	for (int number = 0; number < (int)arch->register_count; number++) {
		unw_word_t value;

		if ((state.interrupted || kept & register_bit(number)) &&
		    !unw_get_reg(cursor, number, &value)) {
			state.registers[number] = value;
			state.known |= register_bit(number);
		}
	}
	walk->state->ran_out = state.ran_out;
	frame->values = read_frame_values(interpreter, &state);
}

/* A frame is stored only after stepping out of it. The address that libunwind looked up for that
 * step shows whether the frame was interrupted, and so whether the previous frame was a
 * signal's. */
static enum stack_end walk_frames(struct walk *walk, unw_cursor_t *cursor,
				  struct unwound_frame *frames, size_t capacity, size_t *count)
{
	unw_word_t pc = walk->state->pc, previous_pc = pc;
	enum unwind_method method = FRAME_SAMPLED;
	unw_cursor_t in_frame;

	for (;; previous_pc = pc, unw_get_reg(cursor, UNW_REG_IP, &pc)) {
		walk->address = pc - (*count > 0);
		walk->state->ran_out = false;
		unw_word_t sp = 0;

		unw_get_reg(cursor, UNW_REG_SP, &sp);
		if (walk->lookup->process->interpreters.code.root)
			in_frame = *cursor;
		int status = unw_step(cursor);
		const struct mapping *mapping = *count ? lookup_code(walk->lookup, walk->address)
						       : lookup_mapping(walk->lookup, pc);

		if (*count && !mapping)
			return STACK_END_BAD_RETURN;
		if (*count && walk->address == pc)
			frames[*count - 1].address = previous_pc;
		if (*count == capacity)
			return STACK_END_LIMIT;
		frames[(*count)++] =
			(struct unwound_frame){walk->address, mapping, sp, .method = method};
		read_values_if_interpreted(walk, &in_frame, pc, &frames[*count - 1]);
		method = walk->has_fde ? FRAME_BY_CFI : FRAME_BY_POINTER;
		if (status <= 0)
			return reason_for(walk, status);
		if (*count == 1)
			note_popped_registers(walk, cursor);
	}
}

size_t libunwind_unwind(struct libunwind *libunwind, const struct address_lookup *lookup,
			struct frame_state *state, struct unwound_frame *frames, size_t capacity,
			enum stack_end *end)
{
	struct walk walk = {.libunwind = libunwind, .lookup = lookup, .state = state};
	unw_cursor_t cursor;
	size_t count = 0;

	if (unw_init_remote(&cursor, libunwind->space, &walk)) {
		frames[0] = (struct unwound_frame){.address = state->pc,
						   .mapping = lookup_mapping(lookup, state->pc)};
		*end = STACK_END_NO_RULE;
		return 1;
	}
	*end = walk_frames(&walk, &cursor, frames, capacity, &count);
	return count;
}
