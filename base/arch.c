#include "base/arch.h"

#include <elf.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/span.h"

static const struct arch arches[] = {
	{
		.name = "x86_64",
		.elf_machine = EM_X86_64,
		.word_size = 8,
		.register_count = 17,
		.stack_pointer = X86_64_SP,
		.frame_pointer = X86_64_FP,
		.return_address = X86_64_RETURN_ADDRESS,
		.callee_saved = 1 << 3 | 1 << 6 | 0xf << 12,
		.perf_pc = 8,
		.perf_register = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
	},
	{
		.name = "aarch64",
		.elf_machine = EM_AARCH64,
		.word_size = 8,
		.register_count = 32,
		.stack_pointer = AARCH64_SP,
		.frame_pointer = AARCH64_FP,
		.return_address = AARCH64_LR,
		.link_register = true,
		.callee_saved = 0x7ff << 19,
		.signs_returns = true,
		.perf_pc = 32,
		.perf_register = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
	},
	{.name = "i386", .elf_machine = EM_386, .word_size = 4},
	{.name = "arm", .elf_machine = EM_ARM, .elf_flags = EF_ARM_EABI_VER5, .word_size = 4},
	{.name = "ppc64", .elf_machine = EM_PPC64, .elf_flags = 2, .word_size = 8},
	{.name = "riscv64", .elf_machine = EM_RISCV, .word_size = 8},
	{.name = "s390x", .elf_machine = EM_S390, .word_size = 8},
};

const struct arch *arch_for_name(const char *uname_machine)
{
	if (uname_machine[0] == 'i' && strstr(uname_machine, "86"))
		return arch_for_machine(EM_386);
	if (!strcmp(uname_machine, "arm64"))
		return arch_for_machine(EM_AARCH64);
	/* A suffix names a revision or a byte order: armv7l, ppc64le. */
	for (size_t i = 0; i < COUNT_OF(arches); i++) {
		if (!strncmp(uname_machine, arches[i].name, strlen(arches[i].name)))
			return &arches[i];
	}
	return NULL;
}

const struct arch *arch_for_machine(unsigned elf_machine)
{
	for (size_t i = 0; i < COUNT_OF(arches); i++) {
		if (arches[i].elf_machine == elf_machine)
			return &arches[i];
	}
	return NULL;
}

uint64_t arch_code_mask(const struct arch *arch, uint64_t end)
{
	/* The sizes of an address that Linux offers on AArch64. */
	static const uint8_t sizes[] = {36, 39, 42, 47, 48, 52};
	const unsigned usual_size = 48;

	if (!arch || !arch->signs_returns)
		return UINT64_MAX;
	for (size_t i = 0; end && i < COUNT_OF(sizes); i++) {
		if (end <= UINT64_C(1) << sizes[i])
			return (UINT64_C(1) << sizes[i]) - 1;
	}
	return (UINT64_C(1) << usual_size) - 1;
}

const struct arch *arch_of_host(void)
{
	struct utsname host;

	return uname(&host) ? NULL : arch_for_name(host.machine);
}
