#include "session/image/elf/dwarf_lines.h"

#include <dwarf.h>

#include "os/file.h"
#include "session/image/common/intervals.h"
#include "session/image/elf/debug_file.h"
#include "session/image/elf/line_tables.h"

/* Bounds the recursion over a unit's entries. */
#define MAX_NESTING 2048

/* The code of a function, or of a call that was inlined into one. */
struct scope {
	Dwarf_Die die;
	const struct scope *caller; /* NULL for a function */
	size_t depth;		    /* the number of inlined calls */
};

struct unit {
	Dwarf_Die die; /* with split DWARF, this is the skeleton unit, which has the lines */
	bool indexed, lines_checked, has_lines;
	struct intervals scopes;
	struct unit *next;
};

struct answer {
	size_t count;
	struct source_location sources[];
};

struct dwarf_lines {
	struct image_context *context;
	struct elf_file *file, *supplement;
	uint64_t code_start, code_end;
	struct unit *first_unit;
	struct intervals units;
	struct table answers;
	struct arena arena;
};

static void find_code(struct dwarf_lines *index)
{
	index->code_start = UINT64_MAX;
	for (struct elf_section section = {0}; elf_next_section(index->file, &section);) {
		const GElf_Shdr *header = &section.header;

		if (!(header->sh_flags & SHF_EXECINSTR))
			continue;
		index->code_start = min_u64(index->code_start, header->sh_addr);
		index->code_end = max_u64(index->code_end, header->sh_addr + header->sh_size);
	}
}

/* Code that the linker dropped is still described, at address 0 or -1. */
static bool is_code(const struct dwarf_lines *index, uint64_t address)
{
	return address >= index->code_start && address < index->code_end;
}

static bool add_ranges(const struct dwarf_lines *index, struct intervals *ranges, Dwarf_Die *die,
		       const void *value)
{
	size_t before = ranges->count;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start < end && is_code(index, start))
			intervals_add(ranges, start, end - start, value, 0);
	}
	return ranges->count > before;
}

/* libdw may be asked for the unit's lines or files only if this returns true. */
static bool has_lines(struct dwarf_lines *index, struct unit *unit)
{
	if (unit->lines_checked)
		return unit->has_lines;
	unit->lines_checked = true;
	unit->has_lines = line_table_prepare(index->file, &unit->die);
	if (!unit->has_lines && dwarf_hasattr(&unit->die, DW_AT_stmt_list))
		image_warn(index->context, TROUBLE_DEBUG_INFO,
			   error_create("%s: a line table in its DWARF is damaged, so source lines "
					"are missing; build or install the file again",
					index->file->path));
	return unit->has_lines;
}

/* Takes a unit's range from its line table, for a unit that has no address attributes. */
static void add_line_range(struct dwarf_lines *index, struct unit *unit)
{
	uint64_t start = UINT64_MAX, end = 0;
	Dwarf_Lines *lines;
	Dwarf_Addr address;
	size_t count;

	if (!has_lines(index, unit) || dwarf_getsrclines(&unit->die, &lines, &count))
		return;
	for (size_t i = 0; i < count && !dwarf_lineaddr(dwarf_onesrcline(lines, i), &address);
	     i++) {
		if (is_code(index, address))
			start = min_u64(start, address);
		end = max_u64(end, min_u64(address, index->code_end));
	}
	if (start <= end)
		intervals_add(&index->units, start, end - start + 1, unit, 0);
}

/* .debug_aranges is not used: clang leaves it out, and so it may cover only some of the units. */
static void index_units(struct dwarf_lines *index, Dwarf *dwarf)
{
	Dwarf_Die die;
	uint8_t type;

	for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL);) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		struct unit *unit = arena_allocate(&index->arena, sizeof(*unit));

		*unit = (struct unit){.die = die, .next = index->first_unit};
		index->first_unit = unit;
		if (!add_ranges(index, &index->units, &die, unit) &&
		    !dwarf_hasattr(&die, DW_AT_ranges) && !dwarf_hasattr(&die, DW_AT_high_pc))
			add_line_range(index, unit);
	}
	intervals_sort(&index->units);
	intervals_link(&index->units);
}

