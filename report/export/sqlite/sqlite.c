/* Exports to SQLite in the schema of perf's export, with further tables. No profile is built:
 * samples go to the file as they are read. */
#include <unistd.h>

#include "report/export/common/stacks.h"
#include "report/export/sqlite/calls.h"
#include "report/export/sqlite/sqlite.h"
#include "report/profile/event_choice.h"
#include "report/profile/filter.h"

/* What `data_src` says when nothing is known. */
#define NO_DATA_SOURCE                                                                             \
	(PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | \
	 PERF_MEM_S(TLB, NA))

struct exporter {
	struct export_job *job;
	const struct event *only; /* NULL for all events */
	struct weight *totals;	  /* by event */
	struct source_frames frames;
	struct database database;
	struct task_rows tasks;
	struct code_rows code;
	struct call_rows calls;
	struct jit_events jit_events;
};

/* The fields that only a sample decoded from Intel PT has. */
struct traced_fields {
	struct site target;
	uint64_t type, instructions, flags;
	uint64_t path; /* 0 unless calls are paired */
	bool in_transaction;
};

static void exporter_deinit(struct exporter *exporter)
{
	jit_events_deinit(&exporter->jit_events);
	call_rows_deinit(&exporter->calls);
	code_rows_deinit(&exporter->code);
	task_rows_deinit(&exporter->tasks);
	database_deinit(&exporter->database);
	source_frames_deinit(&exporter->frames);
	free(exporter->totals);
}

/* Returns the sample's call path. Its innermost frame is the sampled instruction, as in
 * export_chain(). */
static uint64_t path_of(struct code_rows *code, const struct sample *sample,
			const struct thread *thread, const struct frame *leaf)
{
	struct stack stack = {0};
	uint64_t path = ROOT_PATH;

	if (event_has_stacks(sample->event))
		stack = view_stack(code->frames, sample, thread);
	size_t first = stack.depth && export_same_function(code->frames, leaf, stack.frames[0]);

	for (size_t i = stack.depth; i-- > first;)
		path = code_rows_path(code, path, stack.frames[i], stack.addresses[i]);
	/* Call paths are told apart by address, and all interpreted lines would share the
	 * interpreter's `ip`. */
	bool is_interpreted = leaf->image && image_is_bytecode(leaf->image);

	if (code->frames->view == VIEW_PROGRAM && stack.depth)
		return code_rows_path(code, path, leaf, stack.addresses[0]);
	return code_rows_path(code, path, leaf, is_interpreted ? export_address(leaf) : sample->ip);
}

static void add_row(struct exporter *exporter, const struct sample *sample,
		    const struct thread *thread, const struct traced_fields *branch)
{
	struct source_frames *frames = exporter->code.frames;
	uint64_t fields = sample_attr(sample)->sample_type;
	const struct frame *leaf = view_leaf(frames, sample, thread);
	struct site site = code_rows_site(&exporter->code, source_frame_of_leaf(frames, leaf));
	const struct comm_row *comm = task_rows_comm(&exporter->tasks, thread);
	uint64_t path =
		branch->path ? branch->path : path_of(&exporter->code, sample, thread, leaf);

	database_add(
		&exporter->database, TABLE_SAMPLES, INT(sample->event->index + 1),
		INT(HOST_MACHINE), INT(comm->thread_id), INT(comm->id), INT(site.dso),
		INT(site.symbol), INT(site.offset), INT(sample->ip), INT(sample->time),
		INT((int32_t)sample->cpu), INT(branch->target.dso), INT(branch->target.symbol),
		INT(branch->target.offset), INT(sample->addr), INT(sample->period),
		INT(fields & PERF_SAMPLE_WEIGHT_STRUCT ? (uint32_t)sample->weight : sample->weight),
		INT(sample->transaction),
		INT(fields & PERF_SAMPLE_DATA_SRC ? sample->data_src : NO_DATA_SOURCE),
		INT(branch->type), INT(branch->in_transaction), INT(path),
		INT(branch->instructions), INT(0), INT(branch->flags));
}

