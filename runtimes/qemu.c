/* QEMU's user-mode emulator. Its own dump is not turned on: that takes a descriptor from the guest
 * and a file in its folder, and a static QEMU cannot be made to put them elsewhere. */
#include "runtimes/descriptor/runtime.h"
#include "runtimes/qemu/blocks.h"

/* clang-format off */
static const struct name_form forms[] = {
	{QEMU_GUEST_PREFIX, "", parse_plain_name, {TIER_JIT, CODE_FRAGMENT, NULL}},
	{0},
};
/* clang-format on */

static const struct folding_rules folding = {
	.libraries = PATTERNS("libglib-2.0.so*"),
	.work[WORK_START_UP].symbols = PATTERNS("loader_exec", "tcg_init*", "module_call_init"),
	.work[WORK_COMPILER].symbols =
		PATTERNS("tb_gen_code", "do_tb_flush", "tb_invalidate_phys_*"),
};

const struct runtime qemu_runtime = {
	.name = "QEMU",
	/* qemu-ARCH, but not qemu-system-ARCH, nor tools such as qemu-img. */
	.files = {"qemu-[achlmorx]*", "qemu-i386*", "qemu-p[op]*", "qemu-s[3hp]*", "qemu-execve-*"},
	.block_finder = &qemu_block_finder,
	.names.generated = forms,
	.folding = &folding,
	.fixes[CAUSE_NO_DUMP] = "run QEMU 8 or later with -jitdump",
	.block_prefix = QEMU_GUEST_PREFIX,
	.code_memory = "//anon",
};
