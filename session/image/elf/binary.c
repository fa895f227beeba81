#include "session/image/elf/binary.h"

#include "os/speculation.h"
#include "session/image/elf/debug_file.h"
#include "session/image/elf/dwarf_lines.h"
#include "session/image/elf/plt.h"

/* The parts of a binary that are loaded apart, because most profiles need only some of them. */
enum part {
	PART_DEBUG_FILE,
	PART_SYMBOLS,
	PART_EXPORTS,
	PART_STUBS,
	PART_LINES,
	PART_CFI,
	PART_LIBDW_EH_FRAME,
	PART_LIBDW_DEBUG_FRAME,
};

struct binary {
	struct image_context *context;
	const char *path;
	unsigned loaded; /* a bit for each part that is loaded, or known to be absent */
	struct elf_file *file, *debug_file, *mini_debug_info;
	struct intervals symbols, exports, stubs;
	struct dwarf_lines *lines;
	struct eh_tables cfi;
	Dwarf_CFI *eh_frame, *debug_frame;
};

static const struct binary *load(struct binary *binary, enum part part);

struct binary *binary_create(struct image_context *context, struct elf_file *file, const char *path)
{
	struct binary *binary = allocate(1, sizeof(*binary));

	*binary = (struct binary){.context = context, .path = path, .file = file};
	return binary;
}

void binary_destroy(struct binary *binary)
{
	if (!binary)
		return;
	dwarf_cfi_end(binary->eh_frame);
	dwarf_lines_destroy(binary->lines);
	intervals_deinit(&binary->stubs);
	intervals_deinit(&binary->exports);
	intervals_deinit(&binary->symbols);
	elf_file_destroy(binary->mini_debug_info);
	elf_file_destroy(binary->debug_file);
	elf_file_destroy(binary->file);
	free(binary);
}

void binary_use_context(struct binary *binary, struct image_context *context)
{
	binary->context = context;
	if (binary->lines)
		dwarf_lines_use_context(binary->lines, context);
}

const struct elf_file *binary_file(const struct binary *binary)
{
	return binary->file;
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

void binary_release(const struct binary *binary)
{
	elf_file_release(binary->file);
	elf_file_release(binary->debug_file);
}

struct elf_file *binary_debug_file(struct binary *binary)
{
	return load(binary, PART_DEBUG_FILE)->debug_file;
}

/* The binary or else its debug file, whichever has the section; or NULL. */
static struct elf_file *file_with(struct binary *binary, const char *section)
{
	if (elf_has_section(binary->file, section))
		return binary->file;
	struct elf_file *debug = binary_debug_file(binary);

	return debug && elf_has_section(debug, section) ? debug : NULL;
}

struct elf_file *binary_dwarf_file(struct binary *binary)
{
	return file_with(binary, ".debug_info");
}

static void load_debug_file(struct binary *binary)
{
	if (!elf_has_section(binary->file, ".symtab") ||
	    !elf_has_section(binary->file, ".debug_info"))
		binary->debug_file = find_debug_file(binary->context, binary->file, binary->path);
}

static void load_symbols(struct binary *binary)
{
	/* A file with both .symtab and .gnu_debuglink may have kept only some of its symbols. */
	bool stripped = !elf_has_section(binary->file, ".symtab") ||
			elf_has_section(binary->file, ".gnu_debuglink");
	struct elf_file *more = stripped ? binary_debug_file(binary) : NULL;

	if (!more || !elf_has_section(more, ".symtab"))
		more = binary->mini_debug_info =
			unpack_mini_debug_info(binary->context, binary->file);
	if (more)
		symbols_add_elf(&binary->symbols, more, SHT_SYMTAB);
	symbols_add_elf(&binary->symbols, binary->file, SHT_SYMTAB);
	/* A full .symtab includes .dynsym, which is then loaded only if a look-up fails. */
	if (binary->mini_debug_info || !binary->symbols.count) {
		symbols_add_elf(&binary->symbols, binary->file, SHT_DYNSYM);
		binary->loaded |= 1 << PART_EXPORTS;
	}
	symbols_finish(&binary->symbols);
	binary_release(binary);
}

static void load_exports(struct binary *binary)
{
	symbols_add_elf(&binary->exports, binary->file, SHT_DYNSYM);
	symbols_finish(&binary->exports);
}

static void load_stubs(struct binary *binary)
{
	plt_read(binary->context, binary->file, &load(binary, PART_SYMBOLS)->symbols,
		 &binary->stubs);
}

static void load_lines(struct binary *binary)
{
	struct elf_file *file = binary_dwarf_file(binary);

	binary->lines = file ? dwarf_lines_create(binary->context, file) : NULL;
	binary_release(binary);
}

/* Linkers put .eh_frame into the same segment as .eh_frame_hdr. */
static void load_cfi(struct binary *binary)
{
	struct target target = binary->context->machine.target;
	struct eh_section *frames = &binary->cfi.frames;
	uint64_t address;

	if (!target.arch || target.arch->elf_machine != binary->file->machine ||
	    target.swap != binary->file->swap || !elf_eh_frame_hdr(binary->file, &address))
		return;
	frames->target = target;
	frames->bytes = elf_segment_at(binary->file, address, 1, &frames->address);
	if (!frames->bytes.data)
		return;
	size_t offset = address - frames->address;

	binary->cfi.header = (struct eh_section){
		.bytes = {frames->bytes.data + offset, frames->bytes.size - offset},
		.target = target,
		.address = address,
	};
}

static void load_libdw_eh_frame(struct binary *binary)
{
	binary->eh_frame = dwarf_getcfi_elf(binary->file->elf);
}

static void load_libdw_debug_frame(struct binary *binary)
{
	struct elf_file *file = file_with(binary, ".debug_frame");

	binary->debug_frame = file ? dwarf_getcfi(elf_dwarf(file)) : NULL;
}

/* Loads a part unless that has been done. Nothing else changes a binary. */
static const struct binary *load(struct binary *binary, enum part part)
{
	static void (*const loaders[])(struct binary * binary) = {
		[PART_DEBUG_FILE] = load_debug_file,
		[PART_SYMBOLS] = load_symbols,
		[PART_EXPORTS] = load_exports,
		[PART_STUBS] = load_stubs,
		[PART_LINES] = load_lines,
		[PART_CFI] = load_cfi,
		[PART_LIBDW_EH_FRAME] = load_libdw_eh_frame,
		[PART_LIBDW_DEBUG_FRAME] = load_libdw_debug_frame,
	};

	if (!(binary->loaded & 1 << part) && !speculation_gives_up()) {
		loaders[part](binary);
		binary->loaded |= 1 << part;
	}
	return binary;
}

static bool find_stub(const struct binary *binary, uint64_t address, struct symbol *symbol)
{
	return plt_find(binary->context, &binary->stubs, address, symbol);
}

bool binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	if (symbols_find(&load(binary, PART_SYMBOLS)->symbols, address, symbol))
		return true;
	if (plt_holds(binary->file, address))
		return find_stub(load(binary, PART_STUBS), address, symbol);
	return symbols_find(&load(binary, PART_EXPORTS)->exports, address, symbol);
}

