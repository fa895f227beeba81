/* A JIT that gives no CFI and keeps no frame pointer. `work` runs as baseline code, and then as
 * optimised code with a cold part. Its call is patched from `first` to `second`, and a no-op is
 * patched into a jump to another part. It prints whether it is being profiled. */
#include <jitdump.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __aarch64__
#define SPIN "mov x9, #60000\n 1: subs x9, x9, #1\n b.ne 1b\n"
#define ENTER "stp x19, x30, [sp, #-48]!\n"
#define LEAVE "ldp x19, x30, [sp], #48\n ret\n"
#define PUSH "sub sp, sp, #32\n"
#define POP "add sp, sp, #32\n"
#define CALL "bl "
#define JUMP "b "
#define NO_OP "nop\n"
enum {
	BRANCH_SIZE = 4
};

static void encode(char *at, const char *target, int is_call)
{
	uint32_t word = (is_call ? 0x94000000 : 0x14000000) | ((target - at) / 4 & 0x3ffffff);

	memcpy(at, &word, sizeof(word));
}
#else
#define SPIN "mov $60000, %ecx\n 1: dec %ecx\n jnz 1b\n"
#define ENTER "push %rbx\n sub $32, %rsp\n"
#define LEAVE "add $32, %rsp\n pop %rbx\n ret\n"
#define PUSH "sub $32, %rsp\n"
#define POP "add $32, %rsp\n"
#define CALL "call "
#define JUMP "jmp "
#define NO_OP ".byte 0x0f, 0x1f, 0x44, 0, 0\n"
enum {
	BRANCH_SIZE = 5
};

static void encode(char *at, const char *target, int is_call)
{
	int32_t distance = target - (at + BRANCH_SIZE);

	*at = is_call ? '\xe8' : '\xe9';
	memcpy(at + 1, &distance, sizeof(distance));
}
#endif

/* clang-format off */
__asm__(".pushsection .rodata\n .balign 16\n"
	"first:" SPIN "ret\n"
	"second:" SPIN "ret\n"
	"quick:" ENTER SPIN LEAVE
	"hot:" ENTER SPIN "site:" CALL "first\n" JUMP "cold\n"
	"back:" PUSH "guard:" NO_OP "resume:" POP LEAVE
	"cold:" PUSH SPIN CALL "first\n" POP JUMP "back\n"
	"side:" SPIN JUMP "resume\n"
	"limit: .popsection\n");
/* clang-format on */
__attribute__((visibility("hidden"))) extern const char first[], second[], quick[], hot[], site[],
	guard[], cold[], side[], limit[];

static struct jitdump_writer *writer;
static char *memory;

static char *placed(const char *label)
{
	return memory + ((uintptr_t)label - (uintptr_t)first);
}

static void check(int error)
{
	if (error) {
		fprintf(stderr, "%s\n", jitdump_explain(error));
		exit(1);
	}
}

static void describe(const char *start, const char *end, struct jitdump_code code)
{
	code.size = sizeof(code);
	code.start = placed(start);
	code.length = placed(end) - placed(start);
	check(jitdump_write_code(writer, &code));
}

static void patch(const char *at, const char *target, int is_call)
{
	encode(placed(at), placed(target), is_call);
	__builtin___clear_cache(placed(at), placed(at) + BRANCH_SIZE);
	check(jitdump_patch_code(writer, placed(hot), placed(at) - placed(hot), BRANCH_SIZE, NULL));
}

__attribute__((noinline)) static void run(const char *label, int milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		((void (*)(void))(uintptr_t)placed(label))();
}

int main(int argc, char **argv)
{
	struct jitdump_options options = {.size = sizeof(options), .flags = JITDUMP_IF_PROFILED};
	int milliseconds = argc > 1 ? atoi(argv[1]) : 0;

	memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	if (memory == MAP_FAILED)
		return 1;
	memcpy(memory, first, placed(limit) - memory);
	__builtin___clear_cache(memory, placed(limit));
	check(jitdump_open(&options, &writer));
	describe(first, second, (struct jitdump_code){.name = "first", .tier = JITDUMP_TIER_STUB});
	describe(second, quick,
		 (struct jitdump_code){.name = "second", .tier = JITDUMP_TIER_BASELINE});
	describe(quick, hot, (struct jitdump_code){.name = "work", .tier = JITDUMP_TIER_BASELINE});
	run(quick, milliseconds);
	describe(hot, cold,
		 (struct jitdump_code){
			 .name = "work", .tier = JITDUMP_TIER_OPTIMISED, .tier_name = "tracer"});
	describe(cold, side, (struct jitdump_code){.name = "work.cold", .part_of = placed(hot)});
	run(hot, milliseconds);
	for (int i = 0; i < 5; i++) {
		patch(site, i % 2 ? first : second, 1);
		run(hot, milliseconds / 4);
	}
	describe(side, limit, (struct jitdump_code){.name = "work", .part_of = placed(cold)});
	patch(guard, side, 0);
	run(hot, 2 * milliseconds);
	puts(jitdump_is_enabled(writer) ? "profiled" : "not profiled");
	return jitdump_close(writer) != 0;
}
