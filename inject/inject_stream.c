/* Copies a recording in one pass. A function is mapped just before the first sample that refers to
 * it.
 *
 * Samples that are converted wait in the walk queue. The commonest other work waits between them as
 * notes. For the rest the queue is drained first, so the output never depends on the workers. */
#include "inject/inject_stream.h"

#include "inject/aliases.h"
#include "inject/announcer.h"
#include "inject/convert.h"
#include "inject/native_files.h"
#include "inject/references/copied_code.h"
#include "inject/undumped_code.h"
#include "perfdata/fields/tagged_record.h"

/* What waits in the walk queue. The bytes of a record follow it. */
struct note {
	enum {
		NOTE_SAMPLE,
		NOTE_RECORD,
		NOTE_FUNCTION
	} kind;
	union {
		size_t chain_offset; /* see struct converted_fields */
		struct record record;
		const struct mapping *function;
	};
};

struct inject_stream {
	struct injection *injection;
	struct reference_finder references;
	struct announcer announcer;
	struct alias_writer aliases;
	struct copied_code copied_code;
	struct undumped_code undumped_code;
	struct native_files native_files;
	struct walk_queue *queue; /* NULL unless stacks are converted */
	struct buffer note;
	bool has_trace;	   /* there is AUX data, which may pass through any function */
	bool follows_fork; /* no sample has come since the latest fork */

	struct record_stamp stamp;    /* of the latest sample or mapping */
	const struct mapping *latest; /* the session's latest mapping */
	struct process *process;      /* of that mapping */
	const struct record *input;   /* the record in hand */
	const struct record *output;  /* what is written in its place; NULL for nothing */
	struct error *failure;
};

static void announce(void *context, struct process *process, const struct mapping *function,
		     uint64_t address)
{
	struct inject_stream *stream = context;

	if (!stream->failure)
		stream->failure = announcer_map(&stream->announcer, process, function, address);
}

static const struct mapping *function_in_file(void *context, const struct mapping *file,
					      uint64_t address)
{
	struct inject_stream *stream = context;
	const struct mapping *copy = copied_code_at(&stream->copied_code, file, address);

	if (copy && !stream->failure)
		stream->failure = injection_write_dso(stream->injection, copy->code);
	return copy;
}

static const struct mapping *function_in_memory(void *context, const struct unnamed_word *word)
{
	struct inject_stream *stream = context;
	const struct mapping *block = NULL;

	if (!stream->failure)
		stream->failure =
			undumped_block_for(&stream->undumped_code, stream->injection, word, &block);
	return block;
}

static struct error *take_failure(struct inject_stream *stream)
{
	struct error *err = stream->failure;

	stream->failure = NULL;
	return err;
}

static struct record_stamp stamp_of(const struct sample *sample, const struct thread *thread)
{
	return (struct record_stamp){thread->pid, thread->tid, sample->time};
}

/* Announces the sample's functions. Returns false if it is to get no aliases. */
static bool scan_sample(struct inject_stream *stream, const struct sample *sample,
			const struct thread *thread, struct scanned_sample *scanned)
{
	stream->announcer.stamp = stamp_of(sample, thread);
	reference_finder_scan(&stream->references, sample, thread->process);
	scanned->references = &stream->references;
	scanned->process = thread->process;
	scanned->stamp = stream->announcer.stamp;
	return !stream->failure && stream->injection->options->layout != LAYOUT_ADJACENT;
}

static struct error *write_converted(struct inject_stream *stream, const struct walked *walked,
				     struct converted_fields fields)
{
	struct injection *injection = stream->injection;
	struct scanned_sample scanned;
	const struct sample *sample;
	struct error *err = converter_take_sample(injection->converter, walked, fields,
						  &scanned.record, &sample);

	if (err)
		return err;
	if (scan_sample(stream, sample, walked->thread, &scanned))
		scanned.record = alias_writer_rewrite_chain(&stream->aliases, injection, &scanned);
	return stream->failure ? take_failure(stream)
			       : recording_writer_copy(injection->writer, scanned.record);
}

static struct error *receive(void *context, const struct walked *walked)
{
	struct inject_stream *stream = context;
	struct span bytes = {walked->note.data + sizeof(struct note),
			     walked->note.size - sizeof(struct note)};
	struct note note;

	memcpy(&note, walked->note.data, sizeof(note));
	if (note.kind == NOTE_SAMPLE)
		return write_converted(stream, walked,
				       (struct converted_fields){bytes, note.chain_offset});
	if (note.kind == NOTE_FUNCTION) {
		reference_finder_add(&stream->references, note.function);
		return NULL;
	}
	note.record.bytes = bytes;
	note.record.body.data = bytes.data + RECORD_HEADER_SIZE;
	note.record.stays = false;
	return recording_writer_copy(stream->injection->writer, &note.record);
}

