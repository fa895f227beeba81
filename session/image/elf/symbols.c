#include "session/image/elf/symbols.h"

#include <string.h>

#include "session/image/common/demangle.h"
#include "session/image/elf/elf_file.h"

/* What a symbol needs to know of its section. */
struct section_info {
	uint64_t start, size; /* the size is 0 if the section is not loaded */
	bool code;
};

struct symbol_source {
	const struct elf_file *file;
	struct span names; /* ends with a NUL */
	struct section_info *sections;
	size_t section_count;
};

static void read_sections(struct symbol_source *source)
{
	struct elf_section section = {0};

	if (elf_getshdrnum(source->file->elf, &source->section_count))
		source->section_count = 0;
	source->sections = allocate(source->section_count + 1, sizeof(*source->sections));
	while (elf_next_section(source->file, &section)) {
		const GElf_Shdr *header = &section.header;

		if (header->sh_flags & SHF_ALLOC && elf_ndxscn(section.scn) < source->section_count)
			source->sections[elf_ndxscn(section.scn)] = (struct section_info){
				header->sh_addr, header->sh_size, header->sh_flags & SHF_EXECINSTR};
	}
}

static void add_symbol(struct intervals *symbols, const struct symbol_source *source,
		       const GElf_Sym *entry)
{
	unsigned type = GELF_ST_TYPE(entry->st_info), binding = GELF_ST_BIND(entry->st_info);
	unsigned flags = binding == STB_GLOBAL ? SYMBOL_GLOBAL : 0;
	uint64_t start = entry->st_value, size = entry->st_size;

	if (!entry->st_name || entry->st_name >= source->names.size ||
	    entry->st_shndx >= source->section_count || entry->st_shndx >= SHN_LORESERVE)
		return;
	const struct section_info *section_info = &source->sections[entry->st_shndx];
	const char *name = (const char *)source->names.data + entry->st_name;

	if (type == STT_NOTYPE) {
		/* Arm and RISC-V mark runs of code and data with names such as "$x". */
		if (!section_info->code || name[0] == '$')
			return;
		flags |= SYMBOL_LABEL;
	} else if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT) {
		return;
	} else if (type != STT_OBJECT && source->file->machine == EM_ARM) {
		start &= ~UINT64_C(1); /* the mark of Thumb code */
	}
	if (start - section_info->start >= section_info->size)
		return;
	if (!size) {
		size = section_info->size - (start - section_info->start);
		flags |= SYMBOL_SIZELESS;
	}
	flags |= binding == STB_WEAK ? SYMBOL_WEAK : 0;
	flags |= type == STT_GNU_IFUNC ? SYMBOL_INDIRECT : 0;
	intervals_add(symbols, start, size, name, flags);
}

static void add_table(struct intervals *symbols, struct symbol_source *source, unsigned type)
{
	struct elf_section section = {0};
	GElf_Sym entry;

	while (elf_next_section(source->file, &section)) {
		Elf_Data *data =
			section.header.sh_type == type ? elf_getdata(section.scn, NULL) : NULL;

		if (!data || !data->d_buf)
			continue;
		source->names = elf_strings(source->file, section.header.sh_link);
		intervals_reserve(symbols, data->d_size / gelf_fsize(source->file->elf, ELF_T_SYM,
								     1, EV_CURRENT));
		for (int i = 1; gelf_getsym(data, i, &entry); i++)
			add_symbol(symbols, source, &entry);
		return;
	}
}

void symbols_add_elf(struct intervals *symbols, const struct elf_file *file, unsigned type)
{
	struct symbol_source source = {.file = file};

	read_sections(&source);
	add_table(symbols, &source, type);
	free(source.sections);
}

