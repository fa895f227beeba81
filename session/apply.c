/* Applies the records that are not samples to the processes. */
#include "perfdata/fields/tagged_record.h"
#include "perfdata/format/group.h"
#include "runtimes/descriptor/runtime.h"
#include "session/catalog/marker.h"
#include "session/catalog/side_marker.h"
#include "session/internal.h"
#include "session/space/mmap_record.h"

/* perf sets this in the misc field of the forks that it synthesizes for running processes. */
#define FORK_WAS_SYNTHESIZED (1 << 13)

#define KSYMBOL_REMOVED 1

void session_add_mapping(struct session *session, struct process *process,
			 const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	if (process->has_side_files || process->interpreters.code.root)
		side_replay_before_mapping(&session->side_replay, process, mapping);
	/* Snapshots hold neither the kernel's mappings nor what an image knows of its process. */
	if (mapping->kind == MAPPING_KERNEL ||
	    (mapping->kind == MAPPING_MEMORY && image_last_process(mapping->image) != process->pid))
		walk_queue_drain(session->queue);
	mapping = process_map(process, mapping);
	image_note_process(mapping->image, process->pid);
	if (session->expects_symbols)
		image_prefetch(mapping->image);
	if (session->consumer->mapping)
		session->consumer->mapping(session->consumer->context, mapping, process);
}

static void note_runtime(struct session *session, struct process *process, const char *path,
			 uint64_t now)
{
	const struct runtime *runtime = runtime_of_file(path);

	process->runtimes |= runtime_bit(runtime);
	if (!runtime || !runtime->reports_code_late)
		return;
	process->reports_code_late = true;
	jit_timeline_backdate(&session->timeline, process, now);
}

static void apply_side_marker(struct session *session, const struct mmap_record *mmap)
{
	if (!session->side_replay.wants_interpreters)
		return;
	struct jit_source *source = source_of_side_marker(&session->catalog, mmap);

	if (source)
		side_replay_attach(&session->side_replay, source,
				   space_process(session->space, mmap->pid));
}

/* A converted call chain names an interpreted function by an address in its DSO. The mapping is no
 * event of the program's, so the consumer is not told. */
static void map_interpreted(struct session *session, struct process *process,
			    struct mapping mapping)
{
	uint64_t offsets = (mapping.end - mapping.start) / BYTECODE_DSO_STEP;

	if (offsets < BYTECODE_DSO_EXTRA)
		return;
	mapping.image = image_for_bytecode_dso(session->images, mapping.image, mapping.offset,
					       offsets - BYTECODE_DSO_EXTRA);
	mapping.offset = 0;
	mapping.kind = MAPPING_BYTECODE;
	process_map(process, &mapping);
	image_note_process(mapping.image, process->pid);
}

static bool apply_mmap(struct session *session, const struct record *record)
{
	const struct session_consumer *consumer = session->consumer;
	uint16_t cpumode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mmap_record mmap;

	if (!record_parse_mmap(&session->recording, record, &mmap))
		return false;
	if (cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    code_aliases_take_mmap(&session->aliases, &mmap))
		return true;
	/* A file's mapping can change how its image is found, and the process's runtime. */
	if (!mmap_is_memory(&mmap) || cpumode == PERF_RECORD_MISC_KERNEL)
		walk_queue_drain(session->queue);
	if (is_side_marker(&mmap)) {
		apply_side_marker(session, &mmap);
		return true;
	}
	struct jit_source *source =
		consumer->without_dumps ? NULL
					: source_of_marker(&session->catalog, &mmap, record->time);

	if (source && source->dump) {
		/* The pages that earlier processes' frames have needed would otherwise pile up. */
		image_store_release(session->images);
		jit_timeline_attach(&session->timeline, source,
				    space_thread(session->space, mmap.pid, mmap.tid), record->time);
		if (consumer->marker)
			consumer->marker(consumer->context, record);
		return true;
	}
	if (session->restored.catalog &&
	    restored_dumps_replace(&session->restored, &mmap,
				   space_thread(session->space, mmap.pid, mmap.tid)))
		return true;
	struct mapping mapping =
		mapping_from_record(&session->recording, session->images, record, &mmap);
	struct process *process = mapping.kind == MAPPING_KERNEL
					  ? space_kernel(session->space)
					  : space_process(session->space, mmap.pid);

	if (mapping.kind == MAPPING_FILE && is_interpreted_dso_path(mmap.path)) {
		map_interpreted(session, process, mapping);
		return true;
	}
	/* Side events up to this time must be applied before the mapping. */
	side_replay_until(&session->side_replay, process, record->time);
	process_note_mapping(process, &mapping, mmap.path);
	note_runtime(session, process, mmap.path, record->time);
	session_add_mapping(session, process, &mapping);
	return true;
}