/* Empties the buffer for the note's bytes. */
static struct buffer *begin_note(struct inject_stream *stream)
{
	stream->note.size = 0;
	buffer_extend(&stream->note, sizeof(struct note));
	return &stream->note;
}

static struct error *add_note(struct inject_stream *stream, struct note note,
			      const struct sample *sample, const struct thread *thread)
{
	memcpy(stream->note.data, &note, sizeof(note));
	return walk_queue_add(stream->queue, sample, thread, sample ? WALK_LEAF | WALK_STACK : 0,
			      buffer_span(&stream->note));
}

/* hotspot gives a child its parent's mappings only if a later sample is at hand when it reads the
 * end of a round. Joining two rounds is always valid, but would hold a pipe's reader up, and a
 * trace may have no sample to wait for. */
static bool is_early_round(struct inject_stream *stream, const struct record *record)
{
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_SAMPLE)
		stream->follows_fork = record->type == PERF_RECORD_FORK;
	return record->type == RECORD_FINISHED_ROUND && stream->follows_fork &&
	       stream->injection->options->jit && !stream->injection->is_streamed &&
	       !stream->has_trace;
}

static struct error *on_record(void *context, const struct record *record)
{
	struct inject_stream *stream = context;
	const struct converter *converter = stream->injection->converter;

	stream->has_trace |= record_is_trace(record);
	stream->injection->has_interpreters |=
		!converter && record_has_tag(session_recording(stream->injection->session), record,
					     TAG_READ_STACK);
	stream->input = record;
	stream->output = !converter || converter_keeps(converter, record) ? record : NULL;
	if (is_early_round(stream, record))
		stream->output = NULL;
	return NULL;
}

static struct error *on_sample(void *context, const struct sample *sample, struct thread *thread)
{
	struct inject_stream *stream = context;
	struct scanned_sample scanned = {.record = stream->input};

	stream->stamp = stamp_of(sample, thread);
	if (stream->failure)
		return take_failure(stream);
	if (stream->queue && event_copies_stacks(sample->event)) {
		size_t offset = encode_converted_fields(stream->input, sample, begin_note(stream));

		return add_note(stream, (struct note){NOTE_SAMPLE, .chain_offset = offset}, sample,
				thread);
	}
	walk_queue_drain(stream->queue);
	stream->output =
		scan_sample(stream, sample, thread, &scanned)
			? alias_writer_rewrite(&stream->aliases, stream->injection, &scanned)
			: stream->input;
	return NULL;
}

/* Only jitperf reads a wait's stack, so it needs no aliases. */
static struct error *on_wait_stack(void *context, const struct wait_stack *wait,
				   struct thread *thread)
{
	struct inject_stream *stream = context;
	struct converter *converter = stream->injection->converter;
	const struct sample *sample = &wait->sample;

	walk_queue_drain(stream->queue);
	struct error *err =
		converter ? converter_take_wait(converter, &stream->output, wait, &sample, thread)
			  : NULL;

	stream->stamp = stream->announcer.stamp = stamp_of(sample, thread);
	if (!err)
		reference_finder_scan(&stream->references, sample, thread->process);
	return err;
}

/* A function can come late from a buffered dump, but the records must stay in time order. */
static struct record_stamp stamp_for(const struct inject_stream *stream,
				     const struct mapping *mapping)
{
	return (struct record_stamp){mapping->pid, mapping->tid,
				     max_u64(stream->stamp.time, mapping->time)};
}

static bool is_mapping_of(const struct mapping *mapping, const struct record *record)
{
	return mapping && record && mapping->has_record && mapping->record_number == record->number;
}

static void take_function(struct inject_stream *stream, struct process *process,
			  const struct mapping *function)
{
	const struct inject_options *options = stream->injection->options;
	bool is_adjacent = options->layout == LAYOUT_ADJACENT;
	const struct mapping *file = is_adjacent ? NULL : file_under(process, function);
	bool is_needed = stream->has_trace || options->all;

	if (stream->queue && !file && !is_needed && !stream->failure) {
		begin_note(stream);
		stream->failure = add_note(
			stream, (struct note){NOTE_FUNCTION, .function = function}, NULL, NULL);
		return;
	}
	walk_queue_drain(stream->queue);
	reference_finder_add(&stream->references, function);
	if (file)
		copied_code_add(&stream->copied_code, file, function);
	/* With adjacent tables, a function may take the room of any other. */
	if (file || is_adjacent)
		reference_finder_forget(&stream->references);
	stream->announcer.stamp = stream->stamp;
	if (is_needed)
		announce(stream, process, function, function->start);
}

