#include "report/export/firefox/markers.h"

#include <inttypes.h>

#include "report/export/common/stacks.h"

enum {
	MARKERS_PER_JOB = 4096,
	PAYLOAD_SIZE = 96,
};

enum {
	CELL_TITLE,
	CELL_TIME,
	CELL_END,
	CELL_PHASE,
	CELL_CATEGORY
};

enum {
	PHASE_INSTANT,
	PHASE_INTERVAL
};

struct marker_job {
	struct job job;
	struct marker *first;
	size_t count;
};

const char marker_schema[] =
	"[{\"name\":\"Compile\",\"display\":[\"marker-chart\",\"marker-table\"],"
	"\"chartLabel\":\"{marker.data.function}\",\"tooltipLabel\":\"{marker.data.function}\","
	"\"tableLabel\":\"{marker.data.function} ({marker.data.tier}, {marker.data.size})\","
	"\"data\":["
	"{\"key\":\"function\",\"label\":\"Function\",\"format\":\"unique-string\","
	"\"searchable\":true},"
	"{\"key\":\"tier\",\"label\":\"Tier\",\"format\":\"string\",\"searchable\":true},"
	"{\"key\":\"address\",\"label\":\"Address\",\"format\":\"string\",\"searchable\":true},"
	"{\"key\":\"size\",\"label\":\"Code size\",\"format\":\"bytes\"}]},"
	"{\"name\":\"RuntimeEvent\",\"display\":[\"marker-chart\",\"marker-table\","
	"\"timeline-overview\"],\"chartLabel\":\"{marker.data.name} {marker.data.function}\","
	"\"tableLabel\":\"{marker.data.name} {marker.data.function} {marker.data.detail}\","
	"\"data\":["
	"{\"key\":\"name\",\"label\":\"Event\",\"format\":\"string\",\"searchable\":true},"
	"{\"key\":\"function\",\"label\":\"Function\",\"format\":\"string\",\"searchable\":true},"
	"{\"key\":\"line\",\"label\":\"Line\",\"format\":\"string\",\"searchable\":true},"
	"{\"key\":\"detail\",\"label\":\"Detail\",\"format\":\"string\",\"searchable\":true}]}]";

void markers_deinit(struct markers *markers)
{
	for (size_t i = 0; i < markers->job_count; i++)
		job_abandon(&markers->jobs[i].job);
	free(markers->jobs);
	free(markers->list.items);
	free(markers->events.items);
}

void markers_add(struct markers *markers, const struct mapping *mapping, uint64_t time)
{
	struct symbol symbol;

	if (!image_symbol(mapping->image, mapping->offset, &symbol))
		symbol.name = image_short_name(mapping->image);
	array_push(&markers->list,
		   (struct marker){symbol.name, mapping, time, .size = export_code_size(mapping)});
}

/* The profiler's chart has a row for each title. */
void markers_add_event(struct markers *markers, const struct jit_event *event, uint64_t start,
		       uint64_t end)
{
	const char *title = event->kind == JITDUMP_EVENT_OTHER && *event->name
				    ? event->name
				    : jit_event_kind_name(event->kind);

	array_push(&markers->events, (struct event_marker){event, start, end, .title = title});
}

static void read_tiers(void *context)
{
	const struct marker_job *job = context;
	AUTO(buffer_deinit) struct buffer scratch = {0};

	for (struct marker *marker = job->first; marker < job->first + job->count; marker++)
		marker->tier = tier_of_generated(marker->mapping->image, marker->name, &scratch);
}

void markers_start(struct markers *markers)
{
	markers->job_count = (markers->list.count + MARKERS_PER_JOB - 1) / MARKERS_PER_JOB;
	markers->jobs = allocate(markers->job_count, sizeof(*markers->jobs));
	for (size_t i = 0; i < markers->job_count; i++) {
		struct marker_job *job = &markers->jobs[i];

		job->first = markers->list.items + i * MARKERS_PER_JOB;
		job->count = min_u64(markers->list.count - i * MARKERS_PER_JOB, MARKERS_PER_JOB);
		job_start(&job->job, read_tiers, job);
	}
}

