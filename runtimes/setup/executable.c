#include "runtimes/setup/executable.h"

#include <link.h>
#include <paths.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "jitdump_format.h"
#include "runtimes/setup/file_bytes.h"

#define LIBJITDUMP "libjitdump.so"

/* These two limits are the kernel's. */
#define FIRST_LINE_SIZE 256
#define MOST_INTERPRETERS 5

#define GO_NOTE "Go\0"
#define OLDEST_GLIBC "GLIBC_2.34" /* the first that has dlopen() in libc.so */

/* The linker's name for the header of the file that holds this code. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

/* What the program headers say. */
struct program {
	const char *loader; /* NULL if it is static */
	bool is_go, defines_versions, needs_asan, has_libjitdump;
};

/* Returns an empty part unless the range lies in the file and is aligned. */
static struct file_bytes part_of(struct file_bytes file, uint64_t offset, uint64_t size,
				 size_t alignment)
{
	bool fits = offset <= file.size && size <= file.size - offset && !(offset % alignment);

	return (struct file_bytes){file.bytes + (fits ? offset : 0), fits ? size : 0};
}

/* The first entry that has this tag, or NULL. */
static const ElfW(Dyn) * find_tag(struct file_bytes dynamic, ElfW(Sxword) tag)
{
	const ElfW(Dyn) *entries = (const void *)dynamic.bytes;

	for (size_t i = 0; i < dynamic.size / sizeof(*entries) && entries[i].d_tag; i++) {
		if (entries[i].d_tag == tag)
			return &entries[i];
	}
	return NULL;
}

/* Whether `word` is in the first `size` bytes of the name that a DT_NEEDED entry gives. */
static bool needed_has(struct file_bytes file, struct file_bytes table, struct file_bytes dynamic,
		       const ElfW(Dyn) * needed, size_t size, const char *word)
{
	const ElfW(Phdr) *segments = (const void *)table.bytes;
	const ElfW(Dyn) *strings = find_tag(dynamic, DT_STRTAB);

	for (size_t i = 0; strings && needed && i < table.size / sizeof(*segments); i++) {
		uint64_t offset = strings->d_un.d_ptr + needed->d_un.d_val - segments[i].p_vaddr;

		if (segments[i].p_type == PT_LOAD && offset < segments[i].p_filesz)
			return file_bytes_contain(
				part_of(file, segments[i].p_offset + offset, size, 1), word,
				strlen(word));
	}
	return false;
}

static bool needs_libjitdump(struct file_bytes file, struct file_bytes table,
			     struct file_bytes dynamic)
{
	const ElfW(Dyn) *entries = (const void *)dynamic.bytes;

	for (size_t i = 0; i < dynamic.size / sizeof(*entries) && entries[i].d_tag; i++) {
		if (entries[i].d_tag == DT_NEEDED &&
		    needed_has(file, table, dynamic, &entries[i], strlen(LIBJITDUMP), LIBJITDUMP))
			return true;
	}
	return false;
}

/* False unless it is an ELF file for the same processor as ours. */
static bool read_program(struct file_bytes file, struct program *program)
{
	const ElfW(Ehdr) *header = (const void *)file.bytes;

	if (file.size < sizeof(*header) || memcmp(header, &__ehdr_start, EI_VERSION) != 0 ||
	    header->e_machine != __ehdr_start.e_machine)
		return false;
	struct file_bytes table =
		part_of(file, header->e_phoff, header->e_phnum * sizeof(ElfW(Phdr)), sizeof(long));

	const ElfW(Phdr) *segments = (const void *)table.bytes;

	*program = (struct program){0};
	for (size_t i = 0; i < table.size / sizeof(*segments); i++) {
		const ElfW(Phdr) *segment = &segments[i];
		struct file_bytes part = part_of(file, segment->p_offset, segment->p_filesz,
						 segment->p_type == PT_DYNAMIC ? sizeof(long) : 1);

		if (segment->p_type == PT_INTERP)
			program->loader = memchr(part.bytes, 0, part.size) ? part.bytes : "";
		program->is_go |= segment->p_type == PT_NOTE &&
				  file_bytes_contain(part, "\4\0\0\0" GO_NOTE, 8);
		program->has_libjitdump |=
			segment->p_type == PT_NOTE &&
			file_bytes_contain(part, JITDUMP_NOTE_OWNER, sizeof(JITDUMP_NOTE_OWNER));
		if (segment->p_type == PT_DYNAMIC) {
			program->defines_versions = find_tag(part, DT_VERDEF);
			program->needs_asan =
				needed_has(file, table, part, find_tag(part, DT_NEEDED),
					   sizeof("libclang_rt.asan"), "asan");
			program->has_libjitdump |= needs_libjitdump(file, table, part);
		}
	}
	return table.size;
}

