/* The input is the memory of a process, from BASE on, and begins with CPython's ELF file. Whatever
 * the reader makes of it must fit in records, and be read back from them. */
#include "runtimes/cpython/frames.h"
#include "tests/fuzz/harness.h"

#define BASE 0x10000
#define MAX_FIELDS 65400

static void check_function(void *context, const struct read_function *function)
{
	AUTO(buffer_deinit) struct buffer fields = {0};
	struct read_function parsed;

	(void)context;
	read_function_encode(function, &fields);
	struct cursor in = cursor_over(buffer_span(&fields), false);

	assert(fields.size <= MAX_FIELDS && read_function_parse(&in, &parsed) && !cursor_left(&in));
}

static void check_stack(struct read_stack *stack)
{
	AUTO(buffer_deinit) struct buffer fields = {0};

	read_stack_encode(stack, &fields);
	struct cursor in = cursor_over(buffer_span(&fields), false);

	assert(fields.size <= MAX_FIELDS && read_stack_parse(&in, stack) && !cursor_left(&in));
}

void fuzz(struct span input)
{
	struct fuzz_memory process = fuzz_memory_of(input, BASE);
	struct remote_program program = {&process.memory, .file_count = 1};
	AUTO(read_stack_deinit) struct read_stack stack = {0};
	void *reader = NULL;

	if (remote_exports_init(program.files, program.memory, BASE))
		error_destroy(cpython_frame_reader.open(&program, &reader));
	for (uint64_t time = 1; reader && time <= 2; time++) {
		struct frame_request request = {program.memory, 1,   BASE, time, false,
						check_function, NULL};

		if (!cpython_frame_reader.read(reader, &request, &stack))
			continue;
		check_stack(&stack);
		const char *name = cpython_frame_reader.thread_name(reader, &request);

		assert(!name || (*name && strlen(name) <= READ_MAX_TEXT));
	}
	if (reader)
		cpython_frame_reader.close(reader);
}
