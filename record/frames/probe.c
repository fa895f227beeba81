#include "record/frames/probe.h"

#include <errno.h>

#include "perfdata/format/record.h"
#include "procfs/files.h"
#include "procfs/maps.h"
#include "procfs/read.h"

struct error *explain_memory_refusal(void)
{
	long scope = kernel_setting("yama/ptrace_scope", 0);

	if (scope > 0)
		return error_create(
			"jitperf may not read its memory, as kernel.yama.ptrace_scope is "
			"%ld; run jitperf as root, or run 'sudo sysctl "
			"kernel.yama.ptrace_scope=0'",
			scope);
	return error_create("jitperf may not read its memory; run jitperf as root, and in a "
			    "container with --cap-add SYS_PTRACE");
}

static const struct runtime *runtime_of_mapping(const char *path)
{
	const char *mark = strstr(path, DELETED_MARK);
	AUTO_FREE char *name = mark ? format_string("%.*s", (int)(mark - path), path) : NULL;

	return runtime_of_file(name ? name : path);
}

/* Adds the executable, and then the runtime's own files. Returns whether there are any of those. */
static bool find_files(const struct runtime *runtime, struct remote_program *program)
{
	AUTO(proc_maps_deinit) struct proc_maps maps = proc_maps_read(program->memory->tid);
	AUTO_FREE char *executable = proc_read_program(program->memory->tid);
	bool has_own_file = false;

	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);) {
		if (mapping.offset || *mapping.path != '/')
			continue;
		bool is_own = runtime_of_mapping(mapping.path) == runtime;
		bool is_executable = !strcmp(mapping.path, executable);
		struct remote_exports *added = &program->files[program->file_count], exports;

		has_own_file |= is_own;
		if ((!is_own && !is_executable) ||
		    program->file_count == COUNT_OF(program->files) ||
		    !remote_exports_init(&exports, program->memory, mapping.start))
			continue;
		program->file_count++;
		*added = is_executable ? program->files[0] : exports;
		if (is_executable)
			program->files[0] = exports;
	}
	return has_own_file;
}

static struct probe probe_for(const struct runtime *runtime, pid_t tid)
{
	struct remote_memory memory = remote_memory_of(tid);
	struct remote_program program = {.memory = &memory};
	bool has_own_file = find_files(runtime, &program);
	struct probe probe = {.runtime = runtime, .has_own_file = has_own_file};
	uint8_t byte;

	probe.failure = runtime->frame_reader->open(&program, &probe.state);
	if (probe.state || probe.failure)
		/* cppcheck-suppress returnDanglingLifetime ; no error points to `program` */
		return probe;
	/* The kernel checks the right before the address. */
	if (!remote_read(&memory, 0, &byte, 1) && errno != EFAULT && errno != ESRCH)
		return (struct probe){has_own_file ? runtime : NULL,
				      .failure = explain_memory_refusal()};
	if (!has_own_file)
		return (struct probe){0};
	probe.may_be_loading = true;
	probe.failure = error_create("it is not a 64-bit build that exports its interpreter's "
				     "symbols; use a usual build");
	return probe;
}

struct probe probe_process(pid_t tid)
{
	AUTO_FREE char *executable = proc_read_program(tid);
	const struct runtime *host = runtime_of_mapping(executable);
	struct probe probe = {0};

	/* An emulated interpreter's frames have no place on the emulator's stack. */
	if (host && host->block_finder)
		return probe;
	for (size_t i = 0; i < runtime_count && !probe.runtime; i++) {
		if (known_runtimes[i]->frame_reader) {
			probe_deinit(&probe);
			probe = probe_for(known_runtimes[i], tid);
		}
	}
	return probe;
}

void probe_deinit(struct probe *probe)
{
	if (probe->runtime && probe->state)
		probe->runtime->frame_reader->close(probe->state);
	error_destroy(probe->failure);
	*probe = (struct probe){0};
}
