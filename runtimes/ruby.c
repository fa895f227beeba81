/* CRuby, with YJIT or ZJIT. */
#include "agent/common/imports.h"
#include "runtimes/descriptor/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FLAG "--yjit-perf"
#define BLOCK_PREFIX "[JIT] "
#define MAP_STEM "/tmp/perf-"
/* Stands for the text map. No process can have a descriptor of this number. */
#define MAP_FD (INT_MAX - 1)

/* The JIT opens its map for each block, writes each word with a call of its own, and aborts the
 * program if either fails. So its calls only fill this buffer, and cannot fail. The JIT holds the
 * VM's lock meanwhile. */
static struct {
	char text[16 << 10];
	size_t size;
} lines;

static int (*holds_vm_lock)(void);

static void flush_lines(void)
{
	int saved_errno = errno;
	char name[sizeof("perf-4294967295.map")];
	setup_path path;
	const char *end = memrchr(lines.text, '\n', lines.size);
	size_t size = end ? (size_t)(end + 1 - lines.text) : 0;

	snprintf(name, sizeof(name), "perf-%u.map", (unsigned)getpid());
	int fd = size && setup_largest_file() == RLIM_INFINITY &&
				 setup_folder_is_live(setup_folder())
			 ? open(setup_path_in(path, setup_folder(), name, ""),
				O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)
			 : -1;

	if (fd >= 0) {
		(void)!write(fd, lines.text, size);
		close(fd);
	}
	lines.size -= size;
	memmove(lines.text, lines.text + size, lines.size);
	errno = saved_errno;
}

/* Whether the JIT has made this text, which is the map's path between a prefix and a suffix. A
 * script makes its calls without the VM's lock, and so reaches the real file. */
static bool names_map(const char *text, size_t size, const char *prefix, const char *suffix)
{
	char expected[64];

	if (size < strlen(prefix) + strlen(MAP_STEM) ||
	    memcmp(text + strlen(prefix), MAP_STEM, strlen(MAP_STEM)) != 0)
		return false;
	int length = snprintf(expected, sizeof(expected), "%s" MAP_STEM "%u.map%s", prefix,
			      (unsigned)getpid(), suffix);

	return size == (size_t)length && !memcmp(text, expected, size) && holds_vm_lock();
}

static int open_for_ruby(const char *path, int flags, mode_t mode)
{
	return flags & O_APPEND && names_map(path, strlen(path), "", "") ? MAP_FD
									 : open(path, flags, mode);
}

static int unlink_for_ruby(const char *path)
{
	return names_map(path, strlen(path), "", "") ? 0 : unlink(path);
}

static ssize_t write_for_ruby(int fd, const void *bytes, size_t size)
{
	/* YJIT announces the map when it starts. */
	if (fd == STDOUT_FILENO && names_map(bytes, size, "YJIT perf map: ", "\n"))
		return (ssize_t)size;
	if (fd != MAP_FD)
		return write(fd, bytes, size);
	for (const char *at = bytes; at < (const char *)bytes + size; at++) {
		/* The last byte is kept for a newline, so a very long name is cut. */
		if (*at == '\n' || lines.size < sizeof(lines.text) - 1)
			lines.text[lines.size++] = *at;
		if (*at == '\n' && lines.size > sizeof(lines.text) / 2)
			flush_lines();
	}
	return (ssize_t)size;
}

static int close_for_ruby(int fd)
{
	if (fd != MAP_FD)
		return close(fd);
	flush_lines();
	return 0;
}

