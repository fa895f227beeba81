#include "runtimes/attach/dotnet.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/cursor.h"
#include "os/file.h"
#include "os/folder.h"
#include "procfs/cpu_time.h"
#include "procfs/files.h"
#include "procfs/process.h"
#include "runtimes/attach/common/dump_merge.h"
#include "runtimes/attach/common/lock.h"
#include "runtimes/attach/common/socket.h"

#define WAIT_SECONDS 60

/* The diagnostics protocol. All numbers are little-endian. */
#define MAGIC "DOTNET_IPC_V1"
#define HEADER_SIZE 20
#define PROCESS_COMMANDS 0x04
#define ENABLE_PERF_MAP 0x05
#define DISABLE_PERF_MAP 0x06
#define SERVER_RESPONSES 0xff
#define RESPONSE_OK 0x00
#define UNKNOWN_COMMAND 0x80131385

enum perf_map_type {
	NO_OUTPUT,
	DUMP_AND_MAP,
	DUMP_ONLY,
};

struct dotnet {
	struct proc_status status;
	int lock;
	int folder; /* where the runtime writes its dump and map */
	char *folder_path;
	char dump[32], map[32];
};

static void dotnet_deinit(struct dotnet *dotnet)
{
	fd_deinit(&dotnet->lock);
	fd_deinit(&dotnet->folder);
	free(dotnet->folder_path);
}

/* ---- Commands ---- */

static struct error *connect_to(pid_t pid, int *connection)
{
	AUTO_FREE char *path = unix_socket_of(pid, "dotnet-diagnostic-*-socket");

	if (!path)
		return error_create("it has no diagnostics socket: DOTNET_EnableDiagnostics is 0, "
				    "or its $TMPDIR cannot be written");
	AUTO(fd_deinit) int file = proc_open(pid, path, O_PATH);

	*connection = file < 0 ? -1 : unix_connect(file, pid, WAIT_SECONDS);
	return *connection < 0
		       ? error_create("its diagnostics socket %s cannot be reached: %m", path)
		       : NULL;
}

static struct error *read_response(int connection)
{
	AUTO(buffer_deinit) struct buffer response = {0};

	if (!socket_receive(connection, &response, HEADER_SIZE + sizeof(uint32_t)))
		return error_create("it did not answer: %m");
	struct cursor in = cursor_over(buffer_span(&response), HOST_IS_BIG_ENDIAN);
	bool is_response = !strcmp(cursor_string(&in), MAGIC) && cursor_u16(&in) >= response.size &&
			   cursor_u8(&in) == SERVER_RESPONSES;
	uint8_t outcome = cursor_u8(&in);

	cursor_u16(&in);
	uint32_t result = cursor_u32(&in);

	if (!is_response)
		return error_create("its answer is not in .NET's diagnostics protocol");
	if (result == UNKNOWN_COMMAND)
		return error_create("it cannot turn its dump on while it runs, which needs .NET 8");
	if (outcome != RESPONSE_OK || result)
		return error_create("it answered with error %#x", result);
	return NULL;
}

/* Turning an output on also writes the code that exists. NO_OUTPUT turns both off. */
static struct error *set_output(pid_t pid, enum perf_map_type output, bool awaits_answer)
{
	AUTO(buffer_deinit) struct buffer request = {.swap = HOST_IS_BIG_ENDIAN};
	AUTO(fd_deinit) int connection = -1;
	struct error *err = connect_to(pid, &connection);

	if (err)
		return err;
	buffer_string(&request, MAGIC);
	buffer_uint(&request, HEADER_SIZE + (output ? sizeof(uint32_t) : 0), 2);
	buffer_uint(&request, PROCESS_COMMANDS, 1);
	buffer_uint(&request, output ? ENABLE_PERF_MAP : DISABLE_PERF_MAP, 1);
	buffer_uint(&request, 0, 2);
	if (output)
		buffer_uint(&request, output, sizeof(uint32_t));
	if (!socket_send(connection, buffer_span(&request)))
		return error_create("it did not take the request: %m");
	return awaits_answer ? read_response(connection) : NULL;
}

/* ---- Its files ---- */

static char *read_setting(pid_t pid, const char *key)
{
	AUTO_FREE char *name = format_string("DOTNET_%s", key);
	AUTO_FREE char *older_name = format_string("COMPlus_%s", key);
	char *value = proc_read_variable(pid, name);

	return value ? value : proc_read_variable(pid, older_name);
}

static bool is_enabled_by_user(pid_t pid)
{
	AUTO_FREE char *value = read_setting(pid, "PerfMapEnabled");

	return value && strtoul(value, NULL, 16);
}

static struct error *dotnet_init(struct dotnet *dotnet, pid_t pid)
{
	struct error *err = attach_lock(pid, &dotnet->lock, &dotnet->status);

