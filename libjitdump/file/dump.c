#include "libjitdump/file/dump.h"
#include "libjitdump/support/clock.h"
#include "libjitdump/support/fault.h"
#include "libjitdump/support/proc.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define JD_CLOSE_SIZE sizeof(struct jitdump_record_header)
#define JD_MARKER_SIZE sizeof(struct jitdump_file_header)
/* The second attempt follows the reopening of lost files. The rest are for a host that goes on
 * closing them from another thread. */
#define JD_ADD_ATTEMPTS 4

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

/* If `opened` got the descriptor number of another of our files, the host must have closed that
 * file. It is marked as lost now, or jd_output_verify() would take the new descriptor for the old.
 */
static void note_new_descriptor(struct jd_dump *dump, const struct jd_output *opened)
{
	struct jd_output *outputs[] = {&dump->records, &dump->inlines, &dump->map};

	for (size_t i = 0; i < sizeof(outputs) / sizeof(outputs[0]); i++) {
		if (outputs[i] != opened && outputs[i]->fd == opened->fd)
			outputs[i]->fd = -1;
	}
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

static void discard_dump(struct jd_dump *dump)
{
	jd_output_close(&dump->records);
	jd_output_close(&dump->inlines);
	if (dump->marker)
		munmap(dump->marker, JD_MARKER_SIZE);
	forget_dump(dump);
}

/* perf finds a dump only through an executable mapping of it, the marker. The marker outlives the
 * writers, since their code may still run when a recorder attaches. It also keeps the dump's inode
 * number from being reused. */
static int map_marker(int fd, void **marker)
{
	struct statvfs mount;

	*marker = mmap(NULL, JD_MARKER_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (*marker != MAP_FAILED)
		return 0;
	int error = jd_errno();
	return !fstatvfs(fd, &mount) && mount.f_flag & ST_NOEXEC ? -ENOEXEC : error;
}

/* If this fails, a dump that was closed earlier can still be continued. */
static int create_dump(struct jd_dump *dump, const char *path)
{
	bool counts_cycles = jd_wants_cycle_counter();
	struct jitdump_file_header header = {
		.magic = JITDUMP_MAGIC,
		.version = JITDUMP_FORMAT_VERSION,
		.total_size = sizeof(header),
		.elf_mach = JD_HOST_MACHINE,
		.pid = dump->pid,
		.timestamp = jd_read_clock(counts_cycles),
		.flags = counts_cycles ? JITDUMP_FLAG_ARCH_TIMESTAMP : 0,
	};
	struct jd_output records = {0};
	char side_path[JD_PATH_SIZE];
	void *marker;
	int error = jd_output_create(&records, path,
				     (struct span){(const uint8_t *)&header, sizeof(header)});

	if (error)
		return error;
	note_new_descriptor(dump, &records);
	error = map_marker(records.fd, &marker);
	if (error) {
		jd_output_close(&records);
		unlink(path);
		return error;
	}
	discard_dump(dump);
	dump->records = records;
	dump->marker = marker;
	dump->counts_cycles = counts_cycles;
	dump->created = header.timestamp;
	/* If an old side file has to stay, readers see from its header that it is stale. */
	if (!jd_dump_path(dump, JITDUMP_INLINES_SUFFIX, side_path, sizeof(side_path)))
		jd_remove_stale(side_path);
	return 0;
}

static int open_dump(struct jd_dump *dump, bool may_create)
{
	if (jd_output_is_ready(&dump->records))
		return 0;
	char path[JD_PATH_SIZE];
	int error = jd_dump_path(dump, JITDUMP_FILE_SUFFIX, path, sizeof(path));

	if (!error)
		error = jd_output_reopen(&dump->records, path);
	if (error)
		return error == -ESTALE && may_create ? create_dump(dump, path) : error;
	note_new_descriptor(dump, &dump->records);
	/* perf reads nothing after a close record, so it is cut off. If that fails, the next append
	 * tries again. */
	if (dump->has_close_record) {
		dump->has_close_record = false;
		jd_output_cut(&dump->records, dump->records.size - JD_CLOSE_SIZE);
	}
	return 0;
}

/* If the host closed the dump's descriptor and the file was then removed or replaced, this keeps
 * failing until a new writer is opened. */
int jd_dump_prepare(struct jd_dump *dump)
{
	return jd_system_error(open_dump(dump, !dump->records.is_open));
}

/* If another file took the path while ours was open, it is not a stale file and must stay. */
static int reopen_or_create(struct jd_dump *dump, struct jd_output *output, const char *path,
			    struct span header)
{
	int error = jd_output_reopen(output, path);
	struct stat status;

	if (error == -ESTALE && (!output->is_open || lstat(path, &status)))
		error = jd_output_create(output, path, header);
	if (!error)
		note_new_descriptor(dump, output);
	return error;
}

static int prepare_inlines(struct jd_dump *dump)
{
	if (jd_output_is_ready(&dump->inlines))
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
	return reopen_or_create(dump, &dump->inlines, path,
				(struct span){(const uint8_t *)&header, sizeof(header)});
}

static int prepare_map(struct jd_dump *dump)
{
	char path[sizeof("/tmp/perf-4294967295.map")];

	if (jd_output_is_ready(&dump->map))
		return 0;
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", dump->pid);
	return reopen_or_create(dump, &dump->map, path, (struct span){0});
}

/* A file that cannot be reopened stays lost, and its next use reports why. */
static void reopen_lost_files(struct jd_dump *dump)
{
	if (dump->records.is_open && !jd_output_verify(&dump->records) && open_dump(dump, false))
		return;
	if (dump->inlines.is_open && !jd_output_verify(&dump->inlines))
		prepare_inlines(dump);
	if (dump->map.is_open && !jd_output_verify(&dump->map))
		prepare_map(dump);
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

	reopen_lost_files(dump);
	if (!error)
		error = open_dump(dump, true);
	if (error)
		return error;
	dump->writers++;
	error = with_map ? prepare_map(dump) : 0;
	if (error)
		jd_dump_leave(dump);
	return error;
}

static bool has_no_name(struct jd_dump *dump)
{
	struct stat status;

	if (jd_output_verify(&dump->records) && !fstat(dump->records.fd, &status))
		return !status.st_nlink;
	return jd_maps_deleted_file(dump->marker);
}

/* A process that has changed its root cannot see the folder, but still writes to the dump. */
bool jd_dump_is_removed(struct jd_dump *dump)
{
	return access(dump->dir, F_OK) && (!dump->records.is_open || has_no_name(dump));
}

int jd_dump_leave(struct jd_dump *dump)
{
	int error = 0;

	if (--dump->writers)
		return 0;
	if (dump->records.is_open) {
		struct jitdump_record_header record = {JITDUMP_CODE_CLOSE, JD_CLOSE_SIZE,
						       jd_read_clock(dump->counts_cycles)};
		struct jd_addition addition = {
			.records = {(const uint8_t *)&record, sizeof(record)}};

		error = jd_dump_add(dump, &addition, 0);
		dump->has_close_record = !error;
		/* The marker of a deleted dump would keep its blocks in use, and recorders could
		 * not open it. */
		if (has_no_name(dump))
			discard_dump(dump);
	}
	jd_dump_close_files(dump);
	return error;
}

static int try_add(struct jd_dump *dump, const struct jd_addition *addition, uint64_t cap)
{
	const struct span none = {0};
	int error = open_dump(dump, false);

	if (!error && addition->inlines.size)
		error = prepare_inlines(dump);
	if (!error && addition->map.size)
		error = prepare_map(dump);
	if (error)
		return error;

	/* The dump is written last, so that after a kill every load in it has its inlined calls. */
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

int jd_dump_add(struct jd_dump *dump, const struct jd_addition *addition, uint64_t max_bytes)
{
	for (int attempt = 1;; attempt++) {
		int error = try_add(dump, addition, max_bytes ? max_bytes : UINT64_MAX);

		if (error != -EBADF || attempt == JD_ADD_ATTEMPTS)
			return jd_system_error(error);
		reopen_lost_files(dump);
	}
}
