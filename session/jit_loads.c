/* Maps the JIT functions that are due. Unless the consumer wants to see every mapping, a function
 * gets its mapping and image only when an address in it is looked up. */
#include <malloc.h>

#include "os/speculation.h"
#include "session/internal.h"
#include "session/space/deferred.h"

#define MANY_FUNCTIONS 100000

/* The deferred functions of one dump in one process. */
struct deferred_loads {
	struct deferred_mappings mappings;
	struct session *session;
	struct jit_source *source;
	uint32_t pid, tid;
	uint64_t earliest;  /* older functions were loaded at this time */
	struct arena arena; /* under speculation_lock() */
};

void session_free_deferred_loads(struct table *deferred)
{
	for (size_t i = 0; i < deferred->capacity; i++) {
		AUTO_FREE struct deferred_loads *loads = deferred->slots[i].value;

		if (loads) {
			free((void *)loads->mappings.slots);
			arena_deinit(&loads->arena);
		}
	}
	table_deinit(deferred);
}

static void forget_slots(struct deferred_loads *loads)
{
	if (!loads)
		return;
	free((void *)loads->mappings.slots);
	loads->mappings.slots = NULL;
}

void session_forget_deferred(struct session *session, const struct jit_source *source,
			     const struct process *process)
{
	forget_slots(table_get(&session->deferred, (uintptr_t)source, (uintptr_t)process));
}

void session_forget_functions(struct session *session)
{
	space_forget_functions(session->space);
	jit_catalog_forget_lists(&session->catalog);
	for (size_t i = 0; i < session->deferred.capacity; i++)
		forget_slots(session->deferred.slots[i].value);
	attachments_forget_bases(&session->recording.attachments);
	/* What follows allocates large blocks, which cannot use the small ones that were freed. */
	if (session->catalog.code_count >= MANY_FUNCTIONS)
		malloc_trim(0);
	mapped_file_release(&session->recording.file, 0, UINT64_MAX);
}

/* Leaves the thread and the time unset. */
static struct mapping mapping_of(struct session *session, struct jit_code *code,
				 struct buffer *path)
{
	struct jit_function *function = code->function;

	path->size = 0;
	jit_code_path(code, code->source->folder, path);
	return (struct mapping){
		.start = function->address,
		.end = function->address + function->code.size,
		.offset = genelf_text_offset(session->recording.target.arch, function->address),
		.image = image_for_jit(session->images, (char *)path->data, function),
		.kind = MAPPING_JIT,
		.executable = true,
		.code = code,
	};
}

static const struct mapping *make_deferred(struct deferred_mappings *set, size_t number)
{
	struct deferred_loads *loads = (struct deferred_loads *)set;
	AUTO(buffer_deinit) struct buffer path = {0};
	struct jit_code *code = jit_source_code(loads->source, number);
	struct mapping mapping = mapping_of(loads->session, code, &path);

	mapping.pid = loads->pid;
	mapping.tid = loads->tid;
	mapping.time = max_u64(loads->earliest, code->function->time);
	image_note_process(mapping.image, loads->pid);
	speculation_lock();
	const struct mapping *kept = arena_copy(&loads->arena, &mapping, sizeof(mapping));

	speculation_unlock();
	return kept;
}

static struct deferred_loads *deferred_loads_of(struct session *session,
						const struct due_code *load)
{
	struct deferred_loads *loads =
		table_get(&session->deferred, (uintptr_t)load->source, (uintptr_t)load->process);

	if (loads)
		return loads;
	loads = allocate(1, sizeof(*loads));
	*loads = (struct deferred_loads){
		.mappings = {make_deferred, allocate(load->source->codes.count, sizeof(uintptr_t))},
		.session = session,
		.source = load->source,
		.pid = load->process->pid,
		.tid = load->tid,
		.earliest = load->time,
	};
	table_put(&session->deferred, (uintptr_t)load->source, (uintptr_t)load->process, loads);
	return loads;
}

/* Returns false if the function needs its mapping now, or if that could not be made later. */
static bool defer(struct session *session, const struct due_code *load)
{
	struct process *process = load->process;
	const struct jit_source *source = load->source;

	if (session->consumer->mapping || session->catalog.live || source->untimed)
		return false;
	struct jit_outline function = jit_source_outline(source, load->number);
	struct deferred_loads *loads = deferred_loads_of(session, load);
	struct range range = {function.address, function.address + function.size, NULL};

	if (!function.size || load->tid != loads->tid ||
	    load->time != max_u64(loads->earliest, function.time))
		return false;
	if (process->has_side_files)
		side_replay_before_load(&session->side_replay, load);
	if (range_map_first(&process->interpreters.code, range.start, range.end))
		return false;
	range.mapping = deferred_stand_in(&loads->mappings, load->number);
	if (range.mapping)
		process_map_function(process, range);
	return range.mapping;
}

void session_load_functions(struct session *session, uint64_t now)
{
	struct due_code load;

	while (jit_timeline_next(&session->timeline, now, &load)) {
		if (defer(session, &load))
			continue;
		struct mapping mapping = mapping_of(
			session, jit_source_code(load.source, load.number), &session->path);

		mapping.pid = load.process->pid;
		mapping.tid = load.tid;
		mapping.time = load.time;
		session_add_mapping(session, load.process, &mapping);
	}
}