static struct traced_fields traced_fields_of(struct exporter *exporter, const struct sample *sample,
					     const struct thread *thread)
{
	if (!sample->intel_pt)
		return (struct traced_fields){0};
	struct source_frames *frames = exporter->code.frames;
	unsigned flags = sample->intel_pt->step->flags;
	struct traced_fields branch = {
		.type = flags & ~INTEL_PT_IN_TRANSACTION,
		.instructions = sample->intel_pt->instructions,
		.flags = flags,
		.in_transaction = flags & INTEL_PT_IN_TRANSACTION,
	};

	if (sample->addr)
		branch.target = code_rows_site(&exporter->code,
					       source_frame_at(frames, thread, sample->addr));
	if (sample->intel_pt->can_pair)
		branch.path = call_rows_take(&exporter->calls, sample, thread,
					     exporter->database.last_ids[TABLE_SAMPLES] + 1);
	return branch;
}

static struct error *take_sample(void *context, const struct sample *sample, struct thread *thread)
{
	struct exporter *exporter = context;

	exporter->totals[sample->event->index].samples++;
	if (!exporter->only || exporter->only == sample->event) {
		struct traced_fields branch = traced_fields_of(exporter, sample, thread);

		add_row(exporter, sample, thread, &branch);
	}
	return database_check(&exporter->database);
}

static void take_load(void *context, const struct mapping *mapping)
{
	code_rows_add_jit(&((struct exporter *)context)->code, mapping);
}

static void take_record(void *context, const struct record *record, bool passes_filters)
{
	task_rows_note(&((struct exporter *)context)->tasks, record, passes_filters);
}

static struct error *fill(struct export_job *job, int fd, const char *path)
{
	const struct recording *recording = session_recording(job->session);
	const char *event = job->options->event;
	AUTO(exporter_deinit)
	struct exporter exporter = {job, .only = event ? event_named(recording, event) : NULL};
	struct database *database = &exporter.database;
	struct sample_reader reader = {&exporter,
				       .on_sample = take_sample,
				       .on_jit_load = take_load,
				       .on_record = take_record,
				       .jit_events = &exporter.jit_events,
				       .wants_unsampled = true,
				       .callers_match = job->options->callers};
	struct error *err = database_init(database, fd, path);

	if (!err)
		err = source_frames_init(&exporter.frames, job->session, job->stacks);
	if (err)
		return err;
	exporter.totals = allocate(recording->event_count, sizeof(*exporter.totals));
	exporter.tasks = (struct task_rows){.database = database, .session = job->session};
	exporter.code = (struct code_rows){
		.database = database, .frames = &exporter.frames, .tasks = &exporter.tasks};
	database_add(database, TABLE_MACHINES, INT(-1), TEXT(""));
	for (size_t i = 0; i < recording->event_count; i++) {
		database_add(database, TABLE_EVENTS, TEXT(recording->events[i].name));
		if (recording->events[i].is_trace)
			call_rows_add_types(database);
	}
	exporter.calls.code = &exporter.code;
	code_rows_begin(&exporter.code);
	err = filter_run(job->session, &exporter.frames, &reader);
	if (err)
		return err;
	event_choose_by_totals(job->session, exporter.totals, event, false); /* for its warnings */
	for (size_t i = 0; i < exporter.jit_events.list.count; i++)
		code_rows_add_event(&exporter.code, &exporter.jit_events.list.items[i]);
	call_rows_finish(&exporter.calls);
	task_rows_finish(&exporter.tasks);
	return database_finish(database);
}

static struct error *copy_out(struct export_job *job, int fd)
{
	const size_t step = 1 << 20;
	struct error *err = NULL;

	for (size_t offset = 0, size = step; !err && size == step; offset += size) {
		size = read_at(fd, buffer_extend(&job->text, step), step, offset);
		job->text.size -= step - size;
		err = export_flush_if_full(job);
	}
	return err;
}

/* SQLite writes out of order, so a database for a pipe or for gzip is built in a temporary file
 * first. */
struct error *export_write_sqlite(struct export_job *job)
{
	int fd;

	if (!job->file.is_stream && !job->gzip)
		return fill(job, job->file.fd, job->file.path);
	struct error *err = temporary_file_open(&fd);

	if (err)
		return err;
	err = fill(job, fd, "a temporary file in $TMPDIR");
	if (!err)
		err = copy_out(job, fd);
	close(fd);
	return err;
}
