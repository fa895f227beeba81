/* The input is the files of a Node process in /proc, in the order of `names`, and then its memory
 * from BASE on. */
#include <signal.h>
#include <unistd.h>

#include "procfs/cpu_time.h"
#include "procfs/maps.h"
#include "procfs/process.h"
#include "procfs/read.h"
#include "record/waits/kernel_stack.h"
#include "record/waits/reason.h"
#include "runtimes/attach/common/socket.h"
#include "runtimes/attach/node/libuv_state.h"
#include "runtimes/attach/node/node_options.h"
#include "session/image/load/kallsyms.h"
#include "tests/fuzz/harness.h"

#define BASE 0x10000

static struct fuzz_memory process;

static bool read_process(const struct remote_memory *memory, const struct memory_range *ranges,
			 size_t count, void *out)
{
	(void)memory;
	return process.memory.read(&process.memory, ranges, count, out);
}

/* Takes the place of procfs/memory.c. */
struct remote_memory remote_memory_of(pid_t tid)
{
	return (struct remote_memory){read_process, tid};
}

static void read_node(void)
{
	struct node_options options;
	struct error *err = node_options_read(FUZZ_PID, &options);
	tcp_listeners listeners = tcp_listeners_around(FUZZ_PID);

	assert(err || address_is_loopback(&options.address));
	error_destroy(err);
	libuv_handles_signal(FUZZ_PID, SIGUSR1);
	free(listeners.items);
	free(unix_socket_of(FUZZ_PID, "*-socket"));
}

static void read_wait(void)
{
	AUTO(kernel_stacks_deinit) struct kernel_stacks stacks = {0};
	AUTO(kallsyms_deinit) struct kallsyms list = {0};
	AUTO(buffer_deinit) struct buffer chain = {0};
	AUTO_FREE char *stack = procfs_read("stack"), *line = procfs_read("syscall");
	struct blocked_call call;

	if (blocked_call_parse(line, &call))
		wait_reason_of(FUZZ_PID, &call);
	assert(!read_kernel_file("kallsyms", NULL, &stacks.symbols));
	kernel_stacks_resolve(&stacks, stack, &chain);
	assert(chain.size <= (WAIT_MAX_KERNEL_FRAMES + 1) * sizeof(uint64_t));
	assert(!read_kernel_file("kallsyms", NULL, &list.text));
	kallsyms_parse(&list, "_text");
}

void fuzz(struct span input)
{
	static const char *const names[] = {"cmdline", "environ",  "maps",     "status",
					    "stat",    "net/tcp",  "net/unix", "syscall",
					    "stack",   "kallsyms", "root/.env"};

	assert(!mkdir("net", 0700) && !mkdir("root", 0700) && !symlink("/bin/node", "exe"));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		fuzz_write_file(names[i], fuzz_next_file(&input));
	process = fuzz_memory_of(input, BASE);
	proc_status(FUZZ_PID, &(struct proc_status){0});
	process_times_read(FUZZ_PID, &(struct process_times){0});
	read_node();
	read_wait();
}
