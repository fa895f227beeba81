/*
 * Single-steps the example JIT with ptrace. At every instruction of generated code, libunwind must
 * find each caller from the tables in the dump. The truth is the registers on entry to each
 * function. Prints the steps taken, how many of them were wrong, and the distinct addresses.
 */
#include "examples/profile.h"
#include "examples/runtime.h"
#include "examples/support.h"
#include "jitdump_format.h"

#include <elf.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
#define PC(r) ((r).rip)
#define CALLER_ON_ENTRY(r) ((struct caller){peek((r).rsp), (r).rsp + 8, (r).rbp})
#define IS_RETURN(word) ((uint8_t)(word) == 0xc3)
#define FRAME_REGISTER UNW_X86_64_RBP
#else
#define PC(r) ((r).pc)
#define CALLER_ON_ENTRY(r) ((struct caller){(r).regs[30], (r).sp, (r).regs[29]})
#define IS_RETURN(word) ((uint32_t)(word) == 0xd65f03c0)
#define FRAME_REGISTER UNW_AARCH64_X29
#endif

EMBED_TEXT(calls_text, "tests/libjitdump/calls.mini");

/* Exported, but in no header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *info,
				       unw_proc_info_t *result, int need_unwind_info,
				       void *argument);

struct caller {
	unw_word_t pc, sp, frame_register;
};

struct loaded {
	uint64_t start, end, tables_address;
	struct jitdump_unwinding_record unwinding;
	const uint8_t *tables;
};

static pid_t child;
static struct loaded functions[16];
static size_t function_count;
/* Packed functions lie where each other's tables belong, so only the one being looked up has any.
 */
static const struct loaded *looking_up;

static void run_traced(void)
{
	struct program program = program_parse("calls.mini", calls_text);
	struct arena arena = arena_create(1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE);
	struct jitdump_writer *writer = profile_start(0);

	for (size_t i = 0; i < program.function_count; i++) {
		struct machine_code code = generate_code(program.functions[i]);

		arena_place(&arena, program.functions[i], &code, 0);
		profile_function(writer, program.file, program.functions[i], &code, 0);
	}
	const struct function *top = program_find(&program, "top");
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		die("ptrace is forbidden");
	raise(SIGSTOP);
	_exit(run_function(top, 3, 0) != 1014);
}

static void read_dump(void)
{
	static uint8_t bytes[1 << 16];
	struct jitdump_record_header header;
	struct jitdump_load_record load;
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", child);
	FILE *file = fopen(path, "r");
	if (!file)
		die("there is no %s", path);
	size_t size = fread(bytes, 1, sizeof(bytes), file);
	fclose(file);
	for (size_t at = sizeof(struct jitdump_file_header); at < size; at += header.total_size) {
		struct loaded *function = &functions[function_count];

		memcpy(&header, bytes + at, sizeof(header));
		if (header.id == JITDUMP_UNWINDING_INFO) {
			memcpy(&function->unwinding, bytes + at, sizeof(function->unwinding));
			function->tables = bytes + at + sizeof(function->unwinding);
		} else if (header.id == JITDUMP_CODE_LOAD) {
			memcpy(&load, bytes + at, sizeof(load));
			function->start = load.code_addr;
			function->end = load.code_addr + load.code_size;
			function->tables_address = load.code_addr + (load.code_size + 7) / 8 * 8;
			function_count++;
		}
	}
}

static const struct loaded *function_at(uint64_t address)
{
	for (size_t i = 0; i < function_count; i++) {
		if (address >= functions[i].start && address < functions[i].end)
			return &functions[i];
	}
	return NULL;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
			 void *argument)
{
	if (!looking_up ||
	    address - looking_up->tables_address >= looking_up->unwinding.unwinding_size)
		return _UPT_access_mem(space, address, value, write, argument);
	memcpy(value, looking_up->tables + (address - looking_up->tables_address), sizeof(*value));
	return 0;
}

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *result,
			  int need_unwind_info, void *argument)
{
	looking_up = function_at(ip);
	if (!looking_up)
		return _UPT_find_proc_info(space, ip, result, need_unwind_info, argument);
	uint64_t header_size = looking_up->unwinding.eh_frame_hdr_size;
	uint64_t header =
		looking_up->tables_address + looking_up->unwinding.unwinding_size - header_size;
	unw_dyn_info_t info = {
		.start_ip = looking_up->start,
		.end_ip = looking_up->end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = {.segbase = header,
			  .table_data = header + 12,
			  .table_len = (header_size - 12) / sizeof(unw_word_t)},
	};
	return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &info, result, need_unwind_info,
						  argument);
}

/* Only the entries of generated functions were seen, so the callers of C functions go unchecked. */
static bool finds_callers(unw_addr_space_t space, void *context, const struct caller *callers,
			  int left)
{
	unw_cursor_t cursor;
	struct caller seen;
	bool in_c = false;

	unw_init_remote(&cursor, space, context);
	while (left && unw_step(&cursor) > 0) {
		unw_get_reg(&cursor, UNW_REG_IP, &seen.pc);
		unw_get_reg(&cursor, UNW_REG_SP, &seen.sp);
		unw_get_reg(&cursor, FRAME_REGISTER, &seen.frame_register);
		if (!memcmp(&seen, &callers[left - 1], sizeof(seen)))
			left--;
		else if (!in_c)
			break;
		in_c = !function_at(seen.pc);
	}
	return !left;
}

static unw_word_t peek(uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, child, address, NULL);
}

static int step_to_the_end(unw_addr_space_t space, void *context)
{
	static bool visited[1 << 16];
	int status = -1, depth = 0, steps = 0, wrong = 0, distinct = 0;
	struct user_regs_struct registers;
	struct caller callers[64];

	while (!ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) && waitpid(child, &status, 0) > 0 &&
	       WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP) {
		ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS,
		       &(struct iovec){&registers, sizeof(registers)});
		const struct loaded *function = function_at(PC(registers));
		if (!function)
			continue;
		if (PC(registers) == function->start)
			callers[depth++] = CALLER_ON_ENTRY(registers);
		steps++;
		wrong += !depth || !finds_callers(space, context, callers, depth);
		distinct += !visited[PC(registers) - functions[0].start];
		visited[PC(registers) - functions[0].start] = true;
		depth -= IS_RETURN(peek(PC(registers)));
	}
	printf("%d %d %d\n", steps, wrong, distinct);
	return status || depth;
}

int main(void)
{
	unw_accessors_t accessors = _UPT_accessors;
	int status;

	child = fork();
	if (!child)
		run_traced();
	if (child < 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
		die("the child did not start");
	ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);
	read_dump();
	accessors.access_mem = access_memory;
	accessors.find_proc_info = find_procedure;
	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
	void *context = _UPT_create(child);

	status = step_to_the_end(space, context);
	_UPT_destroy(context);
	unw_destroy_addr_space(space);
	return status;
}