/* Ruby takes options from the script's first line too. */
static bool first_line_has(const char *script, const char *text)
{
	char line[256] = "";
	struct stat status;
	int fd = !stat(script, &status) && S_ISREG(status.st_mode)
			 ? open(script, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
			 : -1;

	if (fd < 0)
		return false;
	(void)!pread(fd, line, sizeof(line) - 1, 0);
	close(fd);
	line[strcspn(line, "\n")] = '\0';
	return !strncmp(line, "#!", 2) && strstr(line, text);
}

/* Whether the next word is this option's value, as in "-I lib" or "-wr json". */
static bool takes_next_word(const char *option)
{
	static const char *const long_ones[] = {"--enable", "--disable", "--encoding",
						"--external-encoding", "--internal-encoding"};

	for (size_t i = 0; i < sizeof(long_ones) / sizeof(*long_ones); i++) {
		if (!strcmp(option, long_ones[i]))
			return true;
	}
	const char *letter = option[1] == '-' ? NULL : strpbrk(option, "CEIXer");

	return letter && !letter[1];
}

/* The words after the script are its own. */
static bool has_option(const char *text)
{
	const char *options = getenv("RUBYOPT");
	char *const *word = setup_arguments();

	if (options && strstr(options, text))
		return true;
	while (*word && *++word && **word == '-') {
		if (!strncmp(*word, text, strlen(text)))
			return true;
		if (!strcmp(*word, "--")) {
			word++;
			break;
		}
		if (takes_next_word(*word))
			word++;
	}
	return *word && first_line_has(*word, text);
}

/* The option is given to the JIT's own parser, and not on the command line, where any --yjit-
 * option turns YJIT on. It takes effect whenever the program turns YJIT on itself. */
static void start(void)
{
	bool (*give_yjit)(const char *) = setup_find_export("rb_yjit_parse_option");

	if (!give_yjit)
		return;
	bool (*give_zjit)(const char *) = setup_find_export("rb_zjit_parse_option");

	holds_vm_lock = setup_find_export("ruby_thread_has_gvl_p");
	if (!holds_vm_lock || has_option(FLAG) || has_option("--zjit-perf") || !setup_begin() ||
	    !import_redirect("close", close_for_ruby, give_yjit) ||
	    !import_redirect("write", write_for_ruby, give_yjit) ||
	    !import_redirect("open64", open_for_ruby, give_yjit))
		return;
	import_redirect("unlink", unlink_for_ruby, give_yjit);
	give_yjit("perf");
	if (give_zjit)
		give_zjit("perf");
}

const struct runtime_setup ruby_setup = {
	.summary = "its JIT gets the option " FLAG ", which does not turn it on",
	.start = start,
	.unmet = "it is older than 3.3, or is loaded as a plug-in",
};

/* "f@app.rb:12", where f may be "block in f" or "<main>". Ruby 3.3 has "Object#f". */
static bool parse_ruby(struct slice text, struct name_builder *to)
{
	struct slice rest = text;
	/* The methods +@ and -@ have the separator in their names. */
	const char *at = slice_find(text, "@");

	if (at && at > text.start && strchr("+-", at[-1]) && at + 1 < text.end && at[1] == '@')
		at++;
	if (!at || !slice_take_number(&rest, ":"))
		return parse_plain_name(text, to);
	name_append_bare(to, text.start, at);
	buffer_text(to->out, " ");
	name_append(to, at + 1, text.end);
	return true;
}

/* YJIT compiles a method block by block, so a line of its map is no version of the method. */
/* clang-format off */
static const struct name_form forms[] = {
	{BLOCK_PREFIX, "", parse_ruby, {TIER_JIT, CODE_FRAGMENT, "YJIT"}},
	{"zjit::ZJIT ", "", NULL, STUB},
	{"zjit::", "", parse_ruby, {TIER_JIT, CODE_ONLY, "ZJIT"}},
	{0},
};
/* clang-format on */

/* clang-format off */
static const struct name_form native_forms[] = {
	{"vm_exec_core", "", parse_empty_name, ANY_FUNCTION},
	{0},
};
/* clang-format on */

static const struct folding_rules folding = {
	.libraries = PATTERNS("libgmp.so*", "libz.so*", "*/ruby/*/enc/*.so"),
	.work[WORK_START_UP].symbols =
		PATTERNS("ruby_init", "ruby_setup", "ruby_options", "rb_ec_cleanup"),
	.work[WORK_MODULE_LOADING].symbols =
		PATTERNS("search_required", "rb_feature_p", "dln_load*"),
	.work[WORK_BYTECODE_COMPILER].symbols =
		PATTERNS("pm_parse", "pm_iseq_new_*", "rb_iseq_new_with_opt", "rb_parser_compile_*",
			 "ruby_yyparse"),
	.work[WORK_COMPILER].symbols = PATTERNS("rb_[yz]jit_compile_iseq", "[yz]jit::*"),
	.work[WORK_GC].symbols = PATTERNS("gc_start*", "garbage_collect*", "gc_continue*",
					  "gc_rest*", "gc_marks*", "gc_sweep*"),
};

const struct runtime ruby_runtime = {
	.name = "Ruby",
	.files = {"ruby", "ruby[0-9]*", "libruby*.so*"},
	.setup = &ruby_setup,
	.names = {.generated = forms, .native = native_forms},
	.folding = &folding,
	.frames = FRAMES_KEPT,
	.fixes[CAUSE_NO_DUMP] = "run Ruby 3.3 or later with " FLAG,
	.fixes[CAUSE_NOT_IN_DUMP] =
		"nothing helps, as YJIT's map leaves out its entries, exits and stubs",
	.fixes[CAUSE_INTERPRETED] =
		"run ruby with --yjit, which gives hot methods code of their own",
	.code_memory = "//anon",
	.block_prefix = BLOCK_PREFIX,
};