	if (err)
		return err;
	char *chosen = read_setting(pid, "PerfMapJitDumpPath");
	const char *path = dotnet->folder_path = chosen ? chosen : format_string("/tmp");

	snprintf(dotnet->dump, sizeof(dotnet->dump), "jit-%d.dump", dotnet->status.inner_pid);
	snprintf(dotnet->map, sizeof(dotnet->map), "perf-%d.map", dotnet->status.inner_pid);
	dotnet->folder = proc_find_path(pid, path, O_DIRECTORY);
	return dotnet->folder < 0 ? error_create("its folder %s cannot be opened: %m", path) : NULL;
}

/* /proc adds " (deleted)" to a file that was removed. */
static bool is_named(const char *target, void *name)
{
	return !strncmp(path_base(target), name, strlen(name));
}

static bool has_open(const struct dotnet *dotnet, const char *name)
{
	return proc_find_descriptor(dotnet->status.pid, is_named, (void *)name) >= 0;
}

/* Turning the output on would truncate a file that the process has written. A file left by an
 * earlier process may be overwritten. */
static bool has_written(const struct dotnet *dotnet, const char *name)
{
	struct stat status;

	return has_open(dotnet, name) || (!fstatat(dotnet->folder, name, &status, 0) &&
					  status.st_mtime >= proc_start_time(dotnet->status.pid));
}

struct error *dotnet_start_dump(const struct attach_request *request)
{
	AUTO(dotnet_deinit) struct dotnet dotnet = {.lock = -1, .folder = -1};
	struct error *err = dotnet_init(&dotnet, request->pid);
	pid_t pid = request->pid;

	if (err)
		return err;
	if (is_enabled_by_user(pid))
		return error_create("DOTNET_PerfMapEnabled already says what it writes");
	const char *old = has_written(&dotnet, dotnet.dump)  ? dotnet.dump
			  : has_written(&dotnet, dotnet.map) ? dotnet.map
							     : NULL;

	if (old)
		return error_create(
			"it has already written %s/%s for another tool, and that is left alone",
			dotnet.folder_path, old);
	/* The diagnostics socket opens before the runtime's tables of code exist. */
	if (!proc_has_thread(pid, ".NET Finalizer"))
		return error_create("it is still starting, or is older than .NET 8");
	err = set_output(pid, DUMP_AND_MAP, true);
	if (!err && !has_open(&dotnet, dotnet.map))
		err = error_create("it cannot create %s/%s", dotnet.folder_path, dotnet.map);
	/* A runtime that is merely slow will handle both requests in order. */
	if (err)
		error_destroy(set_output(pid, NO_OUTPUT, false));
	return err;
}

/* Has the runtime write a second dump with all its current code. That dump has the same path, so
 * the first is renamed meanwhile. The first keeps its inode, for those who hold it open. */
static struct error *complete_dump(const struct dotnet *dotnet)
{
	const int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	AUTO_FREE char *aside = format_string("%s.first", dotnet->dump);
	AUTO(fd_deinit) int first = openat(dotnet->folder, dotnet->dump, O_RDWR | flags);
	struct stat status;

	if (first < 0 || fstat(first, &status) || !S_ISREG(status.st_mode) ||
	    status.st_uid != dotnet->status.user ||
	    renameat(dotnet->folder, dotnet->dump, dotnet->folder, aside))
		return NULL;
	struct error *err = set_output(dotnet->status.pid, DUMP_ONLY, true);

	error_destroy(set_output(dotnet->status.pid, NO_OUTPUT, !err));
	AUTO(fd_deinit) int second = openat(dotnet->folder, dotnet->dump, O_RDONLY | flags);

	renameat(dotnet->folder, aside, dotnet->folder, dotnet->dump);
	return err || second < 0 ? err : dump_merge(first, second, dotnet->dump);
}

struct error *dotnet_stop_dump(pid_t pid)
{
	AUTO(dotnet_deinit) struct dotnet dotnet = {.lock = -1, .folder = -1};

	if (!proc_is_running(pid) || is_enabled_by_user(pid))
		return NULL;
	struct error *err = dotnet_init(&dotnet, pid);

	/* A stopped process will handle the request when it continues. */
	if (err) {
		error_destroy(err);
		err = set_output(pid, NO_OUTPUT, false);
	} else if (has_open(&dotnet, dotnet.map)) {
		bool gave_up = !has_open(&dotnet, dotnet.dump);

		err = set_output(pid, NO_OUTPUT, true);
		if (!err && gave_up)
			err = complete_dump(&dotnet);
	}
	if (proc_is_running(pid))
		return err;
	error_destroy(err);
	return NULL;
}