static bool has_units(Dwarf *dwarf)
{
	Dwarf_CU *first;

	return !dwarf_get_units(dwarf, NULL, &first, NULL, NULL, NULL, NULL);
}

struct dwarf_lines *dwarf_lines_create(struct image_context *context, struct elf_file *file)
{
	Dwarf *dwarf = elf_dwarf(file);

	if (!dwarf) {
		image_warn(
			context, TROUBLE_DEBUG_INFO,
			error_create("%s: cannot read its DWARF (%s), so it has no source lines; "
				     "if it is compressed, try objcopy --decompress-debug-sections",
				     file->path, dwarf_errmsg(-1)));
		return NULL;
	}
	if (elf_dwarf_is_damaged(file) || !has_units(dwarf))
		image_warn(context, TROUBLE_DEBUG_INFO,
			   error_create("%s: its DWARF is damaged, so source lines are missing; "
					"build or install the file again",
					file->path));
	struct dwarf_lines *index = allocate(1, sizeof(*index));

	index->context = context;
	index->file = file;
	index->supplement = find_dwz_file(context, file);
	if (index->supplement && elf_dwarf(index->supplement))
		dwarf_setalt(dwarf, elf_dwarf(index->supplement));
	find_code(index);
	index_units(index, dwarf);
	return index;
}

void dwarf_lines_destroy(struct dwarf_lines *index)
{
	if (!index)
		return;
	for (struct unit *unit = index->first_unit; unit; unit = unit->next)
		intervals_deinit(&unit->scopes);
	intervals_deinit(&index->units);
	table_deinit(&index->answers);
	arena_deinit(&index->arena);
	elf_file_destroy(index->supplement);
	free(index);
}

void dwarf_lines_use_context(struct dwarf_lines *index, struct image_context *context)
{
	index->context = context;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t number_of(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}

static const char *unit_text(struct unit *unit, unsigned name)
{
	Dwarf_Attribute attribute;

	/* dwarf_attr_integrate() would go on to look for a split unit. */
	return dwarf_formstring(dwarf_attr(&unit->die, name, &attribute));
}

static const char *full_path(struct dwarf_lines *index, struct unit *unit, const char *path)
{
	const char *folder = unit_text(unit, DW_AT_comp_dir);

	if (!path || path[0] == '/' || !folder || !*folder)
		return path;
	/* libdw has already put the unit's folder before the files that are directly in it. */
	if (!strncmp(path, folder, strlen(folder)) && path[strlen(folder)] == '/')
		return path;
	AUTO_FREE char *joined = format_string("%s/%s", folder, path);

	return image_intern(index->context, joined);
}

/* The root of the unit's entries, which split DWARF keeps in a .dwo file. */
static bool find_root(struct dwarf_lines *index, struct unit *unit, Dwarf_Die *root)
{
	const char *name = unit_text(unit, DW_AT_dwo_name);
	struct stat status;

	*root = unit->die;
	if (!name)
		name = unit_text(unit, DW_AT_GNU_dwo_name);
	if (!name)
		return true;
	const char *path = full_path(index, unit, name);

	/* libdw opens this path itself, and would wait on a FIFO. */
	if (!stat(path, &status) && S_ISREG(status.st_mode) &&
	    !dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, root, NULL, NULL, NULL) && root->cu) {
		elf_trim_dwarf_strings(dwarf_cu_getdwarf(root->cu));
		return true;
	}
	image_warn(index->context, TROUBLE_DEBUG_INFO,
		   error_create("%s: missing or of another build, so inlined calls in %s are not "
				"shown; restore it, or build without -gsplit-dwarf",
				path, index->file->path));
	return false;
}

static void index_scopes(struct dwarf_lines *index, struct unit *unit, Dwarf_Die *parent,
			 const struct scope *around, unsigned nesting)
{
	Dwarf_Die die;

	if (nesting > MAX_NESTING)
		return;
	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		const struct scope *inner = tag == DW_TAG_subprogram ? NULL : around;

		if ((tag == DW_TAG_subprogram &&
		     (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))) ||
		    (tag == DW_TAG_inlined_subroutine && around)) {
			struct scope *scope = arena_allocate(&index->arena, sizeof(*scope));

			*scope = (struct scope){die, inner, inner ? inner->depth + 1 : 0};
			/* Ignore the calls inside a function that the linker dropped: their
			 * addresses may look real. */
			inner = add_ranges(index, &unit->scopes, &die, scope) || inner ? scope
										       : NULL;
		}
		index_scopes(index, unit, &die, inner, nesting + 1);
	}
}