static int64_t event_cell(const struct event_marker *marker, unsigned cell)
{
	bool is_span = marker->event->end > marker->event->start;

	switch (cell) {
	case CELL_TITLE:
		return marker->title_row;
	case CELL_TIME:
		return (int64_t)marker->start;
	case CELL_END:
		return is_span ? (int64_t)marker->end : CELL_NULL;
	case CELL_PHASE:
		return is_span ? PHASE_INTERVAL : PHASE_INSTANT;
	default:
		return EVENT_CATEGORY;
	}
}

static int64_t marker_cell(const void *context, size_t row, unsigned cell)
{
	const struct markers *markers = context;

	if (row >= markers->list.count)
		return event_cell(&markers->events.items[row - markers->list.count], cell);
	switch (cell) {
	case CELL_TITLE:
		return markers->title_row;
	case CELL_TIME:
		return (int64_t)markers->list.items[row].time;
	case CELL_END:
		return CELL_NULL;
	case CELL_PHASE:
		return PHASE_INSTANT;
	default:
		return markers->list.items[row].tier;
	}
}

static void put_compilation(const struct markers *markers, size_t row, struct buffer *out)
{
	const struct marker *marker = &markers->list.items[row];

	buffer_text(out, "{\"type\":\"" MARKER_TITLE "\",\"function\":");
	put_number(out, markers->first_name_row + row, 10, 0, 0);
	buffer_text(out, ",\"tier\":\"");
	buffer_text(out, tier_name(marker->tier));
	buffer_text(out, "\",\"address\":\"0x");
	put_number(out, marker->mapping->start, 16, 0, 0);
	buffer_text(out, "\",\"size\":");
	put_number(out, marker->size, 10, 0, 0);
	buffer_text(out, "},");
}

/* The profiler shows no line for a field that is absent. */
static void put_event(const struct jit_event *event, struct buffer *out)
{
	const char *const fields[][2] = {
		{"name", event->name}, {"function", event->function}, {"detail", event->detail}};
	struct json json = {.out = out};

	json_open(&json, NULL, '{');
	json_literal(&json, "type", "\"RuntimeEvent\"");
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		if (*fields[i][1])
			json_string(&json, fields[i][0], fields[i][1]);
	}
	if (event->file) {
		AUTO_FREE char *line = format_string("%s:%" PRIu32, event->file, event->line);

		json_string(&json, "line", line);
	}
	json_close(&json, '}');
	buffer_text(out, ",");
}

static void put_payloads(const struct array_source *source, size_t first, size_t end,
			 struct buffer *out)
{
	const struct markers *markers = source->items;

	for (size_t row = first; row < end; row++) {
		if (row < markers->list.count)
			put_compilation(markers, row, out);
		else
			put_event(markers->events.items[row - markers->list.count].event, out);
	}
}

void markers_write(struct markers *markers, struct array_writer *writer)
{
	static const struct column columns[] = {
		{"name", .cell = CELL_TITLE},
		{"startTime", .cell = CELL_TIME, .form = CELL_MILLISECONDS},
		{"endTime", .cell = CELL_END, .form = CELL_MILLISECONDS},
		{"phase", .cell = CELL_PHASE},
		{"category", .cell = CELL_CATEGORY},
		{0},
	};
	size_t count = markers->list.count + markers->events.count;

	for (size_t i = markers->job_count; i--;)
		job_await(&markers->jobs[i].job);
	markers->table =
		(struct column_table){.rows = count, .cell_of = marker_cell, .context = markers};
	json_open(&writer->json, "markers", '{');
	column_table_write(writer, &markers->table, columns);
	array_writer_add(writer, "data",
			 (struct array_source){put_payloads, markers, NULL, count, PAYLOAD_SIZE});
	json_close(&writer->json, '}');
}