static void apply_comm(struct session *session, struct cursor *in, const struct record *record)
{
	uint32_t pid = cursor_u32(in), tid = cursor_u32(in);
	const char *comm = cursor_string(in);

	if (in->overran)
		return;
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		struct process *before = space_find_process(session->space, pid);

		if (before)
			side_replay_until(&session->side_replay, before, record->time);
		space_exec(session->space, pid);
		space_process(session->space, pid)->born = record->time;
	}
	struct thread *thread = space_thread(session->space, pid, tid);

	/* A name that the runtime gave earlier must not replace this one. */
	side_replay_until(&session->side_replay, thread->process, record->time);
	space_rename(session->space, thread, comm);
	side_replay_name_thread(&session->side_replay, thread);
}

static void apply_fork(struct session *session, struct cursor *in, const struct record *record)
{
	uint32_t pid = cursor_u32(in), parent_pid = cursor_u32(in);
	uint32_t tid = cursor_u32(in), parent_tid = cursor_u32(in);

	if (in->overran)
		return;
	const struct thread *parent = space_thread(session->space, parent_pid, parent_tid);
	bool is_process = pid == tid && pid != parent_pid;

	if (is_process && parent->process->has_code_memory && !session->consumer->without_dumps &&
	    unnamed_code_before_fork(&session->unnamed, parent, record->time))
		session_load_functions(session, record->time);
	if (is_process)
		side_replay_until(&session->side_replay, parent->process, record->time);
	space_fork(session->space, parent, pid, tid, !(record->misc & FORK_WAS_SYNTHESIZED));
	if (is_process)
		space_process(session->space, pid)->born = record->time;
}

static void apply_kernel_symbol(struct session *session, struct cursor *in)
{
	uint64_t start = cursor_u64(in), size = cursor_u32(in);

	cursor_u16(in); /* its type */
	uint16_t flags = cursor_u16(in);
	const char *name = cursor_string(in);

	if (in->overran || flags & KSYMBOL_REMOVED)
		return;
	struct mapping mapping = {
		.start = start,
		.end = start + size,
		.offset = start,
		.image = image_for_kernel_symbol(session->images, name, start, size),
		.kind = MAPPING_KERNEL,
		.executable = true,
	};

	session_add_mapping(session, space_kernel(session->space), &mapping);
}

static bool apply_thread_name(struct session *session, const struct tagged_record *head,
			      struct cursor *in)
{
	struct thread *thread = space_thread(session->space, head->pid, head->tid);
	const char *name = cursor_string(in);

	if (!in->overran && *name && (!thread->pool || strcmp(name, thread->comm) != 0))
		space_give_full_name(session->space, thread, name);
	return !in->overran;
}

static bool apply_read_frames(struct session *session, const struct record *record)
{
	struct read_function function;
	struct tagged_record head;
	struct cursor in;

	if (!tagged_record_open(&session->recording, record, &head, &in))
		return true;
	if (head.tag == TAG_THREAD_NAME)
		return apply_thread_name(session, &head, &in);
	if (!session->side_replay.wants_interpreters)
		return true;
	if (head.tag == TAG_READ_STACK) {
		bool is_valid = read_stack_parse(&in, &session->pending.stack);

		session->pending.tid = is_valid ? head.tid : 0;
		session->pending.time = record->time;
		return is_valid;
	}
	if (head.tag != TAG_READ_FUNCTION)
		return true;
	if (!read_function_parse(&in, &function))
		return false;
	side_replay_add_function(&session->side_replay, space_process(session->space, head.pid),
				 (struct jit_bytecode){
					 .name = function.name,
					 .file = function.file,
					 .value = function.id,
					 .value_count = 1,
					 .length = function.length,
					 .line_count = function.line_count,
					 .lines = cursor_over(function.lines, in.swap),
				 },
				 record->time);
	return true;
}

bool session_apply(struct session *session, const struct record *record)
{
	struct cursor in = cursor_over(record->body, session->recording.target.swap);

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mmap(session, record);
	case PERF_RECORD_READ:
		return apply_read_frames(session, record);
	case PERF_RECORD_COMM:
		apply_comm(session, &in, record);
		break;
	case PERF_RECORD_FORK:
		apply_fork(session, &in, record);
		break;
	case PERF_RECORD_EXIT:
		session_apply_exit(session, in, record->time);
		break;
	case PERF_RECORD_LOST:
		session->exits.latest_loss = record->time ? record->time : UINT64_MAX;
		losses_count(&session->losses, record, &in);
		break;
	case RECORD_KSYMBOL:
		apply_kernel_symbol(session, &in);
		break;
	case RECORD_AUXTRACE_INFO:
		groups_detach_aux(&session->recording, in);
		break;
	case RECORD_FINISHED_ROUND:
		session->live.round++;
		break;
	case RECORD_TIME_CONV:
		session->catalog.clock.cycles = cycle_clock_read(in);
		break;
	default:
		losses_count(&session->losses, record, &in);
	}
	return !in.overran;
}