static const struct scope *innermost_scope(struct dwarf_lines *index, struct unit *unit,
					   uint64_t address)
{
	const struct scope *best = NULL;
	Dwarf_Die root;

	if (!unit->indexed && find_root(index, unit, &root)) {
		index_scopes(index, unit, &root, NULL, 0);
		intervals_sort(&unit->scopes);
		intervals_link(&unit->scopes);
	}
	unit->indexed = true;
	for (const struct interval *range = intervals_find(&unit->scopes, address); range;
	     range = interval_next(range, address)) {
		const struct scope *scope = range->value;

		if (!best || scope->depth > best->depth)
			best = scope;
	}
	return best;
}

/* Only the linkage name of a C++ or Rust function includes its class or module. */
static const char *function_name(struct dwarf_lines *index, Dwarf_Die *die)
{
	const char *linkage = text_of(die, DW_AT_linkage_name), *name = text_of(die, DW_AT_name);

	if (!linkage)
		linkage = text_of(die, DW_AT_MIPS_linkage_name);
	const char *qualified = linkage ? image_demangle(index->context, linkage) : NULL;

	if (qualified && (qualified != linkage || !name))
		return qualified;
	return name && *name ? image_demangle(index->context, name) : "[unknown]";
}

static struct source_location line_at(struct dwarf_lines *index, struct unit *unit,
				      uint64_t address)
{
	Dwarf_Line *row = has_lines(index, unit) ? dwarf_getsrc_die(&unit->die, address) : NULL;
	int line;

	if (!row || dwarf_lineno(row, &line) || !line)
		return (struct source_location){0};
	return (struct source_location){
		.file = full_path(index, unit, dwarf_linesrc(row, NULL, NULL)), .line = line};
}

static struct source_location call_site(struct dwarf_lines *index, struct unit *unit,
					Dwarf_Die *call)
{
	struct source_location site = {.line = number_of(call, DW_AT_call_line, 0)};
	uint64_t file = number_of(call, DW_AT_call_file, UINT64_MAX);
	Dwarf_Files *files;
	size_t count;

	if (!site.line || !has_lines(index, unit) ||
	    dwarf_getsrcfiles(&unit->die, &files, &count) || file >= count)
		return site;
	const char *path = dwarf_filesrc(files, file, NULL, NULL);

	/* "???" is libdw's name for file 0, which before DWARF 5 means that there is none. */
	if (path && strcmp(path, "???") != 0)
		site.file = full_path(index, unit, path);
	return site;
}

static struct answer *ask_unit(struct dwarf_lines *index, struct unit *unit, uint64_t address)
{
	const struct scope *scope = innermost_scope(index, unit, address);
	struct source_location location = line_at(index, unit, address);
	size_t inlined = scope ? scope->depth : 0;

	if (!inlined && !location.file)
		return NULL;
	struct answer *answer =
		arena_allocate(&index->arena, sizeof(*answer) + (inlined + 1) * sizeof(location));

	for (; scope && scope->caller; scope = scope->caller) {
		Dwarf_Die call = scope->die;

		location.function = function_name(index, &call);
		answer->sources[answer->count++] = location;
		location = call_site(index, unit, &call);
	}
	answer->sources[answer->count++] = location;
	return answer;
}

size_t dwarf_lines_find(struct dwarf_lines *index, uint64_t address,
			const struct source_location **sources)
{
	struct answer *answer = table_get(&index->answers, address, 0);

	for (const struct interval *range = intervals_find(&index->units, address);
	     range && !answer; range = interval_next(range, address))
		answer = ask_unit(index, (struct unit *)range->value, address);
	if (!answer)
		return 0;
	table_put(&index->answers, address, 0, answer);
	*sources = answer->sources;
	return answer->count;
}
