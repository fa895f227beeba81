#include "examples/profile.h"
#include "examples/interpreter.h"
#include "examples/support.h"

#include <stdio.h>
#include <stdlib.h>

struct jitdump_writer *profile_start(uint64_t flags)
{
	struct jitdump_options options = {.size = sizeof(options), .flags = flags};
	struct jitdump_writer *writer;
	int error = jitdump_open(&options, &writer);

	if (error)
		fprintf(stderr, "minijit: writing no dump: %s\n", jitdump_explain(error));
	return writer;
}

/* An entry wherever the line changes. Inlined operations keep the lines of their own function. */
static size_t list_lines(const char *file, const struct function *function,
			 const struct machine_code *code, struct jitdump_line *lines)
{
	size_t count = 0;

	lines[count++] = (struct jitdump_line){.line = function->line, .file = file};
	for (size_t i = 0; i < function->op_count; i++) {
		uint32_t offset = code->op_offsets[i], line = function->ops[i].line;

		if (offset != code->op_offsets[i + 1] && line != lines[count - 1].line)
			lines[count++] = (struct jitdump_line){.offset = offset, .line = line};
	}
	return count;
}

/* Nothing is reordered here, so each inlined call has one range, which includes its own calls. */
static void list_inlined_calls(const char *file, const struct function *function,
			       const struct machine_code *code, struct jitdump_inlined_call *calls,
			       struct jitdump_range *ranges)
{
	for (size_t i = 0; i < function->site_count; i++) {
		calls[i] = (struct jitdump_inlined_call){
			.name = function->sites[i].callee->name,
			.call_file = file,
			.call_line = function->sites[i].line,
			.parent = function->sites[i].parent,
			.ranges = &ranges[i],
			.range_count = 1,
		};
	}
	for (size_t i = 0; i < function->op_count; i++) {
		for (uint32_t site = function->ops[i].site; site; site = calls[site - 1].parent) {
			struct jitdump_range *range = &ranges[site - 1];

			if (!range->length)
				range->offset = code->op_offsets[i];
			range->length = code->op_offsets[i + 1] - range->offset;
		}
	}
}

void profile_function(struct jitdump_writer *writer, const char *file,
		      const struct function *function, const struct machine_code *code,
		      size_t reserved)
{
	size_t sites = function->site_count;
	struct jitdump_line *lines = allocated(calloc(function->op_count + 1, sizeof(*lines)));
	struct jitdump_inlined_call *calls = allocated(calloc(sites + 1, sizeof(*calls)));
	struct jitdump_range *ranges = allocated(calloc(sites + 1, sizeof(*ranges)));

	list_inlined_calls(file, function, code, calls, ranges);
	struct jitdump_code description = {
		.size = sizeof(description),
		.name = function->name,
		.start = function->entry,
		.length = code->size,
		.lines = lines,
		.line_count = list_lines(file, function, code, lines),
		.inlined_calls = calls,
		.inlined_call_count = sites,
		.cfi = code->cfi,
		.reserved = reserved,
		.tier = JITDUMP_TIER_OPTIMISED, /* there is no higher one */
	};
	int error = jitdump_write_code(writer, &description);
	if (error)
		fprintf(stderr, "minijit: %s will be missing from profiles: %s\n", function->name,
			jitdump_explain(error));
	free(lines);
	free(calls);
	free(ranges);
}

static int describe_interpreter(struct jitdump_writer *writer, struct interpreter_layout layout)
{
	struct jitdump_interpreter interpreter = {
		.size = sizeof(interpreter),
		.start = layout.start,
		.length = layout.end - layout.start,
		.function = {JITDUMP_IN_SLOT, JITDUMP_REG_FP, layout.function_slot},
		.position = {JITDUMP_IN_SLOT, JITDUMP_REG_FP, layout.position_slot},
	};

	return jitdump_write_interpreter(writer, &interpreter);
}

/* An entry for each operation. One that was inlined gets the line of the function's own call. */
static struct jitdump_line *list_op_lines(const struct function *function)
{
	struct jitdump_line *lines = allocated(calloc(function->op_count, sizeof(*lines)));

	for (size_t i = 0; i < function->op_count; i++) {
		lines[i] = (struct jitdump_line){.offset = i, .line = function->ops[i].line};
		for (uint32_t site = function->ops[i].site; site;
		     site = function->sites[site - 1].parent)
			lines[i].line = function->sites[site - 1].line;
	}
	return lines;
}

static int describe_bytecode(struct jitdump_writer *writer, const char *file,
			     const struct function *function)
{
	struct jitdump_line *lines = list_op_lines(function);
	struct jitdump_bytecode bytecode = {
		.size = sizeof(bytecode),
		.name = function->name,
		.file = file,
		.value = (uintptr_t)function,
		.length = function->op_count,
		.lines = lines,
		.line_count = function->op_count,
	};
	int error = jitdump_write_bytecode(writer, &bytecode);

	free(lines);
	return error;
}

void profile_interpreter(struct jitdump_writer *writer, const struct program *program)
{
	int error = describe_interpreter(writer, interpreter_layout());

	for (size_t i = 0; !error && i < program->function_count; i++)
		error = describe_bytecode(writer, program->file, program->functions[i]);
	if (error)
		fprintf(stderr,
			"minijit: interpreted functions will be missing from profiles: %s\n",
			jitdump_explain(error));
}