static void on_mapping(void *context, const struct mapping *mapping, struct process *process)
{
	struct inject_stream *stream = context;
	struct injection *injection = stream->injection;

	stream->stamp = stamp_for(stream, mapping);
	stream->latest = mapping;
	stream->process = process;
	if (mapping->kind == MAPPING_JIT) {
		take_function(stream, process, mapping);
		return;
	}
	if (mapping->kind != MAPPING_MEMORY)
		walk_queue_drain(stream->queue);
	injection_identify(injection, mapping);
	if (is_mapping_of(mapping, stream->input))
		stream->output = native_files_rewrite(&stream->native_files, injection,
						      stream->input, mapping, process);
	if (mapping->executable &&
	    (mapping->kind == MAPPING_FILE
		     ? stream->native_files.is_further_load
		     : mapping->kind == MAPPING_MEMORY && stream->references.function_in_memory))
		reference_finder_add(&stream->references, mapping);
}

static void on_released(void *context, const struct mapping *mapping,
			const struct mapping *function)
{
	struct inject_stream *stream = context;
	const struct jit_code *code = function->code;
	struct mmap_record mmap = {
		.start = mapping->start,
		.size = mapping->end - mapping->start,
		.offset = mapping->offset,
		.path = image_path(mapping->image),
	};

	walk_queue_drain(stream->queue);
	/* What a reader has mapped may be from before a patch. */
	while (code->function->is_patch && code->moved_from &&
	       !injection_dso_id(stream->injection, code))
		code = code->moved_from;
	if (injection_dso_id(stream->injection, code))
		injection_map_code(stream->injection, mmap, stamp_for(stream, mapping));
}

static void on_marker(void *context, const struct record *record)
{
	(void)record;
	((struct inject_stream *)context)->output = NULL;
}

static void on_interpreter(void *context, const struct jit_source *source,
			   const struct mapping *moment)
{
	struct inject_stream *stream = context;

	if (!stream->injection->converter)
		injection_add_side_marker(stream->injection, source, stamp_for(stream, moment));
}

/* No sample says which functions a trace needs, so all that a record covers are mapped again. */
static void announce_covered(struct inject_stream *stream, const struct record *record)
{
	const struct mapping *cover = stream->latest;
	const struct range *part;

	if (!stream->has_trace || !is_mapping_of(cover, record) || cover->kind == MAPPING_KERNEL)
		return;
	walk_queue_drain(stream->queue);
	stream->announcer.stamp = stream->stamp;
	for (uint64_t at = cover->start;
	     (part = range_map_first(&stream->process->functions, at, cover->end)); at = part->end)
		announce(stream, stream->process, part->mapping, part->start);
}

static struct error *write_record(struct inject_stream *stream, const struct record *record)
{
	/* A trace is large, and a sample that comes here has drained the queue already. */
	if (!stream->queue || record_is_trace(record) || record->type == PERF_RECORD_SAMPLE) {
		walk_queue_drain(stream->queue);
		return recording_writer_copy(stream->injection->writer, record);
	}
	buffer_bytes(begin_note(stream), record->bytes.data, record->bytes.size);
	return add_note(stream, (struct note){NOTE_RECORD, .record = *record}, NULL, NULL);
}

static struct error *on_done(void *context, const struct record *record)
{
	struct inject_stream *stream = context;
	struct error *err = take_failure(stream);

	stream->input = NULL;
	stream->stamp.time = max_u64(stream->stamp.time, record->time);
	if (!err && stream->output)
		err = write_record(stream, stream->output);
	announce_covered(stream, record);
	return err;
}

struct error *inject_stream(struct injection *injection)
{
	AUTO_FREE struct inject_stream *stream = allocate(1, sizeof(*stream));
	struct session_consumer consumer = {
		.context = stream,
		.record = on_record,
		.sample = on_sample,
		.wait_stack = on_wait_stack,
		.mapping = on_mapping,
		.marker = on_marker,
		.done = on_done,
		.without_dumps = !injection->options->jit,
		.interpreter = on_interpreter,
		.released = on_released,
	};

	stream->injection = stream->announcer.injection = injection;
	stream->references.target = session_recording(injection->session)->target;
	stream->references.context = stream;
	stream->references.referenced = announce;
	stream->references.function_in_file = function_in_file;
	if (!injection->converter && injection->options->layout == LAYOUT_ALIASES)
		stream->references.function_in_memory = function_in_memory;
	stream->note.swap = stream->references.target.swap;
	if (injection->converter)
		stream->queue = converter_create_queue(injection->converter,
						       (struct walk_receiver){stream, receive});
	struct error *err = session_run(injection->session, &consumer);

	if (err)
		error_destroy(stream->failure);
	reference_finder_deinit(&stream->references);
	alias_writer_deinit(&stream->aliases);
	copied_code_deinit(&stream->copied_code);
	undumped_code_deinit(&stream->undumped_code);
	native_files_deinit(&stream->native_files);
	announcer_deinit(&stream->announcer);
	buffer_deinit(&stream->note);
	return err ? err : stream->failure;
}
