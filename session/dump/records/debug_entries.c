/* The V8 of Node 20 frees a script's name before writing it. The name keeps its length, but the
 * allocator overwrites its first 16 bytes, often with NULs. So an entry may not end at its first
 * NUL. */
#include "session/dump/records/debug_entries.h"

#include <ctype.h>

#include "base/memory.h"

enum {
	FIELDS_SIZE = sizeof(struct jitdump_debug_entry),
	OVERWRITTEN_BYTES = 16,
};

static const char unknown_file[] = JIT_UNKNOWN_FILE;

struct parser {
	const struct jit_debug *debug;
	const struct jit_entry_owner *owner;
	bool swap;
	const char *recovered; /* the last file name that was taken from the function's name */
};

static bool is_near(const struct parser *parser, uint64_t offset)
{
	return offset + JIT_ENTRY_REACH <= parser->owner->code_size + 2 * JIT_ENTRY_REACH;
}

static bool has_byte_in(const uint8_t *bytes, size_t size, uint8_t low, uint8_t high)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] >= low && bytes[i] <= high)
			return true;
	}
	return false;
}

/* V8 ends a function's name with " SCRIPT:LINE" or " SCRIPT:LINE:COLUMN". Returns the offset of the
 * end of SCRIPT, or 0. */
static size_t script_end(const char *name)
{
	const char *mark = strstr(name, JIT_AMBIGUOUS_MARK);
	size_t length = mark ? (size_t)(mark - name) : strlen(name), end = length;

	for (int numbers = 0; numbers < 2; numbers++) {
		size_t i = end;

		while (i && isdigit((unsigned char)name[i - 1]))
			i--;
		if (!i || i == end || name[i - 1] != ':')
			break;
		end = i - 1;
	}
	return end < length ? end : 0;
}

/* Returns the script from the function's name if `field` is a damaged copy of it, or else NULL. The
 * field may end in padding. */
static const char *recover_file(struct parser *parser, struct span field)
{
	const char *name = parser->owner->name;
	size_t end = script_end(name);

	for (size_t size = field.size - 1; size && !field.data[size]; size--) {
		if (size >= end || name[end - size - 1] != ' ')
			continue;
		const char *script = name + end - size;
		size_t lost = min_u64(size, OVERWRITTEN_BYTES);

		if (memcmp(script + lost, field.data + lost, size - lost) != 0)
			continue;
		if (!parser->recovered || strlen(parser->recovered) != size)
			parser->recovered = memcpy(arena_allocate(parser->owner->arena, size + 1),
						   script, size);
		return parser->recovered;
	}
	return NULL;
}

/* `field` is a file name with its NUL. In the last entry, it includes any padding. */
static const char *file_in(struct parser *parser, struct span field, const char *previous)
{
	const char *text = (const char *)field.data;
	size_t size = field.size;

	while (size && !field.data[size - 1])
		size--;
	if (size == 1 && *text == *JITDUMP_SAME_FILE)
		return previous;
	bool is_garbage = has_byte_in(field.data, size, 0, ' ' - 1);
	/* A name shorter than a pointer is overwritten without a NUL, and may look like UTF-8. */
	bool is_suspect = size < 8 && has_byte_in(field.data, size, 0x7f, 0xff);
	const char *recovered = is_garbage || is_suspect ? recover_file(parser, field) : NULL;

	return recovered ? recovered : is_garbage ? unknown_file : text;
}

/* Returns a name field that may hold NULs. It ends where the next entry's address, which is near
 * the code, begins. In the last entry, it ends at the last NUL. */
static struct span find_field(const struct parser *parser, struct cursor *in, bool is_last)
{
	const uint8_t *rest = in->bytes.data + in->offset;
	size_t left = cursor_left(in);

	if (is_last) {
		const uint8_t *nul = memrchr(rest, 0, left);

		return cursor_bytes(in, nul ? (uint64_t)(nul + 1 - rest) : UINT64_MAX);
	}
	for (size_t size = 1; size + FIELDS_SIZE < left; size++) {
		struct cursor next = cursor_over((struct span){rest + size, 8}, in->swap);

		if (!rest[size - 1] && is_near(parser, cursor_u64(&next) - parser->debug->address))
			return cursor_bytes(in, size);
	}
	return cursor_bytes(in, UINT64_MAX);
}

static struct span plain_field(struct cursor *in)
{
	size_t start = in->offset;
	const char *text = cursor_string(in);

	return (struct span){(const uint8_t *)text, in->offset - start};
}

/* Clears `is_sound` if there are signs that names hold NULs. */
static size_t parse(struct parser *parser, bool names_hold_nuls, struct jit_entry *entries,
		    bool *is_sound)
{
	struct cursor in = cursor_over(parser->debug->entries, parser->swap);
	size_t count = parser->debug->entry_count;
	struct span last = {0};
	const char *file = "";

	*is_sound = true;
	for (size_t i = 0; i < count; i++) {
		struct jit_entry *entry = &entries[i];

		entry->position = i;
		entry->offset = (int64_t)(cursor_u64(&in) - parser->debug->address);
		entry->line = cursor_u32(&in);
		entry->column = cursor_u32(&in);
		struct span field = names_hold_nuls ? find_field(parser, &in, i + 1 == count)
						    : plain_field(&in);

		if (in.overran) {
			*is_sound = false;
			return i;
		}
		if (!last.data || field.size != last.size ||
		    memcmp(field.data, last.data, field.size) != 0)
			file = file_in(parser, field, file);
		last = field;
		entry->file = file;
		*is_sound &= is_near(parser, entry->offset) && file != unknown_file;
	}
	/* Padding may hold anything, but it is short. */
	*is_sound &= cursor_left(&in) < 8;
	return count;
}

size_t jit_read_entries(const struct jit_debug *debug, bool swap,
			const struct jit_entry_owner *owner, struct jit_entry *entries)
{
	struct parser parser = {debug, owner, swap, NULL};
	bool is_sound;
	size_t count = parse(&parser, false, entries, &is_sound);

	if (is_sound)
		return count;
	count = parse(&parser, true, entries, &is_sound);
	return count == debug->entry_count ? count : parse(&parser, false, entries, &is_sound);
}
