#include "base/heap.h"

#include <stdbool.h>

static bool precedes(const struct heap_item *a, const struct heap_item *b)
{
	return a->key != b->key ? a->key < b->key : a->tie < b->tie;
}

void heap_push(heap *queue, struct heap_item item)
{
	size_t at = queue->count;

	array_push(queue, item);
	for (; at && precedes(&item, &queue->items[(at - 1) / 2]); at = (at - 1) / 2)
		queue->items[at] = queue->items[(at - 1) / 2];
	queue->items[at] = item;
}

static void replace_first(heap *queue, struct heap_item item)
{
	struct heap_item *items = queue->items;
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
		child += child + 1 < queue->count && precedes(&items[child + 1], &items[child]);
		if (!precedes(&items[child], &item))
			break;
		items[at] = items[child];
	}
	items[at] = item;
}

void *heap_pop(heap *queue)
{
	void *value = queue->items[0].value;

	queue->count--;
	replace_first(queue, queue->items[queue->count]);
	return value;
}

void heap_rekey_first(heap *queue, uint64_t key)
{
	replace_first(queue, (struct heap_item){key, queue->items[0].tie, queue->items[0].value});
}
