#include "libjitdump/functions.h"

/* Blocks of 256 KiB are scattered over the buckets, but neighbouring addresses get neighbouring
 * buckets. A JIT that fills an arena in order therefore causes few cache misses. */
static uint32_t *bucket_of(const struct jd_functions *table, uintptr_t start)
{
	uint32_t run = (uint64_t)(start >> 18) * 0x9e3779b97f4a7c15 >> 32;

	return &table->buckets[(run + (start & 0x3ffff) / 32) & (table->capacity - 1)];
}

/* The link that leads to this function, or the 0 that ends its chain. */
static uint32_t *link_to(const struct jd_functions *table, uintptr_t start)
{
	uint32_t *link = bucket_of(table, start);

	while (*link && table->items[*link - 1].start != start)
		link = &table->items[*link - 1].next;
	return link;
}

static void chain_in(struct jd_functions *table, struct jd_function *function)
{
	uint32_t *bucket = bucket_of(table, function->start);

	function->next = *bucket;
	*bucket = function - table->items + 1;
}

static void function_deinit(struct jd_function *function)
{
	jd_unregister(function->registration);
	free(function->name);
}

static bool grow_table(struct jd_functions *table)
{
	size_t capacity = table->capacity ? 2 * (size_t)table->capacity : 64;

	if (capacity > UINT32_MAX / sizeof(*table->items))
		return false;
	struct jd_function *items =
		(struct jd_function *)realloc(table->items, capacity * sizeof(*items));
	if (!items)
		return false;
	table->items = items;
	uint32_t *buckets = (uint32_t *)calloc(capacity, sizeof(*buckets));
	if (!buckets)
		return false;
	free(table->buckets);
	table->buckets = buckets;
	table->capacity = capacity;
	for (uint32_t i = 0; i < table->count; i++)
		chain_in(table, &items[i]);
	return true;
}

struct jd_function *jd_functions_find(const struct jd_functions *table, uintptr_t start)
{
	uint32_t position = table->count ? *link_to(table, start) : 0;

	return position ? &table->items[position - 1] : NULL;
}

struct jd_function *jd_functions_add(struct jd_functions *table, uintptr_t start)
{
	jd_functions_remove(table, start);
	if (table->count == table->capacity && !grow_table(table))
		return NULL;
	struct jd_function *function = &table->items[table->count++];
	*function = (struct jd_function){.start = start};
	chain_in(table, function);
	return function;
}

struct jd_function *jd_functions_move(struct jd_functions *table, uintptr_t from, uintptr_t to)
{
	if (from != to)
		jd_functions_remove(table, to);
	struct jd_function *function = jd_functions_find(table, from);
	if (!function)
		return NULL;
	*link_to(table, from) = function->next;
	function->start = to;
	chain_in(table, function);
	jd_registration_move(function->registration, to - from);
	return function;
}

void jd_functions_remove(struct jd_functions *table, uintptr_t start)
{
	uint32_t *link = table->count ? link_to(table, start) : NULL;

	if (!link || !*link)
		return;
	struct jd_function *function = &table->items[*link - 1];
	*link = function->next;
	function_deinit(function);
	const struct jd_function *last = &table->items[--table->count];
	if (function != last) {
		*link_to(table, last->start) = function - table->items + 1;
		*function = *last;
	}
}

void jd_functions_deinit(struct jd_functions *table)
{
	/* Newest first, because libgcc searches a list that begins with the newest. */
	for (uint32_t i = table->count; i > 0; i--)
		function_deinit(&table->items[i - 1]);
	free(table->items);
	free(table->buckets);
	*table = (struct jd_functions){0};
}