bool binary_referent(struct binary *binary, uint64_t address, struct symbol *symbol)
{
	return find_stub(load(binary, PART_STUBS), address, symbol) ||
	       binary_symbol(binary, address, symbol);
}

bool binary_cold_part_owner(struct binary *binary, uint64_t address, size_t *next,
			    struct symbol *function)
{
	const struct intervals *symbols = &load(binary, PART_SYMBOLS)->symbols;
	const struct interval *part = intervals_find(symbols, address);
	const char *name = part ? part->value : "", *suffix = strstr(name, ".cold");

	while (suffix && *next < symbols->count) {
		const struct interval *other = &symbols->items[(*next)++];
		const char *other_name = other->value;

		if (!strncmp(other_name, name, suffix - name) && !other_name[suffix - name]) {
			*function =
				(struct symbol){other_name, other->start, other->size, STB_LOCAL};
			return true;
		}
	}
	return false;
}

bool binary_function_named(struct binary *binary, const char *name, struct symbol *function)
{
	const struct intervals *symbols = &load(binary, PART_SYMBOLS)->symbols;

	for (size_t i = 0; i < symbols->count; i++) {
		const struct interval *symbol = &symbols->items[i];

		if (!strcmp(symbol->value, name)) {
			*function = (struct symbol){name, symbol->start, symbol->size, STB_GLOBAL};
			return true;
		}
	}
	return false;
}

void binary_expect_sources(struct binary *binary)
{
	struct elf_file *file = binary_dwarf_file(binary);

	if (file)
		elf_expect_dwarf(file);
}

size_t binary_sources(struct binary *binary, uint64_t address,
		      const struct source_location **sources)
{
	struct dwarf_lines *lines = load(binary, PART_LINES)->lines;

	return lines ? dwarf_lines_find(lines, address, sources) : 0;
}

const struct eh_tables *binary_cfi(struct binary *binary)
{
	return &load(binary, PART_CFI)->cfi;
}

static Dwarf_Frame *frame_in(Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!cfi)
		return NULL;
	speculation_lock();
	int failed = dwarf_cfi_addrframe(cfi, address, &frame);

	speculation_unlock();
	return failed ? NULL : frame;
}

Dwarf_Frame *binary_libdw_frame(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *frame = frame_in(load(binary, PART_LIBDW_EH_FRAME)->eh_frame, address);

	return frame ? frame : frame_in(load(binary, PART_LIBDW_DEBUG_FRAME)->debug_frame, address);
}
