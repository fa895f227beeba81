#include "base/table.h"

#include <string.h>

void table_deinit(struct table *table)
{
	free(table->slots);
	*table = (struct table){0};
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity ? old.capacity * 2 : 16;
	table->slots = allocate_resident(table->capacity * sizeof(*table->slots));
	for (size_t i = 0; i < old.capacity; i++) {
		if (old.slots[i].value)
			*table_probe(table, old.slots[i].a, old.slots[i].b) = old.slots[i];
	}
	free(old.slots);
}

void table_put(struct table *table, uint64_t a, uint64_t b, void *value)
{
	if (table->count * 3 >= table->capacity * 2)
		grow(table);
	struct table_slot *slot = table_probe(table, a, b);

	table->count += !slot->value;
	*slot = (struct table_slot){a, b, value};
}

void interner_deinit(struct interner *interner)
{
	table_deinit(&interner->table);
	arena_deinit(&interner->arena);
}

static uint64_t hash_bytes(const uint8_t *bytes, size_t size)
{
	uint64_t hash = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_pair(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *bytes++;
	return hash_pair(hash, word);
}

struct interned *intern(struct interner *interner, const void *key, size_t size)
{
	uint64_t hash = hash_bytes(key, size), clashes = 0;
	struct interned *entry;

	for (; (entry = table_get(&interner->table, hash, clashes)); clashes++) {
		if (entry->size == size && (!size || !memcmp(entry->key, key, size)))
			return entry;
	}
	entry = arena_allocate(&interner->arena, sizeof(*entry) + size + 1);
	entry->size = size;
	if (size)
		memcpy(entry->key, key, size);
	table_put(&interner->table, hash, clashes, entry);
	return entry;
}

const char *intern_string(struct interner *interner, const char *text)
{
	return intern(interner, text, strlen(text))->key;
}
