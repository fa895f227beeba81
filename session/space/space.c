#include "session/space/space.h"

#include <stdio.h>

#include "runtimes/descriptor/thread_pool.h"

struct space {
	struct arena arena;
	struct table processes, threads;
	struct interner names;
	struct process *kernel;
	uint64_t mapping_count, version_count;
};

static void invalidate(struct process *process, enum lookup_kind kind)
{
	process->versions[kind] = ++process->space->version_count * LOOKUP_KINDS + kind;
	process->snapshot = NULL;
}

static struct process *process_create(struct space *space, uint32_t pid)
{
	struct process *process = arena_allocate(&space->arena, sizeof(*process));

	process->space = space;
	process->pid = pid;
	process->self = process->ancestor = process;
	for (enum lookup_kind kind = 0; kind < LOOKUP_KINDS; kind++)
		invalidate(process, kind);
	return process;
}

static void process_end(struct process *process)
{
	if (!process)
		return;
	process->ended = true;
	process->snapshot = NULL;
	range_map_deinit(&process->mappings);
	range_map_deinit(&process->functions);
	interpreters_deinit(&process->interpreters);
	process->has_side_files = false;
}

struct space *space_create(void)
{
	struct space *space = allocate(1, sizeof(*space));

	space->kernel = process_create(space, UINT32_MAX);
	return space;
}

void space_destroy(struct space *space)
{
	if (!space)
		return;
	for (size_t i = 0; i < space->processes.capacity; i++)
		process_end(space->processes.slots[i].value);
	process_end(space->kernel);
	table_deinit(&space->processes);
	table_deinit(&space->threads);
	interner_deinit(&space->names);
	arena_deinit(&space->arena);
	free(space);
}

void process_forget_functions(struct process *process)
{
	range_map_deinit(&process->functions);
	interpreters_deinit(&process->interpreters);
	invalidate(process, LOOKUP_IN_FUNCTION);
}

void space_forget_functions(struct space *space)
{
	for (size_t i = 0; i < space->processes.capacity; i++) {
		if (space->processes.slots[i].value)
			process_forget_functions(space->processes.slots[i].value);
	}
}

struct process *space_kernel(struct space *space)
{
	return space->kernel;
}

struct process *space_find_process(struct space *space, uint32_t pid)
{
	return table_get(&space->processes, pid, 0);
}

static struct process *start_process(struct space *space, uint32_t pid)
{
	struct process *process = process_create(space, pid);

	process_end(space_find_process(space, pid));
	table_put(&space->processes, pid, 0, process);
	return process;
}

struct process *space_process(struct space *space, uint32_t pid)
{
	struct process *process = space_find_process(space, pid);

	return process ? process : start_process(space, pid);
}

static struct thread *start_thread(struct space *space, uint32_t pid, uint32_t tid)
{
	struct thread *thread = arena_allocate(&space->arena, sizeof(*thread));
	char name[16];

	snprintf(name, sizeof(name), ":%d", (int32_t)tid);
	thread->pid = pid;
	thread->tid = tid;
	thread->comm = thread->kernel_comm = intern_string(&space->names, tid ? name : "swapper");
	table_put(&space->threads, pid, tid, thread);
	return thread;
}

struct thread *space_thread(struct space *space, uint32_t pid, uint32_t tid)
{
	struct thread *thread = table_get(&space->threads, pid, tid);

	if (!thread)
		thread = start_thread(space, pid, tid);
	if (!thread->process || thread->process->ended) {
		thread->process = space_process(space, pid);
		/* The kernel gives -1 for a thread that has just exited. */
		thread->process->more_threads += tid != pid && tid != UINT32_MAX;
	}
	return thread;
}

void space_rename(struct space *space, struct thread *thread, const char *comm)
{
	thread->comm = thread->kernel_comm = intern_string(&space->names, comm);
	thread->pool = NULL;
	thread->named = true;
}

void space_give_full_name(struct space *space, struct thread *thread, const char *name)
{
	thread->runtime_name = intern_string(&space->names, name);
	space_show_name(space, thread, name);
}

void space_show_name(struct space *space, struct thread *thread, const char *name)
{
	AUTO(buffer_deinit) struct buffer pool = {0};

	thread_pool_name(&pool, name);
	thread->comm = intern_string(&space->names, name);
	thread->pool = thread->tid == thread->pid
			       ? thread->comm
			       : intern_string(&space->names, (const char *)pool.data);
}

void space_exec(struct space *space, uint32_t pid)
{
	const struct process *before = space_find_process(space, pid);

	start_process(space, pid)->origin = before;
}

