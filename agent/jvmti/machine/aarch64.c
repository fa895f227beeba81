#include <elf.h>

#include "agent/jvmti/machine/machine.h"
#include "cfi/aarch64/decoder.h"

#define LENGTH 4

enum {
	X_METHOD = 12,
	X_POSITION = 22,
	X_THREAD = 28,
	FP = 29,
	SP = 31,
	RECORD_SIZE = 16,
	/* The distances that the immediates of ldp and of add cannot reach. */
	PAIR_LIMIT = 1 << 9,
	ADD_LIMIT = 1 << 12,
};

static struct code_pattern epilogue(int32_t frame_size)
{
	uint32_t n = frame_size - RECORD_SIZE;
	/* ldp x29, x30, [sp, #N] */
	uint32_t load = 0xa9407bfd | n / 8 << 15;
	/* add sp, sp, #N; or add sp, sp, x8 */
	uint32_t add = n < ADD_LIMIT ? 0x910003ff | n << 10 : 0x8b2863ff;

	if (n < PAIR_LIMIT)
		return (struct code_pattern){LENGTH, 0, {A64(load)}};
	return (struct code_pattern){2 * LENGTH, LENGTH, {A64(add), A64_POP_RECORD}};
}

/* The effect of a kind that the instruction at an offset has on or from a register, if any. */
static bool find_effect(struct span code, size_t offset, enum effect_kind kind, unsigned number,
			struct effect *found)
{
	struct instruction instruction;

	if (offset >= code.size)
		return false;
	aarch64_decoder.decode(code, offset, &instruction);
	for (size_t i = 0; i < instruction.effect_count; i++) {
		*found = instruction.effects[i];
		if (found->kind == kind && found->value == number)
			return true;
	}
	return false;
}

/* An entry first moves sp past the whole frame, and then fills the slots in an order that differs
 * between releases. A collector's barrier may come in between. */
struct built_frame {
	size_t end; /* of the last of those instructions, or 0 if the frame is not as expected */
	int callers_sp_register;
};

/* `linking` is the offset of `add x29, sp, #record`. */
static struct built_frame read_frame(struct span entry, size_t linking, int32_t record)
{
	bool has_method = false;

	for (size_t at = 0; at < entry.size; at += LENGTH) {
		struct instruction instruction;

		aarch64_decoder.decode(entry, at, &instruction);
		for (size_t i = 0; i < instruction.effect_count; i++) {
			struct effect store = instruction.effects[i];

			if (store.kind != EFFECT_STORE || store.base != SP || store.value >= FP)
				continue;
			has_method |=
				store.offset == record + METHOD_SLOT && store.value == X_METHOD;
			if (store.offset == record + CALLERS_SP_SLOT && has_method && at > linking)
				return (struct built_frame){at + LENGTH, store.value};
		}
	}
	return (struct built_frame){0, -1};
}

static struct built_frame find_frame(struct span entry)
{
	struct effect link;

	for (size_t at = 0; at < entry.size; at += LENGTH) {
		if (find_effect(entry, at, EFFECT_SET, FP, &link) && link.base == SP &&
		    link.offset > 0)
			return read_frame(entry, at, link.offset);
	}
	return (struct built_frame){0, -1};
}

/* It is x13 up to Java 17, and x19 in Java 21. */
static int callers_sp_register(struct span entry)
{
	return find_frame(entry).callers_sp_register;
}

static size_t find_method_stored(struct span entry, const struct metadata *layout)
{
	(void)layout;
	return find_frame(entry).end;
}

/* `ldr xN, [x12, #body]`, and as the next instruction or the one after, `add x22, xN, #size` */
static bool computes_position(struct span entry, const struct metadata *layout)
{
	size_t end = find_frame(entry).end;
	struct effect add, load;

	for (size_t at = 0; at < end; at += LENGTH) {
		if (!find_effect(entry, at, EFFECT_SET, X_POSITION, &add))
			continue;
		for (size_t back = LENGTH; back <= min_u64(at, 2 * (size_t)LENGTH);
		     back += LENGTH) {
			if (find_effect(entry, at - back, EFFECT_LOAD, add.base, &load))
				return load.base == X_METHOD &&
				       (uintptr_t)load.offset ==
					       layout->const_method.address_or_offset &&
				       (size_t)add.offset == layout->const_method_size;
		}
	}
	return false;
}

/* `stur x22, [x29, #SLOT]`, with no `mov x0, x28` after it */
static struct position_store find_position_saved(struct span invoke)
{
	struct effect store, next;

	for (size_t at = 0; at < invoke.size; at += LENGTH) {
		if (find_effect(invoke, at, EFFECT_STORE, X_POSITION, &store) && store.base == FP &&
		    !(find_effect(invoke, at + LENGTH, EFFECT_SET, 0, &next) &&
		      next.base == X_THREAD))
			return (struct position_store){at + LENGTH, store.offset};
	}
	return (struct position_store){0};
}

const struct hotspot_machine hotspot_aarch64 = {
	.elf_machine = EM_AARCH64,
	.enter = {LENGTH, 0, {A64_PUSH_RECORD}},
	.leave = {LENGTH, 0, {A64_MOVE_FP_TO_SP}},
	.fillers = {{LENGTH, 0, {0}}, {LENGTH, 0, {A64(0xd503201fu)}}}, /* zeros, and nop */
	.epilogue = epilogue,
	.method_register = X_METHOD,
	.position_register = X_POSITION,
	.callers_sp_register = callers_sp_register,
	.find_method_stored = find_method_stored,
	.computes_position = computes_position,
	.find_position_saved = find_position_saved,
};
