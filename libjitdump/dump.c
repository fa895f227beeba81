#include "libjitdump/dump.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define JD_CLOSE_SIZE sizeof(struct jitdump_record_header)
#define JD_MARKER_SIZE sizeof(struct jitdump_file_header)

#if defined(__x86_64__) || defined(__i386__)
#define JD_HAS_CYCLE_COUNTER true
static uint64_t read_cycle_counter(void)
{
	/* Without the fence, the counter may be read before the lock is taken. */
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}
#elif defined(__aarch64__)
#define JD_HAS_CYCLE_COUNTER true
static uint64_t read_cycle_counter(void)
{
	uint64_t count;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
	return count;
}
#else
#define JD_HAS_CYCLE_COUNTER false
static uint64_t read_cycle_counter(void)
{
	return 0;
}
#endif

static bool wants_cycle_counter(void)
{
	const char *value = secure_getenv("JITDUMP_USE_ARCH_TIMESTAMP");

	return JD_HAS_CYCLE_COUNTER && value && *value && strcmp(value, "0") != 0;
}

uint64_t jd_dump_time(const struct jd_dump *dump)
{
	struct timespec now;

	if (dump->counts_cycles)
		return read_cycle_counter();
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int jd_dump_path(const struct jd_dump *dump, const char *suffix, char *path, size_t capacity)
{
	int length = snprintf(path, capacity, "%s/" JITDUMP_FILE_PREFIX "%u%s",
			      strcmp(dump->dir, "/") ? dump->dir : "", dump->pid, suffix);

	return (size_t)length < capacity ? 0 : -ENAMETOOLONG;
}

void jd_dump_close_files(struct jd_dump *dump)
{
	jd_output_close(&dump->records);
	jd_output_close(&dump->inlines);
	jd_output_close(&dump->map);
}

static void forget_dump(struct jd_dump *dump)
{
	dump->records = (struct jd_output){0};
	dump->inlines = (struct jd_output){0};
	dump->marker = NULL;
	dump->has_close_record = false;
	dump->outdated_index = dump->last_index;
}

void jd_dump_forget_files(struct jd_dump *dump)
{
	forget_dump(dump);
	dump->map = (struct jd_output){0};
}

/* An executable mapping of the dump is perf's only pointer to it. It outlives the writers, since
 * their code may still run when a recorder attaches. */
static int map_marker(struct jd_dump *dump)
{
	void *marker =
		mmap(NULL, JD_MARKER_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump->records.fd, 0);
	struct statvfs mount;

	if (marker != MAP_FAILED) {
		dump->marker = marker;
		return 0;
	}
	int error = jd_errno();
	return !fstatvfs(dump->records.fd, &mount) && mount.f_flag & ST_NOEXEC ? -ENOEXEC : error;
}

static int create_dump(struct jd_dump *dump, const char *path)
{
	char side_path[JD_PATH_SIZE];

	if (dump->marker)
		munmap(dump->marker, JD_MARKER_SIZE);
	forget_dump(dump);
	dump->counts_cycles = wants_cycle_counter();
	dump->created = jd_dump_time(dump);
	struct jitdump_file_header header = {
		.magic = JITDUMP_MAGIC,
		.version = JITDUMP_FORMAT_VERSION,
		.total_size = sizeof(header),
		.elf_mach = JD_HOST_MACHINE,
		.pid = dump->pid,
		.timestamp = dump->created,
		.flags = dump->counts_cycles ? JITDUMP_FLAG_ARCH_TIMESTAMP : 0,
	};
	int error = jd_output_create(&dump->records, path,
				     (struct jd_span){(const void *)&header, sizeof(header)});
	if (error)
		return error;
	error = map_marker(dump);
	if (error) {
		jd_output_close(&dump->records);
		forget_dump(dump);
		unlink(path);
		return error;
	}
	/* If an old side file has to stay, readers see from its header that it is stale. */
	if (!jd_dump_path(dump, JITDUMP_INLINES_SUFFIX, side_path, sizeof(side_path)))
		jd_remove_stale(side_path);
	return 0;
}

int jd_dump_prepare(struct jd_dump *dump)
{
	if (dump->records.is_open)
		return 0;
	char path[JD_PATH_SIZE];
	int error = jd_dump_path(dump, JITDUMP_FILE_SUFFIX, path, sizeof(path));

	if (!error)
		error = jd_output_reopen(&dump->records, path);
	if (error == -ESTALE)
		return create_dump(dump, path);
	/* perf reads nothing after a close record. Should this fail, the next append does it. */
	if (!error && dump->has_close_record) {
		dump->has_close_record = false;
		jd_output_cut(&dump->records, dump->records.size - JD_CLOSE_SIZE);
	}
	return error;
}

static int reopen_or_create(struct jd_output *output, const char *path, struct jd_span header)
{
	int error = jd_output_reopen(output, path);

	return error == -ESTALE ? jd_output_create(output, path, header) : error;
}

static int prepare_inlines(struct jd_dump *dump)
{
	if (dump->inlines.is_open)
		return 0;
	struct jitdump_inlines_header header = {
		.magic = JITDUMP_INLINES_MAGIC,
		.version = JITDUMP_INLINES_VERSION,
		.total_size = sizeof(header),
		.pid = dump->pid,
		.timestamp = dump->created,
	};
	char path[JD_PATH_SIZE];
	int error = jd_dump_path(dump, JITDUMP_INLINES_SUFFIX, path, sizeof(path));

	if (error)
		return error;
	return reopen_or_create(&dump->inlines, path,
				(struct jd_span){(const void *)&header, sizeof(header)});
}

static int prepare_map(struct jd_dump *dump)
{
	char path[sizeof("/tmp/perf-4294967295.map")];

	if (dump->map.is_open)
		return 0;
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", dump->pid);
	return reopen_or_create(&dump->map, path, (struct jd_span){0});
}

/* The path is made absolute, because the host may change its folder before a child needs it. */
static int choose_dir(struct jd_dump *dump, const char *dir)
{
	char absolute[JD_PATH_SIZE];

	if (!dir || !*dir)
		dir = secure_getenv("JITDUMPDIR");
	if (!realpath(dir && *dir ? dir : ".", absolute))
		return jd_errno();
	memcpy(dump->dir, absolute, strlen(absolute) + 1);
	return 0;
}

int jd_dump_join(struct jd_dump *dump, const char *dir, bool with_map)
{
	int error = dump->writers ? 0 : choose_dir(dump, dir);

	if (!error)
		error = jd_dump_prepare(dump);
	if (error)
		return error;
	dump->writers++;
	error = with_map ? prepare_map(dump) : 0;
	if (error)
		jd_dump_leave(dump);
	return error;
}

int jd_dump_leave(struct jd_dump *dump)
{
	int error = 0;

	if (--dump->writers)
		return 0;
	if (dump->records.is_open) {
		struct jitdump_record_header record = {JITDUMP_CODE_CLOSE, JD_CLOSE_SIZE,
						       jd_dump_time(dump)};

		error = jd_output_append(&dump->records,
					 (struct jd_span){(const void *)&record, sizeof(record)},
					 (struct jd_span){0}, UINT64_MAX);
		dump->has_close_record = !error;
	}
	jd_dump_close_files(dump);
	return error;
}

int jd_dump_add(struct jd_dump *dump, const struct jd_addition *addition, uint64_t max_bytes)
{
	const struct jd_span none = {0};
	uint64_t cap = max_bytes ? max_bytes : UINT64_MAX;
	int error = addition->inlines.size ? prepare_inlines(dump) : 0;

	if (!error && addition->map.size)
		error = prepare_map(dump);
	if (error)
		return error;

	/* The dump comes last, so that after a kill every load in it has its inlined calls. */
	uint64_t inlines_size = dump->inlines.size, map_size = dump->map.size;
	if (addition->inlines.size)
		error = jd_output_append(&dump->inlines, addition->inlines, none, cap);
	if (!error && addition->map.size)
		error = jd_output_append(&dump->map, addition->map, none, cap);
	if (!error)
		error = jd_output_append(&dump->records, addition->records, addition->code,
					 cap > JD_CLOSE_SIZE ? cap - JD_CLOSE_SIZE : 0);
	if (error && addition->inlines.size)
		jd_output_cut(&dump->inlines, inlines_size);
	if (error && addition->map.size)
		jd_output_cut(&dump->map, map_size);
	return error;
}
