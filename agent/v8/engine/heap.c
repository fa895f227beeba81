#include "agent/v8/engine/heap.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	SMALLEST_PAGE = 4096,
	WEAK_TAG = 2,
	ARRAY_LENGTH_AT = 8,
	ARRAY_DATA_AT = 16,
	SEARCHED_FIELDS = 6,
	MAX_STRING_LENGTH = 1 << 16,
	MAX_STRING_DEPTH = 64,
	MAX_UTF8_PER_UNIT = 3,
};

/* The bits of a string's instance type, and the fields of each representation. */
enum {
	REPRESENTATION_MASK = 7,
	SEQUENTIAL = 0,
	CONS = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	ONE_BYTE = 8,
	UNCACHED_EXTERNAL = 16,
	FIRST_NONSTRING = 128,

	STRING_LENGTH_AT = 12,
	STRING_FIRST_AT = 16,  /* the characters, or the string that this one refers to */
	STRING_SECOND_AT = 24, /* the second half, a slice's offset, or the external characters */
};

/* Newer versions keep what code depends on in "trusted" and "protected" arrays. */
static const struct {
	enum heap_type type;
	const char *constant;
} type_names[] = {
	{HEAP_SHARED_FUNCTION_INFO, "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"},
	{HEAP_SCRIPT, "v8dbg_type_Script__SCRIPT_TYPE"},
	{HEAP_SCOPE_INFO, "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE"},
	{HEAP_BYTE_ARRAY, "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE"},
	{HEAP_BYTE_ARRAY, "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE"},
	{HEAP_FIXED_ARRAY, "v8dbg_type_FixedArray__FIXED_ARRAY_TYPE"},
	{HEAP_FIXED_ARRAY, "v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE"},
	{HEAP_FIXED_ARRAY, "v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE"},
	{HEAP_BYTECODE_ARRAY, "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE"},
	{HEAP_INTERPRETER_DATA, "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE"},
	{HEAP_CODE, "v8dbg_type_Code__CODE_TYPE"},
	{HEAP_DEBUG_INFO, "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE"},
};

static struct {
	bool is_known;
	int instance_type_at;			  /* in a map */
	int instance_types[COUNT_OF(type_names)]; /* 0 if this V8 lacks the type */
} layout;

/* The kernel reads the new signal mask before it rejects the unknown request, so the call changes
 * nothing. It is far cheaper than reading /proc, and sandboxes allow it. */
static bool kernel_can_read(uintptr_t address)
{
	int hosts_errno = errno;
	bool can_read =
		syscall(SYS_rt_sigprocmask, -1, address, NULL, _NSIG / 8) && errno == EINVAL;

	errno = hosts_errno;
	return can_read;
}

void heap_load_layout(void)
{
	int tagged_size;

	/* An emulator may reject the request first, and so find even the first page readable. */
	layout.is_known = !kernel_can_read(HEAP_WORD) &&
			  v8_debug_constant("v8dbg_TaggedSize", &tagged_size) &&
			  tagged_size == HEAP_WORD &&
			  v8_debug_constant("v8dbg_class_Map__instance_type__uint16_t",
					    &layout.instance_type_at);
	for (size_t i = 0; i < COUNT_OF(type_names); i++)
		v8_debug_constant(type_names[i].constant, &layout.instance_types[i]);
}

bool heap_has_layout(void)
{
	return layout.is_known;
}

static bool is_readable(struct heap *heap, uintptr_t page)
{
	uintptr_t *known = &heap->pages[page % HEAP_CACHED_PAGES];

	if (*known == page)
		return page;
	if (!page || !layout.is_known || !kernel_can_read(page * SMALLEST_PAGE))
		return false;
	*known = page;
	return true;
}

struct span heap_bytes(struct heap *heap, uintptr_t address, size_t size)
{
	if (!size || size > UINTPTR_MAX - address)
		return (struct span){0};
	for (uintptr_t page = address / SMALLEST_PAGE; page <= (address + size - 1) / SMALLEST_PAGE;
	     page++) {
		if (!is_readable(heap, page))
			return (struct span){0};
	}
	return (struct span){(const uint8_t *)address,
			     size}; /* NOLINT(performance-no-int-to-ptr) */
}

/* Leaves `value` alone if it cannot be read. */
static inline void read_value(struct heap *heap, uintptr_t address, void *value, size_t size)
{
	uintptr_t page = address / SMALLEST_PAGE;
	bool is_known = page && heap->pages[page % HEAP_CACHED_PAGES] == page &&
			address % SMALLEST_PAGE <= SMALLEST_PAGE - size;

	if (is_known || heap_bytes(heap, address, size).data)
		memcpy(value, (const void *)address, size);
}

uint64_t heap_word(struct heap *heap, uintptr_t address)
{
	uint64_t word = 0;

	read_value(heap, address, &word, sizeof(word));
	return word;
}

static bool is_object(tagged word)
{
	return word % HEAP_WORD == HEAP_OBJECT_TAG;
}

tagged heap_field(struct heap *heap, tagged object, size_t offset)
{
	return is_object(object) ? heap_word(heap, object - HEAP_OBJECT_TAG + offset) : 0;
}

/* UINT16_MAX if it is no object. */
static unsigned instance_type_of(struct heap *heap, tagged object)
{
	tagged map = heap_field(heap, object, 0);
	uint16_t type = UINT16_MAX;

	if (is_object(map))
		read_value(heap, map - HEAP_OBJECT_TAG + layout.instance_type_at, &type,
			   sizeof(type));
	return type;
}

