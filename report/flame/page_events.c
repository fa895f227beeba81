#include "report/flame/page_events.h"

static void put_kinds(struct json *json)
{
	static const char *const colours[JIT_EVENT_KINDS] = {
		[JITDUMP_EVENT_OTHER] = "#5b84c4",
		[JITDUMP_EVENT_GC] = "#bd59a6",
		[JITDUMP_EVENT_DEOPTIMISATION] = "#dd4b39",
		[JITDUMP_EVENT_CACHE_FLUSH] = "#c28a1e",
	};

	json_open(json, "eventKinds", '[');
	for (unsigned kind = 0; kind < JIT_EVENT_KINDS; kind++) {
		json_open(json, NULL, '{');
		json_string(json, "name", jit_event_kind_name(kind));
		json_string(json, "colour", colours[kind]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* A text that is new is added to the open array. */
static size_t text_index(struct table *indexes, struct json *json, const char *text)
{
	int64_t index = index_get(indexes, (uintptr_t)text, 0);

	if (index >= 0)
		return index;
	json_separate(json, ",\n");
	json_string(json, NULL, text);
	return index_put(indexes, (uintptr_t)text, 0, indexes->count);
}

void page_events_put(const struct jit_events *events, uint64_t origin, struct json *json,
		     struct page_tables *tables)
{
	AUTO(table_deinit) struct table texts = {0};
	uint64_t time = origin, pid = 0, tid = 0;

	json_separate(json, ",\n");
	put_kinds(json);
	json_open(json, "eventTexts", '[');
	for (size_t i = 0; i < events->list.count; i++) {
		const struct jit_event *event = &events->list.items[i];

		page_table_put(tables, event->kind);
		page_table_put_change(tables, &time, event->start / 1000);
		page_table_put(tables, event->end - event->start);
		page_table_put_change(tables, &pid, event->pid);
		page_table_put_change(tables, &tid, event->tid);
		page_table_put(tables, text_index(&texts, json, event->name));
		page_table_put(tables, text_index(&texts, json, event->function));
		page_table_put(tables, text_index(&texts, json, event->detail));
		page_table_put(tables, event->line);
		if (event->line)
			page_table_put(tables, text_index(&texts, json, event->file));
	}
	json_close(json, ']');
	page_table_end(tables, NULL, "events", events->list.count);
}
