#include "record/code/code_pages.h"

#include "procfs/memory.h"
#include "session/space/space.h"

enum {
	PAGE = 4096, /* need not be the machine's */
	MAX_TOTAL_SIZE = 64 << 20,
	NEIGHBOURS = 16,    /* on each side; few functions are longer than 64 KiB */
	COMPARED_SIZE = 64, /* around a sampled address */
	LONGEST_PATCH = 16,
};

enum mark {
	MARK_SAMPLED = 1,
	MARK_READ = 2,	   /* it had no name, and was read after its sample */
	MARK_REPLACED = 4, /* and later held other code */
};

struct page {
	uint8_t *bytes; /* NULL until it is read */
	uint8_t *marks; /* one for each byte; NULL until it is sampled */
	uint64_t tried_at, read_at, replaced_at;
	bool has_neighbours; /* they have been read since this page last changed */
};

static const struct mapping private_memory = {.kind = MAPPING_MEMORY},
			    shared_memory = {.kind = MAPPING_MEMORY};

void code_pages_deinit(struct code_pages *pages)
{
	for (size_t i = 0; i < pages->by_number.capacity; i++) {
		struct page *page = pages->by_number.slots[i].value;

		if (page) {
			free(page->bytes);
			free(page->marks);
		}
		free(page);
	}
	table_deinit(&pages->by_number);
	range_map_deinit(&pages->regions);
	*pages->total_size -= pages->size;
	*pages = (struct code_pages){pages->pid, .total_size = pages->total_size};
}

void code_pages_set_region(struct code_pages *pages, uint64_t start, uint64_t end, bool is_code,
			   bool is_shared)
{
	const struct mapping *kind = is_shared ? &shared_memory : &private_memory;

	if (start < end)
		range_map_set(&pages->regions, (struct range){start, end, is_code ? kind : NULL});
}

static const struct range *region_at(const struct code_pages *pages, uint64_t address)
{
	return address < UINT64_MAX ? range_map_first(&pages->regions, address, address + 1) : NULL;
}

bool code_pages_hold(const struct code_pages *pages, uint64_t address)
{
	return region_at(pages, address);
}

bool code_pages_are_shared(const struct code_pages *pages, uint64_t address)
{
	const struct range *region = region_at(pages, address);

	return region && region->mapping == &shared_memory;
}

static bool has_room(const struct code_pages *pages)
{
	return *pages->total_size < MAX_TOTAL_SIZE;
}

static uint8_t *allocate_page(struct code_pages *pages)
{
	pages->size += PAGE;
	*pages->total_size += PAGE;
	return allocate(1, PAGE);
}

/* NULL if it is new and there is no room. */
static struct page *page_numbered(struct code_pages *pages, uint64_t number)
{
	struct page *page = table_get(&pages->by_number, number, 0);

	if (!page && has_room(pages))
		table_put(&pages->by_number, number, 0, page = allocate(1, sizeof(*page)));
	return page;
}

void code_pages_note_sample(struct code_pages *pages, uint64_t address)
{
	struct page *page = page_numbered(pages, address / PAGE);

	if (!page)
		return;
	if (!page->marks)
		page->marks = allocate_page(pages);
	page->marks[address % PAGE] |= MARK_SAMPLED;
}

/* The main thread may have exited before the others, and then gives no access. */
static bool read_memory(struct code_pages *pages, uint64_t address, void *out, size_t size)
{
	struct remote_memory process = remote_memory_of(pages->pid),
			     thread = remote_memory_of(pages->tid);

	return remote_read(&process, address, out, size) ||
	       (pages->tid && pages->tid != pages->pid && remote_read(&thread, address, out, size));
}

bool is_other_code(const uint8_t *before, const uint8_t *after, size_t size)
{
	size_t changed = 0;

	for (size_t i = 0; i < size; i++)
		changed += before[i] != after[i];
	return changed > LONGEST_PATCH && changed > size / 4;
}

static void note_replacements(struct page *page, const uint8_t *after, uint64_t now)
{
	for (size_t at = 0; page->marks && at < PAGE; at++) {
		size_t first = min_u64(at - min_u64(at, COMPARED_SIZE / 2), PAGE - COMPARED_SIZE);

		if (page->marks[at] & MARK_READ &&
		    is_other_code(page->bytes + first, after + first, COMPARED_SIZE)) {
			page->marks[at] = MARK_SAMPLED | MARK_REPLACED;
			page->replaced_at = now;
		}
	}
}

/* Returns NULL unless the page's copy is now up to date. */
static struct page *read_page(struct code_pages *pages, uint64_t number)
{
	struct page *page = page_numbered(pages, number);
	uint8_t bytes[PAGE];

	if (!page || page->tried_at == pages->now)
		return page && page->read_at == pages->now ? page : NULL;
	page->tried_at = pages->now;
	if (!read_memory(pages, number * PAGE, bytes, PAGE))
		return NULL;
	page->read_at = pages->now;
	if (!page->bytes)
		page->bytes = allocate_page(pages);
	if (memcmp(page->bytes, bytes, PAGE) != 0) {
		note_replacements(page, bytes, pages->now);
		memcpy(page->bytes, bytes, PAGE);
		page->has_neighbours = false;
	}
	return page;
}

bool code_pages_read(struct code_pages *pages, uint64_t start, uint64_t end)
{
	for (uint64_t number = start / PAGE; number <= (end - 1) / PAGE; number++) {
		if (!code_pages_hold(pages, number * PAGE) || !read_page(pages, number))
			return false;
	}
	return true;
}

void code_pages_read_around(struct code_pages *pages, uint64_t address)
{
	uint64_t number = address / PAGE;
	struct page *page = read_page(pages, number);

	if (!page || !page->marks)
		return;
	page->marks[address % PAGE] |= MARK_READ;
	if (page->has_neighbours)
		return;
	page->has_neighbours = true;
	for (uint64_t near = number - min_u64(number, NEIGHBOURS); near <= number + NEIGHBOURS;
	     near++)
		code_pages_read(pages, near * PAGE, near * PAGE + 1);
}

void code_pages_get_live(struct code_pages *pages, uint64_t start, uint64_t end, struct buffer *out)
{
	out->size = 0;
	if (!code_pages_hold(pages, start) || !code_pages_hold(pages, end - 1) ||
	    !read_memory(pages, start, buffer_extend(out, end - start), end - start))
		out->size = 0;
}

void code_pages_get_copy(const struct code_pages *pages, uint64_t start, uint64_t end,
			 struct buffer *out)
{
	out->size = 0;
	for (uint64_t at = start; at < end; at = start + out->size) {
		const struct page *page = table_get(&pages->by_number, at / PAGE, 0);

		if (!page || !page->bytes) {
			out->size = 0;
			return;
		}
		buffer_bytes(out, page->bytes + at % PAGE, min_u64(end - at, PAGE - at % PAGE));
	}
}

struct code_history code_pages_history(const struct code_pages *pages, uint64_t start, uint64_t end)
{
	struct code_history history = {0};

	for (uint64_t at = start, size; at < end; at += size) {
		const struct page *page = table_get(&pages->by_number, at / PAGE, 0);
		unsigned marks = 0;

		size = min_u64(end - at, PAGE - at % PAGE);
		for (size_t i = 0; page && page->marks && i < size; i++)
			marks |= page->marks[at % PAGE + i];
		history.is_sampled |= !!(marks & MARK_SAMPLED);
		history.was_read_after_sample |= !!(marks & MARK_READ);
		if (marks & MARK_REPLACED)
			history.replaced_at = max_u64(history.replaced_at, page->replaced_at);
	}
	return history;
}