enum heap_type heap_type_of(struct heap *heap, tagged object)
{
	int type = (int)instance_type_of(heap, object);

	if (type < FIRST_NONSTRING)
		return HEAP_STRING;
	for (size_t i = 0; i < COUNT_OF(type_names); i++) {
		if (type == layout.instance_types[i])
			return type_names[i].type;
	}
	return HEAP_OTHER;
}

size_t heap_find_field(struct heap *heap, tagged object, enum heap_type type)
{
	for (size_t field = 1; field <= SEARCHED_FIELDS; field++) {
		if (heap_type_of(heap, heap_field(heap, object, field * HEAP_WORD)) == type)
			return field * HEAP_WORD;
	}
	return 0;
}

tagged heap_find(struct heap *heap, tagged object, enum heap_type type)
{
	size_t at = heap_find_field(heap, object, type);

	return at ? heap_field(heap, object, at) : 0;
}

size_t heap_length(struct heap *heap, tagged array)
{
	tagged length = heap_field(heap, array, ARRAY_LENGTH_AT);

	return heap_is_integer(length) && heap_integer(length) > 0 ? heap_integer(length) : 0;
}

int32_t heap_integer_at(struct heap *heap, tagged array, size_t index)
{
	return heap_integer(heap_field(heap, array, ARRAY_DATA_AT + index * HEAP_WORD));
}

tagged heap_element(struct heap *heap, tagged array, size_t index)
{
	if (index >= heap_length(heap, array))
		return 0;
	return heap_field(heap, array, ARRAY_DATA_AT + index * HEAP_WORD) & ~(tagged)WEAK_TAG;
}

struct span heap_byte_array(struct heap *heap, tagged array)
{
	if (heap_type_of(heap, array) != HEAP_BYTE_ARRAY)
		return (struct span){0};
	return heap_bytes(heap, array - HEAP_OBJECT_TAG + ARRAY_DATA_AT, heap_length(heap, array));
}

tagged heap_object_of(struct heap *heap, const struct v8_local *local)
{
	uintptr_t value = (uintptr_t)local;

	return is_object(value) ? value : heap_word(heap, value);
}

/* ---- Strings ---- */

static uint32_t string_length(struct heap *heap, tagged string)
{
	uint32_t length = 0;

	read_value(heap, string - HEAP_OBJECT_TAG + STRING_LENGTH_AT, &length, sizeof(length));
	return length;
}

/* The UTF-16 code unit at `index`, or -1. */
static int code_unit(struct heap *heap, tagged string, uint32_t index)
{
	for (int depth = 0; depth < MAX_STRING_DEPTH; depth++) {
		unsigned type = instance_type_of(heap, string);
		unsigned representation = type & REPRESENTATION_MASK;
		uintptr_t units = string - HEAP_OBJECT_TAG + STRING_FIRST_AT;

		if (type >= FIRST_NONSTRING)
			break;
		if (representation == EXTERNAL && !(type & UNCACHED_EXTERNAL)) {
			units = heap_field(heap, string, STRING_SECOND_AT);
			representation = SEQUENTIAL;
		}
		if (representation == SEQUENTIAL) {
			size_t width = type & ONE_BYTE ? 1 : 2;
			struct span unit = heap_bytes(heap, units + index * width, width);

			if (!unit.data)
				break;
			return width == 1 ? *unit.data : *(const uint16_t *)(const void *)unit.data;
		}
		tagged first = heap_field(heap, string, STRING_FIRST_AT);

		if (representation == CONS && index >= string_length(heap, first)) {
			index -= string_length(heap, first);
			first = heap_field(heap, string, STRING_SECOND_AT);
		} else if (representation == SLICED) {
			index += heap_integer(heap_field(heap, string, STRING_SECOND_AT));
		} else if (representation != CONS && representation != THIN) {
			break;
		}
		string = first;
	}
	return -1;
}

static char *put_utf8(char *out, uint32_t point)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	*out++ = (char)(leads[trailing] | point >> 6 * trailing);
	while (trailing--)
		*out++ = (char)(0x80 | (point >> 6 * trailing & 0x3f));
	return out;
}

/* Most names and paths lie in one piece, with a byte for each character. Empty for the others. */
static struct span one_byte_units(struct heap *heap, tagged string, uint32_t length)
{
	unsigned type = instance_type_of(heap, string);

	if ((type & (REPRESENTATION_MASK | ONE_BYTE)) != (SEQUENTIAL | ONE_BYTE))
		return (struct span){0};
	return heap_bytes(heap, string - HEAP_OBJECT_TAG + STRING_FIRST_AT, length);
}

char *heap_string(struct heap *heap, tagged string)
{
	if (heap_type_of(heap, string) != HEAP_STRING)
		return NULL;
	uint32_t length = string_length(heap, string);
	char *text = length <= MAX_STRING_LENGTH ? malloc(MAX_UTF8_PER_UNIT * length + 1) : NULL;
	char *out = text;

	if (!text)
		return NULL;
	const uint8_t *units = one_byte_units(heap, string, length).data;

	for (uint32_t i = 0; i < length; i++) {
		int point = units ? units[i] : code_unit(heap, string, i);
		bool is_high = (point & ~0x3ff) == 0xd800 && i + 1 < length;
		int low = is_high ? code_unit(heap, string, i + 1) : 0;

		if (point < 0) {
			free(text);
			return NULL;
		}
		if ((low & ~0x3ff) == 0xdc00) {
			point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
			i++;
		}
		out = put_utf8(out, point < ' ' ? ' ' : point);
	}
	*out = '\0';
	return text;
}
