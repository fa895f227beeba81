/*
 * Reads objects on V8's heap while V8 reports an event, when none of them can move.
 *
 * V8 promises nothing about their layout. So the kernel is asked about each page before it is read,
 * and a wrong guess gives 0 or an empty span, never a fault. The calls also accept such a 0 as an
 * object, so a chain of reads needs one check at its end.
 */
#ifndef AGENT_V8_ENGINE_HEAP_H
#define AGENT_V8_ENGINE_HEAP_H

#include "agent/v8/engine/api.h"
#include "base/span.h"

/* A word of the heap: a tagged pointer to an object, or a small integer. */
typedef uint64_t tagged;

enum {
	HEAP_WORD = 8,
	HEAP_OBJECT_TAG = 1,
	HEAP_CACHED_PAGES = 64,
};

enum heap_type {
	HEAP_OTHER,
	HEAP_STRING,
	HEAP_BYTE_ARRAY,
	HEAP_FIXED_ARRAY,
	HEAP_BYTECODE_ARRAY,
	HEAP_INTERPRETER_DATA,
	HEAP_CODE,
	HEAP_DEBUG_INFO,
	HEAP_SCOPE_INFO,
	HEAP_SCRIPT,
	HEAP_SHARED_FUNCTION_INFO,
	HEAP_TYPES
};

/* The pages that were found readable. Use one for a single event, and start with all zeros. */
struct heap {
	uintptr_t pages[HEAP_CACHED_PAGES];
};

/* Reads the constants that V8 publishes for debuggers. Call it once. If some are absent, or V8
 * compresses pointers, nothing can be read. */
void heap_load_layout(void);
bool heap_has_layout(void);

/* The `size` bytes at any address of the process. */
struct span heap_bytes(struct heap *heap, uintptr_t address, size_t size);
uint64_t heap_word(struct heap *heap, uintptr_t address);

/* The word `offset` bytes into an object. */
tagged heap_field(struct heap *heap, tagged object, size_t offset);
enum heap_type heap_type_of(struct heap *heap, tagged object);
/* The offset of the first of an object's leading fields that points to this type, or 0. */
size_t heap_find_field(struct heap *heap, tagged object, enum heap_type type);
/* What that field points to, or 0. */
tagged heap_find(struct heap *heap, tagged object, enum heap_type type);

/* For arrays of any type. A weak element is returned as a plain pointer. */
size_t heap_length(struct heap *heap, tagged array);
tagged heap_element(struct heap *heap, tagged array, size_t index);
/* The same for a small integer, at an index that the caller knows to be below the length. */
int32_t heap_integer_at(struct heap *heap, tagged array, size_t index);
/* The contents of a HEAP_BYTE_ARRAY. */
struct span heap_byte_array(struct heap *heap, tagged array);

/* A HEAP_STRING as UTF-8, with spaces for control characters. The caller frees it. NULL if it
 * cannot be read. */
char *heap_string(struct heap *heap, tagged string);

tagged heap_object_of(struct heap *heap, const struct v8_local *local);

static inline bool heap_is_integer(tagged word)
{
	return !(uint32_t)word;
}

static inline int32_t heap_integer(tagged word)
{
	return (int32_t)(word >> 32);
}

#endif
