/* Spins in a generated function that keeps a frame pointer and has no CFI. */
#include <jitdump.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
/* push rbp; mov rbp, rsp; push rax; push rax; 1: dec rdi; jnz 1b; leave; ret */
static const char bytes[] = "\x55\x48\x89\xe5\x50\x50\x48\xff\xcf\x75\xfb\xc9\xc3";
#else
/* stp x29, x30, [sp, #-16]!; mov x29, sp; 1: subs x0, x0, #1; b.ne 1b; ldp x29, x30, [sp], #16; ret
 */
static const uint32_t bytes[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
				 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

int main(void)
{
	char *page = mmap(NULL, sizeof(bytes), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct jitdump_code code = {
		.size = sizeof(code),
		.name = "linked",
		.start = memcpy(page, bytes, sizeof(bytes)),
		.length = sizeof(bytes),
		.flags = JITDUMP_CODE_FRAME_POINTER,
	};
	struct jitdump_writer *writer;

	__builtin___clear_cache(page, page + sizeof(bytes));
	if (jitdump_open(NULL, &writer) || jitdump_write_code(writer, &code))
		return 1;
	((void (*)(long))page)(300000000);
	return jitdump_close(writer) != 0;
}
