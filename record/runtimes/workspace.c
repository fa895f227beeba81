#include "record/runtimes/workspace.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/folder.h"

/* Each runtime has its own rules for quoting, old versions have none, and the JVM cuts an agent's
 * path at "=". */
static bool needs_no_quoting(const char *path)
{
	return !path[strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				  "0123456789/._+-@~")];
}

static bool others_may(const char *path, mode_t permission)
{
	AUTO_FREE char *part = format_string("%s", path);
	struct stat status;

	for (char *end = part + strlen(part); end && end > part; end = strrchr(part, '/')) {
		*end = '\0';
		if (stat(part, &status) || !(status.st_mode & permission))
			return false;
		permission = S_IXOTH;
	}
	return true;
}

bool is_readable_by_all(const char *path)
{
	return others_may(path, S_IROTH);
}

static bool children_may_change_user(void)
{
	return !geteuid();
}

bool folder_suits_dumps(int folder)
{
	struct statvfs status;

	return !fstatvfs(folder, &status) && !(status.f_flag & (ST_NOEXEC | ST_RDONLY));
}

static char *make_under(const char *parent)
{
	AUTO_FREE char *real = parent ? realpath(parent, NULL) : NULL;
	AUTO(fd_deinit) int folder = real ? open(real, O_PATH | O_CLOEXEC) : -1;
	bool is_shared = children_may_change_user();

	if (folder < 0 || !needs_no_quoting(real) || !folder_suits_dumps(folder) ||
	    (is_shared && !others_may(real, S_IXOTH)))
		return NULL;
	char *path = format_string("%s/jitperf-XXXXXX", real);

	/* Other users can add files, but neither list nor replace any. */
	if (mkdtemp(path) && !chmod(path, is_shared ? 01733 : 0700))
		return path;
	free(path);
	return NULL;
}

struct error *workspace_init(struct workspace *workspace)
{
	const char *parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm", "."};

	for (size_t i = 0; !workspace->path && i < COUNT_OF(parents); i++)
		workspace->path = make_under(parents[i]);
	if (workspace->path)
		return NULL;
	return error_create(
		"/tmp: no folder for dumps can be made here or elsewhere, so no runtime "
		"is set up; set TMPDIR to a folder that is writable and not noexec");
}

void workspace_remove(const struct workspace *workspace, bool is_in_use)
{
	if (workspace->path && !is_in_use)
		remove_tree(workspace->path);
}

void workspace_deinit(struct workspace *workspace)
{
	free(workspace->path);
}

char *agent_find(const char *name)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *built = path_folder(program ? program : "/usr/bin/jitperf");
	AUTO_FREE char *installed = format_string("%s/../lib/jitperf", built);
	const char *folders[] = {getenv("JITPERF_AGENTDIR"), built, installed};
	char *path = NULL;

	for (size_t i = 0; !path && i < COUNT_OF(folders); i++) {
		AUTO_FREE char *candidate =
			folders[i] ? format_string("%s/%s", folders[i], name) : NULL;

		if (candidate && !access(candidate, R_OK))
			path = realpath(candidate, NULL);
	}
	return path;
}

static bool copy_parts(const struct workspace *workspace, const char *agent, const char *parts)
{
	AUTO_FREE char *folder = path_folder(agent);
	AUTO(dir_deinit) DIR *files = opendir(folder);

	for (const char *name; (name = folder_next(files));) {
		if (fnmatch(parts, name, 0))
			continue;
		AUTO(fd_deinit) int from = openat(dirfd(files), name, O_RDONLY | O_CLOEXEC);
		AUTO_FREE char *to = format_string("%s/%s", workspace->path, name);

		if (copy_file_to(from, to, 0644))
			return false;
	}
	return files;
}

char *workspace_offer_agent(struct workspace *workspace, const char *name, const char *parts)
{
	AUTO_FREE char *agent = agent_find(name);

	if (!agent)
		return NULL;
	bool is_readable = !children_may_change_user() || is_readable_by_all(agent);

	if (is_readable && needs_no_quoting(agent))
		return format_string("%s", agent);
	AUTO_FREE char *path = format_string("%s/%s", workspace->path, name);

	if (is_readable ? symlink(agent, path) != 0 : !copy_parts(workspace, agent, parts))
		return NULL;
	workspace->holds_agents = true;
	return format_string("%s", path);
}
