#include "session/unwind/sigframe.h"

#include <elf.h>

#include "base/cursor.h"

/* Offsets in AArch64's frame, which is a siginfo_t followed by a ucontext_t. */
enum {
	SAVED_REGISTERS = 312, /* x0 to x30, sp, pc */
	SAVED_RECORD = SAVED_REGISTERS + 29 * WORD_SIZE,
	SAVED_PC = SAVED_REGISTERS + 32 * WORD_SIZE,
	FIRST_EXTENSION = 592, /* always the floating-point registers: a magic number and a size */
	FPSIMD_MAGIC = 0x46508001,
	FPSIMD_SIZE = 528,
	RECORD_SIZE = 2 * WORD_SIZE,
};

const struct rule *sigframe_rule(struct rule_store *store)
{
	const struct arch *arch = store->arch;
	union rule_draft draft = {.room = {0}};

	if (arch->elf_machine != EM_AARCH64)
		return NULL;
	draft.rule.flags = RULE_SIGNAL;
	draft.rule.cfa = register_plus(arch->stack_pointer, 0);
	draft.rule.return_address = saved_at_cfa(SAVED_PC);
	for (unsigned number = 0; number < arch->register_count; number++)
		rule_recover(&draft.rule, number,
			     saved_at_cfa(SAVED_REGISTERS + number * WORD_SIZE));
	return rule_intern(store, &draft.rule);
}

bool sigframe_is_next(const struct machine *machine)
{
	const uint8_t *frame = machine_bytes(machine, machine_sp(machine), FIRST_EXTENSION + 8);
	uint64_t fp;

	if (!frame || machine->sp_is_bound ||
	    !machine_register(machine, machine->arch->frame_pointer, &fp))
		return false;
	struct cursor extension =
		cursor_over((struct span){frame + FIRST_EXTENSION, 8}, machine->swap);

	if (cursor_u32(&extension) != FPSIMD_MAGIC || cursor_u32(&extension) != FPSIMD_SIZE ||
	    fp < machine_sp(machine) + FIRST_EXTENSION + FPSIMD_SIZE)
		return false;
	/* The kernel points the frame pointer at a second copy of x29 and x30, above the context.
	 * That tells a live frame from the remains of an earlier one. */
	const uint8_t *record = machine_bytes(machine, fp, RECORD_SIZE);

	return !record || !memcmp(record, frame + SAVED_RECORD, RECORD_SIZE);
}
