/* deny_sampling COMMAND... runs a command for which perf_event_open fails, as in a container. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {sizeof(filter) / sizeof(*filter), filter};

	if (argc < 2) {
		fputs("usage: deny_sampling COMMAND...\n", stderr);
		return 2;
	}
	if (!prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) &&
	    !prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program))
		execvp(argv[1], argv + 1);
	perror("deny_sampling");
	return 1;
}
