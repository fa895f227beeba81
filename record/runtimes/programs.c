#include "record/runtimes/programs.h"

#include <fcntl.h>
#include <gelf.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/folder.h"

#define SCRIPT_LIMIT 65536
#define ANSWER_LIMIT 1024
#define ANSWER_WAIT_MS 5000

static char *if_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, X_OK))
		return NULL;
	return realpath(path, NULL);
}

static char *in_folders(const char *list, const char *name)
{
	char *found = NULL;

	while (list && *list && !found) {
		size_t length = strcspn(list, ":");
		AUTO_FREE char *path =
			format_string("%.*s%s%s", (int)length, list, length ? "/" : "", name);

		found = if_program(path);
		list += length + (list[length] == ':');
	}
	return found;
}

static char *on_path(const char *name)
{
	return in_folders(getenv("PATH"), name);
}

static char *in_home(const char *home, const char *name)
{
	AUTO_FREE char *path = home && *home ? format_string("%s/bin/%s", home, name) : NULL;

	return path ? if_program(path) : NULL;
}

static char *if_named(const char *word, const char *name)
{
	if (!strcmp(word, name))
		return on_path(name);
	return strcmp(path_base(word), name) ? NULL : if_program(word);
}

/* A bare name is passed over, since in a script it is as likely to be part of a comment. */
static char *in_text(const char *text, const char *name, const char *home_variable)
{
	AUTO_FREE char *copy = format_string("%s", text);
	char *found = NULL, *rest = copy;
	const char *before = "";

	for (const char *word; !found && (word = strsep(&rest, " \t\r\n\"'`;&|()<>=!"));) {
		if (strchr(word, '/'))
			found = !strcmp(before, "PATH") ? in_folders(word, name)
				: home_variable && !strcmp(before, home_variable)
					? in_home(word, name)
					: if_named(word, name);
		before = *word ? word : before;
	}
	return found;
}

/* Of a binary, little precedes the first NUL. */
static void add_script(struct buffer *text, const char *path)
{
	struct stat status;
	int fd;
	struct error *err = file_open(path, &fd, &status);

	if (err) {
		error_destroy(err);
		return;
	}
	AUTO_FREE char *start = allocate(SCRIPT_LIMIT + 1, 1);

	read_at(fd, start, SCRIPT_LIMIT, 0);
	close(fd);
	buffer_printf(text, "%s\n", start);
}

static bool runs_package_scripts(char *const *command)
{
	static const char *const runners[] = {"npm", "yarn", "pnpm", "--run"};

	for (; *command; command++)
		for (size_t i = 0; i < COUNT_OF(runners); i++)
			if (strstr(*command, runners[i]))
				return true;
	return false;
}

char *command_text(char *const *command)
{
	struct buffer text = {0};

	for (size_t i = 0; command[i]; i++)
		buffer_printf(&text, "%s\n", command[i]);
	/* A script is the command, or its interpreter's first argument. */
	for (size_t i = 0; i < 2 && command[i]; i++) {
		AUTO_FREE char *path = i || strchr(command[i], '/') ? NULL : on_path(command[i]);

		add_script(&text, path ? path : command[i]);
	}
	if (runs_package_scripts(command))
		add_script(&text, "package.json");
	buffer_string(&text, "");
	return (char *)text.data;
}

char *program_find(char *const *command, const char *name, const char *home_variable)
{
	AUTO_FREE char *text = command_text(command);
	char *found = if_named(command[0], name);

	if (!found)
		found = in_text(text, name, home_variable);
	/* A word of its own may be a bare name, or a path with spaces. */
	for (size_t i = 1; !found && command[i]; i++)
		found = if_named(command[i], name);
	if (!found && home_variable)
		found = in_home(getenv(home_variable), name);
	return found ? found : on_path(name);
}

struct platform {
	unsigned machine, class;
	bool is_musl;
};

static bool read_platform(const char *path, struct platform *platform)
{
	AUTO(fd_deinit) int fd = open(path, O_RDONLY | O_CLOEXEC);

	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	GElf_Phdr segment;
	bool is_elf = gelf_getehdr(elf, &header);

	if (is_elf)
		*platform = (struct platform){header.e_machine, header.e_ident[EI_CLASS], false};
	for (int i = 0; is_elf && gelf_getphdr(elf, i, &segment); i++) {
		char loader[256] = {0};

		if (segment.p_type != PT_INTERP)
			continue;
		read_at(fd, loader, sizeof(loader) - 1, segment.p_offset);
		platform->is_musl = strstr(loader, "ld-musl");
	}
	elf_end(elf);
	return is_elf;
}

bool program_is_native(const char *path)
{
	struct platform its, ours;

	return !read_platform(path, &its) || !read_platform("/proc/self/exe", &ours) ||
	       (its.machine == ours.machine && its.class == ours.class &&
		its.is_musl == ours.is_musl);
}

static pid_t spawn_quietly(char *const *arguments, const char *unset, int output)
{
	ARRAY(char *) environment = {0};
	posix_spawn_file_actions_t actions;
	size_t length = strlen(unset);
	pid_t pid;

	for (char **entry = environ; *entry; entry++)
		if (strncmp(*entry, unset, length) != 0 || (*entry)[length] != '=')
			array_push(&environment, *entry);
	array_push(&environment, NULL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environment.items))
		pid = -1;
	posix_spawn_file_actions_destroy(&actions);
	free(environment.items);
	return pid;
}

char *program_ask(char *const *arguments, const char *unset)
{
	char *answer = allocate(ANSWER_LIMIT + 1, 1);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return answer;
	pid_t pid = spawn_quietly(arguments, unset, ends[1]);
	struct pollfd output = {.fd = ends[0], .events = POLLIN};
	size_t size = 0;

	close(ends[1]);
	while (!strchr(answer, '\n') && poll(&output, 1, ANSWER_WAIT_MS) > 0) {
		ssize_t count = read(ends[0], answer + size, ANSWER_LIMIT - size);

		if (count <= 0)
			break;
		size += count;
	}
	close(ends[0]);
	if (pid > 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	answer[strcspn(answer, "\n")] = '\0';
	return answer;
}

char *file_text_after(const char *path, const char *text)
{
	AUTO(mapped_file_deinit) struct mapped_file file = {0};

	error_destroy(mapped_file_init(&file, path));
	const char *start = (const char *)file.bytes.data;
	const char *at = start ? memmem(start, file.bytes.size, text, strlen(text)) : NULL;

	if (!at)
		return NULL;
	at += strlen(text);
	char *rest = format_string("%.*s", (int)min_u64(start + file.bytes.size - at, 256), at);

	rest[strcspn(rest, "\n")] = '\0';
	return rest;
}
