/* Stands in for Deno, Bun or llvmlite, as its argument says. It makes the calls that set-up acts
 * on, and then runs a function that it has generated. With -DLIBRARY, it is llvmlite's library. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <jitdump_format.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
static const unsigned char loop[] = {0xff, 0xcf, 0x75, 0xfc, 0xc3};
#else
static const unsigned loop[] = {0x71000400, 0x54ffffe1, 0xd65f03c0};
#endif

#ifdef LIBRARY

static struct object {
	Elf64_Ehdr header;
	Elf64_Shdr sections[4];
	Elf64_Sym function;
	char strings[sizeof("_ZN3app8hot_leafB2v1Ex")];
} object = {
	.header = {ELFMAG, .e_shoff = offsetof(struct object, sections),
		   .e_shentsize = sizeof(Elf64_Shdr), .e_shnum = 4},
	.sections[2] = {.sh_type = SHT_SYMTAB,
			.sh_offset = offsetof(struct object, function),
			.sh_size = sizeof(Elf64_Sym),
			.sh_link = 3},
	.sections[3] = {.sh_offset = offsetof(struct object, strings),
			.sh_size = sizeof(object.strings)},
	.function = {.st_info = STT_FUNC, .st_shndx = 1, .st_size = sizeof(loop)},
	.strings = "_ZN3app8hot_leafB2v1Ex",
};

static const void *entry[] = {NULL, NULL, &object, (void *)sizeof(object)};

static volatile struct {
	unsigned version, action;
	const void *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

void LLVMPY_FinalizeObject(void *code);

void LLVMPY_FinalizeObject(void *code)
{
	object.sections[1].sh_addr = (uintptr_t)code;
	__jit_debug_descriptor.first = entry;
}

void LLVMPY_GetFunctionAddress(void);
void LLVMPY_DisposeExecutionEngine(void);

/* Adds an object without functions, which the next call removes. */
void LLVMPY_GetFunctionAddress(void)
{
	static const void *newer[] = {entry, NULL, NULL, NULL};

	__jit_debug_descriptor.first = newer;
}

void LLVMPY_DisposeExecutionEngine(void)
{
	__jit_debug_descriptor.first = entry;
}

#else

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static FILE *start_dump(int fd)
{
	struct jitdump_file_header header = {JITDUMP_MAGIC, 1, sizeof(header), .pid = getpid(),
					     .timestamp = now()};
	FILE *dump = fdopen(fd, "w");

	if (!dump || mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		abort();
	fwrite(&header, sizeof(header), 1, dump);
	return dump;
}

static void write_load(FILE *dump, const char *name, const void *code)
{
	struct jitdump_load_record load = {
		{JITDUMP_CODE_LOAD, sizeof(load) + strlen(name) + 1 + sizeof(loop), now()},
		getpid(),
		getpid(),
		(uintptr_t)code,
		(uintptr_t)code,
		sizeof(loop),
		1};

	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, sizeof(loop), 1, dump);
	fflush(dump);
}

static void be_deno(const void *code, const char *emitted)
{
	const char *flags = getenv("DENO_V8_FLAGS"),
		   *log = flags ? strstr(flags, "--logfile=") : NULL;
	char path[256];

	if (!log || sscanf(log, "--logfile=%255[^,]", path) != 1)
		return;
	if (!fopen(path, "w"))
		abort();
	snprintf(path, sizeof(path), "./jit-%d.dump", getpid());
	FILE *dump = start_dump(open(path, O_CREAT | O_TRUNC | O_RDWR, 0666));

	close(open(emitted, O_RDONLY));
	write_load(dump, "JS:*hot_leaf file:///app.ts:1:18", code);
	printf("V8 has %s\n", strrchr(flags, ',') + 1);
}

static void be_bun(const void *code)
{
	char path[256];

	if (!getenv("JSC_useJITDump") || getenv("BUN_JSC_useJITDump"))
		return;
	snprintf(path, sizeof(path), "jit-1-%d-XXXXXX", getpid());
	write_load(start_dump(mkostemp(path, O_CLOEXEC)), "JSC-FTL: hot_leaf#Dw8RD6", code);
}

static void be_llvmlite(void *code, const char *path, int compiles)
{
	static const char *const calls[] = {"LLVMPY_FinalizeObject", "LLVMPY_GetFunctionAddress",
					    "LLVMPY_DisposeExecutionEngine"};
	void *library = dlopen(path, RTLD_NOW);

	/* As it is imported, llvmlite checks that it may map code. */
	if (mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		abort();
	for (size_t i = 0; compiles && i < sizeof(calls) / sizeof(*calls); i++)
		((void (*)(void *))dlsym(library, calls[i]))(code);
}

/* The program's own files have the names that a runtime's writer uses. */
static void use_own_files(void)
{
	static const char *const names[][2] = {{"jit-", ".dump"}, {"/tmp/perf-", ".map"}};
	char path[256];

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		snprintf(path, sizeof(path), "%s%d%s", names[i][0], getpid(), names[i][1]);
		close(open(path, O_CREAT | O_WRONLY, 0600));
		if (access(path, F_OK) || unlink(path) || !access(path, F_OK))
			abort();
	}
}

int main(int count, char **words)
{
	char *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (count != 3)
		return 2;
	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	int first_free = dup(0);

	close(first_free);
	if (!strcmp(words[1], "deno"))
		be_deno(code, words[2]);
	else if (!strcmp(words[1], "bun"))
		be_bun(code);
	else
		be_llvmlite(code, words[2], !strcmp(words[1], "llvmlite"));
	use_own_files();
	while (clock() < CLOCKS_PER_SEC / 12)
		((void (*)(int))code)(1000000);
	const char *flags = getenv("DENO_V8_FLAGS");

	printf("the program sees %s\n", flags ? flags : "nothing");
	return dup(0) != first_free || (!strcmp(words[1], "bun") && getenv("JSC_useJITDump"));
}

#endif
