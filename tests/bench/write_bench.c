/*
 * write_bench FOLDER
 *
 * Times writing a 256-byte function with lines and CFI, each at a new address, beside a bare writev
 * of the same bytes. The two take turns in short batches, and the median of the ratios is reported,
 * so that a busy machine slows both alike. Prints lines of "name value".
 */
#include "jitdump.h"
#include "jitdump_format.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define CODE_LENGTH 256
#define BATCHES 201
#define BATCH_SIZE 500
#define CALLS_WHILE_OFF 100000

static uint8_t bytes[CODE_LENGTH];

static void require(int condition, const char *what)
{
	if (!condition) {
		fprintf(stderr, "write_bench: %s\n", what);
		exit(1);
	}
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median(double values[BATCHES])
{
	qsort(values, BATCHES, sizeof(*values), compare_doubles);
	return values[BATCHES / 2];
}

static double time_library(struct jitdump_writer *writer, struct jitdump_code *code, int calls)
{
	double start = now();

	for (int i = 0; i < calls; i++) {
		int error = jitdump_write_code(writer, code);

		if (error)
			require(0, jitdump_strerror(error));
		code->start = (const char *)code->start + CODE_LENGTH;
	}
	return (now() - start) / calls;
}

static double time_writev(int fd, const struct iovec parts[2])
{
	double start = now();

	for (int i = 0; i < BATCH_SIZE; i++)
		require(writev(fd, parts, 2) > 0, "writev failed");
	return (now() - start) / BATCH_SIZE;
}

static void measure(struct jitdump_writer *writer, struct jitdump_code *code, const char *dump_path)
{
	static double library[BATCHES], bare[BATCHES], ratios[BATCHES], off[BATCHES];
	static uint8_t records[4096];
	int fd = open("bare", O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
	int dump = open(dump_path, O_RDONLY);

	time_library(writer, code, 1);
	ssize_t size = pread(dump, records, sizeof(records), sizeof(struct jitdump_file_header));
	require(fd >= 0 && size > CODE_LENGTH, "cannot use the folder");
	const struct iovec parts[] = {{records, size - CODE_LENGTH}, {bytes, CODE_LENGTH}};
	unlink("bare");
	unlink(dump_path);

	for (int i = 0; i < BATCHES; i++) {
		library[i] = time_library(writer, code, BATCH_SIZE);
		bare[i] = time_writev(fd, parts);
		ratios[i] = library[i] / bare[i];
	}
	jitdump_set_enabled(writer, 0);
	for (int i = 0; i < BATCHES; i++)
		off[i] = time_library(writer, code, CALLS_WHILE_OFF);
	printf("write_ratio %.2f\nwrite_ns %.0f\nwritev_ns %.0f\noff_ns %.2f\n", median(ratios),
	       median(library), median(bare), median(off));
	close(fd);
	close(dump);
}

int main(int argc, char **argv)
{
	struct jitdump_options options = {.size = sizeof(options), .dir = "."};
	struct jitdump_writer *writer;
	struct jitdump_line lines[8];
	struct jitdump_cfi *cfi;
	char path[PATH_MAX];

	require(argc == 2 && !chdir(argv[1]), "usage: write_bench FOLDER");
	int error = jitdump_open(&options, &writer);
	require(!error, jitdump_strerror(error));
	require(!jitdump_get_path(writer, path, sizeof(path)), "the path is too long");
	for (uint32_t i = 0; i < 8; i++)
		lines[i] = (struct jitdump_line){32 * i, 10 + i, 1, "src/benchmark.js"};
	jitdump_cfi_create(JITDUMP_ARCH_X86_64, &cfi);
	jitdump_cfi_prologue(cfi, 4, JITDUMP_FRAME_POINTER, 8);
	jitdump_cfi_epilogue(cfi, CODE_LENGTH);
	struct jitdump_code code = {
		.size = sizeof(code),
		.name = "benchmark_function",
		.start = (void *)0x10000000,
		.length = CODE_LENGTH,
		.bytes = bytes,
		.lines = lines,
		.line_count = 8,
		.cfi = cfi,
	};

	measure(writer, &code, path);
	jitdump_cfi_destroy(cfi);
	return jitdump_close(writer) != 0;
}
