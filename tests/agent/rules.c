/* Link with --wrap for describe_frame_rule, calloc, realloc and malloc. */
#include "tests/agent/rules.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/common/frame_rule.h"
#include "tests/support/unit.h"

#define MAX_CODE 4096
#define MAX_STEPS 32

/* By offset; empty where the rule does not change. */
static char texts[MAX_CODE + 1][64];
/* The allocation that counts this down to 0 fails. */
static int allocations_left;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(describe_frame_rule) __real_describe_frame_rule, __wrap_describe_frame_rule;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(malloc) __real_malloc, __wrap_malloc;
/* NOLINTEND(bugprone-reserved-identifier) */

static bool may_allocate(void)
{
	return !allocations_left || --allocations_left;
}

void *__wrap_calloc(size_t count, size_t size)
{
	return may_allocate() ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size)
{
	return may_allocate() ? __real_realloc(memory, size) : NULL;
}

void *__wrap_malloc(size_t size)
{
	return may_allocate() ? __real_malloc(size) : NULL;
}

static char *put_register(char *out, const struct arch *arch, unsigned number)
{
	static const char *const names[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
					    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

	if (!arch->link_register)
		return stpcpy(out, names[number]);
	return number == arch->stack_pointer ? stpcpy(out, "sp")
					     : out + sprintf(out, "x%u", number);
}

/* `own` is the register whose value is located. */
static char *put_location(char *out, const struct arch *arch, struct register_location location,
			  unsigned own)
{
	bool is_in_memory =
		location.kind == LOCATION_AT_CFA || location.kind == LOCATION_AT_REGISTER;

	if (location.kind == LOCATION_LOST)
		return stpcpy(out, "lost ");
	out = stpcpy(out, is_in_memory ? "[" : "");
	out = location.kind == LOCATION_AT_CFA
		      ? stpcpy(out, "cfa")
		      : put_register(out, arch,
				     location.kind == LOCATION_SAME ? own : location.base);
	return out + sprintf(out, is_in_memory ? "%+d] " : "%+d ", location.offset);
}

int __wrap_describe_frame_rule(struct jitdump_cfi *cfi, const struct convention *convention,
			       uint32_t offset, const struct derived_rule *rule)
{
	char *end = put_location(texts[min_u64(offset, MAX_CODE)], convention->arch, rule->cfa, 0);

	for (size_t i = 0; i < 2 && !derived_rule_declines(rule); i++)
		end = put_location(end, convention->arch, rule->columns[i], convention->columns[i]);
	end[-1] = '\0';
	return __real_describe_frame_rule(cfi, convention, offset, rule);
}

static void fail_each_allocation(enum jitdump_arch arch, const struct jitdump_code *code,
				 describe_function *describe)
{
	for (int failing = 1;; failing++) {
		struct jitdump_cfi *cfi;

		assert_int_equal(jitdump_cfi_create(arch, &cfi), 0);
		allocations_left = failing;
		int error = describe(code, cfi);
		bool has_failed = !allocations_left;

		allocations_left = 0;
		jitdump_cfi_destroy(cfi);
		assert_int_equal(error, has_failed ? -ENOMEM : 0);
		if (!has_failed)
			return;
		memset(texts, 0, sizeof(texts));
	}
}

size_t assemble(const char *hexadecimal, size_t width, uint8_t *out)
{
	size_t size = 0;

	for (char *at = (char *)hexadecimal; *at;) {
		unsigned long number = strtoul(at, &at, 16);

		for (size_t i = 0; i < width; i++)
			out[size++] = number >> 8 * i;
	}
	return size;
}

static void expect_rules_on(enum jitdump_arch arch, const struct step *steps, size_t padding,
			    describe_function *describe)
{
	size_t starts[MAX_STEPS], size = 0, count = 0;
	uint8_t bytes[MAX_CODE];

	memset(texts, 0, sizeof(texts));
	memset(bytes, 0xcc, sizeof(bytes));
	for (; steps[count].bytes; count++) {
		starts[count] = size;
		size += assemble(steps[count].bytes, arch == JITDUMP_ARCH_AARCH64 ? 4 : 1,
				 bytes + size);
	}
	fail_each_allocation(arch, &(struct jitdump_code){.start = bytes, .length = size + padding},
			     describe);
	for (size_t i = 0; i < count; i++) {
		size_t at = starts[i];

		while (at && !*texts[at])
			at--;
		if (strcmp(texts[at], steps[i].rule) != 0)
			fail_msg("step %zu, %s: %s for %s", i, steps[i].bytes, texts[at],
				 steps[i].rule);
	}
}

void expect_rules(const struct step *steps, size_t padding, describe_function *describe)
{
	expect_rules_on(JITDUMP_ARCH_X86_64, steps, padding, describe);
}

void expect_aarch64_rules(const struct step *steps, describe_function *describe)
{
	expect_rules_on(JITDUMP_ARCH_AARCH64, steps, 0, describe);
}

/* The words lean towards those that build and remove frames, with any register in some field. */
void random_aarch64_code(uint64_t *seed, uint8_t *code, size_t size)
{
	static const uint32_t common[] = {0xa9bf7bfd, 0xa8c17bfd, 0x910003fd, 0x910003bf,
					  0x910143fd, 0xd10103ff, 0xa9037bfd, 0xa9437bfd,
					  0xa9407bbd, 0x927ced1f, 0xa90437ff, 0xa90333e8,
					  0xaa1e03f3, 0xd63f0100, 0x54000060};
	uint32_t word = 0;

	for (size_t i = 0; i < size; i++) {
		if (i % 4 == 0) {
			uint64_t random = next_random(seed);
			uint32_t noise = random >> 32;

			word = common[(random >> 8) % COUNT_OF(common)];
			if (random % 4 == 0)
				word ^= random % 16 ? noise & 31u << (random >> 4) % 3 * 5 : noise;
		}
		code[i] = word >> i % 4 * 8;
	}
}