/* Among files that have no PT_INTERP, only glibc's loader defines symbol versions. */
static bool is_glibc_loader(const struct program *program)
{
	return !program->loader && program->defines_versions;
}

static bool uses_glibc(const struct program *program)
{
	struct program loader;
	struct file_bytes file;

	if (!file_bytes_map(program->loader, &file))
		return false;
	bool is_glibc = read_program(file, &loader) && is_glibc_loader(&loader) &&
			file_bytes_contain(file, OLDEST_GLIBC, sizeof(OLDEST_GLIBC));

	file_bytes_unmap(file);
	return is_glibc;
}

static bool changes_privileges(const char *path, const struct stat *status)
{
	const mode_t sets_group = S_ISGID | S_IXGRP;
	uid_t user = status->st_mode & S_ISUID ? status->st_uid : geteuid();
	gid_t group = (status->st_mode & sets_group) == sets_group ? status->st_gid : getegid();

	return user != getuid() || group != getgid() || user != geteuid() || group != getegid() ||
	       (user && getxattr(path, "security.capability", NULL, 0) > 0);
}

static enum executable_kind kind_of_binary(const char *path, const struct stat *status,
					   const struct program *program)
{
	if (changes_privileges(path, status))
		return EXECUTABLE_PRIVILEGED;
	if (is_glibc_loader(program))
		return EXECUTABLE_LOADER;
	if (program->loader && !uses_glibc(program))
		return EXECUTABLE_OTHER_LIBC;
	if (!program->loader || program->is_go)
		return EXECUTABLE_STATIC;
	return program->needs_asan ? EXECUTABLE_WITH_ASAN : EXECUTABLE_ORDINARY;
}

/* Returns false for a binary file. execvp() and shells run text without "#!" through /bin/sh. */
static bool find_interpreter(struct file_bytes file, char interpreter[FIRST_LINE_SIZE])
{
	char line[FIRST_LINE_SIZE] = {0};
	size_t size = file.size < sizeof(line) ? file.size : sizeof(line) - 1;
	const char *name = _PATH_BSHELL;

	memcpy(line, file.bytes, size);
	if (!memcmp(line, "#!", 2))
		name = line + 2 + strspn(line + 2, " \t");
	else if (strlen(line) < size)
		return false;
	*(char *)mempcpy(interpreter, name, strcspn(name, " \t\n")) = '\0';
	return true;
}

struct executable executable_read(const char *path)
{
	char interpreter[FIRST_LINE_SIZE];

	for (int depth = 0; depth <= MOST_INTERPRETERS; depth++) {
		struct stat status;
		struct file_bytes file;

		if (stat(path, &status) || !S_ISREG(status.st_mode))
			return (struct executable){.kind = EXECUTABLE_MISSING};
		if (!file_bytes_map(path, &file))
			return (struct executable){.kind = EXECUTABLE_UNREADABLE};
		if (!find_interpreter(file, interpreter)) {
			struct executable found = {.kind = EXECUTABLE_FOREIGN};
			struct program program;

			if (read_program(file, &program))
				found = (struct executable){kind_of_binary(path, &status, &program),
							    program.has_libjitdump};
			file_bytes_unmap(file);
			return found;
		}
		file_bytes_unmap(file);
		path = interpreter;
	}
	return (struct executable){.kind = EXECUTABLE_MISSING};
}
