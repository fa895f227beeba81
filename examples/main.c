/* minijit [FILE [ARG]] compiles a program, calls its last function with ARG and prints the result.
 */
#include "examples/profile.h"
#include "examples/runtime.h"
#include "examples/support.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ARENA_SIZE (16 << 20)
#define BUILT_IN_FILE "examples/chain.mini"
#define BUILT_IN_MILLISECONDS 1000

EMBED_TEXT(built_in_text, BUILT_IN_FILE);

static struct program parse_file(const char *path)
{
	FILE *file = fopen(path, "r");
	size_t capacity = 0;
	char *text = NULL;

	if (!file)
		die("%s: %s", path, strerror(errno));
	if (getdelim(&text, &capacity, '\0', file) < 0)
		die("%s: %s", path, feof(file) ? "the file is empty" : strerror(errno));
	fclose(file);
	struct program program = program_parse(path, text);
	free(text);
	return program;
}

static void compile(const struct program *program, struct jitdump_writer *writer)
{
	struct arena arena = arena_create(ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE);
	size_t count = program->function_count;
	struct machine_code *codes = allocated(calloc(count, sizeof(*codes)));

	for (size_t i = 0; i < count; i++) {
		codes[i] = generate_code(program->functions[i]);
		arena_place(&arena, program->functions[i], &codes[i], 0);
	}
	/* To stock perf, changing a mapping's protection hides the functions announced so far. */
	arena_protect(&arena, PROT_READ | PROT_EXEC);
	for (size_t i = 0; i < count; i++) {
		profile_function(writer, program->file, program->functions[i], &codes[i], 0);
		machine_code_deinit(&codes[i]);
	}
	free(codes);
}

int main(int argc, char **argv)
{
	int64_t argument = argc == 1 ? BUILT_IN_MILLISECONDS : 0;
	char *end = NULL;

	if (argc == 3)
		argument = strtoll(argv[2], &end, 10);
	if (argc > 3 || (argc > 1 && argv[1][0] == '-') || (end && (*end || end == argv[2]))) {
		fputs("usage: minijit [FILE [NUMBER]]\n", stderr);
		return 2;
	}
	struct program program =
		argc > 1 ? parse_file(argv[1]) : program_parse(BUILT_IN_FILE, built_in_text);
	struct jitdump_writer *writer = profile_start(0);

	compile(&program, writer);
	printf("%" PRId64 "\n",
	       run_function(program.functions[program.function_count - 1], argument, 0));
	jitdump_close(writer);
	program_deinit(&program);
	return 0;
}
