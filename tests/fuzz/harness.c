#include "tests/fuzz/harness.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/folder.h"

#define SEPARATOR "\n--FILE--\n"
#define LARGEST_ALLOCATION (256 << 20)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void __asan_poison_memory_region(const volatile void *start, size_t size);
void __asan_unpoison_memory_region(const volatile void *start, size_t size);

/* The linker sends these calls here. */
__typeof__(open) __wrap_open64;
__typeof__(openat) __wrap_openat64, __real_openat64;
__typeof__(readlink) __wrap_readlink, __real_readlink;
__typeof__(calloc) __wrap_calloc, __real_calloc;
__typeof__(mmap) __wrap_mmap64, __real_mmap64;
__typeof__(munmap) __wrap_munmap, __real_munmap;

static char *scratch;
static int first_folder;
static int connection[2] = {-1, -1};

static const char *without_proc(const char *path)
{
	char folder[32];
	int length = snprintf(folder, sizeof(folder), "/proc/%d/", FUZZ_PID);

	return strncmp(path, folder, length) ? path : path + length;
}

static bool is_in_scratch(int folder, const char *path)
{
	AUTO_FREE char *full = folder == AT_FDCWD || *path == '/'
				       ? format_string("%s", path)
				       : format_string("/proc/self/fd/%d/%s", folder, path);
	AUTO_FREE char *parent = path_folder(full);
	AUTO_FREE char *real = realpath(access(full, F_OK) ? parent : full, NULL);

	return !real || !strncmp(real, scratch, strlen(scratch));
}

static int guarded_open(int folder, const char *path, int flags, va_list arguments)
{
	bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
	bool writes = creates || (flags & O_ACCMODE) != O_RDONLY;
	struct stat status;

	if (writes)
		assert(!strcmp(path, "/dev/null") || is_in_scratch(folder, path));
	else if (!fstatat(folder, path, &status, 0))
		assert(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
	return __real_openat64(folder, path, flags, creates ? va_arg(arguments, mode_t) : 0);
}

int __wrap_open64(const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);
	int fd = guarded_open(AT_FDCWD, without_proc(path), flags, arguments);
	va_end(arguments);
	return fd;
}

int __wrap_openat64(int folder, const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);
	int fd = guarded_open(folder, path, flags, arguments);
	va_end(arguments);
	return fd;
}

ssize_t __wrap_readlink(const char *path, char *target, size_t size)
{
	return __real_readlink(without_proc(path), target, size);
}

/* The copy of a binary may span gigabytes of pages that are never touched, and its reader copes
 * with a refusal. Any other caller exits, which libFuzzer reports. */
void *__wrap_calloc(size_t count, size_t size)
{
	return size && count >= LARGEST_ALLOCATION / size ? NULL : __real_calloc(count, size);
}

/* Left alone, ASan would not notice a read past the end of a mapped file. */
void *__wrap_mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	char *start = __real_mmap64(address, size, protection, flags, fd, offset);

	if (start != MAP_FAILED)
		__asan_poison_memory_region(start + size, align_up(size, getpagesize()) - size);
	return start;
}

int __wrap_munmap(void *start, size_t size)
{
	size_t end = align_up(size, getpagesize());

	__asan_unpoison_memory_region((char *)start + end - getpagesize(), getpagesize());
	return __real_munmap(start, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	return place->level ? remove(path) : 0;
}

static void remove_scratch(void)
{
	rmdir(scratch);
}

static void create_scratch(void)
{
	const char *parent = getenv("TMPDIR");
	AUTO_FREE char *name = format_string("%s/jitperf-fuzz-XXXXXX", parent ? parent : "/tmp");

	scratch = realpath(mkdtemp(name), NULL);
	first_folder = open(".", O_PATH | O_CLOEXEC);
	assert(scratch && first_folder >= 0);
	setenv("TMPDIR", scratch, 1);
	atexit(remove_scratch);
}

static int lowest_free_descriptor(void)
{
	int fd = dup(first_folder);

	close(fd);
	return fd;
}

static void close_connection(void)
{
	fd_deinit(&connection[0]);
	fd_deinit(&connection[1]);
	connection[0] = connection[1] = -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!scratch)
		create_scratch();
	int descriptor = lowest_free_descriptor();

	assert(!chdir(scratch));
	fuzz((struct span){data, size});
	close_connection();
	assert(!nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS) && !fchdir(first_folder));
	assert(descriptor == lowest_free_descriptor());
	return 0;
}

static void read_warning(void *context, const char *message)
{
	(void)context;
	assert(strlen(message));
}

const struct observer fuzz_observer = {.warning = read_warning};

struct span fuzz_next_file(struct span *input)
{
	const uint8_t *end = memmem(input->data, input->size, SEPARATOR, strlen(SEPARATOR));
	struct span file = {input->data, end ? (size_t)(end - input->data) : input->size};
	size_t taken = file.size + (end ? strlen(SEPARATOR) : 0);

	*input = (struct span){input->data + taken, input->size - taken};
	return file;
}

void fuzz_write_file(const char *name, struct span bytes)
{
	int fd = __real_openat64(AT_FDCWD, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert(fd >= 0 && write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size && !close(fd));
}

char *fuzz_text(struct span bytes)
{
	return memcpy(allocate(bytes.size + 1, 1), bytes.data, bytes.size);
}

int fuzz_connection(struct span replies)
{
	close_connection();
	assert(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, connection));
	assert(write(connection[1], replies.data, replies.size) == (ssize_t)replies.size);
	assert(!shutdown(connection[1], SHUT_WR));
	return connection[0];
}

static struct error *discard(struct span bytes)
{
	(void)bytes;
	return NULL;
}

struct output fuzz_output(void)
{
	return (struct output){.write = discard};
}

static bool read_input(const struct remote_memory *memory, const struct memory_range *ranges,
		       size_t count, void *out)
{
	const struct fuzz_memory *process = (const struct fuzz_memory *)memory;
	struct span bytes = process->bytes;
	uint64_t end = align_up(bytes.size, 4096);
	uint8_t *to = out;

	for (size_t i = 0; i < count; to += ranges[i++].size) {
		uint64_t offset = ranges[i].address - process->base;

		if (offset > end || ranges[i].size > end - offset)
			return false;
		memset(to, 0, ranges[i].size);
		if (offset < bytes.size)
			memcpy(to, bytes.data + offset,
			       min_u64(ranges[i].size, bytes.size - offset));
	}
	return true;
}

struct fuzz_memory fuzz_memory_of(struct span bytes, uint64_t base)
{
	return (struct fuzz_memory){{read_input, 1}, bytes, base};
}