bool symbols_address_in(const struct elf_file *file, const char *table, const char *name,
			uint64_t *address)
{
	struct elf_section section;
	GElf_Sym entry;

	if (!elf_find_section(file, table, &section))
		return false;
	struct span names = elf_strings(file, section.header.sh_link);
	Elf_Data *data = elf_getdata(section.scn, NULL);

	for (int i = 1; data && data->d_buf && gelf_getsym(data, i, &entry); i++) {
		if (entry.st_shndx != SHN_UNDEF && entry.st_name < names.size &&
		    !strcmp((const char *)names.data + entry.st_name, name)) {
			*address = entry.st_value;
			return true;
		}
	}
	return false;
}

/* Ends a symbol that has no size. `sized_end` is the furthest end of the sized symbols so far. */
static void end_sizeless(struct interval *symbol, uint64_t next_start, uint64_t sized_end)
{
	uint64_t end = next_start;

	/* A label inside a function is only a jump target, so it covers nothing. */
	if (symbol->start < sized_end)
		end = symbol->flags & SYMBOL_LABEL ? symbol->start : min_u64(end, sized_end);
	symbol->size = min_u64(symbol->size, end - symbol->start);
}

void symbols_finish(struct intervals *symbols)
{
	uint64_t sized_end = 0;

	intervals_sort(symbols);
	struct interval *items = symbols->items;

	for (size_t first = 0, next = 0; first < symbols->count; first = next) {
		for (; next < symbols->count && items[next].start == items[first].start; next++) {
			if (!(items[next].flags & SYMBOL_SIZELESS))
				sized_end =
					max_u64(sized_end, items[next].start + items[next].size);
		}
		uint64_t next_start = next < symbols->count ? items[next].start : UINT64_MAX;

		for (size_t i = first; i < next; i++) {
			if (items[i].flags & SYMBOL_SIZELESS)
				end_sizeless(&items[i], next_start, sized_end);
		}
	}
	intervals_link(symbols);
}

static unsigned rank(const struct interval *symbol)
{
	unsigned flags = symbol->flags;

	return !(flags & SYMBOL_SIZELESS) * 8 + !(flags & SYMBOL_LABEL) * 4 +
	       !(flags & SYMBOL_WEAK) * 2 + !!(flags & SYMBOL_GLOBAL);
}

/* Whether an alias is to be shown instead of one that comes later in the table. */
static bool outranks(const struct interval *earlier, const struct interval *later)
{
	if (rank(earlier) != rank(later))
		return rank(earlier) > rank(later);
	AUTO_FREE char *first = demangle(earlier->value);
	AUTO_FREE char *second = demangle(later->value);
	const char *a = first && *first ? first : earlier->value;
	const char *b = second && *second ? second : later->value;

	if (strspn(a, "_") != strspn(b, "_"))
		return strspn(a, "_") < strspn(b, "_");
	return strlen(a) >= strlen(b);
}

/* The best of the aliases of `first` that have the `required` flags, or NULL. */
static const struct interval *best_alias(const struct interval *first, uint64_t address,
					 unsigned required)
{
	const struct interval *best = NULL;

	for (const struct interval *alias = first; alias && alias->start == first->start;
	     alias = interval_next(alias, address)) {
		if ((alias->flags & required) == required && (!best || outranks(alias, best)))
			best = alias;
	}
	return best;
}

static unsigned binding_of(const struct interval *symbol)
{
	if (symbol->flags & SYMBOL_WEAK)
		return STB_WEAK;
	return symbol->flags & SYMBOL_GLOBAL ? STB_GLOBAL : STB_LOCAL;
}

bool symbols_find(const struct intervals *symbols, uint64_t address, struct symbol *symbol)
{
	const struct interval *best = best_alias(intervals_find(symbols, address), address, 0);

	if (best)
		*symbol = (struct symbol){best->value, best->start, best->size, binding_of(best)};
	return best;
}

const char *symbols_indirect(const struct intervals *symbols, uint64_t resolver)
{
	const struct interval *best =
		best_alias(intervals_find(symbols, resolver), resolver, SYMBOL_INDIRECT);

	return best && best->start == resolver ? best->value : NULL;
}