void space_fork(struct space *space, const struct thread *parent, uint32_t pid, uint32_t tid,
		bool inherit_memory)
{
	struct thread *thread = start_thread(space, pid, tid);

	if (parent->named)
		space_rename(space, thread, parent->kernel_comm);
	if (pid != tid)
		space_thread(space, pid, tid); /* counts it */
	if (pid == parent->pid || pid != tid)
		return;
	parent->process->has_forked = true;
	struct process *child = start_process(space, pid);

	if (inherit_memory) {
		child->ancestor = parent->process->ancestor;
		child->origin = parent->process;
		child->has_code_memory = parent->process->has_code_memory;
		child->has_jit_files = parent->process->has_jit_files;
		child->reports_code_late = parent->process->reports_code_late;
		child->runtimes = parent->process->runtimes;
		child->untimed = parent->process->untimed;
		child->mappings = range_map_copy(&parent->process->mappings);
		child->functions = range_map_copy(&parent->process->functions);
		child->interpreters = interpreters_copy(&parent->process->interpreters);
		child->latest_mapping = parent->process->latest_mapping;
		child->latest_change = parent->process->latest_change;
	}
}

static void invalidate_lookups(struct process *process, struct range added, enum mapping_kind kind)
{
	invalidate(process, LOOKUP_ELSEWHERE);
	if (kind == MAPPING_FILE)
		invalidate(process, LOOKUP_IN_FUNCTION);
	if (kind == MAPPING_FILE || range_map_has_file(&process->mappings, added.start, added.end))
		invalidate(process, LOOKUP_IN_FILE);
}

/* A file mapping removes the JIT functions under it, except where the same part of the same file
 * was already mapped. The kernel announces a mapping again whenever its protection changes. */
static void hide_functions(struct process *process, const struct mapping *file)
{
	uint64_t from = file->start;
	const struct range *old;

	for (uint64_t at = from; (old = range_map_first(&process->mappings, at, file->end));
	     at = old->end) {
		if (old->mapping->image != file->image ||
		    mapping_position(old->mapping, at) != mapping_position(file, at))
			continue;
		range_map_set(&process->functions, (struct range){from, old->start, NULL});
		from = old->end;
	}
	range_map_set(&process->functions, (struct range){from, file->end, NULL});
}

struct process *space_add_like(struct space *space, const struct process *other)
{
	struct process *process =
		other->ended ? process_create(space, other->pid) : start_process(space, other->pid);

	process->ended = other->ended;
	process->has_code_memory = other->has_code_memory;
	process->has_jit_files = other->has_jit_files;
	process->runtimes = other->runtimes;
	process->reports_code_late = other->reports_code_late;
	process->untimed = other->untimed;
	process->born = other->born;
	process->latest_mapping = process->latest_change = ++space->mapping_count;
	return process;
}

void space_visit_threads(struct space *space, void (*visit)(void *context, struct thread *thread),
			 void *context)
{
	for (size_t i = 0; i < space->threads.capacity; i++) {
		if (space->threads.slots[i].value)
			visit(context, space->threads.slots[i].value);
	}
}

struct mapping *space_keep_mapping(struct space *space, const struct mapping *mapping)
{
	struct mapping *kept = arena_copy(&space->arena, mapping, sizeof(*mapping));

	kept->order = ++space->mapping_count;
	return kept;
}

static void set_function(struct process *process, struct range range)
{
	invalidate_lookups(process, range, MAPPING_JIT);
	if (range_map_set(&process->functions, range))
		invalidate(process, LOOKUP_IN_FUNCTION);
}

void process_map_function(struct process *process, struct range range)
{
	process->latest_change = ++process->space->mapping_count;
	set_function(process, range);
}

const struct mapping *process_map(struct process *process, const struct mapping *mapping)
{
	struct mapping *kept = space_keep_mapping(process->space, mapping);
	struct range range = {kept->start, kept->end, kept};

	process->latest_change = kept->order;
	if (kept->kind == MAPPING_JIT) {
		set_function(process, range);
		return kept;
	}
	invalidate_lookups(process, range, kept->kind);
	/* Without times, functions are loaded early. A file that is briefly mapped as data must not
	 * remove a function that really comes later. */
	if (kept->kind == MAPPING_FILE && (kept->executable || !process->untimed))
		hide_functions(process, kept);
	range_map_set(&process->mappings, range);
	process->latest_mapping = kept->order;
	return kept;
}

void process_remove_code(struct process *process, uint64_t start, uint64_t end)
{
	range_map_set(&process->functions, (struct range){start, end, NULL});
	range_map_set(&process->interpreters.code, (struct range){start, end, NULL});
	invalidate(process, LOOKUP_IN_FUNCTION);
}

const struct range *process_range_at(const struct process *process, uint64_t address)
{
	const struct range *range = range_map_first(&process->functions, address, address + 1);

	return range ? range : range_map_first(&process->mappings, address, address + 1);
}

const struct mapping *process_mapping_at(const struct process *process, uint64_t address)
{
	return range_mapping(process_range_at(process, address));
}
